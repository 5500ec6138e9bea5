"""What is found in messy data, and that clean data raise no false alarm."""

import definitions as slow
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from statsel import DensitySelection
from statsel.binning.folds import _draw


def binned(x, **options):
    return DensitySelection(x, **options).problem.binned


def noted(result, word):
    return any(word in note.lower() for note in result.notes)


@pytest.mark.parametrize("n", [40, 600, 20_000, 200_000])
@pytest.mark.parametrize("law", [stats.norm(), stats.gamma(3), stats.t(4)])
def test_clean_data_have_no_ties_to_explain(rng, law, n):
    found = binned(law.rvs(n, random_state=rng))
    assert (found.n_eff, found.lattice, found.atoms.size) == (n, None, 0)


@pytest.mark.parametrize("n", [150, 3000, 200_000])
@pytest.mark.parametrize(("unit", "offset"), [(0.254, 0), (1 / 18, -160 / 9), (0.01, 0), (0.7, 1e9)])
def test_the_recording_unit_is_found(rng, n, unit, offset):
    found = binned(np.round(rng.normal(size=n) / unit) * unit + offset)
    assert found.lattice.unit == pytest.approx(unit, rel=1e-4)
    assert found.n_eff == n and not found.atoms.size


def test_a_unit_survives_printing_and_float32(data, rng):
    assert binned(data("faithful")["eruptions"]).lattice.unit == pytest.approx(1 / 60, rel=1e-3)
    assert binned(rng.normal(500, 3, 5000).round(1).astype("float32")).lattice.unit == pytest.approx(0.1, rel=1e-3)
    assert binned(rng.lognormal(6, 1, 500_000).round(2)).lattice.unit == pytest.approx(0.01)


@pytest.mark.parametrize("family", ["auto", "kernel", "cosine"])
@pytest.mark.parametrize("recorded", ["step", "log", "digits", "heaped", "half rounded"])
def test_ties_make_no_comb(rng, family, recorded):
    x = rng.gamma(16, 2.5, 20_000)
    some = rng.random(len(x)) < 0.3
    x = {
        "step": np.round(x / 8) * 8,
        "log": np.log(x.round()),
        "digits": np.where(x < 40, x.round(1), x.round()),
        "heaped": np.where(some, np.round(x / 5) * 5, x.round()),
        "half rounded": np.where(some, x.round(), x),
    }[recorded]
    result = DensitySelection(x, family=family).fit()
    assert slow.peaks(result, x.min(), x.max()) == 1
    assert result.atoms.empty and noted(result, "rounded")


def test_narrow_peaks_in_rounded_data_are_not_taken_for_noise(rng):
    x = np.concatenate([rng.normal(size=15_000), rng.integers(-2, 3, 15_000) / 2 + rng.normal(0, 0.1, 15_000)])
    result = DensitySelection(x.round(1)).fit()
    assert slow.peaks(result, -2, 2) == 5 and not noted(result, "heap")


@pytest.mark.parametrize("n", [400, 60_000])
def test_copies_of_rows_change_nothing(rng, n):
    x, at = rng.normal(size=n), np.linspace(-2, 2, 9)
    once, thrice = (DensitySelection(v).fit() for v in (x, np.tile(x, 3)))
    assert thrice.size == pytest.approx(n, rel=0.1) and noted(thrice, "3.0 times" if n < 1000 else "repeat")
    np.testing.assert_allclose(thrice.pdf(at), once.pdf(at), rtol=0.01)


@pytest.mark.parametrize("family", ["auto", "kernel", "histogram"])
def test_favourite_values_are_not_taken_for_copies(family):
    days = np.repeat(
        [1, 3, 7, 14, 28, 56, 90, 100, 120, 180, 270, 365], [2, 130, 125, 60, 420, 90, 75, 50, 3, 25, 13, 20]
    )
    result = DensitySelection(days, family=family).fit()
    assert result.discrete
    np.testing.assert_allclose(result.cdf([42, 150]), [np.mean(days < 42), np.mean(days < 150)], atol=0.12)


def test_uneven_copies_of_a_small_sample_are_copies(rng):
    assert binned(np.repeat(rng.normal(size=40), rng.geometric(0.2, 40))).n_eff < 40


