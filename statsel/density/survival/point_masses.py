"""The chance of an event at each point mass, given covariates: a complementary log-log regression."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Array, Floats
from statsel.density.survival.data import SurvivalData
from statsel.density.survival.forms import LEVEL
from statsel.density.survival.kaplan_meier import RiskSets
from statsel.density.survival.newton import FIXED, Prior, Quadratic, gaussian_draws, maximise

SHARED = 0.7  # the typical departure from 1 of the factor on the smooth hazard's effects
BLOCK_ROWS = 2**14


@dataclass(frozen=True, eq=False)
class PointMasses:
    """At each of the `atoms` the cumulative hazard jumps by exp(level + x·β), which the causes divide in `shares`.

    `theta` holds the levels and then β.
    """

    atoms: Floats
    shares: Floats
    theta: Floats
    covariance: Floats

    @classmethod
    def of(cls, binned: SurvivalData, atoms: Floats, X: Array, prior: Prior, smooth: Floats) -> "PointMasses":
        """Fit effects of their own, shrunk toward a multiple of the `smooth` hazard's."""
        count, steps = len(atoms), binned.kaplan_meier
        if not count:
            return cls(atoms, np.empty((binned.causes, 0)), np.zeros(len(smooth)), np.zeros((len(smooth),) * 2))
        sets, weights = RiskSets(atoms, binned.time, binned.entry), binned.weight * binned.n_eff
        centre = np.r_[np.zeros(count), smooth]
        mix = np.column_stack([centre, np.eye(len(centre))])

        def likelihood(free: Floats) -> Quadratic:
            theta, value, gradient, information = centre + mix @ free, 0.0, 0 * centre, np.diag(0 * centre)
            for atom in range(count):
                exposed = np.flatnonzero((sets.until > atom) & (sets.since is None or sets.since <= atom))
                for rows in np.split(exposed, range(BLOCK_ROWS, len(exposed), BLOCK_ROWS)):
                    Z = np.column_stack([np.tile(np.arange(count) == atom, (len(rows), 1)), X[rows]]).astype(float)
                    seen, w = (binned.time[rows] == atoms[atom]) & (binned.cause[rows] > 0), weights[rows]
                    jumps = np.exp((Z @ theta).clip(-100, 6))
                    chances = -np.expm1(-jumps)
                    value += w @ np.where(seen, np.log(chances), -jumps)
                    gradient += (w * jumps * (seen / chances - 1)) @ Z
                    information += (Z.T * (w * jumps**2 * (1 - chances) / chances)) @ Z
            return Quadratic(value, gradient @ mix, mix.T @ information @ mix)

        levels = np.log(-np.log1p(-steps.hazards[steps.times.searchsorted(atoms)].clip(1e-12, 1 - 1e-9)))
        prior = Prior.of(Prior(np.r_[SHARED, np.full(count, LEVEL)], np.full(count + 1, FIXED)), prior)
        free, covariance, _, _ = maximise(likelihood, np.r_[-1, levels, 0 * smooth], prior, tolerance=0.01)
        return cls(atoms, binned.cause_shares(atoms), centre + mix @ free, mix @ covariance @ mix.T)

    def jumps(self, X: Floats, draws: int = 0) -> Floats:
        """Return the jumps, of shape (causes, rows, atoms). With `draws`, one row's are followed by so many draws."""
        theta, count = self.theta[None], len(self.atoms)
        if draws:
            theta = np.vstack([theta, theta + gaussian_draws(self.covariance, draws, len(self.shares))])
        logs = theta[:, :count] + (X * theta[:, count:]).sum(axis=1, keepdims=True)
        return np.asarray(np.exp(logs.clip(-100, 6)) * self.shares[:, None])
