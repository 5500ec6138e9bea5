"""The tables and paragraphs that describe a selection."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from statsel.report.document import Facts, Figure, Table
from statsel.report.numbers import format_value
from statsel.selection.diagnostics.document import oracle_table

if TYPE_CHECKING:
    from statsel.density.common.result import SelectionResult

SHOWN_CANDIDATES = 5
SMALL_STAKES = 0.1  # an excess risk below this share of the variance term is not worth a reader's worry

_V_FOLD = (
    "Arlot and Lerasle, 2016",
    "Arlot, S. and Lerasle, M. (2016). Choice of V for V-fold cross-validation in least-squares density estimation. "
    "Journal of Machine Learning Research 17.",
)
_PENALTIES = (
    "Lerasle et al., 2016",
    "Lerasle, M., Magalhães, N. and Reynaud-Bouret, P. (2016). Optimal kernel selection for density estimation. "
    "High Dimensional Probability VII.",
)
_OVERFITTING = (
    "Lacour et al., 2017",
    "Lacour, C., Massart, P. and Rivoirard, V. (2017). Estimator selection: a new method with applications to kernel "
    "density estimation. Sankhya A 79.",
)
_REFERENCES = {None: _PENALTIES, "penalty": _PENALTIES, "slope": _PENALTIES, "pco": _OVERFITTING}


def family_names(result: "SelectionResult") -> str:
    """Return the families that competed."""
    return ", ".join(dict.fromkeys(scores.family for scores in result.selection.scores))


def head(result: "SelectionResult") -> Facts:
    """Return the facts at the top of a summary."""
    selection = result.selection
    items = [("No. observations", result.nobs), ("No. dropped", result.n_dropped), *result.data_facts()]
    items += [("Family", family_names(result)), ("Method", result.criterion_name)]
    items += [
        ("No. candidates", len(selection.criterion)),
        ("Criterion", selection.criterion[selection.selected]),
    ]
    return Facts("", items)


def candidates_table(result: "SelectionResult") -> Table:
    """Return the best few candidates, the winner first."""
    table = result.candidates
    best = table.iloc[np.argsort(table["criterion"].to_numpy(), kind="stable")[:SHOWN_CANDIDATES]].dropna(
        axis=1, how="all"
    )
    if len(result.selection.scores) == 1:
        best = best.drop(columns="family")
    for name in {name for s in result.selection.scores for name, v in s.tuning.items() if v.dtype.kind == "i"}:
        if name in best and best[name].dtype.kind == "f":  # whole numbers that another family's gaps made floats
            best[name] = pd.Series([None if np.isnan(v) else int(v) for v in best[name]], best.index, object)
    rows = [[f"{label}{' *' if label == result.selected else ''}", *row] for label, *row in best.itertuples()]
    note = f"The best {len(rows)} of {len(table):,}; * was selected." if len(table) > len(rows) else "* was selected."
    return Table("Candidates", ["", *(name.replace("_", " ") for name in best)], rows, note)


def verdict(result: "SelectionResult", *, naming: bool = False) -> list[str]:
    """Return how clear the choice was, if there was one. With `naming`, the sentence also says what was chosen."""
    oracle = result._oracle
    if oracle.source == "none":
        return []
    rivals, others = len(oracle.near_ties) - 1, len(oracle.table) - 1
    choice = f"The choice of {result.selection.description}" if naming else "The choice"
    if not rivals:
        return [f"{choice} is clear: every other candidate scores worse by more than two standard errors."]
    which = f"{rivals:,} of the {others:,} other candidates" if rivals < others else "any other candidate"
    if oracle.excess_risk < SMALL_STAKES * oracle.variance:
        unimportant = "The choice among the candidates matters little: the likely ones have nearly the same error."
        return [] if naming else [unimportant]
    return [f"{choice} is not clear-cut: the data cannot tell it from {which}{_tied_range(result, oracle.near_ties)}."]


def _tied_range(result: "SelectionResult", ties: pd.Index) -> str:
    tied = result.selection.table().loc[ties].dropna(axis=1, how="all")
    name = tied.columns[1]
    if tied["family"].nunique() > 1:
        return f" (families {', '.join(tied['family'].unique())})"
    if tied[name].dtype.kind not in "fi" or tied[name].nunique() == 1:
        return ""
    low, high = (format_value(int(end) if end % 1 == 0 else end, 3) for end in (tied[name].min(), tied[name].max()))
    return f" ({name} from {low} to {high})"


def diagnostics(result: "SelectionResult") -> list[Facts | Table | Figure | str]:
    """Return the report's diagnostics: the figures, the advice and the pictures that apply."""
    oracle = result.oracle
    parts: list[Facts | Table | Figure | str] = [
        oracle_table(oracle),
        *filter(None, [oracle.benchmark]),
        *oracle.advice,
    ]
    if oracle.table["diff"].any():
        caption = (
            "The criterion of each candidate, above that of the winner, with two standard errors. Lower is better."
        )
        alt = f"The criterion is least at {result.selection.description}."
        parts.append(Figure(lambda canvas: result.plot_criterion(canvas.add_subplot()), caption, alt))
    if oracle.by_constant is not None and (result.selection.scheme.needs_overfitting or oracle.warnings):
        caption = "What each factor on the optimal penalty would select. Below the jump, the selection overfits."
        parts.append(Figure(lambda canvas: oracle.plot_penalty(canvas.add_subplot()), caption, caption))
    if oracle.advice:
        caption = "The variance of the differences between candidates against the number of folds."
        parts.append(Figure(lambda canvas: oracle.plot_folds(canvas.add_subplot()), caption, caption))
    return parts


def methods(results: Sequence["SelectionResult"]) -> tuple[str, list[str]]:
    """Return the methods paragraph for one result, or for one in each group, and its references."""
    first, scheme = results[0], results[0].selection.scheme
    cited, reference = _REFERENCES.get(scheme.method, _V_FOLD)
    which = f"candidate estimators ({family_names(first)})"
    opening = f"We compared {len(first.selection.criterion):,} {which} on {first.nobs:,} observations"
    outcome = f"The least criterion was that of {first.selection.description}."
    if len(results) > 1:
        opening, outcome = (
            f"Within each of {len(results):,} groups we compared {which}",
            "The least criterion was selected.",
        )
    details, more = first.method_details()
    paragraph = (
        f"{opening} by their {first.loss_name}, estimated by {first.criterion_name} ({cited}). {outcome} {details}"
    )
    return paragraph, [reference, *more]
