"""Conditional densities of tables: interactions, many variables, discrete responses, and what is said of them."""

import pickle
import re

import lightgbm
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import special, stats

import statsel as ss
from statsel.density.conditional.families.boosting import TreeRows
from statsel.density.conditional.standardiser import Standardiser

LEVELS = np.arange(1, 10)[:, None] / 10
pytestmark = pytest.mark.filterwarnings("ignore:.*far from the data")


def fit(data, formula="y ~ .", **options):
    return ss.DensitySelection.from_formula(formula, data, **options).fit()


def table(rng, rows, columns):
    return pd.DataFrame(rng.uniform(-2, 2, (rows, columns))).add_prefix("x")


def pinball(y, quantiles):
    return np.mean((y - quantiles) * (LEVELS - (y < quantiles)))


def interacting(x):
    return stats.norm(2 * (x["x0"] * x["x1"] > 0) * (x["x2"] > 0), 0.5)


@pytest.fixture(scope="module")
def boosted():
    rng = np.random.default_rng(0)
    x = table(rng, 1200, 5).assign(g=rng.choice(list("abc"), 1200))
    data = x.assign(y=interacting(x).rvs(random_state=rng) + (x["g"] == "b") * (x["x2"] < 0))
    return data, fit(data)


@pytest.mark.parametrize("leaves", [2, 20, 50, 150])
def test_trees_give_what_lightgbm_does(rng, leaves):
    x = (rng.normal(size=900), rng.integers(0, 4, 900).astype(float), np.zeros(900), rng.random(900))
    y = np.sin(3 * x[0]) * x[1] + rng.normal(size=900)
    sample = TreeRows(x, (None,) * 4, np.arange(900), np.ones(900), np.arange(900) % 3, 0)
    grower, seen = sample.grower(0, num_leaves=leaves, min_sum_hessian_in_leaf=1), []
    for _ in range(6):
        grower.grow(lambda sums: (seen.append(sums.copy()) or sums - y, np.ones(900)))
    assert isinstance(grower.booster, lightgbm.Booster)
    np.testing.assert_allclose(sample.trees([grower.text(5)])(x), seen[-1], atol=1e-9)


def test_three_variables_interact(rng, boosted):
    new = table(rng, 2000, 5).assign(g="a")
    y = interacting(new).rvs(random_state=rng)
    quantiles = boosted[1].ppf(LEVELS, new)
    assert pinball(y, quantiles) < 1.2 * pinball(y, interacting(new).ppf(LEVELS))
    assert np.mean((quantiles[0] < y) & (y < quantiles[-1])) == pytest.approx(0.8, abs=0.06)
    assert set(boosted[1].importances.index[:4]) == {"x0", "x1", "x2", "g"}


def test_trees_depend_on_neither_row_order_nor_units(boosted):
    data, result = boosted
    moved = data.assign(x0=1000 * data["x0"] + 5, y=data["y"] / 8)
    np.testing.assert_allclose(8 * fit(moved[::-1]).ppf(LEVELS, moved[:50]), result.ppf(LEVELS, data[:50]), atol=1e-3)


def test_the_methods_of_a_table_describe_one_distribution(boosted):
    data, result = boosted
    rows, grid = data[:4], np.linspace(-5, 8, 4001)[:, None]
    density = result.pdf(grid, rows)
    np.testing.assert_allclose(density.cumsum(axis=0) * 13 / 4000, result.cdf(grid, rows), atol=0.005)
    np.testing.assert_allclose((density * grid).sum(axis=0) * 13 / 4000, result.mean(rows), atol=0.01)
    np.testing.assert_allclose(result.cdf(result.ppf(LEVELS, rows), rows), np.tile(LEVELS, 4), atol=1e-8)
    rarer = (density * (density <= result.pdf(rows["y"], rows))).sum(axis=0) * 13 / 4000
    np.testing.assert_allclose(result.rarity(rows["y"], rows), rarer, atol=0.01)


def test_values_broadcast_along_any_axis(boosted):
    exog = {"x0": np.array([-1, np.nan, 1.0])[:, None, None], "x1": [0.5, -0.5], "x2": 1, "x3": 0, "x4": 0, "g": "a"}
    y = np.array([0.0, 1, np.nan, 2])[:, None]
    flat = {name: np.broadcast_to(values, (3, 4, 2)).ravel() for name, values in exog.items()}
    one_by_one = boosted[1].cdf(np.broadcast_to(y, (3, 4, 2)).ravel(), flat)
    np.testing.assert_allclose(boosted[1].cdf(y, exog), one_by_one.reshape(3, 4, 2))


