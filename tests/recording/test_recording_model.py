"""The model of rounding, heaps and point masses: what it recovers, and what it must not depend on."""

import dask.array as da
import definitions as slow
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from statsel import DensitySelection
from statsel.recording.dispersion import noise_factor
from statsel.recording.findings import Heaping
from statsel.recording.intervals import Intervals, Spreading

TRUTH = stats.gamma(9, scale=8)


def heaped(rng, n, units=(1, 5, 10), shares=(0.4, 0.35, 0.25)):
    unit = rng.choice(units, n, p=shares)
    return np.round(TRUTH.rvs(n, random_state=rng) / unit) * unit


def found_units(result):
    return dict(unit for found in result.binned.findings if isinstance(found, Heaping) for unit in found.units)


@pytest.mark.parametrize("n", [3000, 300_000])
@pytest.mark.parametrize("finest", [1, 1e-9])
def test_the_units_and_their_shares_are_recovered(rng, n, finest):
    result = DensitySelection(heaped(rng, n, (finest, 5, 10))).fit()
    units = {round(unit, 3): share for unit, share in found_units(result).items() if share > 0.05}
    assert units == pytest.approx({5: 0.35, 10: 0.25}, abs=0.05)
    assert result.atoms.empty and slow.squared_error(result, TRUTH, 0, 200) < 0.1 / n + 2e-6


def test_undoing_the_rounding_keeps_the_mean_and_the_variance(rng):
    result = DensitySelection(heaped(rng, 400_000, (1, 20), (0.3, 0.7))).fit()
    assert (result.mean(), result.std()) == pytest.approx((TRUTH.mean(), TRUTH.std()), rel=0.006)


@given(seed=st.integers(0, 999), scale=st.sampled_from([0.4536, -1, -3e5]), shift=st.sampled_from([0, 1000.3]))
def test_the_reading_follows_a_shift_a_unit_and_a_sign(seed, scale, shift):
    x, at = heaped(np.random.default_rng(seed), 1500), np.array([42.5, 67.5, 102.5])
    plain, moved = DensitySelection(x).fit(), DensitySelection(scale * (x + shift)).fit()
    below = moved.cdf(scale * (at + shift))
    np.testing.assert_allclose(below if scale > 0 else 1 - below, plain.cdf(at), atol=0.005)


def test_one_more_row_changes_little(rng):
    x, at = heaped(rng, 260, (1, 15, 30), (0.2, 0.5, 0.3)), np.arange(22.5, 140, 5)
    cdfs = np.array([DensitySelection(x[:n]).fit().cdf(at) for n in range(120, 260)])
    assert np.abs(np.diff(cdfs, axis=0)).max() < 0.08


def test_plain_rounding_is_seldom_taken_for_heaps(rng):
    fits = [DensitySelection(TRUTH.rvs(n, random_state=rng).round()).fit() for n in (100, 1000, 10_000) * 30]
    assert np.mean([bool(found_units(fit)) or fit.atoms.size > 0 for fit in fits]) <= 0.04


def test_dask_reads_heaps_as_memory_does(rng):
    x = heaped(rng, 90_000, (1e-9, 5), (0.6, 0.4))
    here, there = (DensitySelection(each).fit() for each in (x, da.from_array(np.sort(x), chunks=20_000)))
    np.testing.assert_allclose(there.pdf([40, 70, 100]), here.pdf([40, 70, 100]), rtol=1e-6)


def test_a_point_mass_among_heaps_leaves_no_dip(rng):
    x = np.where(rng.random(1200) < 0.35, 70, heaped(rng, 1200))
    result = DensitySelection(x).fit()
    assert result.atoms.to_dict() == pytest.approx({70: np.mean(x == 70)}) and 70 in result.modes
    assert slow.peaks(result, 20, 160) == 1


def test_a_cap_among_heaps_is_a_point_mass(rng):
    incomes = np.array([float(f"{income:.2g}") for income in rng.lognormal(10.5, 0.7, 30_000)]).clip(max=150_000)
    assert DensitySelection(incomes).fit().atoms.to_dict() == pytest.approx({150_000: np.mean(incomes == 150_000)})


