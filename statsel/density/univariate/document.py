"""What summaries and reports say of one variable's density."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Floats
from statsel.density.common import sources
from statsel.density.univariate.diagnostics.mode_test import NULL_DRAWS
from statsel.density.univariate.diagnostics.peaks import modes
from statsel.density.univariate.families.adaptive.path import AdaptivePath
from statsel.errors import StatselError
from statsel.report.document import Figure, Table
from statsel.report.numbers import digits_beside, format_value
from statsel.report.text import listing

if TYPE_CHECKING:
    from statsel.density.univariate.result import DensityResult

LEVELS = np.array([0.025, 0.25, 0.5, 0.75, 0.975])
NAMED_ATOMS = 3
NAMED_GROUPS = 4
NAMED_PEAKS = 6  # more are counted, not listed


def quantile_texts(result: "DensityResult") -> list[str]:
    """Return the quantiles at `LEVELS`, with the digits that tell them apart."""
    quantiles = result.distribution.ppf(LEVELS)
    if result.axis.scale.plain and not result.discrete:
        return [format_value(value, digits_beside(value, quantiles)) for value in quantiles]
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
    if distribution.outcomes and not has_telling_median(result):
        first, last = (result.axis.scale.describe(value) for value in distribution.outcomes.values)
        share = result.tail_probabilities(result.axis.scale.from_number(distribution.outcomes.values[0])).iloc[0]
        interval = f"95% interval {_percent(share['ci_lower'])} to {_percent(share['ci_upper'])}"
        return [f"{name} is {last} in {_percent(share['estimate'])} of cases ({interval}), and {first} in the rest."]
    lowest, lower, _, upper, highest = _rounded_texts(result, distribution.ppf(LEVELS))
    sentence = f"The median of {name} is {median_text(result)}"
    least = "at least " if result.discrete or distribution.atoms.size else ""
    if lower != upper:
        sentence += f"; {least}half of its values lie from {lower} to {upper}, and 95% from {lowest} to {highest}"
    elif lowest != highest:
        sentence += f"; {least}95% of its values lie from {lowest} to {highest}"
    return [f"{sentence}.", *_point_masses(result), *([] if result.discrete else _peak_findings(result))]


def _percent(share: float) -> str:
    return f"{share:.0%}" if 0.095 < share < 0.95 else f"{share:.1%}" if 0.001 < share < 0.999 else f"{share:.3%}"


def _rounded_texts(result: "DensityResult", numbers: Floats, widest: float = np.inf) -> list[str]:
    """Return values to a hundredth of the data's spread, or of `widest`. Outcomes and point masses stay exact."""
    distribution = result.distribution
    spread = min(float(np.ptp(distribution.off_curve(distribution.curve.ppf(LEVELS[[1, -2]])))), widest)
    exact = result.discrete | np.isin(numbers, distribution.atoms)
    shown = [value if kept else _rounded(value, spread) for value, kept in zip(numbers.tolist(), exact, strict=True)]
    return [result.axis.scale.describe(value, spread) for value in shown]


def median_text(result: "DensityResult", interval: str = "95% interval ") -> str:
    """Return the median and its interval, with the digits that the interval's width calls for."""
    median, ends = result.distribution.ppf(np.array([0.5])), np.full(2, np.nan)
    with suppress(StatselError):  # it was saved in format 1, without its rows
        ends = result.axis.scale.to_number(result.quantiles(0.5).to_numpy()[0, 1:])
    if not (np.isfinite(ends).all() and ends[0] < ends[1]):
        return _rounded_texts(result, median)[0]
    text, low, high = _rounded_texts(result, np.append(median, ends), 8 * float(ends[1] - ends[0]))
    return f"{text} ({interval}{low} to {high})"


def group_findings(results: Mapping[str, "DensityResult"], grouping: str) -> list[str]:
    """Return the groups' medians: all of a few, or the lowest and the highest of many."""
    medians = {
        name: each.distribution.ppf(np.array([0.5]))[0] + each.axis.scale.origin for name, each in results.items()
    }
    first = next(iter(results.values()))
    order, name = sorted(medians, key=medians.__getitem__), first.axis.name
    if len(results) <= NAMED_GROUPS:
        texts = [
            f"{median_text(each, '' if i else '95% interval ')} where {'it' if i else grouping} is {level}"
            for i, (level, each) in enumerate(results.items())
        ]
        return [f"The median of {name} is {listing(texts)}."]
    if medians[order[0]] == medians[order[-1]]:
        common = _rounded_texts(first, first.distribution.ppf(np.array([0.5])))[0]
        return [f"The median of {name} is {common} in all {len(results):,} groups of {grouping}."]
    lowest, highest = median_text(results[order[0]]), median_text(results[order[-1]], "")
    return [
        f"Of {len(results):,} groups, the median of {name} is lowest where {grouping} is {order[0]}, at {lowest}, "
        f"and highest where it is {order[-1]}, at {highest}."
    ]


