"""A result never follows later edits of the data that it was given."""

import numpy as np
import pandas as pd
import pytest

import statsel as ss
from statsel.data.snapshot import COPIED_VALUES, snapshot, unchanged

COPIES_ON_WRITE = int(pd.__version__.split(".")[0]) >= 3


@pytest.mark.parametrize("kind", [pd.DataFrame, dict])
@pytest.mark.parametrize(
    ("model", "formula"),
    [
        ("DensitySelection", "y ~ 1"),
        ("DensitySelection", "x + y ~ 1"),
        ("DensitySelection", "y ~ x"),
        ("DensitySelection", "Surv(x, event) ~ 1"),
        ("RobustMean", "y ~ 1"),
        ("MultipleTest", "y ~ event"),
    ],
)
def test_every_model_keeps_the_rows_that_it_was_given(rng, kind, model, formula):
    columns = {"x": rng.gamma(3, size=80), "y": rng.normal(size=80), "event": np.arange(80) % 2}
    frame, spare = (kind({name: values.copy() for name, values in columns.items()}) for _ in range(2))
    edited, twin = (getattr(ss, model).from_formula(formula, rows).fit() for rows in (frame, spare))
    for name in ("x", "y"):
        if kind is dict:
            frame[name][:30] = np.nan
        else:
            frame.loc[:30, name] = np.nan
    assert (edited.data_hash, str(edited.summary())) == (twin.data_hash, str(twin.summary()))


def test_folds_stay_with_their_rows_when_the_frame_changes(rng):
    frame = pd.DataFrame({"x": rng.normal(size=90), "k": np.arange(90) % 3})
    model = ss.DensitySelection.from_formula("~ x", frame, family="kernel")
    before = model.fit("vfold", folds="k").candidates
    frame["k"] = np.arange(90) // 30
    pd.testing.assert_frame_equal(model.fit("vfold", folds="k").candidates, before)


def test_a_large_array_is_not_copied_and_one_edit_is_noticed(rng):
    x = rng.normal(size=COPIED_VALUES + 1)
    assert np.shares_memory(snapshot(x), x)
    result = ss.DensitySelection(x, family="kernel").fit()
    x[12_345] += 1e-9
    with pytest.raises(ss.StatselError, match="edited after"):
        ss.Report([result]).as_html()


@pytest.mark.skipif(not COPIES_ON_WRITE, reason="older pandas edits in place, which is noticed as for an array")
def test_a_large_frame_is_neither_copied_nor_followed():
    frame = pd.DataFrame({"x": np.ones(COPIED_VALUES + 1)})
    kept = unchanged(snapshot(frame["x"].to_numpy(), frame["x"]))
    assert np.shares_memory(kept, frame["x"].to_numpy())
    frame.loc[:9, "x"] = 0
    assert unchanged(kept).all()
