"""What summaries and reports say of one variable's density."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.density.univariate.diagnostics.mode_test import NULL_DRAWS
from statsel.density.univariate.diagnostics.peaks import modes
from statsel.report.document import Table

if TYPE_CHECKING:
    from statsel.density.univariate.result import DensityResult

LEVELS = np.array([0.025, 0.25, 0.5, 0.75, 0.975])
NAMED_PEAKS = 6  # more are counted, not listed


def quantile_texts(result: "DensityResult") -> list[str]:
    """Return the quantiles at `LEVELS`, with the digits that tell them apart."""
    quantiles = result.distribution.ppf(LEVELS)
    spread = float(quantiles[3] - quantiles[1] or quantiles[4] - quantiles[0])
    return [result.axis.scale.describe(float(value), spread) for value in quantiles]


def data_facts(result: "DensityResult") -> list[tuple[str, Any]]:
    """Return the variable's effective size and its support or period."""
    axis = result.axis
    facts: list[tuple[str, Any]] = [("Effective size", round(result.size))]
    if axis.period:
        return [*facts, ("Period", axis.scale.describe_length(axis.period))]
    show = partial(axis.scale.describe, spread=None)
    low, high = ("open" if np.isinf(end) else show(end) for end in axis.support)
    return [*facts, ("Support", "not declared" if low == high == "open" else f"{low} to {high}")]


def quantile_table(result: "DensityResult") -> Table:
    """Return the estimate's quantiles."""
    return Table(
        "Quantiles of the estimate",
        ["", *(f"{100 * level:g}%" for level in LEVELS)],
        [[result.axis.name, *(result.ppf(LEVELS).tolist() if result.axis.scale.plain else quantile_texts(result))]],
    )


def findings(result: "DensityResult") -> list[str]:
    """Return where the variable lies, and what the data show of its peaks."""
    lowest, lower, median, upper, highest = quantile_texts(result)
    if result.axis.period:
        return _peak_findings(result)
    return [
        f"The median of {result.axis.name} is {median}; half of its values lie from {lower} to {upper}, "
        f"and 95% from {lowest} to {highest}.",
        *_peak_findings(result),
    ]


def _peak_findings(result: "DensityResult") -> list[str]:
    """Name the estimate's peaks, and claim as real only as many as the test of modes proves."""
    places, test = modes(result.distribution, result.size), result.test_modes()
    band = result.conf_band()
    if test.n_modes == 1 and band["ci_lower"].max() < band["ci_upper"].min():
        return [f"The data show no clear peak in {result.axis.name}: a flat density fits within the 95% band."]
    if not len(places):
        return [f"The estimated density of {result.axis.name} is flat, though the data are not; compare family='auto'."]
    spread = float(np.ptp(result.distribution.curve.ppf(LEVELS[[0, -1]])))
    spread = min(spread, 5 * float(np.diff(places).min(initial=np.inf)))
    texts = [result.axis.scale.describe(_rounded(float(place), spread), spread) for place in places[:NAMED_PEAKS]]
    shown = f"one peak, near {texts[0]}" if len(places) == 1 else f"{len(places):,} peaks"
    if 1 < len(places) <= NAMED_PEAKS:
        shown += f", near {', '.join(texts[:-1])} and {texts[-1]}"
    opening = f"The estimated density of {result.axis.name} has {shown}"
    if test.n_modes == 1:
        doubt = f", but the data do not prove more than one (p = {test.pvalue:.2g})"
        return [f"{opening}{doubt * (len(places) > 1)}."]
    pvalue = test.pvalues[test.n_modes - 1]
    evidence = f"p {'≤' if pvalue <= 1 / (NULL_DRAWS + 1) else '='} {pvalue:.2g} against fewer"
    if test.n_modes == len(places):
        return [f"{opening}, and the data confirm that many ({evidence})."]
    return [f"{opening}; the data show at least {test.n_modes} ({evidence})."]


def _rounded(place: float, spread: float) -> float:
    """Return a peak's place to about a hundredth of the data's spread, since it is known no better."""
    return round(place, 2 - int(np.floor(np.log10(spread) + 0.5))) if spread > 0 else place
