"""The formula language: what it means, what it refuses, and that it runs no code."""

import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from statsel import DensitySelection, StatselError
from statsel.data.design import Design
from statsel.data.formula import Formula

NAN = np.nan
FRAME = pd.DataFrame(
    {
        "x": [1.0, 4.0, NAN, 9.0],
        "k": np.array([100, 2, 3, 0], "i1"),
        "a.b": pd.array([1, None, 3, 4], "Int64"),
        "body mass": [2.0, 4.0, 8.0, 16.0],
        "g": ["u", "v", "u", None],
        "c": pd.Categorical([1, 2, 1, 2]),
        "t": pd.to_datetime(["2024-01-01", "2024-01-03", None, "2024-02-01"]).tz_localize("Asia/Tokyo"),
        "d": pd.to_timedelta([1, 2, 3, 4], "h"),
        "in": [True, False, True, True],
    },
    index=[7, 7, 3, 1],
)


def values(formula, subset=None):
    design = Design.build(formula, FRAME, subset, {})
    return design.values(design.formula.left[0]).astype("Float64").to_numpy(float, na_value=NAN)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(k^2)", [10_000, 4, 9, 0]),
        ("k^2", [10_000, 4, 9, 0]),
        ("I(-k^2 + 1)", [-9_999, -3, -8, 1]),
        ("x^-1", [1, 0.25, NAN, 1 / 9]),
        ("I(x^0)", [1, 1, NAN, 1]),
        ("I(k * k / 2)", [5_000, 2, 4.5, 0]),
        ("I((2 * k) %% 3)", [2, 1, 0, 0]),
        ("np.sqrt(x)", [1, 2, NAN, 3]),
        ("log(`body mass`, 2)", [1, 2, 3, 4]),
        ("round(x / 7, 1)", [0.1, 0.6, NAN, 1.3]),
        ("I(a.b + in)", [2, NAN, 4, 5]),
        ("I(x > 2)", [0, 1, NAN, 1]),
        ("is.na(g)", [0, 0, 0, 1]),
        ("I((t - lag(t)) / d)", [NAN, 24, NAN, NAN]),
        ("lag(k, 2)", [NAN, NAN, 100, 2]),
        ("lag(k) | g", [NAN, NAN, 100, NAN]),
        ("np.lag(k) | g", [NAN, NAN, 100, NAN]),
    ],
)
def test_terms(term, expected):
    np.testing.assert_allclose(values(f"~ {term}"), expected)


@pytest.mark.parametrize(
    ("subset", "kept"),
    [
        ("x > 1 & k < 50", [2, 0]),
        ("x > 5 | g == 'u'", [100, 3, 0]),
        ("g != 'u'", [2]),
        ("!g %in% c('v', 'w')", [100, 3, 0]),
        ("g not in ['v'] and k in [3, 2]", [3]),
        ("t >= '2024-01-03'", [2, 0]),
        ("t %in% c('2024-01-03')", [2]),
        ("d > '150min'", [3, 0]),
        ("c == 2", [2, 0]),
        ("k > 0 & log(k) < 2", [2, 3]),
        ("in", [100, 3, 0]),
        ([True, None, False, True], [100, 0]),
    ],
)
def test_subsets(subset, kept):
    assert values("~ k", subset).tolist() == kept


def test_rows_outside_the_subset_are_neither_computed_nor_lagged():
    np.testing.assert_allclose(values("~ log(k)", "k > 0"), np.log([100, 2, 3]))
    np.testing.assert_array_equal(values("~ lag(k)", "k != 2"), [NAN, NAN, 3])
    assert values("~ k | g", "lag(k) > 0").tolist() == [3]


def test_the_right_side_of_surv_is_left_to_the_data():
    formula = Formula.parse("Surv(k, c) ~ g | in")
    assert [[term.name for term in part] for part in (formula.right, formula.groups)] == [["g"], ["in"]]


def test_a_subset_that_is_never_known_keeps_no_row():
    with pytest.raises(StatselError, match="keeps no row"):
        values("~ x", "lag(d, 9)")


def test_the_dot_stands_for_what_is_not_used_elsewhere():
    formula = Formula.parse(". - b ~ log(c) | g", ["a", "b", "c", "g", "w", "odd`name"], ["w"])
    assert [term.name for term in formula.left] == ["a", "odd`name"]
    assert Formula.named_in(". - b ~ log(c) | g") == (["b", "c", "g"], True)


@pytest.mark.parametrize("text", ["Surv(k, c == 2)", "(Surv(k, c == 2))"])
def test_arguments(text):
    assert [term.text for term in Formula.parse(f"{text} ~ 1").left[0].arguments] == ["k", "c == 2"]


