"""The partition into dyadic rectangles with the least total cost (Donoho, 1997; Blanchard and others, 2007).

An axis halved `depth` times has 2^(depth + 1) - 1 intervals, its *nodes*, numbered as in a heap: 0 is the whole
axis, and the halves of node i are 2i + 1 and 2i + 2. A rectangle is one node per axis, so an array with one entry
per rectangle has the nodes along each of its last d dimensions. Any dimensions before those hold separate problems.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats, Ints


class Leaves(NamedTuple):
    """The cells of the best partitions of several problems, one entry for each cell, in no particular order.

    `problem` is the flat position among the leading dimensions, `rectangle` the flat position among one problem's
    rectangles, and `shape` the number of nodes on each axis.
    """

    problem: Ints
    rectangle: Ints
    shape: tuple[int, ...]

    def total(self, values: Floats) -> Floats:
        """Return each problem's sum over its cells, of values given for one problem's rectangles or for all's."""
        size = math.prod(self.shape)
        position = self.rectangle if values.size == size else self.problem * size + self.rectangle
        return np.bincount(self.problem, values.take(position)).astype(float, copy=False)

    def sizes(self) -> Ints:
        """Return the number of cells of each problem."""
        return np.bincount(self.problem)

    def nodes(self, problem: int = 0) -> tuple[Ints, ...]:
        """Return one problem's cells, as their node on each axis."""
        return np.unravel_index(np.sort(self.rectangle[self.problem == problem]), self.shape)


def rectangles(depths: Sequence[int]) -> int:
    """Return the number of rectangles, to which time and memory are proportional."""
    return math.prod(2 ** (depth + 1) - 1 for depth in depths)


def node_bounds(depth: int) -> tuple[Ints, Ints]:
    """Return each node's first and last edge, among the 2^depth + 1 edges of the finest cells."""
    level = np.repeat(np.arange(depth + 1), 2 ** np.arange(depth + 1))
    position, length = np.arange(len(level)) + 1 - 2**level, 2 ** (depth - level)
    return position * length, (position + 1) * length


def pyramid(finest: Floats, dimensions: int) -> Floats:
    """Return the sum in every rectangle, given that in each finest cell: 2^depth along each of the last dimensions."""
    lead = finest.ndim - dimensions
    cells = finest.shape[lead:]
    sums = np.empty((*finest.shape[:lead], *(2 * count - 1 for count in cells)))
    filled = [slice(None)] * lead + [slice(count - 1, None) for count in cells]
    sums[tuple(filled)] = finest
    for axis in reversed(range(dimensions)):
        filled[lead + axis] = slice(None)
        view, before = sums[tuple(filled)], (slice(None),) * (lead + axis)
        for level in reversed(range(cells[axis].bit_length() - 1)):
            parents, left, right = _family(level)
            np.add(view[(*before, left)], view[(*before, right)], out=view[(*before, parents)])
    return sums


def best_partitions(costs: Floats, dimensions: int) -> Leaves:
    """Return, for each problem, the exact optimum over all partitions that halving along any axis can reach.

    A cost of inf forbids a rectangle as a cell. Ties go to the coarser partition. Time is linear in `costs.size`.

    Examples
    --------
    >>> best_partitions(np.array([5.0, 1.0, 4.0, 1.0, 1.0, 1.0, 1.0]), 1).nodes()
    (array([1, 5, 6]),)
    """
    costs = np.ascontiguousarray(costs)
    best = costs.copy()
    _relax(best, costs.ndim - dimensions)
    return _descend(costs.ravel(), best.ravel(), costs.shape[costs.ndim - dimensions :])


def _family(level: int) -> tuple[slice, slice, slice]:
    """Return the nodes of a level, their left halves and their right halves."""
    first = 2**level - 1
    stop = 4 * first + 3
    return slice(first, 2 * first + 1), slice(2 * first + 1, stop, 2), slice(2 * first + 2, stop, 2)


def _relax(best: Floats, axis: int) -> None:
    """Lower each cost to that of its best partition by cuts along `axis` and later ones, the finest level first."""
    before, depth = (slice(None),) * axis, best.shape[axis].bit_length() - 1
    for level in range(depth, -1, -1):
        parents, left, right = _family(level)
        slab = best[(*before, parents)]
        if level < depth:
            np.minimum(slab, best[(*before, left)] + best[(*before, right)], out=slab)
        if axis + 1 < best.ndim:
            _relax(slab, axis + 1)


def _descend(costs: Floats, best: Floats, shape: tuple[int, ...]) -> Leaves:
    """Follow the best cuts down from every problem's root at once."""
    size, lengths = math.prod(shape), np.array(shape)[:, None]
    strides = size // lengths.cumprod()[:, None]
    frontier, found = np.arange(0, len(costs), size), []
    while frontier.size:
        whole = ~(best[frontier] < costs[frontier])
        found.append(frontier[whole])
        frontier = frontier[~whole]
        node = frontier // strides % lengths
        left = frontier + (node + 1) * strides
        halves = best.take(left, mode="clip") + best.take(left + strides, mode="clip")
        axis = np.where(2 * node + 1 < lengths, halves, np.inf).argmin(axis=0)
        chosen = left[axis, np.arange(len(axis))]
        frontier = np.concatenate([chosen, chosen + strides[axis, 0]])
    problem, rectangle = np.divmod(np.concatenate(found), size)
    return Leaves(problem, rectangle, shape)
