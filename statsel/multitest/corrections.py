"""Corrections of p-values for their number. A missing p-value is no test, and is not counted."""

import numpy as np

from statsel import limits
from statsel.arrays import Floats, Ints
from statsel.errors import StatselError

_UNRELATED = "independent or positively dependent tests"
CORRECTIONS = {
    "holm": ("Holm's step-down", "FWER", None),
    "bonferroni": ("Bonferroni's correction", "FWER", None),
    "sidak": ("Šidák's correction", "FWER", _UNRELATED),
    "holm-sidak": ("the Holm–Šidák step-down", "FWER", _UNRELATED),
    "simes-hochberg": ("Hochberg's step-up", "FWER", _UNRELATED),
    "hommel": ("Hommel's procedure", "FWER", _UNRELATED),
    "fdr_bh": ("the Benjamini–Hochberg procedure", "FDR", _UNRELATED),
    "fdr_by": ("the Benjamini–Yekutieli procedure", "FDR", None),
    "fdr_tsbh": ("the two-stage Benjamini–Hochberg procedure", "FDR", "independent tests"),
    "fdr_tsbky": ("the Benjamini–Krieger–Yekutieli procedure", "FDR", "independent tests"),
    "fdr_gbs": ("the Gavrilov–Benjamini–Sarkar step-down", "FDR", "independent tests"),
}
"""For each method: its name in a sentence, the error rate that it controls, and what it assumes of the tests."""


def adjust(pvalues: Floats, method: str, alpha: float) -> Floats:
    """Return the adjusted p-values.

    >>> adjust(np.array([0.001, 0.02, np.nan, 0.04]), "holm", 0.05).tolist()
    [0.003, 0.04, nan, 0.04]
    """
    absent = np.isnan(pvalues)
    if not absent.any():
        return _adjust(pvalues, method, alpha)
    adjusted = np.full(len(pvalues), np.nan)
    adjusted[~absent] = _adjust(pvalues[~absent], method, alpha)
    return adjusted


def _adjust(pvalues: Floats, method: str, alpha: float) -> Floats:
    if not len(pvalues):
        raise StatselError("Every p-value is missing, so there is nothing to test. Pass at least one.")
    if method == "holm":
        return _holm(pvalues)
    if method == "bonferroni":
        return np.minimum(pvalues * len(pvalues), 1)
    if method == "hommel":
        limits.enforce(
            len(pvalues), limits.HOMMEL_HYPOTHESES, "p-values for 'hommel'", "Use 'simes-hochberg' or 'holm'."
        )
    from statsmodels.stats.multitest import multipletests

    with np.errstate(divide="ignore"):
        adjusted: Floats = multipletests(pvalues, alpha, method)[1]
    return adjusted


def _holm(pvalues: Floats) -> Floats:
    """Sort only the p-values that can end below 1: while half are left, one of 2/m or more is adjusted to 1."""
    m = len(pvalues)
    small = np.flatnonzero(pvalues < 2 / m)
    order = small[np.argsort(pvalues[small])] if 2 * len(small) < m else np.argsort(pvalues)
    adjusted = np.ones(m)
    adjusted[order] = np.minimum(np.maximum.accumulate(pvalues[order] * (m - np.arange(len(order)))), 1)
    return adjusted


def correction_steps(pvalues: Floats, adjusted: Floats, method: str, alpha: float) -> Ints:
    """Return the step, from 1, at which each hypothesis is rejected, or 0. Only Holm's has more than one."""
    step = (adjusted <= alpha).astype(np.intp)
    if method == "holm":
        rejected = np.flatnonzero(step)
        rejected = rejected[np.argsort(pvalues[rejected])]
        ordered, m = pvalues[rejected], int(np.count_nonzero(~np.isnan(pvalues)))
        done = number = 0
        while done < len(rejected):
            number += 1
            # Multiplying, as the adjustment does, settles a p-value that lies on the threshold in the same way.
            near = np.searchsorted(ordered, alpha / (m - done) * (1 + 1e-12), "right")
            added = int(np.count_nonzero(ordered[done:near] * (m - done) <= alpha))
            step[rejected[done : done + added]] = number
            done += added
    return step
