"""The binned sample of a response with its conditioning variables, in which every cell is one observation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.binning.base import BinnedData
from statsel.binning.count import bin_univariate
from statsel.binning.in_memory import usable_rows
from statsel.binning.univariate import UnivariateData
from statsel.data.codes import repeated_far_values
from statsel.data.findings import Constant, Finding
from statsel.data.rows import LARGEST, Census
from statsel.data.sample import ArraySample, Chunk
from statsel.density.conditional.covariates import Covariate
from statsel.density.conditional.mesh import Points
from statsel.errors import StatselError, TooLittleData
from statsel.numerics.golden import golden_sequence
from statsel.recording.axis import Axis

LEAST_ROWS = 10
MOST_PIECES = 2**20  # rows that repeat are expanded into at most about this many observations


@dataclass(frozen=True, eq=False, kw_only=True)
class ConditionalData(BinnedData):
    """The observations of the response's continuous part, with rounded values spread over their unit.

    Attributes
    ----------
    line
        The response on its own, which tells how it was recorded. If it is discrete, `y` holds its codes.
    x, y, labels
        The conditioning variables, the response, and the fold or the time of each observation.
    copies
        How many of the observations count as one for the shape of the response, since they share its values.
    on_atoms
        The observations at the response's point masses, with weights on the same scale. The response comes first.
    gap
        For a series, the steps of time on each side of a held-out observation that are not trained on.
    """

    line: UnivariateData
    covariates: tuple[Covariate, ...]
    x: tuple[Floats, ...]
    y: Floats
    labels: Ints | None
    copies: float
    on_atoms: tuple[Floats, ...]
    gap: int = 0

    @property
    def bounds(self) -> tuple[float, float]:
        """The ends of the response: declared, found, or else infinite."""
        return self.line.bounds

    @property
    def unit(self) -> float:
        """The width below which the response's record says nothing, or zero."""
        return self.line.recording.resolution if self.line.recording else 0.0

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


def even_rows(y: Floats, weights: Floats, count: int) -> Ints:
    """Return `count` rows at even ranks of the response, which stand for equal weights. A heavy row repeats."""
    order = y.argsort(kind="stable")
    places = (np.arange(count) + 0.5) / count * weights.sum()
    return np.asarray(order[weights[order].cumsum().searchsorted(places)])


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
    rows = _observations(rows, line)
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
        sum_sq_weights=np.maximum(weight**2, np.finfo(float).tiny),
        count=np.ones(len(weight)),
        nobs=census.rows,
        n_dropped=census.missing,
        findings=(*findings, *line.findings),
        line=line,
        covariates=tuple(Covariate.of(*each) for each in described),
        x=rows.columns[1:],
        y=rows.columns[0],
        labels=rows.labels,
        copies=max(line.copies * len(everyone.columns[0]) / census.rows, 1.0),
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


def _observations(rows: Chunk, line: UnivariateData) -> Chunk:
    """Return one weighted row for each independent observation, with the response spread over what it stands for.

    Rows that agree in everything are copies if the response is exact. Otherwise they count as the recording says.
    The outcome depends neither on the order of the rows nor on whether repeats were written out.
    """
    y = rows.columns[0]
    weights, repeats = (np.ones(len(y)) if extra is None else extra for extra in (rows.weights, rows.repeats))
    coarse = (line.dequantise(y, np.zeros(len(y))) != line.dequantise(y, np.ones(len(y)))) | np.isin(y, line.atoms)
    if not coarse.any() and line.copies == 1 and rows.repeats is None:
        return rows._replace(weights=weights)
    keys = [*rows.columns, weights, *([] if rows.labels is None else [rows.labels])]
    order = np.lexsort(keys[::-1])
    starts = np.r_[0, 1 + np.logical_or.reduce([np.diff(key[order]) != 0 for key in keys]).nonzero()[0]]
    first, repeats = order[starts], np.add.reduceat(repeats[order].astype(float), starts)
    each = max(line.copies, repeats.sum() / max(MOST_PIECES, len(y)))
    pieces = np.maximum(np.rint(repeats / each) * coarse[first], 1).astype(np.intp)
    source = np.repeat(np.arange(len(first)), pieces)
    found = rows.take(first[source])._replace(weights=(weights[first] * repeats / pieces)[source], repeats=None)
    spread = line.dequantise(found.columns[0], golden_sequence(np.arange(1, len(source) + 1)))
    return found._replace(columns=(spread, *found.columns[1:]))
