"""Arms against a control, ratios, pairs with dropouts, and the level of them all."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import statsel as ss
from statsel import MultipleTest, RobustMean, StatselError


@pytest.fixture
def trial(rng):
    arm = np.repeat(["placebo", "low", "high"], 120)
    cured = rng.random(360) < np.where(arm == "high", 0.6, 0.3)
    return pd.DataFrame({"arm": arm, "cured": cured, "cost": rng.lognormal(size=360), "site": np.arange(360) % 30})


@pytest.mark.parametrize("cluster", [None, "site"])
@pytest.mark.parametrize("effect, null", [("difference", 0), ("ratio", 1)])
def test_both_models_give_one_answer_against_a_control(trial, tmp_path, effect, null, cluster):
    result = MultipleTest.from_formula("cured + cost ~ arm", trial, control="placebo", cluster=cluster).fit(
        effect=effect
    )
    means = RobustMean.from_formula("cured + cost ~ arm", trial, cluster=cluster).fit()
    pd.testing.assert_frame_equal(
        means.pairwise(control="placebo", effect=effect).summary_frame(), result.summary_frame()
    )
    plain = trial.groupby("arm")[["cured", "cost"]].mean()
    want = plain / plain.loc["placebo"] if null else plain - plain.loc["placebo"]
    np.testing.assert_allclose(result.params, want.drop("placebo").T.to_numpy().ravel())
    lower, upper = result.bounds()
    assert ((lower > null) | (upper < null)).tolist() == (result.step == 1).tolist() == [True, False, False, False]
    result.save(tmp_path / "trial", data=False)
    assert str(ss.load(tmp_path / "trial").summary()) == str(result.summary())


def test_normal_arms_get_dunnetts_pvalues(rng):
    arms = rng.normal(size=(5, 400)) + np.array([0, 0.05, 0.1, 0.15, 0.2])[:, None]
    result = MultipleTest.from_formula("y ~ g", {"y": arms.ravel(), "g": np.repeat(range(5), 400)}, control=0).fit(
        B=19_999
    )
    want = stats.dunnett(*arms[1:], control=arms[0], rng=rng)
    np.testing.assert_allclose(
        np.diff(result.bounds(), axis=0)[0], np.diff(want.confidence_interval(), axis=0)[0], rtol=0.05
    )


@pytest.mark.parametrize("paired", [False, True])
def test_the_ends_of_a_ratios_interval_are_where_the_test_turns(rng, paired):
    frame = pd.DataFrame({"y": rng.normal(10, 2, 80), "g": np.arange(80) // 40, "who": np.arange(80) % 40})
    options = {"cluster": "who"} if paired else {}
    ends = MultipleTest.from_formula("y ~ g", frame, **options).fit("holm", test="t", effect="ratio").bounds()
    for (ratio,) in ends:
        scaled = frame.assign(y=frame["y"] * np.where(frame["g"], 1, ratio))
        pvalue = MultipleTest.from_formula("y ~ g", scaled, **options).fit("holm", test="t").pvalues.iloc[0]
        assert pvalue == pytest.approx(0.05, rel=1e-6)


def test_a_ratio_over_no_events_has_a_lower_limit_only():
    frame = {"y": np.r_[np.zeros(200), np.arange(200) < 20], "g": np.arange(400) // 200}
    table = MultipleTest.from_formula("y ~ g", frame).fit(effect="ratio").summary_frame().iloc[0]
    assert 2 < table["ci_lower"] < 10 and table["estimate"] == table["ci_upper"] == np.inf


def test_dropouts_leave_the_paired_test_of_those_who_stayed(rng):
    before = 10 * rng.normal(size=30)
    after = before[3:] + 0.6 + rng.normal(size=27)
    frame = {"y": np.r_[before, after], "late": np.arange(57) >= 30, "who": np.r_[:30, 3:30]}
    result = MultipleTest.from_formula("y ~ late", frame, cluster="who").fit("holm", test="t")
    assert result.pvalues.iloc[0] == pytest.approx(stats.ttest_rel(after, before[3:]).pvalue)
    assert "(up to 3)" in str(result.notes)


def false_rejections(rng, draw, sizes, runs=1500, **options):
    """Return the share of columns rejected, each taken alone."""
    frame = pd.DataFrame(np.vstack([draw(group, (n, runs)) for group, n in enumerate(sizes)]))
    frame["g"] = np.repeat(range(len(sizes)), sizes)
    return np.mean(MultipleTest.from_formula(". ~ g", frame, **options).fit("holm").pvalues <= 0.05)


@pytest.mark.parametrize("sizes", [(10, 40), (15, 30, 60)])
def test_skewed_groups_of_unequal_spread_keep_the_level(rng, sizes):
    assert (
        false_rejections(rng, lambda g, shape: (2 - (g > 0)) * (rng.lognormal(size=shape) - np.exp(0.5)), sizes) < 0.07
    )


def test_rare_events_in_unequal_arms_keep_the_level(rng):
    assert false_rejections(rng, lambda _, shape: rng.random(shape) < 0.03, (1000, 100), 600) < 0.06


def test_few_unequal_clusters_keep_the_level(rng):
    sizes = np.array([60, 25, 6, 3, 2])
    site = np.repeat(range(10), np.tile(sizes, 2))

    def draw(_, shape):
        return np.repeat(rng.normal(size=(5, shape[1])), sizes, axis=0) + rng.normal(size=shape)

    assert false_rejections(rng, draw, (96, 96), cluster=site) < 0.07


def test_many_mild_columns_are_permuted_unless_the_spreads_differ(rng):
    def scheme(values, **options):
        frame = pd.DataFrame(values).assign(g=np.arange(40) < 12)
        return MultipleTest.from_formula(". ~ g", frame).fit(B=99, **options).maxima.scheme

    normal = rng.normal(size=(40, 200))
    assert scheme(normal) == scheme(np.exp(normal), test="permutation") == "permutations"
    assert "normal" in scheme(np.exp(normal)) and "normal" in scheme(
        normal * np.where(np.arange(40) < 12, 1.3, 1)[:, None]
    )


def test_a_known_bound_counts_constant_columns():
    values = np.zeros((100, 50))
    values[0, 0] = 1
    assert MultipleTest(values, null=0.001, sigma=0.04).fit().n_tests == 50


def test_a_tight_bound_on_the_density_caps_the_minimax_rate(rng):
    rate = MultipleTest.from_basis(rng.random(300), p=4, sigma=1.01).fit().minimax_rate()
    assert rate == pytest.approx((1.01**2 - 1) / 2**0.5)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda data: MultipleTest.from_formula("cost ~ arm", data, control="Placebo"), "Did you mean"),
        (lambda data: MultipleTest.from_formula("cost ~ 1", data, control="placebo"), "there are none"),
        (lambda data: MultipleTest.from_formula("cost ~ 1 | arm", data), "separate family"),
        (lambda data: MultipleTest.from_formula("cost ~ arm", data).fit(effect="ratio"), "control="),
        (lambda data: MultipleTest.from_formula("cost ~ 1", data).fit(effect="ratio"), "compares groups"),
        (lambda data: MultipleTest.from_formula("cost ~ 1", data).fit(test="permutation"), "needs groups"),
        (lambda data: RobustMean.from_formula("I(-cost) ~ arm", data).fit().pairwise(effect="ratio"), "positive"),
        (
            lambda _: RobustMean.from_formula("y ~ g", {"y": range(6000), "g": np.arange(6000) // 3}).fit().pairwise(),
            "limit",
        ),
    ],
)
def test_impossible_comparisons_are_refused(trial, call, message):
    with pytest.raises(StatselError, match=message):
        call(trial)
