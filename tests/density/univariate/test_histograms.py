"""Dyadic, irregular and regular histograms of one variable, and dyadic ones of several."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.polynomial import Legendre
from scipy import stats

from statsel import DensitySelection, StatselError
from statsel.families import Dyadic, Irregular, Regular
from statsel.selection.family import PathOptions

KINDS = ["regular", "irregular", "dyadic", "histogram"]


def best_cost(box, halvings, cost):
    """The recursion that defines the dyadic optimum, on boxes."""
    options = [cost(box)]
    for axis, (low, high) in enumerate(box):
        if halvings[axis]:
            left = (*halvings[:axis], halvings[axis] - 1, *halvings[axis + 1 :])
            sides = pairwise([low, (low + high) / 2, high])
            options.append(sum(best_cost((*box[:axis], side, *box[axis + 1 :]), left, cost) for side in sides))
    return min(options)


def error(result, truth):
    x = np.linspace(*truth.ppf([1e-4, 1 - 1e-4]), 4001)
    return np.trapezoid((result.pdf(x) - truth.pdf(x)) ** 2, x)


@pytest.mark.parametrize("depth", [(5,), (3, 2), (1, 2, 1)])
@pytest.mark.parametrize("constant", [0.0, 1.0, 5.0])
def test_the_local_criterion_is_the_least_of_all_partitions(rng, depth, constant):
    x = rng.beta(2, 4, (300, len(depth)))

    def cost(box):
        low, high = np.array(box).T
        count = ((x >= low) & (x < high)).all(axis=1).sum()
        return (constant - count) * count / len(x) ** 2 / np.prod(high - low)

    result = DensitySelection(x, family=Dyadic(depth=depth, constant=constant), support=(0, 1)).fit()
    assert result.selection.criterion == pytest.approx([best_cost(((0, 1),) * len(depth), depth, cost)])


def test_one_polynomial_piece_is_the_legendre_projection(rng):
    x = np.r_[rng.beta(2, 3, 1000), rng.random(1000)]
    basis = [Legendre.basis(k, [0, 1]) * np.sqrt(2 * k + 1) for k in range(4)]
    projection = sum(phi(x).mean() * phi for phi in basis)
    result = DensitySelection(x, family=Dyadic(degree=3, depth=4, constant=1e6), support=(0, 1)).fit()
    np.testing.assert_allclose(result.pdf(u := np.linspace(0, 1, 21)), projection(u), atol=2e-3)


def test_planes_are_fitted_on_the_right_axes(rng):
    x = np.column_stack([rng.beta(2, 1, 20_000), rng.beta(1, 3, 20_000)])
    result = DensitySelection(x, family=Dyadic(degree=(1, 2)), support=(0, 1)).fit()
    points = rng.random((50, 2))
    assert len(result.cells) <= 2
    np.testing.assert_allclose(result.pdf(points), 6 * points[:, 0] * (1 - points[:, 1]) ** 2, atol=0.15)


def test_the_criterion_picks_the_degree(rng):
    family = Dyadic(degree=[0, 1, 2])
    steps = np.r_[rng.uniform(0, 1, 3000), rng.uniform(0.25, 0.5, 3000)]
    assert DensitySelection(steps, family=family, support=(0, 1)).fit().params["degree"] == 0
    assert DensitySelection(rng.beta(2, 2, 6000), family=family, support=(0, 1)).fit().params["degree"] == 2


def test_cross_validation_repeats_the_dyadic_search_in_each_fold(rng):
    x, folds, family = rng.beta(2, 5, (240, 2)), np.arange(240) % 3, Dyadic(depth=3, constant=3.0)
    losses = []
    for fold in range(3):
        trained = DensitySelection(x[folds != fold], family=family, support=(0, 1)).fit()
        losses.append(trained.cells.eval("count * density").sum() / 160 - 2 * trained.pdf(x[folds == fold]).mean())
    result = DensitySelection(x, family=family, support=(0, 1)).fit(method="vfold", folds=folds)
    assert result.selection.criterion[0] == pytest.approx(np.mean(losses))


def test_larger_constants_give_fewer_cells_and_the_slope_heuristic_finds_a_good_one():
    truth, ratios = stats.gamma(3), []
    for seed in range(5):
        x = truth.rvs(3000, random_state=seed)
        bare, sloped = (DensitySelection(x, family="dyadic").fit(method) for method in (None, "slope"))
        ratios.append(error(sloped, truth) / error(bare, truth))
    table = DensitySelection(x, family=Dyadic(form="sup")).fit("slope").selection.table()
    assert table["constant"].is_monotonic_increasing and table["cells"].is_monotonic_decreasing
    assert np.mean(ratios) < 1.3 and "jumps at" in sloped.notes[-1]


def test_irregular_partitions_have_the_greatest_likelihood_for_their_size(rng):
    x = rng.exponential(size=30)
    path = Irregular().path(DensitySelection(x).problem.binned, PathOptions())
    low, *inner, high = path.found.points

    def likelihood(edges):
        counts = np.histogram(x, edges)[0]
        return counts @ np.log(np.maximum(counts, 1) / np.diff(edges))

    for index in range(len(path)):
        best = max(likelihood([low, *cuts, high]) for cuts in combinations(inner, index))
        assert likelihood(path.estimate(index).edges) == pytest.approx(best)


@pytest.mark.parametrize("method", [None, "vfold"])
def test_irregular_cells_find_jumps_and_gaps(rng, method):
    x = np.r_[rng.uniform(0, 1, 4000), rng.uniform(0.37, 0.52, 2000), rng.uniform(1.1, 2, 1000)]
    edges = DensitySelection(x, family="irregular").fit(method).edges
    assert len(edges) < 16
    assert max(np.abs(edges - jump).min() for jump in (0.37, 0.52, 1, 1.1)) < 0.004


def test_the_best_of_three_beats_the_textbook_rule():
    truth, ours, theirs = stats.lognorm(0.6), 0, 0
    for seed in range(8):
        x = truth.rvs(800, random_state=seed)
        ours += error(DensitySelection(x, family="histogram").fit(), truth)
        theirs += error(stats.rv_histogram(np.histogram(x, "fd"), density=False), truth)
    assert ours < 0.85 * theirs


def test_level_data_mostly_keep_one_cell(rng):
    assert sum(len(DensitySelection(rng.random(300), family="histogram").fit().cells) == 1 for _ in range(30)) >= 25


@pytest.mark.parametrize("family", [*KINDS, Dyadic(degree=1)])
@pytest.mark.parametrize("n", [500, 70_000])
def test_counts_are_exact_far_values_included(rng, family, n):
    x = np.r_[rng.standard_t(4, n), 1e9]
    result = DensitySelection(x, family=family).fit()
    np.testing.assert_array_equal(result.cells["count"], np.histogram(x, result.edges)[0])
    assert result.cdf(2e9) == pytest.approx(1) and result.pdf(0.01) == pytest.approx(0.375, abs=0.12)


@given(st.sampled_from(KINDS), st.sampled_from([0.1, 0.25, 1]), st.integers(0, 1000))
def test_on_rounded_data_edges_fall_between_recorded_values(family, unit, seed):
    x = np.round(np.random.default_rng(seed).gamma(5, 2, 1500) / unit) * unit
    edges = DensitySelection(x, family=family).fit().edges
    np.testing.assert_allclose(edges / unit % 1, 0.5, atol=1e-6)
    assert np.diff(edges).min() > 0.99 * unit


@pytest.mark.parametrize(
    ("family", "words"),
    [
        (lambda: Dyadic(depth=14), "past the limit"),
        (lambda: Dyadic(depth=(1, 2, 3)), "one value per variable"),
        (lambda: Dyadic(degree=-1), "degree"),
        (lambda: Dyadic(form="max"), "form"),
        (lambda: Regular(bins=(5000, 5000)), "past the limit"),
        (Irregular, "one variable"),
    ],
)
def test_bad_tuning_is_refused(rng, family, words):
    with pytest.raises(StatselError, match=words):
        DensitySelection(rng.random((50, 2)), family=family()).fit()
