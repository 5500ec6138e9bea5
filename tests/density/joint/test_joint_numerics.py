"""The pieces of the default against their definitions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from statsel.density.joint.families.weighing import best_shares
from statsel.density.joint.gaussians import Gaussians
from statsel.density.joint.rectangles import log_sequence, orthant
from statsel.density.joint.warps import Stretch

COVARIANCE = np.array([[1, 0.7, 0.4], [0.7, 2, -0.3], [0.4, -0.3, 1]])
ONE = Gaussians(np.ones(1), np.zeros((1, 3)), COVARIANCE[None])


@given(st.floats(-3, 3), st.floats(0.3, 100), st.sampled_from([-np.inf, -2.0]), st.sampled_from([np.inf, 5.0]))
def test_a_stretch_has_its_inverse_and_its_slope(z, knee, low, high):
    centre = float(Stretch(0.0, 1.0, (low, high), (knee, 1.0)).forward(np.array(1.0))[0])
    warp = Stretch(centre, 0.8, (low, high), (knee, 1.0))
    x = warp.inverse(z + np.array([-1e-4, 0, 1e-4]))
    places, log_slopes = warp.forward(x)
    assert low < x[1] < high and places[1] == pytest.approx(z, abs=1e-6)
    assert np.exp(log_slopes[1]) == pytest.approx(2e-4 / (x[2] - x[0]), rel=1e-3)


def test_orthants_equal_scipys(rng):
    limits = rng.normal(size=(3, 5))
    found = orthant(ONE, limits, np.zeros((3, 1, 5)), np.ones((3, 1)))[0]
    np.testing.assert_allclose(found, stats.multivariate_normal(cov=COVARIANCE).cdf(limits.T), atol=5e-4)


def test_a_coordinate_that_may_be_anywhere_is_integrated_out():
    lower, upper = np.array([[0.3], [-np.inf], [1.0]]), np.array([[0.3], [np.inf], [1.0]])
    wanted = stats.multivariate_normal(cov=COVARIANCE[::2, ::2]).logpdf([0.3, 1])
    assert log_sequence(ONE, lower, upper, lower == upper, 1)[0, 0] == pytest.approx(wanted)


def test_the_masses_of_cells_sum_to_one_and_are_near_the_true_ones():
    edges, cell = np.array([-np.inf, -1, 0, 0.5, np.inf]), np.indices((4, 4, 4)).reshape(3, -1)
    lower, upper = edges[cell], edges[cell + 1]
    masses = np.exp(log_sequence(ONE, lower, upper, lower == upper, 0)[0])
    wanted = stats.multivariate_normal(cov=COVARIANCE).cdf(upper.T.clip(max=30), lower_limit=lower.T.clip(-30))
    assert masses.sum() == pytest.approx(1) and np.abs(masses - wanted).sum() / 2 < 0.03


def test_the_shares_reach_the_greatest_likelihood(rng):
    x = rng.standard_t(4, 500)
    logs = stats.norm.logpdf(x, 0, np.array([0.8, 1, 1.02, 2.5, 30])[:, None])

    def loss(shares):
        return -np.log(shares @ np.exp(logs) / shares.sum()).mean()

    best = optimize.minimize(loss, np.full(5, 0.2), bounds=[(1e-9, 1)] * 5, tol=1e-12)
    assert loss(best_shares(logs, np.ones(500))) < best.fun + 2e-4
