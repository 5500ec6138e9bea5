"""Errors stay honest, and NumPy stays quiet, when a few rows hold most of the weight."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from statsel import DensitySelection, DistributionTest, MultipleTest, RobustMean
from statsel.density.survival.kaplan_meier import KaplanMeier

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

N = 90
ARMS = "Surv(t, e) ~ g"


def lives(rng, weights=1.0):
    columns = {"t": rng.exponential(size=N), "e": rng.random(N) < 0.8, "x": rng.normal(size=N)}
    return pd.DataFrame(columns).assign(g=np.arange(N) % 2, w=weights)


def one_heavy(weight):
    return np.r_[weight, np.ones(N - 1)]


@pytest.mark.parametrize("weights", [one_heavy(500), np.where(np.arange(N) % 3, 1, 1e-300)], ids=["heavy", "light"])
def test_equal_survival_is_seldom_rejected(weights, rng):
    fits = [DistributionTest.from_formula(ARMS, lives(rng, weights), weights="w").fit(B=99) for _ in range(25)]
    assert sum(fit.pvalue <= 0.05 for fit in fits) <= 4


def test_a_light_arm_keeps_its_hazard_ratio(rng):
    frame = lives(rng)
    light, lighter = (
        DistributionTest.from_formula(ARMS, frame, weights=np.where(frame["g"], 1, weight)).fit(B=99).hazard_ratios()
        for weight in (1e-3, 1e-300)
    )
    np.testing.assert_allclose(lighter, light, rtol=0.03)


def test_survival_intervals_allow_for_a_heavy_row_that_is_still_at_risk(rng):
    fits = [
        DensitySelection.from_formula("Surv(t) ~ 1", lives(rng, one_heavy(60)), weights="w").fit() for _ in range(25)
    ]
    limits = pd.concat([fit.tail_probabilities(0.5) for fit in fits])
    assert ((limits["ci_lower"] < np.exp(-0.5)) & (np.exp(-0.5) < limits["ci_upper"])).sum() >= 22


@pytest.mark.parametrize("delayed", [False, True])
def test_the_robust_variance_is_that_of_the_rows_influences(delayed, rng):
    time, event, weights = np.ceil(8 * rng.exponential(size=N)), rng.random(N) < 0.7, rng.lognormal(size=N)
    entry = np.floor(time * rng.random(N)) * (rng.random(N) < 0.4) if delayed else None
    rows = time, event, entry, weights, weights**2
    table = KaplanMeier.of(*rows).surveyed(*rows)

    def logs(weights):
        return np.log(KaplanMeier.of(time, event, entry, weights).survival[:10])

    influences = np.array([(logs(weights * (1 + 1e-6 * row)) - logs(weights)) / 1e-6 for row in np.eye(N)])
    room = 1 - 2 * weights / table.at_risk.max() + weights @ weights / weights.sum() ** 2
    np.testing.assert_allclose(table.robust[:10], (1 / room) @ influences**2, rtol=1e-3)


def test_hazard_ratios_widen_with_a_heavy_row_and_then_are_unknown(rng):
    frame = lives(rng)
    even, heavy, lone = (
        DensitySelection.from_formula(f"{ARMS} + x", frame, weights=one_heavy(weight)).fit().hazard_ratios()
        for weight in (1, 30, 100)
    )
    assert (heavy["ci_upper"] / heavy["ci_lower"] > even["ci_upper"] / even["ci_lower"]).all()
    assert lone.isna().all(axis=None)


def test_one_row_with_all_the_weight_gives_no_interval_and_no_rejection(rng):
    frame = lives(rng, one_heavy(1e12))
    mean = RobustMean(frame["x"], weights=frame["w"]).fit()
    assert np.isnan(np.asarray(mean.conf_int())).all()
    assert any("nearly all the weight" in note for note in mean.notes)
    assert not MultipleTest.from_formula("x + t ~ g", frame, weights="w").fit().reject.any()


def test_as_many_columns_as_groups(rng):
    frame = lives(rng, rng.uniform(1, 2, N)).assign(g=np.arange(N) % 3, y=lambda d: d["x"] + 3 * d["g"])
    assert MultipleTest.from_formula("x + y + t ~ g", frame, weights="w").fit().reject.tolist() == [False, True, False]


@pytest.mark.parametrize("unit", [1e-140, 1e300])
def test_extreme_units(unit, rng):
    frame = lives(rng)
    plain, scaled = (DistributionTest.from_formula(ARMS, frame.assign(t=frame["t"] * u)).fit(B=99) for u in (1, unit))
    np.testing.assert_allclose(scaled.restricted_mean_differences() / unit, plain.restricted_mean_differences())


def test_a_conditional_density_in_tiny_units(rng):
    frame = lives(rng).assign(t=lambda d: d["t"] * 1e-140)
    mean = DensitySelection.from_formula("t ~ x", frame).fit().mean(frame)
    assert np.mean(mean) / frame["t"].mean() == pytest.approx(1, abs=0.2)


def test_a_missing_value_that_occurs_no_times_is_left_out(rng):
    frame = lives(rng).assign(f=np.r_[0, np.full(N - 1, 2)])
    frame.loc[0, "x"] = np.nan
    whole, rest = (DistributionTest.from_formula("x ~ g", d, freq_weights="f").fit(B=99) for d in (frame, frame[1:]))
    pd.testing.assert_frame_equal(whole.quantile_differences([0.5, 0.999]), rest.quantile_differences([0.5, 0.999]))


def test_a_true_null_is_seldom_rejected_under_very_uneven_weights(rng):
    samples = zip(rng.normal(size=(40, N)), rng.lognormal(0, 2, (40, N)), strict=True)
    assert sum(DistributionTest(x, null=stats.norm(), weights=w).fit(B=99).pvalue <= 0.05 for x, w in samples) <= 4


def test_the_error_of_an_incidence_allows_for_a_heavy_row_of_another_cause(rng):
    time, weights = np.r_[0.01, rng.exponential(size=N - 1)], one_heavy(60)
    rows = time, np.ones(N), None, weights, weights**2
    table = KaplanMeier.of(*rows).surveyed(*rows)
    incidence, error = table.incidence(table.events == 1)
    assert (error**2 >= incidence * (1 - incidence) * (weights @ weights) / weights.sum() ** 2)[N // 2]


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_the_unit_of_the_weights_does_not_matter_to_a_mean(unit, rng):
    x, weights = rng.normal(size=N), rng.uniform(1, 2, N)
    plain, scaled = (RobustMean(x, weights=weights * u).fit().conf_int() for u in (1, unit))
    np.testing.assert_allclose(scaled, plain)


@pytest.mark.parametrize("groups", [2, 4])
def test_groups_that_are_one_heavy_row_show_no_difference(groups, rng):
    frame = lives(rng, np.where(np.arange(N) < 2, 1e12, 1)).assign(g=np.arange(N) % groups)
    assert (MultipleTest.from_formula("x + t ~ g", frame, weights="w").fit().pvalues_adj > 0.05).all()
