"""The default conditional density: a trend, the density of what it leaves, and what still depends on x.

Each candidate is one way to standardise the response: not at all, by a fitted location and scale, the same for its
logarithm or its logit, or by a scale from its lower edge. The standardised values get the default density of one
variable, times a ratio that follows any remaining change of shape. With several variables, trees join the trend and
give the ratio. Where the shape does change, a mixture of regressions and a forest compete too.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statsel.arrays import Bools, Floats, Ints
from statsel.binning.base import BinnedData
from statsel.density.conditional.data import ConditionalData
from statsel.density.conditional.distribution import ConditionalCurve
from statsel.density.conditional.families.agreement import agreeing, could_be_chance
from statsel.density.conditional.families.candidates import Candidate, Fitter, changes_shape
from statsel.density.conditional.families.trends import Trend, fit_trend, spline_nodes, tree_rows, with_trees
from statsel.density.conditional.mesh import AdditiveFunction, Points
from statsel.density.conditional.standardiser import Standardiser
from statsel.errors import TooLittleData
from statsel.selection.family import Family, PathOptions
from statsel.selection.paths import Path

LOG_RATIO = 2.0  # the logarithm is tried if the 95% point is this many times as far from the bound as the 5% point
SLOW_ROWS = 50_000
DECILES = np.arange(0.05, 1, 0.1)
PLAIN, CONSTANT, MIXTURE, FOREST, CLASSES = "none", "constant", "mixture", "forest", "logits"
STANDARDISED, LOGARITHM, LOGIT = "location and scale", "location and scale of log", "location and scale of logit"
FROM_EDGE = "scale from the edge"


@dataclass(frozen=True, eq=False)
class ConditionalAuto(Family):
    """What "auto" means for a conditional density."""

    def path(self, binned: BinnedData, request: PathOptions) -> Path:
        assert isinstance(binned, ConditionalData)
        return TrendPath(binned, request)


class TrendPath(Path):
    """One candidate for each form. All the smoothing is chosen again on every training set."""

    binned: ConditionalData
    family = "auto"

    def __init__(self, binned: ConditionalData, request: PathOptions) -> None:
        self.binned, self.request = binned, request
        self.points, self.axes = Points(binned.x), spline_nodes(binned)
        found = self._fit_all(Fitter(binned, self.points, binned.weight, request.seed), None)
        self.constant = found.pop(CONSTANT)
        self.agreeing = agreeing(found, binned.y, binned.weight)
        if not self.agreeing:
            found[CONSTANT], self.agreeing = self.constant, [CONSTANT]
        self.forms, self.fitted = list(found), list(found.values())
        self.tuning = {"trend": np.array(self.forms)}

    @property
    def admissible(self) -> Bools:
        return np.isin(self.forms, self.agreeing)

    def doubtful(self, index: int) -> bool:
        """Whether the dependence on x that a candidate shows could be chance."""
        return could_be_chance(self.fitted[index], self.constant, [each.trend for each in self.fitted], self.binned)

    @cached_property
    def transforms(self) -> dict[str, Standardiser]:
        """The functions of the response that are worth a try. Each starts a little beyond a bound that it crowds."""
        (bottom, top), line = self.binned.bounds, self.binned.line
        found = {STANDARDISED: Standardiser()}
        if np.isinf(bottom):
            return found
        quantiles = line.quantiles([0.01, 0.05, 0.95, 0.99])
        from_zero = bottom > 0 and line.axis.scale.origin == 0
        if margin := _margin(quantiles[:3] - (floor := 0.0 if from_zero else bottom)):
            found[LOGARITHM] = Standardiser(
                origin=floor - max(margin, self.binned.unit / 2), top=float(self.binned.y.max())
            )
        if (
            np.isfinite(top)
            and (below := _margin(quantiles[:3] - bottom))
            and (above := _margin(top - quantiles[:0:-1]))
        ):
            found[LOGIT] = Standardiser(origin=bottom - below, ceiling=top + above)
        return found

    def _fit_all(self, fitter: Fitter, forms: list[str] | None) -> dict[str, Candidate]:
        """Return the plain candidate and those that differ from it: all worth a try, or at least those of `forms`."""
        binned, weights = self.binned, fitter.weights
        trends = {name: fit_trend(binned, self.points, self.axes, weights, g) for name, g in self.transforms.items()}
        whole = fitter.residuals(Trend.none(len(self.points), trends[STANDARDISED].axes))
        found: dict[str, Candidate | None] = {PLAIN: (plain := fitter.smoothed(whole))}
        if sample := tree_rows(binned, self.points, binned.y, weights, self.request.seed):
            allowed = [name for name in trends if forms is None or name in forms]
            best = sorted(allowed, key=lambda name: self._pinball(trends[name], weights))[:1]
            trends = {name: with_trees(binned, trends[name], sample, weights) for name in best}
        elif LOGARITHM in trends and binned.line.edges[0] and trends[LOGARITHM].standardiser.location.varies:
            trends[FROM_EDGE] = self._from_edge(trends[LOGARITHM])
        for name, trend in trends.items():
            if trend.varies and (forms is None or name in forms):
                with suppress(TooLittleData):  # the trend leaves nothing to smooth
                    left = fitter.residuals(trend, 0.0 if name == FROM_EDGE else -np.inf)
                    found[name] = (sample and fitter.forest(left, sample)) or fitter.smoothed(left, changing=not sample)
        if forms is None:
            leader = min(filter(None, found.values()), key=lambda each: each.contrasts @ weights + each.optimism)
            wooded = leader is plain or (changes_shape(leader) and sample is not None and not sample.large)
            forms = [MIXTURE] * changes_shape(leader) + [FOREST] * wooded + [CLASSES] * bool(binned.line.outcomes)
        if MIXTURE in forms and changes_shape(plain):
            found[MIXTURE] = fitter.mixture(plain)
        if FOREST in forms and sample:
            found[FOREST] = fitter.forest(whole, sample)
        if CLASSES in forms:
            found[CLASSES] = fitter.classes(whole)
        found[CONSTANT] = fitter.smoothed(whole, changing=False) if changes_shape(plain) else plain
        return {name: each for name, each in found.items() if each}

    def _from_edge(self, logarithm: Trend) -> Trend:
        form = Standardiser(AdditiveFunction(self.binned.bounds[0]), logarithm.standardiser.location)
        return Trend(form, *form.at(self.points, self.binned.bounds), logarithm.edf, logarithm.axes)

    def _pinball(self, trend: Trend, weights: Floats) -> float:
        """Return the loss of a trend's quantiles, with residuals of one shape. Only the best trend gets trees."""
        z = np.quantile(trend.residuals(self.binned.y), DECILES, weights=weights, method="inverted_cdf")
        misses = (self.binned.y - trend.standardiser.backward(trend.location + trend.scale * at) for at in z)
        loss = sum(weights @ (miss * (level - (miss < 0))) for miss, level in zip(misses, DECILES, strict=True))
        return float(loss * (1 + trend.edf * (weights @ weights)))

    @cached_property
    def empirical_risk(self) -> Floats:
        return np.array([each.contrasts @ self.binned.weight for each in self.fitted])

    @cached_property
    def own_penalty(self) -> Floats:
        return np.array([each.optimism for each in self.fitted])

    def split_risks(self, held_out: Floats) -> tuple[Floats, Floats]:
        tested, trained = np.empty((2, len(held_out), len(self)))
        for split, (train, test) in enumerate(map(self.binned.split, held_out)):
            found = self._fit_all(Fitter(self.binned, self.points, train, self.request.seed), self.agreeing)
            contrasts = np.array([found.get(form, found[PLAIN]).contrasts for form in self.forms])
            tested[split], trained[split] = contrasts @ test, contrasts @ train
        return tested, trained

    @property
    def slow(self) -> bool:
        return len(self.binned.y) > SLOW_ROWS or len(self.binned.x) > 1

    def contrasts(self, cells: Ints | slice) -> Floats:
        return np.array([each.contrasts[cells] for each in self.fitted])

    def estimate(self, index: int) -> ConditionalCurve:
        return self.fitted[index].curve

    def describe(self, index: int) -> str:
        form, candidate, name = self.forms[index], self.fitted[index], self.binned.line.axis.name
        changing = changes_shape(candidate)
        if form in (PLAIN, CONSTANT):
            return f"a smooth density of {name} " + ("that changes freely" if changing else "that does not change")
        whole = {
            MIXTURE: f"a mixture of normal regressions with {candidate.trend.edf:.0f} parameters",
            FOREST: f"a random forest of densities of {name}",
            CLASSES: f"a logistic model for each step of {name}",
        }
        if form in whole:
            return whole[form]
        what = {
            STANDARDISED: f"location and scale of {name}",
            LOGARITHM: f"location and scale of the logarithm of {name}",
            LOGIT: f"location and scale of the logit of {name}",
            FROM_EDGE: f"scale of {name} from its lower edge",
        }[form]
        how = "boosted" if candidate.curve.standardiser.location.trees else "fitted"
        return f"a {how} {what}, with residuals of {'changing' if changing else 'one'} shape"

    def remarks(self, index: int, criterion: Floats) -> list[str]:
        pairs = zip(self.binned.covariates, self.fitted[index].trend.axes, strict=True)
        return [
            f"The distribution changes abruptly where {each.name} is {each.describe(at)}."
            for each, nodes in pairs
            for at in sorted(nodes.breaks)
        ]


def _margin(distances: Floats) -> float:
    """Return how far past a bound to measure from, or zero if it is not crowded, from the 1%, 5% and 95% distances."""
    first, low, high = distances
    return float(max(first / 2, 1e-9 * high)) if high > LOG_RATIO * low else 0.0
