"""The selected joint density."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
import pandas as pd

from statsel.arrays import Floats
from statsel.data.frames import Frame, is_frame
from statsel.density.common.multivariate import draw
from statsel.density.common.result import NoCells, SelectionResult
from statsel.density.joint import document
from statsel.density.joint.association import rank_correlations
from statsel.density.joint.data import JointData
from statsel.density.joint.distribution import JointDistribution
from statsel.errors import StatselError
from statsel.report.document import Figure
from statsel.report.text import listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DRAWN_ROWS = 2000
NAMED = 7  # variables in a title


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class JointResult(SelectionResult, JointDistribution):
    """A joint distribution, and the record of how it was chosen."""

    def predict(self, data: Any) -> pd.Series:
        """Return the density for each row of a frame, after applying the formula.

        Parameters
        ----------
        data
            A frame with the formula's columns. A row with a missing value gives NaN.
        """
        formula = self.model.formula
        if is_frame(data):
            frame = Frame(data)
            columns = [term.evaluate(frame) for term in formula.left] if formula else self._columns(data)
            return pd.Series(self._at(columns, self._pdf), frame.index, name="density")
        if formula and any(term.column is None for term in formula.left):
            raise StatselError("predict applies the formula, so it needs a frame. For values on its scale, use pdf.")
        return pd.Series(np.ravel(self.pdf(data)), name="density")

    @property
    def cells(self) -> pd.DataFrame:
        """The cells of a selected partition: their bounds on each variable, rows and mean density."""
        if (cells := self.density.cells) is None:
            raise NoCells(f"The estimate is {self.selection.description}, which has no cells. Use family='histogram'.")
        bounds = {
            f"{axis.name}_{end}": axis.scale.from_number(corner[position].copy())
            for position, axis in enumerate(self.axes)
            for end, corner in (("lower", cells.lower), ("upper", cells.upper))
        }
        density = cells.shares / (cells.upper - cells.lower).prod(axis=0)
        return pd.DataFrame({**bounds, "count": np.rint(cells.counts).astype(int), "density": density})

    @cached_property
    def _correlations(self) -> Floats:
        return rank_correlations(self.axes, self.fixed_draws, np.ones(self.fixed_draws.shape[1]))

    @cached_property
    def data_correlations(self) -> Floats:
        """Spearman's correlations in the data. For an older file without its rows, those of the estimate."""
        if self.problem.sample is None:
            return self._correlations
        binned = cast(JointData, self.problem.binned)
        return rank_correlations(self.axes, binned.points, binned.weight)

    @property
    def rank_correlations(self) -> pd.DataFrame:
        """Spearman's correlations under the estimate, to about 0.01. Angles and unordered categories have NaN."""
        return pd.DataFrame(self._correlations, self.names, self.names, copy=True)

    def _backdrop(self) -> Floats | None:
        """Return some of the data to draw, unless they were left out on saving."""
        if self.problem.sample is None:
            return None
        binned = cast(JointData, self.problem.binned)
        rng = np.random.default_rng(0)
        if binned.nobs <= DRAWN_ROWS:
            return np.asarray(binned.points)
        points = binned.points[:, draw(binned.weight, DRAWN_ROWS, rng)]
        for axis_grid, values in zip(binned.axis_grids, points, strict=False):
            values += axis_grid.widths(values) * rng.uniform(-0.5, 0.5, len(values))
        return points

    def plot(self, ax: "Axes | None" = None, **style: Any) -> Any:
        """Draw the estimate over the data: its cells or its contours, and from three variables on, every pair's.

        Parameters
        ----------
        ax
            The axes to draw on, or to fill with panels; by default those of a new figure.
        **style
            `color`, `label` and Matplotlib's other line options.
        """
        from statsel.density.joint.plots import plot_joint

        return plot_joint(self, self._backdrop(), ax, style)

    def plot_contours(self, ax: "Axes | None" = None, **style: Any) -> Any:
        """Draw as `plot` does, but with contours even for a partition.

        Parameters
        ----------
        ax, **style
            As for `plot`.
        """
        from statsel.density.joint.plots import plot_joint

        return plot_joint(self, self._backdrop(), ax, style, cells=False)

    @classmethod
    def plot_together(cls, results: Mapping[str, Self], title: str, ax: "Axes | None", **style: Any) -> Any:
        from statsel.density.joint.plots import plot_groups

        return plot_groups(results, title, ax, style)

    @property
    def subject(self) -> str:
        return f"Joint density of {listing(self.names, NAMED)}"

    def data_facts(self) -> list[tuple[str, Any]]:
        return [("Effective size", round(self.size)), ("No. variables", len(self.axes))]

    def findings(self) -> list[str]:
        return document.findings(self)

    def key_figures(self) -> dict[str, Any]:
        medians = {name: texts[2] for name, texts in document.quantile_texts(self).items()}
        return {f"median {name}": medians[name] for name in self.names[:NAMED] if name in medians}

    def estimate_tables(self) -> list[Any]:
        return document.tables(self)

    def figures(self) -> list[Figure]:
        return [document.figure(self)]

    def method_details(self) -> tuple[str, list[str]]:
        if self.selection.scores[self.selection.owner].family != "stacked":
            return super().method_details()
        return document.STACKING[0], [document.STACKING[1]]
