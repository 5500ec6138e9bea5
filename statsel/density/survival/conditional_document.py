"""What summaries and reports say of censored times with covariates."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from statsel.arrays import Floats
from statsel.density.conditional.covariates import Covariate
from statsel.density.conditional.exog import read_exog
from statsel.density.survival.bands import normal_radius
from statsel.density.survival.conditional_hazard import RowLifetimes
from statsel.density.survival.document import ASSUMPTIONS, landmark, percent
from statsel.density.survival.follow_up import round_times
from statsel.errors import StatselError, present
from statsel.options import choice
from statsel.report.document import Figure, Table
from statsel.report.numbers import format_value

if TYPE_CHECKING:
    from statsel.density.survival.conditional_result import ConditionalSurvivalResult

QUOTED = 3  # effects in a sentence
DRAWN_LEVELS = 6
DRAWN_RATIOS = 20
_REFERENCES = [
    "Cox, D. R. (1972). Regression models and life-tables. Journal of the Royal Statistical Society B 34, 187–220.",
    "MacKay, D. J. C. (1992). Bayesian interpolation. Neural Computation 4.",
]
_FORMS = {
    "proportional": "Proportional hazards fit best: there is no clear sign that the effects change with time.",
    "accelerated": "The covariates are best described as speeding time up or slowing it down, so these ratios are "
    "averages over the follow-up.",
    "changing": "The effects appear to change with time, so these ratios are averages over the follow-up.",
}


class Ratio(NamedTuple):
    """A hazard ratio for a change worth quoting, with its 95% interval and its distance from 1 in standard errors."""

    covariate: int
    change: str
    label: str
    cause: str
    values: Floats
    z: float


def quoted_ratios(result: "ConditionalSurvivalResult") -> list[Ratio]:
    """Return the ratios that are known, the clearest first."""
    ratios, found = result.ratios, []
    names, steps = ratios.names(result.covariates), ratios.steps(result.covariates)
    for cause, term in zip(*np.nonzero(np.isfinite(ratios.logs)), strict=True):
        each, level = result.covariates[ratios.covariate[term]], ratios.level[term]
        log, error, step = ratios.logs[cause, term], ratios.errors[cause, term], steps[term]
        if level >= 0:
            change = f"for {each.name} {each.describe(level)} than for {each.describe(each.landmarks[0])}"
            label = names[term]
        elif len(each.landmarks) == 2:
            low, high = map(each.describe, each.landmarks)
            change, label, step = f"for {each.name} {high} than for {low}", f"{each.name}: {high} vs {low}", each.span
        else:
            amount = each.scale.describe_length(step)
            change, label = f"for each increase of {amount} in {each.name}", f"{each.name}, per {amount}"
        values = np.exp(np.clip(step * (log + normal_radius(0.05) * error * np.array([0, -1, 1])), -300, 300))
        name = str(result.causes[cause]) if len(result.causes) > 1 else ""
        found.append(Ratio(int(ratios.covariate[term]), change, label, name, values, abs(log / error)))
    return sorted(found, key=lambda ratio: -ratio.z)


class Profiles(NamedTuple):
    """A few subjects to draw, by name. `title` says what differs among them, and `held` what does not."""

    result: "ConditionalSurvivalResult"
    laws: dict[str, RowLifetimes]
    title: str
    held: str

    @classmethod
    def of(cls, result: "ConditionalSurvivalResult", along: str | None = None, exog: Any = None) -> "Profiles":
        """Vary one covariate, and keep the others as `exog` has them or else typical."""
        covariates, exog = result.covariates, {} if exog is None else exog
        names = [each.name for each in covariates]
        if not isinstance(exog, Mapping):
            raise StatselError(f"exog must be a dict here, as in exog={{{names[0]!r}: ...}}.")
        given = {choice("exog", name, names): values for name, values in exog.items()}
        several = [name for name, values in given.items() if np.size(values) > 1]
        clearest = [names[ratio.covariate] for ratio in quoted_ratios(result)]
        along = choice("along", along or (several + clearest + names)[0], names)
        if set(several) - {along}:
            raise StatselError(f"Only {along!r} can vary in one picture. Give one value of each other covariate.")
        terms, varied = present(result.model.formula).right, names.index(along)
        values = [_shown(each) if each.name == along else np.array(each.typical) for each in covariates]
        for j in map(names.index, given):
            (values[j],) = read_exog({terms[j].name: given[names[j]]}, terms[j : j + 1], covariates[j : j + 1])
        if np.isnan(columns := np.broadcast_arrays(*map(np.ravel, values))).any():
            raise StatselError("exog has a missing value, for which there is no curve. Leave it out.")
        laws = {
            covariates[varied].describe(value): RowLifetimes(result.estimate, [np.array(c[row]) for c in columns])
            for row, value in enumerate(columns[varied].tolist())
        }
        held = [f"{each.name} {each.describe(c[0])}" for each, c in zip(covariates, columns, strict=True)]
        return cls(result, laws, along, ", ".join(held[:varied] + held[varied + 1 :]))

    @classmethod
    def of_groups(cls, results: Mapping[str, "ConditionalSurvivalResult"], title: str) -> "Profiles":
        """Take each group's own typical subject."""
        laws = {
            name: RowLifetimes(result.estimate, [np.array(each.typical) for each in result.covariates])
            for name, result in results.items()
        }
        shortest = min(results.values(), key=lambda result: result.follow_up.thin)
        return cls(shortest, laws, f"{title}, typical subject", "")


