"""The guarantee of the limits by betting, and how short they are."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from statsel import MultipleTest, RobustMean
from statsel.subgaussian import betting


def lower_limits(values, level):
    rungs = betting.rungs_for(level, 1)
    return values.mean(axis=1, keepdims=True) - betting.lower_reach(values, -np.log(level), rungs), np.array(rungs)


@pytest.mark.parametrize("low, high", [(0, 1), (0.2, 0.9)])
def test_every_level_holds_exactly_for_every_law_on_two_points(low, high):
    events = np.array(list(product((0, 1), repeat=9)))
    limits, rungs = lower_limits(low + (high - low) * events, 0.1)
    assert (np.diff(limits, axis=1) <= 0).all()
    worst = 0
    for share in np.linspace(0.003, 0.997, 300):
        chance = np.where(events, share, 1 - share).prod(axis=1)
        worst = max(worst, (chance @ (limits > low + (high - low) * share) * np.exp(rungs)).max())
    assert 0.8 < worst <= 1


def test_the_level_holds_without_any_random_number(rng):
    """A rare zero beside a narrow bulk is the law on which the rank of the first value gains most."""
    values = np.where(rng.random((1000, 40)) < 0.05, 0, rng.uniform(0.79, 0.81, (1000, 40)))
    limits, rungs = lower_limits(values, 0.2)
    missed = np.mean(limits[:, np.searchsorted(rungs, np.log(5) - 1e-9)] > 0.76)
    assert 0.1 < missed < 0.2 + 2.5 * np.sqrt(0.2 * 0.8 / 1000)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20), st.floats(0.01, 1), st.floats(0, betting.MOST_STAKED))
def test_a_round_is_credited_with_no_more_than_it_won(values, mean, risked):
    def won(x):
        return np.log1p(risked / mean * (x - mean))

    x = np.array(values)
    credited = sum(share * won(value) for value, share in betting._least_favourable(x.min(), x.mean(), x.var()))
    assert credited <= won(x).mean() + 1e-9
    assert len(set(values)) > 2 or credited == pytest.approx(won(x).mean(), abs=1e-9)


@pytest.mark.parametrize("a, b, n, columns, most", [(2, 18, 200, 60, 1.55), (1, 1, 100_000, 8, 1.2)])
def test_intervals_are_little_longer_than_students(rng, a, b, n, columns, most):
    y = rng.beta(a, b, (n, columns))
    lower, upper = RobustMean(y, bounds=(0, 1)).fit().bounds()
    assert np.median((upper - lower) / (2 * 1.96 * stats.sem(y))) < most


def test_a_sample_with_no_event_has_nearly_the_binomial_limit_at_every_seed():
    uppers = {RobustMean(np.zeros(200), bounds=(0, 1)).fit(rng=seed).bounds()[1][0] for seed in range(3)}
    assert len(uppers) == 1 and 1 <= uppers.pop() / (1 - 0.025 ** (1 / 200)) < 1.2


def test_pvalues_agree_with_the_limits_at_every_level(rng):
    y = rng.beta(2, 5, 150)
    result = RobustMean(y, bounds=(0, 1)).fit(rng=1)
    for alpha in (0.3, 0.05, 1e-3, 1e-8):
        for limit, outwards in zip(result.conf_int(alpha).iloc[0], (-1e-9, 1e-9), strict=True):
            outside, inside = (
                MultipleTest(y, null=limit + step, bounds=(0, 1)).fit(rng=1).pvalues.iloc[0]
                for step in (outwards, -outwards)
            )
            assert outside <= alpha < inside * np.exp(betting.RUNG)
