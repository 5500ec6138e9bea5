"""An average of mixtures of several sizes and on several scales, weighted by how well they predict held-out rows.

That is stacked density estimation (Smyth and Wolpert, 1999). Each fold's own mixtures are kept and averaged too, which
smooths away the accidents of EM.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.common.multivariate import Blend, log_sum
from statsel.density.joint.data import JointData
from statsel.density.joint.families.em import Components, WeightedPoints, improve, single
from statsel.density.joint.families.splitting import grow
from statsel.density.joint.families.views import View, backstop, views_of
from statsel.density.joint.families.weighing import best_shares
from statsel.density.joint.gaussians import Gaussians
from statsel.density.joint.margins import Margin
from statsel.density.joint.mixture import Chart, ChartedMixture, Reading, read
from statsel.numerics.golden import golden_sequence
from statsel.recording.agreement import allowance

MOST_POINTS = 2**18  # that stand for the data
SEARCHED, SEARCHED_MOMENTS = 2**15, 2**23  # the points, and their moments, on which each fold's mixtures are grown
MOST_HELD_OUT = 2**13  # points in a fold
FOLDS = 5
FEWER_FOLDS = {3_000: 3, 12_000: 2}  # from so many points on, only so many of the folds are fitted
MOST_COMPONENTS = 300
REFINING = 40  # steps of EM on all the points, times components
PARSIMONY = 1.5  # times the root of its parameters, a mixture's lead in log-likelihood that may be chance
BACKSTOP_ROWS = 0.01  # the observations' worth of a wide density, which keeps every possible point possible
CHECKED_LEVELS = np.concatenate([[0, 0.01, 0.025], np.linspace(0.05, 0.95, 19), [0.975, 0.99, 1]])


class Draft(NamedTuple):
    """The observations, each at a random place in the cell that it stands for, in random order."""

    recorded: Floats
    spread: Floats
    weights: Floats

    @classmethod
    def of(cls, binned: JointData, rng: np.random.Generator) -> "Draft":
        """Draw the observations of a binned sample. Discrete variables are on the scale of their codes."""
        copies = np.ceil(binned.units * min(MOST_POINTS / binned.units.sum(), 1)).astype(np.intp)
        rows = rng.permutation(np.repeat(np.arange(len(copies)), copies))
        rows = _keep_together(rows, binned, rng)
        recorded, spread = np.empty((2, binned.dimensions, len(rows)))
        for axis, (margin, values) in enumerate(zip(binned.margins, binned.points[:, rows], strict=True)):
            shares = np.empty(len(rows))  # evenly spread among equal values
            shares[values.argsort(kind="stable")] = (0.5 + golden_sequence(np.arange(len(rows)))) % 1
            recorded[axis], spread[axis] = margin.place(values, shares)
        return cls(recorded, spread, (binned.weight / copies)[rows] * min(binned.n_eff, len(rows)))


def _keep_together(rows: Ints, binned: JointData, rng: np.random.Generator) -> Ints:
    """Return rows so ordered that those which repeat one variable's exact value, as in a panel, share a fold.

    Otherwise a component that lay flat on that value would predict held-out rows well.
    """
    margin = max(binned.margins, key=lambda each: each.copies)
    if margin.copies == 1:
        return rows
    values, group = np.unique(margin.values[rows], return_inverse=True)
    lots = np.where(margin.exact[rows], rng.random(len(values))[group], rng.random(len(rows)))
    return rows[lots.argsort(kind="stable")]


@dataclass(eq=False)
class Search:
    """The mixtures of one view: for each size, one in each fold, and their log densities at the held-out points."""

    view: View
    cloud: WeightedPoints
    growing: list[Iterator[Components]]
    readings: list[Reading]
    mixtures: list[list[Components]] = field(default_factory=list)
    held_out: list[Floats] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)

    @cached_property
    def everything(self) -> WeightedPoints:
        """All the points, ready for EM."""
        return self.cloud.clustered()

    def advance(self, weights: Floats, training_size: float) -> None:
        """Fit and score the next size."""
        self.mixtures.append([next(each) for each in self.growing])
        pairs = zip(self.mixtures[-1], self.readings, strict=True)
        logs = np.concatenate([joined(self.view.charts, [m], [1.0]).log_density(reading) for m, reading in pairs])
        d = len(self.cloud.points)
        parameters = self.components * ((d + 1) * (d + 2) // 2) + self.view.parameters
        self.held_out.append(logs - (self.view.parameters + PARSIMONY * np.sqrt(parameters)) / training_size)
        self.scores.append(float(np.maximum(self.held_out[-1], np.median(logs) - 10 * max(d, 2)) @ weights))

    @property
    def components(self) -> float:
        """The mean number of components at the last size."""
        return float(np.mean([len(mixture.gaussians.shares) for mixture in self.mixtures[-1]]))

    def promising(self, best: float) -> bool:
        """Whether larger mixtures may yet earn a share, beside the `best` score of any view."""
        if len(self.scores) < 3:
            return True
        gain = max(self.scores[-2:]) - max(self.scores[:-2])
        return gain > 1 and self.scores[-1] + 3 * gain > best and self.components < MOST_COMPONENTS


def joined(charts: tuple[Chart, ...], mixtures: Sequence[Components], shares: Sequence[float]) -> ChartedMixture:
    """Return mixtures under the same charts as one."""
    parts = [mixture.gaussians for mixture in mixtures]
    weights = np.concatenate([share * part.shares for share, part in zip(shares, parts, strict=True)])
    means, covariances = np.concatenate([p.means for p in parts]), np.concatenate([p.covariances for p in parts])
    tables = map(np.concatenate, zip(*(mixture.chances for mixture in mixtures), strict=True))
    chances = tuple(next(tables) if chart.states.size else np.ones((len(weights), 1)) for chart in charts)
    return ChartedMixture(charts, Gaussians(weights / weights.sum(), means, covariances), chances)


def _folds(count: int, dimensions: int) -> list[tuple[Ints, Ints]]:
    """Return the training and the held-out positions of each fold."""
    most, folds = min(SEARCHED, 2 * SEARCHED_MOMENTS // (dimensions + 1) ** 2), min(FOLDS, count)
    fitted = min([folds, *(fewer for size, fewer in FEWER_FOLDS.items() if count >= size)])
    turns = [np.roll(np.arange(count), -(count * fold // folds)) for fold in range(fitted)]
    sizes = [count * (fold + 1) // folds - count * fold // folds for fold in range(fitted)]
    return [(turn[size:][:most], turn[: min(size, MOST_HELD_OUT)]) for turn, size in zip(turns, sizes, strict=True)]


class Stack:
    """The estimate of a binned sample, as `density`.

    `optimism` is the share by which its mean height at the data exceeds that at held-out rows.
    """

    def __init__(self, binned: JointData) -> None:
        rng = np.random.default_rng(0)
        self.draft = draft = Draft.of(binned, rng)
        self.folds = _folds(len(draft.weights), binned.dimensions)
        self.tested = np.concatenate([test for _, test in self.folds])
        searches = [self._search(view, rng) for view in views_of(binned.margins)]
        weights, size = draft.weights[self.tested], draft.weights.sum()
        active = searches
        while active:
            for search in active:
                search.advance(weights, size)
            best = max(max(search.scores) for search in searches)
            active = [search for search in active if search.promising(best)]
        self.members = [(search, size) for search in searches for size in range(len(search.scores))]
        self.logs = np.maximum([search.held_out[size] for search, size in self.members], -1e6)
        self._refined: dict[int, list[Components]] = {}
        for shares in self._proposals(weights):
            self.shares, self.density = shares, self._average(shares, backstop(binned.margins))
            if all(self._agrees(axis, margin) for axis, margin in enumerate(binned.margins)):
                break

    def _search(self, view: View, rng: np.random.Generator) -> Search:
        cloud = view.cloud(self.draft.recorded, self.draft.spread, self.draft.weights, rng)
        growing = [grow(cloud.take(train).clustered(), rng) for train, _ in self.folds]
        return Search(view, cloud, growing, [read(view.charts, self.draft.recorded[:, t]) for _, t in self.folds])

    def _proposals(self, weights: Floats) -> Iterator[Floats]:
        """Yield the best shares, and then ones that lean more and more on the variables' own margins."""
        best = best_shares(self.logs, weights)
        yield best
        scored = np.array([search.view.scored for search, _ in self.members])
        within, plainest = np.zeros(len(best)), np.eye(len(best))[scored.argmax()]
        within[scored] = best_shares(self.logs[scored], weights)
        yield from ((best + within) / 2, within, (within + plainest) / 2, plainest)

    def _mixtures(self, member: int) -> list[Components]:
        """Return a member's mixtures, brought nearer to all the points."""
        if member not in self._refined:
            search, size = self.members[member]
            refined = (
                improve(m, search.everything, max(REFINING // len(m.gaussians.shares), 2))
                for m in search.mixtures[size]
            )
            self._refined[member] = list(refined) if size else [single(search.everything)]
        return self._refined[member]

    def _average(self, shares: Floats, last: ChartedMixture) -> Blend:
        found: dict[Search, list[tuple[Components, float]]] = {}
        for member in shares.nonzero()[0].tolist():
            mixtures = self._mixtures(member)
            found.setdefault(self.members[member][0], []).extend((m, shares[member] / len(mixtures)) for m in mixtures)
        parts = [joined(search.view.charts, *zip(*pairs, strict=True)) for search, pairs in found.items()]
        totals = np.array([*(sum(share for _, share in pairs) for pairs in found.values()), 0])
        totals[-1] = BACKSTOP_ROWS / self.draft.weights.sum()
        return Blend((*parts, last), totals / totals.sum())

    def _agrees(self, axis: int, margin: Margin) -> bool:
        """Whether a variable's margin is within sampling error of its data, or as near as its own estimate is."""
        if margin.line is None:
            return True
        free = ~np.isin(self.draft.recorded[axis], margin.atoms)
        order = self.draft.spread[axis, free].argsort()
        ranked, running = self.draft.spread[axis, free][order], self.draft.weights[free][order].cumsum()
        size, running = running[-1] / margin.copies, np.append(0, running / running[-1])
        probes = ranked[running[1:].searchsorted(CHECKED_LEVELS).clip(max=len(order) - 1)]
        before, after = (running[ranked.searchsorted(probes, side)] for side in ("left", "right"))
        fitted, own = self.density.curve(axis).cdf(probes), margin.curve.cdf(probes)
        gaps = np.maximum(np.minimum(before, own) - fitted, fitted - np.maximum(after, own))
        return bool((gaps <= allowance(CHECKED_LEVELS, size)).all())

    @property
    def held_out(self) -> Floats:
        """The log density at the `tested` points, each under the mixtures that were fitted without it."""
        used = self.shares > 0
        return log_sum(self.logs[used] + np.log(self.shares[used, None]))