def test_one_value_printed_two_ways_is_one_value(rng):
    ages = rng.integers(15, 50, 2000) - 28.56
    found = binned(ages + 1e-4 * ((ages < 0) & (rng.random(2000) < 0.8)))
    assert found.resolution == pytest.approx(1, abs=1e-3) and found.n_eff == 2000


def test_heaps_do_not_flatten_a_narrow_peak(rng):
    pay = np.r_[400 + rng.exponential(10, 300).round(1), 250 * np.round(2 + rng.exponential(16, 500))]
    pay[-150:] += rng.uniform(-100, 100, 150).round()
    assert DensitySelection(pay).fit().cdf(440) == pytest.approx(np.mean(pay < 440), abs=0.06)


def test_rounded_copies_are_noticed(rng):
    x = rng.normal(size=5000).round(2)
    assert binned(np.repeat(x, 2)).n_eff == pytest.approx(5000, rel=0.2)
    assert binned(np.repeat(x, rng.integers(1, 8, 5000))).n_eff == pytest.approx(4000, rel=0.35)


@pytest.mark.parametrize("n", [500, 200_000])
@pytest.mark.parametrize("digits", [2, 15])
def test_point_masses(rng, n, digits):
    x = np.clip(rng.normal(1, 1, n), 0, 2.5).round(digits)
    result = DensitySelection(x).fit()
    assert result.atoms.to_dict() == pytest.approx({0.0: np.mean(x == 0), 2.5: np.mean(x == 2.5)})
    assert result.ppf(0.1) == 0 and result.ppf(0.99) == 2.5
    assert result.pdf(1.0) == pytest.approx(0.399, abs=2 / np.sqrt(n))
    assert np.mean(result.rvs(20_000) == 0) == pytest.approx(np.mean(x == 0), abs=0.01)


def test_point_masses_side_by_side(rng):
    x = np.r_[rng.gamma(2, size=280), np.repeat([0, 0.003, 0.011], [36, 69, 6])]
    for weights in (None, np.full(391, 2.0)):
        atoms = DensitySelection(x, weights=weights).fit().atoms
        assert atoms.to_dict() == pytest.approx({0: 36 / 391, 0.003: 69 / 391})


def test_a_common_value_is_no_point_mass(rng):
    assert not binned(rng.poisson(0.4, 5000)).atoms.size
    assert not binned(rng.geometric(0.6, 5000)).atoms.size


@pytest.mark.parametrize("family", ["auto", "kernel", "regular", "legendre"])
@pytest.mark.parametrize("n", [300, 100_000])
def test_far_values_keep_their_share_and_spoil_nothing(rng, family, n):
    result = DensitySelection(np.append(rng.normal(size=n - 3), [-9999, 1e6, 1e12]), family=family).fit()
    assert slow.squared_error(result, stats.norm, -5, 5) < 0.1 * n**-0.3
    assert result.cdf(-4.9e3) > 0 and result.sf(1e2) == pytest.approx(2 / n, rel=0.05)
    assert noted(result, "outliers")


@pytest.mark.parametrize("n", [400, 100_000])
def test_clusters_at_different_scales_are_each_resolved(rng, n):
    result = DensitySelection(np.append(rng.normal(0, 1e-4, n), rng.normal(500, 20, n))).fit()
    np.testing.assert_allclose(result.pdf([0, 500]), [0.1995e4, 0.1995 / 20], rtol=0.15)
    assert noted(result, "clusters")


@pytest.mark.parametrize("x", [[0, 1] * 50, [1, 2, 3] * 20, [0.3, 1.7, 5.2, 9.1, 9.15] * 30, [5] * 98 + [7] * 2])
@pytest.mark.parametrize("family", ["auto", "kernel", "histogram"])
def test_few_distinct_values_are_tabulated(x, family):
    result, (values, counts) = DensitySelection(x, family=family).fit(), np.unique(x, return_counts=True)
    assert result.discrete and result.pmf(values).sum() == pytest.approx(1) and np.isin(result.rvs(50), values).all()
    np.testing.assert_allclose(result.pmf(values), counts / len(x), atol=0.25 if family == "kernel" else 0.03)


def test_resolution_overrides_what_would_be_found(rng):
    x = rng.normal(0, 10, 2000).round()
    assert binned(x, resolution=5).lattice.unit == 5
    assert binned(x, resolution=0).cells.exact


