"""Additive models with P-splines (Eilers and Marx, 1996), whose smoothing is chosen by marginal likelihood.

A model moves one step at a time toward a working response, so the same code fits a location, a scale and a logit.
Rows enter a step only through sums at their nearest nodes, but the residuals that they bring are exact; a steep
trend therefore loses nothing to the binning.
"""

from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.conditional.mesh import AdditiveFunction, Mesh, Nodes, Points
from statsel.numerics.solving import damped_solve

STIFFNESS = np.geomspace(1e-9, 1e6, 46)  # factors on a term's penalty, from interpolation to no curvature at all
# The next four are in units of -2 log likelihood.
CURVATURE_PRICE = 2.0  # a term is straight unless curvature gains this much
TERM_PRICE = 3.0  # for each degree of freedom of a term that is kept
PAIR_PRICE = 16.0  # for an interaction, on top of its degrees of freedom
JUMP_PRICE = 22.0  # far above the largest of a hundred chi-square variables, so that false jumps are rare
MOST_PAIRS, TRIED_PAIRS = 3, 8  # those tried have the largest chi-square of the residuals over their cells
MOST_PAIR_NODES = 200
LEAST_JUMP_NODES = 16
LEAST_JUMP_SIZE = 40


def _roughness(nodes: Nodes, ranked: bool) -> Floats:
    """Return the penalty on changes of slope, each scaled by the local spacing, or on the spread of categories.

    If `ranked`, the nodes count as evenly spaced, so that what is left unpenalised flattens where data are sparse.
    """
    count = len(nodes)
    if nodes.categorical:
        return np.eye(count) - 1 / count
    widths = np.ones(count - 1) if ranked else np.diff(nodes.points)
    joined = np.diff(nodes.stretches) == 0
    inner = (joined[1:] & joined[:-1]).nonzero()[0]
    local = np.sqrt(widths[inner] * widths[inner + 1])
    before, after = (np.clip(local / widths[inner + side], 1e-2, 1e2) for side in (0, 1))
    bends = np.zeros((len(inner), count))
    bends[np.arange(len(inner))[:, None], inner[:, None] + np.arange(3)] = np.c_[before, -before - after, after]
    return bends.T @ bends * (count / 8) ** 4


def _change(nodes: Nodes) -> Floats:
    """Return the penalty of a random walk whose whole change has unit variance, or that on the spread of categories.

    Unlike a ridge, it does not pull a term back toward zero where the data are silent.
    """
    if nodes.categorical:
        return _roughness(nodes, ranked=True)
    steps = np.diff(np.eye(len(nodes)), axis=0)
    return steps.T @ steps * len(steps)


@dataclass(eq=False)
class _Term:
    """One variable or a pair. `penalty` is the one last chosen, in the units of the weights."""

    mesh: Mesh
    nearest: Ints
    values: Floats
    ranked: bool
    penalty: Floats | None = None
    edf: float = 0.0
    jump: tuple[float, int] = (0.0, 0)

    @cached_property
    def roughness(self) -> Floats:
        if len(self.mesh.axes) == 1:
            return _roughness(self.mesh.axes[0], self.ranked)
        if all(nodes.categorical for nodes in self.mesh.axes):
            return np.eye(self.mesh.size)
        first, second = (_roughness(nodes, self.ranked) * (not nodes.categorical) for nodes in self.mesh.axes)
        return np.kron(first, np.eye(len(second))) + np.kron(np.eye(len(first)), second)

    def tune(self, weights: Floats, sums: Floats, noise: float, most: float) -> float:
        """Choose the penalty, given the weight and the weighted response at each node. Return the term's worth.

        The term may have at `most` so many degrees of freedom.
        """
        typical = weights.mean()
        sums = sums - weights * (sums.sum() / weights.sum())
        root = np.linalg.inv(np.linalg.cholesky(np.diag(weights + 1e-8 * typical) + typical * self.roughness))
        seen, turn = np.linalg.eigh((root * (weights + 1e-8 * typical)) @ root.T)
        basis, free = root.T @ turn, seen > 1 - 1e-6
        seen = np.where(free, 1, np.maximum(seen, 0))
        signal = basis.T @ sums / np.sqrt(noise)
        precision = seen + STIFFNESS[:, None] * (1 - seen)
        score = (np.log(precision / STIFFNESS[:, None]) - signal**2 / precision) @ ~free
        score[:-1][(seen / precision[:-1]).sum(axis=1) > most + 1] = np.inf
        best = int(score.argmin()) if score.min() < score[-1] - CURVATURE_PRICE else -1
        kept = seen / precision[best]
        gain = float(signal**2 @ ((2 - kept) / precision[best]))
        self.edf, self.penalty = max(float(kept.sum()) - 1, 0), STIFFNESS[best] * typical * self.roughness
        self.jump = self._best_jump(weights, sums / np.sqrt(noise), basis, precision, score, signal)
        worth = gain - TERM_PRICE * self.edf
        if worth <= 0 or not 0.01 < self.edf <= most + 0.01:
            self.edf = 0.0
        return worth

    def _best_jump(
        self, weights: Floats, sums: Floats, basis: Floats, precision: Floats, score: Floats, signal: Floats
    ) -> tuple[float, int]:
        """Return the most that a step after one node would gain, at any stiffness, and that node."""
        nodes = self.mesh.axes[0]
        if len(self.mesh.axes) > 1 or nodes.categorical or len(nodes) < LEAST_JUMP_NODES:
            return 0.0, 0
        steps = (basis * weights[:, None]).cumsum(axis=0)[2:-3]
        before = weights.cumsum()[2:-3]
        unexplained = sums.cumsum()[2:-3] - (signal / precision) @ steps.T
        left = before - (1 / precision) @ steps.T**2
        gains = unexplained**2 / np.maximum(left, 1e-3 * weights.mean()) - (score - score.min())[:, None]
        best = gains.max(axis=0)
        return float(best.max()), int(best.argmax()) + 2


