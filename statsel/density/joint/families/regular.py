"""Histograms of several variables on even grids."""

import math
from functools import cached_property
from itertools import product

import numpy as np

from statsel import limits
from statsel.arrays import Array, Floats, Ints
from statsel.binning.axis_grid import AxisGrid
from statsel.density.common.multivariate import Blend
from statsel.density.common.product import Steps
from statsel.density.common.product_grid import volumes
from statsel.density.joint.data import JointData
from statsel.density.joint.families.base import JointPath
from statsel.density.joint.families.grid import JointGrid, boxes, with_far_rows
from statsel.density.univariate.families.regular import Regular
from statsel.selection.family import PathOptions, per_axis, whole_numbers

MOST_CELLS = 2**19  # in a default candidate
STEPS_PER_AXIS = 12


class GridPath(JointPath):
    """Even grids. Features are the weights in the occupied cells of every one."""

    family = "regular"

    def __init__(self, family: Regular, binned: JointData, request: PathOptions) -> None:
        self.binned, self.finer = binned, False
        if family.bins is None:
            bins = self._default_bins(request)
        else:
            bins = [per_axis("bins", each, binned.dimensions) for each in family.bins]
            limits.enforce(sum(map(math.prod, bins)), limits.CELLS, "cells", "Use fewer or smaller bins.")
        known = [
            {count: _edges(r, count) for count in set(counts)}
            for r, *counts in zip(binned.axis_grids, *bins, strict=True)
        ]
        self.grids = [[edges[count] for edges, count in zip(known, each, strict=True)] for each in bins]
        shapes = np.array([[len(edges) - 1 for edges in grid] for grid in self.grids])
        self.tuning = {"cells": shapes.prod(axis=1)}
        self.tuning |= {
            f"bins {axis_grid.axis.name}": each for axis_grid, each in zip(binned.axis_grids, shapes.T, strict=True)
        }
        self.shapes, self.positions, sizes = shapes, [], []
        for grid in self.grids:
            mesh = JointGrid(binned, grid)
            occupied = mesh.sums(binned.weight).ravel() > 0
            self.positions.append((occupied.cumsum(dtype=np.int32) - 1)[mesh.cell])
            sizes.append(volumes([np.diff(edges) for edges in grid]).ravel()[occupied])
        self.volumes, self.starts = np.concatenate(sizes), np.cumsum([0, *map(len, sizes[:-1])])

    def _default_bins(self, request: PathOptions) -> list[tuple[int, ...]]:
        """In the plane, every pair from two ranges; in more dimensions, one shape at several sizes."""
        binned = self.binned
        rate = binned.n_eff ** (1 / (2 + binned.dimensions)) * (2 if request.overfit else 1) * 2**request.stretch
        wanted = np.array([max(rate * axis_grid.length / axis_grid.scale, 2) for axis_grid in binned.axis_grids])
        most = np.minimum(wanted, [r.length / r.step + 0.5 if r.step else np.inf for r in binned.axis_grids])
        most = np.maximum(most * min(MOST_CELLS / most.prod(), 1) ** (1 / binned.dimensions), 1)
        self.finer = bool((most == wanted).all())
        if binned.dimensions == 2:
            return list(product(*(whole_numbers(int(m), max(m ** (1 / STEPS_PER_AXIS), 1.1)).tolist() for m in most)))
        sizes = np.maximum(np.outer(np.geomspace(1 / most.max(), 1, 2 * STEPS_PER_AXIS), most), 1).astype(int)
        return list(dict.fromkeys(map(tuple, sizes.tolist())))

    def features(self, weights: Floats) -> Array:
        found, sizes = [], np.diff(self.starts, append=len(self.volumes))
        for row in weights[:, self.binned.near]:
            used = (row > 0).nonzero()[0]
            some = used if 2 * len(used) < len(row) else slice(None)  # a fold touches few of the points
            own, grids = row[some], zip(self.positions, sizes, strict=True)
            found.append(np.concatenate([np.bincount(cell[some], own, size) for cell, size in grids]))
        return np.array(found)

    def pair(self, first: Array, second: Array) -> tuple[Floats, Floats]:
        sums = np.add.reduceat(first * second / self.volumes, self.starts, axis=1)
        return sums, sums

    @cached_property
    def diagonal(self) -> tuple[Floats, Floats]:
        sums = self.pair(self.features(self.binned.sum_sq_weights[None]), np.ones(1))[0][0]
        return sums, sums

    def against_own(self, index: int) -> tuple[Floats, Floats]:
        binned, theirs = self.binned, self.grids[index]
        products, diagonal = np.empty((2, len(self)))
        fine = JointGrid(binned, theirs).sums(binned.weight)
        for position, ours in enumerate(self.grids):
            moved, own = fine, binned.sum_sq_weights[binned.near].copy()
            for axis, (a, b) in enumerate(zip(ours, theirs, strict=True)):
                shared = np.maximum(np.minimum.outer(b[1:], a[1:]) - np.maximum.outer(b[:-1], a[:-1]), 0)
                shared /= np.outer(np.diff(b), np.diff(a))
                moved = np.tensordot(moved, shared, (0, 0))
                own *= shared[binned.cell_of(axis, b), binned.cell_of(axis, a)]
            products[position], diagonal[position] = (
                np.vdot(moved, JointGrid(binned, ours).sums(binned.weight)),
                own.sum(),
            )
        return products, diagonal

    def contrasts(self, cells: Ints | slice) -> Floats:
        near = ~self.binned.far
        position, heights = np.maximum(near.cumsum()[cells] - 1, 0), self.whole[0] / self.volumes
        own = [heights[start + cell[position]] for start, cell in zip(self.starts, self.positions, strict=True)]
        return np.asarray(-2 * np.array(own) * near[cells])

    def estimate(self, index: int) -> Blend:
        grid = self.grids[index]
        mesh = JointGrid(self.binned, grid)
        shares = mesh.sums(self.binned.weight)
        steps = Steps(tuple(grid), shares / shares.sum() / volumes([np.diff(edges) for edges in grid]))
        return with_far_rows(self.binned, steps, boxes(grid, mesh.sums(self.binned.count), shares))

    def describe(self, index: int) -> str:
        return f"a histogram with {' × '.join(map(str, self.shapes[index]))} cells"

    def stretch(self, index: int) -> int:
        return int(self.finer and (self.shapes[index] == self.shapes.max(axis=0)).any())

    def remarks(self, index: int, criterion: Floats) -> list[str]:
        note = "With so many rows, edges fall on the grid that they were counted on, so cells are only nearly equal."
        return [note] * self.binned.gridded


def _edges(axis_grid: AxisGrid, count: int) -> Floats:
    return np.unique(axis_grid.on_grid(axis_grid.divide(count)))
