"""What summaries and reports say of censored times."""

from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.density.survival.follow_up import round_times
from statsel.density.survival.lifetime import HazardLifetime
from statsel.report.document import Figure, Table
from statsel.report.numbers import format_value

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

    from statsel.density.survival.result import SurvivalResult

QUARTILES = np.array([0.25, 0.5, 0.75])
UNREACHED = "not reached"
_KAPLAN_MEIER = (
    "Kaplan, E. L. and Meier, P. (1958). Nonparametric estimation from incomplete observations. "
    "Journal of the American Statistical Association 53."
)
_SPLINES = (
    "O'Sullivan, F. (1988). Fast computation of fully automated log-density and log-hazard estimators. "
    "SIAM Journal on Scientific and Statistical Computing 9."
)


def quartiles(result: "SurvivalResult") -> list[str]:
    """Return the quartiles as text."""
    pairs = zip(QUARTILES, result.lifetime.ppf(QUARTILES), strict=True)
    return [UNREACHED if q > 1 - result.tail_mass else result.axis.scale.describe(t, t or None) for q, t in pairs]


def _plain_median(result: "SurvivalResult") -> str:
    reached = result.follow_up.times[result.follow_up.survival <= 0.5 + 1e-12]
    return result.axis.scale.describe(reached[0], reached[0] or None) if reached.size else UNREACHED


def data_facts(result: "SurvivalResult") -> list[tuple[str, Any]]:
    """Return the events, the median, and what lies past the follow-up."""
    return [
        ("No. events", result.n_events),
        ("No. censored", result.nobs - result.n_events),
        ("Median", quartiles(result)[1]),
        ("Kaplan–Meier median", _plain_median(result)),
        ("Tail mass", result.tail_mass),
    ]


def survival_table(result: "SurvivalResult") -> Table:
    """Return the estimate beside Kaplan–Meier at round times."""
    times = round_times(result.follow_up.last)
    survival, error, at_risk = result.follow_up.at(times)
    columns = (
        [result.axis.scale.describe(t) for t in times],
        np.rint(at_risk).astype(int),
        result.lifetime.sf(times),
        survival,
        error,
        result.lifetime.hazard(times),
    )
    hazard = f"hazard{result.axis.scale.density_unit}"
    header = [result.axis.name, "at risk", "survival", "Kaplan–Meier", "its std err", hazard]
    return Table("Survival", header, [list(row) for row in zip(*columns, strict=True)])


def findings(result: "SurvivalResult") -> list[str]:
    """Return the median time, and how the hazard moves."""
    lower, median, upper = quartiles(result)
    name, show = result.axis.name, result.axis.scale.describe
    counts = f"{result.n_events:,} events in {result.nobs:,} rows"
    if median == UNREACHED:
        where = (
            f"The median of {name} is not reached: {result.tail_mass:.0%} outlast the last observed time, "
            f"{show(result.follow_up.last)} ({counts})."
        )
    else:
        spread = f"a quarter of events come by {lower}" + (
            f", and three quarters by {upper}" if upper != UNREACHED else ""
        )
        where = f"The median of {name} is {median} (by Kaplan–Meier, {_plain_median(result)}); {spread} ({counts})."
    times = result.lifetime.ppf((1 - result.tail_mass) * np.array([0.1, 0.5, 0.9]))
    rates = [
        f"{format_value(rate, 2)} at {show(t, t or None)}"
        for t, rate in zip(times, result.lifetime.hazard(times), strict=True)
    ]
    return [where, f"The hazard{result.axis.scale.density_unit} is {rates[0]}, {rates[1]} and {rates[2]}."]


def figures(result: "SurvivalResult") -> list[Figure]:
    """Return the survival function, and the hazard beside the density."""

    def side_by_side(canvas: "Canvas") -> None:
        left, right = canvas.subplots(1, 2)
        result.plot_hazard(left)
        result.plot_density(right)

    where, rates = findings(result)
    caption = "The estimated survival function, over Kaplan–Meier's steps and their pointwise 95% intervals."
    return [
        Figure(lambda canvas: result.plot(canvas.add_subplot()), caption, where),
        Figure(side_by_side, "The hazard, while several rows are at risk, and the density.", rates, (6.4, 2.6)),
    ]


def method_details(result: "SurvivalResult") -> tuple[str, list[str]]:
    """Return how censoring was allowed for."""
    closing = "Censoring is taken to be independent of the time, and mass past the last observed time is not spread."
    if isinstance(result.lifetime, HazardLifetime):
        how = (
            "The error is that of the hazard, weighted by the number at risk. The log-hazard is a penalised spline "
            "(O'Sullivan, 1988), averaged by marginal likelihood over scales of time and amounts of smoothing; the "
            "density and the survival function follow from it, and are shown beside Kaplan and Meier's (1958)."
        )
        return f"{how} {closing}", [_SPLINES, _KAPLAN_MEIER]
    return f"Each event is weighted by its jump in the estimate of Kaplan and Meier (1958). {closing}", [_KAPLAN_MEIER]
