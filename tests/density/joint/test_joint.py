"""Joint densities: the tally, the kernels and the default, and what a result can do."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy import stats

import statsel as ss
from statsel import DensitySelection, StatselError
from statsel.density.joint import count as joint_count
from statsel.families import Dyadic, Kernel, Regular
from statsel.selection.paths import LinearPath

FAMILIES = ["auto", "kernel", "regular", "dyadic", Dyadic(degree=1)]


def normal(dimensions):
    return stats.multivariate_normal(np.zeros(dimensions), 0.4 * np.eye(dimensions) + 0.6)


def relative_error(pdf, truth, points):
    """The integrated squared error as a share of the squared norm, from points drawn under the truth."""
    heights = truth(points)
    return np.mean((pdf(points) - heights) ** 2 / np.maximum(heights, 0.01 * heights.mean())) / heights.mean()


def gram(x, y, bandwidths, mirrored):
    images = [y, -y] if mirrored else [y]
    return sum(stats.norm.pdf(x[:, None] - image, 0, bandwidths) for image in images).prod(axis=2)


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("mirrored", [False, True])
def test_kernels_equal_their_definition(rng, dimensions, mirrored):
    x, n = rng.exponential(size=(60, dimensions)), 60
    bandwidths = [(0.3, 0.5, 0.4)[:dimensions], (0.6, 0.25, 0.7)[:dimensions]]
    model = DensitySelection(x, family=Kernel(bandwidths=bandwidths), support=(0, None) if mirrored else None)
    result, wanted = model.fit("loo"), []
    for h in np.array(bandwidths):
        k, a = gram(x, x, h, mirrored), gram(x, x, h * np.sqrt(2), mirrored)
        k_apart, a_apart = ((each.sum() - each.trace()) / n / (n - 1) for each in (k, a))
        wanted.append(a.trace() / n / (n - 1) + (n - 2) / (n - 1) * a_apart - 2 * k_apart)
    np.testing.assert_allclose(result.selection.criterion, wanted, rtol=1e-3)
    heights = gram(x, x, np.array(bandwidths[result.selected]), mirrored).mean(axis=1)
    np.testing.assert_allclose(result.pdf(x), heights, rtol=3e-3)


def test_a_tilted_kernel_is_the_gaussian_with_that_covariance(rng):
    x = normal(2).rvs(400, rng)
    result = DensitySelection(x, family="kernel").fit()
    _, s, t, r = result.params
    kernel = stats.multivariate_normal(cov=[[s * s, r * s * t], [r * s * t, t * t]])
    heights = kernel.pdf(x[:, None] - x).mean(axis=1)
    norm = stats.multivariate_normal(cov=2 * kernel.cov).pdf(x[:, None] - x).mean()
    assert r > 0.3
    np.testing.assert_allclose(result.pdf(x), heights, rtol=0.02)
    assert result.selection.table()["empirical_risk"][result.selected] == pytest.approx(norm - 2 * heights.mean(), 1e-3)


def test_bandwidths_that_no_grid_can_serve_are_still_scored_exactly(rng):
    x, bandwidths = rng.normal(size=(50, 2)), [1e-4, 0.5, 50.0]
    table = DensitySelection(x, family=Kernel(bandwidths=bandwidths)).fit().selection.table()
    wanted = [gram(x, x, h * np.sqrt(2), False).mean() - 2 * gram(x, x, h, False).mean() for h in bandwidths]
    np.testing.assert_allclose(table["empirical_risk"], wanted)


def test_a_kernel_on_many_skewed_rows_is_their_sum(rng):
    x = skewed(normal(2).rvs(100_000, rng) * 0.7)
    result, points = DensitySelection(x, family="kernel").fit(), x[:20]
    _, s, t, r = result.params
    kernel = stats.multivariate_normal(cov=[[s * s, r * s * t], [r * s * t, t * t]])
    np.testing.assert_allclose(result.pdf(points), kernel.pdf(points[:, None] - x).mean(axis=1), rtol=0.02, atol=0.004)


def test_even_grids_equal_numpys(rng):
    x = rng.beta(2, 3, (500, 3))
    result = DensitySelection(x, family=Regular(bins=[(2, 5, 3)]), support=(0, 1)).fit()
    np.testing.assert_array_equal(result.cells["count"], np.histogramdd(x, (2, 5, 3), [(0, 1)] * 3)[0].ravel())


@pytest.mark.parametrize("family", ["kernel", "regular"])
@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("method", ["vfold", "penalty", "slope", "pco"])
def test_every_method_selects_a_sound_linear_estimate(rng, family, dimensions, method):
    truth = normal(dimensions)
    result = DensitySelection(truth.rvs(300, rng), family=family).fit(method)
    assert relative_error(result.pdf, truth.pdf, truth.rvs(500, rng)) < 0.25 * (dimensions - 1)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("support", [None, (0, None)])
def test_density_distribution_draws_and_marginals_agree(rng, family, support):
    x = rng.gamma([2, 6], size=(600, 2)) @ [[1, 0.5], [0, 1]]
    result = DensitySelection(np.r_[x, [[3, 1e9]]], family=family, support=support).fit()
    a, b = (np.linspace(-5, end, 400, endpoint=False) + (end + 5) / 800 for end in (3, 9))
    mass = result.pdf(np.stack(np.meshgrid(a, b), axis=-1)).mean() * 8 * 14
    assert result.cdf([3, 9]) == pytest.approx(mass, abs=0.006)
    assert (result.rvs(20_000) <= [3, 9]).all(axis=1).mean() == pytest.approx(mass, abs=0.015)
    assert result.marginal("x2").cdf(9) == pytest.approx(result.cdf([np.inf, 9]), abs=0.002)
    assert result.marginal(1, 0).pdf([7, 2]) == pytest.approx(result.pdf([2, 7]))
    assert result.cdf([np.inf, np.inf]) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("family", FAMILIES)
def test_marginals_of_three_variables_keep_their_order(rng, family):
    result = DensitySelection(rng.normal([0, 10, 20], [1, 2, 3], (400, 3)), family=family).fit()
    np.testing.assert_allclose(result.marginal(2, 0, 1).rvs(2000).mean(axis=0), [20, 0, 10], atol=0.7)
    assert result.marginal("x3", "x1").cdf([20, np.inf]) == pytest.approx(result.marginal(2).cdf(20), abs=0.01)


def skewed(z):
    return np.exp(0.7 * z)


@pytest.mark.parametrize("dimensions", [2, 4, 8])
def test_the_default_halves_the_error_of_scipys_on_skewed_correlated_data(rng, dimensions):
    def truth(x):
        return normal(dimensions).pdf(np.log(x) / 0.7) / (0.7 * x).prod(axis=1)

    x, points = (skewed(normal(dimensions).rvs(1000, rng)) for _ in range(2))
    ours, theirs = DensitySelection(x).fit().pdf, lambda p: stats.gaussian_kde(x.T)(p.T)
    assert relative_error(ours, truth, points) < relative_error(theirs, truth, points) / 2


def test_the_default_finds_clusters_in_five_dimensions(rng):
    centres = rng.normal(0, 3, (4, 5))
    result = DensitySelection(centres[rng.integers(4, size=1200)] + rng.normal(size=(1200, 5))).fit()
    assert 4 <= result.params["components"] <= 5


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("unit", [None, 0.01])
def test_many_rows_are_counted_exactly_in_any_order(rng, dimensions, unit):
    x = np.r_[rng.standard_t(3, (50_000, dimensions)), np.full((1, dimensions), 1e9)]
    x = np.round(x / unit) * unit if unit else x
    cells, again = (
        DensitySelection(rows, family=Dyadic(constant=30)).fit().cells for rows in (x, x[x[:, 0].argsort()])
    )
    pd.testing.assert_frame_equal(cells, again)
    assert cells["count"].sum() == len(x)
    for *bounds, count, _ in cells.sample(10, random_state=0).itertuples(index=False):
        assert ((x >= bounds[::2]) & (x <= bounds[1::2])).all(axis=1).sum() == count


def test_a_crowded_counting_grid_is_made_coarser(rng, monkeypatch):
    monkeypatch.setattr(joint_count, "OCCUPIED_CELLS", 5000)
    binned = DensitySelection(rng.normal(size=(40_000, 3)), family="regular").problem.binned
    assert 1000 < len(binned.weight) <= 5000 and binned.count.sum() == 40_000


@pytest.mark.parametrize("family", ["auto", "kernel"])
def test_many_rows_give_a_small_error(rng, family):
    result = DensitySelection(normal(2).rvs(200_000, rng), family=family).fit()
    assert relative_error(result.pdf, normal(2).pdf, normal(2).rvs(2000, rng)) < 1e-3


@pytest.mark.parametrize("family", ["auto", "kernel", "histogram"])
def test_copies_missing_rows_and_the_scale_of_weights_change_nothing(rng, family):
    x, repeats = normal(2).rvs(200, rng), rng.integers(1, 4, 200)

    def heights(rows, **options):
        return DensitySelection(rows, family=family, **options).fit().pdf(x)

    np.testing.assert_allclose(heights(np.repeat(x, repeats, axis=0)), heights(x, freq_weights=repeats), 1e-6)
    np.testing.assert_allclose(heights(np.r_[x, [[np.nan, 0]]]), heights(x), 1e-6)
    np.testing.assert_allclose(heights(x, weights=repeats), heights(x, weights=1024.0 * repeats), 1e-6)
    assert DensitySelection(np.tile(x, (5, 1)), family=family).fit().size == 200


def test_weights_correct_a_biased_sample(rng):
    x = rng.normal(1, 1.5, (3000, 2))
    result = DensitySelection(x, weights=(stats.norm.pdf(x) / stats.norm.pdf(x, 1, 1.5)).prod(axis=1)).fit()
    assert result.pdf([0, 0]) == pytest.approx(1 / (2 * np.pi), rel=0.12)


@pytest.mark.parametrize("family", ["auto", "kernel", "histogram"])
def test_rounding_draws_no_comb(rng, family):
    result = DensitySelection(np.round(3 * normal(2).rvs(5000, rng)), family=family).fit()
    assert result.pdf([0, 0]) == pytest.approx(result.pdf([0.4, 0.4]), rel=0.1)


def test_dates_stay_dates(rng):
    days = pd.Timestamp("2021-03-01") + pd.to_timedelta(rng.normal(0, 40, 300).round(), "D")
    frame = pd.DataFrame({"day": days, "size": rng.normal(size=300)})
    result = DensitySelection(frame, family="dyadic").fit()
    assert result.rvs(5)["day"].dtype.kind == result.cells["day_lower"].dtype.kind == "M"
    assert result.pdf([pd.Timestamp("2021-03-01"), 0]) == pytest.approx(1 / (80 * np.pi), rel=0.5)
    assert (result.predict(frame) > 0).all()
    pyplot.close(result.plot().figure)


def test_predict_applies_the_formula_and_groups_plot_together(data):
    frame = data("faithful").assign(half=lambda f: f.index % 2)
    results = DensitySelection.from_formula("log(eruptions) + waiting ~ 1 | half", frame, family="kernel").fit()
    assert results.predict(frame)[0] == pytest.approx(results[0].pdf([np.log(3.6), 79]))
    assert np.isnan(results[0].pdf([np.nan, 79])) and "median waiting" in results.summary().as_csv()
    pyplot.close(results.plot().figure)


@pytest.mark.parametrize(("family", "dimensions"), [("auto", 2), ("kernel", 2), ("histogram", 2), ("auto", 3)])
def test_a_result_saved_without_its_rows_still_reports(rng, tmp_path, family, dimensions):
    x = skewed(normal(dimensions).rvs(120, rng))
    result = DensitySelection(x, family=family).fit()
    result.save(tmp_path / "fit", data=False)
    loaded = ss.load(tmp_path / "fit")
    np.testing.assert_array_equal(loaded.pdf(x), result.pdf(x))
    assert str(loaded.summary()) == str(result.summary())
    assert "Joint density of x1" in ss.Report([loaded]).save(tmp_path / "fit.html").read_text()


def test_a_restricted_search_says_how(rng):
    result = DensitySelection(rng.normal(size=(3000, 6)), family=Dyadic(constant=10)).fit()
    assert "halved each axis at most" in " ".join(result.notes)


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda f: f.assign(d=f.a - 2 * f.c), {}, "'a', 'c', 'd' are collinear"),
        (lambda f: f.assign(b=3.0), {}, "'b' is constant"),
        (lambda f: f[:4], {}, "distinct rows"),
        (lambda f: f, {"period": (None, 7, None), "family": "kernel"}, "'b' has a period"),
        (lambda f: f, {"support": [(0, 9), None, None]}, "'a' holds"),
        (lambda f: f, {"family": "fourier"}, "one variable"),
        (lambda f: f, {"family": Kernel("biweight")}, "must be Gaussian"),
    ],
)
def test_bad_input_is_named(rng, change, options, words):
    frame = change(pd.DataFrame(rng.normal(size=(80, 3)), columns=list("abc")))
    with pytest.raises(StatselError, match=words):
        DensitySelection(frame, **options).fit()


def test_bad_questions_are_named(rng):
    result = DensitySelection(rng.normal(size=(80, 2)), family="kernel").fit()
    for call, words in [
        (partial(result.pdf, [1, 2, 3]), "a point has 2"),
        (partial(result.marginal, "y"), "no variable"),
    ]:
        with pytest.raises(StatselError, match=words):
            call()
    assert not hasattr(result, "cells")


def test_a_variable_with_a_few_uneven_values_keeps_its_margin(rng):
    dose = rng.choice(np.sqrt([0, 1, 3, 5, 11, 13, 21, 30, 35, 52, 70]), 400)
    result = DensitySelection(
        pd.DataFrame({"dose": dose, "a": dose + rng.normal(size=400), "b": rng.random(400)})
    ).fit()
    np.testing.assert_allclose(
        result.marginal("dose").ppf([0.2, 0.5, 0.8]), np.quantile(dose, [0.2, 0.5, 0.8]), atol=0.7
    )
    assert np.isin(result.rvs(100)[:, 0], dose).all()


def test_sums_across_blocks_are_those_of_each_pair(rng):
    (path,) = DensitySelection(rng.normal(size=(150, 3)), family="kernel").fit().paths()
    blocks = rng.dirichlet(np.ones(150), 4)
    np.testing.assert_allclose(path.across(blocks), LinearPath.across(path, blocks))
