"""Standard errors, the oracle's figures, and comparisons."""

import subprocess
import sys
import tracemalloc
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats

import statsel as ss
from statsel import DensitySelection, StatselError, densities
from statsel.families import Kernel, Linear, Projection, Regular
from statsel.selection.diagnostics.weights import weights_of
from statsel.selection.scheme import Scheme
from statsel.studies import published

BETA = stats.beta(2, 4)


def histograms(x, bins=range(1, 31)):
    return DensitySelection(x, family=Regular(bins=bins), support=(0, 1))


def slow_weights(held_out, target, C):
    """The weights on A and K for every pair, from the definition of the criterion. Rows of `held_out` are splits."""
    n, p = held_out.shape[1], held_out[0].sum()
    test, train = held_out * n / p, (1 - held_out) * n / (n - p)
    both = train.T @ train / len(train)
    if target == "loss":
        return np.stack([both, -(test.T @ train + train.T @ test) / len(train)])
    mean = train.mean(axis=0)
    return np.stack([np.ones((n, n)), -2 + C * (n - p) / p * (2 * both - mean - mean[:, None])])


@pytest.mark.parametrize("target, C", [("loss", 1), ("penalty", 1.3)])
@pytest.mark.parametrize("method", ["vfold", "lpo", "holdout", "montecarlo"])
def test_weights_match_their_definition(method, target, C):
    n = 6
    subsets = np.array([np.isin(range(n), chosen) for chosen in combinations(range(n), 2)], float)
    designs = {
        "vfold": [np.repeat(np.eye(3), 2, axis=1)],
        "lpo": [subsets],
        "holdout": [subsets[:1]],
        "montecarlo": [subsets[[0, other]] for other in range(len(subsets))],
    }[method]
    tables = np.array([slow_weights(design, target, C) for design in designs])
    off = ~np.eye(n, dtype=bool)
    pairs = np.hstack(tables[:, :, off])
    rows = np.hstack(np.concatenate([2 * (tables * off).sum(axis=3) / n, np.einsum("dcii->dci", tables)], axis=1))
    found = weights_of(Scheme(method, V=3, p=2, B=1 + (method == "montecarlo"), target=target, C=C), n, n)
    np.testing.assert_allclose(found.pair, pairs @ pairs.T / pairs.shape[1], atol=1e-12)
    np.testing.assert_allclose(found.row, rows @ rows.T / rows.shape[1], atol=1e-12)


@pytest.mark.parametrize("V", [2, 5, 10])
def test_v_fold_factor_for_projections_is_the_published_one(V):
    factor = weights_of(Scheme("vfold", V), 1e9, 10**9).pair.sum()
    assert factor == pytest.approx(1 + 4 / (V - 1) + 4 / (V - 1) ** 2 + 1 / (V - 1) ** 3, rel=1e-6)


def slow_variance(A, K):
    """The variance of leave-one-out's difference with kernels A and K, by Hoeffding's decomposition on all pairs."""
    n = len(A)
    h = (n - 2) / (n - 1) * A - 2 * K
    np.fill_diagonal(h, 0)
    g = h.sum(axis=1) / (n - 2)
    rest = h - g - g[:, None] + h.sum() / (n - 1) / (n - 2)
    np.fill_diagonal(rest, 0)
    beta = (rest**2).sum() / (n * (n - 3))
    return 2 * beta / n / (n - 1) + (np.var(2 * g + A.diagonal() / (n - 1), ddof=1) - 4 * beta / (n - 2)) / n


def gaussians(x, h):
    return [stats.norm.pdf(x[:, None] - x, scale=scale) for scale in (np.sqrt(2) * h, h)]


def reflected(x, h):
    images = np.concatenate([x, -x, 2 - x])
    return [stats.norm.pdf(x[:, None] - images, scale=s).reshape(len(x), 3, -1).sum(axis=1) for s in (2**0.5 * h, h)]


