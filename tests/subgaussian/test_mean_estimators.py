"""The estimators and their radii, against their definitions."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from statsel.subgaussian import estimators, radii
from statsel.subgaussian.margins import DifferenceMargin, StudentMargin
from statsel.subgaussian.moments import mean_without_farthest, moments, winsorized


@pytest.mark.parametrize("n", [2, 7, 70_000])
@pytest.mark.parametrize("offset, unit", [(0, 1), (1e9, 1), (0, 1e-200), (0, 1e200)])
def test_moments_match_two_passes_at_any_scale(rng, n, offset, unit):
    y = (offset + rng.lognormal(size=(3, n))) - offset
    found = moments(offset + unit * y)
    np.testing.assert_allclose((found.mean - offset) / unit, y.mean(axis=1), rtol=1e-6)
    np.testing.assert_allclose(found.norm / unit, y.std(axis=1) * np.sqrt(n), rtol=1e-9)
    np.testing.assert_allclose(found.skewness, stats.skew(y, axis=1) / np.sqrt(n), atol=1e-9)


@pytest.mark.parametrize("outlier", [3.0, 1e4, -1e30])
def test_the_mean_without_the_farthest_value_keeps_its_digits(rng, outlier):
    y = np.r_[rng.random(30), outlier][None]
    assert mean_without_farthest(y, moments(y))[0] == pytest.approx(y[0, :-1].mean())


@pytest.mark.parametrize("outliers", [[], [1e300], [-1e6, 1e9], [1e5, 1e5, 1e5]])
def test_wild_values_are_pulled_in_to_the_range_of_the_others(rng, outliers):
    bulk = rng.lognormal(size=200)
    y = np.r_[outliers, bulk][None]
    calm, n_outliers = winsorized(y, moments(y))
    assert n_outliers[0] == len(outliers)
    assert calm.mean[0] == pytest.approx(np.clip(y, bulk.min(), bulk.max()).mean())


def test_rare_events_among_zeros_are_not_wild():
    y = np.r_[np.zeros(500), 0.01, 5000][None]
    assert winsorized(y, moments(y))[1][0] == 0


def test_block_medians_match_a_split_of_the_shuffled_values(rng):
    y = rng.exponential(size=(2, 103))
    shuffled = y[:, np.random.default_rng(1).permutation(103)]
    found = estimators.block_medians(y, np.array([1, 4, 7]), np.random.default_rng(1))
    for column, k in enumerate([1, 4, 7]):
        means = [block.mean(axis=1) for block in np.split(shuffled, np.arange(1, k) * 103 // k, axis=1)]
        np.testing.assert_allclose(found[:, column], np.median(means, axis=0))


def test_lepski_takes_the_first_run_of_intervals_that_intersect(rng):
    y, radius = np.r_[rng.normal(size=59), 1e3][None], radii.lepski_radii(60)
    centre = estimators.block_medians(y, np.arange(1, 31), np.random.default_rng(1))[0]
    ends = [(max((centre - radius)[k:]), min((centre + radius)[k:])) for k in range(30)]
    assert ends[0][0] > ends[0][1]
    want = next((low + high) / 2 for low, high in ends if low <= high)
    assert estimators.lepski(y, radius[None], np.random.default_rng(1))[0] == pytest.approx(want)


@pytest.mark.parametrize("a", [1e-3, 0.3, 50.0])
def test_catoni_solves_its_equation(rng, a):
    y = rng.standard_cauchy(80)

    def total(mu):
        u = a * (y - mu)
        return np.sum(np.sign(u) * np.log(1 + np.abs(u) + u * u / 2))

    found = estimators.catoni(y[None], np.array([a]), np.array([y.max()]))[0]
    assert found == pytest.approx(optimize.brentq(total, y.min(), y.max()), abs=1e-8)


@pytest.mark.parametrize("level", [0.05, 1e-3, 1e-9])
def test_lee_valiant_solves_its_equation(rng, level):
    d = rng.pareto(1.2, 90) - 2
    mass = max(1, -math.log(level) / 3)
    a = optimize.brentq(lambda a: np.minimum(a * d * d, 1).sum() - mass, 0, 1e3, xtol=1e-18)
    want = 2 + np.mean(d * (1 - np.minimum(a * d * d, 1)))
    assert estimators.lee_valiant(d[None] + 2, np.array([2.0]), level)[0] == pytest.approx(want)


def test_the_exact_radius_inverts_the_binomial_tail():
    radius = float(radii.median_radius(100, 11, 0.001, 2))
    either, one = stats.binom.sf(5, 11, [1 / (9 * radius**2), 1 / (1 + 9 * radius**2)])
    assert min(either, 2 * one) == pytest.approx(0.001)


def test_the_exact_radius_holds_for_the_worst_blocks(rng):
    """Block means that sit just beyond the radius as often as Cantelli's inequality allows."""
    radius = float(radii.median_radius(5, 5, 0.1, 1)) * 1.001
    chance = 1 / (1 + radius**2)
    y = np.where(rng.random((20_000, 5)) < chance, radius, -1 / radius)
    assert 0.09 < np.mean(estimators.block_medians(y, np.array([5]), rng) >= radius) < 0.106


def margins():
    n, sigma = np.array([200, 5000]), np.array([1.0, 3.0])
    catoni = radii.CatoniBound(n, sigma, radii.catoni_tuning(n, 1e-3, 2))
    median = radii.MedianBound(n, sigma, np.array([7, 8]), True)
    student = StudentMargin(sigma, np.array([4.0, 90.0]), np.array([0.6, -0.2]))
    textbook = radii.MedianBound(n, sigma, np.array([7, 9]), False)
    return [catoni, median, student, textbook, radii.LepskiBound(n, sigma), DifferenceMargin.of(catoni, median, 0.01)]


@given(st.sampled_from(margins()), st.floats(1e-9, 0.4), st.sampled_from([1, 2]))
def test_a_pvalue_crosses_the_level_at_the_end_of_the_interval(margin, level, sides):
    below, above = margin.reach(level, sides)
    for end in (below, -above):
        assert (margin.pvalue(end * (1 + 1e-6), sides) <= level).all()
        assert (margin.pvalue(end * (1 - 1e-6), sides) > level).all()