@pytest.mark.parametrize("family", ["auto", "kernel", "fourier"])
@pytest.mark.parametrize("start", [0, -12])
def test_hours_wrap(rng, family, start):
    hours = (rng.normal(0, 2, 3000).round() - start) % 24 + start
    result = DensitySelection(hours, family=family, period=24).fit()
    np.testing.assert_allclose(result.pdf([-1, 0, 1, 23, 48]), stats.norm(0, 2).pdf([1, 0, 1, 1, 0]), rtol=0.1)


@pytest.mark.parametrize("n", [300, 50_000])
def test_frequency_weights_are_repeated_rows(rng, n):
    x, counts = rng.normal(size=n), rng.integers(0, 4, n)
    weighted, repeated = (
        DensitySelection(x, freq_weights=counts).fit("holdout"),
        DensitySelection(np.repeat(x, counts)).fit("holdout"),
    )
    assert weighted.nobs == counts.sum()
    np.testing.assert_allclose(weighted.selection.criterion, repeated.selection.criterion)


@pytest.mark.parametrize("method", [None, "vfold", "loo"])
def test_uneven_weights_widen_the_bandwidth(rng, method):
    ratios = []
    for _ in range(12):
        x, weights = rng.normal(size=2000), rng.lognormal(0, 1.5, 2000)
        plain, weighted = (DensitySelection(x, family="kernel", weights=w).fit(method) for w in (None, weights))
        ratios.append(weighted.params["bandwidth"] / plain.params["bandwidth"])
    assert 1.2 < np.median(ratios) < 2.2  # the effective size is about an eighth, whose fifth root is 1/1.5


def test_folds_can_be_drawn_from_billions(rng):
    units = np.array([3 * 10**9, 10**9, 5, 0])
    drawn = np.array([_draw(units, 10**9, rng) for _ in range(300)])
    assert (drawn.sum(axis=1) == 10**9).all() and (drawn <= units).all() and drawn.min() >= 0
    assert drawn[:, 1].std() == pytest.approx(np.sqrt(1e9 * 0.25 * 0.75 * 0.75), rel=0.15)


def test_a_small_group_does_not_sink_the_rest(rng):
    frame = pd.DataFrame({"x": rng.normal(size=202), "g": ["a"] * 100 + ["_b$"] * 100 + ["lone", None]})
    result = DensitySelection.from_formula("x ~ 1 | g", frame).fit(method="vfold")
    assert set(result) == {"a", "_b$"} and "lone" not in result
    assert (result.nobs, result.n_dropped) == (200, 2) and "lone" in str(result.summary())
    assert result["a"].pdf(0.0) == DensitySelection(frame["x"][:100]).fit(method="vfold").pdf(0.0)
    assert [text.get_text() for text in result.plot().get_legend().get_texts()] == ["_b$", "a"]
    np.testing.assert_array_equal(result.predict(frame)[:100], result["a"].pdf(frame["x"][:100]))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_scale_of_weights_does_not_matter(rng, scale):
    x, weights = rng.normal(size=200), rng.uniform(1, 3, 200)
    plain, scaled = (DensitySelection(x, weights=w).fit().pdf(0.3) for w in (weights, weights * scale))
    assert scaled == pytest.approx(plain, rel=1e-6)


@pytest.mark.parametrize("family", ["auto", "histogram"])
def test_one_heavy_row_leaves_the_rest_in_shape(rng, family):
    x = np.r_[rng.triangular(0, 0, 1, 20_000), 1.0]
    result = DensitySelection(x, family=family, weights=np.r_[np.ones(20_000), 3500]).fit()
    np.testing.assert_allclose(result.pdf([0.1, 0.7]), np.array([1.8, 0.6]) * 20_000 / 23_500, atol=0.2)


def test_a_far_pile_of_exact_values_keeps_its_share(rng):
    result = DensitySelection(np.r_[rng.normal(size=500), np.full(26, 50.0)], resolution=0).fit()
    assert result.cdf([0, 25]) == pytest.approx([250 / 526, 500 / 526], abs=0.04)


def test_heaps_at_a_converted_unit_are_no_point_masses(rng):
    kilos = rng.normal(75, 13, 2000)
    x = np.where(rng.random(2000) < 0.55, (kilos / 0.4536).round() * 0.4536, kilos.round(1))  # some in whole pounds
    result = DensitySelection(x).fit()
    assert result.atoms.empty and noted(result, "steps of 0.453")
    assert slow.peaks(result, 40, 110) == 1
