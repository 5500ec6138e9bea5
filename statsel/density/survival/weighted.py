"""Families other than the default, which fit the density of the events, each weighted by its Kaplan–Meier jump."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from statsel.arrays import Floats
from statsel.data.sample import Chunk
from statsel.density.common.curve import Curve
from statsel.density.common.distribution import Distribution
from statsel.density.common.histogram import PartitionedCurve
from statsel.density.survival.data import Exposure, SurvivalData
from statsel.density.survival.lifetime import WeightedLifetime
from statsel.density.univariate.families.dyadic import Dyadic
from statsel.density.univariate.families.irregular import Irregular
from statsel.density.univariate.families.partition import Partitions
from statsel.density.univariate.families.regular import Regular
from statsel.errors import TooLittleData, present
from statsel.recording.axis import Axis
from statsel.selection.family import Family

LARGEST_JUMP = 0.8  # of all the mass that the events have


def weighted_events(times: SurvivalData, events: Chunk, axis: Axis) -> Chunk:
    """Return the rows of events, each weighted by its share of the Kaplan–Meier jump."""
    steps = times.kaplan_meier
    if (jumps := -np.diff(steps.survival, prepend=1)).max() > LARGEST_JUMP * jumps.sum():
        raise TooLittleData(
            f"Kaplan–Meier puts nearly all its mass at the time {axis.scale.describe(steps.times[jumps.argmax()])}, "
            "so this family has no density to fit. Use family='auto', which smooths the hazard."
        )
    if not times.censored:
        return events
    events = events.take(events.columns[0].argsort())
    factors = (np.r_[1, steps.survival[:-1]] / np.maximum(steps.at_risk, 1e-300))[
        steps.times.searchsorted(events.columns[0])
    ]
    return events._replace(weights=factors if events.weights is None else factors * events.weights)


def axis_of_events(times: SurvivalData, axis: Axis, families: Sequence[Family]) -> Axis:
    """Keep the density from zero to the last time. A histogram of uncensored times is left the ordinary one."""
    (low, high), steps, axis = axis.support, times.kaplan_meier, replace(axis, discrete=False)
    histograms = all(isinstance(family, Regular | Irregular | Dyadic | Partitions) for family in families)
    if any(isinstance(family, Partitions) for family in families) or (histograms and not times.censored):
        return axis
    if steps.times[0] < steps.times[-1] - steps.times[0] or not histograms:
        low = max(low, 0.0)
    if steps.survival[-1] > 0 and times.last < 2 * steps.times[-1]:
        high = times.last
    return replace(axis, support=(low, high))


def weighted_lifetime(times: SurvivalData, estimate: Curve) -> WeightedLifetime:
    """Return the lifetime whose events have this density."""
    events, rates = present(times.events), None
    if isinstance(estimate, PartitionedCurve):
        rates = _cell_rates(times, np.maximum(estimate.edges, 0), events.atoms)
    within = Distribution(estimate, events.atoms, events.atom_shares)
    return WeightedLifetime(within, float(times.kaplan_meier.survival[-1]), rates)


def _cell_rates(times: SurvivalData, edges: Floats, atoms: Floats) -> Floats:
    """Return events over time at risk in each cell."""
    continuous = (times.cause > 0) & ~np.isin(times.time, atoms)
    seen = np.histogram(times.time[continuous], edges, weights=times.weight[continuous])[0]
    exposure = Exposure(edges, times.time).total(times.weight)
    return np.asarray(np.divide(seen, exposure, out=np.full(len(seen), np.nan), where=exposure > 0))
