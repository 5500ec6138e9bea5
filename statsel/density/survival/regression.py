"""Hazards given covariates: three forms compete, each with lines, curves and products shrunk by marginal likelihood."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from statsel.arrays import Array, Floats, Ints
from statsel.density.survival.bins import Bins
from statsel.density.survival.conditional_hazard import CauseHazard, ConditionalHazard
from statsel.density.survival.data import SurvivalData
from statsel.density.survival.effects import Effects
from statsel.density.survival.forms import (
    KNOTS_PER_BIN,
    MIDDLES,
    Accelerated,
    Block,
    Form,
    Multiplicative,
    baseline_basis,
)
from statsel.density.survival.newton import Posterior, Prior, Quadratic, maximise, widened
from statsel.density.survival.point_masses import PointMasses
from statsel.density.survival.steps import corrections
from statsel.selection.paths import Path

FORMS = {
    "proportional": "proportional hazards",
    "accelerated": "accelerated time",
    "changing": "effects that change with time",
}
# The next three were set with benchmarks/survival_brier.py.
PRICES = np.array([0.0, 1.0, 1.0])  # in log likelihood: proportional hazards win unless another form is better
INDEX_CHANGE, OWN_CHANGE = 0.2, 0.07  # typical changes over time: of all effects together, and of each on its own
MOST_CHANGING = 40  # effects that may change on their own
BLOCK_ROWS = 2**12
PILOT_ROWS = 2**15  # about this many spells give the fit of more its start
CACHED_ROWS = 2**16


class Fitted(NamedTuple):
    """One form, fitted to one cause."""

    form: Form
    prior: Prior
    posterior: Posterior


class Spent:
    """The spells that have weight, with the events of one cause, in blocks. Every `stride`-th is taken."""

    def __init__(self, path: "RegressionPath", weights: Floats, cause: int, stride: int = 1) -> None:
        self.path, self.weights, self.cause = path, weights, cause
        self.rows = np.flatnonzero(weights)[::stride]
        self._cached = list(self._blocks()) if len(self.rows) <= CACHED_ROWS else None

    def __iter__(self) -> Iterator[Block]:
        return self._blocks() if self._cached is None else iter(self._cached)

    def _blocks(self) -> Iterator[Block]:
        bins, spells = self.path.bins, self.path.bins.spells
        for first in range(0, len(self.rows), BLOCK_ROWS):
            rows = self.rows[first : first + BLOCK_ROWS]
            weights, time = self.weights[rows], spells.time[rows]
            entry = None if spells.entry is None else spells.entry[rows]
            last = bins.exposure.bins[rows]
            edges = bins.edges[: last.max() + 2]
            exposure = np.minimum(time[:, None], edges[1:])
            exposure -= edges[:-1] if entry is None else np.maximum(edges[:-1], entry[:, None])
            np.maximum(exposure, 0, out=exposure)
            exposure *= weights[:, None]
            events = weights * (spells.cause[rows] == self.cause)
            X = self.path.X[spells.cell[rows]].astype(float, copy=False)
            yield Block(X, weights, events, time, entry, exposure, last)

    def fit(self, form: Form, prior: Prior, theta: Floats, variances: Floats | None = None) -> Fitted:
        """Fit a form, from a start."""
        return Fitted(form, prior, maximise(partial(self._likelihood, form), theta, prior, variances))

    def _likelihood(self, form: Form, theta: Floats) -> Quadratic:
        value, gradient, information = 0.0, np.zeros(len(theta)), np.zeros((len(theta), len(theta)))
        for part in (form.likelihood(theta, block) for block in self):
            value, gradient, information = value + part.value, gradient + part.gradient, information + part.information
        return Quadratic(value, gradient, information)


class RegressionPath(Path):
    """The three forms, under the contrast −log likelihood of the events in the bins."""

    binned: SurvivalData
    family = "hazard"

    def __init__(self, bins: Bins) -> None:
        self.binned, self.bins = bins.binned, bins
        self.effects = Effects.of(self.binned.covariates, self.binned.x, bins.n_events)
        self.knots = np.linspace(bins.edges[:-1], bins.edges[1:], KNOTS_PER_BIN).T.ravel()
        self.scales = bins.scales(self.knots)
        self.fitted = self._fit(self.binned.weight)
        self.edf = np.array([[each.posterior.edf for each in cause] for cause in self.fitted]).sum(axis=0)
        self.tuning = {"effects": np.array(list(FORMS)), "dimension": self.edf.round(2)}

    @cached_property
    def X(self) -> Array:
        """The effects in each cell; if they are many, to three digits, which is far finer than any effect is known."""
        cells = len(self.binned.time)
        X = np.empty((cells, len(self.effects.prior.block)), float if cells <= CACHED_ROWS else np.float16)
        for first in range(0, cells, BLOCK_ROWS):
            rows = slice(first, first + BLOCK_ROWS)
            X[rows] = self.effects.matrix([values[rows] for values in self.binned.x])
        return X

    def _fit(self, shares: Floats) -> list[list[Fitted]]:
        """Return the fits of each cause in each form."""
        weights, fits = self.bins.spells.weigh(shares) * self.binned.n_eff, []
        events, exposure = (each * self.binned.n_eff for each in self.bins.count(shares))
        for cause in range(1, self.binned.causes + 1):
            stride = max(int(np.count_nonzero(weights)) // PILOT_ROWS, 1)
            found = self._fit_forms(Spent(self, weights, cause, stride), events[cause - 1], exposure)
            if stride > 1:
                whole = Spent(self, weights, cause)
                found = [whole.fit(form, prior, start.theta, start.variances) for form, prior, start in found]
            fits.append(found)
        return fits

    def _fit_forms(self, spells: Spent, events: Floats, exposure: Floats) -> list[Fitted]:
        basis, baseline = baseline_basis(self.scales, self.bins.sines)
        effects, offset = (
            self.effects.prior,
            float(np.log(max(events.sum(), 0.5) / (exposure.sum() or self.bins.widths.sum()))),
        )
        form = Multiplicative(offset, basis, np.empty((0, len(basis))), np.empty((len(effects.block), 0)))
        prior = Prior.of(baseline, effects)
        start = _regressed(basis[MIDDLES], np.log((events + 0.5) / (exposure * np.exp(offset) + 0.5)), events + 0.5)
        proportional = spells.fit(form, prior, np.r_[start, np.zeros(len(effects.block))])
        return [
            proportional,
            self._accelerated(spells, form, proportional, events),
            self._changing(spells, form, proportional, events),
        ]

    def _accelerated(self, spells: Spent, base: Multiplicative, fitted: Fitted, events: Floats) -> Fitted:
        """Start from the Weibull law that is nearest to the proportional fit."""
        (theta, _, _, variances), columns = fitted.posterior, len(base.mix)
        logs, middles = base.log_rates(theta, np.zeros((1, columns)), MIDDLES)[0] - base.offset, self.bins.middles
        line = np.column_stack([np.ones(len(logs)), np.log(middles / np.median(middles))])
        shape = float(np.clip(1 + _regressed(line, logs, events + 0.01)[1], 0.3, 30))
        speeds = np.concatenate([base.index(theta, block.X) for block in spells]) / shape
        times = np.concatenate([block.time for block in spells]) * np.exp(speeds.clip(-30, 30))
        shift = float(self.binned.start + self.bins.quantiles[0]) / 4
        form = Accelerated(
            base.offset, self.knots, shape, shift, float(np.log1p(times.max() / shift + 1)), self.bins.sines
        )
        start = _regressed(form.basis_at(middles), logs, events + 0.01)
        prior = Prior.of(form.prior, self.effects.prior)
        return spells.fit(
            form, prior, np.r_[start, theta[-columns:]], np.r_[form.prior.typical**2, variances[-columns:]]
        )

    def _changing(self, spells: Spent, base: Multiplicative, fitted: Fitted, events: Floats) -> Fitted:
        """Let the proportional fit's effects fade or grow together, and each main effect on its own."""
        (theta, _, _, variances), columns, main = fitted.posterior, len(base.mix), self.effects.main
        main = main[: len(main) * (len(main) <= MOST_CHANGING)]
        orders = np.arange(1, int(np.clip(events.sum() ** 0.15, 2, 4)) + 1)[:, None]
        shapes = np.vstack([self.scales[0], np.cos(np.pi * orders * self.scales[4])])
        shapes -= np.average(shapes[:, MIDDLES], axis=1, weights=events + 0.01)[:, None]
        shapes /= np.sqrt(np.average(shapes[:, MIDDLES] ** 2, axis=1, weights=events + 0.01) + 1e-3)[:, None]
        orders = np.r_[1, orders[:, 0] + 0.5][:, None]
        form = replace(base, shapes=shapes, mix=np.column_stack([theta[-columns:], np.eye(columns)[:, main]]))
        typical = (np.r_[INDEX_CHANGE, np.full(len(main), OWN_CHANGE)] / orders**1.5).ravel()
        changes = Prior(typical, np.tile(np.r_[1, np.full(len(main), 2)], len(orders)).astype(np.intp))
        return spells.fit(
            form, Prior.of(fitted.prior, changes), np.r_[theta, 0 * typical], np.r_[variances, typical**2]
        )

    def _losses(self, fitted: list[list[Fitted]]) -> tuple[Floats, Floats]:
        """Return each form's contrast in each cell, and the events that it expects of each cause in each bin."""
        spells = self.bins.spells
        weights, losses = spells.weigh(self.binned.weight), np.zeros((len(FORMS), len(spells.cell)))
        expected = np.zeros((len(FORMS), len(fitted), len(self.bins.widths)))
        for cause, fits in enumerate(fitted):
            for number, block in enumerate(Spent(self, spells.share, cause + 1)):
                rows = slice(number * BLOCK_ROWS, (number + 1) * BLOCK_ROWS)
                for index, (form, _, posterior) in enumerate(fits):
                    logs = form.log_rates(posterior.theta, block.X, block.middles)
                    means = np.exp(logs) * block.exposure
                    losses[index, rows] += means.sum(axis=1) - block.events * logs[np.arange(len(logs)), block.bins]
                    expected[index, cause, : means.shape[1]] += weights[rows] / block.weights @ means
        return np.array([np.bincount(spells.cell, each) for each in losses]), expected * self.binned.n_eff

    @cached_property
    def _own_losses(self) -> tuple[Floats, Floats]:
        return self._losses(self.fitted)

    @property
    def slow(self) -> bool:
        return True

    def contrasts(self, cells: Ints | slice) -> Floats:
        return self._own_losses[0][:, cells].copy()

    @property
    def empirical_risk(self) -> Floats:
        return self._own_losses[0] @ self.binned.weight

    @property
    def own_penalty(self) -> Floats:
        return np.asarray((self.edf + PRICES) / self.binned.n_eff)

    def split_risks(self, held_out: Floats) -> tuple[Floats, Floats]:
        risks = np.empty((2, len(held_out), len(self)))
        for split, part in enumerate(held_out):
            rest = self.binned.training_part(part)[0]
            risks[:, split] = (
                np.array([part / part.sum(), rest]) @ self._losses(self._fit(rest * (1 - part.sum())))[0].T
            )
        return risks[0], risks[1]

    def estimate(self, index: int) -> ConditionalHazard:
        rivals = self._causes(len(FORMS) - 1, undersmoothed=True)
        smooth = np.mean([fits[0].posterior.theta[-self.X.shape[1] :] for fits in self.fitted], axis=0)
        masses = PointMasses.of(self.binned, self.bins.spells.atoms, self.X, self.effects.prior, smooth)
        return ConditionalHazard(self.effects, self.knots, masses, self.binned.censored, self._causes(index), rivals)

    def _causes(self, index: int, *, undersmoothed: bool = False) -> tuple[CauseHazard, ...]:
        events, exposure = (each * self.binned.n_eff for each in self.bins.count(self.binned.weight))
        found = []
        for cause, (fits, means) in enumerate(zip(self.fitted, self._own_losses[1][index], strict=True)):
            form, _, (theta, covariance, _, _) = fits[index]
            factors = corrections(events[cause], means, exposure / self.bins.widths) * events[cause].any()
            if undersmoothed:
                theta, covariance = widened(fits[index].posterior)
            found.append(CauseHazard(form, theta, covariance, factors))
        return tuple(found)

    def describe(self, index: int) -> str:
        return f"{list(FORMS.values())[index]}, with {self.edf[index]:.1f} degrees of freedom"


def _regressed(basis: Floats, values: Floats, weights: Floats) -> Floats:
    """Return the coefficients of a weighted fit, with a slight ridge."""
    return np.asarray(
        np.linalg.solve((basis.T * weights) @ basis + np.eye(basis.shape[1]) / 4, basis.T @ (weights * values))
    )
