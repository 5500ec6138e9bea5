"""Several methods or families side by side, on the same held-out folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from statsel.arrays import Floats
from statsel.binning.cells import Cells
from statsel.binning.univariate import UnivariateData
from statsel.density.common.curve import Curve
from statsel.density.common.result import SelectionResult
from statsel.density.univariate.diagnostics.truth import curve_square
from statsel.density.univariate.families.table import resolve
from statsel.density.univariate.problem import UnivariateProblem
from statsel.errors import StatselError
from statsel.progress import progress
from statsel.selection.diagnostics.covariance import FoldCovariance
from statsel.selection.diagnostics.oracle import TIE_ERRORS
from statsel.selection.family import Family
from statsel.selection.loop import Fit, choose
from statsel.selection.resampling import draw_splits, split_criteria
from statsel.selection.scheme import RESAMPLING, Scheme

OUTER = Scheme("vfold", V=10)
METHODS = (*RESAMPLING, "penalty", "slope", "pco")


@dataclass(frozen=True, eq=False)
class Entry:
    """One way to select."""

    families: tuple[Family, ...]
    scheme: Scheme


def compare(result: SelectionResult, others: Sequence[Any] | Mapping[Any, Any]) -> pd.DataFrame:
    """Return the table that `SelectionResult.compare` describes."""
    entries = {"this fit": _entry(result, result)}
    for name, given in _labelled(others):
        entries[name if name not in entries else f"{name} ({len(entries)})"] = _entry(result, given)
    problem = result.problem
    if isinstance(problem, UnivariateProblem):
        score = partial(_nested, result, _binned_for(problem, list(entries.values())))
    else:
        score = partial(_of_winner, result)
    found = [score(entry) for entry in progress(entries.values(), "Comparing", len(entries))]
    losses = np.column_stack([by_fold for _, by_fold in found])
    mean = losses.mean(axis=0)
    errors = np.sqrt(FoldCovariance(losses, len(losses), int(mean.argmin())).variances())
    columns = {
        "method": [entry.scheme.describe() for entry in entries.values()],
        "selected": [result.selection.description, *(description for description, _ in found[1:])],
        "held_out_loss": mean,
        "diff": mean - mean.min(),
        "diff_se": errors,
        "near_tie": mean - mean.min() <= TIE_ERRORS * errors,
    }
    return pd.DataFrame(columns, list(entries))


def _labelled(others: Any) -> list[tuple[Any, Any]]:
    if isinstance(others, Mapping) and others:
        return list(others.items())
    if not isinstance(others, list | tuple) or not others:
        raise StatselError(
            f"compare takes a list of methods, families or fit options, such as ['loo', 'regular']; got {others!r:.60}."
        )
    return [(_label(given), given) for given in others]


def _label(given: Any) -> str:
    if isinstance(given, SelectionResult):
        return given.selection.scores[given.selection.owner].family
    if isinstance(given, Mapping):
        return ", ".join(f"{name}={'function' if callable(v) else _label(v)}" for name, v in given.items()) or "default"
    return f"{given!s:.60}"


def _entry(result: SelectionResult, given: Any) -> Entry:
    if isinstance(given, SelectionResult):
        if given is not result and given.data_hash != result.data_hash:
            raise StatselError("compare got a result on other data. Pass results that were fitted to the same rows.")
        return Entry(given.model.settings.families, replace(given.selection.scheme, labelled=False))
    own = _entry(result, result)
    if not isinstance(given, Mapping):
        given = {"method" if isinstance(given, str) and given in METHODS else "family": given}
    options = dict(given)
    for name in options.keys() & {"folds", "rng"}:
        raise StatselError(f"{name} does not apply in compare, which draws the same folds for all. Leave it out.")
    families = resolve(options.pop("family")) if "family" in options else own.families
    return Entry(families, own.scheme if given and not options else Scheme.of(**options))


def _binned_for(problem: UnivariateProblem, entries: list[Entry]) -> UnivariateData:
    """Return the binned sample, counted again if some family needs exact counts between its own edges."""
    binned, families = problem.binned, tuple(family for entry in entries for family in entry.families)
    if binned.cells.exact or not any(family.cuts(binned.axis).size for family in families):
        return binned
    return replace(problem, settings=replace(problem.settings, families=families)).binned


def _nested(result: SelectionResult, binned: UnivariateData, entry: Entry) -> tuple[str, Floats]:
    """Repeat the whole selection in each training set, so that no entry is flattered by its own choice."""
    seed = result.fold_seed
    fit = Fit(entry.scheme, None, seed, {})

    def selected(part: UnivariateData) -> Any:
        return choose(entry.families, part, fit, lambda: draw_splits(entry.scheme, part, part.generator(seed)))

    folds = np.concatenate(list(draw_splits(OUTER, binned, binned.generator(seed + 1)).batches))
    losses = [_contrast(selected(_without(binned, fold)).estimate(), binned.cells, fold) for fold in folds]
    return selected(binned).selection.description, np.array(losses)


def _without(binned: UnivariateData, held_out: Floats) -> UnivariateData:
    weight, squares = binned.training_part(held_out)
    kept, total = weight > 0, 1 - held_out.sum()
    return replace(
        binned,
        cells=binned.cells.take(kept),
        weight=weight[kept],
        sum_sq_weights=squares[kept],
        count=(binned.count * weight / binned.weight * total)[kept],
        nobs=round(binned.nobs * total),
        spread_from=None,
    )


def _contrast(curve: Curve, cells: Cells, weights: Floats) -> float:
    widths = cells.right - cells.left
    heights = np.divide(
        curve.cdf(cells.right) - curve.cdf(cells.left), widths, out=curve.pdf(cells.points), where=widths > 0
    )
    return curve_square(curve) - 2 * float(weights @ heights / weights.sum())


def _of_winner(result: SelectionResult, entry: Entry) -> tuple[str, Floats]:
    """Refit the entry's winner in each training set. Its search is repeated there, but its tuning is not."""
    problem = result.problem
    problem = replace(problem, settings=replace(problem.settings, families=entry.families))
    record = {"model": result.model.of_group(problem), "call": result.call, "seed": result.seed}
    other = problem.solve(Fit(entry.scheme, None, result.fold_seed, record))
    if other.scored_on != result.scored_on:
        raise StatselError(
            f"This fit is scored on {result.scored_on} and another on {other.scored_on}, so they cannot be compared. "
            "Compare methods, or families other than 'auto'."
        )
    selection = other.selection
    (losses,) = split_criteria([other.paths()[selection.owner]], OUTER, other.splits(OUTER))
    return selection.description, losses[:, selection.index]
