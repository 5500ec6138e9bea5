"""Losses against a density that is known."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from statsel.arrays import Floats
from statsel.binning.cells import Cells
from statsel.density.common.curve import Curve
from statsel.density.univariate.families.linear import UnivariatePath
from statsel.errors import StatselError
from statsel.selection.paths import Path

MESH = 2**12  # equal cells over the middle of the density, and as many of equal mass
TAIL_LEVELS = np.geomspace(1e-9, 1 / MESH, 64)
PILOT_DRAWS = 2**16  # stand in for the quantiles of a density that has no ppf


@dataclass(frozen=True, eq=False)
class Truth:
    """A known density as a fine step function, against which losses are integrated exactly."""

    edges: Floats
    mesh: Cells
    heights: Floats
    square: float

    @classmethod
    def of(cls, distribution: Any, turn: tuple[float, float] | None = None) -> "Truth":
        """Tabulate a SciPy-like distribution of one variable. A circular one is read on the `turn`."""
        if not callable(getattr(distribution, "pdf", None)) or not any(
            hasattr(distribution, name) for name in ("ppf", "icdf", "rvs")
        ):
            raise StatselError(
                f"truth must be a continuous distribution with pdf, and ppf or rvs, such as scipy.stats.norm(0, 1); "
                f"got {distribution!r:.60}."
            )
        edges = np.linspace(*turn, 2 * MESH + 1) if turn else _edges(distribution)
        mesh, widths = Cells.between(edges[:-1], edges[1:]), np.diff(edges)
        if hasattr(distribution, "cdf") and not turn:
            heights = np.diff(distribution.cdf(edges)) / widths
        else:
            heights = np.asarray(distribution.pdf(mesh.points), float)
        if not abs((mass := heights @ widths) - 1) < 0.01:
            raise StatselError(f"truth has a mass of {mass:.3g}, not 1. Pass a density of one variable.")
        return cls(edges, mesh, heights, float(heights**2 @ widths))

    def losses(self, path: Path, share: float = 1.0) -> Floats:
        """Return the integrated squared error of each candidate, scaled to the `share` of the mass that it has.

        Linear estimators are taken as the criteria score them, before any negative part is cut off.
        """
        if isinstance(path, UnivariatePath):
            squares, overlaps = path.sums[1], path.overlap(path.whole, self.mesh, self.heights[None])[0]
        else:
            squares, overlaps = np.transpose([self._against(path.estimate(index)) for index in range(len(path))])
        losses = share**2 * squares - 2 * share * overlaps + self.square
        return np.where(losses > 1e-12 * self.square, losses, 0)

    def _against(self, curve: Curve) -> tuple[float, float]:
        return curve_square(curve), float(np.diff(curve.cdf(self.edges)) @ self.heights)


def curve_square(curve: Curve) -> float:
    """Return the integral of a curve's square."""
    left, right = curve.heights[:-1], curve.heights[1:]
    return float(np.diff(curve.knots) @ (left**2 + left * right + right**2) / 3)


def _edges(distribution: Any) -> Floats:
    levels = np.concatenate([[0], TAIL_LEVELS, np.arange(2, MESH - 1) / MESH, 1 - TAIL_LEVELS[::-1], [1]])
    if inverse := getattr(distribution, "ppf", None) or getattr(distribution, "icdf", None):
        anchors = np.asarray(inverse(levels), float)
    else:
        draws = np.asarray(distribution.rvs(size=PILOT_DRAWS, random_state=np.random.default_rng(0)), float)
        anchors = np.quantile(draws, levels) if draws.ndim == 1 else draws
    if anchors.shape != levels.shape or np.isnan(anchors).any():
        raise StatselError("truth must be a distribution of one variable, with valid parameters.")
    low, high = anchors[[len(TAIL_LEVELS), -len(TAIL_LEVELS) - 1]]
    margin = (high - low) / 8
    edges: Floats = np.union1d(anchors[np.isfinite(anchors)], np.linspace(low - margin, high + margin, MESH + 1))
    return edges.compress(np.diff(edges, prepend=-np.inf) > 1e-12 * np.abs(edges))  # narrower cells are all rounding
