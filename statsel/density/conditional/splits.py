"""Held-out parts of a conditional tally: random rows, the user's folds, or blocks of time."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from statsel.arrays import Bools, Floats, Ints
from statsel.criteria.resampling import REFITS, Splits, draw_splits
from statsel.criteria.scheme import Scheme
from statsel.errors import StatselError, TooLittleData
from statsel.tally.base import Tally
from statsel.tally.conditional import ConditionalTally


def gap_for(tally: ConditionalTally, lags: list[int | None]) -> int:
    """Return the gap around a held-out block: the longest lag, and more as the series grows."""
    return max(lag or 1 for lag in lags) + min(round(tally.nobs ** (1 / 3)), tally.nobs // 40)


def conditional_splits(scheme: Scheme, tally: ConditionalTally, seed: int, folds: Ints | None = None) -> Splits:
    """Return the splits of a scheme. `folds` holds the user's label for each observation."""
    rng = tally.line.generator(seed)
    if folds is not None:
        return _labelled(tally, folds)
    if tally.gap:
        return _blocks(scheme, tally, rng)
    order = tally.y.argsort()  # so that the folds do not depend on the order of the rows
    if not np.diff(tally.y[order]).all():
        order = np.lexsort((*tally.x, tally.y))
    ordered = Tally(
        weight=tally.weight[order], square=tally.square[order], count=tally.count, nobs=tally.nobs, n_dropped=0
    )
    splits, back = draw_splits(scheme, ordered, rng), np.empty_like(order)
    back[order] = np.arange(len(order))
    return replace(splits, batches=(batch.take(back, axis=1) for batch in splits.batches))


def _weights(tally: Tally, masks: Iterable[Bools]) -> Iterator[Floats]:
    return ((tally.weight * mask)[None] for mask in masks)


def _labelled(tally: ConditionalTally, folds: Ints) -> Splits:
    labels = np.unique(folds)
    if labels[0] < 0:
        raise StatselError("folds has a missing label on a row that is used. Give every row a fold.")
    if len(labels) < 2:
        raise StatselError("folds puts every usable row in one fold. Give at least two different labels.")
    return Splits(_weights(tally, (folds == label for label in labels)), len(labels), len(labels) - 1)


def _blocks(scheme: Scheme, tally: ConditionalTally, rng: np.random.Generator) -> Splits:
    """Hold out runs of consecutive observations. Repeats turn the blocks around the end of the series."""
    assert tally.labels is not None
    rank, rows = tally.labels.argsort().argsort(), len(tally.labels)
    apart = f"with a gap of {tally.gap:,} steps on each side."
    if scheme.method in ("holdout", "montecarlo"):
        size = min(scheme.left_out(tally.nobs), rows - 1)
        starts = [rows - size] if scheme.method == "holdout" else rng.integers(rows - size + 1, size=scheme.B)
        masks = ((rank >= start) & (rank < start + size) for start in starts)
        note = f"What is held out is a block of {size:,} consecutive rows, {apart}"
        return Splits(_weights(tally, masks), len(starts), (rows - size) / size, (note,))
    count = scheme.V if scheme.method == "vfold" else min(max(rows // scheme.left_out(tally.nobs), 2), REFITS)
    if rows < count:
        raise TooLittleData(f"V={count} folds need as many observations, and there are {rows}. Lower V.")
    shifts = [0, *rng.integers(rows, size=scheme.repeats - 1)]
    folds = ((rank + shift) % rows * count // rows == fold for shift in shifts for fold in range(count))
    note = f"The folds are {count:,} blocks of time, {apart}"
    return Splits(_weights(tally, folds), count * len(shifts), count - 1, (note,))
