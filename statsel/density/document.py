"""The tables and paragraphs that describe a selection."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from statsel.report.document import Facts, Figure, Table

if TYPE_CHECKING:
    from statsel.density.result import SelectionResult

SHOWN_CANDIDATES = 5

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
    items += [("Family", family_names(result)), ("Method", selection.scheme.describe())]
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
    rows = [[f"{label}{' *' * (label == result.selected)}", *row] for label, *row in best.itertuples()]
    note = f"The best {len(rows)} of {len(table):,}; * was selected." if len(table) > len(rows) else "* was selected."
    return Table("Candidates", ["", *(name.replace("_", " ") for name in best)], rows, note)


def criterion_figure(result: "SelectionResult") -> Figure:
    """Return the picture of the criterion."""
    caption = "The criterion of each candidate, above that of the winner. Lower is better."
    return Figure(
        lambda canvas: result.plot_criterion(canvas.add_subplot()),
        caption,
        f"The criterion is least at {result.selection.description}.",
    )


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
        f"{opening} by their integrated squared error, estimated by {scheme.describe()} ({cited}). {outcome} {details}"
    )
    return paragraph, [reference, *more]
