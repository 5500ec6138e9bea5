"""How finely the dyadic search may cut each axis, and the mesh that this needs."""

import math
from typing import Any, NamedTuple

import numpy as np

from statsel import limits
from statsel.errors import StatselError
from statsel.families.mesh import Mesh
from statsel.families.pieces import Pieces
from statsel.search.dyadic import rectangles
from statsel.tally.joint import JointTally
from statsel.tally.line import LineTally
from statsel.tally.ruler import Ruler

DEEPEST = 23
USUAL_RECTANGLES = {1: 2**16, 2: 2**20, 3: 6 * 10**6}  # that a default depth may need: in one, two and more dimensions
TAILED = 5  # spreads; a restricted search of a longer span would waste its few even cuts on the tails
# The finest cells across a standard deviation of the densest stretch, over the order of a histogram's best number.
# One variable can afford twice as many. The published penalty needs fewer, since their highest sets its scale.
FINENESS = {"local": 1.0, "sup": 0.5}
MESH_CELLS = 2**20
SUBDIVISIONS = 4  # the times that a polynomial's finest cell is halved to take its moments


class Layout(NamedTuple):
    """The rectangles to search, and notes on how they were restricted."""

    pieces: Pieces
    notes: list[str]


def per_axis(name: str, value: Any, tally: LineTally | JointTally) -> tuple[Any, ...]:
    """Return a candidate, which is one value or a tuple, as one value for each variable."""
    dimensions = tally.dimensions if isinstance(tally, JointTally) else 1
    if not isinstance(value, tuple):
        return (value,) * dimensions
    if len(value) != dimensions:
        raise StatselError(
            f"In {name}, the tuple {value} means one value per variable, and the data have {dimensions}. "
            "Use a list for several candidates."
        )
    return value


def lay_out(tally: LineTally | JointTally, degrees: tuple[int, ...], depth: Any, form: str) -> Layout:
    """Return the rectangles down to the given depth, or to one that suits the data."""
    rulers = tally.rulers if isinstance(tally, JointTally) else (_ruler(tally),)
    graded, functions = depth is None and len(rulers) > 1, math.prod(degree + 1 for degree in degrees)
    known, notes, restricted = [_known_depth(ruler, graded) for ruler in rulers], [], False
    if depth is None:
        wanted = _wanted_depths(rulers, degrees, tally.size, form)
        free = [min(math.ceil(each), most) for each, most in zip(wanted, known, strict=True)]
        depths = _within(USUAL_RECTANGLES[min(len(rulers), 3)], free, wanted, functions if graded else 1)
        if restricted := depths != free:
            notes.append(f"To bound time and memory, {_halvings(rulers, depths)}. Pass depth= for a finer search.")
    else:
        asked = per_axis("depth", depth, tally)
        depths = [min(each, most) for each, most in zip(asked, known, strict=True)]
        notes += [f"At the data's resolution, {_halvings(rulers, depths)}."] * (tuple(depths) != asked)
    limits.enforce(rectangles(depths) * functions, limits.DYADIC_COEFFICIENTS, "coefficients", "Lower depth or degree.")
    compressed = [graded and (r.long_tailed or (restricted and r.length > TAILED * r.spread)) for r in rulers]
    if names := [ruler.axis.name for ruler, chosen in zip(rulers, compressed, strict=True) if chosen]:
        notes.append(f"Cells are halved on a scale that compresses the tails of {', '.join(names)}.")
    axes = zip(rulers, _mesh_depths(depths, degrees, known), compressed, strict=True)
    edges = [ruler.on_grid(ruler.divide(2**fine, graded=chosen)) for ruler, fine, chosen in axes]
    return Layout(Pieces(Mesh(tally, edges), depths, degrees), notes)


def _wanted_depths(rulers: tuple[Ruler, ...], degrees: tuple[int, ...], size: float, form: str) -> list[float]:
    alone = len(rulers) == 1
    rate = FINENESS[form] * (2 if alone and form == "local" else 1) * size ** (1 / (2 + len(rulers)))
    return [
        max(math.log2(rate * (ruler.length if alone else ruler.graded_length) / ruler.scale / (degree + 1)), 1)
        for ruler, degree in zip(rulers, degrees, strict=True)
    ]


def _ruler(line: LineTally) -> Ruler:
    return Ruler(line.axis, line.span, line.span, line.lattice, line.grain, *line.densest, line.spread)


def _known_depth(ruler: Ruler, graded: bool) -> int:
    """Return the depth past which the data say nothing more."""
    length = ruler.graded_length if graded else ruler.length
    least = max(ruler.grain, 16 * float(np.spacing(max(map(abs, ruler.span)))))
    depth = math.log2(max(length / least, 1)) if least > length / 2**DEEPEST else DEEPEST
    whole = math.ceil(depth - 1e-9) if ruler.lattice else math.floor(depth + 1e-9)
    return min(whole, ruler.cells.bit_length() - 1) if ruler.cells else whole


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


def _halvings(rulers: tuple[Ruler, ...], depths: list[int]) -> str:
    listed = ", ".join(f"{ruler.axis.name} {depth}" for ruler, depth in zip(rulers, depths, strict=True))
    return f"the search halved each axis at most so many times: {listed}"
