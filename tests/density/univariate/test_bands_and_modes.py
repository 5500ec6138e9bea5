"""Intervals, bands, highest-density regions and modes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

from statsel import DensitySelection, StatselError, densities
from statsel.density.common.curve import Curve
from statsel.density.common.distribution import Distribution
from statsel.density.univariate.diagnostics import peaks
from statsel.density.univariate.diagnostics.local import BINS, REACH, LocalCounts
from statsel.density.univariate.diagnostics.mode_test import mode_pvalues

NONE = np.empty(0)


def fit(x, **options):
    return DensitySelection(x, family="kernel", **options).fit()


@pytest.mark.parametrize("at", [0.0, 0.13, 1.5])
def test_the_local_fit_is_weighted_least_squares(at, rng):
    x, h = rng.exponential(size=500), 0.2
    edges = np.unique(np.maximum(at + h * np.linspace(-REACH, REACH, BINS + 1), 0))
    u, widths = (edges[1:] + edges[:-1]) / 2 - at, np.diff(edges)
    heights = np.histogram(x, edges)[0] / len(x) / widths
    expected = np.polyfit(u, heights, 2, w=np.sqrt(widths * stats.norm.pdf(u / h)))[-1]
    counts = LocalCounts.of(DensitySelection(x, support=(0, None)).problem.binned)
    assert counts.fit(np.array([at]), np.array([h])).height[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    "truth, n, unit, options",
    [
        (densities.bimodal, 400, None, {}),
        (stats.cauchy(), 1000, None, {}),
        (stats.expon(), 500, None, {}),
        (stats.norm(), 20_000, 0.5, {}),
        (stats.vonmises(2), 400, None, {"period": 2 * np.pi}),
    ],
    ids=["bimodal", "heavy tails", "edge", "rounded", "circular"],
)
def test_bands_cover_and_say_something(truth, n, unit, options):
    at, covered = truth.ppf(np.linspace(0.002, 0.998, 100)), 0
    density = truth.pdf(at)
    for seed in range(40):
        x = truth.rvs(size=n, random_state=seed)
        band = fit(np.round(x / unit) * unit if unit else x, **options).conf_band(x=at)
        covered += ((band["ci_lower"] <= density) & (density <= band["ci_upper"])).all()
        assert (band["ci_upper"] - band["ci_lower"]).mean() < 1.3 * density.mean()
    assert covered >= 35


def test_intervals_nest_hold_the_estimate_and_respect_the_support(rng):
    result = DensitySelection(rng.beta(1, 3, 300), family="regular", support=(0, 1)).fit()
    at = np.array([-1, 0, 0.2, 0.99, 2, np.inf, np.nan])
    narrow, wide = (result.get_prediction(at).summary_frame(alpha=alpha) for alpha in (0.2, 0.05))
    band = result.conf_band(x=at)
    columns = [band["ci_lower"], wide["ci_lower"], narrow["ci_lower"], band["density"], narrow["ci_upper"]]
    ordered = np.array([*columns, wide["ci_upper"], band["ci_upper"]])
    assert (np.diff(ordered[:, :-1], axis=0) >= 0).all()
    assert not ordered[:, [0, 4, 5]].any() and np.isnan(ordered[:, -1]).all()
    with pytest.raises(StatselError, match="alpha"):
        result.conf_band(alpha=95)


def test_weights_widen_and_atoms_scale_the_intervals(rng):
    x = rng.normal(size=2000)
    plain, weighted, mixed = (
        result.get_prediction(0.5).summary_frame().iloc[0]
        for result in (fit(x), fit(x, weights=rng.exponential(size=2000)), fit(np.append(x, np.full(2000, 9.0))))
    )
    assert weighted["ci_upper"] - weighted["ci_lower"] > 1.15 * (plain["ci_upper"] - plain["ci_lower"])
    np.testing.assert_allclose(mixed, plain / 2)


def test_dates_come_back_as_dates(rng):
    start = pd.Timestamp("2021-01-01", tz="Europe/Paris")
    result = fit(pd.Series(start + pd.to_timedelta(50 * densities.separated_bimodal.rvs(400, rng), unit="D")))
    assert np.abs((result.modes - start).days - np.array([-75, 75])).max() < 15
    assert result.hdr(0.5)["lower"].iloc[0] < result.modes[0] < result.hdr(0.5)["upper"].iloc[0]
    assert result.conf_band().index.tz is not None
    assert result.get_prediction(result.modes).summary_frame()["ci_lower"].min() > 0


def on_grid(truth, low, high, period=None):
    knots = np.linspace(low, high, 4001)
    return Distribution(Curve.density(knots, truth.pdf(knots)), NONE, NONE, period)


def test_the_normals_densest_region_is_the_central_interval():
    lower, upper, mass = peaks.highest_density(on_grid(stats.norm(), -8, 8), 0.95)
    np.testing.assert_allclose([*lower, *upper, *mass], [-1.96, 1.96, 0.95], atol=1e-3)


def test_regions_and_modes_cross_the_seam_of_a_circle():
    circle = on_grid(stats.vonmises(3), 0, 2 * np.pi, 2 * np.pi)
    (lower,), (upper,), _ = peaks.highest_density(circle, 0.8)
    assert (lower + upper) / 2 == pytest.approx(2 * np.pi)
    assert np.cos(peaks.modes(circle, 1000)) == pytest.approx([1])


def test_a_point_mass_enters_the_region_first(rng):
    result = fit(np.append(rng.normal(5, 1, 600), np.zeros(400)))
    assert result.hdr(0.3).to_numpy().tolist() == [[0, 0, 0.4]]
    assert len(result.hdr(0.9)) == 2 and result.hdr(0.9)["mass"].sum() == pytest.approx(0.9)


@given(st.lists(st.integers(1, 10**6), min_size=3, max_size=40, unique=True))
def test_modes_are_the_prominent_peaks(heights):
    curve = Curve(np.arange(len(heights), dtype=float), np.array(heights) * 1e-12)  # too little mass to be broad
    expected = signal.find_peaks([0, *heights, 0], prominence=peaks.PROMINENCE * max(heights))[0] - 1
    assert peaks.modes(Distribution(curve, NONE, NONE), 100).tolist() == expected.tolist()


def test_a_low_broad_cluster_is_a_mode():
    pair = densities.Mixture.of("pair", [(0.5, 0, 0.02), (0.5, 10, 2)])
    np.testing.assert_allclose(peaks.modes(on_grid(pair, -2, 20), 500), [0, 10], atol=0.01)


def test_old_faithful_has_two_modes(data):
    for name, places in (("eruptions", [1.9, 4.4]), ("waiting", [54, 80])):
        result = DensitySelection(data("faithful")[name]).fit()
        np.testing.assert_allclose(result.modes, places, rtol=0.06)
        assert result.test_modes().n_modes == 2
        assert result.test_modes().summary_frame()["reject"].tolist() == [True, False]
        assert "2 peaks" in result.findings()[1] and "against fewer" in result.findings()[1]


def test_findings_claim_no_more_than_the_data_show(rng):
    assert "no clear peak" in DensitySelection(rng.random(300)).fit().findings()[1]
    overfitted = DensitySelection(rng.normal(size=300), family="kernel").fit(method="penalty", C=0.1)
    assert "do not prove more than one" in overfitted.findings()[1]


def test_the_mode_test_is_calibrated_on_flat_data():
    samples = (np.random.default_rng(seed).random(100) for seed in range(300))
    pvalues = np.array([mode_pvalues(DensitySelection(x).problem.binned) for x in samples])
    assert (np.diff(pvalues) >= 0).all()
    assert np.mean(pvalues[:, 0] <= 0.05) < 0.085 and 0.4 < np.mean(pvalues[:, 0] <= 0.5) < 0.6


def test_the_mode_test_counts_the_claws_and_sees_no_seam(rng):
    assert fit(densities.claw.rvs(20_000, rng)).test_modes().n_modes == 5
    angles = rng.vonmises(0, 2, 1000) % (2 * np.pi)
    assert (fit(angles).test_modes().n_modes, fit(angles, period=2 * np.pi).test_modes().n_modes) == (2, 1)