def cosines(x, dimension):
    basis = np.cos(np.pi * np.outer(x, range(1, dimension)))
    return [1 + 2 * basis @ basis.T] * 2


def cells(x, bins):
    return [bins * ((x * bins).astype(int)[:, None] == (x * bins).astype(int))] * 2


@pytest.mark.parametrize(
    "family, support, kernels, tunings",
    [
        (Kernel(bandwidths=[0.01, 0.15]), None, gaussians, (0.01, 0.15)),
        (Kernel(bandwidths=[0.01, 0.15]), (0, 1), reflected, (0.01, 0.15)),
        (Projection("cosine", dimensions=[2, 25]), (0, 1), cosines, (2, 25)),
        (Regular(bins=[3, 20]), (0, 1), cells, (3, 20)),
    ],
)
def test_standard_errors_match_the_sum_over_all_pairs(family, support, kernels, tunings, rng):
    x = BETA.rvs(400, random_state=rng)
    found = DensitySelection(x, family=family, support=support).fit(method="loo").candidates["diff_se"].max()
    first, second = (np.array(kernels(x, tuning), float) for tuning in tunings)
    assert found**2 == pytest.approx(slow_variance(*(first - second)), rel=0.05)


@pytest.mark.parametrize(
    "options", [{"method": "holdout", "p": 50}, {"method": "vfold", "V": 2}, {"method": "pco"}], ids=str
)
def test_standard_errors_match_the_spread_over_samples(options):
    family = Kernel(bandwidths=[0.1, 0.5])
    tables = [
        DensitySelection(densities.bimodal.rvs(200, seed), family=family).fit(**options, rng=seed).candidates
        for seed in range(150)
    ]
    errors = np.sqrt(np.mean([table["diff_se"].max() ** 2 for table in tables]))
    assert errors == pytest.approx(np.std([np.diff(table["criterion"])[0] for table in tables]), rel=0.17)


def test_a_users_kernels_get_errors_like_the_built_in_ones():
    custom = Linear({h: lambda x, y, h=h: np.exp(-(((x - y) / h) ** 2) / 2) / (h * 2.5066283) for h in (0.05, 0.6)})
    x = densities.claw.rvs(200, 3)
    own, built_in = (DensitySelection(x, family=f).fit(method="loo") for f in (custom, Kernel(bandwidths=[0.05, 0.6])))
    assert (own.oracle.source, built_in.oracle.source) == ("random blocks", "closed form")
    assert own.candidates["diff_se"].max() == pytest.approx(built_in.candidates["diff_se"].max(), rel=0.4)


def test_a_search_takes_its_errors_from_its_own_folds(rng):
    result = DensitySelection(densities.claw.rvs(300, rng)).fit(method="vfold", V=6)
    losses = result.selection.scores[0].by_split
    expected = (losses - losses[:, [result.selected]]).std(axis=0, ddof=1) / np.sqrt(6)
    np.testing.assert_allclose(result.candidates["diff_se"], expected)


@given(
    st.integers(0, 99), st.sampled_from(["kernel", "regular", "pinsker", ["haar", "legendre"]]), st.integers(-30, 30)
)
def test_diagnostics_follow_the_units_and_ignore_row_order(seed, family, power):
    x = densities.skewed_bimodal.rvs(80, seed)
    one, other = (DensitySelection(data, family=family).fit().oracle for data in (x, x[::-1] * 2.0**power))
    np.testing.assert_allclose(other.table["diff_se"] * 2.0**power, one.table["diff_se"], rtol=1e-4, atol=1e-9)
    assert one.probabilities.sum() == pytest.approx(1)
    assert one.selected in one.near_ties and one.table["diff_se"][one.selected] == 0
    assert one.probability_within(0) <= one.probability_within(0.01) <= one.probability_within(1e9) == pytest.approx(1)