@dataclass(eq=False)
class Additive:
    """A `constant` plus one term for each variable, and for any pairs that were added.

    The rows have the weight of `size` observations, of which each term may spend a `share` as degrees of freedom.
    If the response's `dispersion` is known, as a logit's is, it is not estimated. A term's whole change is
    believed to be about `prior_size`, which keeps a logit finite where x separates the outcomes.
    """

    points: Points
    constant: float
    size: float
    share: float
    ranked: bool
    terms: list[_Term] = field(default_factory=list)
    dispersion: float | None = None
    prior_size: float = np.inf

    @classmethod
    def over(
        cls, points: Points, axes: list[Nodes], constant: float, size: float, share: float, *, ranked: bool = False
    ) -> "Additive":
        """Return the model that is `constant` everywhere."""
        model = cls(points, constant, size, share, ranked)
        model.terms = [model._term(Mesh((nodes,))) for nodes in axes]
        return model

    def _term(self, mesh: Mesh) -> _Term:
        return _Term(mesh, mesh.nearest(self.points), np.zeros(mesh.size), self.ranked)

    @property
    def surface(self) -> AdditiveFunction:
        """The model as it stands."""
        return AdditiveFunction(self.constant, tuple((term.mesh, term.values) for term in self.terms if term.edf))

    @property
    def columns(self) -> set[int]:
        """The variables that the model was offered."""
        return {term.mesh.axes[0].column for term in self.terms}

    @property
    def edf(self) -> float:
        """The degrees of freedom, without the constant."""
        return sum(term.edf for term in self.terms)

    def step(self, weights: Floats, residuals: Floats, longest: float = np.inf) -> Floats:
        """Fit the present values plus `residuals` by weighted least squares. Return the new values at the rows.

        No term moves by more than `longest` at a node.
        """
        pull = weights * residuals
        self.constant += (level := float(np.clip(pull.sum() / weights.sum(), -longest, longest)))
        if not self.terms:
            return self.surface(self.points)
        noise = self._noise(weights, pull)
        ends = np.cumsum([term.mesh.size for term in self.terms])
        blocks = [slice(end - term.mesh.size, end) for term, end in zip(self.terms, ends, strict=True)]
        gram = self._gram(weights, blocks)
        sums = np.concatenate([np.bincount(term.nearest, pull, term.mesh.size) for term in self.terms], dtype=float)
        values = present = np.concatenate([term.values for term in self.terms])
        sums += gram @ values - level * gram.diagonal()
        if len(blocks) > 1:
            values = self._solve(gram, sums, blocks, values)
        for term, block in zip(self.terms, blocks, strict=True):
            own = gram.diagonal()[block]
            term.tune(own, sums[block] - gram[block] @ values + own * values[block], noise, self.share * self.size)
        values = self._solve(gram, sums, blocks, values).clip(present - longest, present + longest)
        for term, block in zip(self.terms, blocks, strict=True):
            level = float(np.average(values[block], weights=gram.diagonal()[block]))
            self.constant += level
            term.values = (values[block] - level) * bool(term.edf)
        return self.surface(self.points)

    def copy(self) -> "Additive":
        """Return a model that can take steps of its own."""
        return replace(self, terms=[copy(term) for term in self.terms])

    def _noise(self, weights: Floats, pull: Floats) -> float:
        """Return the variance of a sum of weighted residuals, per unit of weight, allowing for what was fitted."""
        if self.dispersion is not None:
            return self.dispersion / self.size
        return max(float(pull @ pull / weights.sum()), 1e-200) / max(1 - (self.edf + 1) / self.size, 0.2)

    def _gram(self, weights: Floats, blocks: list[slice]) -> Floats:
        gram = np.diag(np.concatenate([np.bincount(t.nearest, weights, t.mesh.size) for t in self.terms]).astype(float))
        for (one, rows), (other, columns) in combinations(zip(self.terms, blocks, strict=True), 2):
            both = np.bincount(one.nearest * other.mesh.size + other.nearest, weights, one.mesh.size * other.mesh.size)
            gram[rows, columns] = both.reshape(one.mesh.size, -1)
            gram[columns, rows] = gram[rows, columns].T
        return gram

    def _solve(self, gram: Floats, sums: Floats, blocks: list[slice], values: Floats) -> Floats:
        """Solve for all terms in use at once. A slight ridge shares out what several terms could explain."""
        live = [
            (term, block) for term, block in zip(self.terms, blocks, strict=True) if term.edf or term.penalty is None
        ]
        index = np.concatenate([np.arange(0), *(np.arange(block.start, block.stop) for _, block in live)])
        system, found, start = gram[np.ix_(index, index)], np.zeros(len(values)), 0
        for term, block in live:
            typical, own = gram.diagonal()[block].mean(), slice(start, start := start + term.mesh.size)
            system[own, own] += 0.01 * typical * term.roughness if term.penalty is None else term.penalty
            system[own, own] += 1e-7 * typical * np.eye(term.mesh.size)
            if np.isfinite(self.prior_size):
                system[own, own] += _change(term.mesh.axes[0]) / (self.size * self.prior_size**2)
        found[index] = damped_solve(system, sums[index], values[index])
        return found

    def add_pairs(self, axes: list[Nodes], weights: Floats, residuals: Floats) -> bool:
        """Add the interactions among `axes` that explain much of the `residuals`. Return whether there were any."""
        pull = weights * residuals
        noise, tables, found = self._noise(weights, pull), [], []
        for mesh in (mesh for mesh in map(Mesh, combinations(axes, 2)) if mesh.size <= MOST_PAIR_NODES):
            nearest = mesh.nearest(self.points)
            own, sums = (np.bincount(nearest, v, mesh.size).astype(float) for v in (weights, pull))
            cells = np.count_nonzero(own)
            tables.append(((sums**2 @ (1 / (own + 1e-300)) / noise - cells) / np.sqrt(cells), mesh, own, sums))
        for _, mesh, own, sums in sorted(tables, key=lambda table: -table[0])[:TRIED_PAIRS]:
            term = self._term(mesh)
            if (worth := term.tune(own, sums, noise, self.share * self.size) + term.edf) > PAIR_PRICE:
                found.append((worth, term))
        self.terms += [term for _, term in sorted(found, key=lambda pair: -pair[0])[:MOST_PAIRS]]
        return bool(found)

    def jump(self, weights: Floats, residuals: Floats) -> tuple[int, float] | None:
        """Return the column and the value at which the last step saw a jump, placed between two rows."""
        if not self.terms:
            return None
        term = max(self.terms, key=lambda term: term.jump[0])
        (gain, node), nodes = term.jump, term.mesh.axes[0]
        if gain < JUMP_PRICE or self.size < LEAST_JUMP_SIZE or nodes.stretches[node - 2] != nodes.stretches[node + 3]:
            return None
        near = ((np.abs(term.nearest - node - 0.5) < 2) & (weights > 0)).nonzero()[0]
        near = near[self.points.columns[nodes.column][near].argsort()]
        x, weight = self.points.columns[nodes.column][near], weights[near]
        if len(x) < 2 or x[0] == x[-1]:
            return None
        response = residuals[near] + np.interp(x, nodes.points, term.values)
        before, excess = (
            weight.cumsum()[:-1],
            (weight * (response - np.average(response, weights=weight))).cumsum()[:-1],
        )
        gains = excess**2 / np.maximum(before * (weight.sum() - before), 1e-300)
        cut = int(np.where(x[1:] > x[:-1], gains, -1).argmax())
        return nodes.column, float(x[cut] + (x[cut + 1] - x[cut]) / 2)

    def move_to(self, nodes: Nodes) -> None:
        """Carry one variable's term over to other nodes."""
        place = [term.mesh.axes[0].column for term in self.terms].index(nodes.column)
        old, new = self.terms[place], self._term(Mesh((nodes,)))
        new.values, new.edf = np.interp(nodes.points, old.mesh.axes[0].points, old.values), old.edf
        self.terms[place] = new
