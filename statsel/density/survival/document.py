"""What summaries and reports say of censored times."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Floats
from statsel.density.survival.bands import normal_radius
from statsel.density.survival.follow_up import FollowUp, round_times
from statsel.density.survival.lifetime import HazardLifetime
from statsel.report.document import Figure, Table
from statsel.report.numbers import format_value
from statsel.report.text import listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

    from statsel.density.survival.result import SurvivalResult

QUARTILES = np.array([0.25, 0.5, 0.75])
UNREACHED = "not reached"
ASSUMPTIONS = (
    "censoring and entry are taken to be independent of the time, and mass past the last observed time is not spread."
)
_AALEN_JOHANSEN = (
    "Aalen, O. O. and Johansen, S. (1978). An empirical transition matrix for non-homogeneous Markov chains based on "
    "censored observations. Scandinavian Journal of Statistics 5."
)
_KAPLAN_MEIER = (
    "Kaplan, E. L. and Meier, P. (1958). Nonparametric estimation from incomplete observations. "
    "Journal of the American Statistical Association 53."
)
_SPLINES = (
    "O'Sullivan, F. (1988). Fast computation of fully automated log-density and log-hazard estimators. "
    "SIAM Journal on Scientific and Statistical Computing 9."
)


def percent(share: Any) -> str:
    """Return a share as a percentage that is rounded neither to none nor to all."""
    digits = 0 if 0.095 <= share < 0.99 else 1 if 0.001 <= share < 0.999 else 2
    return f"{float(share):.{digits if 0 < share != 1 else 0}%}"


def landmark(follow_up: FollowUp) -> float:
    """Return a late round time at which a tenth of the rows, and never just a few, are still at risk."""
    end = min(follow_up.marks[follow_up.at_risk >= follow_up.at_risk.max() / 10][-1], follow_up.thin)
    return float(round_times(end, follow_up.start)[-1]) if end > follow_up.start else follow_up.last


def _time(result: "SurvivalResult", time: float, spread: float | None = None) -> str:
    """Return a time to about three digits, or to those that tell it from others `spread` away."""
    if np.isinf(time):
        return UNREACHED
    digits = 2 - int(np.floor(np.log10(min(time, 10 * (spread or time))))) if time > 0 else 0
    return result.axis.scale.describe(round(float(time), digits))


def _quartiles(result: "SurvivalResult") -> list[list[str]]:
    """Return each quartile and the ends of its 95% interval, as text."""
    estimates = result._quantiles(result.lifetime, QUARTILES)
    low, high = result._limits(None).quantiles(QUARTILES, 0.05)
    rows = np.column_stack([estimates, np.minimum(low, estimates), np.maximum(high, estimates)])
    return [[_time(result, time, row[2] - row[1]) for time in row] for row in rows]


def _span(low: str, high: str) -> str:
    return f"{low} or more" if high == UNREACHED else f"{low} to {high}"


def _plain_median(result: "SurvivalResult") -> str:
    reached = result.follow_up.times[result.follow_up.survival <= 0.5 + 1e-12]
    return result.axis.scale.describe(reached[0], reached[0] or None) if reached.size else UNREACHED


def _incidences(result: "SurvivalResult", times: Floats) -> Floats:
    """Return each cause's incidence and its 95% interval, from Aalen and Johansen's on the scale of the logit."""
    estimates = np.array(result._incidences(times, None))
    plain, errors = result.follow_up.incidence_at(times).swapaxes(0, 1)
    ratio = np.exp(np.minimum(normal_radius(0.05) * errors / np.maximum(plain * (1 - plain), 1e-12), 30))
    low, high = (plain * odds / (1 - plain + plain * odds) for odds in (1 / ratio, ratio))
    high = np.where(plain > 0, high, -np.expm1(np.log(0.025) / np.maximum(result.follow_up.at(times)[2], 1)))
    return np.stack([estimates, np.minimum(low, estimates), np.maximum(high, estimates)], axis=1)


def data_facts(result: "SurvivalResult") -> list[tuple[str, Any]]:
    """Return the events, the median, and what lies past the follow-up."""
    return [
        ("No. events", result.n_events),
        ("No. censored", result.nobs - result.n_events),
        ("Median", _quartiles(result)[1][0]),
        ("Kaplan–Meier median", _plain_median(result)),
        ("Tail mass", result.tail_mass),
    ]


def key_figures(result: "SurvivalResult") -> dict[str, Any]:
    """Return the events and the quartiles, with the median's interval."""
    (lower, _, _), (median, low, high), (upper, _, _) = _quartiles(result)
    return {"events": result.n_events, "25%": lower, "median": median, "95% interval": _span(low, high), "75%": upper}


