"""The findings of a comparison, in words."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.comparison.known import AgainstKnown
from statsel.comparison.lifetimes import Lifetimes
from statsel.comparison.values import Values
from statsel.report.text import listing
from statsel.subgaussian.wording import percent

if TYPE_CHECKING:
    from statsel.comparison.result import DistributionTestResult

TIME_UNITS = ((" days", 1.0), (" hours", 24.0), (" minutes", 1440.0), (" seconds", 86_400.0))
MOST_EVENTS = 0.8  # of a region that holds this share of the events, the hazard ratio has said enough
MOST_NAMED = 3  # groups or comparisons in a sentence


def by_interest(result: "DistributionTestResult") -> list[int]:
    """Return the positions of the comparisons, the clearest and largest differences first."""
    table = result.region_numbers
    size = np.bincount(table["comparison"], table["difference"].abs(), len(result.sides))
    return list(map(int, np.lexsort([-size, result.adjusted])))


def findings(result: "DistributionTestResult") -> list[str]:
    """Return whether the distributions differ, and for the clearest comparison where and by how much."""
    position = by_interest(result)[0]
    sentences = [_verdict(result), _region(result, position)]
    if isinstance(result.subject, Lifetimes):
        sentences.insert(1, _survival(result, position))
    elif len(result.sides) == 1 or result.adjusted[position] <= result.alpha:
        sentences.append(_median(result, position))
    return [sentence for sentence in sentences if sentence]


def _names(result: "DistributionTestResult", position: int) -> tuple[str, str]:
    """Return the two sides as a sentence names them. Labels such as 1, B or yes come with their column."""
    subject = result.subject
    if isinstance(subject, AgainstKnown):
        return subject.null_name, "the sample"
    if isinstance(subject.levels[0], tuple):
        return f"group ({result.sides[position][0]})", f"group ({result.sides[position][1]})"
    earlier, later = (
        name if all(map(_stands_alone, result.sides[position])) else f"{subject.grouping} {name}"
        for name in result.sides[position]
    )
    return earlier, later


def _stands_alone(name: str) -> bool:
    return name[:1].isalpha() and len(name) > 1 and name.lower() not in ("yes", "no", "true", "false")


def _verdict(result: "DistributionTestResult") -> str:
    subject, count = result.subject, len(result.sides)
    p = f"(p {'≤' if result.pvalue * (result.B + 1) < 1.5 else '='} {result.pvalue:.2g})"
    what = "survival" if isinstance(subject, Lifetimes) else f"the distribution of {subject.name}"
    among = f"between {listing(list(_names(result, 0)))}"
    if isinstance(subject, AgainstKnown):
        among = f"from {subject.null_name}"
    elif count > 1:
        among = f"among the {len(subject.levels):,} groups of {subject.grouping}"
    if result.pvalue > result.alpha:
        return f"The data do not show that {what} differs {among} {p}."
    opening = f"{what[0].upper()}{what[1:]} differs {among} {p}"
    shown = [_names(result, position) for position in np.flatnonzero(result.adjusted <= result.alpha).tolist()]
    if count == 1:
        return f"{opening}."
    if not shown:
        return f"{opening}, though no single comparison shows it."
    if result.model.control is not None:
        which = listing([later for _, later in shown]) if len(shown) <= MOST_NAMED else f"{len(shown):,} of {count:,}"
        return f"{opening}: {which} {'is' if len(shown) == 1 else 'are'} shown to differ from {shown[0][0]}."
    if len(shown) == count:
        return f"{opening}, and between every two of them."
    return f"{opening}: {len(shown):,} of the {count:,} pairs {'is' if len(shown) == 1 else 'are'} shown to differ."


def _to_width(width: float, value: float) -> str:
    """Return a number to the second digit of the width of its interval."""
    if not np.isfinite(value):
        return "∞" if value > 0 else "-∞"
    size = width if 0 < width < np.inf else abs(value) / 10 or 1
    decimals = 1 - int(np.floor(np.log10(size)))
    if decimals > 8 or abs(value) >= 1e15:
        return f"{value:.3g}"
    return f"{round(value, decimals) + 0.0:,.{max(decimals, 0)}f}"


def _amount(result: "DistributionTestResult", values: Any, unit: str | None, words: tuple[str, str]) -> tuple[str, str]:
    """Return a difference as a size with the word for its direction, and its interval in that direction.

    With no `unit`, it is in that of the variable.
    """
    estimate, low, high = map(float, values)
    if unit is None:
        unit, factor = _unit(result, max(abs(estimate), high - low if high - low < np.inf else 0))
        estimate, low, high = factor * estimate, factor * low, factor * high
    low, high = (-high, -low) if estimate < 0 else (low, high)
    show = partial(_to_width, high - low)
    interval = f"({percent(1 - result.alpha)} interval {show(low)} to {show(high)})"
    if np.isinf(low) and np.isinf(high):
        interval = "(too few data for an interval)"
    return f"{show(abs(estimate))}{unit} {words[estimate < 0]}", interval


def _unit(result: "DistributionTestResult", size: float) -> tuple[str, float]:
    """Return the unit in which to give a difference of this size, and how many of those make one of the numbers."""
    if result.subject.scale.kind == "number":
        return "", 1.0
    return next((unit for unit in TIME_UNITS if size * unit[1] >= 1), TIME_UNITS[-1])


def _median(result: "DistributionTestResult", position: int) -> str:
    (earlier, later), found = _names(result, position), result.quantile_differences(0.5).iloc[position]
    amount, interval = _amount(result, found, None, ("higher", "lower"))
    if found.iloc[0] == 0:
        return f"The median observed in {later} equals that in {earlier}" + (
            f", a difference of 0 {interval}." if found.any() else "."
        )
    return f"The median is {amount} in {later} than in {earlier} {interval}."


def _survival(result: "DistributionTestResult", position: int) -> str:
    (earlier, later), ratio = _names(result, position), result.hazard_ratios().iloc[position]
    gain = result.restricted_mean_differences().iloc[position]
    if np.isnan(ratio.iloc[0]) or np.isnan(gain.iloc[0]):
        return ""
    estimate, low, high = (_to_width(min(ratio.iloc[2] - ratio.iloc[1], 0.5), value) for value in ratio)
    amount, interval = _amount(result, gain.iloc[:3], None, ("longer", "shorter"))
    amount = " by ".join(amount.rsplit(" ", 1)[::-1])
    subject = result.subject
    assert isinstance(subject, Lifetimes)
    span = f"from {subject.scale.describe(subject.start)} " * (subject.start > 0)
    horizon = subject.scale.describe_length(float(f"{subject.last.min():.3g}"))
    horizon = f"{subject.name} {horizon}" if subject.scale.kind == "number" else horizon  # the name is its only unit
    signs = result.region_numbers.query("comparison == @position")["difference"] > 0
    crossing = ", an average over hazards that cross" * (signs.nunique() > 1)
    return (
        f"The hazard ratio of {later} to {earlier} is {estimate} ({percent(1 - result.alpha)} interval {low} to {high})"
        f"{crossing}, and its mean time free of the event {span}up to {horizon} is "
        f"{amount} {interval}."
    )


def _region(result: "DistributionTestResult", position: int) -> str:
    """Return the region that stands out most, for its size."""
    table, subject = result.region_numbers.query("comparison == @position"), result.subject
    if table.empty:
        spread = "The difference is not shown to lie in any one part of the range."
        return spread if result.adjusted[position] <= result.alpha and not isinstance(subject, Lifetimes) else ""
    middle = table["baseline"] + table["difference"] / 2
    standing = table["difference"].abs() / np.sqrt(middle * (1 - middle)) + 1e-9 * table["upper"].rank()
    region, (earlier, later) = table.loc[standing.idxmax()], _names(result, position)
    points = 100 * region[["difference", "ci_lower", "ci_upper"]]
    where = _where(result, position, region["lower"], region["upper"])
    shares = f"{region['baseline'] + region['difference']:.1%} against {region['baseline']:.1%}"
    amount, interval = _amount(result, points, " points", ("higher", "lower"))
    if isinstance(subject, Lifetimes):
        curve = subject.curves[result.model.pairs[position][0]]
        inside = np.diff(curve.cdf, prepend=0)[(curve.lower >= region["lower"]) & (curve.lower <= region["upper"])]
        if len(table) == 1 and inside.sum() > MOST_EVENTS * curve.cdf[-1]:
            return ""
        return (
            f"The hazard is shown to be {'higher' if region['difference'] > 0 else 'lower'} in {later} {where}: for "
            f"those who last until then, the risk of the event in that time is {amount} than in {earlier} {interval}, "
            f"at {shares}."
        )
    return f"The share of values {where} is {amount} in {later} than in {earlier} {interval}: {shares}."


def _where(result: "DistributionTestResult", position: int, lower: float, upper: float) -> str:
    subject = result.subject
    show = partial(subject.scale.describe, spread=upper - lower if 0 < upper - lower < np.inf else None)
    if lower == upper:
        return f"at {show(lower)}"
    least, greatest = -np.inf, np.inf
    if isinstance(subject, Values) and not isinstance(subject, AgainstKnown):
        curves = [subject.curves[group] for group in result.model.pairs[position]]
        least, greatest = min(curve.lower[0] for curve in curves), max(curve.upper[-1] for curve in curves)
    if lower <= least and upper < np.inf:
        return f"at or below {show(upper)}"
    return f"at or above {show(lower)}" if upper >= greatest else f"from {show(lower)} to {show(upper)}"
