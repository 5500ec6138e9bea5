"""The one model of how a variable was recorded.

Rounding, heaps and repeated rows are noise; point masses, counts and bounds are real. In order:

1. A count, or a variable with a few values, is discrete, and is taken as it stands.
2. Each other row was rounded to one of a few units (`heaps`), and is spread over its own.
3. A value that is large, alone and no part of that pattern is a point mass.
4. Ties that are left are either copies, which make counts noisy at every scale, or rounding that follows no lattice,
   whose noise fades over wider cells. The reading with the less error wins.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from statsel.arrays import Bools, Floats
from statsel.data.findings import Finding
from statsel.recording.agreement import allowance
from statsel.recording.axis import Axis
from statsel.recording.dispersion import dispersion, lumps_and_noise
from statsel.recording.findings import Discrete, Heaping, Overdispersion, Rounding, UnevenRounding
from statsel.recording.heaps import MOST_ATOMS, Heaps, find_heaps, point_masses
from statsel.recording.intervals import Intervals
from statsel.recording.lattice import Lattice
from statsel.recording.outcomes import Outcomes, find_outcomes, has_few_values
from statsel.recording.recorded import Recorded

FEWEST_VALUES = 6  # that can show a pattern or a point mass
CELL_WIDTHS = 2.0 ** np.arange(-6, 0)  # at which the noise is measured, in the densest stretch's standard deviations
MOST_CELLS = 1024
CAUTION = 2.0  # standard errors, and a factor, by which the noise must fade before ties are not taken as copies
FEWEST_TIES = 50  # so few copies cannot show their noise, and pass as rounding only if their gaps are even
EVEN_GAPS = 0.6  # the shorter of two gaps over the longer; between copies it averages 0.39
BLUR_COST = 0.004  # the squared error of cells one standard deviation wide, in units of one observation's variance
SPREADING_SHARE = 0.8  # of the allowance for the cdf, which leaves some for smoothing
UNSEEN_ROWS = 5  # the rows that must be missed beyond the last outcome for it to be the last possible
TABLE_NOISE, MOST_TABULATED = 10.0, 60  # so few values, so much noisier than rounding leaves them, are discrete
NOTED_NOISE, NOTED_SHARE = 1.5, 0.03  # less is allowed for without a word


@dataclass(frozen=True, eq=False)
class Recording:
    """What a variable's record means.

    Attributes
    ----------
    recorded, atoms
        The values that the density describes, and the point masses. Those of a discrete variable are its codes.
    bounds
        Where the variable can be: as declared, or else on the side of zero that all its values are on.
    lattice, resolution
        The lattice of the cells, if they have one, and the typical width below which nothing is known.
    intervals
        What each value stands for, if not just its own cell.
    noise
        The factor by which each value's count varies more than that of independent rows.
    holes
        Around each point mass inside the data, the stretch whose rows it took, with their share of the others.
    """

    axis: Axis
    recorded: Recorded
    atoms: Recorded
    bounds: tuple[float, float]
    lattice: Lattice | None = None
    resolution: float = 0.0
    intervals: Intervals | None = None
    noise: Floats | float = 1.0
    outcomes: Outcomes | None = None
    holes: Intervals | None = None
    findings: list[Finding] = field(default_factory=list)

    def dequantise(self, values: Floats, u: Floats) -> Floats:
        """Return each value moved to the share `u` of what it stands for. Point masses stay, and outcomes are coded."""
        if self.outcomes:
            return np.rint(self.outcomes.code(values)) + u - 0.5
        recorded, own = self.recorded, self.recorded.lattice
        moved = own.at(own.index(values) + u - 0.5) if own else values
        if intervals := self.intervals:
            source = recorded.nearest(values)
            running = np.append(0, intervals.share.cumsum())
            first, last = (intervals.source.searchsorted(source, side) for side in ("left", "right"))
            place = running[first] + u * (running[last] - running[first])
            which = (running.searchsorted(place, "right") - 1).clip(first, last - 1)
            past = ((place - running[which]) / intervals.share[which]).clip(0, 1)
            spread = intervals.left[which] + past * (intervals.right - intervals.left)[which]
            moved = np.where(recorded.single[source], spread, moved)
        return np.where(np.isin(values, self.atoms.values), values, moved.clip(*self.bounds))


def find_recording(recorded: Recorded, axis: Axis, turn: float, noise: float = 1.0, *, fixed: bool) -> Recording:
    """Return the recording of some values. If they are `fixed`, they stay in their own cells.

    `turn` is where a circular variable begins, and `noise` is the dispersion of any counting cells.
    """
    lattice, nothing = recorded.lattice, recorded.take(np.empty(0, np.intp))
    tied = axis.resolution != 0 and recorded.counts[recorded.single].max(initial=0) > 1
    if (tied or axis.discrete) and (outcomes := find_outcomes(recorded, axis, fixed=fixed)):
        return _discrete(recorded, outcomes, axis, nothing)
    unit, noises = lattice.unit if lattice else 0.0, np.where(recorded.single, 1, noise) if noise > 1 else 1.0
    found = Recording(axis, recorded, nothing, _bounds(recorded, axis), lattice, unit, noise=noises)
    if tied and len(recorded.values) >= FEWEST_VALUES:
        found = _of_ties(found, turn, movable=not (fixed or axis.resolution))
    rounded = [Rounding(axis, unit)] if unit else []
    factor = float(np.mean(found.noise * found.recorded.counts) / found.recorded.counts.mean())
    undeclared = axis.discrete is None and axis.resolution is None and not (axis.period or fixed)
    jagged = (
        has_few_values(recorded, MOST_TABULATED) if factor > TABLE_NOISE else found.holes and has_few_values(recorded)
    )
    if undeclared and jagged:  # no smooth curve lies behind
        return _discrete(recorded, Outcomes(recorded.values, False), axis, nothing)
    noisy = [Overdispersion(factor)] if factor > NOTED_NOISE else []
    return replace(found, findings=[*(found.findings or rounded), *noisy])


def _bounds(recorded: Recorded, axis: Axis) -> tuple[float, float]:
    low, high = axis.support
    if axis.scale.kind == "date" or axis.scale.origin or axis.period:
        return low, high
    least, most = recorded.extremes
    return 0.0 if least >= 0 and np.isinf(low) else low, 0.0 if most <= 0 and np.isinf(high) else high


def _discrete(recorded: Recorded, outcomes: Outcomes, axis: Axis, nothing: Recorded) -> Recording:
    """Return the recording on the scale of codes."""
    lattice, single = Lattice(0.0, 1.0), recorded.single
    codes = np.where(single, np.rint(outcomes.code(recorded.values)), outcomes.code(recorded.values))
    left = np.where(single, codes - 0.5, outcomes.code(recorded.left))
    right = np.where(single, codes + 0.5, outcomes.code(recorded.right))
    low, high = np.array(_bounds(recorded, axis)) if outcomes.even else outcomes.values[[0, -1]]
    counts = recorded.counts  # an end is closed if the fall toward it promises rows beyond, and there are none
    closed = (counts[[0, -1]] ** 2 >= UNSEEN_ROWS * np.maximum(counts[[1, -2]], UNSEEN_ROWS)) & single[[0, -1]]
    low, high = np.where(closed & np.isinf(axis.support), recorded.values[[0, -1]], (low, high))
    bounds = float(outcomes.ceil(low)) - 0.5, float(outcomes.floor(high)) + 0.5
    coded = Recorded(codes, recorded.sums, left, right, single, lattice)
    finding = Discrete(axis, None if outcomes.even else len(outcomes.values))
    return Recording(axis, coded, nothing, bounds, lattice, 1.0, outcomes=outcomes, findings=[finding])


def _of_ties(plain: Recording, turn: float, *, movable: bool) -> Recording:
    """Return the reading of the ties. A value that it spreads further than the data allow is a point mass too."""
    none = Heaps.none(plain.recorded)
    if (_unexplained(none)[1] == 1).all():
        return plain
    heaps = find_heaps(plain.recorded) if movable else none
    atoms = point_masses(heaps, circular=bool(plain.axis.period))
    while True:
        found = _read(plain, heaps, atoms, turn, movable=movable)
        if atoms.sum() >= MOST_ATOMS or (lump := _misplaced(found, plain.recorded)) is None:
            return replace(found, holes=_holes(heaps, atoms))
        atoms[(~atoms).nonzero()[0][lump]] = True


def _holes(heaps: Heaps, atoms: Bools) -> Intervals | None:
    """Return the holes, each with no more rows than the cdf can spare."""
    inside, counts = atoms[1:-1].nonzero()[0] + 1, heaps.recorded.counts
    if not inside.size:
        return None
    values, half = heaps.recorded.values[inside], heaps.catchment[inside] / 2
    most = counts.sum() * allowance(np.array(0.5), counts.sum()) / len(inside)
    return Intervals(
        inside, np.minimum(heaps.expected[inside], most) / counts[~atoms].sum(), values - half, values + half
    )


def _misplaced(found: Recording, everything: Recorded) -> int | None:
    """Return the tallest value near the place where spreading contradicts the empirical cdf most, if it does."""
    if found.intervals is None or found.axis.period:
        return None
    recorded, intervals, rows = found.recorded, found.intervals, everything.counts.sum()
    tall = np.argsort(-recorded.counts * recorded.single, kind="stable")[:MOST_ATOMS]
    beside = np.unique(np.concatenate([tall - 1, tall + 1]).clip(0, len(recorded.values) - 1))
    spread, after = intervals.below(recorded.counts, recorded.values[beside]), recorded.counts.cumsum()[beside]
    gaps = np.maximum(spread - after, after - recorded.counts[beside] - spread) / rows
    excess = gaps - allowance(np.full(len(gaps), 0.5), rows, everything.lump) * SPREADING_SHARE
    return int(tall[np.abs(tall - beside[excess.argmax()]) <= 1][0]) if excess.max() > 0 else None


def _read(plain: Recording, heaps: Heaps, atoms: Bools, turn: float, *, movable: bool) -> Recording:
    axis, heaps, none = plain.axis, heaps.without(atoms), Heaps.none(plain.recorded).without(atoms)
    recorded, (lumps, noise) = heaps.recorded, _unexplained(none)
    if heaps.lattices:  # they must lower the noise, which lattices through real, narrow peaks do not
        left = _unexplained(heaps := heaps.refitted(recorded.counts))
        heaps, (lumps, noise) = (heaps, left) if (left[1] - noise) @ recorded.counts < 0 else (none, (lumps, noise))
    noise *= np.broadcast_to(plain.noise, len(atoms))[~atoms]
    found = replace(plain, recorded=recorded, atoms=plain.recorded.take(atoms), noise=noise)
    if not movable or len(recorded.values) < FEWEST_VALUES:
        return found

    low, high = max(recorded.left.min(), found.bounds[0]), min(recorded.right.max(), found.bounds[1])
    ends, circular = (turn, turn + axis.period) if axis.period else (low, high), bool(axis.period)
    if heaps.lattices:
        units = [(lattice.unit, float(share)) for lattice, share in zip(heaps.lattices, heaps.shares[1:], strict=True)]
        noted = [Heaping(axis, found.resolution, units)] if 1 - heaps.shares[0] > NOTED_SHARE else []
        intervals = Intervals.joined(_of_units(heaps, heaps.responsibilities)).within(*ends, circular=circular)
        found = replace(found, intervals=intervals, findings=list(noted))
    if (as_copies := float(np.average(noise, weights=recorded.counts))) < CAUTION:
        return found
    layers = Intervals.joined(_layers(recorded, lumps.sum(axis=0)))
    intervals = Intervals.joined([layers, *_of_units(heaps, heaps.responsibilities - lumps / recorded.counts)])
    measurable = recorded.counts.sum() > FEWEST_TIES * as_copies or _evenness(recorded.values, lumps.sum(0)) > EVEN_GAPS
    cost, factor, cells = _best_cells(recorded, intervals, layers)
    if not measurable or cost >= as_copies:
        return found
    return replace(
        found,
        lattice=cells,
        resolution=cells.unit,
        intervals=intervals.widened(cells.unit).within(*ends, circular=circular),
        noise=factor,
        findings=[*found.findings, UnevenRounding(axis, cells.unit)],
    )


def _of_units(heaps: Heaps, shares: Floats) -> list[Intervals]:
    """Return each unit's interval around each value, given the share of the value's rows that it has."""
    recorded, every = heaps.recorded, np.arange(shares.shape[1])
    ends = [(recorded.values - each.unit / 2, recorded.values + each.unit / 2) for each in heaps.lattices]
    pairs = zip(shares, [(recorded.left, recorded.right), *ends], strict=True)
    return [Intervals(every, share, left, right) for share, (left, right) in pairs]


def _unexplained(heaps: Heaps) -> tuple[Floats, Floats]:
    """Return the rows that each unit leaves unexplained at each value, and each value's noise if those are copies."""
    recorded, parts = heaps.recorded, heaps.responsibilities * heaps.recorded.counts
    lumps, variances = np.zeros(parts.shape), np.zeros(parts.shape[1])
    finest = recorded.lattice if recorded.single.all() else None
    for lattice, counts, excess in zip((finest, *heaps.lattices), parts, lumps, strict=True):
        factor, on = 1.0, counts.nonzero()[0]
        if lattice is None:
            excess[:] = counts * recorded.single
        elif on.size:
            excess[on], factor = lumps_and_noise(lattice.index(recorded.values[on]), counts[on])
        variances += factor * (counts - excess)
    tied = lumps.sum(axis=0)
    return lumps, np.maximum((variances + tied * np.maximum(tied, 1)) / recorded.counts, 1).round(9)


