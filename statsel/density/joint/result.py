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
from statsel.density.joint.data import JointData
from statsel.density.joint.distribution import JointDistribution
from statsel.errors import StatselError
from statsel.report.document import Figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DRAWN_ROWS = 2000
DRAWS = 20_000  # from which correlations are taken, to about 0.01


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class JointResult(SelectionResult, JointDistribution):
    """A joint distribution, and the record of how it was chosen."""

    def predict(self, data: Any) -> pd.Series:
        """Return the density for each row of a frame, after applying the formula; NaN where a value is missing."""
        formula = self.model.formula
        if is_frame(data):
            frame = Frame(data)
            columns = [term.evaluate(frame) for term in formula.left] if formula else self._columns(data)
            return pd.Series(self._at(columns), frame.index, name="density")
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
        ranks = self.density.rvs(DRAWS, np.random.default_rng(0)).argsort(axis=1).argsort(axis=1)
        return np.atleast_2d(np.corrcoef(ranks))

    @property
    def rank_correlations(self) -> pd.DataFrame:
        """Spearman's correlations under the estimate, to about 0.01."""
        return pd.DataFrame(self._correlations, self.names, self.names, copy=True)

    def _backdrop(self) -> Floats | None:
        """Return some of the data to draw, unless they were left out on saving."""
        if self.problem.sample is None:
            return None
        binned = cast(JointData, self.problem.binned)
        if binned.nobs <= DRAWN_ROWS:
            return np.asarray(binned.points)
        rng = np.random.default_rng(0)
        points = binned.points[:, draw(binned.weight, DRAWN_ROWS, rng)]
        widths = np.array(
            [axis_grid.widths(values) for axis_grid, values in zip(binned.axis_grids, points, strict=True)]
        )
        return np.asarray(points + widths * rng.uniform(-0.5, 0.5, points.shape))

    def plot(self, ax: "Axes | None" = None) -> Any:
        """Draw the estimate over the data: its cells or its contours, and from three variables on, every pair's."""
        from statsel.density.joint.plots import plot_joint

        return plot_joint(self, self._backdrop(), ax)

    def plot_contours(self, ax: "Axes | None" = None) -> Any:
        """Draw as `plot` does, but with contours even for a partition."""
        from statsel.density.joint.plots import plot_joint

        return plot_joint(self, self._backdrop(), ax, cells=False)

    @classmethod
    def plot_together(cls, results: Mapping[str, Self], title: str, ax: "Axes | None") -> Any:
        from statsel.density.joint.plots import plot_groups

        return plot_groups(results, title, ax)

    @property
    def subject(self) -> str:
        return f"Joint density of {document.listing(self.names)}"

    def data_facts(self) -> list[tuple[str, Any]]:
        return [("Effective size", round(self.size)), ("No. variables", len(self.axes))]

    def findings(self) -> list[str]:
        return document.findings(self)

    def key_figures(self) -> dict[str, Any]:
        return {
            f"median {name}": texts[2] for name, texts in zip(self.names, document.quantile_texts(self), strict=True)
        }

    def estimate_tables(self) -> list[Any]:
        return document.tables(self)

    def figures(self) -> list[Figure]:
        return [document.figure(self)]

    def method_details(self) -> tuple[str, list[str]]:
        if self.selection.scores[self.selection.owner].family not in ("mixture", "adaptive"):
            return super().method_details()
        return "Mixtures were fitted by EM, and their size and coordinates were chosen by penalised likelihood.", []
