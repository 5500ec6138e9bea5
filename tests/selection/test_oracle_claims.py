"""The diagnostics claim only what holds, and methods cite their own sources."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import statsel as ss
from statsel import DensitySelection
from statsel.families import Regular

X = stats.beta(2, 5).rvs(300, random_state=0)
FIXED = Regular(bins=range(1, 120, 3))


@pytest.mark.parametrize(
    ("family", "options", "basis"),
    [
        (FIXED, {"method": "vfold"}, "exact"),
        (FIXED, {"method": "slope"}, "estimated"),
        ([FIXED, "kernel"], {"method": "penalty", "C": 2}, "approximate"),
        (FIXED, {"method": "vfold", "folds": np.arange(300) // 60}, None),
        ("dyadic", {"method": "holdout"}, None),
    ],
)
def test_the_criterions_bias_is_exact_only_where_the_theory_holds(family, options, basis):
    shown = DensitySelection(X, family=family).fit(**options).oracle.summary_frame()["basis"]
    assert shown.get("Criterion bias δ") == basis
    assert shown.get("Leading constant L") == (basis and "first-order")


def test_a_winner_has_one_penalty_or_the_factor_between_two():
    assert "penalty" not in " ".join(DensitySelection(X).fit().oracle.summary_frame().index)
    result = DensitySelection(X, family=FIXED).fit()
    used = result.oracle.penalty_factor * result.oracle.optimal_penalty
    assert used == pytest.approx(result.candidates["penalty"][result.selected])


def test_the_default_is_set_beside_other_families(tmp_path):
    truth = stats.rv_histogram((1.0 + np.arange(32) % 2 * 4, np.linspace(0, 1, 33)), density=True)
    x = truth.rvs(size=3000, random_state=0)
    result = DensitySelection(x, support=(0, 1)).fit("vfold")
    oracle = result.summary(truth=truth).oracle
    histograms = DensitySelection(x, family="histogram", support=(0, 1)).fit("vfold")
    gap = histograms.candidates["criterion"].min() - result.candidates["criterion"].min()
    assert oracle.rivals.loc["histogram", "diff"] == pytest.approx(gap)
    least = min(oracle.table["true_loss"].min(), histograms.summary(truth=truth).oracle.oracle_loss)
    assert oracle.true_ratio == pytest.approx(oracle.true_loss / least)
    result.save(tmp_path / "r", data=False)
    pd.testing.assert_frame_equal(ss.load(tmp_path / "r").oracle.rivals, result.oracle.rivals)


@pytest.mark.parametrize(
    ("family", "method", "authors"),
    [
        ("auto", None, {"Hjort", "Buckland", "Cai", "Davies"}),
        ("dyadic", None, {"Akakpo"}),
        ("histogram", "vfold", {"Akakpo", "Rozenholc", "Arlot"}),
        ("kernel", None, {"Lerasle"}),
        ("kernel", "loo", {"Rudemo"}),
    ],
)
def test_each_method_cites_its_own_source(family, method, authors):
    section = DensitySelection(X, family=family).fit(method).to_document()
    assert {reference.partition(",")[0] for reference in section.references} == authors | {"Heitjan"}
    assert all(author in section.methods for author in authors)


def test_candidates_that_cannot_win_are_counted_and_not_listed():
    barred = {"method": "penalty", "penalty": lambda table: np.where(table["cells"] > 4, np.inf, 0)}
    result = DensitySelection(X, family=FIXED).fit(**barred)
    text = str(result.summary())
    assert "38 were ruled out" in text and " inf " not in text.partition("Oracle diagnostics")[0]
    assert result.plot_criterion(Figure().subplots()).lines and len(result.oracle.near_ties) <= 2
