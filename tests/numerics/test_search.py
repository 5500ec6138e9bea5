"""Both searches against the enumeration of every partition."""

from functools import cache
from itertools import combinations, pairwise

import numpy as np
import pytest

from statsel.numerics import dyadic_search as dyadic
from statsel.numerics import interval_search as intervals


@cache
def every_dyadic_partition(box, shape):
    found = {frozenset([box])}
    for axis, node in enumerate(box):
        if 2 * node + 1 < shape[axis]:
            one, other = (
                every_dyadic_partition((*box[:axis], 2 * node + side, *box[axis + 1 :]), shape) for side in (1, 2)
            )
            found |= {a | b for a in one for b in other}
    return found


@pytest.mark.parametrize("shape", [(15,), (7, 7), (3, 7), (1, 7), (3, 3, 3)])
def test_the_dyadic_search_equals_enumeration(rng, shape):
    costs = rng.normal(0.3, 1, (6, *shape))
    costs[rng.random(costs.shape) < 0.1] = np.inf
    costs.reshape(6, -1)[:, 0] = 1.0
    leaves = dyadic.best_partitions(costs, len(shape))
    partitions = every_dyadic_partition((0,) * len(shape), shape)
    for problem, cost in enumerate(costs):
        best = min(partitions, key=lambda cells: sum(cost[cell] for cell in cells))
        assert set(zip(*leaves.nodes(problem), strict=True)) == best
        assert leaves.total(costs)[problem] == pytest.approx(sum(cost[cell] for cell in best))


def test_the_pyramid_holds_the_sum_of_every_rectangle(rng):
    finest = rng.random((2, 4, 8))
    sums = dyadic.pyramid(finest, 2)
    for i, rows in enumerate(zip(*dyadic.node_bounds(2), strict=True)):
        for j, columns in enumerate(zip(*dyadic.node_bounds(3), strict=True)):
            np.testing.assert_allclose(sums[:, i, j], finest[:, slice(*rows), slice(*columns)].sum(axis=(1, 2)))


def test_the_interval_searches_equal_enumeration(rng):
    costs = np.where(np.tri(9, dtype=bool), np.inf, rng.normal(0.5, 1, (5, 9, 9)))
    by_size = [[(0, *inner, 8) for inner in combinations(range(1, 8), size)] for size in range(8)]
    for cost, found in zip(costs, intervals.best_partitions(costs), strict=True):

        def total(points, cost=cost):
            return sum(cost[pair] for pair in pairwise(points))

        best = [min(partitions, key=total) for partitions in by_size]
        assert [tuple(points) for points in intervals.best_by_size(cost, 20)] == best
        assert tuple(found) == min(best, key=total)