@pytest.mark.parametrize(
    "options, delta, constant, warned",
    [
        ({"method": "vfold", "V": 5}, 0.25, 1.25, False),
        ({"method": "lpo", "p": 100}, 0.5, 1.5, False),
        ({"method": "penalty", "C": 0.75}, -0.5, 2, False),
        ({"method": "penalty", "C": 0.55}, -0.9, 10, True),
        ({"method": "vfold", "target": "penalty", "C": 0.4}, -1.2, np.inf, True),
        ({"method": "penalty", "penalty": lambda table: 7 + 0 * table["cells"]}, -2, np.inf, True),
    ],
)
def test_the_penalty_is_placed_against_the_minimal_one(options, delta, constant, warned, rng):
    result = histograms(BETA.rvs(300, random_state=rng)).fit(**options)
    assert (result.oracle.delta, result.oracle.leading_constant) == pytest.approx((delta, constant))
    assert any("minimal penalty" in note for note in result.summary().notes) == warned


def test_the_gaussian_kernels_penalties(rng):
    oracle = DensitySelection(rng.normal(size=400), family=Kernel(bandwidths=[0.3, 3])).fit().oracle
    assert oracle.optimal_penalty == pytest.approx(2 * stats.norm.pdf(0) / (400 * 0.3), rel=1e-3)
    assert oracle.optimal_penalty / oracle.minimal_penalty == pytest.approx(1.547, rel=1e-3)
    assert oracle.p1 == pytest.approx(1 / (2 * np.sqrt(np.pi) * 400 * 0.3), rel=1e-3)
    assert np.isnan(oracle.bias) and "Squared bias" not in oracle.summary_frame().index


def test_few_folds_draw_advice(rng):
    model = histograms(BETA.rvs(500, random_state=rng))
    two, many = (model.fit(method="vfold", V=V).oracle for V in (2, 50))
    assert two.advice and not many.advice
    assert two.fold_variance > 2 and 1 < many.fold_variance < 1.1
    assert two.variance_by_folds.is_monotonic_decreasing


@pytest.mark.parametrize("family", ["kernel", "regular", "auto", ["haar", "kernel"]])
def test_true_losses_are_integrated_squared_errors(family, rng):
    result = DensitySelection(densities.bimodal.rvs(300, rng), family=family).fit()
    oracle, x = result.summary(truth=densities.bimodal).oracle, np.linspace(-6, 6, 100_001)
    assert oracle.true_loss == pytest.approx(np.trapezoid((result.pdf(x) - densities.bimodal.pdf(x)) ** 2, x), rel=0.01)
    assert oracle.true_ratio == oracle.true_loss / oracle.table["true_loss"].min() >= 1
    assert oracle.summary_frame().loc["True loss", "basis"] == "exact"
    assert np.isnan(result.oracle.true_loss)


@pytest.mark.parametrize("truth", [3, stats.poisson(2), stats.multivariate_normal([0, 0]), stats.norm(0, -1)])
def test_a_truth_must_be_a_density_of_one_variable(truth, rng):
    with pytest.raises(StatselError, match="truth"):
        DensitySelection(rng.normal(size=50), family="kernel").fit().summary(truth=truth)


def test_a_partition_shows_its_bounds_terms(rng):
    result = histograms(BETA.rvs(300, random_state=rng)).fit()
    terms = result.oracle.partition
    assert terms["cells"] == len(result.cells)
    assert terms["variance_low"] <= result.oracle.variance <= terms["variance_high"]


def test_a_clear_choice_and_a_toss_are_told_apart(rng):
    x = BETA.rvs(2000, random_state=rng)
    assert "is clear" in histograms(x, [1, 12]).fit().summary().notes[0]
    assert "cannot tell" in histograms(x, range(10, 30)).fit(method="holdout").summary().notes[0]
    twins = DensitySelection(x, family=Kernel(bandwidths=[0.03, 0.031, 0.032])).fit()
    assert "matters little" in twins.summary().notes[0]


