"""Held-out parts of a conditional binned sample: random rows, the user's folds, or blocks of time."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from statsel.arrays import Bools, Floats, Ints
from statsel.binning.base import BinnedData
from statsel.density.conditional.data import ConditionalData
from statsel.errors import StatselError, TooLittleData
from statsel.selection.resampling import REFITS, Splits, draw_splits
from statsel.selection.scheme import Scheme


def gap_for(binned: ConditionalData, lags: list[int | None]) -> int:
    """Return the gap around a held-out block: the longest lag, and more as the series grows."""
    return max(lag or 1 for lag in lags) + min(round(binned.nobs ** (1 / 3)), binned.nobs // 40)


def conditional_splits(scheme: Scheme, binned: ConditionalData, seed: int, folds: Ints | None = None) -> Splits:
    """Return the splits of a scheme. `folds` holds the user's label for each observation."""
    rng = binned.line.generator(seed)
    if folds is not None:
        return _labelled(binned, folds)
    if binned.gap:
        return _blocks(scheme, binned, rng)
    order = binned.y.argsort()  # so that the folds do not depend on the order of the rows
    if not np.diff(binned.y[order]).all():
        order = np.lexsort((*binned.x, binned.y))
    ordered = BinnedData(
        weight=binned.weight[order],
        sum_sq_weights=binned.sum_sq_weights[order],
        count=binned.count,
        nobs=binned.nobs,
        n_dropped=0,
    )
    splits, back = draw_splits(scheme, ordered, rng), np.empty_like(order)
    back[order] = np.arange(len(order))
    return replace(splits, batches=(batch.take(back, axis=1) for batch in splits.batches))


def _weights(binned: BinnedData, masks: Iterable[Bools]) -> Iterator[Floats]:
    return ((binned.weight * mask)[None] for mask in masks)


def _labelled(binned: ConditionalData, folds: Ints) -> Splits:
    labels = np.unique(folds)
    if labels[0] < 0:
        raise StatselError("folds has a missing label on a row that is used. Give every row a fold.")
    if len(labels) < 2:
        raise StatselError("folds puts every usable row in one fold. Give at least two different labels.")
    return Splits(_weights(binned, (folds == label for label in labels)), len(labels), len(labels) - 1)


def _blocks(scheme: Scheme, binned: ConditionalData, rng: np.random.Generator) -> Splits:
    """Hold out runs of consecutive observations. Repeats turn the blocks around the end of the series."""
    assert binned.labels is not None
    rank, rows = binned.labels.argsort().argsort(), len(binned.labels)
    apart = f"with a gap of {binned.gap:,} steps on each side."
    if scheme.method in ("holdout", "montecarlo"):
        size = min(scheme.left_out(binned.nobs), rows - 1)
        starts = [rows - size] if scheme.method == "holdout" else rng.integers(rows - size + 1, size=scheme.B)
        masks = ((rank >= start) & (rank < start + size) for start in starts)
        note = f"What is held out is a block of {size:,} consecutive rows, {apart}"
        return Splits(_weights(binned, masks), len(starts), (rows - size) / size, (note,))
    count = scheme.V if scheme.method == "vfold" else min(max(rows // scheme.left_out(binned.nobs), 2), REFITS)
    if rows < count:
        raise TooLittleData(f"V={count} folds need as many observations, and there are {rows}. Lower V.")
    shifts = [0, *rng.integers(rows, size=scheme.repeats - 1)]
    folds = ((rank + shift) % rows * count // rows == fold for shift in shifts for fold in range(count))
    note = f"The folds are {count:,} blocks of time, {apart}"
    return Splits(_weights(binned, folds), count * len(shifts), count - 1, (note,))
