"""What reports say and draw of means and tests, against the raw data."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

from statsel import MultipleTest, RobustMean, StatselError


@pytest.fixture
def shop(rng):
    arm = np.repeat(["control", "B", "C"], 3000)
    bought = np.arange(9000) % 100 < np.where(arm == "B", 13, 10)
    seconds = np.tile(rng.gamma(4, size=3000), 3) * np.where(arm == "C", 14, 15)
    return pd.DataFrame({"arm": arm, "bought": bought, "seconds": seconds})


def numbers(sentence):
    return [float(each.replace(",", "")) for each in re.findall(r"\d[\d,]*\.?\d*", sentence.replace("95%", ""))]


def drawn(result):
    canvas = Figure()
    result.to_document().figures[0].draw(canvas)
    return canvas.axes


def test_a_lift_is_quoted_with_its_direction_size_and_interval(shop):
    result = MultipleTest.from_formula("bought + seconds ~ arm", shop, control="control").fit(effect="ratio")
    count, effects, rest = result.to_document().findings
    means, (lower, upper) = shop.groupby("arm").mean(), result.bounds()
    slower, more = effects.split("; ")
    assert count.startswith("In all, 2 of the 4 comparisons with control") and rest.startswith("Chance could explain")
    assert "mean of seconds" in slower and "lower in C than in control" in slower
    assert "rate of bought" in more and "higher in B than in control" in more
    want = 100 * (np.array([means.loc["B", "bought"] / means.loc["control", "bought"], lower[0], upper[0]]) - 1)
    assert numbers(more) == pytest.approx(want, abs=0.5)
    want = 100 * (1 - np.array([means.loc["C", "seconds"] / means.loc["control", "seconds"], upper[3], lower[3]]))
    assert numbers(slower) == pytest.approx(want, abs=0.05)


def test_each_metric_has_a_panel_sorted_by_effect(shop):
    axes = drawn(MultipleTest.from_formula("bought + seconds ~ arm", shop, control="control").fit())
    assert [ax.get_xlabel().split(":")[0] for ax in axes] == ["bought", "seconds"]
    assert [[tick.get_text()[0] for tick in ax.get_yticklabels()] for ax in axes] == [["B", "C"], ["B", "C"]]


def test_a_robust_estimate_is_not_called_the_mean(rng):
    y, group = rng.normal(size=200), np.arange(200) % 2
    assert RobustMean(y).fit().to_document().findings[0].startswith("The mean")
    y[0] = 1e6
    alone = RobustMean(y).fit().to_document().findings[0]
    assert alone.startswith("The robust mean") and numbers(alone)[-1] == pytest.approx(y.mean(), abs=0.01)
    frame = {"y": y, "g": group}
    fits = MultipleTest.from_formula("y ~ g", frame).fit(), RobustMean.from_formula("y ~ g", frame).fit().pairwise()
    assert fits[0].to_document().findings == fits[1].to_document().findings
    assert "robust mean" in fits[0].to_document().findings[0]


def test_many_pairs_get_a_matrix_of_their_differences(rng):
    group = np.repeat(range(6), 50)
    y = 100 * group[::-1] + rng.normal(size=300)
    (ax,) = drawn(RobustMean.from_formula("y ~ g", {"y": y, "g": group}).fit().pairwise())
    assert [round(float(text.get_text()), -2) for text in ax.texts[:3]] == [100, 200, 100] and len(ax.texts) == 15


@pytest.mark.parametrize("method", ["maxT", "fdr_bh"])
def test_many_columns_get_a_volcano_and_every_rejection_is_listed(rng, method):
    late = np.arange(40) >= 15
    values = rng.normal(size=(40, 400)) + np.outer(late, np.repeat([3, -3, 0], [30, 20, 350]))
    result = MultipleTest.from_formula(". ~ late", pd.DataFrame(values).assign(late=late)).fit(method)
    up, down = ((result.reject & (sign * result.params > 0)).sum() for sign in (1, -1))
    section = result.to_document()
    assert numbers(section.findings[0])[:5] == [400, up, 25, 15, down] and 50 <= up + down <= 58
    assert f"{up} higher" in drawn(result)[0].get_legend_handles_labels()[1]
    table = section.tables[0]
    assert {row[0] for row in table.rows[: table.shown]} == set(result.reject.index[result.reject])


@settings(max_examples=15)
@given(
    st.lists(st.sampled_from([0, 0, 0, 1, 1, 2.5, 7, 1e9, np.nan]), min_size=24, max_size=24),
    st.sampled_from(["y ~ 1", "y + z ~ two", "y ~ three"]),
    st.sampled_from([{}, {"weights": "w"}, {"cluster": "nested"}, {"cluster": "crossed"}, {"bounds": (0, 1e9)}]),
    st.sampled_from(["difference", "ratio"]),
    st.sampled_from(["two-sided", "smaller"]),
)
def test_odd_data_get_an_answer_in_words_or_a_refusal(values, formula, options, effect, alternative):
    row = np.arange(24)
    frame = {"y": values, "z": row % 5, "two": row // 12, "three": row // 8, "nested": row // 2, "crossed": row % 8}
    frame["w"] = np.where(row % 7, 1 + row, 1e-300)
    for fit in (
        lambda: RobustMean.from_formula(formula, frame, **options).fit(),
        lambda: (
            RobustMean.from_formula(formula, frame, **options).fit().pairwise(effect=effect, alternative=alternative)
        ),
        lambda: MultipleTest.from_formula(formula, frame, **options).fit(alternative=alternative),
    ):
        try:
            result = fit()
        except StatselError:
            continue
        findings = result.to_document().findings
        assert 1 <= len(findings) <= 3 and not re.search(r"\b(nan|inf)\b|  ", " ".join(findings)), findings
        assert len(result.plot(Figure().add_subplot()).lines)
