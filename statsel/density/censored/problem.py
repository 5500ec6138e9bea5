"""Right-censored times, tallied and ready to fit."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from statsel.arrays import Floats, Ints
from statsel.criteria.paths import Path
from statsel.data.columns import numeric_column
from statsel.data.formula import Formula, Term
from statsel.data.sample import ArraySample, Chunk
from statsel.density.censored.events import read_events
from statsel.density.censored.follow_up import FollowUp
from statsel.density.censored.result import CensoredResult
from statsel.density.problem import Choice, Fit, Problem, RowWeights, choose, splitter
from statsel.density.settings import Settings
from statsel.errors import StatselError, TooLittleData
from statsel.estimates.distribution import Distribution
from statsel.estimates.histogram import PartitionedCurve
from statsel.estimates.lifetime import Lifetime, WeightedLifetime
from statsel.families import Auto, Dyadic, Irregular, Partitions, Regular
from statsel.families.base import Family, Request
from statsel.families.hazard import HazardPath
from statsel.results.storable import RAW, present, storable
from statsel.tally.base import Tally
from statsel.tally.censored import CensoredTally
from statsel.tally.count import check_support, count_line
from statsel.tally.line import Axis, LineTally
from statsel.tally.rows import Census, weight_of
from statsel.tally.values import Values
from statsel.tally.whole import copies_in, usable_rows

LARGEST_JUMP = 0.8  # of all the mass that the events have
_KEPT_NOTES = ("Values ", "Counts vary", "Far outliers", "Duplicated rows", "per day")  # true of all the times


@dataclass(frozen=True, eq=False)
class _Hazard(Family):
    """What "auto" means for censored times, whose events have the tally `events`."""

    events: LineTally

    def path(self, tally: Tally, request: Request) -> Path:
        assert isinstance(tally, CensoredTally)
        return HazardPath(tally, self.events)


@storable("censored-problem")
@dataclass(frozen=True, eq=False)
class CensoredProblem(Problem):
    """The times and events, their tally, and the tally of the `events` alone.

    "auto" smooths the hazard of all the `times`. Other families fit the events, weighted by Kaplan–Meier.
    """

    settings: Settings
    axis: Axis
    coding: str
    sample: ArraySample | None = field(metadata=RAW)
    times: CensoredTally | None = field(metadata=RAW)
    events: LineTally | None = field(metadata=RAW)

    @classmethod
    def of(
        cls, formula: Formula, values: Mapping[Term, pd.Series], weights: RowWeights, settings: Settings
    ) -> "CensoredProblem":
        """Read the terms of `Surv(time, event) ~ 1`."""
        time, *event = _arguments(formula)
        column = numeric_column(values[time], time.name)
        if column.scale.kind == "date" or column.scale.origin:
            raise StatselError(
                f"{time.name!r} holds points in time, and Surv needs lengths of time. Subtract each start, "
                f"as in Surv(I({time.text} - start), event)."
            )
        if settings.period is not None:
            raise StatselError("period does not apply to censored times, which are not circular. Leave it out.")
        happened: Floats = np.ones(len(column.values))
        coding = "Every time is taken as an event, as Surv has no second argument."
        if event:
            happened, words = read_events(values[event[0]], event[0].name)
            coding = f"In {event[0].name}, {words}."
        names = (time.name, event[0].name if event else "event")
        sample = ArraySample(names, (column.scale, column.scale), (column.values, happened), *weights)
        (axis,) = settings.axes(names[:1], sample.scales[:1])
        rows, census = usable_rows(sample)
        times = _count_times(rows, census, _check(census, axis, names, coding, settings.missing))
        problem = cls(settings, axis, coding, sample, times, None)
        if not problem.smooth and (jumps := -np.diff(times.survival, prepend=1)).max() > LARGEST_JUMP * jumps.sum():
            at = axis.scale.describe(times.ended[jumps.argmax()])
            raise TooLittleData(
                f"Kaplan–Meier puts nearly all its mass at the time {at}, so this family has no density to fit. "
                "Use family='auto', which smooths the hazard."
            )
        weighted = problem._weighted_events(rows)
        cuts = np.concatenate([family.cuts(axis) for family in settings.families])
        events = count_line(weighted, problem._axis_of_events(), cuts=cuts)
        if (copies := copies_in(usable_rows(weighted)[0], events)) > 1:
            times = replace(times, square=np.minimum(times.square * copies, times.weight**2))
        return replace(problem, times=times, events=events)

    @property
    def rows(self) -> int:
        return present(self.sample).rows

    @property
    def smooth(self) -> bool:
        """Whether the hazard is estimated, rather than the density."""
        automatic = [isinstance(family, Auto) for family in self.settings.families]
        if any(automatic) and not all(automatic):
            raise StatselError(
                "For censored times 'auto' is scored on the hazard and other families on the density, so they cannot "
                "compete. Fit them one at a time."
            )
        return automatic[0]

    @property
    def tally(self) -> Tally | None:
        """The tally on which the families are scored."""
        return self.times if self.smooth else self.events

    @property
    def families(self) -> tuple[Family, ...]:
        """The families, as they apply to `tally`."""
        return (_Hazard(present(self.events)),) if self.smooth else self.settings.families

    def _weighted_events(self, rows: Chunk) -> ArraySample:
        """Return the rows of events. For a density, each is weighted by its share of the Kaplan–Meier jump."""
        times, rows = present(self.times), rows.take(rows.columns[1] == 1)
        weights = rows.weights
        if times.lost.size and not self.smooth:
            rows = rows.take(rows.columns[0].argsort())
            factors = np.r_[1, times.survival[:-1]] / np.maximum(times.at_risk(times.weight, times.ended), 1e-300)
            weights = factors[times.ended.searchsorted(rows.columns[0])] * (1 if weights is None else rows.weights)
        return ArraySample((self.axis.name,), (self.axis.scale,), rows.columns[:1], weights, rows.repeats, rows.labels)

    def _axis_of_events(self) -> Axis:
        """Keep the density from zero to the last time. A histogram of uncensored times is left the ordinary one."""
        times, (low, high) = present(self.times), self.axis.support
        if self.smooth and np.isfinite(high):
            raise StatselError("A smooth hazard cannot use an upper end. Pass support=(0, None), or another family.")
        histograms = all(isinstance(f, Regular | Irregular | Dyadic | Partitions) for f in self.settings.families)
        given = any(isinstance(family, Partitions) for family in self.settings.families)
        if given or (histograms and not times.lost.size):
            return self.axis
        if times.ended[0] < times.ended[-1] - times.ended[0] or not histograms:
            low = max(low, 0.0)
        if times.survival[-1] > 0 and times.last < 2 * times.ended[-1]:
            high = times.last
        return replace(self.axis, support=(low, high))

    def _labelled(self, labels: Ints | None) -> tuple[ArraySample | None, Ints | None]:
        """Return the rows that `tally` counts, and their fold labels."""
        if labels is None or self.smooth:
            return self.sample, labels
        events = self._weighted_events(usable_rows(present(self.sample).labelled(labels))[0])
        return events, events.labels

    def solve(self, fit: Fit) -> CensoredResult:
        times, events, tally = present(self.times), present(self.events), present(self.tally)
        sample, labels = self._labelled(fit.labels)
        choice = choose(self.families, tally, fit, splitter(replace(fit, labels=labels), tally, sample))
        lifetime, follow_up = self._lifetime(choice), FollowUp.of(times)
        found = [note for note in events.notes if any(words in note for words in _KEPT_NOTES)]
        notes = [self.coding, *times.notes, *found, *follow_up.remarks(lifetime, self.axis), *choice.selection.notes]
        return CensoredResult(
            **fit.record,
            nobs=times.nobs,
            n_dropped=times.n_dropped,
            notes=tuple(notes),
            selection=choice.selection,
            requests=choice.requests,
            size=tally.size,
            axis=self.axis,
            lifetime=lifetime,
            follow_up=follow_up,
            n_events=events.nobs,
        )

    def _lifetime(self, choice: Choice) -> Lifetime:
        times, events, estimate = present(self.times), present(self.events), choice.estimate()
        if isinstance(estimate, Lifetime):
            return estimate
        rates = None
        if isinstance(estimate, PartitionedCurve):
            edges = np.maximum(estimate.edges, 0)
            continuous = np.r_[~np.isin(times.ended, events.atoms), np.ones(len(times.lost))]
            seen, exposure = (
                times.exposures(times.weight * continuous, edges)[0],
                times.exposures(times.weight, edges)[1],
            )
            rates = np.divide(seen, exposure, out=np.full(len(seen), np.nan), where=exposure > 0)
        within = Distribution(estimate, events.atoms, events.atom_shares)
        return WeightedLifetime(within, float(times.survival[-1]), rates)


def _arguments(formula: Formula) -> list[Term]:
    surv = next(term for term in formula.left if term.function == "Surv")
    if formula.right:
        groups = " + ".join(term.text for term in (*formula.right, *formula.groups))
        raise StatselError(f"Censored times are fitted group by group. Write '{surv.text} ~ 1 | {groups}'.")
    if len(formula.left) > 1 or len(surv.arguments) not in (1, 2):
        raise StatselError(
            f"{formula.text!r} cannot be fitted: only right censoring is supported, without delayed entry. "
            "Write 'Surv(time, event) ~ 1'."
        )
    return surv.arguments


def _check(census: Census, axis: Axis, names: tuple[str, str], coding: str, missing: str) -> list[str]:
    if census.low[0] < 0:
        raise StatselError(
            f"{axis.name!r} holds the negative time {axis.scale.describe(census.low[0])}. Times count from zero; "
            "correct those rows, or mark them as missing."
        )
    if census.high[1] == 0 and not (census.missing and missing == "raise"):
        raise TooLittleData(
            f"All {census.rows:,} times are censored, so they show no distribution. {coding} Check that coding of "
            f"{names[1]!r}, or follow the subjects for longer."
        )
    notes = replace(census, low=(census.low[0], 0), high=(census.high[0], 1)).check(names, missing)
    check_support(axis, census.low[0], census.high[0])
    return notes


def _count_times(rows: Chunk, census: Census, notes: list[str]) -> CensoredTally:
    ended, lost = (Values.of(rows.take(rows.columns[1] == code)) for code in (1, 0))
    if len(ended.values) < 2:
        raise TooLittleData("Events occur at only one time, too few to show a density. Supply more data.")
    sums = np.concatenate([ended.sums, lost.sums], axis=1)
    total = weight_of(sums).sum()
    return CensoredTally(
        weight=weight_of(sums) / total,
        square=sums[-1] / total**2,
        count=sums[0],
        nobs=census.rows,
        n_dropped=census.missing,
        notes=tuple(notes),
        ended=ended.values,
        lost=lost.values,
    )
