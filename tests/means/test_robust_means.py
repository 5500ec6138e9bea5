"""RobustMean, as an analyst uses it."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats

import statsel as ss
from statsel import RobustMean, StatselError

METHODS = ["auto", "mom", "lepski", "catoni", "lee_valiant"]


def coverage(result, mean):
    lower, upper = result.conf_int().to_numpy().T
    return np.mean((lower <= mean) & (mean <= upper))


def width(result, alpha=None):
    return np.diff(result.conf_int(alpha).to_numpy()).ravel()


@pytest.mark.parametrize("n", [20, 100, 2000])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_default_interval_is_calibrated_under_skew(rng, n, sign):
    assert 0.92 < coverage(RobustMean(sign * rng.lognormal(size=(n, 2000))).fit(), sign * np.exp(0.5)) < 0.975


def test_the_default_costs_little_on_normal_data_and_gains_on_heavy_tails(rng):
    y = rng.normal(size=(50, 2000))
    assert np.median(width(RobustMean(y).fit())) < 1.04 * np.median(2 * stats.t.isf(0.025, 49) * stats.sem(y))
    y = rng.standard_t(2.5, size=(50, 4000))
    assert np.mean(RobustMean(y).fit().params ** 2) < 0.8 * np.mean(y.mean(axis=0) ** 2)


@pytest.mark.parametrize("method", ["mom", "lepski", "catoni"])
def test_guaranteed_intervals_cover(rng, method):
    result = RobustMean(rng.pareto(3, size=(40, 2000)), sigma=0.75**0.5).fit(method)
    assert result.guarantee == "finite-sample" and coverage(result, 0.5) >= 0.95


def test_the_radii_are_the_known_ones(rng):
    model = RobustMean(rng.normal(size=100), sigma=2.0)
    fits = [model.fit("catoni", alpha=0.001), model.fit("mom", alpha=0.001), model.fit("mom", alpha=0.001, radius="2e")]
    np.testing.assert_allclose([width(fit)[0] / 4 for fit in fits], [0.423, 0.94, 1.453], atol=0.006)


@pytest.mark.parametrize("method", METHODS)
def test_a_wild_value_spoils_neither_estimate_nor_interval(rng, method):
    result = RobustMean(np.r_[rng.normal(size=1999), 1e9]).fit(method)
    assert abs(result.params.iloc[0]) < 0.4 and width(result)[0] < 2
    assert any("Wild" in note for note in result.notes)
    assert result.summary_frame()["mean"].iloc[0] == pytest.approx(5e5, rel=1e-3)


@given(st.sampled_from(METHODS), st.sampled_from([(1e9, 1), (0, 1e-150), (-3, -1e100)]), st.integers(0, 99))
def test_estimates_follow_a_change_of_units(method, change, seed):
    (offset, unit), y = change, np.random.default_rng(seed).lognormal(size=40)
    plain, moved = RobustMean(y).fit(method), RobustMean(offset + unit * y).fit(method)
    assert (moved.params.iloc[0] - offset) / unit == pytest.approx(plain.params.iloc[0], abs=1e-5)
    assert width(moved)[0] / abs(unit) == pytest.approx(width(plain)[0], rel=1e-4)


@given(st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=30), st.floats(1e-4, 0.9))
def test_intervals_hold_the_estimate_and_grow_with_the_level(values, alpha):
    result = RobustMean(values).fit()
    (lower, upper), (wider_lower, wider_upper) = result.conf_int(alpha).iloc[0], result.conf_int(alpha / 2).iloc[0]
    if set(values) - {0, 1}:
        assert wider_lower <= lower <= result.params.iloc[0] <= upper <= wider_upper
    else:
        assert 0 <= wider_lower <= lower + 1e-15 < upper <= wider_upper + 1e-15 <= 1 + 1e-15


def test_given_blocks_may_hold_one_value_each():
    assert RobustMean([1, 2, 4, 8, 100]).fit("mom", blocks=5).params.iloc[0] == 4


def test_sorted_rows_are_shuffled_into_blocks(rng):
    assert RobustMean(np.sort(rng.lognormal(size=30_000))).fit("mom").params.iloc[0] == pytest.approx(1.65, abs=0.06)


@pytest.mark.parametrize("events", [0, 1, 12])
def test_a_proportion_has_the_exact_interval(events):
    result = RobustMean(np.arange(40) < events).fit()
    assert result.params.iloc[0] == pytest.approx(events / 40)
    want = stats.binomtest(events, 40).proportion_ci(method="exact")
    np.testing.assert_allclose(result.conf_int().iloc[0], want, atol=1e-8)


@pytest.mark.parametrize("method", ["mom", "lepski", "catoni", "lee_valiant"])
def test_a_level_beyond_n_is_refused_with_one_that_works(rng, method):
    model = RobustMean(rng.normal(size=14))
    with pytest.raises(StatselError, match="smallest alpha") as error:
        model.fit(method, alpha=1e-8)
    smallest = float(str(error.value).split("supports is ")[1].split(". ")[0])
    assert np.isfinite(width(model.fit(method, alpha=smallest))).all()
    with pytest.raises(StatselError):
        model.fit(method, alpha=smallest / 1.05)


def test_groups_and_columns_match_separate_fits(rng):
    frame = pd.DataFrame({"a": rng.lognormal(size=200), "b": rng.normal(size=200), "g": rng.choice(list("xyz"), 200)})
    frame.loc[:9, "a"], frame.loc[195:, "g"] = np.nan, None
    result = RobustMean.from_formula("a + b ~ g", frame).fit()
    assert (result.nobs, result.n_dropped) == (195, 15)
    for (column, group), row in result.summary_frame().iterrows():
        alone = RobustMean(frame.loc[frame["g"] == group, column]).fit().summary_frame().iloc[0]
        np.testing.assert_allclose(row[alone.index], alone)


def test_a_tiny_or_constant_group_does_not_sink_the_rest(rng):
    frame = {"y": np.r_[rng.normal(size=50), 3, 3, 7], "g": ["big"] * 50 + ["tied"] * 2 + ["single"]}
    model = RobustMean.from_formula("y ~ g", frame)
    table = model.fit().summary_frame()
    assert table.loc["single", "estimate"] == 7 and np.isnan(table.loc["single", "ci_lower"])
    assert table.loc["tied", "ci_upper"] > 4
    assert model.fit("catoni").params.notna().to_dict() == {"big": True, "single": False, "tied": False}
    assert model.fit().pairwise().n_tests == 1


def test_unequal_clusters_are_covered(rng):
    cluster = np.repeat(np.arange(40), rng.geometric(0.1, 40))
    y = rng.normal(size=(40, 1000))[cluster] + rng.normal(size=(len(cluster), 1000))
    result = RobustMean(y, cluster=cluster).fit()
    assert coverage(result, 0) > 0.925 and coverage(RobustMean(y).fit(), 0) < 0.7
    np.testing.assert_allclose(result.summary_frame()["mean"], y.mean(axis=0))


def test_dates_come_back_as_dates(rng):
    when = pd.Timestamp("2024-03-01") + pd.to_timedelta(rng.normal(size=400), "D")
    result = RobustMean(when).fit()
    assert abs(result.params.iloc[0] - when.mean()) < pd.Timedelta("1h")
    assert result.conf_int().iloc[0, 0] < when.mean() and "2024-0" in str(result.summary())


@pytest.mark.parametrize("sigma", [None, 1.0])
def test_pairwise_finds_the_group_that_differs(rng, sigma):
    group = np.repeat(list("abc"), 300)
    frame = {"y": rng.exponential(size=900) + (group == "c"), "g": group}
    result = RobustMean.from_formula("y ~ g", frame, sigma=sigma).fit()
    pairs = result.pairwise()
    assert pairs.reject.to_dict() == {"b - a": False, "c - a": True, "c - b": True}
    assert pairs.params["c - a"] == pytest.approx(result.params["c"] - result.params["a"], abs=0.01)
    assert (pairs.conf_int()["ci_lower"] > 0).equals(pairs.reject) and pairs.guarantee == result.guarantee


def test_pairwise_holds_its_level_under_skew(rng):
    group = np.repeat(np.arange(4), [50, 80, 200, 400])
    fits = (RobustMean.from_formula("y ~ g", {"y": rng.lognormal(size=730), "g": group}).fit() for _ in range(300))
    assert np.mean([fit.pairwise().reject.any() for fit in fits]) < 0.075


def test_pairwise_with_shared_clusters_is_a_paired_comparison(rng):
    before = 10 * rng.normal(size=60)
    after = before + 0.5 + rng.normal(size=60)
    frame = {"y": np.r_[before, after], "late": np.arange(120) >= 60, "who": np.arange(120) % 60}
    pairs = RobustMean.from_formula("y ~ late", frame, cluster="who").fit().pairwise()
    assert pairs.summary_frame()["t"].iloc[0] == pytest.approx(stats.ttest_rel(after, before).statistic)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: RobustMean([1.0, np.inf]), "infinite"),
        (lambda: RobustMean([]), "no value"),
        (lambda: RobustMean([2.0]).fit(), "at least two"),
        (lambda: RobustMean([1, None, 3], missing="raise"), "missing"),
        (lambda: RobustMean(["1", "x"]), "text"),
        (lambda: RobustMean(range(20), sigma=0), "sigma"),
        (lambda: RobustMean(range(20), sigma="1"), "sigma"),
        (lambda: RobustMean(range(20), sigma=1).fit("lee_valiant"), "sigma"),
        (lambda: RobustMean(range(20)).fit("catoni", blocks=3), "blocks"),
        (lambda: RobustMean(range(20)).fit("mom", blocks=30), "blocks"),
        (lambda: RobustMean(range(20)).fit("cattoni"), "Did you mean"),
        (lambda: RobustMean(range(20), cluster=[1] * 20).fit(), "cluster"),
        (lambda: RobustMean(range(20)).fit().pairwise(), "groups"),
        (lambda: RobustMean(range(20), sigma=9).fit().conf_int(1e-9), "smallest alpha"),
        (lambda: RobustMean.from_formula("y ~ x", {"y": range(9), "x": range(9)}), "defines no groups"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(StatselError, match=message):
        call()


@pytest.mark.parametrize("keep", [True, False])
@pytest.mark.parametrize("method", ["auto", "mom"])
def test_a_saved_result_reports_the_same(data, tmp_path, method, keep):
    result = RobustMean.from_formula("time + age ~ sex", data("lung")).fit(method)
    result.save(tmp_path / "means.statsel", data=keep)
    loaded = ss.load(tmp_path / "means.statsel")
    assert str(loaded.summary()) == str(result.summary())
    assert loaded.to_document().provenance == result.to_document().provenance
    assert loaded.pairwise().pvalues_adj.equals(result.pairwise().pvalues_adj)
    assert len(loaded.plot(Figure().add_subplot()).get_yticklabels()) == 4
