"""Censored times in groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.binning.in_memory import usable_rows
from statsel.comparison.arms import WELL_OBSERVED, Arm
from statsel.comparison.curves import Curve, Estimate, difference, discount, share_interval
from statsel.comparison.log_rank import Pooled, RiskSetDraws, score_flips
from statsel.comparison.reading import WEIGHTS, cluster_numbers, groups_of
from statsel.comparison.regions import Region
from statsel.comparison.resampling import Resampler
from statsel.comparison.subject import Pair, Subject, cluster_notes, empty_groups, refuse_missing
from statsel.data.codes import repeated_far_values
from statsel.data.columns import Labels, rows_by_label
from statsel.data.design import Design
from statsel.data.findings import Dropped, Weightless
from statsel.data.rows import weighting
from statsel.data.sample import ArraySample, Chunk
from statsel.density.reading import row_weights
from statsel.density.survival.terms import SurvTerms, Times
from statsel.errors import StatselError, TooLittleData, present

LEAST_WEIGHT = 1e-7  # of a row beside its group's heaviest, and of that beside the heaviest of all


@dataclass(frozen=True, eq=False, kw_only=True)
class Lifetimes(Subject):
    """Each group's rows, and what outlives them in a saved file.

    Attributes
    ----------
    curves, events, last
        Each group's Kaplan–Meier curve, its number of events and its last time.
    start
        The time from which the curves run: zero, or with delayed entry the first at which every group is observed.
    """

    arms: list[Arm] | None
    curves: list[Curve]
    events: Floats
    last: Floats
    start: float
    surveyed: bool

    SIGN_IS_SHOWN = False  # the tests are of hazards, and the differences are in risk

    @classmethod
    def of(cls, design: Design, options: Mapping[str, Any]) -> "Lifetimes":
        """Read `Surv(...) ~ group`."""
        terms, groups = SurvTerms.of(design.formula), groups_of(design)
        times = Times.of(terms, terms.values(design))
        assert groups is not None
        if len(times.causes) > 1 and terms.event:
            raise StatselError(
                f"{terms.event.name!r} holds competing risks, which DistributionTest does not compare. To compare the "
                f"time to the first event of any cause, write {terms.event.text} != and the code for censoring. "
                "DensitySelection gives each cause's cumulative incidence by group."
            )
        clusters = None if options["cluster"] is None else cluster_numbers(design.option("cluster", options["cluster"]))
        group = np.where(groups.codes < 0, np.nan, groups.codes)
        columns = tuple(c for c in (times.time, times.event, group, times.entry, clusters) if c is not None)
        sample = ArraySample((), (), columns, *row_weights(design.option, *(options[name] for name in WEIGHTS)))
        rows, census = usable_rows(sample)
        dropped = max(census.missing - times.instant, 0)
        refuse_missing(dropped, options["missing"])
        if not rows.columns[1].any():
            raise TooLittleData(
                f"None of the {census.rows:,} usable rows has an event, so there is nothing to compare. {times.coding} "
                "Check that coding, or follow the subjects for longer."
            )
        if rows.weights is not None:
            rows = rows._replace(weights=_conditioned(rows.weights, rows.columns[2].astype(np.intp)))
        members = rows_by_label(Labels("", rows.columns[2].astype(np.intp), groups.levels))
        arms = [_arm(rows.take(own), times.entry is not None, clusters is not None) for own in members if len(own)]
        n_eff = sum(arm.totals.sum() ** 2 / max(arm.totals @ arm.weights, 1e-300) for arm in arms)
        findings = [found for found in (Dropped(dropped), Weightless(census.weightless)) if found.rows]
        findings += weighting(census.rows, n_eff)  # type: ignore[arg-type]
        findings += repeated_far_values([times.name], rows.columns[0][:, None], {0: times.scale})  # type: ignore[arg-type]
        used = [len(own) > 0 for own in members]
        notes = [times.coding, *map(str, findings), *empty_groups(groups.levels, used)]
        if times.instant:
            notes.append(f"Rows that leave as they enter were never at risk, and {times.instant:,} were dropped.")
        n_clusters = None if clusters is None else len(np.unique(rows.columns[-1]))
        if n_clusters:
            notes += cluster_notes(n_clusters, np.array([len(np.unique(arm.cluster)) for arm in arms]))  # type: ignore[arg-type]
        if start := max(map(_first_observed, arms)):
            notes.append(
                f"With delayed entry, the curves, quantiles and restricted means are of those who last to "
                f"{times.scale.describe(start)}, from when every group is well observed. The tests use all times."
            )
        surveyed = clusters is not None or (rows.weights is not None and bool(np.ptp(rows.weights)))
        arms = arms if surveyed else [replace(arm, weights=np.ones(len(arm.time))) for arm in arms]
        return cls(
            name=times.name,
            scale=times.scale,
            grouping=groups.name,
            levels=[level for level, kept in zip(groups.levels, used, strict=True) if kept],
            sizes=np.array([arm.repeats.sum() for arm in arms]),
            n_dropped=dropped + times.instant,
            n_clusters=n_clusters,
            notes=tuple(notes),
            data_hash=sample.digest(),
            arms=arms,
            curves=[arm.curve(start) for arm in arms],
            events=np.array([arm.repeats @ arm.event for arm in arms]),
            last=np.array([arm.time[-1] for arm in arms]),
            start=start,
            surveyed=surveyed,
        )

    @property
    def calibration(self) -> str:
        return "sign flips" if self.surveyed else "risk sets"

    def resampler(self, groups: Sequence[int], rng: np.random.Generator) -> Resampler | None:
        arms = [present(self.arms)[group] for group in groups]
        if not len((pooled := Pooled.of(arms)).times):
            return None
        return score_flips(arms, pooled, rng) if self.surveyed else RiskSetDraws(arms, pooled)

    def shares(self, pair: Pair, region: Region) -> tuple[Estimate, Estimate]:
        """Return the risks of the event in a region, for those who last until it."""

        def share(arm: Arm) -> Estimate:
            risk, size = arm.risk(region.lower, region.upper)
            return share_interval(risk, size * discount(region.z, arm.df), region.z)

        return share(present(self.arms)[pair[0]]), share(present(self.arms)[pair[1]])

    def quantile_differences(self, pair: Pair, q: Floats, z: float) -> Estimate:
        return difference(*(self.curves[group].quantiles(q, z) for group in pair[::-1]))


def _conditioned(weights: Floats, group: Ints) -> Floats:
    """Return weights of mean 1. Those that risk sets would lose in rounding error are raised, and stay negligible."""
    largest = np.zeros(group.max() + 1)
    np.maximum.at(largest, group, weights)
    within, between = weights / largest[group], (largest / largest.max())[group]
    weights = np.maximum(within, LEAST_WEIGHT) * np.maximum(between, LEAST_WEIGHT)
    return np.asarray(weights / weights.mean())


def _arm(rows: Chunk, delayed: bool, clustered: bool) -> Arm:
    """Return one group's rows, in an order that does not depend on the one given."""
    extras = [values for values in (rows.weights, rows.repeats) if values is not None]
    rows = rows.take(np.lexsort([*extras, *rows.columns[::-1]]) if extras else rows.columns[0].argsort())
    weights, repeats = (np.ones(len(rows.columns[0])) if v is None else v for v in (rows.weights, rows.repeats))
    entry, cluster = rows.columns[3] if delayed else None, rows.columns[-1].astype(np.intp) if clustered else None
    return Arm(rows.columns[0], rows.columns[1] > 0, entry, weights, repeats, cluster)


def _first_observed(arm: Arm) -> float:
    """Return the time after which a group first has a fair number at risk."""
    if arm.entry is None:
        return 0.0
    entries = np.unique(arm.entry)
    at_risk = replace(arm, weights=np.ones(len(arm.time))).table(np.nextafter(entries, np.inf))[0]
    return float(entries[np.argmax(at_risk >= min(WELL_OBSERVED, at_risk.max() / 2))])
