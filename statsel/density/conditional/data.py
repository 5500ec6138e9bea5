"""The binned sample of a response with its conditioning variables, in which every cell is one observation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from statsel.arrays import Array, Bools, Floats, Ints
from statsel.binning.base import BinnedData
from statsel.binning.count import bin_univariate
from statsel.binning.in_memory import copies_in, usable_rows
from statsel.binning.univariate import UnivariateData
from statsel.data.codes import repeated_far_values
from statsel.data.findings import Constant, Finding
from statsel.data.rows import LARGEST, Census
from statsel.data.sample import ArraySample, Chunk
from statsel.density.conditional.covariates import Covariate
from statsel.density.conditional.mesh import Points
from statsel.errors import StatselError, TooLittleData
from statsel.recording.axis import Axis

LEAST_ROWS = 10
MOST_PIECES = 2**20  # rows that repeat are expanded into at most about this many observations
_GOLDEN = 0.6180339887498949  # its multiples fill the unit interval most evenly


@dataclass(frozen=True, eq=False, kw_only=True)
class ConditionalData(BinnedData):
    """The observations of the response's continuous part, with rounded values spread over their unit.

    Attributes
    ----------
    line
        The response on its own, which tells its rounding, point masses and edges.
    bounds
        The ends of the response: declared, found, or else infinite.
    x, y, labels
        The conditioning variables, the response, and the fold or the time of each observation.
    unit
        The response's typical recording unit, or zero.
    tied
        The share of the rows that have the same recorded values as an earlier one.
    on_atoms
        The observations at the response's point masses, with weights on the same scale. The response comes first.
    gap
        For a series, the steps of time on each side of a held-out observation that are not trained on.
    """

    line: UnivariateData
    covariates: tuple[Covariate, ...]
    bounds: tuple[float, float]
    x: tuple[Floats, ...]
    y: Floats
    labels: Ints | None
    unit: float
    tied: float
    on_atoms: tuple[Floats, ...]
    gap: int = 0
    discrete: bool = False

    def everyone(self) -> tuple[Points, Floats, Floats]:
        """Return the conditioning variables, the response and the weight of all observations, on atoms or not."""
        columns = self.y, *self.x, self.weight
        y, *x, weights = map(np.concatenate, zip(self.on_atoms, columns, strict=True)) if self.on_atoms else columns
        return Points(x), y, weights

    def split(self, held_out: Floats) -> tuple[Floats, Floats]:
        """Return the weights to train on and to test on, each adding to one."""
        unseen = held_out > 0
        if self.gap:
            assert self.labels is not None
            times = np.sort(self.labels[unseen])
            unseen = times.searchsorted(self.labels + self.gap, "right") > times.searchsorted(self.labels - self.gap)
        if len(unseen) - unseen.sum() < LEAST_ROWS // 2:
            remedy = "Give folds that are long blocks of time." if self.gap else "Leave fewer out."
            raise TooLittleData(f"A split leaves almost no rows to train on. {remedy}")
        train = np.where(unseen, 0, self.weight)
        return train / train.sum(), held_out / held_out.sum()


def count_conditional(
    sample: ArraySample, axis: Axis, levels: Sequence[list[Any] | None], missing: str
) -> ConditionalData:
    """Bin a sample whose first column is the response. `levels` names the codes of categorical columns."""
    rows, census = usable_rows(sample)
    findings = _check(census, sample.names, missing)
    for name, scale, level, column in zip(sample.names[1:], sample.scales[1:], levels, rows.columns[1:], strict=True):
        findings += repeated_far_values([name], column[:, None], {0: scale}) if level is None else []
    line = bin_univariate(
        ArraySample(sample.names[:1], sample.scales[:1], rows.columns[:1], rows.weights, rows.repeats), axis
    )
    bounds = _bounds(line)
    rounded = line.lattice is not None or (
        not line.cells.exact and bool(np.isin(line.cells.points[len(line.cells) // 3 :][:3], rows.columns[0]).all())
    )
    rows, tied = _observations(rows, line, rounded, bounds)
    assert rows.weights is not None
    on_atoms: tuple[Floats, ...] = ()
    if line.atoms.size:
        massed = np.isin(rows.columns[0], line.atoms)
        on_atoms = (*rows.take(massed).columns, rows.weights[massed] / rows.weights[~massed].sum())
        everyone, rows = rows, rows.take(~massed)
    else:
        everyone = rows
    weight = np.asarray(rows.weights) / np.asarray(rows.weights).sum()
    if 1 / (weight @ weight) < LEAST_ROWS - 1e-6:
        raise TooLittleData(
            f"{axis.name!r} has the weight of fewer than {LEAST_ROWS} observations off its point masses, too few "
            "for a conditional density. Supply more data."
        )
    described = zip(sample.names[1:], sample.scales[1:], levels, everyone.columns[1:], strict=True)
    return ConditionalData(
        weight=weight,
        sum_sq_weights=weight**2,
        count=np.ones(len(weight)),
        nobs=census.rows,
        n_dropped=census.missing,
        findings=(*findings, *line.findings),
        line=line,
        covariates=tuple(Covariate.of(*each) for each in described),
        bounds=bounds,
        x=rows.columns[1:],
        y=rows.columns[0],
        labels=rows.labels,
        unit=line.resolution * rounded,
        tied=tied,
        on_atoms=on_atoms,
    )


def _check(census: Census, names: tuple[str, ...], missing: str) -> list[Finding]:
    """Refuse what has no conditional density. A conditioning variable may be constant."""
    findings = replace(census, low=(0.0,) * len(names), high=(1.0,) * len(names)).check(names, missing)
    for name, low, high in zip(names[1:], census.low[1:], census.high[1:], strict=True):
        if max(-low, high) > LARGEST:
            raise StatselError(f"{name!r} holds inf or a value near it. Remove those rows, or mark them with NaN.")
        if low == high:
            findings.append(Constant(name))
    return findings


def _bounds(line: UnivariateData) -> tuple[float, float]:
    """Return the declared ends; failing that, an edge or a point mass at an end of the data; failing that, zero."""
    least, most = float(line.cells.left[0]), float(line.cells.right[-1])
    low, high = -np.inf, np.inf
    if line.axis.scale.origin == 0 and line.atoms.min(initial=least) >= 0:
        low = 0.0
    if line.edges[0] and line.bulk.start == 0 and not (low == 0 and least < 0.05 * line.spread):
        low = min(line.span[0], least)
    if line.edges[1] and line.bulk.stop == len(line.cells):
        high = max(line.span[1], most)
    if line.atoms.size:
        low = float(line.atoms[0]) if least - line.spread / 4 < line.atoms[0] <= least else low
        high = float(line.atoms[-1]) if most + line.spread / 4 > line.atoms[-1] >= most else high
    low, high = np.where(np.isfinite(line.axis.support), line.axis.support, (low, high))
    return float(low), float(high)


def _observations(rows: Chunk, line: UnivariateData, rounded: bool, bounds: tuple[float, float]) -> tuple[Chunk, float]:
    """Return one weighted row for each independent observation, whatever their order, and the share that are tied."""
    ones = np.ones(len(rows.columns[0]))
    weights, repeats = (ones if extra is None else extra for extra in (rows.weights, rows.repeats))
    smooth, copies = ~np.isin(rows.columns[0], line.atoms), copies_in(rows, line)
    if not rounded and copies == 1 and rows.repeats is None:
        return rows._replace(weights=weights), 0.0
    relative = (weights / weights.max()).astype(np.float32).astype(float)  # the weights' scale must not move a key
    keys = _keys([*rows.columns, relative, rows.labels])
    keys, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    repeats = np.bincount(inverse, repeats).astype(float)
    pieces = np.maximum(np.rint(repeats / max(copies, repeats.sum() / max(MOST_PIECES, len(ones)))), 1).astype(np.intp)
    if not rounded and copies > 1:
        pieces[smooth[first]] = 1
    source = np.repeat(np.arange(len(first)), pieces)
    found = rows.take(first[source])._replace(weights=(weights[first] * repeats / pieces)[source], repeats=None)
    tied = 1 - len(first) / float(repeats.sum())
    if not rounded:
        return found, tied
    turn = np.arange(len(source)) - (pieces.cumsum() - pieces)[source]
    where = (keys[source] / 2.0**64 + _GOLDEN * turn) % 1
    y = _spread(found.columns[0], where, smooth[first[source]], line, bounds)
    return found._replace(columns=(y, *found.columns[1:])), tied


def _keys(columns: list[Array | None]) -> Array:
    """Return a hash of each row."""
    keys = np.zeros(1, np.uint64)
    for column in (column for column in columns if column is not None):
        keys = keys ^ (column + 0.0).view(np.uint64)
        for _ in range(2):
            keys = (keys ^ (keys >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return keys


def _spread(y: Floats, where: Floats, smooth: Bools, line: UnivariateData, bounds: tuple[float, float]) -> Floats:
    """Return the `smooth` values moved to the share `where` of the way through their recording unit."""
    if line.lattice:
        index = line.lattice.index(y)
        left, right = line.lattice.at(index - 0.5), line.lattice.at(index + 0.5)
    else:
        cell = line.cells.points.searchsorted(y).clip(0, len(line.cells) - 1)
        left, right = line.cells.left[cell], line.cells.right[cell]
    left, right = left.clip(*bounds), right.clip(*bounds)
    return np.where(smooth, left + where * (right - left), y)