def tables(result: "SurvivalResult") -> list[Table]:
    """Return the estimate beside Kaplan–Meier at round times, its summaries, and each cause's incidence."""
    seen, scale = result.follow_up, result.axis.scale
    times = round_times(seen.last, seen.start)[int(seen.start > 0) :]
    names, (survival, error, at_risk) = list(map(scale.describe, times)), seen.at(times)
    columns = (
        names,
        np.rint(at_risk).astype(int),
        result.lifetime.sf(times),
        survival,
        error,
        result.lifetime.hazard(times),
    )
    header = [result.axis.name, "at risk", "survival", "Kaplan–Meier", "its std err", f"hazard{scale.density_unit}"]
    end = np.array([landmark(seen)])
    area, (low, high) = result.lifetime.area(end), result._limits(None).area(end, 0.05)
    mean = [_time(result, v[0], (high - low)[0]) for v in (area, np.minimum(low, area), np.maximum(high, area))]
    labels = ("lower quartile", "median", "upper quartile", f"mean up to {scale.describe(end[0])}")
    summaries = [[name, *row] for name, row in zip(labels, [*_quartiles(result), mean], strict=True)]
    found = [
        Table("Survival", header, [list(row) for row in zip(*columns, strict=True)]),
        Table("Time to an event", [result.axis.name, "estimate", "95% lower", "95% upper"], summaries),
    ]
    if len(result.causes) < 2:
        return found
    cells = [
        "{} ({} to {})".format(*map(percent, each))
        for each in _incidences(result, times).T.swapaxes(1, 2).reshape(-1, 3)
    ]
    rows = [[name, *row] for name, row in zip(names, np.reshape(cells, (len(times), -1)).tolist(), strict=True)]
    header = [result.axis.name, *map(str, result.causes)]
    return [Table("Cumulative incidence", header, rows[int(times[0] == 0) :], "With 95% intervals."), *found]


def findings(result: "SurvivalResult") -> list[str]:
    """Return the median time or the incidence of each cause, and survival at a late time."""
    seen, name, show = result.follow_up, result.axis.name, result.axis.scale.describe
    time, counts = np.array([landmark(seen)]), f"{result.n_events:,} events in {result.nobs:,} rows"
    among = f" of those who reach {show(seen.start)}" if seen.start else ""
    share, (low, high) = result.lifetime.sf(time), result._limits(None).survival(time, 0.05, together=False)
    interval = f"{percent(min(low, share)[0])} to {percent(max(high, share)[0])}"
    outlast = (
        f"{percent(share[0])}{among} are still free of the event at {name} {show(time[0])} (95% interval {interval}"
    )
    if len(result.causes) > 1:
        risks = [
            f"{percent(each[0])} for {cause} ({'95% interval ' * (not k)}{percent(each[1])} to {percent(each[2])})"
            for k, (cause, each) in enumerate(zip(result.causes, _incidences(result, time)[..., 0], strict=True))
        ]
        risk = f"By {name} {show(time[0])}, the risk{among} is {listing(risks)}."
        return [risk, f"The other {percent(share[0])} have had none of these events by then ({counts})."]
    median, low_time, high_time = _quartiles(result)[1]
    if median == UNREACHED:
        return [
            f"An estimated {outlast}; {counts}).",
            f"The median is not reached by the last time, {show(seen.last)}.",
        ]
    span = _span(low_time, high_time)
    return [
        f"Half{among} have had the event by {name} {median}, the median (95% interval {span}; {counts}).",
        f"An estimated {outlast}).",
    ]


