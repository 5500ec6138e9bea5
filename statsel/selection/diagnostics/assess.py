"""From a selection and its candidates to the oracle diagnostics."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from statsel.arrays import Floats, Ints
from statsel.binning.univariate import UnivariateData
from statsel.errors import TooLittleData
from statsel.selection.diagnostics.covariance import (
    BATCH,
    CriterionCovariance,
    FoldCovariance,
    HoeffdingCovariance,
    KnownCovariance,
)
from statsel.selection.diagnostics.oracle import TIE_ERRORS, Oracle
from statsel.selection.diagnostics.risk import LinearSums, penalty_warnings
from statsel.selection.diagnostics.rivals import Rivals, against_rivals, rival_paths, standing
from statsel.selection.diagnostics.weights import held_out_share, weights_of
from statsel.selection.paths import LinearPath, Path
from statsel.selection.resampling import Splits, split_criteria
from statsel.selection.scheme import RESAMPLING, Scheme
from statsel.selection.scoring import Selection

FOLDS = 10  # drawn for a searching family whose fit had too few
LEAST_FOLDS = 5
MANY_CELLS = 2_000  # from here, refits of several variables are slow enough to draw only the least
LEAST_SIZE = 4  # a variance over pairs needs this many observations
DRAWS = 2000  # of the Gaussian differences, for probabilities to about 0.01
ANOTHER_SAMPLE = 2**0.5  # its differences lie from this sample's by the noise of both
FOLD_COUNTS = (2, 3, 4, 5, 7, 10, 15, 20, 30, 50, 100)
COSTLY_FOLDS = 1.5  # random splits that multiply the variance by more than this deserve advice


def assess(
    selection: Selection,
    paths: Sequence[Path],
    draw: Callable[[Scheme], Splits],
    seed: int,
    rivals: Rivals,
    *,
    independent: bool,
) -> Oracle:
    """Return the diagnostics of a selection among `paths`. `draw` gives the splits of a scheme.

    A search is also set beside the `rivals`. Unless the rows are `independent`, the criterion's bias is not known.
    """
    linear = [path for path in paths if isinstance(path, LinearPath)]
    diff = selection.criterion - selection.criterion[selection.selected]
    guided = selection.scheme.method is None and any(getattr(path, "guided", False) for path in paths)
    if guided or len(linear) < len(paths):
        return _of_search(selection, paths, draw, diff, rivals)
    sums, binned = LinearSums.of(linear), paths[0].binned
    spread = None
    if min(binned.n_eff, binned.units.sum()) >= LEAST_SIZE and len(diff) > 1:
        weights = weights_of(selection.scheme, binned.n_eff, binned.nobs, sums.factor(selection))
        spread = HoeffdingCovariance(linear, selection.selected, weights, seed, pco=selection.scheme.method == "pco")
    table, delta = sums.risks(), sums.delta(selection, binned.nobs)
    oracle, contenders = _contest(diff, spread, selection.selected, table)
    return replace(
        oracle,
        oracle_ratio=1 + oracle.excess_risk / least if (least := table["risk"].min()) > 0 else np.nan,
        variance=float(table["variance"][selection.selected]),
        bias=float(table["bias"][selection.selected]),
        delta=delta if independent else np.nan,
        delta_basis=_delta_basis(selection.scheme, paths),
        penalty_factor=sums.factor(selection) if selection.scheme.method in (None, "slope") else np.nan,
        warnings=penalty_warnings(delta),
        **sums.penalties(selection.selected, table),
        **(_fold_advice(spread, selection.scheme, contenders) if spread else {}),
    )


def _delta_basis(scheme: Scheme, paths: Sequence[Path]) -> str:
    """Return how δ is known. It is one number only for one family, of rows that count alike."""
    if scheme.method == "slope":
        return "estimated"
    binned = paths[0].binned
    alike = bool(np.isclose(binned.n_eff, binned.nobs))
    return "exact" if alike and len(paths) == 1 and scheme.penalty is None and scheme.method != "pco" else "approximate"


def _of_search(
    selection: Selection, paths: Sequence[Path], draw: Callable[[Scheme], Splits], diff: Floats, rivals: Rivals
) -> Oracle:
    scheme, binned, winner = selection.scheme, paths[0].binned, selection.selected
    if not (folded := _fold_losses(selection, paths, draw)):
        return _contest(diff, None, winner, {"excess_risk": diff})[0]
    losses, folds = folded
    held_out = losses.mean(axis=0)
    spread = FoldCovariance(losses, folds.V, winner, _inflation(scheme, binned.nobs)) if len(diff) > 1 else None
    oracle = _contest(diff, spread, winner, {"excess_risk": held_out - held_out[np.isfinite(diff)].min()})[0]
    optimism = float(held_out[winner] - selection.scores[selection.owner].empirical_risk[selection.index])
    if optimism > 0:
        oracle = replace(oracle, optimal_penalty=optimism, variance=optimism / 2)
    if not rivals:
        return oracle
    table = against_rivals(rival_paths(rivals, binned), losses[:, winner], folds, partial(draw, folds))
    return replace(oracle, rivals=table, benchmark=standing(table))


def assess_slow_search(selection: Selection, covariance: Floats, rows: int) -> Oracle:
    """Return the diagnostics without a refit. The criterion itself then stands for the held-out loss."""
    scheme, criterion, winner = selection.scheme, selection.criterion, selection.selected
    diff = criterion - criterion[winner]
    spread = KnownCovariance(covariance * _inflation(scheme, rows)) if len(diff) > 1 else None
    oracle = _contest(diff, spread, winner, {"excess_risk": diff})[0]
    penalty = criterion[winner] - selection.scores[selection.owner].empirical_risk[selection.index]
    optimism = float(penalty) / scheme.C if penalty > 0 and scheme.penalty is None else np.nan
    return replace(oracle, optimal_penalty=optimism, variance=optimism / 2)


def unassessed(selection: Selection) -> Oracle:
    """Return the diagnostics of stored scores whose candidates today's code does not give."""
    diff = selection.criterion - selection.criterion[selection.selected]
    return replace(_contest(diff, None, selection.selected, {"excess_risk": diff})[0], stale=True)


