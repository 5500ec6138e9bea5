"""How finely the dyadic search may cut each axis, and the mesh that this needs."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from statsel import limits
from statsel.arrays import Floats
from statsel.binning.axis_grid import AxisGrid
from statsel.density.common.pieces import Pieces
from statsel.density.common.product_grid import ProductGrid
from statsel.numerics.dyadic_search import rectangles
from statsel.selection.family import per_axis

DEEPEST = 23
USUAL_RECTANGLES = {1: 2**16, 2: 2**20, 3: 6 * 10**6}  # that a default depth may need: in one, two and more dimensions
TAILED = 5  # spreads; a restricted search of a longer span would waste its few even cuts on the tails
# The finest cells across a standard deviation of the densest stretch, over the order of a histogram's best number.
# One variable can afford twice as many. The published penalty needs fewer, since their highest sets its scale.
FINENESS = {"local": 1.0, "sup": 0.5}
MESH_CELLS = 2**20
SUBDIVISIONS = 4  # the times that a polynomial's finest cell is halved to take its moments


class DyadicLayout(NamedTuple):
    """The rectangles to search, and notes on how they were restricted."""

    pieces: Pieces
    notes: list[str]


def lay_out(
    grid: Callable[[list[Floats]], ProductGrid],
    axis_grids: tuple[AxisGrid, ...],
    n_eff: float,
    degrees: tuple[int, ...],
    depth: Any,
    form: str,
) -> DyadicLayout:
    """Return the rectangles down to the given depth, or to one that suits the data. `grid` counts between edges."""
    graded, functions = depth is None and len(axis_grids) > 1, math.prod(degree + 1 for degree in degrees)
    known, notes, restricted = [_known_depth(axis_grid, graded) for axis_grid in axis_grids], [], False
    if depth is None:
        wanted = _wanted_depths(axis_grids, degrees, n_eff, form)
        free = [min(math.ceil(each), most) for each, most in zip(wanted, known, strict=True)]
        depths = _within(USUAL_RECTANGLES[min(len(axis_grids), 3)], free, wanted, functions if graded else 1)
        if restricted := depths != free:
            notes.append(f"To bound time and memory, {_halvings(axis_grids, depths)}. Pass depth= for a finer search.")
    else:
        asked = per_axis("depth", depth, len(axis_grids))
        depths = [min(each, most) for each, most in zip(asked, known, strict=True)]
        notes += [f"At the data's resolution, {_halvings(axis_grids, depths)}."] if tuple(depths) != asked else []
    limits.enforce(rectangles(depths) * functions, limits.DYADIC_COEFFICIENTS, "coefficients", "Lower depth or degree.")
    compressed = [graded and (r.long_tailed or (restricted and r.length > TAILED * r.spread)) for r in axis_grids]
    if names := [axis_grid.axis.name for axis_grid, chosen in zip(axis_grids, compressed, strict=True) if chosen]:
        notes.append(f"Cells are halved on a scale that compresses the tails of {', '.join(names)}.")
    axes = zip(axis_grids, _mesh_depths(depths, degrees, known), compressed, strict=True)
    edges = [axis_grid.on_grid(axis_grid.divide(2**fine, graded=chosen)) for axis_grid, fine, chosen in axes]
    return DyadicLayout(Pieces(grid(edges), depths, degrees), notes)


def _wanted_depths(axis_grids: tuple[AxisGrid, ...], degrees: tuple[int, ...], size: float, form: str) -> list[float]:
    alone = len(axis_grids) == 1
    rate = FINENESS[form] * (2 if alone and form == "local" else 1) * size ** (1 / (2 + len(axis_grids)))
    return [
        max(
            math.log2(rate * (axis_grid.length if alone else axis_grid.graded_length) / axis_grid.scale / (degree + 1)),
            1,
        )
        for axis_grid, degree in zip(axis_grids, degrees, strict=True)
    ]


def _known_depth(axis_grid: AxisGrid, graded: bool) -> int:
    """Return the depth past which the data say nothing more."""
    length = axis_grid.graded_length if graded else axis_grid.length
    least = max(axis_grid.resolution, 16 * float(np.spacing(max(map(abs, axis_grid.span)))))
    depth = math.log2(max(length / least, 1)) if least > length / 2**DEEPEST else DEEPEST
    whole = math.ceil(depth - 1e-9) if axis_grid.lattice else math.floor(depth + 1e-9)
    return min(whole, axis_grid.cells.bit_length() - 1) if axis_grid.cells else whole


def _within(budget: int, depths: list[int], wanted: list[float], functions: int) -> list[int]:
    """Lower the depths, each time that of the axis which can best spare it, until the search is within budget."""
    depths = list(depths)
    while rectangles(depths) * functions > budget and any(depths):
        depths[max(range(len(depths)), key=lambda a: (depths[a] > 1, depths[a] > 0, depths[a] - wanted[a]))] -= 1
    return depths


def _mesh_depths(depths: list[int], degrees: tuple[int, ...], known: list[int]) -> list[int]:
    """Return the depths of the mesh on which moments are taken."""
    spare = max(MESH_CELLS.bit_length() - 1 - sum(depths), 0) // max(sum(degree > 0 for degree in degrees), 1)
    extra = int(np.clip(spare, 1, SUBDIVISIONS + 2 * (len(depths) == 1)))
    return [min(depth + extra * (degree > 0), most) for depth, degree, most in zip(depths, degrees, known, strict=True)]


def _halvings(axis_grids: tuple[AxisGrid, ...], depths: list[int]) -> str:
    listed = ", ".join(f"{axis_grid.axis.name} {depth}" for axis_grid, depth in zip(axis_grids, depths, strict=True))
    return f"the search halved each axis at most so many times: {listed}"