def test_compare_repeats_the_selection_on_common_folds(rng):
    x = densities.claw.rvs(600, rng)
    result = DensitySelection(x, family="kernel").fit()
    table = result.compare({"same": result, "blunt": Regular(bins=[2]), "folds": {"method": "vfold", "V": 3}})
    assert table.loc["same", "held_out_loss"] == table.loc["this fit", "held_out_loss"]
    assert table.loc["this fit", "near_tie"] and not table.loc["blunt", "near_tie"]
    for wrong in (
        "kernel",
        [],
        ["kernal"],
        [{"V": 3}],
        [{"method": "vfold", "rng": 1}],
        [DensitySelection(x[1:]).fit()],
    ):
        with pytest.raises(StatselError):
            result.compare(wrong)


def test_diagnostics_outlive_the_data_and_cannot_be_changed(tmp_path, data):
    result = DensitySelection(data("faithful")["eruptions"], family="regular").fit(method="vfold", V=2)
    oracle = result.oracle
    oracle.table.loc[:, "diff_se"] = -1.0
    assert (result.candidates["diff_se"] >= 0).all() and (result.oracle.table["diff_se"] >= 0).all()
    result.save(tmp_path / "r.statsel", data=False)
    loaded = ss.load(tmp_path / "r.statsel")
    assert str(loaded.summary()) == str(result.summary())
    pd.testing.assert_frame_equal(loaded.conf_band(), result.conf_band())
    assert loaded.test_modes().n_modes == 2
    with pytest.raises(StatselError, match="data"):
        loaded.compare(["loo"])


def test_plots_show_the_jump_and_refuse_a_search(rng):
    x = BETA.rvs(500, random_state=rng)
    result = histograms(x, range(1, 250)).fit(method="slope")
    assert result.oracle.jump == pytest.approx(0.5, abs=0.2) and result.oracle.expected_jump == pytest.approx(0.5)
    for plot in (result.plot_criterion, result.oracle.plot_penalty, result.oracle.plot_folds, result.plot_band):
        assert plot(Figure().add_subplot()).lines
    with pytest.raises(StatselError, match="linear"):
        DensitySelection(x).fit().oracle.plot_folds()


def test_thousands_of_candidates_take_bounded_memory():
    result = DensitySelection(densities.S.rvs(500), family=published.candidates(), support=(0, 1)).fit()
    tracemalloc.start()
    errors = result.candidates["diff_se"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.isfinite(errors).all() and peak < 40e6


def test_a_summary_needs_no_slow_library():
    script = (
        "import sys, numpy, statsel\n"
        "x = numpy.random.default_rng(0).normal(size=200)\n"
        "for family in ('auto', 'kernel', 'regular'):\n"
        "    str(statsel.DensitySelection(x, family=family).fit().summary())\n"
        "assert not {'scipy', 'statsmodels', 'matplotlib'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("n", [4000, 20_000])  # every row, and a part of them
def test_a_slow_search_takes_its_errors_from_the_observations(rng, n):
    x = rng.gamma(3, size=(n, 3)).cumsum(axis=1)
    result = DensitySelection(x, family="histogram").fit()
    paths = result.paths()
    heights = np.array([path.estimate(i).pdf(x.T) for path in paths for i in range(len(path))])
    errors = 2 * (heights - heights[result.selected]).std(axis=1) / np.sqrt(n)
    assert result.oracle.source == "observations"
    np.testing.assert_allclose(result.candidates["diff_se"], errors, rtol=1e-3 if n == 4000 else 0.1)


@pytest.mark.parametrize(("formula", "n"), [("~ a + b", 2000), ("~ a + b + c", 2000), ("b ~ a + c", 26_000)])
def test_the_summary_of_a_slow_search_refits_nothing(rng, monkeypatch, formula, n):
    a, b, c = rng.normal(size=(3, n))
    result = DensitySelection.from_formula(formula, {"a": a, "b": b + a**2 / 2, "c": c}).fit()
    monkeypatch.delattr("statsel.density.common.result.SelectionResult.paths")
    assert "observations" in str(result.summary()) and result.oracle.variance > 0
