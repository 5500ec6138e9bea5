"""Weights, clusters, bounds and data in parts."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import statsel as ss
from statsel import MultipleTest, RobustMean, StatselError
from statsel.data import matrix
from statsel.subgaussian.summaries import summarise


@pytest.fixture
def survey(rng):
    n = 600
    frame = pd.DataFrame(
        {"g": rng.choice(list("abc"), n), "site": rng.integers(40, size=n), "w": rng.lognormal(size=n)}
    )
    frame = frame.assign(y=rng.lognormal(size=n), hit=rng.random(n) < 0.2, f=rng.integers(4, size=n))
    frame["x"] = 1e6 + frame["y"] + rng.normal(size=n)
    frame.loc[:20, "y"], frame.loc[590:, "g"], frame.loc[300, "w"] = np.nan, None, np.nan
    return frame


@given(st.integers(0, 999), st.sampled_from([1, 1e-300, 1e140]))
def test_weighted_errors_follow_their_definition(seed, unit):
    rng = np.random.default_rng(seed)
    y, w, site = rng.normal(size=30), rng.lognormal(size=30), np.arange(30) % 7
    found, _ = summarise(RobustMean(y, weights=w * unit, cluster=site).matrix)
    share = np.bincount(site, w) / w.sum()
    means, residual_maker = np.bincount(site, w * y) / np.bincount(site, w), np.eye(7) - share
    scaled = (share / np.linalg.norm(residual_maker, axis=1))[:, None] * residual_maker
    spectrum = np.linalg.eigvalsh(scaled @ scaled.T)
    want = np.average(y, weights=w), np.linalg.norm(scaled @ means), spectrum.sum() ** 2 / (spectrum @ spectrum)
    np.testing.assert_allclose(np.ravel([found.centre, found.se, found.df]), want, rtol=1e-9)


def test_equal_weights_and_clusters_of_one_change_nothing(rng):
    y = rng.lognormal(size=(40, 3))
    plain = RobustMean(y).fit().summary_frame()
    for options in ({"weights": np.full(40, 7.0)}, {"cluster": np.arange(40)}):
        pd.testing.assert_frame_equal(RobustMean(y, **options).fit().summary_frame()[plain.columns], plain)


@pytest.mark.parametrize("repeated_values", [0, 2**20])
@pytest.mark.parametrize("options", [{}, {"cluster": "site", "weights": "w"}])
def test_frequency_weights_are_repeated_rows(survey, monkeypatch, repeated_values, options):
    monkeypatch.setattr(matrix, "REPEATED_VALUES", repeated_values)
    short = RobustMean.from_formula("y + hit ~ g", survey, freq_weights="f", **options).fit()
    long = RobustMean.from_formula("y + hit ~ g", survey.loc[survey.index.repeat(survey["f"])], **options).fit()
    pd.testing.assert_frame_equal(short.summary_frame(), long.summary_frame())
    pd.testing.assert_frame_equal(short.pairwise().summary_frame(), long.pairwise().summary_frame())
    assert (short.nobs, short.n_dropped) == (long.nobs, long.n_dropped)


def test_clusters_leave_the_description_of_the_rows_alone(survey):
    plain, clustered = (RobustMean.from_formula("y ~ g", survey, cluster=each).fit() for each in (None, "site"))
    described = ["n", "mean", "sd", "extreme", "mean_without"]
    pd.testing.assert_frame_equal(clustered.summary_frame()[described], plain.summary_frame()[described])
    assert clustered.pairwise().summary_frame()["n"].equals(plain.pairwise().summary_frame()["n"])


@pytest.mark.parametrize("options", [{}, {"weights": "w", "freq_weights": "f"}, {"cluster": "site", "weights": "w"}])
@pytest.mark.parametrize("source", ["dask", "parquet"])
def test_data_in_parts_give_the_answers_of_data_in_memory(survey, tmp_path, source, options):
    if source == "dask":
        parts = pytest.importorskip("dask.dataframe").from_pandas(survey.sort_values("g"), npartitions=3, sort=False)
    else:
        survey.to_parquet(tmp_path / "survey.parquet")
        parts = pytest.importorskip("pyarrow.dataset").dataset(tmp_path / "survey.parquet")
    call = "y + x + hit ~ g", "site > 1"
    here, there = (RobustMean.from_formula(call[0], data, call[1], **options).fit() for data in (survey, parts))
    pd.testing.assert_frame_equal(there.summary_frame(), here.summary_frame(), rtol=1e-7)
    assert (there.nobs, there.n_dropped, there.notes) == (here.nobs, here.n_dropped, here.notes)
    here, there = (
        MultipleTest.from_formula(call[0], data, call[1], control="a", **options) for data in (survey, parts)
    )
    np.testing.assert_allclose(there.fit("holm").pvalues, here.fit("holm").pvalues, rtol=1e-6)
    np.testing.assert_allclose(there.fit().pvalues_adj, here.fit().pvalues_adj, atol=0.05)
    there.fit().save(tmp_path / "streamed", data=False)
    assert str(ss.load(tmp_path / "streamed").summary()) == str(pickle.loads(pickle.dumps(there.fit())).summary())


def test_a_dask_array_is_averaged_and_other_methods_are_refused(rng):
    y = np.where(np.arange(4000) % 9, rng.normal(size=4000), -9900)
    parts = pytest.importorskip("dask.array").from_array(y, 700)
    there, here = RobustMean(parts).fit(), RobustMean(y).fit()
    assert there.params.iloc[0] == pytest.approx(here.params.iloc[0]) and there.data_hash == here.data_hash
    assert there.notes == here.notes and "9,900" in there.notes[0] and "9,900" in MultipleTest(y).fit().notes[0]
    for call in (lambda: RobustMean(parts).fit("mom"), lambda: MultipleTest(parts, sigma=1)):
        with pytest.raises(StatselError, match="compute"):
            call()


@pytest.mark.parametrize("n, share", [(15, 0.3), (200, 0.01), (3000, 0.5)])
def test_betting_covers_and_beats_hoeffding(rng, n, share):
    result = RobustMean(3 + 2 * np.sort(rng.random((n, 150)) < share, axis=0), bounds=(3, 5)).fit()
    lower, upper = result.bounds()
    missed = np.sum((lower > 3 + 2 * share) | (upper < 3 + 2 * share))
    assert result.guarantee == "finite-sample" and missed <= stats.binom.isf(0.01, 150, 0.05)
    assert lower.min() >= 3 and upper.max() <= 5 and np.median(upper - lower) < 3.4 * np.sqrt(np.log(40) / 2 / n)


def test_tests_with_bounds_agree_with_their_intervals(rng):
    frame = pd.DataFrame(rng.beta(2, 5, (900, 2)), columns=["u", "v"]).assign(g=np.arange(900) % 3)
    frame.loc[frame["g"] == 2, "v"] **= 0.5
    model = MultipleTest.from_formula(". ~ g", frame, control=0, bounds={"u": (0, 1), "v": (-1, 2)})
    for effect, null in (("difference", 0), ("ratio", 1)):
        result = model.fit(effect=effect)
        assert result.reject.tolist() == (result.bounds()[0] > null).tolist() == [False, False, False, True]
        assert result.guarantee == "finite-sample"


def test_a_proportion_is_tested_exactly_in_any_coding():
    events = np.arange(60) < 4
    for failure, success in ((0, 1), (2, 102)):
        result = MultipleTest(np.where(events, success, failure), null=failure + 0.2 * (success - failure)).fit()
        assert result.pvalues.iloc[0] == pytest.approx(2 * stats.binom.cdf(4, 60, 0.2), rel=1e-5)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: RobustMean([1, 2, 3], weights=[1, -1, 1]), "not negative"),
        (lambda: RobustMean([1, 2, 3], weights=[0, 0, 0]), "no value"),
        (lambda: RobustMean([1, 2, 3], freq_weights=[1, 1.5, 1]), "not a count"),
        (lambda: RobustMean([1, 2, 3], weights=[1, None, 1], missing="raise"), "weights"),
        (lambda: RobustMean([1, 2, 3], weights=[1, 2, 1], bounds=(0, 3)), "equal weight"),
        (lambda: RobustMean(range(30), weights=range(30)).fit("mom"), "sampling weights"),
        (lambda: RobustMean([1, 2, 3], bounds=(0, 2)), "outside"),
        (lambda: RobustMean([1, 2, 3], bounds=(4, 0)), "low below high"),
        (lambda: RobustMean([1, 2, 3], bounds=(0, np.inf)), "finite"),
        (lambda: RobustMean([1, 2, 3], bounds=3), "low, high"),
        (lambda: RobustMean([1, 2, 3], bounds=(0, 3), sigma=1), "one of them"),
        (lambda: RobustMean([1, 2, 3]).fit("betting"), "bounds="),
    ],
)
def test_bad_weights_and_bounds_are_refused(call, message):
    with pytest.raises(StatselError, match=message):
        call()


def test_a_group_with_no_values_has_no_difference_when_clusters_cross_groups(survey):
    survey.loc[survey["g"] == "b", "y"] = np.nan
    result = MultipleTest.from_formula("y + x ~ g", survey, control="a", cluster="site").fit()
    assert result.params.isna().tolist() == [True, False, False, False]
