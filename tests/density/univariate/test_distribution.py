"""The methods of a fitted distribution: discrete outcomes, scipy's names, and intervals for quantiles and tails."""

import definitions as slow
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from statsel import DensitySelection, StatselError, load


@pytest.mark.parametrize("family", ["auto", "kernel", "histogram", "cosine"])
@pytest.mark.parametrize("method", [None, "vfold"])
def test_a_count_has_a_stepped_cdf_and_draws_that_can_occur(rng, family, method):
    truth, k = stats.nbinom(3, 0.4), np.arange(200)
    result = DensitySelection(truth.rvs(4000, random_state=rng), family=family).fit(method)
    assert result.discrete and result.pmf(k).sum() == pytest.approx(1) and not result.pmf([-1, 0.5]).any()
    np.testing.assert_allclose(result.pmf(k), truth.pmf(k), atol=0.025)
    np.testing.assert_allclose(result.cdf(k + 0.7), result.pmf(k).cumsum(), atol=1e-9)
    np.testing.assert_array_equal(result.ppf(result.cdf(k[:12])), k[:12])
    assert np.isin(result.rvs(500), k).all() and result.cdf(-1e-12) == 0
    assert result.mean() == pytest.approx(k @ result.pmf(k))


def test_smoothing_a_count_beats_its_table(rng):
    truth, k = stats.nbinom(2, 0.2), np.arange(150)
    errors = [
        [
            ((each - truth.pmf(k)) ** 2).sum()
            for each in (DensitySelection(x).fit().pmf(k), np.bincount(x, minlength=150) / 200)
        ]
        for x in truth.rvs((20, 200), random_state=rng)
    ]
    smooth, table = np.mean(errors, axis=0)
    assert smooth < 0.5 * table


def test_what_is_discrete(rng):
    rounded = rng.normal(170, 8, 500).round()
    spend = rng.lognormal(7, 1, 500).round() * (rng.random(500) < 0.7)
    tiny = 1e-8 * rng.exponential(size=500) * (rng.random(500) < 0.6)
    assert not any(DensitySelection(x).fit().discrete for x in (rounded, spend, tiny))
    assert DensitySelection(rounded, discrete=True).fit().pmf(np.arange(100, 240)).sum() == pytest.approx(1)
    assert not DensitySelection(rng.poisson(2, 500), discrete=False).fit().discrete
    with pytest.raises(StatselError, match="True, False"):
        DensitySelection(rounded, discrete="yes")


def test_a_rating_stays_on_its_scale_and_saves(rng, tmp_path):
    DensitySelection(rng.choice(5, 800, p=[0.1, 0.2, 0.3, 0.25, 0.15]) + 1).fit().save(tmp_path / "r", data=False)
    result = load(tmp_path / "r")
    assert set(result.rvs(5000)) == {1, 2, 3, 4, 5} and list(result.modes) == [3]
    assert result.hdr(0.5)[["lower", "upper"]].to_numpy().tolist() == [[3, 4]]
    assert result.quantiles(0.5).to_numpy().tolist() == [[3, 3, 3]]


def test_the_default_takes_steps_only_where_there_are_some(rng):
    steps = stats.rv_histogram(([3, 1, 6, 2], [0, 1, 3, 4, 6]), density=False)
    result = DensitySelection(steps.rvs(size=4000, random_state=rng)).fit()
    assert slow.squared_error(result, steps, -1, 7) < 0.0025 and "steps" in result.selection.description
    assert "steps" not in DensitySelection(rng.triangular(0, 1, 3, 50_000)).fit().selection.description


def test_scipys_methods_include_the_point_masses(rng):
    x = rng.gamma(4, size=20_000) * (rng.random(20_000) < 0.7)
    result = DensitySelection(x).fit()
    assert (result.var(), result.median(), result.isf(0.1)) == pytest.approx(
        (x.var(), np.median(x), np.quantile(x, 0.9)), rel=0.02
    )
    assert result.interval(0.9)[0] == 0 and result.pmf(0) == pytest.approx(np.mean(x == 0))
    assert result.expect(lambda v: min(v, 3)) == pytest.approx(np.minimum(x, 3).mean(), rel=0.01)
    assert result.expect(lb=5, conditional=True) == pytest.approx(x[x > 5].mean(), rel=0.01)


def test_rarity_is_uniform_on_new_data(rng):
    result = DensitySelection(rng.gamma(3, size=5000)).fit()
    assert stats.kstest(result.rarity(rng.gamma(3, size=5000)), "uniform").statistic < 0.035


@pytest.mark.parametrize("kind", ["exact", "heaped", "weighted", "zeros"])
def test_intervals_for_quantiles_and_tails_cover(rng, kind):
    truth, covered, zeros = stats.gamma(4, scale=10), [], 0.3 * (kind == "zeros")
    true = [*truth.ppf((np.array([0.5, 0.95]) - zeros) / (1 - zeros)), truth.sf(63) * (1 - zeros)]
    for _ in range(100):
        x, weights = truth.rvs(400, random_state=rng) * (rng.random(400) >= zeros), None
        if kind == "heaped":
            x = np.where(rng.random(400) < 0.5, np.round(x / 10) * 10, x.round())
        if kind == "weighted":  # large values are sampled more often
            x = stats.gamma(5, scale=10).rvs(400, random_state=rng)
            weights = 1 / x
        fit = DensitySelection(x, weights=weights, family="kernel").fit()
        table = pd.concat([fit.quantiles([0.5, 0.95]), fit.tail_probabilities(63)])
        covered.append((table["ci_lower"].to_numpy() <= true) & (true <= table["ci_upper"].to_numpy()))
    assert np.mean(covered, axis=0).min() >= 0.88 and np.ptp(table.iloc[0]) < 10


def test_a_quantile_past_the_data_has_no_upper_limit(rng):
    assert DensitySelection(rng.normal(size=50)).fit().quantiles(0.99)["ci_upper"].item() == np.inf


def test_groups_answer_as_one_table(rng):
    frame = pd.DataFrame({"x": rng.normal(np.repeat([0, 5], 300)), "g": np.repeat(["a", "b"], 300)})
    fits = DensitySelection.from_formula("x ~ 1 | g", frame).fit()
    assert fits.mean().to_dict() == {g: fits[g].mean() for g in "ab"}
    assert fits.ppf([0.1, 0.9]).loc["b", 0.9] == fits["b"].ppf(0.9) and fits.cdf(0.0)["a"] == fits["a"].cdf(0.0)
    pd.testing.assert_frame_equal(fits.quantiles([0.5, 0.9]).loc["b"], fits["b"].quantiles([0.5, 0.9]))
    with pytest.raises(StatselError, match="no hazard"):
        fits.hazard(1.0)
