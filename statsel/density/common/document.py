"""The tables and paragraphs that describe a selection."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from statsel.density.common import sources
from statsel.report.document import Facts, Figure, Table
from statsel.report.numbers import format_value
from statsel.selection.diagnostics.document import explained_table, rivals_table

if TYPE_CHECKING:
    from statsel.density.common.result import SelectionResult

SHOWN_CANDIDATES = 5
SMALL_STAKES = 0.1  # an excess risk below this share of the variance term is not worth a reader's worry

_COLUMNS = (
    "The empirical risk measures the misfit to these rows, and the penalty how much that flatters a candidate. Their "
    "sum, the criterion, estimates the error up to a constant. diff is the gap to the winner, and diff se its standard "
    "error."
)


def family_names(result: "SelectionResult") -> str:
    """Return the families that competed."""
    return ", ".join(dict.fromkeys(scores.family for scores in result.selection.scores))


def data_facts(result: "SelectionResult") -> list[tuple[str, Any]]:
    """Return the facts about the rows."""
    return [("No. observations", result.nobs), ("No. dropped", result.n_dropped), *result.data_facts()]


def selection_facts(result: "SelectionResult") -> list[tuple[str, Any]]:
    """Return the facts about the choice."""
    criterion = result.selection.criterion
    items = [("Family", family_names(result)), ("Method", result.criterion_name)]
    return [*items, ("No. candidates", len(criterion)), ("Criterion", criterion[result.selected])]


def candidates_table(result: "SelectionResult") -> Table:
    """Return the best few candidates, the winner first. Those that could not win are only counted."""
    table = result.candidates
    aside = int(np.isinf(table["criterion"]).sum())
    order = np.argsort(table["criterion"].to_numpy(), kind="stable")[: max(len(table) - aside, 1)]
    best = table.iloc[order[:SHOWN_CANDIDATES]].dropna(axis=1, how="all")
    if len(result.selection.scores) == 1:
        best = best.drop(columns="family")
    for name in {name for s in result.selection.scores for name, v in s.tuning.items() if v.dtype.kind == "i"}:
        if name in best and best[name].dtype.kind == "f":  # whole numbers that another family's gaps made floats
            best[name] = pd.Series([None if np.isnan(v) else int(v) for v in best[name]], best.index, object)
    rows = [[f"{label}{' *' if label == result.selected else ''}", *row] for label, *row in best.itertuples()]
    note = f"The best {len(rows)} of {len(table):,}; * was selected." if len(table) > len(rows) else "* was selected."
    note += f" {aside:,} {'was' if aside == 1 else 'were'} ruled out and had no criterion." if aside else ""
    return Table("Candidates", ["", *(name.replace("_", " ") for name in best)], rows, note)


def verdict(result: "SelectionResult") -> list[str]:
    """Return how clear the choice was, if there was one."""
    oracle = result._oracle
    if oracle.source == "none":
        return []
    rivals, others = len(oracle.near_ties) - 1, int(np.isfinite(oracle.table["diff"]).sum()) - 1
    if not others:
        return ["Every other candidate was ruled out."]
    runner_up = np.partition(oracle.table["diff"], 1)[1]
    if max(oracle.excess_risk, runner_up) < SMALL_STAKES * oracle.variance:
        return ["The choice among the candidates matters little: the likely ones have nearly the same error."]
    if not rivals:
        return ["The choice is clear: every other candidate scores worse by more than two standard errors."]
    which = f"{rivals:,} of the {others:,} other candidates" if rivals < others else "any other candidate"
    return [
        f"The choice is not clear-cut: the data cannot tell it from {which}{_tied_range(result, oracle.near_ties)}."
    ]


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
    """Return the report's appendix: the choice in words, its tables with a line on each figure, and its pictures."""
    oracle, candidates = result.oracle, candidates_table(result)
    if len(oracle.table) == 1 and oracle.searched:
        return []  # nothing was selected, and no theory applies
    said = [f"The selected estimate is {result.selection.description}.", *verdict(result._diagnosed), oracle.benchmark]
    parts: list[Facts | Table | Figure | str] = [
        " ".join(filter(None, [*said, *oracle.warnings, *oracle.advice])),
        *rivals_table(oracle),
        replace(candidates, note=f"{candidates.note} {_COLUMNS}"),
        explained_table(oracle, result.loss_name),
    ]
    if np.isfinite(oracle.table["diff"]).sum() > SHOWN_CANDIDATES:  # or else the table has shown them all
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
    first = results[0]
    names = dict.fromkeys(scores.family for scores in first.selection.scores)
    of_families = [sources.FAMILIES[name] for name in names if name in sources.FAMILIES]
    of_criterion = sources.of_criterion(first.selection.scheme, searched=first.oracle.searched)
    named = "; ".join([family_names(first), *(each.cited for each in of_families)])
    which = f"candidate estimates ({named})" if len(names) > 1 or of_families else "candidate estimates"
    how = f"by their {first.loss_name}, estimated by {first.criterion_name}{sources.citing(of_criterion)}"
    count = len(first.selection.criterion)
    if len(results) > 1:
        choice = f"Within each of {len(results):,} groups we compared {which} {how}, and kept the best."
    elif count > 1:
        choice = f"We compared {count:,} {which} {how}, and kept the best: {first.selection.description}."
    else:
        choice, of_criterion = f"The estimate is {first.selection.description}{sources.citing(of_families)}.", []
    details, more = first.method_details()
    return f"{choice} {details}", [*(each.reference for each in (*of_families, *of_criterion)), *more]
