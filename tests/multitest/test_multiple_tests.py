"""MultipleTest, as an analyst uses it."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats
from statsmodels.stats.oneway import anova_oneway

import statsel as ss
from statsel import MultipleTest, StatselError


def grouped(values, group, **options):
    return MultipleTest.from_formula(". ~ g", pd.DataFrame(values).assign(g=group), **options)


def error_rate(model, runs=200, **options):
    return np.mean([model().fit(B=199, **options).reject.any() for _ in range(runs)])


@pytest.mark.parametrize("alternative", ["two-sided", "larger", "smaller"])
def test_the_default_holds_its_level_on_skewed_columns(rng, alternative):
    assert error_rate(lambda: MultipleTest(rng.exponential(size=(50, 30)), null=1), alternative=alternative) < 0.09


@pytest.mark.parametrize("sizes, ratio", [((12, 48), 1), ((30, 90), 3), ((20, 30, 40), 3)])
def test_the_default_holds_its_level_between_unequal_skewed_groups(rng, sizes, ratio):
    group = np.repeat(np.arange(len(sizes)), sizes)
    sd = np.where(group == 0, ratio, 1)[:, None]
    assert error_rate(lambda: grouped(sd * (rng.exponential(size=(len(sd), 30)) - 1), group)) < 0.09


@pytest.mark.parametrize("law, n", [("normal", 3), ("lognormal", 5)])
def test_few_rows_and_many_columns_hold_the_level(rng, law, n):
    null = np.exp(0.5) if law == "lognormal" else 0
    assert error_rate(lambda: MultipleTest(getattr(rng, law)(size=(n, 400)), null=null), 100) < 0.12


def test_three_skewed_values_are_corrected_no_less_than_by_holm(rng):
    model = MultipleTest(rng.lognormal(size=(3, 2000)), null=np.exp(0.5))
    result = model.fit(B=199)
    assert "Fewer than 10" in str(result.notes) and result.reject.sum() <= model.fit("holm", test="t").reject.sum() + 2


def test_the_default_keeps_holms_power_and_gains_from_correlation(rng):
    def power(correlation):
        found = []
        for _ in range(60):
            z = (1 - correlation) ** 0.5 * rng.normal(size=(20, 40)) + correlation**0.5 * rng.normal(size=(20, 1))
            model = MultipleTest(z + 0.8 * (np.arange(40) < 10))
            found.append([model.fit(B=499).reject[:10].sum(), model.fit("holm", test="t").reject[:10].sum()])
        return np.divide(*np.sum(found, axis=0))

    assert power(0) > 0.95 and power(0.8) > 1.1


def test_an_outlier_in_one_column_leaves_the_others_their_power(rng):
    values = rng.normal(size=(50, 20)) + 0.9 * (np.arange(20) >= 15)
    values[0, 0] = 1e9
    assert MultipleTest(values).fit().reject.tolist() == [False] * 15 + [True] * 5


@pytest.mark.parametrize("alternative, name", [("two-sided", "two-sided"), ("larger", "greater"), ("smaller", "less")])
def test_pvalues_are_students_and_welchs_with_each_columns_own_rows(rng, alternative, name):
    values = np.where(rng.random((30, 4)) < 0.2, np.nan, rng.normal(size=(30, 4)))
    options = {"alternative": name, "nan_policy": "omit"}
    one = MultipleTest(values, null=0.2).fit("holm", test="t", alternative=alternative)
    np.testing.assert_allclose(one.pvalues, stats.ttest_1samp(values, 0.2, **options).pvalue)
    two = grouped(values, np.arange(30) >= 12).fit("holm", test="t", alternative=alternative)
    np.testing.assert_allclose(
        two.pvalues, stats.ttest_ind(values[12:], values[:12], equal_var=False, **options).pvalue
    )


def test_several_groups_get_welchs_f(rng):
    values, group = rng.normal(size=(45, 2)), np.arange(45) % 3
    result = grouped(values + np.outer(group, [0, 2]), group).fit("holm", test="t")
    assert result.pvalues.iloc[0] == pytest.approx(anova_oneway(values[:, 0], group).pvalue)
    assert result.reject.tolist() == [False, True]


@pytest.mark.parametrize("offset, unit", [(1e9, 1), (0, 1e-200), (0, 1e200)])
def test_decisions_do_not_depend_on_units(rng, offset, unit):
    group = np.arange(40) % 2
    values = rng.lognormal(size=(40, 12)) + np.outer(group, np.linspace(0, 2, 12))
    plain, moved = grouped(values, group).fit(), grouped(offset + unit * values, group).fit()
    np.testing.assert_allclose(moved.pvalues_adj, plain.pvalues_adj, atol=0.002)


def test_a_null_difference_shifts_the_permutation_test(rng):
    group = np.arange(40) % 2
    values = rng.normal(size=(40, 5))
    shifted = grouped(values + 3 * group[:, None], group, null=3).fit()
    np.testing.assert_allclose(shifted.pvalues_adj, grouped(values, group).fit().pvalues_adj, atol=0.002)


@pytest.mark.parametrize("test", ["t", "mom", "catoni"])
def test_constant_and_empty_columns_are_reported_and_not_counted(rng, test):
    frame = pd.DataFrame({"a": rng.normal(0.5, size=80), "flat": 0.1, "empty": np.nan})
    result = MultipleTest(frame).fit("bonferroni", test=test)
    assert result.pvalues_adj["a"] == result.pvalues["a"] and result.pvalues_adj[1:].isna().all()
    assert not result.reject[1:].any() and "flat" in str(result.notes) and "empty" in str(result.notes)


def test_perfectly_separated_groups_are_found():
    group = np.arange(30) % 2
    assert grouped(group[:, None], group).fit().reject.all()


@pytest.mark.parametrize("law", ["normal", "exponential"])
@pytest.mark.parametrize("options", [{}, {"method": "holm"}, {"test": "catoni"}, {"alternative": "larger"}])
def test_the_first_step_rejects_what_the_intervals_exclude(rng, law, options):
    values = getattr(rng, law)(size=(80, 60))
    result = MultipleTest(values - values.mean() + np.linspace(-1, 1, 60)).fit(**options)
    table = result.summary_frame()
    assert table.index[(table["ci_lower"] > 0) | (table["ci_upper"] < 0)].tolist() == result.steps[0]
    assert sorted(label for step in result.steps for label in step) == sorted(table.index[table["reject"]])
    assert (table["pvalue_adj"] >= table["pvalue"]).all()


def test_intervals_hold_together_when_every_effect_is_large(rng):
    group = np.arange(30) % 2
    fits = (grouped(rng.normal(size=(30, 20)) + 9 * group[:, None], group).fit(B=199) for _ in range(100))
    assert np.mean([((fit.conf_int() - 9).prod(axis=1) < 0).all() for fit in fits]) > 0.89


def test_clusters_hold_the_level(rng):
    cluster = np.repeat(np.arange(30), 8)
    assert error_rate(lambda: MultipleTest(rng.normal(size=(30, 10))[cluster], cluster=cluster), 100) < 0.11


def test_clusters_in_both_groups_give_the_paired_test(rng):
    values = np.tile(5 * rng.normal(size=(25, 3)), (2, 1)) + rng.normal(size=(50, 3))
    result = grouped(values, np.arange(50) >= 25, cluster=np.arange(50) % 25).fit()
    np.testing.assert_allclose(result.pvalues, stats.ttest_rel(values[25:], values[:25]).pvalue)


def test_many_sorted_rows_are_bundled_at_random(rng):
    result = MultipleTest(np.sort(rng.normal(size=(30_000, 1)), axis=0)).fit()
    assert result.pvalues_adj.iloc[0] == pytest.approx(result.pvalues.iloc[0], abs=0.05)


def test_a_wide_frame_reads_as_its_columns_do(rng):
    frame = pd.DataFrame(rng.integers(9, size=(30, 12))).add_prefix("c").assign(g=np.arange(30) % 2)
    fits = [MultipleTest.from_formula(". ~ g", data, "c0 > 0").fit() for data in (frame, frame.to_dict("list"))]
    pd.testing.assert_frame_equal(fits[0].summary_frame(), fits[1].summary_frame())


@pytest.mark.parametrize("test", ["t", "catoni"])
@pytest.mark.parametrize(
    "basis, label", [("fourier", "sin 1"), ("cosine", "cos 1"), ("haar", "part 1 of 1"), ("legendre", "degree 1")]
)
def test_a_slope_shows_in_every_basis_on_any_support(rng, basis, label, test):
    x = rng.power(1.3, 4000)
    result = MultipleTest.from_basis(x, basis=basis, p=5).fit(test=test)
    assert result.reject[label] and (result.guarantee == "finite-sample") == (test == "catoni")
    moved = MultipleTest.from_basis(24 * x - 3, basis=basis, p=5, support=(-3, 21)).fit(test=test)
    np.testing.assert_allclose(moved.params, result.params, atol=1e-9)


def test_the_users_functions_are_made_orthonormal(rng):
    x = rng.random(500)
    own = MultipleTest.from_basis(x, basis=[lambda x: 1, lambda x: x, np.square]).fit()
    np.testing.assert_allclose(own.params, MultipleTest.from_basis(x, basis="legendre", p=2).fit().params, atol=1e-9)


@pytest.mark.parametrize("options", [{"method": "holm"}, {}])
def test_the_estimated_separation_rate_has_its_power(rng, options):
    rate = MultipleTest(stats.zscore(rng.normal(size=(40, 10)), ddof=1)).fit(**options).separation_rate(effects="one")
    t = stats.ttest_1samp(rng.normal(rate, size=(40, 5000)), 0)
    assert np.mean(t.pvalue <= 0.005) == pytest.approx(0.8, abs=0.04)


def test_the_separation_rate_allows_for_skewness(rng):
    def fit(effect):
        return MultipleTest(rng.exponential(size=(50, 20)) - effect * (np.arange(20) == 0), null=1).fit(B=399)

    rate = np.median([fit(0).separation_rates().median() for _ in range(20)])
    assert 0.7 < np.mean([fit(rate).reject.iloc[0] for _ in range(200)]) < 0.9


@pytest.mark.parametrize("test", ["catoni", "mom", "lepski"])
def test_the_guaranteed_rate_finds_every_effect_and_exceeds_the_lower_bound(rng, test):
    null = MultipleTest(rng.normal(size=(200, 10)), sigma=1).fit(test=test)
    assert null.minimax_rate() < null.separation_rate(effects="one") < null.separation_rate()
    shifted = (rng.exponential(size=(200, 10)) - 1 + null.separation_rate() for _ in range(30))
    assert np.mean([MultipleTest(values, sigma=1).fit(test=test).reject.all() for values in shifted]) >= 0.8


DATA = np.arange(60.0).reshape(30, 2) ** 0.5


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: MultipleTest(DATA).fit(B=99, alpha=0.001), "cannot reach"),
        (lambda: MultipleTest(DATA).fit(B=99).conf_int(1e-4), "cannot reach"),
        (lambda: MultipleTest(DATA).fit("holm", B=99), "B applies"),
        (lambda: MultipleTest(DATA).fit("maxT", test="mom"), "t statistics"),
        (lambda: MultipleTest(DATA, sigma=1).fit("maxT"), "sigma"),
        (lambda: MultipleTest(DATA, sigma=1).fit(alpha=1e-9), "smallest alpha"),
        (lambda: MultipleTest(DATA, null=[1, 2, 3]), "shape"),
        (lambda: MultipleTest(DATA, null={"x1": 0}), "x2"),
        (lambda: MultipleTest(DATA).fit("fdr_bh").conf_int(), "FDR"),
        (lambda: MultipleTest(DATA).fit("fdr_bh").separation_rate(), "FDR"),
        (lambda: MultipleTest(DATA).fit().minimax_rate(), "lower bound"),
        (lambda: MultipleTest(np.ones((9, 2))).fit(), "constant"),
        (lambda: MultipleTest(DATA[:1]).fit(), "two or more"),
        (lambda: grouped(DATA, 1), "one value"),
        (lambda: grouped(DATA, np.arange(30) % 3).fit(alternative="larger"), "one effect"),
        (lambda: grouped(DATA, np.arange(30) % 3, cluster=np.arange(30) // 3).fit(), "pairwise"),
        (lambda: MultipleTest.from_pvalues([0.1, 1.5]), "1.5"),
        (lambda: MultipleTest.from_pvalues([np.nan]).fit(), "missing"),
        (lambda: MultipleTest.from_pvalues([0.1]).fit("maxT"), "needs data"),
        (lambda: MultipleTest.from_basis([0.5, 2], p=3), "outside"),
        (lambda: MultipleTest.from_basis([0.5, 0.2]), "p=None"),
        (lambda: MultipleTest.from_basis([0.5, 0.2], p=3, sigma=0.5), "impossible"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(StatselError, match=message):
        call()


@pytest.mark.parametrize(
    "fit",
    [
        lambda: MultipleTest(DATA).fit(),
        lambda: grouped(DATA, np.arange(30) % 3).fit(),
        lambda: grouped(DATA, np.arange(30) % 2, sigma=3).fit(),
        lambda: MultipleTest.from_basis(DATA[:, 0], p=40, support=(0, 8)).fit(),
        lambda: MultipleTest.from_pvalues({"a": 0.0, "b": 0.5, "c": None}).fit("fdr_by"),
    ],
)
def test_a_saved_result_reports_the_same(fit, tmp_path):
    result = fit()
    result.save(tmp_path / "tests.statsel", data=False)
    loaded = ss.load(tmp_path / "tests.statsel")
    assert str(loaded.summary()) == str(result.summary())
    assert loaded.to_document().provenance == result.to_document().provenance
    assert loaded.to_document().findings == result.to_document().findings
    assert any(line.get_color() == "green" for line in loaded.plot(Figure().add_subplot(), color="green").lines)


def test_unbalanced_skewed_groups_keep_the_level_when_one_spread_differs_unseen(rng):
    group = np.repeat([0, 1], [50, 150])
    sd = np.where((group[:, None] == 0) & (np.arange(30) < 3), 3, 1)
    frames = (pd.DataFrame(sd * (rng.lognormal(size=sd.shape) - np.exp(0.5))).assign(g=group) for _ in range(200))
    assert np.mean([MultipleTest.from_formula(". ~ g", frame).fit(B=199).reject.any() for frame in frames]) < 0.05


def test_a_wild_value_is_named_and_hides_no_difference(rng):
    group = np.repeat(np.arange(4), 36)
    y = group + rng.normal(size=144) * 0.3 * (1 + group)
    y[0] = -9999
    result = MultipleTest.from_formula("y ~ g", {"y": y, "g": group.astype(str)}).fit()
    assert result.pvalues.iloc[0] < 1e-8 and result.reject.iloc[0]
    assert any("Wild values" in note for note in result.notes)
