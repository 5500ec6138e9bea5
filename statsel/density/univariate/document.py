"""What summaries and reports say of one variable's density."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Floats
from statsel.density.univariate.diagnostics.mode_test import NULL_DRAWS
from statsel.density.univariate.diagnostics.peaks import modes
from statsel.errors import StatselError
from statsel.report.document import Table

if TYPE_CHECKING:
    from statsel.density.univariate.result import DensityResult

LEVELS = np.array([0.025, 0.25, 0.5, 0.75, 0.975])
NAMED_ATOMS = 3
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
    """Return where the variable lies, its point masses, and what the data show of its peaks."""
    name, distribution = result.axis.name, result.distribution
    if result.axis.period:
        return [*_point_masses(result), *_peak_findings(result)]
    if distribution.outcomes and len(distribution.outcomes.values) == 2 and not distribution.outcomes.even:
        first, last = (result.axis.scale.describe(value) for value in distribution.outcomes.values)
        share = result.tail_probabilities(result.axis.scale.from_number(distribution.outcomes.values[0])).iloc[0]
        interval = f"95% interval {_percent(share['ci_lower'])} to {_percent(share['ci_upper'])}"
        return [f"{name} is {last} in {_percent(share['estimate'])} of cases ({interval}), and {first} in the rest."]
    lowest, lower, median, upper, highest = _rounded_texts(result, distribution.ppf(LEVELS))
    sentence = f"The median of {name} is {median}{_median_interval(result)}"
    least = "at least " if result.discrete or distribution.atoms.size else ""
    if lower != upper:
        sentence += f"; {least}half of its values lie from {lower} to {upper}, and 95% from {lowest} to {highest}"
    elif lowest != highest:
        sentence += f"; {least}95% of its values lie from {lowest} to {highest}"
    return [f"{sentence}.", *_point_masses(result), *([] if result.discrete else _peak_findings(result))]


def _percent(share: float) -> str:
    return f"{share:.0%}" if 0.095 < share < 0.95 else f"{share:.1%}" if 0.001 < share < 0.999 else f"{share:.3%}"


def _rounded_texts(result: "DensityResult", numbers: Floats) -> list[str]:
    """Return values to a sensible precision. Outcomes and point masses are given as they are."""
    distribution = result.distribution
    spread = float(np.ptp(distribution.off_curve(distribution.curve.ppf(LEVELS[[1, -2]]))))
    exact = result.discrete | np.isin(numbers, distribution.atoms)
    shown = [value if kept else _rounded(value, spread) for value, kept in zip(numbers.tolist(), exact, strict=True)]
    return [result.axis.scale.describe(value, spread) for value in shown]


def _median_interval(result: "DensityResult") -> str:
    try:
        ends = result.axis.scale.to_number(result.quantiles(0.5).to_numpy()[0, 1:])
    except StatselError:  # it was saved in format 1, without its rows
        return ""
    if not np.isfinite(ends).all():
        return ""
    low, high = _rounded_texts(result, ends)
    return f" (95% interval {low} to {high})" if low != high else ""


def _point_masses(result: "DensityResult") -> list[str]:
    """Name the commonest outcome, or the largest point masses."""
    distribution = result.distribution
    values, shares = distribution.quadrature() if result.discrete else (distribution.atoms, distribution.shares)
    order = np.argsort(-shares, kind="stable")[: 1 if result.discrete else NAMED_ATOMS]
    texts = [
        f"{text} ({_percent(shares[i])})" for text, i in zip(_rounded_texts(result, values[order]), order, strict=True)
    ]
    if result.discrete:
        return [f"Its likeliest value is {texts[0]}."]
    return [f"Many rows are exactly {_listed(texts, 'or')}."] if texts else []


def _listed(texts: list[str], last: str) -> str:
    return f"{', '.join(texts[:-1])} {last} {texts[-1]}" if len(texts) > 1 else texts[0]


def _peak_findings(result: "DensityResult") -> list[str]:
    """Name the estimate's peaks, and claim as real only as many as the test of modes proves."""
    places, test, band = modes(result.distribution, result.size), result.test_modes(), result.conf_band()
    subject = "The other values" if result.distribution.atoms.size else f"The values of {result.axis.name}"
    if test.n_modes == 1 and band["ci_lower"].max() < band["ci_upper"].min():
        return [f"{subject} show no clear peak."]
    if not len(places):
        return []
    spread = float(np.ptp(result.distribution.curve.ppf(LEVELS[[0, -1]])))
    spread = min(spread, 5 * float(np.diff(places).min(initial=np.inf)))
    texts = [result.axis.scale.describe(_rounded(float(place), spread), spread) for place in places[:NAMED_PEAKS]]
    if len(places) == 1 and test.n_modes == 1:
        return [f"{subject} peak near {texts[0]}."]
    shown = f"{len(places):,} peak{'s' if len(places) > 1 else ''}"
    shown += f", near {_listed(texts, 'and')}" if len(places) <= NAMED_PEAKS else ""
    if test.n_modes == 1:
        return [f"{subject} suggest {shown}, but the data do not prove more than one."]
    pvalue = test.pvalues[test.n_modes - 1]
    evidence = f"p {'≤' if pvalue <= 1 / (NULL_DRAWS + 1) else '='} {pvalue:.2g} against fewer"
    if test.n_modes == len(places):
        return [f"{subject} have {shown} ({evidence})."]
    return [f"{subject} suggest {shown}, and the data prove at least {test.n_modes} ({evidence})."]


def _rounded(place: float, spread: float) -> float:
    """Return a peak's place to about a hundredth of the data's spread, since it is known no better."""
    return round(place, 2 - int(np.floor(np.log10(spread) + 0.5))) if spread > 0 else place