def _layers(recorded: Recorded, counts: Floats) -> list[Intervals]:
    """Return intervals for rounding that follows no lattice.

    Its `counts` are cut into layers, each twice as high as the last. A value's rows in a layer reach halfway to
    the next values that reach it, so a heap among small counts is spread as far as the next heap.
    """
    layers, floor = [Intervals(np.empty(0, np.intp), *np.empty((3, 0)))], 0.0
    while (reaching := (counts > floor + 1e-3).nonzero()[0]).size:
        values, top = recorded.values[reaching], max(2 * floor, 1)
        gaps = np.diff(values, prepend=-np.inf, append=np.inf)
        widest = np.maximum(recorded.spread, np.abs(values - recorded.median) / 2)
        most = np.minimum(widest, 2 * np.minimum(gaps[1:], gaps[:-1]))
        before, after = (np.where(gap <= 1.01 * most, gap, most / 2) / 2 for gap in (gaps[:-1], gaps[1:]))
        share = (np.minimum(counts[reaching], top) - floor) / recorded.counts[reaching]
        layers.append(Intervals(reaching, share, values - before, values + after))
        floor = top
    return layers


def _best_cells(recorded: Recorded, intervals: Intervals, layers: Intervals) -> tuple[float, float, Lattice]:
    """Return the even cells in which noise and blur together are least: that cost, their noise, and their lattice."""
    counts, finest, scale = recorded.counts, recorded.lattice, recorded.scale
    ties = (counts - 1)[layers.source] * layers.share
    typical = scale * np.exp(ties @ np.log((layers.right - layers.left) / scale + 1e-9) / (ties.sum() + 1e-9))
    typical *= ties.sum() > 0
    widths = scale * CELL_WIDTHS[min(1.5 * typical / scale, CELL_WIDTHS[-1]) <= CELL_WIDTHS]  # spreading hides noise
    if finest:
        widths = np.unique(np.maximum(np.rint(widths / finest.unit), 1)) * finest.unit
    low, high = recorded.quantiles(np.array([0.002, 0.998]))
    middle, best = recorded.values[recorded.nearest(np.array(recorded.median))], (np.inf, 1.0, Lattice(0.0, scale))
    for width in widths.tolist():
        even = finest and round(width / finest.unit) % 2 == 0  # the edges must fall between recorded values
        cells = Lattice(float(middle) + (finest.unit / 2 if finest and even else 0), width)
        first, last = cells.index(np.array([low, high])).clip(-MOST_CELLS / 2, MOST_CELLS / 2)
        rows = np.diff(intervals.widened(width).below(counts, cells.at(np.arange(first, last + 2) - 0.5)))
        measured = dispersion(rows, order=4, fewest=3)
        factor = max(measured.factor / 0.45, 1)  # widening smooths independent rows too, by so much
        cost = (
            CAUTION * factor * np.exp(CAUTION * min(measured.error, 1))
            + BLUR_COST * counts.sum() * (width / scale) ** 4
        )
        best = min(best, (cost, factor, cells), key=lambda trial: trial[0])
    return best


def _evenness(values: Floats, ties: Floats) -> float:
    """Return the mean ratio of the shorter to the longer gap beside the values that hold most of the ties."""
    gaps = np.diff(values[ties >= 0.25 * (ties @ ties) / (ties.sum() + 1e-9)])
    return float(np.mean(np.minimum(gaps[1:], gaps[:-1]) / np.maximum(gaps[1:], gaps[:-1]))) if len(gaps) > 3 else 0.0
