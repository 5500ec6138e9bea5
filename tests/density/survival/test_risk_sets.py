"""The unsmoothed estimates, against their definitions and statsmodels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import CumIncidenceRight

from statsel.density.survival.cox import cox
from statsel.density.survival.data import Exposure, distinct_rows
from statsel.density.survival.kaplan_meier import KaplanMeier, RiskSets

SPELLS = st.lists(st.tuples(st.integers(0, 20), st.integers(1, 10)), min_size=1)


@given(SPELLS, st.sets(st.integers(0, 30), min_size=2))
def test_exposures_and_risk_sets_match_their_definitions(spells, edges):
    (entry, length), edges = np.array(spells, float).T, np.array(sorted(edges), float)
    time, weights, rates = entry + length, np.arange(1.0, len(entry) + 1), np.arange(1.0, len(edges))
    lived = np.diff(np.clip(edges, entry[:, None], time[:, None]))
    np.testing.assert_allclose(Exposure(edges, time, entry).total(weights), weights @ lived)
    np.testing.assert_allclose(Exposure(edges, time, entry).integral(rates), lived @ rates)
    at_risk = (entry[:, None] < edges) & (edges <= time[:, None])
    np.testing.assert_allclose(RiskSets(edges, time, entry).total(weights), weights @ at_risk)
    np.testing.assert_allclose(RiskSets(edges, time, entry).met(edges), at_risk @ edges)


@given(st.lists(st.tuples(*[st.integers(0, 2)] * 4), min_size=1), st.sampled_from([2, 4]))
def test_cells_are_the_distinct_rows(rows, width):
    rows = np.array(rows, float)[:, :width]
    kept, cell = distinct_rows(list(rows.T))
    np.testing.assert_array_equal(rows[kept][cell], rows)
    assert len(kept) == len(np.unique(rows, axis=0)) and (np.diff(rows[kept, 0]) >= 0).all()
    np.testing.assert_array_equal(rows[::-1][distinct_rows(list(rows[::-1].T))[0]], rows[kept])


def test_incidence_is_statsmodels(rng):
    time, cause = rng.exponential(size=300), rng.integers(0, 3, 300)
    cause[time.argmax()] = 0
    steps, theirs = KaplanMeier.of(time, cause), CumIncidenceRight(time, cause)
    incidence, error = steps.incidence((cause == 1)[time.argsort()][np.sort(time).searchsorted(steps.times)])
    at = theirs.times.searchsorted(steps.times)
    np.testing.assert_allclose(incidence, theirs.cinc[0][at])
    np.testing.assert_allclose(error, theirs.cinc_se[0][at], atol=1e-8)


@pytest.fixture
def trial(rng):
    X = rng.normal(size=(300, 2))
    life, end = np.ceil(15 * rng.exponential(np.exp(-X @ [0.7, -0.3]))), rng.integers(1, 40, 300)
    return X, np.minimum(life, end), life <= end


@pytest.mark.parametrize("delayed", [False, True])
def test_cox_is_statsmodels(trial, rng, delayed):
    X, time, event = trial
    entry = np.floor(time * rng.random(300) / 2) + 0.5 if delayed else None
    beta, covariance = cox(X, time, event, entry)
    theirs = PHReg(time, X, event, entry, ties="efron").fit()
    np.testing.assert_allclose(beta, theirs.params, atol=1e-4)
    np.testing.assert_allclose(np.sqrt(covariance.diagonal()), theirs.bse, rtol=2e-3)


def test_sampling_weights_get_the_errors_of_the_jackknife(trial, rng):
    X, time, event = trial
    time, w, ones = time + rng.random(300), rng.exponential(size=300) + 0.2, np.ones(300)
    errors = np.sqrt(cox(X, time, event, None, w, w**2, ones)[1].diagonal())
    parts = (np.arange(300) != row for row in range(300))
    left_out = np.array([cox(X[k], time[k], event[k], None, w[k], None, ones[k])[0] for k in parts])
    np.testing.assert_allclose(errors, left_out.std(axis=0) * 299**0.5, rtol=0.1)
