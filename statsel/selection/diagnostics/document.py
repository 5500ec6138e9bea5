"""The oracle diagnostics as a table."""

from typing import TYPE_CHECKING

import numpy as np

from statsel.report.document import Facts
from statsel.report.numbers import format_value

if TYPE_CHECKING:
    from statsel.selection.diagnostics.oracle import Oracle

ESTIMATED, EXACT = "estimated", "exact"


def labelled_figures(oracle: "Oracle") -> list[tuple[str, float, str]]:
    """Return the name, value and basis of each figure that applies.

    For searching families simulation finds the variance rough, the excess risk too high and the probabilities
    unreliable, so the first two are named that way and the last is left out.
    """
    contested, searched = oracle.source != "none", np.isnan(oracle.p2)
    same_choice = oracle.probabilities[oracle.selected] if contested and not searched else np.nan
    partition = oracle.partition
    figures = [
        ("Near-ties", len(oracle.near_ties) - 1 if contested else np.nan, ESTIMATED),
        ("P(same choice)", same_choice, ESTIMATED),
        ("Rough variance" if searched else "Variance term", oracle.variance, ESTIMATED),
        ("Squared bias", oracle.bias, ESTIMATED),
        ("Excess (upper)" if searched else "Mean excess risk", oracle.excess_risk, ESTIMATED),
        ("Mean oracle ratio", oracle.oracle_ratio, ESTIMATED),
        ("Criterion bias δ", oracle.delta, EXACT),
        ("Leading constant L", oracle.leading_constant, EXACT),
        ("Min. penalty p2", oracle.minimal_penalty, ESTIMATED),
        ("Optimal penalty", oracle.optimal_penalty, ESTIMATED),
        ("Excess loss p1", oracle.p1, ESTIMATED),
        ("Variance vs LOO", oracle.fold_variance, ESTIMATED),
        ("Cells D", partition.get("cells", np.nan), EXACT),
        ("Cells' variance", partition.get("variance", np.nan) if searched else np.nan, ESTIMATED),
        ("inf f (D - 1)/n", partition.get("variance_low", np.nan), ESTIMATED),
        ("sup f (D - 1)/n", partition.get("variance_high", np.nan), ESTIMATED),
        ("True loss", oracle.true_loss, EXACT),
        ("Oracle's loss", oracle.oracle_loss, EXACT),
        ("Oracle candidate", np.nan if oracle.oracle_index is None else oracle.oracle_index, EXACT),
        ("True oracle ratio", oracle.true_ratio, EXACT),
    ]
    return [figure for figure in figures if not np.isnan(figure[1])]


def oracle_table(oracle: "Oracle", title: str = "Oracle diagnostics") -> Facts:
    """Return the figures in two columns, each marked as estimated or exact."""
    items = [(name, f"{format_value(value, 3)} ({basis})") for name, value, basis in labelled_figures(oracle)]
    return Facts(title, [*items, ("Standard errors", oracle.source)])
