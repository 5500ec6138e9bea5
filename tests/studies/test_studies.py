"""The test densities and OracleStudy."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import statsel as ss
from statsel import DensitySelection, OracleStudy, StatselError, densities
from statsel.binning.folds import random_folds
from statsel.families import Kernel, Partitions, Regular
from statsel.selection.family import PathOptions
from statsel.studies import published
from statsel.studies.shared_cells import SharedCells, SharedCellsPath


@pytest.mark.parametrize("truth", [*densities.MARRON_WAND.values(), densities.L, densities.S], ids=repr)
def test_a_densitys_functions_agree(truth):
    x, levels = np.linspace(*truth.ppf([1e-7, 1 - 1e-7]), 20_001), np.linspace(0.01, 0.99, 9)
    np.testing.assert_allclose(np.cumsum(truth.pdf((x[1:] + x[:-1]) / 2) * np.diff(x)), truth.cdf(x[1:]), atol=1e-5)
    np.testing.assert_allclose(truth.cdf(truth.ppf(levels)), levels)
    assert stats.kstest(truth.rvs(4000, random_state=1), truth.cdf).pvalue > 0.01


def test_shared_cells_score_as_the_partitions_do(rng):
    family = Partitions(published.candidates().edges[::40])
    first, second = (DensitySelection(densities.S.rvs(200, seed), family=family).problem.binned for seed in (1, 2))
    fast, slow = (
        SharedCellsPath(SharedCells.of(family.path(first, PathOptions())), second),
        family.path(second, PathOptions()),
    )
    folds = next(random_folds(second, 4, 1, rng))
    np.testing.assert_allclose(fast.split_risks(folds), slow.split_risks(folds))
    np.testing.assert_allclose([*fast.sums, *fast.diagonal], [*slow.sums, *slow.diagonal])
    np.testing.assert_allclose(fast.heights(30, fast.whole)[1], slow.heights(30, slow.whole)[1])
    np.testing.assert_allclose(fast.estimate(30).heights, slow.estimate(30).heights)


class Recorded:
    """A density with only pdf and rvs, which keeps the samples that it hands out."""

    def __init__(self, truth):
        self.truth, self.pdf, self.samples = truth, truth.pdf, []

    def rvs(self, size, random_state):
        self.samples.append(self.truth.rvs(size=size, random_state=random_state))
        return self.samples[-1]


@pytest.mark.parametrize("family", [Regular(bins=range(1, 20)), "kernel", "auto", ["fourier", "regular"]], ids=str)
def test_a_study_gives_the_losses_of_single_fits(family):
    truth, methods = Recorded(stats.beta(2, 4)), {"bare": {}, "loo": {"method": "lpo", "p": 30}}
    if family == "auto":
        del methods["loo"]  # a search would draw random splits
    result = OracleStudy(truth, 150, family=family, support=(0, 1)).run(methods, replicates=3)
    for x, (_, losses) in zip(truth.samples[-3:], result.losses.iterrows(), strict=True):
        model = DensitySelection(x, family=family, support=(0, 1))
        single = [model.fit(**options).summary(truth=truth.truth).oracle.true_loss for options in methods.values()]
        np.testing.assert_allclose(losses, single, rtol=0.01)


@pytest.mark.parametrize("setting", published.RATIOS)
def test_the_published_table_roughly(setting):
    assert published.against_paper(setting, published.reproduce(setting, 200))["z"].abs().max() < 3


def test_a_method_does_not_depend_on_its_company():
    study = OracleStudy(densities.L, 100, family=Regular(bins=range(1, 12)), support=(0, 1))
    methods = {"loss": {"method": "vfold", "V": 3}, "penalty": {"method": "vfold", "V": 3, "target": "penalty"}}
    alone = study.run({"penalty": methods["penalty"]}, replicates=20, rng=5).losses["penalty"]
    pd.testing.assert_series_equal(study.run(methods, replicates=20, rng=5).losses["penalty"], alone)


def test_a_candidate_that_is_the_truth_gives_an_infinite_ratio():
    study = OracleStudy(stats.uniform(), 100, family=Regular(bins=range(1, 9)), support=(0, 1))
    table = study.run({"none": {"method": "penalty", "C": 0}, "huge": {"method": "penalty", "C": 99}}, replicates=5)
    assert table.params.tolist() == [np.inf, 1]


def test_a_study_is_saved_and_reported(tmp_path):
    study = OracleStudy(stats.norm(0, 2), 80, family=Kernel(bandwidths=[0.1, 0.8, 5]))
    result = study.run({"<b>$": {}, 2: {"method": "holdout"}}, replicates=10)
    result.save(tmp_path / "s.statsel", data=False)
    loaded = ss.load(tmp_path / "s.statsel")
    pd.testing.assert_frame_equal(loaded.summary_frame(), result.summary_frame())
    page = ss.Report([loaded]).save(tmp_path / "s.html").read_text(encoding="utf-8")
    assert "norm(0, 2)" in page and "<b>$" not in page
    with pytest.raises(StatselError, match="saved"):
        loaded.model.run({"a": {}})


@pytest.mark.parametrize(
    "call, word",
    [
        (lambda: OracleStudy(stats.poisson(3), 50), "truth"),
        (lambda: OracleStudy(densities.L, 1), "n="),
        (lambda: OracleStudy(densities.L, 50).run(["loo"]), "dict"),
        (lambda: OracleStudy(densities.L, 50).run({"a": {"method": "loo", "V": 3}}), "V does not apply"),
        (lambda: OracleStudy(densities.L, 50).run({"a": {}}, replicates=10**9), "limit"),
        (lambda: OracleStudy(densities.gaussian, 50, support=(0, 1)).run({"a": {}}), "support"),
        (lambda: OracleStudy(stats.expon(), 20, family=Partitions([[0, 1, 4]])).run({"a": {}}), "cover"),
    ],
)
def test_bad_input_is_refused(call, word):
    with pytest.raises(StatselError, match=word):
        call()
