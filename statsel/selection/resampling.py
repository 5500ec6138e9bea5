"""Resampled losses and penalties (Arlot and Lerasle, 2016; for leave-p-out in closed form, Celisse, 2014)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from statsel.arrays import Floats
from statsel.binning.base import BinnedData
from statsel.binning.folds import random_folds, random_subsets
from statsel.errors import TooLittleData
from statsel.progress import progress
from statsel.selection.paths import LinearPath, Path
from statsel.selection.scheme import Scheme

REFITS = 100  # that stand in for all splits, where leave-p-out has no closed form
EXACT_REFITS = 500  # leave-one-out refits for every observation up to this many


@dataclass(frozen=True, eq=False)
class Splits:
    """Held-out weights in batches, their number, and the ratio m/p of training to held-out size."""

    batches: Iterator[Floats]
    count: int
    odds: float
    notes: tuple[str, ...] = ()


def draw_splits(scheme: Scheme, binned: BinnedData, rng: np.random.Generator) -> Splits:
    """Return the random splits of a scheme. Leave-p-out gives those that stand in for its closed form."""
    units = int(binned.observations.units.sum())
    if scheme.method == "vfold":
        if units < scheme.V:
            raise TooLittleData(
                f"V={scheme.V} folds need as many independent observations, and there are {units}. "
                "Lower V, or use method='loo'."
            )
        return Splits(random_folds(binned, scheme.V, scheme.repeats, rng), scheme.V * scheme.repeats, scheme.V - 1)
    size = min(max(round(scheme.left_out(binned.nobs) * units / binned.nobs), 1), units - 1)
    if scheme.method in ("holdout", "montecarlo"):
        return Splits(random_subsets(binned, size, scheme.B, rng), scheme.B, (units - size) / size)
    if size == 1 and units <= EXACT_REFITS:
        return Splits(random_folds(binned, units, 1, rng), units, units - 1)
    reason = "Candidates that come from a search have no closed form, so"
    if units < 4 * size:
        note = f"{reason} {REFITS} random splits stand in for all splits."
        return Splits(random_subsets(binned, size, REFITS, rng), REFITS, (units - size) / size, (note,))
    folds = min(round(units / size), REFITS)
    repeats = math.ceil(REFITS / folds)
    note = f"{reason} {folds}-fold splits{f', drawn {repeats} times,' * (repeats > 1)} stand in for all splits."
    return Splits(random_folds(binned, folds, repeats, rng), folds * repeats, folds - 1, (note,))


def split_criteria(paths: Sequence[Path], scheme: Scheme, splits: Splits) -> list[Floats]:
    """Return each path's criterion on each split, (splits, H). Their mean is the criterion."""
    scores: list[list[Floats]] = [[] for _ in paths]
    batch = next(splits.batches)
    for held_out in progress(chain([batch], splits.batches), "Resampling", math.ceil(splits.count / len(batch))):
        share = held_out.sum(axis=1, keepdims=True)
        for path, found in zip(paths, scores, strict=True):
            tested, trained = path.split_risks(held_out)
            optimism = share * (tested - trained)  # r(T, all) - r(T, T)
            found.append(tested if scheme.target == "loss" else path.empirical_risk + scheme.C * splits.odds * optimism)
    return [np.concatenate(found) for found in scores]


def leave_p_out(path: LinearPath, scheme: Scheme) -> Floats:
    """Return the criterion averaged over all splits, from the means of K and A on and off the diagonal."""
    n = path.binned.n_eff
    (k, a), (k_diagonal, a_diagonal) = path.sums, path.diagonal
    k_off, a_off = (k - k_diagonal) * n / (n - 1), (a - a_diagonal) * n / (n - 1)
    if scheme.target == "penalty":
        return path.empirical_risk + 2 * scheme.C * (k_diagonal - k_off / n)
    m = max(n * (1 - scheme.left_out(path.binned.nobs) / path.binned.nobs), 1)
    return n * a_diagonal / m + (m - 1) / m * a_off - 2 * k_off
