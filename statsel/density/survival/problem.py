"""Censored times, binned and ready to fit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, cast

import numpy as np
import pandas as pd

from statsel import limits
from statsel.arrays import Ints
from statsel.binning.base import BinnedData
from statsel.binning.count import bin_univariate, check_support
from statsel.binning.in_memory import usable_rows
from statsel.data.codes import repeated_far_values
from statsel.data.columns import holds_labels
from statsel.data.design import Design
from statsel.data.findings import Constant, Finding
from statsel.data.formula import Formula, Term
from statsel.data.rows import Census, sum_by_cell, total_weight, weight_of, weighting
from statsel.data.sample import ArraySample, Chunk
from statsel.density.common.problem import ModelProblem, RowWeights, result_fields
from statsel.density.common.settings import Settings
from statsel.density.conditional.covariates import Covariate, read_covariate
from statsel.density.conditional.exog import Reach
from statsel.density.survival.bands import HazardCounts
from statsel.density.survival.bins import Bins
from statsel.density.survival.conditional_result import ConditionalSurvivalResult
from statsel.density.survival.data import SurvivalData, distinct_rows
from statsel.density.survival.effects import Effects
from statsel.density.survival.findings import NeverAtRisk, WholePeriods
from statsel.density.survival.follow_up import FollowUp
from statsel.density.survival.hazard import HazardPath
from statsel.density.survival.periods import Spells
from statsel.density.survival.ratios import HazardRatios
from statsel.density.survival.regression import RegressionPath
from statsel.density.survival.result import SurvivalResult
from statsel.density.survival.terms import SurvTerms, Times
from statsel.density.survival.weighted import axis_of_events, weighted_events, weighted_lifetime
from statsel.density.univariate.families.auto import Auto
from statsel.errors import StatselError, TooLittleData, present
from statsel.recording.axis import Axis
from statsel.recording.findings import FarValues, Heaping, InDays, Overdispersion, Rounding, UnevenRounding
from statsel.selection.family import Family, PathBuilder
from statsel.selection.loop import Fit, choose, splitter

if TYPE_CHECKING:
    from statsel.density.conditional.data import ConditionalData

MOST_GROUP_CODES = 10  # a number with more values is a covariate
LEAST_SHARE = 1e-60  # of a row, so that products of a few never vanish
NOTED_PERIOD = 0.01  # of the median time of an event; how a shorter period is read makes no difference
THINNING = 3  # of the bins, with covariates, since every row is then taken in every bin
OF_ALL_TIMES = (
    Rounding,
    Heaping,
    UnevenRounding,
    FarValues,
    InDays,
)  # findings on the events that hold for the censored times too


@dataclass(frozen=True, eq=False)
class SurvivalProblem(ModelProblem):
    """The times, the events, the entries if they are `delayed`, and any covariates, whose categories are `levels`.

    "auto" smooths the hazard of all the `times`. Other families fit the events, weighted by Kaplan–Meier.
    `coding`, `causes` and `instant` are as in `Times`.
    """

    sample: ArraySample | None
    axis: Axis
    coding: str
    causes: tuple[Any, ...] = ()
    delayed: bool = False
    instant: int = 0
    levels: tuple[list[Any] | None, ...] = ()

    MOST_VARIABLES: ClassVar[int] = limits.CONDITIONING_VARIABLES + 1

    @classmethod
    def settled(cls, design: Design) -> Design:
        """Take the right side as groups, as R's survfit does, unless it has a number with many values."""
        formula = design.formula
        columns = (design.values(term) for term in formula.right)
        if any(not holds_labels(values) and values.nunique() > MOST_GROUP_CODES for values in columns):
            return design
        return replace(design, formula=replace(formula, right=(), groups=formula.right + formula.groups))

    @classmethod
    def read(cls, design: Design) -> dict[Term, pd.Series]:
        return {term: design.values(term) for term in design.formula.right} | SurvTerms.of(design.formula).values(
            design
        )

    @classmethod
    def of(
        cls, formula: Formula, values: Mapping[Term, pd.Series], weights: RowWeights, settings: Settings
    ) -> "SurvivalProblem":
        """Read the terms of `Surv(entry, time, event) ~ x1 + x2`."""
        if settings.period is not None:
            raise StatselError("period does not apply to censored times, which are not circular. Leave it out.")
        terms = SurvTerms.of(formula)
        times, read = (
            Times.of(terms, values, weights.repeats),
            [read_covariate(values[term], term.name) for term in formula.right],
        )
        own = [times.time, times.event] + ([] if times.entry is None else [times.entry])
        names = [term.name if term else "event" for term in (*terms[: len(own)], *formula.right)]
        scales = [times.scale] * len(own) + [scale for _, scale, _ in read]
        columns = own + [np.array(column) for column, _, _ in read]
        copied = (None if extra is None else np.array(extra) for extra in weights)
        sample = ArraySample(tuple(names), tuple(scales), tuple(columns), *copied)
        (axis,), levels = settings.axes(names[:1], scales[:1]), tuple(levels for _, _, levels in read)
        delayed = times.entry is not None
        return cls(settings, sample, axis, times.coding, times.causes, delayed, times.instant, levels).checked()

    @cached_property
    def smooth(self) -> bool:
        """Whether the hazard is estimated, rather than the density."""
        automatic = [isinstance(family, Auto) for family in self.settings.families]
        if not all(automatic) and (self.delayed or self.levels or len(self.causes) > 1):
            raise StatselError("Covariates, delayed entry and competing risks need family='auto'. Leave family out.")
        if any(automatic) and not all(automatic):
            raise StatselError(
                "For censored times 'auto' is scored on the hazard and other families on the density, so they cannot "
                "compete. Fit them one at a time."
            )
        if self.axis.discrete and not automatic[0]:
            raise StatselError("Censored times in whole periods need family='auto'. Leave family out.")
        if automatic[0] and np.isfinite(self.axis.support[1]):
            raise StatselError("A smooth hazard cannot use an upper end. Pass support=(0, None), or another family.")
        return automatic[0]

    @cached_property
    def times(self) -> SurvivalData:
        """The counts of all the times, and of the events alone."""
        rows, census = usable_rows(present(self.sample))
        times, families = self._count(rows, census), self.settings.families
        sample, cuts = self._events(times, rows), np.concatenate([family.cuts(self.axis) for family in families])
        axis = replace(self.axis, support=(max(self.axis.support[0], 0.0), np.inf))
        events = bin_univariate(sample, axis if self.smooth else axis_of_events(times, self.axis, families), cuts=cuts)
        squares = np.minimum(times.sum_sq_weights * events.copies, times.weight**2)
        return replace(times, sum_sq_weights=squares, events=events)

    def _count(self, rows: Chunk, census: Census) -> SurvivalData:
        sample, first = present(self.sample), 2 + self.delayed
        findings = self._check(census)
        kept, cell = distinct_rows(rows.columns)
        sums, columns = sum_by_cell(rows, cell, len(kept)), [column[kept] for column in rows.columns]
        if np.ptp(columns[0][columns[1] > 0]) == 0:
            raise TooLittleData("Events occur at only one time, too few to show a density. Supply more data.")
        described = zip(sample.names[first:], sample.scales[first:], self.levels, columns[first:], strict=True)
        covariates, total = tuple(Covariate.of(*each) for each in described), total_weight(weight_of(sums))
        findings += [Constant(each.name) for each in covariates if not each.span]
        for j in (0, *(first + j for j, levels in enumerate(self.levels) if levels is None)):
            findings += repeated_far_values(sample.names[j : j + 1], rows.columns[j][:, None], {0: sample.scales[j]})
        squares = np.maximum(sums[-1] / total**2, LEAST_SHARE**2)
        return SurvivalData(
            weight=np.maximum(weight_of(sums) / total, LEAST_SHARE),
            sum_sq_weights=squares,
            survey_squares=squares if rows.weights is not None and np.ptp(rows.weights) else None,
            count=sums[0].astype(float),
            nobs=census.rows,
            n_dropped=census.missing,
            findings=(*findings, *(weighting(census.rows, total**2 / sums[-1].sum()) if len(sums) > 1 else ())),
            time=columns[0],
            cause=columns[1].astype(np.intp),
            entry=columns[2] if self.delayed else None,
            start=float(columns[2].min()) if self.delayed else max(self.axis.support[0], 0.0),
            causes=max(len(self.causes), 1),
            x=tuple(columns[first:]),
            covariates=covariates,
        )

    def _check(self, census: Census) -> list[Finding]:
        names, missing = present(self.sample).names, self.settings.missing
        census = replace(census, missing=census.missing - self.instant)
        if census.high[1] == 0 and not (census.missing and missing == "raise"):
            raise TooLittleData(
                f"All {census.rows:,} times are censored, so they show no distribution. {self.coding} Check that "
                f"coding of {names[1]!r}, or follow the subjects for longer."
            )
        # Only the time must vary.
        ranges = [
            (low, high) if low != high or not j else (0, 1)
            for j, (low, high) in enumerate(zip(census.low, census.high, strict=True))
        ]
        findings = replace(census, low=tuple(low for low, _ in ranges), high=tuple(high for _, high in ranges)).check(
            names, missing
        )
        check_support(self.axis, census.low[0], census.high[0])
        return findings + ([NeverAtRisk(self.instant)] if self.instant else [])

    def _events(self, times: SurvivalData, rows: Chunk) -> ArraySample:
        events = rows._replace(columns=rows.columns[:1]).take(rows.columns[1] > 0)
        events = events if self.smooth else weighted_events(times, events, self.axis)
        return ArraySample((self.axis.name,), (self.axis.scale,), *events)

    @cached_property
    def _ratios(self) -> tuple[HazardRatios, Any]:
        return HazardRatios.of(self.times)

    @cached_property
    def bins(self) -> Bins:
        """The bins in which the hazard is fitted."""
        if not self.levels:
            return Bins(self.times, Spells.of(self.times))
        Effects.unscaled(
            self.times.covariates, len(self.times.time), n_events=0
        )  # refuses before Cox's model is fitted
        return Bins(self.times, Spells.of(self.times, self._ratios[1]), THINNING)

    @property
    def binned(self) -> BinnedData:
        """The binned sample on which the families are scored."""
        return self.times if self.smooth else present(self.times.events)

    @property
    def families(self) -> list[Family]:
        if not self.smooth:
            return list(self.settings.families)
        return [PathBuilder(lambda times, request: (RegressionPath if self.levels else HazardPath)(self.bins))]

    def _labelled(self, labels: Ints | None) -> tuple[ArraySample | None, Ints | None]:
        """Return the rows as `binned` locates them, and their fold labels."""
        if labels is None:
            return None, None
        rows = usable_rows(present(self.sample).labelled(labels))[0]
        cells = distinct_rows(rows.columns)[1].astype(float)
        sample = (
            ArraySample(("cell",), (self.axis.scale,), (cells,), *rows[1:])
            if self.smooth
            else self._events(self.times, rows)
        )
        return sample, sample.labels

    def _recorded(self) -> list[Finding]:
        """Return what was found in the events' times, as far as the fit acts on it."""
        events, ends = present(self.times.events), self.bins.spells.periods.ends
        used = (*OF_ALL_TIMES, Overdispersion) if events.copies > 1 or not self.smooth else OF_ALL_TIMES
        found: list[Finding] = [finding for finding in events.findings if isinstance(finding, used)]
        if not (self.smooth and ends):
            return found
        found = [finding for finding in found if not isinstance(finding, Rounding)]
        coarse = np.diff(ends.values).max() > NOTED_PERIOD * np.median(self.bins.quantiles)
        return [*found, WholePeriods(self.axis, ends)] if coarse else found

    def solve(self, fit: Fit) -> SurvivalResult | ConditionalSurvivalResult:
        times, events, binned = self.times, present(self.times.events), self.binned
        sample, labels = self._labelled(fit.labels)
        choice = choose(self.families, binned, fit, splitter(replace(fit, labels=labels), binned, sample))
        estimate, follow_up = choice.estimate(), FollowUp.of(self.bins.spells.periods)
        found = self._recorded()
        notes = [
            self.coding,
            *times.notes,
            *map(str, found),
            *(follow_up.entry_remarks(self.axis) if self.delayed else []),
        ]
        fields = result_fields(fit, times, choice)
        fields |= {"size": binned.n_eff, "notes": (*notes, *choice.selection.notes)}
        fields |= {"axis": self.axis, "follow_up": follow_up, "n_events": events.nobs, "causes": self.causes}
        if self.levels:
            reach = Reach.of(cast("ConditionalData", times))  # which needs only the covariates and their values
            return ConditionalSurvivalResult(**fields, estimate=estimate, reach=reach, ratios=self._ratios[0])
        lifetime = estimate.lifetime() if self.smooth else weighted_lifetime(times, estimate)
        fields["notes"] += tuple(follow_up.remarks(lifetime, self.axis))
        by_cause = estimate if times.causes > 1 else None
        return SurvivalResult(**fields, lifetime=lifetime, by_cause=by_cause, counts=HazardCounts.of(self.bins))
