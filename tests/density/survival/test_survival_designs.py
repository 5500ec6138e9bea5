"""Whole periods, delayed entry, competing risks and intervals."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import statsel as ss
from statsel.density.survival.steps import corrections


def fit(data, formula="Surv(t, e) ~ 1", **options):
    return ss.DensitySelection.from_formula(formula, data, **options).fit()


def censor(life, end):
    return pd.DataFrame({"t": np.minimum(life, end), "e": life <= end})


RECORDINGS = {
    "rounded up": lambda t, rng: np.ceil(t),
    "rounded down": lambda t, rng: np.floor(t),
    "rounded": lambda t, rng: np.rint(t),
    "in visits": lambda t, rng: 3 * np.ceil(t / 3),
    "in uneven visits": lambda t, rng: np.array([0.5, 1, 3, 6, 10, 99])[np.searchsorted([0.5, 1, 3, 6, 10], t)],
}


@pytest.mark.parametrize("recording", RECORDINGS)
@pytest.mark.parametrize("n", [300, 30_000])
def test_whole_periods_agree_with_kaplan_meier(rng, recording, n):
    life = RECORDINGS[recording](3 * rng.weibull(0.7, n), rng)
    result = fit(censor(life, rng.uniform(0, 15, n) if recording == "in visits" else rng.integers(1, 12, n)))
    steps = result.kaplan_meier
    assert (np.abs(result.sf(steps.index) - steps["survival"]) < 3.2 * steps["se"]).all()


@pytest.mark.parametrize("recorded", [np.rint, np.asarray])
def test_heaps_are_spread(rng, recorded):
    truth, t = stats.weibull_min(1.5, scale=40), np.arange(3, 75)
    life = truth.rvs(20_000, random_state=rng)
    result = fit(
        censor(np.where(rng.random(20_000) < 0.5, 6 * np.rint(life / 6), recorded(life)), rng.uniform(0, 200, 20_000))
    )
    np.testing.assert_allclose(result.sf(t), truth.sf(t), atol=0.022)
    np.testing.assert_allclose(result.hazard(t[7:]), (truth.pdf(t) / truth.sf(t))[7:], rtol=0.12)
    band = result.conf_band(x=t)
    assert ((band["ci_lower"] < truth.sf(t)) & (truth.sf(t) < band["ci_upper"])).all()


def test_the_band_allows_for_heaps_of_several_units(rng):
    truth, t, held = stats.weibull_min(1.5, scale=40), np.arange(6, 75), 0
    for _ in range(10):
        units = rng.choice([1, 6, 12], 20_000, p=[0.45, 0.5, 0.05])
        life = units * np.rint(truth.rvs(20_000, random_state=rng) / units)
        band = fit(censor(life, rng.uniform(0, 200, 20_000))).conf_band(x=t)
        held += ((band["ci_lower"] < truth.sf(t)) & (truth.sf(t) < band["ci_upper"])).all()
    assert held >= 9


def test_a_fit_that_strays_is_mended():
    means = np.full(30, 100.0)
    events = means * np.where(np.arange(30) < 15, 1.09, 0.91)  # too little for a step at the usual price
    np.testing.assert_allclose(corrections(events, means, np.ones(30)) * means, events)
    np.testing.assert_allclose(corrections(means + np.tile([-9, 9], 15), means, np.ones(30)), 1)


def test_times_that_differ_by_rounding_error_are_tied():
    data = {"t": [0.3, 0.1 + 0.2, 1.0, 2.7, 3.1], "e": [0, 1, 1, 1, 0]}
    assert fit(data).kaplan_meier["at_risk"].tolist() == [5, 3, 2]


@pytest.fixture
def late(rng):
    life, entry = 10 * rng.weibull(2, 6000), 2 + rng.choice([0, 1], 6000) * rng.uniform(0, 10, 6000)
    return censor(life, entry + 8).assign(entry=entry)[life > entry]


def test_delayed_entry_is_allowed_for(late):
    result, t = fit(late, "Surv(entry, t, e) ~ 1"), np.array([1, 2, 5, 10, 14])
    np.testing.assert_allclose(result.sf(t), np.minimum(np.exp(0.04 - (t / 10) ** 2), 1), atol=0.02)
    assert any("earliest entry, 2." in note for note in result.notes) and "reach 2" in result.findings()[0]
    assert result.predict(late[:3]).tolist() == result.pdf(late["t"][:3]).tolist()


def test_rows_that_are_never_at_risk(late):
    late.iloc[:3, 0] = late["entry"].iloc[:3]
    result = fit(late, "Surv(entry, t, e) ~ 1", missing="raise")
    assert result.n_dropped == 3 and any("3 rows end as they enter" in note for note in result.notes)
    with pytest.raises(ss.StatselError, match=r"I\(entry \+ t\)"):
        fit(late.assign(t=late["t"] - late["entry"]), "Surv(entry, t, e) ~ 1")


@pytest.fixture
def rivals(rng):
    life, end = rng.exponential(size=4000), rng.exponential(3, 4000)
    cause = np.where(life > end, "lost", np.where(rng.random(4000) < np.exp(-life), "early", "late"))
    return pd.DataFrame({"t": np.minimum(life, end), "e": pd.Categorical(cause, ["lost", "early", "late", "never"])})


@pytest.mark.parametrize("at_once", [0, 400])
def test_cumulative_incidence(rivals, at_once):
    rivals = pd.concat([rivals, rivals[rivals["e"] == "late"][:at_once].assign(t=0.0)])
    result, t = fit(rivals), np.array([-1, 0, 0.5, 2, 50])
    incidence = result.cumulative_incidence(t)
    np.testing.assert_allclose(incidence.sum(axis=1) + result.sf(t), 1)
    np.testing.assert_allclose(incidence["early"], -np.expm1(-2 * t.clip(0)) * 2000 / len(rivals), atol=0.025)
    assert incidence["late"][0] == pytest.approx(at_once / len(rivals)) and not incidence["never"].any()


def test_censoring_must_be_the_first_category(rivals):
    coded = rivals.assign(e=rivals["e"].cat.codes)
    assert fit(coded, "Surv(t, factor(e)) ~ 1").causes == (1, 2)
    named = rivals["e"].map({"lost": "censored", "early": "cancer", "late": "other"}).astype(str)
    with pytest.raises(ss.StatselError, match="The first must mean censoring"):
        fit(rivals.assign(e=named.astype("category")))
    with pytest.raises(ss.StatselError, match="need family='auto'"):
        fit(rivals, family="kernel")


def test_the_median_of_the_lung_data_has_about_the_interval_of_r(data):
    # R: survfit(Surv(time, status) ~ 1, lung) gives 310 (285 to 363)
    result = fit(data("lung"), "Surv(time, status) ~ 1")
    np.testing.assert_allclose(result.quantiles(0.5).iloc[0], [310, 285, 363], atol=12)


def test_intervals_and_bands_cover(rng):
    truth, t, missed = stats.lognorm(0.8), np.linspace(0.3, 3, 20), np.zeros(4)
    wanted = truth.sf(t), truth.pdf(t) / truth.sf(t), 1, np.trapezoid(truth.sf(np.linspace(0, 2, 201)), dx=0.01)
    for _ in range(40):
        result = fit(censor(truth.rvs(200, random_state=rng), rng.uniform(0, 6, 200)))
        frames = [result.conf_band(x=t, curve=curve) for curve in ("sf", "hazard")]
        frames += [result.quantiles(0.5), result.restricted_means(2)]
        missed += [((f["ci_lower"] > v) | (f["ci_upper"] < v)).any() for f, v in zip(frames, wanted, strict=True)]
    assert missed.max() <= 5
    assert all(
        (frame["ci_upper"] / frame["ci_lower"]).min() < ratio
        for frame, ratio in zip(frames, [1.3, 3.5, 1.5, 1.3], strict=True)
    )


@pytest.mark.parametrize("family", ["auto", "kernel"])
def test_rarity_is_uniform(rng, family):
    result = fit(censor(rng.gamma(4, size=4000), 9.0), family=family)
    new = rng.gamma(4, size=5000)
    assert stats.kstest(result.rarity(new), "uniform").statistic < 0.04
    np.testing.assert_allclose(result.rarity(new)[:50], result.rarity(new[:50]), atol=1e-3)
    assert result.rarity(-1) == 0 and result.rarity(30) < 1e-3


def test_a_point_mass_is_the_likeliest_time(rng):
    result = fit(censor(rng.exponential(size=2000) * (rng.random(2000) > 0.3), 5.0))
    np.testing.assert_allclose(result.rarity([0, 1]), [1, 0.7 / np.e], atol=0.03)


def test_findings_are_true_of_the_rows(rng):
    life = rng.exponential(10, 3000)
    words = " ".join(fit(censor(life, 5.0)).findings())
    share, time = (
        float(words.split(before)[1].split(after)[0]) for before, after in (("estimated ", "%"), (" at t ", " "))
    )
    assert share == pytest.approx(100 * np.mean(life > time), abs=1) and "median is not reached" in words


def test_groups_are_described_at_one_time(rng, rivals):
    short, long = (fit(censor(rng.exponential(scale, 4000), end)) for scale, end in ((10, 5.0), (20, 9.0)))
    (words,) = short.findings_together({"a": short, "b": long}, "arm")
    assert f"at t 5 is {short.sf(5):.0%} for a (95% interval" in words and f"and {long.sf(5):.0%} for b (" in words
    assert len(short.findings_together({"a": fit(rivals[:500]), "b": fit(rivals[500:900])}, "arm")) == 3


def test_they_are_saved_and_drawn(rivals, late, tmp_path):
    for result in (fit(rivals[:300]), fit(late[:300], "Surv(entry, t, e) ~ 1")):
        result.save(tmp_path / "result", data=False)
        loaded = ss.load(tmp_path / "result")
        assert str(loaded.summary()) == str(result.summary())
        pd.testing.assert_frame_equal(loaded.conf_band(curve="hazard"), result.conf_band(curve="hazard"))
        ax = loaded.plot(Figure().subplots(), color="red", label="mine", lw=3)
        assert any((line.get_label(), line.get_color(), line.get_lw()) == ("mine", "red", 3) for line in ax.lines)
    ax = result.plot_hazards_together({"a": result, "b": loaded}, "arm", Figure().subplots())
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["a", "b"]


def test_a_heap_reaches_both_ways_when_there_are_several_units(rng):
    unit = rng.choice([1, 6, 12], 20_000, p=[0.5, 0.44, 0.06])
    seen = fit(censor(unit * np.rint(40 * rng.weibull(1.5, 20_000) / unit), 200)).follow_up
    heaps = np.isin(seen.times, np.arange(6, 70, 6))
    assert (np.abs(seen.extent[:, heaps] - seen.times[heaps]) > 1.5).all()
