"""Right-censored times."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.survfunc import SurvfuncRight

import statsel as ss

FORMULA = "Surv(t, e) ~ 1"


def fit(data, formula=FORMULA, **options):
    return ss.DensitySelection.from_formula(formula, data, **options).fit()


def censor(life, end):
    return pd.DataFrame({"t": np.minimum(life, end), "e": life <= end})


def weibull(rng, n, shape=1.0):
    return censor(rng.weibull(shape, n), np.minimum(rng.exponential(3, n), 2.0))


def test_kaplan_meier_is_statsmodels(data):
    lung = data("lung")
    ours, theirs = fit(lung, "Surv(time, status) ~ 1").kaplan_meier, SurvfuncRight(lung["time"], lung["status"] - 1)
    np.testing.assert_allclose(ours["survival"], theirs.surv_prob)
    np.testing.assert_allclose(ours["se"], theirs.surv_prob_se)
    np.testing.assert_array_equal(ours["at_risk"], theirs.n_risk)


@pytest.mark.parametrize("family", ["histogram", "regular", "irregular", "dyadic"])
@pytest.mark.parametrize("options", [{}, {"method": "vfold", "V": 3}], ids=str)
def test_without_censoring_the_histogram_is_the_ordinary_one(rng, family, options):
    t = rng.gamma(3, size=300)
    censored = ss.DensitySelection.from_formula(FORMULA, {"t": t, "e": t > 0}, family=family).fit(**options)
    ordinary = ss.DensitySelection(t, family=family).fit(**options)
    pd.testing.assert_frame_equal(censored.cells.drop(columns="hazard"), ordinary.cells)
    assert censored.tail_mass == 0


def test_cells_hold_kaplan_meier_jumps_and_events_over_exposure(rng):
    data = weibull(rng, 500, 1.5)
    result = fit(data, family="regular")
    steps = result.kaplan_meier["survival"]
    np.testing.assert_allclose(result.sf(result.edges[1:]), steps.asof(result.edges[1:]))
    exposure = np.diff(np.minimum(data[["t"]].to_numpy(), result.edges)).sum(axis=0)
    np.testing.assert_allclose(result.hazard(result.edges[:-1] + 1e-9), result.cells["count"] / exposure)


@pytest.mark.parametrize("family", ["auto", "kernel", "histogram"])
def test_the_curves_agree_with_each_other(rng, family):
    result, t = fit(weibull(rng, 800, 1.5), family=family), np.linspace(0, 2, 8001)
    density = result.pdf(t)
    np.testing.assert_allclose((density.cumsum() - density / 2) * t[1], result.cdf(t), atol=1e-3)
    assert result.sf(2.0) == result.sf(9.0) == pytest.approx(result.tail_mass)
    np.testing.assert_allclose(result.cdf(result.ppf([0.01, 0.5, 0.9])), [0.01, 0.5, 0.9])
    assert result.restricted_mean() == pytest.approx(np.trapezoid(result.sf(t), t), abs=1e-3)
    assert np.isinf(result.rvs(4000)).mean() == pytest.approx(result.tail_mass, abs=0.015)
    assert np.isnan(result.hazard(2.1)) and result.pdf(2.1) == result.pdf(-0.1) == 0
    if family != "histogram":
        np.testing.assert_allclose(result.hazard(t) * result.sf(t), density)
    with pytest.raises(ss.StatselError, match="restricted_mean"):
        result.mean()


@pytest.mark.parametrize("shape", [0.6, 1.0, 2.5])
def test_weibull_hazards_are_recovered_down_to_zero(rng, shape):
    t = np.array([0.0 if shape == 1 else 0.1, 0.5, 1.0])
    np.testing.assert_allclose(fit(weibull(rng, 5000, shape)).hazard(t), shape * t ** (shape - 1), rtol=0.15, atol=0.02)


AWKWARD = {
    "far from zero": lambda rng, n: censor(1000 + rng.normal(size=n), 1001 + rng.normal(size=n)),
    "a delay": lambda rng, n: censor(5 + rng.exponential(size=n), rng.exponential(20, n)),
    "two bursts": lambda rng, n: censor(rng.choice([1, 5], n) + rng.exponential(0.05, n), rng.exponential(10, n)),
    "some are cured": lambda rng, n: censor(rng.choice([1, 1e9], n) * rng.exponential(size=n), 30.0),
    "heavy tails": lambda rng, n: censor(rng.lognormal(0, 3, n), rng.lognormal(2, 3, n)),
    "a typo": lambda rng, n: censor(np.r_[1e12, rng.exponential(size=n - 1)], np.r_[1e11, rng.exponential(2, n - 1)]),
    "events at zero": lambda rng, n: censor(rng.exponential(size=n) * (rng.random(n) > 0.2), rng.exponential(2, n)),
}


@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_times_stay_close_to_kaplan_meier(rng, kind):
    result = fit(AWKWARD[kind](rng, 3000))
    steps = result.kaplan_meier.query("at_risk > 100")["survival"]
    assert np.abs(result.sf(steps.index) - steps).max() < 0.025


def test_a_pile_of_events_is_a_point_mass(rng):
    life = rng.exponential(size=3000)
    result = fit(censor(np.where((life > 1) & (rng.random(3000) < 0.5), 1, life), rng.exponential(3, 3000)))
    assert result.atoms.to_dict() == pytest.approx({1.0: np.exp(-1) / 2}, abs=0.025)
    assert result.ppf(0.72) == 1
    np.testing.assert_allclose(result.hazard([0.99, 1.01]), 1, atol=0.15)


@pytest.mark.parametrize(
    ("codes", "words"), [((False, True), "True is an event"), ((0, 1), "1 is an event"), ((1.0, 2.0), "2 is an event")]
)
def test_codings_are_read_and_stated(rng, codes, words):
    data = weibull(rng, 60)
    result = fit(data.assign(e=np.where(data["e"], codes[1], codes[0])))
    assert result.n_events == data["e"].sum()
    assert words in result.notes[0]


def test_the_coding_is_read_on_the_whole_column(rng):
    data = pd.DataFrame({"t": rng.random(60), "e": [1] * 30 + [1, 2, 2] * 10, "g": np.arange(60) // 30})
    assert "censored" in fit(data, "Surv(t, e) ~ 1 | g").failures[0]
    with pytest.raises(ss.StatselError, match="All 30 times are censored"):
        fit(data, subset="g == 0")


@pytest.mark.parametrize("family", ["auto", "regular"])
def test_weights(rng, family):
    data, t = weibull(rng, 200).assign(k=rng.integers(1, 4, 200)), np.linspace(0, 2, 9)
    repeated = fit(data.loc[data.index.repeat(data["k"])], family=family)
    np.testing.assert_allclose(fit(data, family=family, freq_weights="k").sf(t), repeated.sf(t))
    weighted = fit(data, family=family, weights=data["k"] / 1000)
    np.testing.assert_allclose(weighted.kaplan_meier["survival"], repeated.kaplan_meier["survival"])
    np.testing.assert_allclose(weighted.sf(t), repeated.sf(t), atol=0.04)


@pytest.mark.parametrize("family", ["auto", "regular"])
def test_given_folds_estimate_the_same_loss_as_the_penalty(rng, family):
    model = ss.DensitySelection.from_formula(FORMULA, weibull(rng, 1000), family=family)
    folded = model.fit("vfold", folds=np.arange(1000) % 4)
    assert folded.selection.criterion.min() == pytest.approx(model.fit().selection.criterion.min(), rel=0.02)


def test_durations_come_back_as_durations(rng):
    data = weibull(rng, 300)
    plain, timed = fit(data), fit(data.assign(t=pd.to_timedelta(data["t"], "D")))
    assert timed.ppf(0.5) / pd.Timedelta(days=1) == pytest.approx(plain.ppf(0.5), rel=1e-3)
    assert timed.hazard(pd.Timedelta(hours=12)) == pytest.approx(plain.hazard(0.5), rel=1e-3)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"e": False}, {}, "All 40 times are censored"),
        ({"t": np.linspace(-1, 1, 40)}, {}, "negative time -1"),
        ({"t": np.r_[np.inf, np.arange(39.0)]}, {}, "inf"),
        ({"e": np.arange(40) % 3}, {}, "codes 0, 1, 2"),
        ({"e": ["dead", "alive"] * 20}, {}, "e == 'dead'"),
        ({"t": pd.date_range("2020", periods=40)}, {}, "lengths of time"),
        ({"e": [np.nan] + [1] * 39}, {"missing": "raise"}, "missing value"),
        ({}, {"formula": "Surv(t, t, type='interval2') ~ 1"}, "Interval and left censoring"),
        ({"e": np.arange(40.0)}, {}, "Interval and left censoring"),
        ({"e": np.arange(40) % 3}, {"subset": "e > 0"}, "competing risks"),
        ({}, {"family": ["auto", "regular"]}, "cannot compete"),
        ({}, {"support": (0, 5)}, "upper end"),
        ({}, {"period": 5}, "period"),
    ],
)
def test_refusals(rng, change, options, message):
    with pytest.raises(ss.StatselError, match=message):
        fit(weibull(rng, 40).assign(**change), **options)


def test_the_plot_counts_those_at_risk_even_without_the_data(data, tmp_path):
    lung = data("lung")
    fit(lung, "Surv(time, status) ~ 1 | sex").save(tmp_path / "result", data=False)
    loaded = ss.load(tmp_path / "result")
    shown = {text.get_text() for text in loaded.plot().texts}
    assert {str(count) for count in (lung["time"] >= 400).groupby(lung["sex"]).sum()} <= shown
    assert "Kaplan" in ss.Report([loaded[1]]).save(tmp_path / "report.html").read_text()


def test_a_last_event_with_nearly_all_the_mass(rng):
    times = rng.uniform(0, 9, 600)
    data = pd.DataFrame({"t": np.r_[times, 10], "e": np.r_[(times < 5) & (rng.random(600) < 0.02), True]})
    assert fit(data).sf(4.5) == pytest.approx(0.985, abs=0.02)
    with pytest.raises(ss.StatselError, match="nearly all its mass at the time 10"):
        fit(data, family="histogram")
