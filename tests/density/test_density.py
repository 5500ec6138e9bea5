"""The result as a distribution, its invariants, and the refusals."""

import tracemalloc

import definitions as slow
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from statsel import DensitySelection, StatselError
from statsel.density.common.curve import Curve
from statsel.families import Kernel, Linear, Partitions, Pinsker, Projection, Regular

FAMILIES = ["auto", "kernel", "regular", "fourier", "cosine", "haar", "legendre", "pinsker"]
values = st.one_of(st.floats(-1e3, 1e3, width=32), st.integers(-5, 5).map(float), st.floats(-1e12, 1e12))
seeds = st.integers(0, 10**6)


@pytest.mark.parametrize("family", FAMILIES)
@given(x=st.lists(values, min_size=2, max_size=60), method=st.sampled_from([None, "holdout"]))
def test_any_data_give_a_distribution_or_a_clear_refusal(family, x, method):
    try:
        result = DensitySelection(x, family=family).fit(method)
    except StatselError:
        return
    curve = result.distribution.curve
    assert curve.heights.min() >= 0 and np.all(np.diff(curve.knots) >= 0)
    assert curve.mass == pytest.approx(1, abs=1e-6)
    assert result.cdf(-np.inf) == 0 and result.cdf(np.inf) == pytest.approx(1)
    assert np.all(np.diff(result.ppf(np.linspace(0, 1, 21))) >= 0)


@pytest.mark.parametrize("family", FAMILIES)
@given(seed=seeds, scale=st.sampled_from([1e-12, 0.37, 4e7]), shift=st.floats(-2, 0))
def test_units_and_row_order_do_not_matter(family, seed, scale, shift):
    rng = np.random.default_rng(seed)
    x, at = rng.logistic(size=150), np.array([-1.234, 0.056, 0.789])
    plain = DensitySelection(x, family=family).fit("vfold", V=4)
    moved = DensitySelection((rng.permutation(x) + shift) * scale, family=family).fit("vfold", V=4)
    np.testing.assert_allclose(moved.pdf((at + shift) * scale) * scale, plain.pdf(at), rtol=2e-3)


@pytest.mark.parametrize("n", [50_000, 300_000])
def test_row_order_does_not_matter_in_large_samples(rng, n):
    x = rng.standard_t(2, n)
    one, two = (DensitySelection(v, family="kernel").fit("vfold").selection.criterion for v in (x, np.sort(x)))
    np.testing.assert_allclose(one, two, rtol=1e-10)


@pytest.mark.parametrize("family", FAMILIES)
def test_pdf_cdf_ppf_and_draws_agree(rng, family):
    result = DensitySelection(rng.gamma(4, size=500), family=family).fit()
    x = np.linspace(-10, 30, 80_001)
    np.testing.assert_allclose(np.cumsum(result.pdf(x))[::500] * (x[1] - x[0]), result.cdf(x[::500]), atol=1e-3)
    levels = np.linspace(0.001, 0.999, 50)
    np.testing.assert_allclose(result.cdf(result.ppf(levels)), levels, atol=1e-9)
    assert stats.kstest(result.rvs(3000), result.cdf).pvalue > 0.001
    assert result.mean() == pytest.approx(result.rvs(200_000).mean(), abs=0.02)
    assert np.isnan([result.pdf(np.nan), result.cdf(np.nan), result.ppf(np.nan)]).all()


@given(seed=seeds)
def test_many_points_are_evaluated_like_few(seed):
    rng = np.random.default_rng(seed)
    knots = np.sort(np.repeat(rng.standard_cauchy(200), rng.integers(1, 3, 200)))
    curve = Curve(knots, rng.random(len(knots)))
    x = np.concatenate([rng.standard_cauchy(70_000), knots, [np.nan, np.inf, -np.inf, 1e300]])
    np.testing.assert_allclose(curve.pdf(x), np.interp(x, knots, curve.heights, 0, 0), atol=1e-9)
    for method, values in ((curve.cdf, x), (curve.ppf, np.append(rng.random(70_000) * curve.mass, curve.running))):
        np.testing.assert_array_equal(method(values), np.concatenate([method(v) for v in np.array_split(values, 2)]))


@pytest.mark.parametrize("name", ["gaussian", "epanechnikov", "biweight", "triangular"])
def test_the_kernel_curve_is_the_textbook_one(rng, name):
    x, at = np.append(rng.normal(size=40), 1e7), np.append(np.linspace(-4, 4, 77), 1e7 + 0.1)
    want = slow.parzen(slow.KERNELS[name], 0.4)(at[:, None], x).mean(axis=1)
    np.testing.assert_allclose(DensitySelection(x, family=Kernel(name, [0.4])).fit().pdf(at), want, atol=2e-4)


def test_a_histogram_is_numpys(rng):
    x = rng.normal(size=300)
    result = DensitySelection(x, family="regular").fit()
    np.testing.assert_array_equal(result.cells["count"], np.histogram(x, result.edges)[0])
    np.testing.assert_allclose(result.cells["density"], np.histogram(x, result.edges, density=True)[0], atol=1e-12)
    assert not hasattr(DensitySelection(x).fit(), "cells")


