"""Right-censored times, binned and ready to fit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from statsel.arrays import Ints
from statsel.binning.base import BinnedData
from statsel.binning.count import bin_univariate, check_support
from statsel.binning.in_memory import copies_in, usable_rows
from statsel.binning.univariate import UnivariateData
from statsel.data.design import Design
from statsel.data.findings import Finding
from statsel.data.formula import Formula, Term
from statsel.data.rows import Census, weight_of
from statsel.data.sample import ArraySample, Chunk
from statsel.data.values import DistinctValues
from statsel.density.common.distribution import Distribution
from statsel.density.common.histogram import PartitionedCurve
from statsel.density.common.problem import ModelProblem, RowWeights, result_fields
from statsel.density.common.settings import Settings
from statsel.density.survival.data import SurvivalData
from statsel.density.survival.follow_up import FollowUp
from statsel.density.survival.lifetime import Lifetime, WeightedLifetime
from statsel.density.survival.result import SurvivalResult
from statsel.density.survival.table import FAMILIES
from statsel.density.survival.terms import SurvTerms, Times
from statsel.density.univariate.families.auto import Auto
from statsel.density.univariate.families.dyadic import Dyadic
from statsel.density.univariate.families.irregular import Irregular
from statsel.density.univariate.families.partition import Partitions
from statsel.density.univariate.families.regular import Regular
from statsel.errors import StatselError, TooLittleData, present
from statsel.recording.axis import Axis
from statsel.recording.findings import FarValues, InDays, Ties
from statsel.selection.family import Family
from statsel.selection.loop import Choice, Fit, choose, splitter

LARGEST_JUMP = 0.8  # of all the mass that the events have
OF_ALL_TIMES = (Ties, FarValues, InDays)  # findings on the events that hold for the censored times too


@dataclass(frozen=True, eq=False)
class SurvivalProblem(ModelProblem):
    """The times and events, and in words the `coding` of the events.

    "auto" smooths the hazard of all the `times`. Other families fit the events, weighted by Kaplan–Meier.
    """

    sample: ArraySample | None
    axis: Axis
    coding: str

    @classmethod
    def settled(cls, design: Design) -> Design:
        formula = design.formula
        return replace(design, formula=replace(formula, right=(), groups=formula.right + formula.groups))

    @classmethod
    def read(cls, design: Design) -> dict[Term, pd.Series]:
        return SurvTerms.of(design.formula).values(design)

    @classmethod
    def of(
        cls, formula: Formula, values: Mapping[Term, pd.Series], weights: RowWeights, settings: Settings
    ) -> "SurvivalProblem":
        """Read the terms of `Surv(time, event) ~ 1`."""
        terms = SurvTerms.of(formula)
        times = Times.of(terms, values)
        if terms.entry or len(times.causes) > 1:
            raise StatselError("Curves with delayed entry or competing risks are not supported.")
        if settings.period is not None:
            raise StatselError("period does not apply to censored times, which are not circular. Leave it out.")
        names, coding = (times.name, terms.event.name if terms.event else "event"), times.coding
        sample = ArraySample(names, (times.scale, times.scale), (times.time, times.event), *weights)
        (axis,) = settings.axes(names[:1], sample.scales[:1])
        return cls(settings, sample, axis, coding).checked()

    @cached_property
    def _counts(self) -> tuple[SurvivalData, UnivariateData]:
        sample, axis, settings = present(self.sample), self.axis, self.settings
        rows, census = usable_rows(sample)
        times = _count_times(rows, census, _check(census, axis, sample.names, self.coding, settings.missing))
        if not self.smooth and (jumps := -np.diff(times.survival, prepend=1)).max() > LARGEST_JUMP * jumps.sum():
            at = axis.scale.describe(times.event_times[jumps.argmax()])
            raise TooLittleData(
                f"Kaplan–Meier puts nearly all its mass at the time {at}, so this family has no density to fit. "
                "Use family='auto', which smooths the hazard."
            )
        weighted = self._weighted_events(times, rows)
        cuts = np.concatenate([family.cuts(axis) for family in settings.families])
        events = bin_univariate(weighted, self._axis_of_events(times), cuts=cuts)
        if (copies := copies_in(usable_rows(weighted)[0], events)) > 1:
            times = replace(times, sum_sq_weights=np.minimum(times.sum_sq_weights * copies, times.weight**2))
        return replace(times, events=events), events

    @property
    def times(self) -> SurvivalData:
        """The counts of all the times."""
        return self._counts[0]

    @property
    def events(self) -> UnivariateData:
        """The counts of the events alone."""
        return self._counts[1]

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
    def binned(self) -> BinnedData:
        """The binned sample on which the families are scored."""
        return self.times if self.smooth else self.events

    @property
    def families(self) -> list[Family]:
        return FAMILIES.adapt(self.settings.families)

    def _weighted_events(self, times: SurvivalData, rows: Chunk) -> ArraySample:
        """Return the rows of events. For a density, each is weighted by its share of the Kaplan–Meier jump."""
        rows = rows.take(rows.columns[1] == 1)
        weights = rows.weights
        if times.censoring_times.size and not self.smooth:
            rows = rows.take(rows.columns[0].argsort())
            factors = np.r_[1, times.survival[:-1]] / np.maximum(times.at_risk(times.weight, times.event_times), 1e-300)
            weights = factors[times.event_times.searchsorted(rows.columns[0])] * (
                1 if weights is None else rows.weights
            )
        return ArraySample((self.axis.name,), (self.axis.scale,), rows.columns[:1], weights, rows.repeats, rows.labels)

    def _axis_of_events(self, times: SurvivalData) -> Axis:
        """Keep the density from zero to the last time. A histogram of uncensored times is left the ordinary one."""
        low, high = self.axis.support
        if self.smooth and np.isfinite(high):
            raise StatselError("A smooth hazard cannot use an upper end. Pass support=(0, None), or another family.")
        histograms = all(isinstance(f, Regular | Irregular | Dyadic | Partitions) for f in self.settings.families)
        given = any(isinstance(family, Partitions) for family in self.settings.families)
        if given or (histograms and not times.censoring_times.size):
            return self.axis
        if times.event_times[0] < times.event_times[-1] - times.event_times[0] or not histograms:
            low = max(low, 0.0)
        if times.survival[-1] > 0 and times.last < 2 * times.event_times[-1]:
            high = times.last
        return replace(self.axis, support=(low, high))

    def _labelled(self, labels: Ints | None) -> tuple[ArraySample | None, Ints | None]:
        """Return the rows that `binned` counts, and their fold labels."""
        if labels is None or self.smooth:
            return self.sample, labels
        events = self._weighted_events(self.times, usable_rows(present(self.sample).labelled(labels))[0])
        return events, events.labels

    def solve(self, fit: Fit) -> SurvivalResult:
        times, events, binned = self.times, self.events, self.binned
        sample, labels = self._labelled(fit.labels)
        choice = choose(self.families, binned, fit, splitter(replace(fit, labels=labels), binned, sample))
        lifetime, follow_up = self._lifetime(choice), FollowUp.of(times)
        found = [str(finding) for finding in events.findings if isinstance(finding, OF_ALL_TIMES)]
        notes = [self.coding, *times.notes, *found, *follow_up.remarks(lifetime, self.axis), *choice.selection.notes]
        fields = result_fields(fit, times, choice)
        fields.update(notes=tuple(notes), size=binned.n_eff)
        return SurvivalResult(
            **fields,
            axis=self.axis,
            lifetime=lifetime,
            follow_up=follow_up,
            n_events=events.nobs,
        )

    def _lifetime(self, choice: Choice) -> Lifetime:
        times, events, estimate = self.times, self.events, choice.estimate()
        if isinstance(estimate, Lifetime):
            return estimate
        rates = None
        if isinstance(estimate, PartitionedCurve):
            edges = np.maximum(estimate.edges, 0)
            continuous = np.r_[~np.isin(times.event_times, events.atoms), np.ones(len(times.censoring_times))]
            seen, exposure = (
                times.exposures(times.weight * continuous, edges)[0],
                times.exposures(times.weight, edges)[1],
            )
            rates = np.divide(seen, exposure, out=np.full(len(seen), np.nan), where=exposure > 0)
        within = Distribution(estimate, events.atoms, events.atom_shares)
        return WeightedLifetime(within, float(times.survival[-1]), rates)


def _check(census: Census, axis: Axis, names: tuple[str, ...], coding: str, missing: str) -> list[Finding]:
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
    findings = replace(census, low=(census.low[0], 0), high=(census.high[0], 1)).check(names, missing)
    check_support(axis, census.low[0], census.high[0])
    return findings


def _count_times(rows: Chunk, census: Census, findings: list[Finding]) -> SurvivalData:
    event_times, censoring_times = (DistinctValues.of(rows.take(rows.columns[1] == code)) for code in (1, 0))
    if len(event_times.values) < 2:
        raise TooLittleData("Events occur at only one time, too few to show a density. Supply more data.")
    sums = np.concatenate([event_times.sums, censoring_times.sums], axis=1)
    total = weight_of(sums).sum()
    return SurvivalData(
        weight=weight_of(sums) / total,
        sum_sq_weights=sums[-1] / total**2,
        count=sums[0],
        nobs=census.rows,
        n_dropped=census.missing,
        findings=tuple(findings),
        event_times=event_times.values,
        censoring_times=censoring_times.values,
    )
