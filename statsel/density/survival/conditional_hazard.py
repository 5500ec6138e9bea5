"""The fitted hazard given covariates, and the lifetimes that it gives to rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.survival.effects import Effects
from statsel.density.survival.forms import KNOTS_PER_BIN, Form
from statsel.density.survival.hazard_table import HazardTable, followed_on
from statsel.density.survival.newton import gaussian_draws
from statsel.density.survival.point_masses import PointMasses
from statsel.errors import StatselError

TABLE_ROWS = 2**10
EVALUATIONS = 2**13  # at once, each of which may take a value at every knot
DRAWS = 400


@dataclass(frozen=True, eq=False)
class CauseHazard:
    """A form with its coefficients, and `factors` that mend its bins."""

    form: Form
    theta: Floats
    covariance: Floats
    factors: Floats

    def drawn(self, X: Floats, seed: int) -> Floats:
        """Return one row's log-hazard under the estimate, and then under each draw from the posterior."""
        thetas = [self.theta, *(self.theta + gaussian_draws(self.covariance, DRAWS, seed))]
        return np.concatenate([self.form.log_rates(theta, X) for theta in thetas])


@dataclass(frozen=True, eq=False)
class ConditionalHazard:
    """The hazard of each of the `causes`. `rivals` are those of the most flexible form, undersmoothed for bands."""

    effects: Effects
    knots: Floats
    masses: PointMasses
    censored: bool
    causes: tuple[CauseHazard, ...]
    rivals: tuple[CauseHazard, ...]

    def table(self, x: Sequence[Floats]) -> HazardTable:
        """Return the lifetimes at some values of the covariates."""
        X = self.effects.matrix(x)
        logs = np.array([cause.form.log_rates(cause.theta, X) for cause in self.causes])
        return self._table(self.causes, logs, self.masses.jumps(X))

    def draws(self, x: Sequence[Floats]) -> list[HazardTable]:
        """Return, for the selected form and its rival, one row's lifetime followed by draws from its posterior."""
        X = self.effects.matrix(x)
        jumps = self.masses.jumps(X, DRAWS)
        return [
            self._table(causes, np.array([cause.drawn(X, seed) for seed, cause in enumerate(causes)]), jumps)
            for causes in (self.causes, self.rivals)
        ]

    def _table(self, causes: Sequence[CauseHazard], logs: Floats, jumps: Floats) -> HazardTable:
        """Scale each bin's line so that its mean is the fitted hazard, which is that at its middle."""
        rates = np.exp(np.maximum(logs, -600)).reshape(*logs.shape[:2], -1, KNOTS_PER_BIN)
        factors = np.array([cause.factors for cause in causes])[:, None]
        rates *= (factors * rates[..., 1] / (rates @ [0.25, 0.5, 0.25]))[..., None]
        table = HazardTable(self.knots, rates.reshape(logs.shape), self.masses.atoms, jumps)
        return table if self.censored else followed_on(table)


class RowLifetimes:
    """The lifetimes at the values `x` of the covariates. Arguments broadcast with those, and missing ones give NaN."""

    def __init__(self, hazard: ConditionalHazard, x: Sequence[Floats]) -> None:
        self.model, self.shape, self.x = hazard, x[0].shape, [values.ravel() for values in x]
        self.sf, self.pdf, self.hazard, self.ppf, self.area, self.rarity = (
            partial(self._apply, getattr(HazardTable, name))
            for name in ("sf", "pdf", "hazard", "ppf", "area", "rarity")
        )

    def incidence(self, t: Floats, cause: int) -> Floats:
        """Return the probability of an event of one cause by `t`."""
        return self._apply(partial(HazardTable.incidence, cause=cause), t)

    def _apply(self, method: Callable[[HazardTable, Ints, Floats], Floats], values: Floats) -> Floats:
        try:
            rows, values = np.broadcast_arrays(np.arange(len(self.x[0])).reshape(self.shape), values)
        except ValueError:
            raise StatselError(
                f"Values of shape {np.shape(values)} do not broadcast with exog of shape {self.shape}. "
                "Give one value for each row of exog, or a column such as t[:, None] for all pairs."
            ) from None
        shape, rows, values = rows.shape, rows.ravel(), values.ravel()
        found, usable = (
            np.full(len(rows), np.nan),
            np.flatnonzero(~np.logical_or.reduce(np.isnan(self.x))[rows] & ~np.isnan(values)),
        )
        usable = usable[rows[usable].argsort(kind="stable")]
        firsts = np.arange(0, len(self.x[0]), TABLE_ROWS)
        for first, members in zip(firsts, np.split(usable, rows[usable].searchsorted(firsts[1:])), strict=False):
            table = self.model.table([np.nan_to_num(column[first : first + TABLE_ROWS]) for column in self.x])
            for some in np.split(members, range(EVALUATIONS, len(members), EVALUATIONS)):
                found[some] = method(table, rows[some] - first, values[some])
        return found.reshape(shape)