def findings_together(results: Mapping[str, "SurvivalResult"], grouping: str) -> list[str]:
    """Return each group's survival, or its incidence of each cause, at one time that all are followed to."""
    first = min(results.values(), key=lambda result: landmark(result.follow_up))
    time = np.array([landmark(first.follow_up)])
    when = f"{first.axis.name} {first.axis.scale.describe(time[0])}"
    if any(result.follow_up.start != first.follow_up.start for result in results.values()):
        return [f"{grouping} = {name}: {findings(result)[0]}" for name, result in results.items()]

    def listed(shares: list[Any]) -> str:
        parts = [
            f"{percent(share)} for {name} ({'95% interval ' * (not k)}{percent(low)} to {percent(high)})"
            for k, (name, (share, low, high)) in enumerate(zip(results, shares, strict=True))
        ]
        return listing(parts)

    among = f" among those who reach {first.axis.scale.describe(first.follow_up.start)}" * (first.follow_up.start > 0)
    if len(first.causes) > 1:
        risks = np.array([_incidences(result, time)[..., 0] for result in results.values()])
        return [
            f"By {grouping}, the risk of {cause} by {when}{among} is {listed(list(risks[:, k]))}."
            for k, cause in enumerate(first.causes)
        ]
    at = first.axis.scale.from_number(time)
    shares = [result.tail_probabilities(at).iloc[0].tolist() for result in results.values()]
    return [f"By {grouping}, the share still free of the event at {when}{among} is {listed(shares)}."]


def figures(result: "SurvivalResult") -> list[Figure]:
    """Return the survival function or the incidences, and the hazard beside the density."""

    def side_by_side(canvas: "Canvas") -> None:
        left, right = canvas.subplots(1, 2)
        result.plot_hazard(left)
        result.plot_density(right)

    times = result.lifetime.ppf((1 - result.tail_mass) * np.array([0.1, 0.5, 0.9]))
    pairs = zip(times, result.lifetime.hazard(times), strict=True)
    rates = ", ".join(f"{format_value(rate, 2)} at {_time(result, time)}" for time, rate in pairs)
    curve = "The estimated survival function over Kaplan–Meier's steps, with a 95% band for the whole curve."
    hazard = f"The hazard{' with a 95% band' * (result.counts is not None)}"
    if len(result.causes) > 1:
        curve, hazard = "The estimated incidence of each cause, over Aalen and Johansen's steps.", "Each cause's hazard"
    return [
        Figure(lambda canvas: result.plot(canvas.add_subplot()), curve, findings(result)[0]),
        Figure(
            side_by_side,
            f"{hazard}, while several rows are at risk, and the density of the time to an event.",
            f"The hazard{result.axis.scale.density_unit} is {rates}.",
            (6.4, 2.6),
        ),
    ]


def method_details(result: "SurvivalResult") -> tuple[str, list[str]]:
    """Return how censoring was allowed for."""
    closing = ASSUMPTIONS.capitalize()
    if not isinstance(result.lifetime, HazardLifetime):
        how = "Each event is weighted by its jump in the estimate of Kaplan and Meier (1958)."
        return f"{how} {closing}", [_KAPLAN_MEIER]
    how = (
        "The error is that of the hazard, weighted by the number at risk. The log-hazard is a penalised spline "
        "(O'Sullivan, 1988), averaged by marginal likelihood over scales of time and amounts of smoothing; the "
        "density and the survival function follow from it. Their intervals are built on Kaplan and Meier's (1958)."
    )
    if len(result.causes) < 2:
        return f"{how} {closing}", [_SPLINES, _KAPLAN_MEIER]
    causes = "Each cause has its own hazard, and the intervals of its incidence are those of Aalen and Johansen (1978)."
    return f"{how} {causes} {closing}", [_SPLINES, _KAPLAN_MEIER, _AALEN_JOHANSEN]
