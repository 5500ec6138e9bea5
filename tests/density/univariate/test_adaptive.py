"""Statistical claims about the default family, by simulation."""

import definitions as slow
import numpy as np
import pytest
from scipy import stats

from statsel import DensitySelection, densities
from statsel.density.univariate.families.adaptive.filter_bank import bank


@pytest.mark.parametrize("circular", [False, True])
def test_the_bands_add_up_to_the_data(circular):
    np.testing.assert_allclose(bank(200, circular).bands.sum(axis=0), 1)


@pytest.mark.parametrize(
    ("truth", "low", "high", "most"),
    [
        (stats.norm(), -5, 5, 0.5),
        (stats.expon(), -1, 9, 0.3),
        (stats.fisk(3), -1, 12, 0.8),
        (stats.laplace(), -8, 8, 0.8),
        (densities.claw, -3, 3, 0.9),
    ],
)
def test_the_default_beats_one_bandwidth(rng, truth, low, high, most):
    samples = [truth.rvs(1000, random_state=rng) for _ in range(12)]
    adaptive, kernel = (
        np.mean([slow.squared_error(DensitySelection(x, family=family).fit(), truth, low, high) for x in samples])
        for family in ("auto", "kernel")
    )
    assert adaptive < most * kernel


@pytest.mark.parametrize("truth", [stats.norm(), stats.gamma(3), stats.t(4)])
@pytest.mark.parametrize("n", [100, 1000])
def test_false_bumps_are_rare(rng, truth, n):
    counts = [slow.peaks(DensitySelection(truth.rvs(n, random_state=rng)).fit(), -8, 14) for _ in range(40)]
    assert np.mean(np.array(counts) > 1) <= 0.1


def test_rounded_power_tails_leave_the_laws_solvable(rng):
    x = np.round(rng.pareto(1.5, 30_000) + 1, 1)
    assert DensitySelection(x).fit("vfold").cdf(2.05) == pytest.approx(np.mean(x < 2.05), abs=0.01)


@pytest.mark.parametrize("method", [None, "holdout"])
@pytest.mark.parametrize("truth", [stats.norm(), densities.claw])
def test_the_criterion_is_not_flattered_by_the_search(rng, truth, method):
    grid, gaps = np.linspace(-6, 6, 3001), []
    for _ in range(60):
        x = truth.rvs(300, random_state=rng)
        result = DensitySelection(x).fit(method, **({"p": 150} if method else {}))
        loss = np.trapezoid(result.pdf(grid) * (result.pdf(grid) - 2 * truth.pdf(grid)), grid)
        common = 2 * (np.trapezoid(truth.pdf(grid) ** 2, grid) - truth.pdf(x).mean())  # has mean zero
        gaps.append(result.selection.criterion.min() - common - loss)
    assert np.mean(gaps) > -2 * np.std(gaps) / np.sqrt(len(gaps))


def test_the_error_keeps_falling_where_no_formula_fits(rng):
    truth = stats.trapezoid(0.2, 0.5)
    errors = [
        slow.squared_error(DensitySelection(truth.rvs(n, random_state=rng)).fit(), truth, -0.1, 1.1)
        for n in (3_000, 80_000, 2_000_000)
    ]
    assert errors[0] > 4 * errors[1] > 16 * errors[2]


@pytest.mark.parametrize("n", [200, 2_000_000])
def test_edges_keep_their_height(rng, n):
    result = DensitySelection(rng.uniform(-3, -1, n)).fit()
    np.testing.assert_allclose(result.pdf([-2.95, -2, -1.05]), 0.5, atol=0.005 + 1.5 / np.sqrt(n))
    assert result.cdf(-3) + result.sf(-1) < 1e-4 + 3 / n


def test_new_values_have_a_finite_log_density(rng):
    result = DensitySelection(rng.normal(size=50)).fit()
    assert np.isfinite(result.logpdf(np.linspace(-100, 100, 999))).all()
    assert result.cdf(-10) < 1e-4


@pytest.mark.parametrize(
    "options", [{"method": "loo"}, {"method": "lpo", "p": 20}, {"method": "vfold", "target": "penalty"}]
)
def test_resampling_works(data, options):
    result = DensitySelection(data("faithful")["waiting"][:100]).fit(**options)
    assert slow.peaks(result, 30, 110) == 2


@pytest.mark.parametrize("sign", [1, -1])
def test_quantiles_hold_across_very_different_scales(rng, sign):
    x = sign * np.concatenate([rng.lognormal(0, 4, 1500), rng.normal(1e4, 0.1, 1500)]) - 3
    levels = np.linspace(0.1, 0.9, 9)
    np.testing.assert_allclose(DensitySelection(x).fit().cdf(np.quantile(x, levels)), levels, atol=0.03)


def test_the_summary_sets_the_best_single_bandwidth_beside_it(rng):
    x = rng.exponential(size=3000)
    text = " ".join(str(DensitySelection(x).fit(method="vfold").summary()).split())
    bandwidth = DensitySelection(x, family="kernel").fit(method="vfold").params["bandwidth"]
    assert "better than the best kernel" in text and f"kernel with bandwidth {bandwidth:.4g}" in text


@pytest.mark.parametrize("cause", ["clumps", "heavy rows"])
def test_lumpy_data_draw_no_spikes(rng, cause):
    if cause == "clumps":
        result = DensitySelection(np.repeat(rng.normal(size=2000), 6) + rng.normal(0, 1e-4, 12_000)).fit()
    else:
        result = DensitySelection(rng.normal(size=20_000), weights=rng.pareto(2.2, 20_000)).fit()
    assert slow.peaks(result, -4, 4) == 1
    assert slow.squared_error(result, stats.norm, -5, 5) < 1e-3
