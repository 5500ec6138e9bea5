"""Comparisons of censored times."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import survdiff

import statsel as ss
from statsel import DistributionTest, StatselError
from statsel.comparison.log_rank import Pooled, score_flips

LUNG = pd.read_csv(Path(__file__).parents[2] / "reports" / "data" / "lung.csv")
BY_SEX = "Surv(time, status) ~ sex"


def trial(lives, follow_ups, entry=0.0):
    life, follow = np.concatenate(lives), np.concatenate(follow_ups)
    arm = np.repeat(range(len(lives)), [*map(len, lives)])
    return pd.DataFrame({"s": entry, "t": np.minimum(life, follow), "e": life <= follow, "arm": arm}).query("t > s")


def test_the_first_component_is_the_log_rank_test():
    (contrast,) = DistributionTest.from_formula(BY_SEX, LUNG).subject.resampler([0, 1], None).contrasts
    chi_square = (contrast.scales.basis[0] @ contrast.excess) ** 2 / contrast.smooth_variance[0]
    assert chi_square == pytest.approx(survdiff(LUNG["time"], LUNG["status"] == 2, LUNG["sex"])[0])


def test_hazard_ratios_are_those_of_a_cox_model():
    result = DistributionTest.from_formula(BY_SEX, LUNG).fit()
    cox = PHReg(LUNG["time"], LUNG[["sex"]], LUNG["status"] == 2, ties="efron").fit()
    assert result.hazard_ratios().iloc[0].tolist() == pytest.approx(np.exp([*cox.params, *cox.conf_int()[0]]), rel=1e-3)
    assert result.pvalue < 0.02 and (result.regions["difference"] < 0).all() and len(result.regions)
    assert "hazard ratio of sex 2 to sex 1 is 0.59 (95% interval 0.42 to 0.82)" in result.to_document().findings[1]


def test_without_censoring_restricted_means_are_means():
    lives = np.random.default_rng(0).exponential([[1], [2]], (2, 200))
    result = DistributionTest.from_formula("Surv(t, e) ~ arm", trial(lives, np.full((2, 200), 9e9))).fit(B=19)
    found, capped = result.restricted_mean_differences(2.0).iloc[0], lives.clip(max=2)
    assert found["estimate"] == pytest.approx(np.diff(capped.mean(axis=1))[0])
    assert found["ci_upper"] - found["estimate"] == pytest.approx(
        stats.t.isf(0.025, 199) * np.sqrt(capped.var(axis=1).sum() / 200)
    )
    assert result.params.iloc[0] == pytest.approx(np.diff(np.median(lives, axis=1))[0])


def test_copies_of_a_row_in_one_cluster_add_nothing():
    alone = DistributionTest.from_formula(BY_SEX, LUNG).fit(B=19)
    copied = DistributionTest.from_formula(BY_SEX, pd.concat([LUNG] * 4).reset_index(), cluster="index").fit()
    (once,), (again,) = (result.subject.resampler([0, 1], None).contrasts for result in (alone, copied))
    assert again.smooth(again.excess[:, None])[0] == pytest.approx(once.smooth(once.excess[:, None])[0], abs=0.6)
    for table in ("hazard_ratios", "restricted_mean_differences"):
        assert getattr(copied, table)().to_numpy() == pytest.approx(getattr(alone, table)().to_numpy(), rel=0.04)


def test_the_clusters_scores_add_up_to_the_log_rank_excess(monkeypatch):
    monkeypatch.setattr("statsel.comparison.log_rank.residual_room", lambda *_: 1.0)  # before scaling for leverage
    rng = np.random.default_rng(1)
    frame = trial(rng.exponential(size=(3, 500)), rng.exponential(3, (3, 500)), rng.uniform(0, 0.4, 1500))
    options = {"weights": rng.uniform(1, 3, len(frame)), "cluster": rng.integers(30, size=len(frame))}
    arms = DistributionTest.from_formula("Surv(s, t, e) ~ arm", frame, **options).subject.arms
    flips = score_flips(arms, Pooled.of(arms), rng)
    for index, contrast in enumerate(flips.contrasts):
        assert flips.influence(index).sum(axis=1) == pytest.approx(contrast.excess, abs=1e-9)


def test_crossing_hazards_give_regions_of_both_signs():
    rng = np.random.default_rng(2)
    frame = trial([rng.weibull(0.6, 300), rng.weibull(2, 300)], rng.uniform(0, 5, (2, 300)))
    result = DistributionTest.from_formula("Surv(t, e) ~ arm", frame).fit()
    early, late = result.regions.itertuples()
    assert early.difference < 0 < late.difference and early.upper < 0.42 < late.lower  # where the hazards cross
    assert "hazards that cross" in result.to_document().findings[1]


def test_the_level_holds_under_unequal_censoring_and_entry():
    rng, rejected = np.random.default_rng(3), 0
    for seed in range(150):
        follow_ups, entry = [rng.exponential(0.7, 80), rng.exponential(9, 80)], np.r_[np.zeros(80), rng.random(80)]
        frame = trial(rng.exponential(size=(2, 80)), follow_ups, entry)
        rejected += DistributionTest.from_formula("Surv(s, t, e) ~ arm", frame).fit(B=39, rng=seed).pvalue <= 0.05
    assert rejected <= 14


def test_an_arm_with_no_event_has_a_bound():
    frame = trial([np.linspace(0.1, 5, 50), np.full(50, 9.0)], np.full((2, 50), 2.0))
    result = DistributionTest.from_formula("Surv(t, e) ~ arm", frame).fit()
    estimate, low, high = result.hazard_ratios().iloc[0]
    assert estimate == low == 0 and 0.1 < high < 0.25 and result.pvalue <= 0.002
    assert "nan" not in " ".join(result.to_document().findings) and result.plot().lines


@pytest.mark.parametrize("data", [True, False])
def test_a_saved_result_keeps_its_answers(data, tmp_path):
    result = DistributionTest.from_formula(BY_SEX, LUNG).fit()
    result.save(tmp_path / "result", data=data)
    again = ss.load(tmp_path / "result")
    assert str(again.summary()) == str(result.summary()) and again.plot().lines
    assert again.quantile_differences().equals(result.quantile_differences())
    if not data:
        with pytest.raises(StatselError, match="left out on saving"):
            again.restricted_mean_differences(365)


def test_what_cannot_be_compared_is_refused():
    causes = pd.Categorical.from_codes(LUNG.index % 3, ["censored", "relapse", "death"])
    for formula, frame, words in [
        (BY_SEX, LUNG.assign(status=causes), "competing risks"),
        (BY_SEX, LUNG.assign(status=0), "has an event"),
        ("Surv(time, status) ~ 1", LUNG, "between groups"),
    ]:
        with pytest.raises(StatselError, match=words):
            DistributionTest.from_formula(formula, frame)
    with pytest.raises(StatselError, match="past the last time"):
        DistributionTest.from_formula(BY_SEX, LUNG).fit().restricted_mean_differences(2000)
