"""The fast parts of a comparison, against their definitions."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from statsel.comparison.curves import Curve, simultaneous_z
from statsel.comparison.regions import _best_disjoint
from statsel.comparison.resampling import Permutation, deal
from statsel.comparison.scales import SLOPE


@pytest.mark.parametrize("size", [1, 400, 10**9])
def test_dealt_counts_are_hypergeometric(size):
    urn, taken = np.array([3 * size, 1, 0, 9 * size, 2 * size], float), 4 * size
    draws = deal(urn[:, None], np.full(20_000, float(taken)), np.random.default_rng(0))
    p, total = urn / urn.sum(), urn.sum()
    variance = taken * p * (1 - p) * (total - taken) / (total - 1)
    assert (draws.sum(axis=0) == taken).all() and (draws >= 0).all() and (draws <= urn[:, None]).all()
    assert (np.abs(draws.mean(axis=1) - taken * p) <= 4 * np.sqrt(variance / 20_000)).all()
    assert draws.var(axis=1) == pytest.approx(variance, rel=0.04)


def test_components_are_standard_under_permutation_and_windows_are_deviances():
    rng = np.random.default_rng(1)
    counts, values = 1.0 + rng.poisson([[1.0], [5.0]], (2, 40)), np.arange(40.0)
    resampler = Permutation(values, values, counts)
    (contrast,) = resampler.contrasts
    z = contrast.scales.basis[:4] @ next(resampler.draw(5000, rng)) / np.sqrt(contrast.smooth_variance[:4, None])
    assert np.cov(z) == pytest.approx(np.eye(4), abs=0.06)
    found = (contrast.local(contrast.excess[:, None].astype(np.float32))[:, 0] - contrast.offsets) / SLOPE
    for start, stop, deviance in list(zip(contrast.scales.start, contrast.scales.stop, found, strict=True))[:100]:
        n, x, total = counts[:, start:stop].sum(), counts[1, start:stop].sum(), counts.sum()
        ratio = stats.binom.logpmf(x, n, x / n) - stats.binom.logpmf(x, n, counts[1].sum() / total)
        assert deviance == pytest.approx(2 * ratio * (total - 1) / (total - n), abs=1e-3)


def test_quantile_intervals_are_order_statistics():
    x, q = np.sort(np.random.default_rng(2).normal(size=60)), np.array([0.02, 0.25, 0.5, 0.98])
    found = Curve(x, x, np.arange(1, 61) / 60, np.full(60, 60.0)).quantiles(q, stats.norm.isf(0.025))
    padded = np.r_[-np.inf, x, np.inf]
    assert found[0] == pytest.approx(np.quantile(x, q, method="averaged_inverted_cdf"))
    assert found[1].tolist() == padded[stats.binom.ppf(0.025, 60, q).astype(int)].tolist()
    assert found[2].tolist() == padded[stats.binom.ppf(0.975, 60, q).astype(int) + 1].tolist()


def test_the_simultaneous_score_bounds_a_brownian_bridge():
    q, walk = np.arange(1, 50) / 50, np.random.default_rng(3).normal(0, 50**-0.5, (20_000, 50)).cumsum(axis=1)
    largest = np.abs((walk[:, :-1] - q * walk[:, -1:]) / np.sqrt(q * (1 - q))).max(axis=1)
    assert 0.025 < np.mean(largest > simultaneous_z(q, 0.05)) < 0.05


def test_the_best_disjoint_intervals_are_found():
    rng = np.random.default_rng(4)
    for _ in range(20):
        start, gain = rng.integers(10, size=7), rng.random(7)
        stop = start + rng.integers(1, 5, 7)
        subsets = (list(s) for k in range(1, 8) for s in combinations(start.argsort(), k))
        best = max(gain[s].sum() for s in subsets if (stop[s][:-1] <= start[s][1:]).all())
        assert gain[_best_disjoint(start, stop, gain)].sum() == pytest.approx(best)
