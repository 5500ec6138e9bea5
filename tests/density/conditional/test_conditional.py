"""Conditional and transition densities."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal, stats

import statsel as ss
from statsel.density.common.curve import Curve
from statsel.density.conditional.families.ratios import ConditionalRatio
from statsel.density.conditional.mesh import Mesh
from statsel.families import Dyadic, Kernel
from statsel.selection.scheme import Scheme

FAMILIES = ["auto", "kernel", "dyadic", Dyadic(degree=2)]
GRID = np.linspace(-6, 9, 3001)


def fit(formula, data, **options):
    return ss.DensitySelection.from_formula(formula, data, **options).fit()


def fan(rng, n):
    x = rng.random(n)
    return pd.DataFrame({"x": x, "y": 2 * x + (0.2 + x) * rng.normal(size=n)})


def series(rng, n, coefficients=(0.7,)):
    return pd.DataFrame({"y": signal.lfilter([1], np.r_[1, -np.array(coefficients)], rng.normal(size=n))})


def loss(result, truth, at=(0.15, 0.35, 0.65, 0.85)):
    errors = result.pdf(GRID[:, None], exog={"x": at}) - truth(GRID[:, None], np.array(at))
    return np.trapezoid(errors**2, GRID, axis=0).mean()


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_the_methods_describe_one_distribution(rng, family):
    result, exog = fit("y ~ x", fan(rng, 1500), family=family), {"x": [0.03, 0.5, 0.97]}
    density = result.pdf(GRID[:, None], exog)
    running = (density.cumsum(axis=0) - density / 2) * (GRID[1] - GRID[0])
    np.testing.assert_allclose(running[-1], 1, atol=0.01)
    np.testing.assert_allclose(running, result.cdf(GRID[:, None], exog), atol=0.01)
    np.testing.assert_allclose(np.trapezoid(density * GRID[:, None], GRID, axis=0), result.mean(exog), atol=0.02)
    levels = np.array([[0.001], [0.3], [0.999]])
    np.testing.assert_allclose(result.cdf(result.ppf(levels, exog), exog), np.tile(levels, 3), atol=1e-8)
    assert stats.kstest(result.rvs(2000, exog={"x": 0.5}), lambda y: result.cdf(y, {"x": 0.5})).pvalue > 0.01
    assert stats.kstest(result.residuals(), "uniform").statistic < 0.05


def test_the_kernel_family_is_the_double_sum(rng):
    data, at, y = fan(rng, 400), np.array([0.1, 0.5, 0.9]), np.linspace(-1, 4, 21)[:, None]
    result = fit("y ~ x", data, family=Kernel(bandwidths=(0.3, 0.1)))
    weights = stats.norm.pdf(data[["x"]].to_numpy(), at, 0.1)
    exact = stats.norm.pdf(y, data["y"].to_numpy(), 0.3) @ weights / weights.sum(axis=0)
    np.testing.assert_allclose(result.pdf(y, {"x": at}), exact, atol=0.006)


def test_given_folds_score_the_contrast_of_refitted_kernels(rng):
    data, family = fan(rng, 300).assign(fold=np.arange(300) % 3), Kernel(bandwidths=(0.3, 0.1))
    contrasts = []
    for _, test in data.groupby("fold"):
        trained = fit("y ~ x", data.drop(test.index), family=family)
        squares = np.trapezoid(trained.pdf(GRID[::5, None], test) ** 2, GRID[::5], axis=0)
        contrasts.append(np.mean(squares - 2 * trained.predict(test)))
    result = ss.DensitySelection.from_formula("y ~ x", data, family=family).fit("vfold", folds="fold")
    assert result.candidates["criterion"][0] == pytest.approx(np.mean(contrasts), rel=0.01)


def test_a_cell_holds_its_rows_over_those_of_its_x(rng):
    data = fan(rng, 800)
    result = fit("y ~ x", data, family="histogram")
    risk = 0
    for cell in result.cells.itertuples():
        column = data[data["x"].between(cell.x_lower, cell.x_upper)]
        count = column["y"].between(cell.y_lower, cell.y_upper).sum()
        assert (cell.count, cell.density) == pytest.approx((count, count / len(column) / (cell.y_upper - cell.y_lower)))
        risk -= count * cell.density / len(data)
    assert result.candidates["empirical_risk"][result.selected] == pytest.approx(risk)


def test_polynomial_cells_gain_what_their_fit_does(rng):
    (path,) = fit("y ~ x", fan(rng, 600), family=Dyadic(degree=1)).paths()
    table, mass = path.whole
    heights = path._heights(path.search.leaves, 0, table, mass)
    contrast = mass @ (heights**2).mean(axis=1) * path.grid.length - 2 * (table * heights).sum()
    assert path.empirical_risk[0] == pytest.approx(contrast, rel=1e-5)


def test_auto_has_a_fraction_of_the_kernels_error(rng):
    data, truth = fan(rng, 2000), lambda y, x: stats.norm.pdf(y, 2 * x, 0.2 + x)
    assert loss(fit("y ~ x", data), truth) < loss(fit("y ~ x", data, family="kernel"), truth) / 3


def test_forking_modes_are_followed(rng):
    x = rng.random(2000)
    result = fit("y ~ x", {"x": x, "y": rng.choice([-2, 2], 2000) * x + 0.4 * rng.normal(size=2000)})
    assert loss(result, lambda y, x: (stats.norm.pdf(y, 2 * x, 0.4) + stats.norm.pdf(y, -2 * x, 0.4)) / 2) < 0.003


@pytest.mark.parametrize("trend", [lambda x: 1e5 * x, lambda x: 100 * np.sin(4 * x)])
def test_a_steep_trend_costs_little(rng, trend):
    x = rng.random(3000)
    result = fit("y ~ x", {"x": x, "y": trend(x) + rng.normal(size=3000)})
    np.testing.assert_allclose(result.ppf([0.1, 0.9], {"x": 0.4}) - trend(0.4), [-1.28, 1.28], atol=0.3)


def test_a_jump_is_found_where_it_is_and_only_there(rng):
    x, noise = rng.random(1000), rng.normal(size=1000)
    result = fit("y ~ x", {"x": x, "y": 3 * (x > 0.37) + noise})
    np.testing.assert_allclose(result.mean({"x": [0.36, 0.38]}), [0, 3], atol=0.3)
    assert any("abruptly" in note for note in result.notes)
    assert not any("abruptly" in note for note in fit("y ~ x", {"x": x, "y": 3 * x + noise}).notes)


def test_small_samples_are_not_interpolated(rng):
    losses = [
        loss(fit("y ~ x", {"x": np.linspace(0, 1, 20), "y": rng.normal(size=20)}), lambda y, x: stats.norm.pdf(y))
        for _ in range(8)
    ]
    assert np.mean(losses) < 0.08


def test_categories_interact_with_numbers(rng):
    x, group = rng.random(2000), rng.choice(["up", "down"], 2000)
    result = fit("y ~ x + g", {"x": x, "g": group, "y": np.where(group == "up", 4, -4) * x + rng.normal(size=2000)})
    np.testing.assert_allclose(result.mean({"x": 0.75, "g": ["up", "down"]}), [3, -3], atol=0.2)
    with pytest.raises(ss.StatselError, match="no category 'Up'"):
        result.pdf(0, {"x": 0.5, "g": "Up"})


def test_many_variables(rng):
    data = pd.DataFrame(rng.normal(size=(3000, 6))).add_prefix("x")
    data["y"] = data["x0"] + np.sin(2 * data["x1"]) + np.exp(data["x2"] / 3) * rng.normal(size=3000) / 3
    at = dict.fromkeys(data.columns[:6], 0.5)
    expected = stats.norm.ppf([0.1, 0.9], 0.5 + np.sin(1), np.exp(0.5 / 3) / 3)
    np.testing.assert_allclose(fit("y ~ .", data).ppf([0.1, 0.9], at), expected, atol=0.12)
    with pytest.raises(ss.StatselError, match="at most 4"):
        fit("y ~ .", data, family="kernel")


@pytest.mark.parametrize("family", FAMILIES[:3])
@pytest.mark.parametrize("support", [None, (0, 1)])
def test_edges_are_respected(rng, family, support):
    x = rng.random(3000)
    result = fit("y ~ x", {"x": x, "y": rng.beta(1, 1 + x)}, family=family, support=support)
    assert result.cdf(0.0, {"x": 0.5}) == result.pdf(-1e-9, {"x": 0.5}) == 0
    assert result.pdf(0.02, {"x": 0.5}) == pytest.approx(1.5, rel=0.25)
    assert support is None or result.ppf(1.0, {"x": 0.1}) <= 1


@pytest.mark.parametrize("family", FAMILIES, ids=str)
@pytest.mark.parametrize(("low", "high"), [(18, 90), (-90, -18)])
@pytest.mark.parametrize("declared", [False, True])
def test_edges_away_from_zero_do_not_move_the_response(rng, family, low, high, declared):
    data = {"x": rng.random(3000), "y": rng.uniform(low, high, 3000)}
    result = fit("y ~ x", data, family=family, support=(low, high) if declared else None)
    levels = np.array([0.1, 0.5, 0.9])
    np.testing.assert_allclose(result.ppf(levels, {"x": 0.5}), low + (high - low) * levels, atol=4)


def test_a_huge_ratio_in_an_empty_cell_does_not_spill(rng):
    base = Curve.steps(np.array([0, 1, 1.5]), np.array([0.999, 0.002]))  # a cliff at 1
    departure = ConditionalRatio(base, base.ppf(rng.random(5000)), np.full(5000, 1 / 5000), 0.0)
    heights = np.where(departure.masses < 1e-4, 100.0, 1.0)
    wanted = heights * departure.masses / (heights @ departure.masses)
    ratios = departure.ratios(Mesh(), heights[None])
    np.testing.assert_allclose(ratios.running[0, 2::2], wanted.cumsum(), atol=0.01)


@pytest.mark.parametrize("seed", [26, 218, 286])  # which give singular systems without damping
def test_stiff_terms_can_be_solved(seed):
    a, b, c = np.random.default_rng(seed).normal(size=(600, 8)).T[:3]
    data = {"a": a, "c": c + 3 * (np.arange(600) % 5 < 2), "y": a**2 / 2 + b}
    result = ss.DensitySelection.from_formula("y ~ a + c", data).fit("vfold")
    assert result.mean({"a": 1.5, "c": 0}) == pytest.approx(1.125, abs=0.35)


def test_point_masses_that_x_decides(rng):
    x = rng.integers(0, 2, 3000)
    y = np.minimum(rng.normal(size=3000), 0.5) + 3 * x  # a ceiling for each x
    result = fit("y ~ x", {"x": x, "y": y})
    np.testing.assert_allclose(result.atom_chances({"x": [0, 1]}), 0.31 * np.eye(2), atol=0.03)
    np.testing.assert_allclose(result.atom_chances({"x": x}).mean(), result.atoms, rtol=0.1)


def test_a_point_mass_changes_with_x(rng):
    x = rng.random(4000)
    result, at = fit("y ~ x", {"x": x, "y": np.maximum(4 * x - 2 + rng.normal(size=4000), 0)}), {"x": [0.25, 0.75]}
    chances = result.atom_chances(at)[0.0]
    assert result.atoms.to_dict() == pytest.approx({0.0: 0.5}, abs=0.03)
    np.testing.assert_allclose(chances, stats.norm.cdf([1, -1]), atol=0.04)
    np.testing.assert_allclose(result.cdf(0.0, at), chances)
    np.testing.assert_allclose((result.rvs((4000, 1), exog=at) == 0).mean(axis=0), chances, atol=0.03)
    assert stats.kstest(result.residuals(), "uniform").statistic < 0.03


@pytest.mark.parametrize("column", ["x", "y"])
@pytest.mark.parametrize("family", FAMILIES[:3])
def test_one_far_value_changes_little(rng, column, family):
    data = fan(rng, 2000)
    data.loc[0, column] = 1e12
    assert loss(fit("y ~ x", data, family=family), lambda y, x: stats.norm.pdf(y, 2 * x, 0.2 + x)) < 0.05


def test_rounding_draws_no_comb(rng):
    x = rng.random(5000)
    result = fit("y ~ x", {"x": x, "y": np.round(3 * x + 1.5 * rng.normal(size=5000))})
    assert loss(result, lambda y, x: stats.norm.pdf(y, 3 * x, 1.5)) < 0.001


@pytest.mark.parametrize("digits", [1, 12])
def test_frequencies_repeat_rows_in_any_order(rng, digits):
    data = fan(rng, 300).round(digits).assign(k=rng.integers(1, 5, 300))
    repeated = data.loc[data.index.repeat(data["k"])].sample(frac=1, random_state=0)
    one, other = fit("y ~ x", data, freq_weights="k"), fit("y ~ x", repeated)
    assert one.nobs == other.nobs
    np.testing.assert_allclose(one.pdf(GRID, {"x": 0.4}), other.pdf(GRID, {"x": 0.4}), atol=1e-6)


def test_the_scale_of_weights_does_not_move_rounded_values(rng):
    data, weights = fan(rng, 300).round(1), rng.integers(1, 4, 300)
    one, other = (fit("y ~ x", data, weights=weights * scale).ppf([0.1, 0.9], {"x": 0.3}) for scale in (1, 0.07))
    np.testing.assert_allclose(one, other, rtol=1e-5)


def test_weights_tilt_the_response(rng):
    x, y = rng.random(6000), rng.normal(size=6000)
    result = fit("y ~ x", {"x": x, "y": x + y}, weights=1e6 * np.exp(y / 2))
    assert result.mean({"x": 0.5}) == pytest.approx(1.0, abs=0.08)


def test_random_folds_do_not_depend_on_row_order(rng):
    data = fan(rng, 200)
    models = [ss.DensitySelection.from_formula("y ~ x", rows, family="kernel") for rows in (data, data[::-1])]
    np.testing.assert_allclose(*(model.fit("vfold", V=3).selection.criterion for model in models))


@settings(max_examples=8)
@given(st.floats(-20, 20), st.floats(-20, 20))
def test_units_do_not_matter(x_power, y_power):
    data, (a, b) = fan(np.random.default_rng(0), 200), 10.0 ** np.array([x_power, y_power])
    scaled = fit("y ~ x", data * [a, b]).ppf([0.1, 0.9], {"x": 0.3 * a}) / b
    np.testing.assert_allclose(scaled, fit("y ~ x", data).ppf([0.1, 0.9], {"x": 0.3}), atol=0.01)


def test_dates_and_durations(rng):
    days = 1000 * rng.random(800)
    start = pd.Timestamp("2020-01-01")
    data = {
        "day": start + pd.to_timedelta(days, "D"),
        "wait": pd.to_timedelta(9 + days / 100 + rng.normal(size=800), "h"),
    }
    median = fit("wait ~ day", data).ppf(0.5, {"day": start + pd.Timedelta(days=500)})
    assert abs(median - pd.Timedelta(hours=14)) < pd.Timedelta(minutes=15)


def test_exog_goes_through_the_formula(rng):
    data = fan(rng, 300).assign(z=lambda frame: np.exp(frame["x"]))
    result = fit("y ~ log(z)", data)
    assert result.pdf(1, {"z": np.exp(0.5)}) == pytest.approx(result.pdf(1, {"log(z)": 0.5}))
    assert np.isnan(result.pdf([1, np.nan, 1], {"z": [np.nan, 2, 2]})).tolist() == [True, True, False]
    for exog, message in ((None, "exog must be"), ({"x": 1}, "no column 'z'"), ({"z": [1.5, 2]}, "broadcast")):
        with pytest.raises(ss.StatselError, match=message):
            result.pdf([1, 2, 3], exog)


def test_far_values_of_x_warn(rng):
    a = rng.normal(size=500)
    result = fit("y ~ a + b", {"a": a, "b": a + rng.normal(size=500) / 10, "y": a + rng.normal(size=500)})
    with pytest.warns(ss.StatselWarning, match="a = 9 is far"):
        result.mean({"a": 9, "b": 9})
    with pytest.warns(ss.StatselWarning, match="combination"):
        result.mean({"a": 1, "b": -1})


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y + x ~ k", {}, "several responses"),
        ("y ~ x", {"family": "fourier"}, "does not apply"),
        ("y ~ x", {"family": Dyadic(form="sup")}, "form='local'"),
        ("y ~ x", {"period": 1}, "period"),
        ("y ~ x", {"support": (0, None)}, "beyond the support"),
        ("y ~ gap", {"missing": "raise"}, "missing value"),
        ("y ~ lag(gap)", {"missing": "raise"}, "missing value"),
        ("y ~ endless", {}, "inf"),
        ("y ~ x", {"subset": "x < 0.05"}, "too few"),
        ("y ~ lag(y)", {"freq_weights": "k"}, "series"),
    ],
)
def test_refusals(rng, formula, options, message):
    data = fan(rng, 100).assign(k=2, x=np.linspace(0, 1, 100))
    data = data.assign(gap=data["x"].mask(data.index == 50), endless=data["x"].replace(1.0, np.inf))
    with pytest.raises(ss.StatselError, match=message):
        fit(formula, data, **options)


def test_a_missing_value_or_a_new_group_breaks_the_chain(rng):
    data = series(rng, 400).assign(g=np.arange(400) // 200)
    assert fit("y ~ lag(y)", data, missing="raise").nobs == 399
    assert fit("y ~ lag(y) + lag(y, 2) | g", data).nobs == 396
    data.loc[100, "y"] = np.nan
    assert fit("y ~ lag(y)", data).nobs == 397


@pytest.mark.parametrize("scheme", [Scheme("vfold", V=4), Scheme("holdout", B=1), Scheme("montecarlo", B=3)], ids=str)
def test_a_series_holds_out_blocks_with_a_gap(rng, scheme):
    result = fit("y ~ lag(y) + lag(y, 3)", series(rng, 400))
    binned = result.model.problem.binned
    for held_out in np.concatenate(list(result.splits(scheme).batches)):
        trained, tested = (binned.labels[weights > 0] for weights in binned.split(held_out))
        assert np.ptp(tested) == len(tested) - 1
        assert np.abs(trained[:, None] - tested).min() == binned.gap + 1 > 3


@pytest.mark.parametrize("coefficients", [(0.5, 0.3), (1.0, -0.01)])
def test_a_path_is_drawn_one_step_after_another(rng, coefficients):
    result = fit("y ~ lag(y) + lag(y, 2)", series(rng, 1500, coefficients))
    path = np.r_[result.last, result.simulate(600, rng=5)]
    levels = result.cdf(path[2:], {"lag(y)": path[1:-1], "lag(y, 2)": path[:-2]})
    np.testing.assert_allclose(levels, np.random.default_rng(5).random(600), atol=1e-6)


def test_a_path_follows_its_start_and_other_variables(rng):
    push = rng.choice([0.0, 3.0], 2000)
    result = fit("y ~ lag(y) + push", {"push": push, "y": signal.lfilter([1], [1, -0.5], push + rng.normal(size=2000))})
    assert result.simulate(1000, exog={"push": 3.0}).mean() == pytest.approx(6, abs=0.4)
    assert result.simulate(1, start=6, exog={"push": 0})[0] - result.simulate(1, start=0, exog={"push": 0})[0] > 2.5
    with pytest.raises(ss.StatselError, match="exog must"):
        result.simulate(10)


@pytest.mark.parametrize("formula", ["y ~ x + g", "y ~ g", "y ~ lag(y) | g"])
def test_results_are_saved_and_reported(rng, tmp_path, formula):
    result = fit(formula, fan(rng, 150).assign(g=rng.choice(["$a", "_b$"], 150)))
    result.save(tmp_path / "result", data=False)
    loaded = ss.load(tmp_path / "result")
    assert str(loaded.summary()) == str(result.summary())
    assert "ensity of y given" in ss.Report([loaded]).save(tmp_path / "report.html").read_text()