@pytest.mark.parametrize(
    ("formula", "says"),
    [
        ("x", "one ~"),
        ("~ x - k", r"I\(x - k\)"),
        ("x ~ k * c", "interaction"),
        ("x ~ k:c", "interaction"),
        ("~ (x + k)^2", "several terms or one"),
        ("~ x + k > 2", "several terms or one"),
        ("x ~ (1 | g)", "several terms or one"),
        ("x ~ k || g", "several terms or one"),
        ("~ I(2 * k %% 3)", "brackets"),
        ("x ~ 0 + k", "no column"),
        ("~ 'x'", "backquotes"),
        ("~ body mass", "backquotes"),
        ("x ~ x", "twice"),
        ("log(x) ~ log( `x` )", "twice"),
        ("x ~ k + . - k", "cannot be removed"),
        (". - kk ~ 1", "Did you mean 'k'"),
        ("1 ~ .", "no variable"),
        ("~ `Body mas`", "Did you mean 'body mass'"),
        ("~ lgo(x)", "Did you mean 'log'"),
        ("~ log(k)", "holds 0.0"),
        ("~ log(g)", "text"),
        ("~ lag(x, -1)", "at least 1"),
        ("~ I(g == 1)", "never equal"),
        ("~ I(c == '1')", "never equal"),
        ("~ I(t == 2024)", "never equal"),
        ("~ I(t == 'soon')", "Cannot compute"),
        ("~ I(g == x)", "texts are compared with numbers"),
        ("~ " + "x + " * 9_000 + "k", "limit"),
        ("~ " + "(" * 5_000 + "x" + ")" * 5_000, "limit"),
    ],
    ids=lambda text: text[:30],
)
def test_what_could_mean_something_else_is_refused(formula, says):
    with pytest.raises(StatselError, match=says):
        values(formula)


@pytest.mark.parametrize(
    "code", ["open('{}', 'w')", "x.to_csv('{}')", "np.save('{}', x)", "(x).to_csv('{}')", 'eval(\'open("{}", "w")\')']
)
def test_a_formula_runs_no_code(tmp_path, code):
    code = code.format(tmp_path / "made")
    for formula, subset in ((f"~ I(x + {code})", None), ("~ x", f"x > {code}")):
        with pytest.raises(StatselError):
            values(formula, subset)
    assert not list(tmp_path.iterdir())


def test_predict_answers_for_rows_outside_a_transform(rng):
    frame = pd.DataFrame({"x": rng.lognormal(size=200), "g": np.arange(200) % 2})
    for formula in ("~ log(x)", "~ log(x) | g"):
        result = DensitySelection.from_formula(formula, frame, family="kernel").fit()
        inside, edge, outside = result.predict(pd.DataFrame({"x": [1.0, 0.0, -1.0], "g": 0}))
        assert inside > 0.2 and edge == 0 and np.isnan(outside)


ATOMS = st.sampled_from(
    ["x", "k", "a.b", "`body mass`", "g", "c", "t", "d", "in", "0", "2", "1e999", "9" * 30, "'u'", "'2024'", "TRUE"]
)
SIGNS = ["+", "-", "*", "/", "^", "%%", "==", "<", ">=", "&", "|", "%in%", "not in", ",", ":"]
CALLS = ["", "I", "log", "round", "lag", "c", "C", "is.na", "abs", "floor", "Surv", "-", "!"]
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: (
        st.tuples(inner, st.sampled_from(SIGNS), inner).map(" ".join)
        | st.builds("{}({})".format, st.sampled_from(CALLS), inner)
    ),
    max_leaves=4,
)
SOUP = st.lists(ATOMS | st.sampled_from([*SIGNS, *"~.()[]`'=#"]) | st.characters(), max_size=7).map("".join)


@settings(max_examples=400)
@given(st.sampled_from(["~ I({})", "~ {}", "{}", "x ~ {}", ". ~ 1 | {}"]), EXPRESSIONS | SOUP)
def test_any_text_gives_values_or_a_statsel_error(layout, text):
    for formula, subset in ((layout.format(text), None), (layout.format(text), "k > 2"), ("~ x", text)):
        with contextlib.suppress(StatselError):
            design = Design.build(formula, FRAME, subset, {})
            rows = len(FRAME) if design.kept is None else design.kept.sum()
            design.labels(design.formula.groups)
            for term in (*design.formula.left, *design.formula.right):
                assert len(design.values(term)) == rows
                assert all(argument.name for argument in term.arguments)