def _shown(each: Covariate) -> Floats:
    if each.levels is not None or len(each.landmarks) <= 4:
        return each.landmarks[:DRAWN_LEVELS]
    return np.unique(each.percentiles[[10, 50, 90]] if np.ptp(each.percentiles[[10, 90]]) else each.profile[[0, -1]])


def _effect(ratio: Ratio, *, first: bool) -> str:
    estimate, low, high = (
        format_value(float(value), 2 + (value > 1) + (abs(value - 1) < 0.02)) for value in ratio.values
    )
    size = f"{estimate} times as high" if ratio.values[0] >= 2 else f"{percent(abs(ratio.values[0] - 1))} "
    size += "" if ratio.values[0] >= 2 else "higher" if ratio.values[0] > 1 else "lower"
    change = ratio.change.replace(" than for ", " as for ") if ratio.values[0] >= 2 else ratio.change
    interval = f"hazard ratio {estimate}, 95% interval {low} to {high}" if first else f"{estimate}, {low} to {high}"
    return f"{f'that of {ratio.cause} is ' if ratio.cause and not first else ''}{size} {change} ({interval})"


def findings(result: "ConditionalSurvivalResult") -> list[str]:
    """Return the clearest effects, and the form that won."""
    ratios, counts = quoted_ratios(result), f"{result.n_events:,} events in {result.nobs:,} rows"
    clear = [ratio for ratio in ratios if ratio.z > normal_radius(0.05)]
    form = _FORMS[str(result.selection.tuning["effects"])]
    if not clear:
        return [f"No covariate has a hazard ratio that clearly differs from 1 ({counts}).", form]
    effects = [_effect(ratio, first=not rank) for rank, ratio in enumerate(clear[:QUOTED])]
    listed = "; ".join(effects[:-1]) + ("; and " if len(effects) > 1 else "") + effects[-1]
    subject = f"hazard of {clear[0].cause}" if clear[0].cause else "hazard"
    opening = f"Other covariates being equal, the {subject}" if len(result.covariates) > 1 else f"The {subject}"
    more = f" These are the clearest {QUOTED} of {len(clear)} ratios that differ from 1." if len(clear) > QUOTED else ""
    return [f"{opening} is {listed}.{more}", form]


def tables(result: "ConditionalSurvivalResult") -> list[Table]:
    """Return the hazard ratios, and survival at round times for a few subjects."""
    rows = [
        [", ".join(map(str, term)) if isinstance(term, tuple) else term, *values]
        for term, *values in result.hazard_ratios().itertuples()
    ]
    note = "From Cox's model, each adjusted for the others. A number's ratio is per unit."
    ratios = Table("Hazard ratios", ["term", "ratio", "95% lower", "95% upper", "p-value"], rows, note)
    profiles, seen = Profiles.of(result), result.follow_up
    times = round_times(seen.last, seen.start)[1:]
    columns = [map(result.axis.scale.describe, times), *(law.sf(times) for law in profiles.laws.values())]
    header = [result.axis.name, *(f"{profiles.title} {name}" for name in profiles.laws)]
    rows = [list(row) for row in zip(*columns, strict=True)]
    return [ratios, Table("Survival", header, rows, f"At {profiles.held}." if profiles.held else "")]


def figures(result: "ConditionalSurvivalResult") -> list[Figure]:
    """Return the hazard ratios, and the curves along the covariate with the clearest effect."""
    profiles, time, ratios = Profiles.of(result), landmark(result.follow_up), quoted_ratios(result)
    where = f"by {profiles.title}" + (f", at {profiles.held}" if profiles.held else "")
    shares = ", ".join(f"{percent(law.sf(np.array(time)))} for {name}" for name, law in profiles.laws.items())
    alt = f"Survival at {result.axis.scale.describe(time)} is {shares}."
    what = "cumulative incidence of each cause" if len(result.causes) > 1 else "survival"
    found = [
        Figure(lambda canvas: result.plot(canvas.add_subplot()), f"The estimated {what} {where}.", alt),
        Figure(
            lambda canvas: result.plot_hazard(canvas.add_subplot()), f"The estimated hazard {where}.", alt, (6.4, 2.6)
        ),
    ]
    if not ratios:
        return found
    caption = "Hazard ratios with 95% intervals" + (
        f": the clearest {DRAWN_RATIOS}." if len(ratios) > DRAWN_RATIOS else "."
    )
    size = (6.4, 0.8 + 0.32 * len(ratios[:DRAWN_RATIOS]))
    return [Figure(lambda canvas: result.plot_ratios(canvas.add_subplot()), caption, findings(result)[0], size), *found]


def method_details(result: "ConditionalSurvivalResult") -> tuple[str, list[str]]:
    """Return what competed, and where the ratios come from."""
    how = (
        "The candidates were proportional hazards, accelerated time, and effects that change with time. Each has a "
        "smooth baseline, a smooth curve for each number and products of pairs, all shrunk by marginal likelihood "
        "(MacKay, 1992). The hazard ratios are those of Cox's (1972) model with linear terms and no shrinkage."
    )
    causes = " Each cause has its own hazard." if len(result.causes) > 1 else ""
    return f"{how}{causes} Given the covariates, {ASSUMPTIONS}", _REFERENCES
