"""Heaps: each row was rounded to one of a few units, with unknown shares (Heitjan and Rubin, 1990).

Where the density f is smooth, a value's expected count is n·f times its *catchment*: the sum, over the lattices that
it lies on, of share × unit. So f cancels from the likelihood of the shares, which EM maximises. Lattices are proposed
from the periodogram of the counts that are still unexplained, and join one at a time.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from statsel.arrays import Bools, Floats, Ints
from statsel.data.values import run_starts
from statsel.recording.lattice import Lattice
from statsel.recording.recorded import SUSPECTS, Recorded

MOST_UNITS = 12
UNITS = (1 / 48, 1.6)  # the range searched, in spreads: finer heaps do not show, and coarser ones are not a pattern
EXACT_WIDTH = 1e-4  # in spreads; off any lattice, values this close count as the same
PEAKS, TALLEST = 4, 200  # of the periodogram that are tried, and the values that it is taken over
EVIDENCE, SEARCH = 6.0, 4.0  # the log-likelihood that a lattice must gain, and more for the log of its possible origins
MULTIPLE_EVIDENCE = 2.0  # or a multiple of one that is known, which needs no search
MULTIPLES = (2, 3, 4, 5, 6, 10, 12)
EM_STEPS = 20
LEAST_SHARE = 0.002
MOST_ATOMS = 6
ATOM_RATIO = 4.0  # a point mass has this many times the rows that a pattern or a neighbour would explain
END_RATIO = 3.0  # or so many at an end of the data, where floors and caps are
ATOM_SHARE, ATOM_ROWS = 0.002, 6  # and at least this share and this number of the rows: twice as many inside

_SHARES = 1 / (1 + np.exp(-np.linspace(-6, 3, 13)))[:, None]  # at which a proposal's likelihood is read
_WINDOWS = np.array([0.4, 0.8, 1.2, 1.6])[:, None]  # boxes of these half-widths average to a smooth kernel


@dataclass(frozen=True, eq=False)
class Heaps:
    """The coarse `lattices` of some recorded values, and the `shares` of the rows: the finest unit's first.

    `widths` has a row for each unit, with the length that it gives each value on its lattice, and zero off it.
    """

    recorded: Recorded
    lattices: tuple[Lattice, ...]
    shares: Floats
    widths: Floats

    @classmethod
    def none(cls, recorded: Recorded) -> "Heaps":
        """Return the model in which every row has the finest unit."""
        finest = recorded.lattice.unit if recorded.lattice else EXACT_WIDTH * recorded.spread
        return cls(recorded, (), np.ones(1), np.full((1, len(recorded.values)), finest))

    @property
    def finest(self) -> float:
        """The finest unit."""
        return float(self.widths[0, 0])

    @cached_property
    def catchment(self) -> Floats:
        """Each value's expected count, per unit of density."""
        return self.shares @ self.widths

    @property
    def responsibilities(self) -> Floats:
        """The share of each value's rows that was rounded to each unit."""
        return np.asarray(self.shares[:, None] * self.widths / self.catchment)

    @cached_property
    def expected(self) -> Floats:
        """Each single value's count as its neighbourhood and the lattices predict it; a counting cell's own."""
        recorded, values = self.recorded, self.recorded.values
        least = max(recorded.scale / 2, 2 * self.finest, *(lattice.unit for lattice in self.lattices))
        reach = _WINDOWS * np.maximum(least, np.abs(values - recorded.median) / 4)
        low = np.maximum(values - reach, values[0] - self.finest / 2)
        high = np.minimum(values + reach, values[-1] + self.finest / 2)
        rate = recorded.rows_between(recorded.capped, low, high).sum(axis=0) / np.maximum((high - low).sum(0), 1e-300)
        return np.where(recorded.single, rate * self.catchment, recorded.counts)

    def refitted(self, counts: Floats) -> "Heaps":
        """Return the model with the shares that suit `counts` best, and without the lattices that lose theirs."""
        on = self.widths[1:].any(axis=0)
        shares, widths, plain = self.shares, self.widths[:, on], np.zeros(len(self.shares))
        plain[0], counts = counts[~on].sum() + 0.5, counts[on]
        for _ in range(EM_STEPS):
            shares = shares * (widths @ (counts / (shares @ widths))) + plain
            shares /= shares.sum()
        kept = np.append(True, shares[1:] > LEAST_SHARE)
        lattices = tuple(lattice for lattice, keep in zip(self.lattices, kept[1:], strict=True) if keep)
        return Heaps(self.recorded, lattices, shares[kept] / shares[kept].sum(), self.widths[kept])

    def without(self, atoms: Bools) -> "Heaps":
        """Return the model of the other values."""
        return replace(self, recorded=self.recorded.take(~atoms), widths=self.widths[:, ~atoms])

    def widths_on(self, lattice: Lattice) -> Floats:
        """Return a lattice's row of `widths`. A point between two values of the finest unit is shared by them."""
        values = self.recorded.values
        miss = np.abs(values - lattice.at(lattice.index(values))) / self.finest
        return np.asarray(((0.8 - miss) / 0.6).clip(0, 1) * lattice.unit * self.recorded.single)


