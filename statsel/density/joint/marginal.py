"""One variable of a joint estimate."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from statsel.arrays import Floats
from statsel.density.common.multivariate import draw
from statsel.density.univariate.distribution import UnivariateDistribution
from statsel.options import Seed, generator, shape
from statsel.recording.axis import Axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Marginal(UnivariateDistribution):
    """The distribution of one quantity of a joint estimate."""

    def plot(self, ax: "Axes | None" = None, **style: Any) -> "Axes":
        """Draw the density and its point masses, or the probabilities of a discrete variable.

        Parameters
        ----------
        ax
            The axes to draw on; by default those of a new figure.
        **style
            `color`, `label` and Matplotlib's other line options.
        """
        from statsel.density.univariate.plots import plot_density

        return plot_density(self, None, ax, **style)

    def __repr__(self) -> str:
        return f"<marginal distribution of {self.axis.name}>"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CategoryMarginal:
    """The distribution of one column of categories in a joint estimate."""

    axis: Axis
    chances: Floats

    discrete = True

    @property
    def shares(self) -> pd.Series:
        """The probability of each category."""
        labels = pd.Index(self.axis.scale.from_number(np.arange(len(self.chances))), name=self.axis.name)
        return pd.Series(self.chances, labels, name="probability", copy=True)

    def pmf(self, x: Any) -> Any:
        """Return the probability of each label.

        Parameters
        ----------
        x
            The labels. One that the data do not hold gives 0, and a missing one NaN.
        """
        codes = self.axis.scale.to_number(x)
        return np.append(self.chances, [np.nan, 0])[np.nan_to_num(codes, nan=-2).astype(np.intp)][()]

    def rarity(self, x: Any) -> Any:
        """Return the probability of a category at least as unlikely as each label.

        Parameters
        ----------
        x
            The labels.
        """
        ranked, own = np.sort(self.chances), self.pmf(x)
        return (np.append(0, ranked.cumsum())[ranked.searchsorted(own, "right")].clip(max=1) + 0 * own)[()]

    def rvs(self, size: int | tuple[int, ...] | None = None, *, rng: Seed = 0) -> Any:
        """Return random labels.

        Parameters
        ----------
        size
            Their number, or the shape of an array of them.
        rng
            A seed or a NumPy Generator.
        """
        counts = shape("size", size)
        return self.axis.scale.from_number(draw(self.chances, int(np.prod(counts)), generator(rng)).reshape(counts))

    def plot(self, ax: "Axes | None" = None, **style: Any) -> "Axes":
        """Draw the probability of each category.

        Parameters
        ----------
        ax
            The axes to draw on; by default those of a new figure.
        **style
            `color`, `label` and Matplotlib's other line options.
        """
        from statsel.density.joint.plots import plot_chances

        return plot_chances(self.axis, np.arange(float(len(self.chances))), self.chances, ax, style)

    def __repr__(self) -> str:
        return f"<marginal distribution of {self.axis.name}>"
