"""Sequential rejection, and the fast procedures against it."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.oneway import anova_oneway

from statsel import MultipleTest, StatselError, sequential_rejection
from statsel.multitest.corrections import CORRECTIONS
from statsel.multitest.group_moments import GroupMoments
from statsel.multitest.permutation import Permutation
from statsel.multitest.step_down import StepDownMaxT

PVALUES = st.lists(st.floats(0, 1) | st.floats(0, 0.02) | st.sampled_from([0.05, 0.025, 0.01]), min_size=1, max_size=12)


@given(PVALUES, st.sampled_from(["holm", "bonferroni"]))
def test_holm_and_bonferroni_are_sequential_rejections(p, method):
    def successor(rejected):
        return [i for i in range(len(p)) if p[i] * (len(p) - len(rejected) * (method == "holm")) <= 0.05]

    slow, fast = sequential_rejection(successor, range(len(p))), MultipleTest.from_pvalues(p).fit(method)
    assert slow == set(np.flatnonzero(fast.reject))
    assert fast.steps == slow.steps and fast.reject.tolist() == slow.reject.tolist()


@pytest.mark.parametrize("method", CORRECTIONS)
@pytest.mark.parametrize("power", [1, 12])
def test_corrections_match_statsmodels_without_the_missing(rng, method, power):
    p = rng.random(60) ** power
    adjusted = MultipleTest.from_pvalues(np.r_[np.nan, p]).fit(method).pvalues_adj
    np.testing.assert_allclose(adjusted, np.r_[np.nan, multipletests(p, method=method)[1]])


@given(st.integers(0, 10**6), st.integers(1, 12), st.sampled_from([0.05, 0.3]))
def test_the_step_down_maximum_is_a_sequential_rejection(seed, p, alpha):
    rng = np.random.default_rng(seed)
    scores, resampled = rng.normal(2, 1, p).round(1), rng.normal(size=(59, p)).round(1)
    step_down = StepDownMaxT(scores)
    for block in np.array_split(resampled, 3):
        step_down.add(block)

    def at(level):
        def successor(rejected):
            maxima = resampled[:, [j for j in range(p) if j not in rejected]].max(axis=1)
            return [j for j in range(p) if (1 + np.sum(maxima >= scores[j])) / 60 <= level]

        return sequential_rejection(successor, range(p))

    steps = step_down.steps(alpha)
    assert [np.flatnonzero(steps == number + 1).tolist() for number in range(steps.max())] == at(alpha).steps
    for j, adjusted in enumerate(step_down.adjusted()):
        assert j in at(adjusted) and j not in at(adjusted - 1e-9)


@pytest.mark.parametrize("sizes", [(6, 9), (60, 5), (5, 6, 7), (6,) * 11])
@pytest.mark.parametrize("gaps", [False, True])
def test_permuted_statistics_are_welchs(rng, sizes, gaps):
    values = 1e6 + rng.lognormal(size=(sum(sizes), 3))
    values[[0, 7], 1] = np.nan if gaps else 1e6
    scheme = Permutation(GroupMoments.of(values, np.array(sizes)))
    found = scheme.draw(4, np.random.default_rng(1))
    for row, order in zip(found, scheme.shuffles(4, np.random.default_rng(1)), strict=True):
        for statistic, column in zip(row, values[order].T - 1e6, strict=True):
            parts = [part[~np.isnan(part)] for part in np.split(column, np.cumsum(sizes)[:-1])]
            assert statistic**2 == pytest.approx(anova_oneway(parts).statistic, rel=1e-3, abs=1e-6)


def test_resamples_are_never_held_together(rng):
    model = MultipleTest(rng.lognormal(size=(20, 4000)))
    model.fit(B=99)
    tracemalloc.start()
    model.fit(B=4000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 4000 * 4 / 3


@pytest.mark.parametrize(
    "successor, hypotheses, message",
    [
        (lambda rejected: ["z"], ["a"], "not among"),
        (lambda rejected: None, ["a"], "collection"),
        (lambda rejected: np.array([True, False]), [0, 1], "mask"),
        (lambda rejected: [], ["a", "a"], "twice"),
        ("holm", ["a"], "no function"),
    ],
)
def test_a_faulty_successor_is_refused(successor, hypotheses, message):
    with pytest.raises(StatselError, match=message):
        sequential_rejection(successor, hypotheses)
