"""Intervals for quantiles and tail probabilities, from the empirical cdf. They assume no shape and no smoothness."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Floats
from statsel.binning.univariate import UnivariateData
from statsel.errors import present

KNOTS = 800  # evenly spaced in the arcsine of the level, in which the cdf's standard error is constant


@dataclass(frozen=True, eq=False)
class EmpiricalCdf:
    """The `weight` and the sum of squared weights, `squares`, up to each of the `knots`, which repeat at a jump."""

    knots: Floats
    weight: Floats
    squares: Floats
    resolution: float

    @classmethod
    def of(cls, binned: UnivariateData) -> "EmpiricalCdf":
        """Return the cdf of a variable, point masses included. An exact value is spread halfway to the next."""
        cells, sums = binned.cells, np.array([binned.weight, binned.sum_sq_weights])
        ends = np.sin(np.linspace(0, np.pi / 2, KNOTS)) ** 2
        tail = np.arange(1, 40) / binned.n_eff
        chosen = np.unique(binned.running.searchsorted(np.concatenate([ends, tail, 1 - tail])).clip(0, len(cells) - 1))
        if cells.exact:
            middles = np.append(cells.points[0], cells.points[:-1] + np.diff(cells.points) / 2)
            knots = np.union1d(middles[chosen], middles[np.minimum(chosen + 1, len(cells) - 1)])
            knots = np.append(knots, np.nextafter(cells.points[-1], np.inf))
        else:
            knots = np.union1d(cells.left[chosen], cells.right[chosen])
        knots = np.sort(np.concatenate([np.setdiff1d(knots, binned.atoms), binned.atoms, binned.atoms]))
        share, atoms = 1 - binned.atom_shares.sum(), present(binned.recording).atoms
        below = cells.below(sums, np.where(knots < cells.right[-1], knots, np.inf)) * [[share], [share**2]]
        atom_squares = binned.atom_shares**2 * atoms.sums[-1] / atoms.sums[len(atoms.sums) // 2] ** 2
        jumps = np.zeros(below.shape)
        jumps[:, knots.searchsorted(binned.atoms) + 1] = binned.atom_shares, atom_squares
        weight, squares = below + jumps.cumsum(axis=1)
        return cls(knots, weight, squares, binned.resolution)

    def at(self, x: Floats) -> Floats:
        """Return the share of the weight at or below `x`."""
        return np.asarray(np.interp(x, self.knots, self.weight, 0, 1))

    def inverse(self, levels: Floats) -> Floats:
        """Return the values with those shares below them: infinite where the data do not reach so far."""
        return np.asarray(np.interp(levels, self.weight, self.knots, -np.inf, np.inf))

    def _n_eff(self, levels: Floats) -> Floats:
        """Return the number of equal observations with which the cdf would be as noisy at each level."""
        total = self.squares[-1]
        levels = np.clip(levels, min(5 * total, 0.5), max(1 - 5 * total, 0.5))  # the last few rows show no weights
        below = np.interp(levels, self.weight, self.squares)
        variance = below * (1 - levels) ** 2 + (total - below) * levels**2
        return np.asarray(levels * (1 - levels) / np.maximum(variance, 1e-3 * total * levels * (1 - levels)))

    def share_limits(self, shares: Floats, alpha: float) -> Floats:
        """Return Clopper and Pearson's (1934) limits for observed `shares`, at their effective size, in two rows."""
        from scipy.special import betaincinv

        n = self._n_eff(shares)
        hits, misses = n * shares.clip(0, 1), n * (1 - shares).clip(0, 1)
        lower = np.where(hits > 1e-9, betaincinv(np.maximum(hits, 1e-9), misses + 1, alpha / 2), 0)
        upper = np.where(misses > 1e-9, betaincinv(hits + 1, np.maximum(misses, 1e-9), 1 - alpha / 2), 1)
        return np.where(np.isnan(shares), np.nan, [lower, upper])

    def level_limits(self, levels: Floats, alpha: float) -> Floats:
        """Return the empirical levels between which each true quantile lies (Woodruff, 1952), in two rows."""
        from scipy.special import bdtrik

        n = self._n_eff(levels)
        whole, inner = np.ceil(n), np.clip(levels, 1e-12, 1 - 1e-12)
        lower, upper = ((bdtrik(alpha / 2, whole, p) + 0.5) / whole for p in (inner, 1 - inner))
        seen = [(1 - p) ** n < alpha / 2 for p in (inner, 1 - inner)]  # else the quantile may lie beyond all the data
        return np.where(np.isnan(levels), np.nan, [np.where(seen[0], lower, -1), np.where(seen[1], 1 - upper, 2)])
