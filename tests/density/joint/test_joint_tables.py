"""The default on tables as people have them: categories, counts, point masses, bounds, angles and fine detail."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import statsel as ss
from statsel import DensitySelection, StatselError
from statsel.density.joint import distinct
from statsel.density.joint.families import stacking


def correlated(rng, n, d, rho=0.6):
    return np.sqrt(rho) * rng.normal(size=(n, 1)) + np.sqrt(1 - rho) * rng.normal(size=(n, d))


def shop(rng, n):
    kind = rng.choice(["web", "shop", "phone"], n, p=[0.5, 0.3, 0.2])
    z = rng.normal(size=n) + np.select([kind == "web", kind == "shop"], [1.5, -1.0], 0.0)
    spend = np.exp(3 + 0.5 * z + 0.4 * rng.normal(size=n)) * (rng.logistic(size=n) < z)
    return pd.DataFrame({"kind": kind, "member": z > 1, "visits": rng.poisson(np.exp(0.4 * z)), "spend": spend})


@pytest.fixture(scope="module")
def table():
    return shop(np.random.default_rng(1), 1200)


@pytest.fixture(scope="module")
def fit(table):
    return DensitySelection(table).fit()


def test_draws_look_like_the_table(table, fit):
    draws = fit.rvs(20_000, rng=1)
    assert draws.dtypes.tolist() == table.dtypes.tolist() and (draws[["visits", "spend"]] >= 0).all(axis=None)
    got, wanted = (
        rows.assign(none=rows["spend"] == 0).groupby("kind")[["member", "visits", "none"]].mean()
        for rows in (draws, table)
    )
    np.testing.assert_allclose(got, wanted, rtol=0.08, atol=0.03)


def test_marginals_keep_their_kind(table, fit):
    shares = table["kind"].value_counts(normalize=True).sort_index()
    np.testing.assert_allclose(fit.marginal("kind").shares, shares, atol=0.005)
    np.testing.assert_allclose(fit.marginal("kind").pmf(["web", "post", None]), [shares["web"], 0, np.nan], atol=0.005)
    np.testing.assert_allclose(fit.marginal("kind").rarity(["web", "phone"]), [1, shares["phone"]], atol=0.005)
    assert fit.marginal("visits").pmf(0) == pytest.approx((table["visits"] == 0).mean(), abs=0.03)
    assert fit.marginal("spend").atoms.to_dict() == pytest.approx({0: (table["spend"] == 0).mean()}, abs=0.005)
    assert fit.marginal("spend").cdf(-1e-9) == 0


def test_the_density_of_a_mixed_table_adds_up_to_its_cdf_and_its_draws(fit):
    pair, visits, spend = fit.marginal("visits", "spend"), np.arange(3.0), np.linspace(0.05, 39.95, 400)
    mass = pair.pdf({"visits": visits[:, None], "spend": spend}).sum() * 0.1
    mass += pair.pdf({"visits": visits, "spend": 0}).sum()
    assert pair.cdf([2, 40]) == pytest.approx(mass, abs=0.005)
    assert (pair.rvs(40_000) <= [2, 40]).all(axis=1).mean() == pytest.approx(mass, abs=0.01)
    assert fit.cdf(["web", True, 2, 40]) == pytest.approx(mass, abs=0.005)
    assert not fit.pdf([["web", True, 1.5, 9], ["post", True, 1, 9], ["web", True, 1, -9]]).any()


def test_rarity_is_uniform_on_new_rows_and_judges_a_point_mass_by_the_rest(rng, fit):
    rarity = fit.rarity(shop(rng, 4000))
    assert [np.mean(rarity <= level) for level in (0.05, 0.3)] == pytest.approx([0.05, 0.3], abs=0.035)
    usual, odd = fit.rarity([["shop", False, 0, 0], ["shop", False, 25, 0]])
    assert usual > 0.5 and odd < 0.001


def test_a_mixed_table_is_saved_pickled_and_reported(table, fit, tmp_path):
    fit.save(tmp_path / "fit", data=False)
    for twin in (ss.load(tmp_path / "fit"), pickle.loads(pickle.dumps(fit))):
        np.testing.assert_array_equal(twin.logpdf(table), fit.logpdf(table))
        pd.testing.assert_frame_equal(twin.rvs(5), fit.rvs(5))
        assert str(twin.summary()) == str(fit.summary()) and twin.findings() == fit.findings()
    assert f"in the data {table['visits'].corr(table['spend'], 'spearman'):.2f}" in fit.findings()[0]
    assert fit.plot(Figure().add_subplot(), color="green")[2, 2].lines[0].get_color() == "green"


def test_dask_gives_the_fit_of_the_same_rows_in_memory(table, fit):
    dd = pytest.importorskip("dask.dataframe")
    streamed = DensitySelection(dd.from_pandas(table.sort_values("kind", ignore_index=True), 4, sort=False)).fit()
    np.testing.assert_allclose(streamed.logpdf(table), fit.logpdf(table))


def test_a_sample_of_many_rows_keeps_the_share_of_a_row_that_repeats(rng, monkeypatch):
    monkeypatch.setattr(distinct, "KEPT_ROWS", 4000)
    monkeypatch.setattr(distinct, "BUCKET_BITS", 12)
    x = np.r_[correlated(rng, 30_000, 2), np.tile([7.0, 3.0], (10_000, 1))]
    result, shuffled = (DensitySelection(rows).fit() for rows in (x, rng.permutation(x)))
    assert result.pdf([7, 3]) == pytest.approx(0.25, abs=0.02) and result.nobs == 40_000
    assert result.pdf([0, 0]) == shuffled.pdf([0, 0]) == pytest.approx(0.75 / (2 * np.pi * 0.8), rel=0.1)
    assert "random sample" in result.notes[-1]


def test_saturated_values_leave_the_rest_sharp(rng):
    x, points = correlated(rng, 3000, 2).clip(max=[2.3, np.inf]), correlated(rng, 1000, 2).clip(-2, 2)
    truth = stats.multivariate_normal(cov=[[1, 0.6], [0.6, 1]]).logpdf(points)
    assert np.abs(DensitySelection(x).fit().logpdf(points) - truth).mean() < 0.08


def test_clusters_a_million_times_smaller_than_their_range_keep_their_height(rng):
    centres = rng.uniform(-500, 500, (4, 2))
    x = centres[rng.integers(4, size=1200)] + rng.normal(0, 1e-3, (1200, 2))
    assert DensitySelection(x).fit().pdf(centres).mean() * 8e-6 * np.pi == pytest.approx(1, abs=0.2)


def test_the_log_density_orders_points_far_out_and_has_no_pole_at_a_bound(rng):
    scores = DensitySelection(rng.normal(50, 10, (300, 2))).fit().logpdf([[0, 50], [99, 50], [1e3, 50], [1e6, 50]])
    assert np.isfinite(scores).all() and (np.diff(scores[1:]) < 0).all() and scores[0] < -11


def test_an_angle_wraps_around(rng):
    angle = rng.vonmises(0, 1, 1000) % (2 * np.pi)
    x = np.column_stack([angle, np.cos(angle) + 0.3 * rng.normal(size=1000)])
    result, turn = DensitySelection(x, period=[2 * np.pi, None]).fit(), np.linspace(0, 2 * np.pi, 9)
    np.testing.assert_allclose(result.pdf([[1e-9, 1], [-1e-9, 1], [4 * np.pi, 1]]), result.pdf([0, 1]), rtol=1e-5)
    np.testing.assert_allclose(result.marginal(0).pdf(turn), stats.vonmises(1).pdf(turn), atol=0.06)
    assert result.rvs(5000)[:, 0].min() >= 0


def test_thirty_skewed_variables(rng):
    truth = stats.multivariate_normal(np.zeros(30), 0.4 * np.eye(30) + 0.6)
    result, new = DensitySelection(np.exp(correlated(rng, 1000, 30))).fit(), correlated(rng, 500, 30)
    assert np.mean(truth.logpdf(new) - new.sum(axis=1) - result.logpdf(np.exp(new))) / 30 < 0.03


def test_ratings_keep_their_correlations(rng):
    x = np.clip(np.round(correlated(rng, 800, 8) + 0.5), 0, 3)
    got, wanted = (np.corrcoef(rows.T)[0, 1:].mean() for rows in (DensitySelection(x).fit().rvs(10_000), x))
    assert got == pytest.approx(wanted, abs=0.04)


def test_a_value_that_each_unit_of_a_panel_repeats_draws_no_sheets(rng):
    unit = rng.normal(size=300).repeat(4)
    result, new = DensitySelection(np.c_[unit, unit + rng.normal(size=1200)]).fit(), rng.normal(size=(2, 2000))
    assert result.logpdf(new.cumsum(axis=0).T).mean() > -np.log(2 * np.pi * np.e) - 0.1


def test_weights_that_would_misfit_a_margin_give_way(rng, monkeypatch):
    monkeypatch.setattr(stacking.Search, "promising", lambda *_: False)
    monkeypatch.setattr(stacking, "best_shares", lambda logs, _: np.eye(len(logs))[-1])
    x = np.c_[rng.choice([-3, 3], 600), np.zeros(600)] + rng.normal(size=(600, 2))
    assert np.diff(DensitySelection(x).fit().marginal(0).cdf([-1, 1])) < 0.1


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda f: f, {"family": "kernel"}, "'kind' holds categories"),
        (lambda f: f.assign(kind=[f"row {i}" for i in f.index]), {}, "more categories than the limit"),
        (lambda f: f.assign(spend=["n/a", *f["spend"][1:].astype(str)]), {}, "'n/a'"),
        (lambda f: np.ones((50, 31)), {}, "limit of 30"),
        (lambda f: np.ones((50, 9)), {"family": "dyadic"}, "default can take 30"),
    ],
)
def test_tables_that_cannot_be_fitted_are_refused_with_a_remedy(table, change, options, words):
    with pytest.raises(StatselError, match=words):
        DensitySelection(change(table), **options)