@dataclass(frozen=True, order=True)
class _Trial:
    """One more lattice, the `share` that suits it, and the `margin` by which its evidence passes what is needed."""

    margin: float
    share: float = field(compare=False)
    lattice: Lattice = field(compare=False)
    widths: Floats = field(compare=False)

    @classmethod
    def of(cls, heaps: Heaps, lattice: Lattice, *, searched: bool = True) -> "_Trial":
        """The evidence is the gain in log-likelihood, in units of the counts' own scatter.

        Any two values lie on some lattice, so the two best cells count only as much as the third. Any one value lies on
        some multiple of a known lattice, so if there was no search the best counts as much as the second.
        """
        recorded, widths = heaps.recorded, heaps.widths_on(lattice)
        needed = EVIDENCE + SEARCH * np.log(lattice.unit / heaps.finest) if searched else MULTIPLE_EVIDENCE
        counts, on, half = recorded.counts, widths.nonzero()[0], lattice.unit / 2
        cells = run_starts(lattice.index(recorded.values[on]))
        if len(cells) < SUSPECTS:
            return cls(-np.inf, 0.0, lattice, widths)
        gains = counts[on] * np.log1p(_SHARES / (1 - _SHARES) * widths[on] / heaps.catchment[on])
        gains, places = np.add.reduceat(gains, cells, axis=1), recorded.values[on[cells]]
        rows = recorded.rows_between(counts, places - half, places + half)
        net = gains + np.log1p(-_SHARES) * np.maximum(rows, counts[on[cells]])
        best = np.sort(net, axis=1)[:, -3 if searched else -2 :].clip(0)
        total = gains.sum(axis=1) + np.log1p(-_SHARES[:, 0]) * counts.sum() - (best - best[:, :1]).sum(axis=1)
        return cls(total.max() / _scatter(heaps, on) - needed, _SHARES[total.argmax(), 0], lattice, widths)


def find_heaps(recorded: Recorded) -> Heaps:
    """Add lattices for as long as the counts give clear evidence of another."""
    heaps, counts = Heaps.none(recorded), recorded.counts
    tallest = np.argsort(-counts * recorded.single, kind="stable")[:SUSPECTS]
    for _ in range(MOST_UNITS):
        trials = [_Trial.of(heaps, lattice) for lattice in _proposals(heaps)]
        if trials:  # the best may be a harmonic
            trials += [_Trial.of(heaps, lattice) for lattice in _multiples(heaps, max(trials).lattice)]
        multiples = [lattice for root in heaps.lattices for lattice in _multiples(heaps, root)]
        trials += [_Trial.of(heaps, lattice, searched=False) for lattice in multiples]
        if not trials or (best := max(trials)).margin < 0:
            break
        share, lattice, widths = best.share, best.lattice, best.widths
        shares = np.append(heaps.shares * (1 - share), share)
        grown = Heaps(recorded, (*heaps.lattices, lattice), shares, np.vstack([heaps.widths, widths]))
        tempered = counts.copy()
        tempered[tallest] = np.minimum(counts, 2 * grown.expected)[tallest]
        heaps = grown.refitted(tempered)
        if lattice not in heaps.lattices:
            break
    return heaps


def _multiples(heaps: Heaps, root: Lattice) -> list[Lattice]:
    """Return the three coarser lattices, among the points of the `root`, on which the counts are most in excess."""
    recorded, found, on = heaps.recorded, [], heaps.widths_on(root).nonzero()[0]
    excess = np.minimum(recorded.counts, recorded.capped.max() + heaps.expected) - heaps.expected
    index = root.index(recorded.values[on]).clip(-1e15, 1e15).astype(np.int64)
    for multiple in (m for m in MULTIPLES if m * root.unit <= UNITS[1] * recorded.spread and len(on)):
        sums, counts = (np.bincount(index % multiple, each[on], multiple) for each in (excess, recorded.counts))
        scores = (sums - sums.mean()) / np.sqrt(counts + 1)
        found.append((scores.max(), Lattice(root.origin + scores.argmax() * root.unit, multiple * root.unit)))
    return [lattice for score, lattice in sorted(found, key=lambda each: -each[0])[:3] if score > 1]


