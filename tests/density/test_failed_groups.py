"""Rows of groups that could not be fitted."""

import numpy as np
import pandas as pd
import pytest

import statsel as ss


@pytest.mark.parametrize(("freq_weights", "times"), [(None, 1), ("k", 3)])
def test_they_count_as_dropped(rng, freq_weights, times):
    labels = ["fitted"] * 40 + ["constant"] * 7 + [None] * 2
    frame = pd.DataFrame({"x": np.r_[np.nan, rng.normal(size=39), np.ones(9)], "g": labels, "k": 3})
    result = ss.DensitySelection.from_formula("x ~ 1 | g", frame, freq_weights=freq_weights).fit()
    assert (result.nobs, result.n_dropped) == (39 * times, 10 * times)
