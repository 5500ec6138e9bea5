"""Groups and known distributions, through the public interface."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot
from scipy import stats

import statsel as ss
from statsel import DistributionTest, StatselError


def frame_of(*samples):
    return pd.DataFrame(
        {"y": np.concatenate(samples), "g": np.repeat([*"abcdefg"[: len(samples)]], [*map(len, samples)])}
    )


def fit(frame, B=199, **options):
    return DistributionTest.from_formula("y ~ g", frame, **options).fit(B=B)


@pytest.fixture(scope="module")
def bump():
    rng = np.random.default_rng(0)
    return frame_of(rng.gamma(3, size=1500), np.r_[rng.gamma(3, size=1400), rng.normal(4, 0.02, 100)])


def test_regions_are_true_of_the_rows_and_find_a_bump(bump):
    result = fit(bump)
    for region in result.regions.itertuples():
        shares = bump["y"].between(region.lower, region.upper).groupby(bump["g"]).mean()
        assert (region.baseline, region.difference) == pytest.approx((shares["a"], shares["b"] - shares["a"]))
        assert region.ci_lower <= region.difference <= region.ci_upper
    (more,) = result.regions.query("difference > 0").itertuples()
    assert 3.8 < more.lower < 3.98 and 4.02 < more.upper < 4.2
    assert f"{100 * more.difference:.1f} points higher in g b than in g a" in result.to_document().findings[1]


def test_a_small_sample_gets_its_exact_p_value():
    """Of the 70 ways to split eight values in two, two part them wholly."""
    assert fit(frame_of([1.0, 2, 3, 4], [5.0, 6, 7, 8]), B=19_999).pvalue == pytest.approx(2 / 70, abs=0.004)


@pytest.mark.parametrize("design", ["ties", "weights", "clusters"])
def test_the_level_holds(design):
    rng, rejected = np.random.default_rng(1), 0
    for seed in range(100):
        frame, options = frame_of(rng.poisson(1.0, 12), rng.poisson(1.0, 108)), {}
        if design == "weights":  # high values are oversampled in one group only
            frame = frame_of(rng.normal(0.6, 1, 60), rng.normal(size=60))
            options = {"weights": np.exp(-0.6 * frame["y"] * (frame["g"] == "a"))}
        if design == "clusters":
            frame = frame_of(*(rng.normal(size=(2, 10, 1)) + 0.3 * rng.normal(size=(2, 10, 6))).reshape(2, 60))
            options = {"cluster": np.arange(120) // 6}
        rejected += DistributionTest.from_formula("y ~ g", frame, **options).fit(B=39, rng=seed).pvalue <= 0.05
    assert rejected <= 10


def test_pairing_by_cluster_finds_what_independent_rows_hide():
    rng = np.random.default_rng(2)
    before = rng.normal(size=80)
    frame = frame_of(before, before + rng.normal(0.15, 0.1, 80))
    assert fit(frame, cluster=np.tile(np.arange(80), 2)).pvalue <= 0.01 and fit(frame).pvalue > 0.2


def test_weights_change_what_is_compared():
    rng = np.random.default_rng(3)
    frame = frame_of(*rng.normal(size=(2, 600)))
    weights = np.exp(0.5 * frame["y"] * (frame["g"] == "b"))
    result = fit(frame, weights=weights)
    low, high = result.quantile_differences(0.5).iloc[0, 1:]
    assert result.pvalue <= 0.01 and 0 < low < 0.5 < high
    assert fit(frame, weights=1e-300 * weights).regions.round(9).equals(result.regions.round(9))


def test_frequency_weights_are_repeated_rows_and_order_does_not_matter():
    rng = np.random.default_rng(4)
    rows = frame_of(rng.poisson(3, 300), rng.poisson(4, 300))
    whole, tallied = (
        fit(rows.sample(frac=1, random_state=0)),
        fit(rows.value_counts().reset_index(), freq_weights="count"),
    )
    assert tallied.nobs == 600 and len(whole.regions) and tallied.regions.equals(whole.regions)
    assert tallied.quantile_differences().equals(whole.quantile_differences())


def test_a_table_of_billions_is_resampled():
    frame = frame_of([0, 1, 2], [0, 1, 2]).assign(n=[4e9, 3e9, 5, 4e9, 3e9, 60])
    assert fit(frame, freq_weights="n").regions.query("difference > 0")["lower"].tolist() == [2]


def test_only_the_group_that_differs_is_rejected():
    rng = np.random.default_rng(5)
    frame = frame_of(*rng.normal(size=(3, 150)), rng.normal(0, 2.5, 150))
    assert fit(frame).reject.loc[lambda reject: reject].index.tolist() == ["d - a", "d - b", "d - c"]
    against = fit(frame, control="b")
    assert against.reject.to_dict() == {"a - b": False, "c - b": False, "d - b": True}
    assert set(against.regions["comparison"]) == {"d - b"} and against.pvalues_adj.min() >= against.pvalue
    assert against.quantile_differences([0.9]).loc[("d - b", 0.9), "ci_lower"] > 0


@pytest.mark.parametrize("formula", ["y ~ g", "Surv(y) ~ g"])
@pytest.mark.parametrize("control", [None, "a"])
def test_many_comparisons_get_an_overview(formula, control):
    frame = frame_of(*np.random.default_rng(9).exponential(2.0 ** np.arange(6)[:, None], (6, 30)))
    section = DistributionTest.from_formula(formula, frame, control=control).fit(B=39).to_document()
    section.figures[0].draw(canvas := pyplot.figure())
    assert [tick.get_text() for tick in canvas.axes[0].get_yticklabels()][-1] == (
        "f" if formula == "y ~ g" else "b" if control else "a"
    )
    assert "Only the clearest 4" in section.figures[1].caption
    pyplot.close("all")


@pytest.mark.parametrize("options", [{}, {"weights": "w", "cluster": "c"}])
def test_dask_gives_the_answer_in_memory(options):
    rng = np.random.default_rng(6)
    frame = frame_of(rng.lognormal(size=25_000), np.r_[rng.lognormal(size=24_500), np.full(500, 2.5)])
    frame = frame.assign(w=rng.uniform(1, 2, 50_000), c=rng.integers(700, size=50_000)).sample(frac=1, random_state=0)
    frame.iloc[:5, 0], frame.iloc[5:8, 1] = np.nan, None
    memory, parts = fit(frame, **options), fit(dd.from_pandas(frame, 3, sort=False), **options)
    pd.testing.assert_frame_equal(parts.regions, memory.regions)
    assert (
        parts.n_dropped == memory.n_dropped == 8 and (memory.subject.counts.lower < memory.subject.counts.upper).any()
    )
    assert memory.regions.query("difference > 0")[["lower", "upper"]].to_numpy().tolist() == [[2.5, 2.5]]
    if not options:
        exact = frame.groupby("g")["y"].quantile([0.01, 0.5, 0.99]).unstack().diff().iloc[1]
        assert memory.quantile_differences(exact.index)["estimate"].tolist() == pytest.approx(exact.tolist(), abs=0.02)


def test_dates_keep_their_type_in_memory_and_in_parts():
    days = frame_of(np.arange(200), np.arange(90, 290))
    frame = days.assign(y=pd.Timestamp("2020-01-01") + pd.to_timedelta(days["y"], "D"))
    result = fit(frame)
    assert result.regions["lower"].iloc[0] == pd.Timestamp("2020-01-01") and result.params.iloc[0] == 90
    assert fit(dd.from_pandas(frame, 2)).regions.equals(result.regions) and "2020-01-01" in str(result.summary())
    assert "90 days higher" in result.to_document().findings[-1] and result.plot().lines


def test_a_known_distribution_is_tested_with_its_rounding():
    x = np.random.default_rng(7).normal(size=2000)
    assert DistributionTest(x.round(), null=stats.norm()).fit().pvalue > 0.05
    assert DistributionTest(x.round(), null=stats.norm(), resolution=0).fit().pvalue <= 0.001
    wide = DistributionTest(1.3 * x, null=stats.Normal()).fit()
    assert np.sign(wide.regions["difference"]).tolist() == [1, -1, 1]
    for region in wide.regions.itertuples():
        null = np.diff(stats.norm.cdf([region.lower, region.upper]))[0]
        assert region.difference == pytest.approx(pd.Series(1.3 * x).between(region.lower, region.upper).mean() - null)


def test_a_discrete_null_and_impossible_values():
    x = np.random.default_rng(8).poisson(3, 500)
    assert DistributionTest(x, null=stats.poisson(3)).fit().pvalue > 0.05
    zeros = DistributionTest(np.r_[x, np.zeros(50)], null=stats.poisson(3)).fit().regions
    assert zeros.query("difference > 0")[["lower", "upper"]].to_numpy().tolist() == [[0, 0]]
    for stray in (-1e-3, 1.001):
        assert DistributionTest(np.r_[np.linspace(0.01, 0.99, 50), stray], null=stats.uniform()).fit().pvalue < 0.02


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(st.sampled_from([-1e9, 0, 1e-9, 1, 2, 2.5]), min_size=1, max_size=8), min_size=2, max_size=4),
    st.booleans(),
)
def test_any_small_table_gives_a_coherent_result(samples, weighted):
    frame = frame_of(*samples)
    result = fit(frame, B=39, weights=1.0 + np.arange(len(frame)) if weighted else None)
    assert 0 < result.pvalue <= result.pvalues_adj.min() <= 1
    assert set(result.regions["comparison"]) <= set(result.reject.index[result.reject])
    table = result.quantile_differences()
    assert (table["ci_lower"] <= table["estimate"]).all() and (table["estimate"] <= table["ci_upper"]).all()
    assert "nan" not in " ".join(result.to_document().findings)


@pytest.mark.parametrize("kind", ["groups", "clusters", "null"])
def test_results_are_saved_pickled_and_reported(kind, bump, tmp_path):
    if kind == "null":
        result = DistributionTest.from_formula("y ~ 1", bump, null=stats.gamma(3)).fit(B=99)
    else:
        result = fit(
            bump.replace({"a": "$a_$", "b": "<b>"}), cluster=np.arange(3000) % 50 if kind == "clusters" else None
        )
    result.save(tmp_path / "result", data=False)
    for again in (ss.load(tmp_path / "result"), pickle.loads(pickle.dumps(result))):
        assert len(again.regions) and again.regions.equals(result.regions)
        assert str(again.summary()) == str(result.summary())
    page = ss.Report([ss.load(tmp_path / "result")]).save(tmp_path / "report.html").read_text("utf-8")
    assert "The share of values" in page and "<b> " not in page


def test_plots_take_axes_and_styles(bump):
    result, (left, right) = fit(bump), pyplot.subplots(1, 2)[1]
    assert result.plot(left, lw=3, color="green").lines[0].get_linewidth() == 3
    assert result.plot_quantile_differences(right, label="mine").get_legend().get_texts()[0].get_text() == "mine"
    pyplot.close("all")


def test_notes_name_what_was_left_out_or_looks_wrong(bump):
    frame = pd.concat([bump, frame_of([-9999.0] * 100), pd.DataFrame({"y": [np.nan], "g": ["c"]})])
    notes = " ".join(fit(frame).notes)
    assert "1 row was dropped" in notes and "-9,999" in notes and "left out: 'c'" in notes


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda d: DistributionTest(d["y"]), "Pass null="),
        (lambda d: DistributionTest(d["y"], null=d["y"]), "no distribution"),
        (lambda d: DistributionTest(d["y"], null=stats.gamma), "lacks its parameters"),
        (lambda d: DistributionTest(d["y"], null=stats.norm(0, -1)), "no finite quantiles"),
        (lambda d: fit(d, null=stats.norm()), "one sample"),
        (lambda d: fit(d, control="A"), "Did you mean 'a'"),
        (lambda d: fit(d, subset="g == 'a'"), "only one group"),
        (lambda d: fit(d.assign(g=d["y"])), "comparisons is past the limit"),
        (lambda d: fit(d.assign(y=d["y"].shift(fill_value=np.inf))), "infinite"),
        (lambda d: fit(d.assign(y=d["y"].shift()), missing="raise"), "missing value"),
        (lambda d: fit(d, weights=d["y"] - 3), "not negative"),
        (lambda d: fit(d, B=10), "larger B"),
        (lambda d: fit(d).quantile_differences([0, 0.5]), "strictly between"),
        (lambda d: fit(d).hazard_ratios(), "censored times"),
        (lambda d: DistributionTest.from_formula("y + log(y) ~ g", d), "one is compared at a time"),
    ],
)
def test_bad_input_is_refused(make, words, bump):
    with pytest.raises(StatselError, match=words):
        make(bump)