def _proposals(heaps: Heaps) -> Iterator[Lattice]:
    """Yield a lattice for each of the highest peaks in the periodogram of the unexplained counts."""
    recorded, excess = heaps.recorded, heaps.recorded.counts - heaps.expected
    spread, offsets = recorded.spread, recorded.values - recorded.median
    tall = ((excess > 0) & (recorded.counts > 1) & (np.abs(offsets) < 8 * spread)).nonzero()[0]
    tall = tall[np.argsort(-excess[tall], kind="stable")[:TALLEST]]
    shortest = max(UNITS[0] * spread, 1.9 * heaps.finest)
    if len(tall) < SUSPECTS or shortest > UNITS[1] * spread:
        return
    weights = np.minimum(excess[tall], excess[tall[SUSPECTS - 1]])
    step = min(shortest / 6, heaps.finest if heaps.finest > shortest / 12 else np.inf)
    size = 2 ** int(np.ceil(np.log2(6 * (np.ptp(offsets[tall]) + 2 * spread) / step)))
    nodes = np.rint((offsets[tall] - offsets[tall[0]]) / step).astype(np.intp) % size
    spectrum = np.fft.rfft(np.bincount(nodes, weights, size))
    units = size * step / np.maximum(np.arange(len(spectrum)), 0.5)
    power = np.abs(spectrum)
    padded = np.concatenate([[np.inf], power, [0]])
    peaks = (
        (power >= padded[:-2]) & (power > padded[2:]) & (units >= shortest) & (units <= UNITS[1] * spread)
    ).nonzero()[0]
    heights = power[peaks] * units[peaks] ** 0.15  # a harmonic is as high as its source
    highest = np.argsort(-heights)[:PEAKS]
    for peak in peaks[highest[heights[highest] > 0.7 * heights.max(initial=0)]]:
        origin = recorded.values[tall[0]] - np.angle(spectrum[peak]) / (2 * np.pi) * units[peak]
        if lattice := _sharpened(Lattice(origin, units[peak]), recorded.values[tall], weights, heaps.finest):
            yield lattice


def _sharpened(rough: Lattice, values: Floats, weights: Floats, finest: float) -> Lattice | None:
    """Return the lattice through the tall `values`, tallest first, that lie near a rough one."""
    index = rough.index(values)
    near = np.abs(values - rough.at(index)) < 0.2 * rough.unit
    if near.sum() < SUSPECTS:
        return None
    first = near.argmax()
    steps, offsets, weights = index[near] - index[first], values[near] - values[first], weights[near]
    if not (moved := steps != 0).any():
        return None
    slopes = offsets[moved] / steps[moved]
    order = slopes.argsort()
    running = (weights * np.sqrt(np.abs(steps)))[moved][order].cumsum()
    origin, unit = 0.0, float(slopes[order[running.searchsorted(running[-1] / 2)]])
    whole = round(unit / finest) * finest
    if weights @ (np.abs(offsets - steps * whole) < finest / 4) >= 0.9 * weights @ (
        np.abs(offsets - steps * unit) < finest
    ):
        return Lattice(float(values[first]), whole)
    for tolerance in (2.0, 1.0):  # a converted unit was rounded again, so its points need a line through them
        weight = weights * (np.abs(offsets - origin - steps * unit) < tolerance * finest)
        centred = steps - weight @ steps / max(weight.sum(), 1e-300)
        if (leverage := weight @ centred**2) < 1e-9:
            return None
        unit = float(weight * centred @ offsets / leverage)
        origin = float(weight @ (offsets - steps * unit) / weight.sum())
    return Lattice(float(values[first]) + origin, unit)


def _scatter(heaps: Heaps, on: Ints) -> float:
    """Return the variance over the mean of the counts off a lattice, without the few that stray most."""
    counts, expected = np.delete(heaps.recorded.counts, on), np.delete(heaps.expected, on)
    squares = np.sort(np.maximum(counts - expected, 0) ** 2 * (1 + (expected > 1)))[:-SUSPECTS]
    return max(float(squares.sum() / max(counts.sum(), 1)), 1.0)


def point_masses(heaps: Heaps, *, circular: bool) -> Bools:
    """Return the values that are large, alone and no part of a pattern.

    The few with the greatest excess are tried together, so that two side by side do not hide each other.
    """
    recorded, counts, values = heaps.recorded, heaps.recorded.counts, heaps.recorded.values
    ends = np.isin(np.arange(len(values)), [] if circular else [0, len(values) - 1])
    sides = np.where(ends, (1 + heaps.responsibilities[0]) / 2, 1)  # a heap at an end draws on one side only
    expected = heaps.expected * sides
    excess, ratio = counts - expected, np.where(ends, END_RATIO, ATOM_RATIO)
    large = (counts >= ratio * expected) & (counts >= np.maximum(ATOM_SHARE * counts.sum(), ATOM_ROWS * (2 - ends)))
    atoms = large.nonzero()[0]
    atoms = atoms[np.argsort(-excess[atoms], kind="stable")[:MOST_ATOMS]]
    while atoms.size:
        reach = np.maximum(recorded.spread, np.abs(values[atoms] - recorded.median) / 2)
        others = np.abs(values - values[atoms, None]) <= reach[:, None]
        others[:, atoms] = False
        beside = others & (np.abs(values - values[atoms, None]) < 1.5 * heaps.finest)  # a steep flank is no point mass
        rivals = np.maximum(others * excess * sides[atoms, None], beside * counts).max(axis=1)
        usual = np.maximum(rivals, np.maximum(expected[atoms], 1))
        alone = (counts[atoms] >= ratio[atoms] * usual) & (counts[atoms] >= usual + 5 * np.sqrt(usual))
        if alone.all():
            break
        atoms = atoms[alone]
    return np.isin(np.arange(len(values)), atoms)