def test_containers_agree_and_are_left_alone(rng):
    x = rng.normal(size=80)
    before = x.copy()
    fits = [DensitySelection(data).fit() for data in (x, list(x), pd.Series(x), pd.DataFrame({"a": x}), x[:, None])]
    assert len({float(result.pdf(0.3)) for result in fits}) == 1
    np.testing.assert_array_equal(x, before)


@pytest.mark.parametrize("family", ["auto", "kernel", "regular"])
def test_the_default_range_extends_to_fine_structure(rng, family):
    x = rng.integers(0, 60, 20_000) + rng.normal(0, 0.1, 20_000)
    result = DensitySelection(x, family=family).fit()
    assert result.pdf(np.arange(5.0, 55)).mean() > 5 * result.pdf(np.arange(5.5, 55)).mean()


def test_a_winner_at_the_end_of_a_given_range_is_noted(rng):
    result = DensitySelection(rng.normal(size=200), family=Kernel(bandwidths=[0.01, 0.02])).fit()
    assert result.selected == 1 and any("end of its range" in note for note in result.notes)


def test_memory_does_not_grow_with_the_rows(rng):
    peaks = []
    for n in (2_500_000, 7_500_000):
        x = rng.normal(size=n)
        tracemalloc.start()
        DensitySelection(x, family="kernel").fit(method="vfold")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert max(peaks) < 30e6


def test_plots_draw_the_estimate(data):
    result = DensitySelection.from_formula("eruptions ~ 1", data("faithful"), family=["kernel", "regular"]).fit()
    x, y = result.plot().lines[0].get_data()
    np.testing.assert_allclose(y, result.pdf(x))
    assert {"kernel", "regular"} <= {line.get_label() for line in result.plot_criterion().lines}


X = np.linspace(0.01, 0.99, 30) ** 2


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: DensitySelection([2.0] * 9), "constant"),
        (lambda: DensitySelection([]), "at least 2"),
        (lambda: DensitySelection([1.0, np.nan]), "1 usable row"),
        (lambda: DensitySelection([1, 2, np.inf]), "inf"),
        (lambda: DensitySelection([1, 2, 1e200]), "Rescale"),
        (lambda: DensitySelection([1, "two", 3]), "'two'"),
        (lambda: DensitySelection([1, 2, np.nan], missing="raise"), "missing"),
        (lambda: DensitySelection(X, family="kernal"), "Did you mean 'kernel'"),
        (lambda: DensitySelection(X, suport=(0, 1)), "Did you mean 'support'"),
        (lambda: DensitySelection(X, support=(0.5, 1)), "support"),
        (lambda: DensitySelection(X, support=(1, 0)), "empty"),
        (lambda: DensitySelection(X, support=(0, 1), period=1), "circle"),
        (lambda: DensitySelection(X, weights=-X), "negative"),
        (lambda: DensitySelection(X, weights=[1, 2]), "30 rows"),
        (lambda: DensitySelection(X, freq_weights=X), "not a count"),
        (lambda: DensitySelection(X).fit("vfold", V=31), "Lower V"),
        (lambda: DensitySelection(X).fit("vfold", V=2.5), "whole number"),
        (lambda: DensitySelection(X).fit("vfold", v=3), "Did you mean 'V'"),
        (lambda: DensitySelection(X).fit("loo", V=3), "does not apply"),
        (lambda: DensitySelection(X).fit(V=3), "method='vfold'"),
        (lambda: DensitySelection(X).fit("vfold", C=2), "target='penalty'"),
        (lambda: DensitySelection(X).fit("vfold", folds=np.zeros(30)), "two different"),
        (lambda: DensitySelection(X).fit("lpo", p=30), "from 1 to 29"),
        (lambda: DensitySelection(X).fit("pco"), "'vfold'"),
        (lambda: DensitySelection(X).fit(rng="a"), "seed"),
        (lambda: DensitySelection(X).fit().ppf(1.5), "from 0 to 1"),
        (lambda: Kernel(bandwidths=[0.1, -1]), "above 0"),
        (lambda: Kernel(bandwidths=[]), "empty"),
        (lambda: DensitySelection(X, family=Kernel(bandwidths=(0.1, 0.2))).fit(), "Use a list"),
        (lambda: DensitySelection(X, family=Kernel(lambda u: np.exp(-((u - 1) ** 2)))).fit(), "even"),
        (lambda: DensitySelection(X, family=Partitions([[0, 0.5]])).fit(), "cover"),
        (lambda: Partitions([0, 0.5, 1]), "Each partition"),
        (lambda: Pinsker([[0.5, 1]]), "fall"),
        (lambda: Regular(range(1, 10**9)), "limit"),
        (lambda: DensitySelection(X, family=Projection([np.sin, np.sin])).fit(), "combination"),
        (lambda: DensitySelection(X, family=Linear({"flat": lambda x, y: 1.0})).fit(), "support"),
    ],
)
def test_bad_input_names_the_cause(call, words):
    with pytest.raises(StatselError, match=words):
        call()
