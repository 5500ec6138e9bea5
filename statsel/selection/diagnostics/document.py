"""The oracle diagnostics as tables and sentences."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from statsel.report.document import Facts, Table, explained
from statsel.report.numbers import format_value
from statsel.report.summary import Summary

if TYPE_CHECKING:
    from statsel.selection.diagnostics.oracle import Oracle

ESTIMATED, EXACT = "estimated", "exact"

_MEANINGS = {
    "Near-ties": "Other candidates whose criterion is within two standard errors of the winner's.",
    "P(same choice)": "The chance that another sample of this size would select the same candidate.",
    "Variance term": "The part of the mean squared error that comes from sampling noise.",
    "Rough variance": "Roughly, the part of the error that comes from sampling noise.",
    "Squared bias": "The part of the mean squared error that comes from smoothing away real detail.",
    "Mean excess risk": "The error that selecting this way adds, on average, to that of the best candidate.",
    "Mean oracle ratio": "The mean error of selecting this way, over that of the best candidate; 1 is ideal.",
    "Criterion bias δ": "How far the criterion overrates noise, for independent rows; above 0 it favours smoothness.",
    "Leading constant L": "The bound on the oracle ratio that this bias gives as the sample grows.",
    "Min. penalty p2": "The least penalty that keeps the selection from overfitting.",
    "Optimal penalty": "The penalty that would make the criterion unbiased.",
    "Used / optimal": "The winner's penalty, as a multiple of the optimal one.",
    "Excess loss p1": "The optimal penalty less the minimal one.",
    "Variance vs LOO": "The noise in comparisons of candidates, as a multiple of that under leave-one-out.",
    "Cells D": "The number of cells in the selected partition.",
    "Cells' variance": "The variance term of a histogram on these cells, had they been fixed beforehand.",
    "inf f (D - 1)/n": "A lower bound on that variance term, from the histogram's least height.",
    "sup f (D - 1)/n": "An upper bound on that variance term, from the histogram's greatest height.",
    "True loss": "The winner's integrated squared error from the known density.",
    "Oracle's loss": "The least such error among all the estimates compared.",
    "Oracle candidate": "The fit's own candidate with the least error.",
    "True oracle ratio": "The winner's error over the oracle's.",
}
_SOURCES = {
    "closed form": "They come from a formula for the variance of the criterion.",
    "random blocks": "They come from the spread of the criterion over random blocks of the rows.",
    "folds": "They come from the spread of the error over held-out folds.",
    "observations": "They come from the spread of the criterion over the observations.",
    "none": "There was no contest, or too few rows to judge one.",
}


class Reading(NamedTuple):
    """One figure of the diagnostics, and how it is known."""

    figure: str
    value: float
    basis: str

    @property
    def text(self) -> str:
        """The value with its basis."""
        return f"{format_value(self.value, 3)} ({self.basis})"


def labelled_figures(oracle: "Oracle") -> list[Reading]:
    """Return each figure that applies.

    The theory is that of fixed linear estimators. For a search, simulation (benchmarks/diagnostics.py) finds the
    variance rough, and the excess risk, the probabilities and δ unreliable, so those are left out.
    """
    contested, partition = oracle.source != "none", oracle.partition
    figures = [("Near-ties", len(oracle.near_ties) - 1 if contested else np.nan, ESTIMATED)]
    if oracle.searched:
        figures += [("Rough variance", oracle.variance, ESTIMATED)]
    else:
        figures += [
            ("P(same choice)", oracle.probabilities[oracle.selected] if contested else np.nan, ESTIMATED),
            ("Variance term", oracle.variance, ESTIMATED),
            ("Squared bias", oracle.bias, ESTIMATED),
            ("Mean excess risk", oracle.excess_risk, ESTIMATED),
            ("Mean oracle ratio", oracle.oracle_ratio, ESTIMATED),
            ("Criterion bias δ", oracle.delta, oracle.delta_basis),
            ("Leading constant L", oracle.leading_constant, "first-order"),
            ("Min. penalty p2", oracle.minimal_penalty, ESTIMATED),
            ("Optimal penalty", oracle.optimal_penalty, ESTIMATED),
            ("Used / optimal", oracle.penalty_factor, EXACT),
            ("Excess loss p1", oracle.p1, ESTIMATED),
            ("Variance vs LOO", oracle.fold_variance, ESTIMATED),
        ]
    figures += [
        ("Cells D", partition.get("cells", np.nan), EXACT),
        ("Cells' variance", partition.get("variance", np.nan) if oracle.searched else np.nan, ESTIMATED),
        ("inf f (D - 1)/n", partition.get("variance_low", np.nan), ESTIMATED),
        ("sup f (D - 1)/n", partition.get("variance_high", np.nan), ESTIMATED),
        ("True loss", oracle.true_loss, EXACT),
        ("Oracle's loss", oracle.oracle_loss, EXACT),
        ("Oracle candidate", np.nan if oracle.oracle_index is None else oracle.oracle_index, EXACT),
        ("True oracle ratio", oracle.true_ratio, EXACT),
    ]
    return [Reading(*figure) for figure in figures if not np.isnan(figure[1])]


def oracle_table(oracle: "Oracle", title: str = "Oracle diagnostics") -> Facts:
    """Return the figures in two columns, each with its basis."""
    items = [(each.figure, each.text) for each in labelled_figures(oracle)]
    return Facts(title, [*items, ("Standard errors", oracle.source)])


def explained_table(oracle: "Oracle", loss_name: str) -> Table:
    """Return the figures with a line on each."""
    meanings = _MEANINGS | {"Standard errors": _SOURCES[oracle.source]}
    note = f"The error is the {loss_name}. {coverage(oracle)}"
    return explained("Oracle diagnostics", oracle_table(oracle).items, meanings, note)


def coverage(oracle: "Oracle") -> str:
    """Return what the figures compare."""
    count = len(oracle.table)
    own = f"the fit's own {count:,} candidates" if count > 1 else "the fit's one candidate"
    if oracle.rivals is None:
        return f"The diagnostics cover only {own}; another family may do better."
    if np.isnan(oracle.true_loss):
        return f"Near-ties are among {own}, which are much alike."
    return f"Near-ties are among {own}, and the oracle is the best of those and of the other estimators."


def rivals_table(oracle: "Oracle") -> list[Table]:
    """Return the best of the other families, if any were compared."""
    if oracle.rivals is None:
        return []
    known = "true_loss" in oracle.rivals
    header = ["best candidate", "extra error", "std err", *["true loss"] * known]
    rows = [list(row) for row in oracle.rivals.itertuples(index=False)]
    note = (
        "Extra error is the held-out squared error above this fit's, on the same folds; below 0 the other does better. "
        "Each was chosen on those folds, which favours it."
    ) + " The true loss is the least of any of its family's candidates." * known
    return [Table("Other estimators", header, rows, note)]


def oracle_summary(oracle: "Oracle") -> Summary:
    """Return the diagnostics by themselves."""
    notes = [" ".join(filter(None, [oracle.benchmark, coverage(oracle)])), *oracle.warnings, *oracle.advice]
    return Summary("Oracle diagnostics", [oracle_table(oracle, ""), *rivals_table(oracle)], notes)