def has_telling_median(result: "DensityResult") -> bool:
    """Return whether the median says where the variable lies, as it does not on a circle or for two outcomes."""
    outcomes = result.distribution.outcomes
    return not result.axis.period and not (outcomes and len(outcomes.values) == 2 and not outcomes.even)


def _point_masses(result: "DensityResult") -> list[str]:
    """Name the commonest outcome, or the largest point masses."""
    distribution = result.distribution
    values, shares = distribution.quadrature() if result.discrete else (distribution.atoms, distribution.shares)
    order = np.argsort(-shares, kind="stable")[: 1 if result.discrete else NAMED_ATOMS]
    found = list(zip(_rounded_texts(result, values[order]), map(_percent, shares[order]), strict=True))
    if result.discrete:
        return [f"Its likeliest value is {text} ({share})." for text, share in found]
    texts = [f"{text} in {share}{' of cases' * (not i)}" for i, (text, share) in enumerate(found)]
    return [f"It is exactly {listing(texts)}."] if texts else []


def _peak_findings(result: "DensityResult") -> list[str]:
    """Name the estimate's peaks, and claim as real only as many as the test of modes proves."""
    places, test, band = modes(result.distribution, result.size), result.test_modes(), result.conf_band()
    subject = f"The values of {result.axis.name}" if result.axis.period else "Its values"
    subject = "The other values" if result.distribution.atoms.size else subject
    if test.n_modes == 1 and band["ci_lower"].max() < band["ci_upper"].min():
        return [f"{subject} show no clear peak."]
    if not len(places):
        return []
    spread = float(np.ptp(result.distribution.curve.ppf(LEVELS[[0, -1]])))
    spread = min(spread, 5 * float(np.diff(places).min(initial=np.inf)))
    texts = [result.axis.scale.describe(_rounded(float(place), spread), spread) for place in places[:NAMED_PEAKS]]
    if len(places) == 1 and test.n_modes == 1:
        ends = np.abs(result.distribution.curve.knots[[0, -1]] - places[0]) < 0.01 * spread
        if ends.any() and not result.axis.period:
            return [f"{subject} are densest at their {'lower' if ends[0] else 'upper'} end, near {texts[0]}."]
        return [f"{subject} peak near {texts[0]}."]
    shown = f"{len(places):,} peak{'s' if len(places) > 1 else ''}"
    shown += f", near {listing(texts)}" if len(places) <= NAMED_PEAKS else ""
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


def figures(result: "DensityResult") -> list[Figure]:
    """Return the estimate over the data."""
    name = result.axis.name
    caption = (
        f"The estimated density of {name}, over a plain histogram of all the rows. "
        "The dotted lines bound a 95% band for the whole curve."
    )
    if result.discrete:
        caption = f"The estimated probabilities of {name} (dots), over the shares that were observed (bars)."
    elif result.distribution.atoms.size:
        caption += " An upright line marks a single value with its share of the rows; the curve describes the rest."
    return [Figure(lambda canvas: result.plot_band(canvas.add_subplot()), caption, " ".join(result.findings()))]


def method_details(result: "DensityResult") -> tuple[str, list[str]]:
    """Return how the estimate was made, and the references that this cites."""
    cited = [sources.COARSENING]
    text = (
        "Rounding, heaps and point masses were sought beforehand, with a model of how the values were recorded "
        f"(after {sources.COARSENING.cited})."
    )
    if result.selection.family == AdaptivePath.family:
        cited += [sources.PARAMETRIC_START, sources.AKAIKE_WEIGHTS, sources.BLOCK_THRESHOLDING, sources.AGREEMENT]
        text = (
            f"Each candidate has a parametric start ({sources.PARAMETRIC_START.cited}), which averages standard "
            f"densities and normal mixtures under Akaike weights ({sources.AKAIKE_WEIGHTS.cited}). What the start "
            "misses is added, scale by scale, wherever it stands clear of the sampling noise, as in block thresholding "
            f"({sources.BLOCK_THRESHOLDING.cited}). The candidates differ in how much evidence they ask, and one whose "
            f"cumulative shares disagree with the data cannot win (as in {sources.AGREEMENT.cited}). {text}"
        )
    else:
        text = f"The estimate shown is made non-negative with unit mass. {text}"
    return text, [source.reference for source in cited]
