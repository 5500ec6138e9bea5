"""A repeated value far from the rest is named, and ordinary columns are left in peace."""

import numpy as np
import pytest

from statsel.data.codes import repeated_far_values


def named(values):
    return [(found.value, found.rows) for found in repeated_far_values(["x"], np.asarray(values)[:, None], {})]


@pytest.mark.parametrize("n", [60, 30_000])
def test_codes_at_either_end_are_named_with_their_counts(rng, n):
    x = rng.normal(12, 6, n)
    x[::3], x[1::12], x[2::12], x[4::12] = -9900, -8888, 999, np.nan
    assert named(x) == [("-9,900", n // 3), ("-8,888", n // 12), ("999", n // 12)]


def test_a_code_among_few_answers():
    assert named([1, 2, 3, 4, 5, 99] * 10) == [("99", 10)]


def test_ordinary_columns_have_none(rng):
    x = rng.lognormal(0, 2, 2000)
    for values in (
        x,
        x.round(),
        x.clip(0, 50),
        x * (x > 1),
        x > 1,
        rng.poisson(0.3, 2000),
        [1.0] * 9,
        [np.nan] * 9,
        [],
    ):
        assert named(values) == []