def test_a_coarse_multiple_is_found_from_few_heaps(rng):
    units = rng.choice([1, 5, 15, 30], 600, p=[0.15, 0.35, 0.3, 0.2])
    minutes = np.round(rng.gamma(4, 12, 600) / units) * units
    assert set(found_units(DensitySelection(minutes).fit())) == {5, 15, 30}


def test_heaps_wrap_round_a_circle(rng):
    x = np.degrees(rng.vonmises(0, 1, 5000))
    result = DensitySelection(
        np.where(rng.random(5000) < 0.5, np.round(x / 30) * 30, x.round()) % 360, period=360
    ).fit()
    at = np.array([-20, 0, 10, 180])
    np.testing.assert_allclose(np.degrees(result.pdf(at)), stats.vonmises(1).pdf(np.radians(at)), rtol=0.15)


def test_a_peak_at_the_cut_of_a_circle_is_no_point_mass():
    counts = [66, 52, 42, 17, 21, 8, 6, 5, 1, 2, 1, 3, 0, 2, 0, 3, 2, 10, 4, 12, 23, 27, 53, 40]
    assert DensitySelection(np.repeat(np.arange(24), counts), period=24).fit().atoms.empty


@pytest.mark.parametrize("folds", [None, "given"])
def test_folds_split_the_rows_and_not_their_spread(rng, folds):
    x = heaped(rng, 2000)
    result = DensitySelection(x, family="kernel").fit("vfold", folds=folds and np.arange(2000) % 10)
    assert 2 < result.params["bandwidth"] < 9


def test_dequantised_rows_follow_the_density_behind_them(rng):
    x = heaped(rng, 20_000)
    spread = DensitySelection(x).problem.binned.dequantise(x, rng.random(len(x)))
    assert stats.kstest(spread, TRUTH.cdf).statistic < 0.012 and np.abs(spread - x).max() <= 5


@given(st.lists(st.tuples(st.floats(0, 9), st.floats(0.01, 5)), min_size=1, max_size=8))
def test_spreading_matches_its_definition(pairs):
    left, width = np.array(pairs).T
    intervals, edges = Intervals(np.arange(len(left)), np.ones(len(left)), left, left + width), np.arange(15.0)
    overlaps = np.diff(edges.clip(left[:, None], (left + width)[:, None])) / width[:, None]
    np.testing.assert_allclose(Spreading.flat(intervals, edges).apply(np.eye(len(left))), overlaps, atol=1e-9)


@pytest.mark.parametrize("copies", [1, 3, 8])
def test_the_dispersion_of_copied_counts(rng, copies):
    counts = copies * rng.poisson(400 * stats.norm.pdf(np.linspace(-3, 3, 2000)))
    assert noise_factor(counts.astype(float)) == pytest.approx(copies, rel=0.15)


def test_a_fit_agrees_with_its_rows_however_they_are_tied(rng):
    for _ in range(30):
        x = np.repeat(rng.lognormal(0, 1.5, 40), rng.zipf(1.5, 40).clip(max=300))
        fit, values = DensitySelection(x).fit(), np.unique(x)
        lump = np.sort(np.unique(x, return_counts=True)[1])[-3] / len(x)
        below, through = (np.sort(x).searchsorted(values, side) / len(x) for side in ("left", "right"))
        gap = np.maximum(fit.cdf(values) - through, below - fit.cdf(values)).max()
        assert gap < 2 / np.sqrt(len(x)) + 0.03 + lump / 2


def test_groups_share_the_decision_on_discreteness(rng):
    frame = pd.DataFrame({"visits": rng.poisson(np.repeat([0.8, 25], 300)), "g": np.repeat(["few", "many"], 300)})
    assert all(fit.discrete for fit in DensitySelection.from_formula("visits ~ 1 | g", frame).fit().values())