def test_a_table_is_saved_and_pickled(boosted, tmp_path):
    data, result = boosted
    result.save(tmp_path / "result", data=False)
    for copy in (ss.load(tmp_path / "result"), pickle.loads(pickle.dumps(result))):
        np.testing.assert_array_equal(copy.ppf(LEVELS, data[:20]), result.ppf(LEVELS, data[:20]))
        assert copy.findings() == result.findings()


def test_a_few_of_a_hundred_variables_matter(rng):
    x, new = table(rng, 500, 100), table(rng, 500, 100)
    result = fit(x.assign(y=x["x7"] * x["x42"] + x["x99"] + rng.normal(size=500) / 2))
    assert np.std(result.mean(new) - new["x7"] * new["x42"] - new["x99"]) < 0.25
    assert result.importances[["x7", "x42", "x99"]].sum() > 0.95
    assert "x42" in result.findings()[0]
    with pytest.raises(ss.StatselError, match="limit"):
        fit(table(rng, 20, 101).assign(y=np.arange(20.0)))


def test_noise_is_not_reported_as_dependence(rng):
    results = [fit(table(rng, 150, 6).assign(y=rng.normal(size=150))) for _ in range(6)]
    assert sum("no clear change" in result.findings()[0] for result in results) >= 5


def test_a_shape_that_changes_with_two_variables(rng):
    x = table(rng, 2500, 4)
    y = np.where((x["x0"] > 0) & (x["x1"] > 0), 1, -1) * (rng.exponential(size=2500) - 1)
    medians = fit(x.assign(y=y)).ppf(0.5, {"x0": [1, -1], "x1": 1, "x2": 0, "x3": 0})
    np.testing.assert_allclose(medians, [np.log(2) - 1, 1 - np.log(2)], atol=0.15)


def test_large_tables_print_nothing(rng, capfd):
    x = table(rng, 5000, 3)
    assert "boosted" in fit(x.assign(y=interacting(x).rvs(random_state=rng))).selection.description
    assert capfd.readouterr() == ("", "")


def test_headlines_have_data(rng):
    a = rng.normal(size=1500) + 6 * (rng.random(1500) < 0.5)
    b = a + rng.normal(size=1500) / 2
    for sentence in fit({"a": a, "b": b, "y": a + 2 * b + rng.normal(size=1500)}).findings()[1:]:
        name, held = re.match(r"With (\w) = (\S+),", sentence).groups()
        for median, value in re.findall(r"(\S+) where \w is (\S+)", sentence):
            at = {name: float(held), "ab".replace(name, ""): float(value)}
            assert np.sum(np.hypot(a - at["a"], b - at["b"]) < 0.3) >= 5
            assert float(median) == pytest.approx(at["a"] + 2 * at["b"], abs=0.4)


def test_the_mean_of_a_skewed_response_stays_near_the_data(rng):
    x = rng.normal(size=1500)
    y = np.exp(x + np.where(x > 0, 1.2, 0.1) * rng.normal(size=1500)) + 5 * rng.random(1500) * (rng.random(1500) < 0.04)
    assert fit({"x": x, "y": y}).mean({"x": x}).mean() == pytest.approx(y.mean(), rel=0.25)


def test_a_response_that_crowds_both_ends(rng):
    x = rng.normal(size=2000)
    result = fit({"x": x, "y": special.expit(2 * x + 3 * rng.normal(size=2000))})
    np.testing.assert_allclose(special.logit(result.ppf(LEVELS, {"x": 0.5})), stats.norm.ppf(LEVELS, 1, 3), atol=0.5)


@settings(max_examples=30)
@given(st.sampled_from([Standardiser(origin=-1.0, top=3.0), Standardiser(origin=-1.0, ceiling=9.0)]), st.floats(0, 8))
def test_a_transformation_has_its_inverse_and_its_slope(form, y):
    y = np.array([y, y + 1e-7])
    np.testing.assert_allclose(form.backward(form.forward(y)), y, atol=1e-12)
    assert np.diff(form.forward(y))[0] / 1e-7 == pytest.approx(form.slope(y)[0], rel=1e-4)


def test_a_cap_that_variables_separate_is_not_given_to_low_rows(rng):
    x, new = (table(rng, rows, 5).assign(x4=rng.lognormal(0, 2, rows)) for rows in (300, 2000))
    result = fit(x.assign(y=np.minimum(x["x0"] + x["x1"] + rng.normal(size=300) / 5, 2.5)))
    chances, level = result.pmf(2.5, new), new["x0"] + new["x1"]
    assert chances[level < 1].max() < 0.1 < 0.7 < chances[level > 3.3].min()


