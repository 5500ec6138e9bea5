"""Censored times given covariates."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg

import statsel as ss
from statsel.density.survival import regression

FORMULA = "Surv(t, e) ~ x + arm"
SUBJECTS = pd.DataFrame({"x": [-1.0, 0.0, 1.0], "arm": ["a", "b", "b"]})
T = np.array([0.3, 1.0, 2.0])[:, None]
LAWS = {
    "proportional": lambda eta: stats.gompertz(0.1 * np.exp(eta), scale=0.5),
    "accelerated": lambda eta: stats.lognorm(0.6, scale=np.exp(-eta)),
    "changing": lambda eta: stats.weibull_min(1.3 * np.exp(eta / 2)),
}


def law(form, rows):
    return LAWS[form](np.asarray(0.7 * rows["x"] - 0.5 * (rows["arm"] == "b")))


def trial(rng, n, form="proportional"):
    rows = pd.DataFrame({"x": rng.uniform(-1.5, 1.5, n), "arm": rng.choice(["a", "b"], n)})
    life, end = law(form, rows).rvs(random_state=rng), rng.uniform(0, 6, n)
    return rows.assign(t=np.minimum(life, end), e=life <= end)


def fit(data, formula=FORMULA, **options):
    return ss.DensitySelection.from_formula(formula, data, **options).fit()


@pytest.mark.parametrize("form", LAWS)
def test_the_true_form_wins_and_is_recovered(rng, form):
    result = fit(trial(rng, 4000, form))
    assert result.params["effects"] == form
    np.testing.assert_allclose(result.sf(T, SUBJECTS), law(form, SUBJECTS).sf(T), atol=0.045)


@pytest.mark.parametrize("delayed", [False, True])
def test_gradients_are_those_of_the_likelihoods(rng, delayed):
    data = trial(rng, 200).eval("entry = t / 3")
    path = fit(data, "Surv(entry, t, e) ~ x + arm" if delayed else FORMULA).paths()[0]
    (block,) = regression.Spent(path, path.bins.spells.share, 1)
    for form, _, posterior in path.fitted[0]:
        step = 1e-6 * rng.normal(size=len(posterior.theta))
        low, here, high = (form.likelihood(posterior.theta + sign * step, block) for sign in (-1, 0, 1))
        assert high.value - low.value == pytest.approx(2 * here.gradient @ step, rel=1e-3)
        if hasattr(form, "mix"):
            np.testing.assert_allclose(low.gradient - high.gradient, 2 * here.information @ step, atol=1e-9)


def test_many_rows_are_fitted_in_blocks_to_the_same_answer(rng, monkeypatch):
    data = trial(rng, 3000)
    whole = fit(data).sf(T, SUBJECTS)
    for name in ("BLOCK_ROWS", "PILOT_ROWS", "CACHED_ROWS"):
        monkeypatch.setattr(regression, name, 700)
    np.testing.assert_allclose(fit(data).sf(T, SUBJECTS), whole, atol=0.01)


def test_the_right_side_is_groups_unless_a_number_has_many_values(rng):
    data = trial(rng, 600).assign(ten=np.arange(600) % 10, eleven=np.arange(600) % 11)
    assert len(fit(data, "Surv(t, e) ~ ten")) == 10 and len(fit(data, "Surv(t, e) ~ 1 | eleven")) == 11
    assert fit(data, "Surv(t, e) ~ eleven").hazard_ratios().index.tolist() == ["eleven"]
    by_arm = fit(data, "Surv(t, e) ~ x | arm")
    assert by_arm.predict(data).notna().all() and len(by_arm.plot(Figure().subplots()).lines) == 2


def test_hazard_ratios_are_those_of_cox_and_are_quoted(rng):
    data = trial(rng, 800).eval("x = 100 * x")
    result, theirs = fit(data), PHReg(data["t"], np.c_[data["x"], data["arm"] == "b"], data["e"]).fit()
    ratios = result.hazard_ratios()
    assert ratios.index.tolist() == ["x", "arm: b vs a"]
    np.testing.assert_allclose(np.log(ratios.iloc[:, :3]), np.c_[theirs.params, theirs.conf_int()], rtol=2e-3)
    assert f"{1 - np.exp(theirs.params[1]):.0%} lower for arm b than for a" in result.findings()[0]


def test_a_curved_effect_in_whole_periods_with_events_at_zero(rng):
    x = rng.uniform(-1.5, 1.5, 8000)
    life = np.floor(rng.exponential(3 * np.exp(-(x**2) / 2)))
    result = fit({"t": np.minimum(life, 6), "e": life <= 6, "x": x}, "Surv(t, e) ~ x")
    at, t = np.array([-1.2, 0, 1.2]), np.array([[0], [1], [3]])
    np.testing.assert_allclose(result.sf(t, {"x": at}), np.exp(-(t + 1) * np.exp(at**2 / 2) / 3), atol=0.03)


def test_a_point_mass_has_effects_of_its_own(rng):
    x, at = rng.uniform(-1, 1, 5000), np.array([-0.7, 0.7])
    life = rng.exponential(np.exp(-x)) * (rng.random(5000) < np.exp(-0.3 * np.exp(-x)))
    result, spared = fit({"t": life.clip(0, 3), "e": life < 3, "x": x}, "Surv(t, e) ~ x"), np.exp(-0.3 * np.exp(-at))
    np.testing.assert_allclose(result.sf([[0], [1]], {"x": at}), [spared, spared * np.exp(-np.exp(at))], atol=0.03)
    low, high = result.tail_probabilities(0, exog={"x": 0.7}).iloc[0, 1:]
    assert low < spared[1] < high < low + 0.08


def test_competing_risks_with_delayed_entry(rng):
    x, entry = rng.uniform(-1, 1, 5000), rng.choice([0, 1], 5000) * rng.random(5000)
    lives = rng.exponential([np.exp(-x), np.full(5000, 2)])
    cause = pd.Categorical.from_codes(np.where(lives.min(axis=0) < 2, 1 + lives.argmin(axis=0), 0), ["no", "a", "b"])
    data = pd.DataFrame({"entry": entry, "t": lives.min(axis=0).clip(0, 2), "e": cause, "x": x}).query("t > entry")
    result, at = fit(data, "Surv(entry, t, e) ~ x"), np.array([-0.7, 0.7])
    incidence, total = result.cumulative_incidence(1.5, {"x": at}), np.exp(at) + 0.5
    np.testing.assert_allclose(incidence["b"], -np.expm1(-1.5 * total) * 0.5 / total, atol=0.03)
    np.testing.assert_allclose(incidence.sum(axis=1) + result.sf(1.5, {"x": at}), 1)
    np.testing.assert_allclose(result.hazard_ratios()["estimate"], [np.e, 1], rtol=0.15)


@pytest.mark.parametrize("censored", [True, False])
def test_the_curves_agree_with_each_other(rng, censored):
    data = trial(rng, 1500, "accelerated")
    result, t = fit(data if censored else data.assign(e=True)), np.linspace(0, 2, 4001)[:, None]
    np.testing.assert_allclose(np.trapezoid(result.pdf(t, SUBJECTS), t, axis=0), result.cdf(2, SUBJECTS), atol=2e-3)
    area = np.trapezoid(result.sf(t, SUBJECTS), t, axis=0)
    np.testing.assert_allclose(result.restricted_mean(2, SUBJECTS), area, rtol=1e-4)
    np.testing.assert_allclose(result.cdf(result.median(SUBJECTS), SUBJECTS), 0.5)
    draws = result.rvs(exog=data)
    assert stats.kstest(result.rarity(draws, data)[np.isfinite(draws)], "uniform").statistic < 0.07
    if not censored:
        assert result.mean(data).mean() == pytest.approx(data["t"].mean(), rel=0.03)


def test_bands_and_intervals_hold_the_truth(rng):
    result, subject = fit(trial(rng, 600)), SUBJECTS[1:2]
    truth, t = law("proportional", subject), T.ravel()
    frames = [result.conf_band(x=t, curve=curve, exog=subject) for curve in ("sf", "hazard")]
    frames += [result.quantiles(0.5, exog=subject), result.restricted_means(0.4, exog=subject)]
    for frame, true in zip(
        frames,
        [truth.sf(t), truth.pdf(t) / truth.sf(t), truth.median(), 0.4 * truth.sf(np.linspace(0, 0.4)).mean()],
        strict=True,
    ):
        assert ((frame["ci_lower"] <= true) & (true <= frame["ci_upper"])).all()
        assert (frame["ci_upper"] / frame["ci_lower"]).min() < 2.5
    with pytest.raises(ss.StatselError, match="one subject at a time"):
        result.conf_band(exog=SUBJECTS)


def test_neither_order_nor_units_nor_repeats_matter(rng):
    data = trial(rng, 300).assign(k=rng.integers(1, 3, 300))
    expected = fit(data).sf(T, SUBJECTS)
    moved = fit(data[::-1].eval("x = 50 + 10 * x\nt = t * 1e6"), weights=np.full(300, 1e-300))
    np.testing.assert_allclose(moved.sf(1e6 * T, SUBJECTS.eval("x = 50 + 10 * x")), expected, atol=1e-5)
    repeated = fit(data.loc[data.index.repeat(data["k"])])
    np.testing.assert_allclose(fit(data, freq_weights="k").sf(T, SUBJECTS), repeated.sf(T, SUBJECTS))


def test_awkward_covariates(rng):
    data = trial(rng, 200).assign(same=1.0, twin=lambda d: 2 * d["x"])
    data.loc[data.index[~data["e"]][:5], "arm"] = "spared"
    result = fit(data, "Surv(t, e) ~ x + twin + same + arm")
    assert result.hazard_ratios()["estimate"].notna().tolist() == [False, False, False, True, False]
    assert np.isfinite(result.sf(1, data)).all() and "same is constant" in str(result.summary())
    assert np.isnan(result.sf(1, data[:1].assign(x=np.nan))).all()
    with pytest.warns(ss.StatselWarning, match="far from the data"):
        result.sf(1, data[:1].assign(x=50))


def test_given_folds_estimate_the_same_loss_as_the_penalty(rng):
    model = ss.DensitySelection.from_formula(FORMULA, trial(rng, 1000))
    folded = model.fit("vfold", folds=np.arange(1000) % 4)
    assert folded.selection.criterion.min() == pytest.approx(model.fit().selection.criterion.min(), abs=0.015)


@pytest.mark.parametrize("form", ["accelerated", "changing"])
def test_copies_say_the_same(rng, tmp_path, form):
    result = fit(trial(rng, 500, form))
    copies = [pickle.loads(pickle.dumps(result))]
    for data in (True, False):
        result.save(tmp_path / "result", data=data)
        copies.append(ss.load(tmp_path / "result"))
    for twin in copies:
        assert str(twin.summary()) == str(result.summary())
        np.testing.assert_array_equal(twin.hazard(T, SUBJECTS), result.hazard(T, SUBJECTS))
    for figure in twin.to_document().figures:
        figure.draw(canvas := Figure())
        assert canvas.axes[0].lines


def ratio_of_x(frame):
    return ss.DensitySelection.from_formula("Surv(t) ~ x", frame).fit().hazard_ratios().iloc[0]


def test_hazard_ratios_are_the_usual_ones_when_rows_repeat(rng):
    x = rng.normal(size=200)
    frame = pd.DataFrame({"x": x, "t": rng.exponential(size=200) * np.exp(-x / 2)})
    frame = frame.loc[frame.index.repeat(rng.geometric(0.4, 200))].reset_index(drop=True)
    usual = PHReg(frame["t"], frame[["x"]], ties="efron").fit()
    np.testing.assert_allclose(np.log(ratio_of_x(frame)[["ci_lower", "ci_upper"]]), usual.conf_int()[0], rtol=1e-3)


def test_a_wild_covariate_that_fits_the_model_leaves_the_ratio_alone(rng):
    x = rng.normal(size=300)
    frame = pd.DataFrame({"x": x, "t": rng.exponential(size=300) * np.exp(-x / 2)})
    wild = pd.concat([frame, pd.DataFrame({"x": [-3000.0], "t": [99.0]})])
    assert ratio_of_x(wild)["estimate"] == pytest.approx(ratio_of_x(frame)["estimate"], rel=0.02)


def test_a_covariate_that_orders_the_times_has_no_ratio(rng):
    x = rng.normal(size=300)
    assert ratio_of_x(pd.DataFrame({"x": x, "t": np.exp(x)})).isna().all()