def _inflation(scheme: Scheme, rows: int) -> float:
    """Return the factor on variances for a scheme that holds only some of the rows out."""
    return 1 + (1 / held_out_share(scheme, rows) - 1) / scheme.B if scheme.method in ("holdout", "montecarlo") else 1.0


def _fold_losses(
    selection: Selection, paths: Sequence[Path], draw: Callable[[Scheme], Splits]
) -> tuple[Floats, Scheme] | None:
    """Return every candidate's held-out loss on each fold, and the folds' scheme: the fit's own if it will do."""
    scheme = selection.scheme
    kept = [scores.by_split for scores in selection.scores if scores.by_split is not None]
    random_folds = (scheme.method, scheme.target, scheme.labelled) == ("vfold", "loss", False)
    if len(kept) == len(paths) and random_folds and scheme.V >= LEAST_FOLDS:
        return np.hstack(kept), scheme
    quick = isinstance(paths[0].binned, UnivariateData) or len(paths[0].binned.weight) < MANY_CELLS
    counts = (FOLDS, LEAST_FOLDS) if quick else (LEAST_FOLDS,)
    for folds in (Scheme("vfold", V) for V in counts):
        try:
            return np.hstack(split_criteria(paths, folds, draw(folds))), folds
        except TooLittleData:
            continue
    return None


def _contest(
    diff: Floats, spread: CriterionCovariance | None, winner: int, risks: dict[str, Floats]
) -> tuple[Oracle, Ints]:
    """Return the diagnostics on who could have won, and the positions of the closest contenders."""
    errors, probability = np.full(len(diff), np.nan), np.full(len(diff), 1.0 if len(diff) == 1 else np.nan)
    errors[winner], contenders, excess = 0, np.array([winner]), np.nan
    if spread is not None:
        errors = np.sqrt(spread.variances())
        distance = np.divide(diff, errors, out=np.where(diff > 0, np.inf, 0), where=(errors > 0) & np.isfinite(diff))
        distance[winner] = -1
        contenders = np.sort(distance.argsort(kind="stable")[:BATCH])
        contenders = contenders[np.isfinite(errors[contenders])]
        noise = _gaussian(spread.covariance(contenders))
        winners = (diff[contenders] + ANOTHER_SAMPLE * noise).argmin(axis=1)
        probability = np.bincount(contenders[winners], minlength=len(diff)) / len(noise)
        excess = float(risks["excess_risk"][contenders[(diff[contenders] + noise).argmin(axis=1)]].mean())
    table = {"diff": diff, "diff_se": errors, "near_tie": ~(diff > TIE_ERRORS * errors), "probability": probability}
    source = spread.source if spread else "none"
    return Oracle(selected=winner, table=pd.DataFrame(table | risks), source=source, excess_risk=excess), contenders


def _gaussian(covariance: Floats) -> Floats:
    """Return draws of a centred Gaussian vector, in opposite pairs."""
    sizes, directions = np.linalg.eigh(covariance)
    root = (directions * np.sqrt(np.maximum(sizes, 0))) @ directions.T  # symmetric, so the draws do not hang on signs
    noise = np.random.default_rng(0).standard_normal((DRAWS // 2, len(root))) @ root
    return np.concatenate([noise, -noise])


def _fold_advice(spread: HoeffdingCovariance, scheme: Scheme, contenders: Ints) -> dict[str, Any]:
    """Compare the variance under random splits with leave-one-out's: the median ratio over the contenders."""
    binned = spread.paths[0].binned
    like = Scheme("vfold", target=scheme.target, C=scheme.C if scheme.method in RESAMPLING else 1.0)
    counts = [V for V in FOLD_COUNTS if binned.n_eff >= V]
    schemes = [replace(like, method="loo", p=1), *(replace(like, V=V) for V in counts)]
    weights = [spread.weights, *(weights_of(each, binned.n_eff, binned.nobs) for each in schemes)]
    own, least, *folded = spread.under(weights, contenders, positive=True)
    if not (rivals := least > 0).any():
        return {}
    own_ratio, *ratios = np.median(np.array([own, *folded])[:, rivals] / least[rivals], axis=1)
    found: dict[str, Any] = {"variance_by_folds": pd.Series(ratios, pd.Index(counts, name="V"), name="variance")}
    if scheme.method not in ("vfold", "holdout", "montecarlo"):
        return found
    advice = (
        f"With these splits the differences between candidates have {own_ratio:.1f} times the variance that they have "
        "under method='loo', which costs no more for these families."
    )
    return found | {"fold_variance": float(own_ratio), "advice": ((advice,) if own_ratio > COSTLY_FOLDS else ())}


def partition_terms(cells: pd.DataFrame, n: float) -> dict[str, float]:
    """Return the terms of a histogram's risk bound, with its own least and greatest height for the density's."""
    heights, count = cells["density"].to_numpy(), len(cells)
    return {
        "cells": count,
        "variance": float(heights.sum() / n),
        "variance_low": float(heights.min() * (count - 1) / n),
        "variance_high": float(heights.max() * (count - 1) / n),
    }