def test_far_responses_are_ranked(boosted):
    data, result = boosted
    y = np.array([3.0, 10, 1e3, 1e200])
    assert (np.diff(result.logpdf(y, data[:1])) < 0).all() and np.isfinite(result.logpdf(y, data[:1])).all()
    assert result.rarity(y[1:], data[:1]).max() < 1e-4


def test_rarity_is_uniform_and_puts_point_masses_first(rng):
    x = rng.random(4000)
    y = np.where(rng.random(4000) < 0.3, 0, rng.choice([3, 8], 4000) + x + rng.normal(size=4000) / 2)
    rarity = fit({"x": x[:2000], "y": y[:2000]}).rarity(y[2000:], {"x": x[2000:]})
    assert rarity[y[2000:] == 0] == pytest.approx(1)
    assert stats.kstest(rarity[y[2000:] != 0], stats.uniform(0, 0.7).cdf).statistic < 0.05


@pytest.mark.parametrize("family", ["auto", "kernel", "dyadic"])
def test_counts_have_a_pmf(rng, tmp_path, family):
    x, at, counts = rng.random(2000), {"x": [0.2, 0.8]}, np.arange(60)[:, None]
    fit({"x": x, "y": rng.poisson(np.exp(2 * x))}, family=family).save(tmp_path / "result")
    result = ss.load(tmp_path / "result")
    pmf = result.pmf(counts, at)
    assert result.discrete and not result.pmf([-1, 0.5], at).any()
    np.testing.assert_allclose(
        pmf, stats.poisson.pmf(counts, np.exp([0.4, 1.6])), atol=0.04 if family == "auto" else 0.1
    )
    np.testing.assert_allclose(result.cdf(counts + 0.9, at), pmf.cumsum(axis=0), atol=1e-9)
    np.testing.assert_allclose(result.mean(at), (pmf * counts).sum(axis=0), atol=1e-4)
    np.testing.assert_allclose(result.rarity(3, at), (pmf * (pmf <= pmf[3] + 1e-12)).sum(axis=0), atol=1e-4)
    np.testing.assert_array_equal(result.ppf(LEVELS, at), (pmf.cumsum(axis=0) < LEVELS[:, :, None]).sum(axis=1))
    assert stats.kstest(result.residuals(), "uniform").statistic < 0.04


def test_a_few_uneven_values_are_the_only_draws(rng):
    x, doses = rng.normal(size=600), np.array([0.5, 1, 2, 5, 50])
    y = doses[np.rint(2 + x + rng.normal(size=600)).clip(0, 4).astype(int)]
    result = fit({"x": x, "y": y})
    np.testing.assert_array_equal(np.unique(result.rvs(exog={"x": x})), doses)
    assert result.mean({"x": x}).mean() == pytest.approx(y.mean(), rel=0.05)


def test_a_binary_response_is_a_chance(rng):
    x = table(rng, 1500, 3)
    result = fit(x.assign(y=rng.random(1500) < special.expit(2 * x["x0"] * np.sign(x["x1"]))))
    np.testing.assert_allclose(result.pmf(1, {"x0": 1, "x1": [-1, 1], "x2": 0}), special.expit([-2, 2]), atol=0.1)
    assert "chance that y is 1" in result.findings()[1]


def test_discrete_can_be_declared(rng):
    data = {"x": (x := rng.random(400)), "y": np.rint(50 + 9 * x + 3 * rng.normal(size=400))}
    assert not fit(data).discrete
    assert (fit(data, discrete=True).rvs(exog=data) % 1 == 0).all()


@pytest.mark.parametrize("method", ["plot", "plot_slices"])
def test_plots_take_line_options(boosted, method):
    ax = getattr(boosted[1], method)(Figure().add_subplot(), color="green", lw=3, label="mine")
    assert {(line.get_color(), line.get_linewidth()) for line in ax.lines} == {("green", 3)}
    assert ax.get_legend().get_title().get_text() == "mine"


def test_extra_zeros_keep_their_share(rng):
    x = rng.normal(size=3000)
    y = rng.negative_binomial(3, 3 / (3 + np.exp(1.5 + x / 2))) * (rng.random(3000) > 0.08)
    pmf = fit({"x": x, "y": y}).pmf(np.arange(3)[:, None], {"x": x})
    np.testing.assert_allclose(pmf.mean(axis=1), np.bincount(y)[:3] / 3000, atol=0.005)


def test_a_point_mass_does_not_come_back_where_it_never_occurs(rng):
    x = rng.exponential(size=3000)
    result = fit({"x": x, "y": np.maximum(10 * x + rng.normal(size=3000), 0)})
    assert result.pmf(0, {"x": [2, 4, 6]}).max() < 1e-3
