"""The value of an expression on a frame, found by walking its tree."""

import ast
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from statsel.arrays import Bools, Ints
from statsel.data.columns import numeric_column, quantities, sort_of
from statsel.data.expression import Expression
from statsel.data.frames import Frame
from statsel.data.time_text import DAY_OR_MONTH_FIRST, clear_date, clear_duration
from statsel.errors import StatselError, suggestion

_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul,
    ast.Div: operator.truediv, ast.Pow: np.power, ast.Mod: operator.mod,
}  # fmt: skip
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le,
    ast.Gt: operator.gt, ast.GtE: operator.ge, ast.In: pd.Series.isin,
}  # fmt: skip
_MATH = {name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "floor", "round")}
_MATH |= {"ceiling": np.ceil, "ceil": np.ceil, "sin": np.sin, "cos": np.cos}
_LITERALS = {"texts": "'a'", "dates": "'2024-03-31'", "durations": "'30 days' or '12:30:00'"}
FACTORS = ("C", "factor", "as.factor")
FUNCTIONS = (*_MATH, *FACTORS, "I", "c", "is.na", "lag", "Surv")


def evaluate(expression: Expression, frame: Frame, groups: Ints | None = None, *, strict: bool = False) -> pd.Series:
    """Return one value per row. Lags stay within `groups`.

    A row outside a function's domain gives NaN or an infinity, which `strict` refuses.
    """
    try:
        with np.errstate(all="ignore"):
            value = _Evaluator(expression, frame, groups, strict).value(expression.tree)
    except StatselError:
        raise
    except (TypeError, ValueError, ArithmeticError, NotImplementedError) as error:
        raise StatselError(f"Cannot compute {expression.text!r}: {error}. Check the types of its columns.") from None
    if not isinstance(value, pd.Series):
        raise StatselError(f"{expression.text!r} uses no column. Name one, in `backquotes` if it looks like a number.")
    return value


def _missing(columns: list[pd.Series]) -> Bools:
    missing: Bools = np.logical_or.reduce([column.isna().to_numpy() for column in columns])
    return missing


@dataclass(frozen=True)
class _Evaluator:
    expression: Expression
    frame: Frame
    groups: Ints | None
    strict: bool

    def refuse(self, problem: str) -> NoReturn:
        raise StatselError(f"In {self.expression.text!r}, {problem}")

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Name():
                return self.frame[self.expression.name(node) or ""].reset_index(drop=True)
            case ast.Constant(value=str() | int() | float() as literal):
                return literal
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign):
                return self.quantity(node.operand) * (-1 if isinstance(sign, ast.USub) else 1)
            case ast.UnaryOp(op=ast.Not()):
                return ~self.truth(node.operand)
            case ast.BoolOp():
                outcome, *others = map(self.truth, node.values)
                for other in others:
                    outcome = outcome & other if isinstance(node.op, ast.And) else outcome | other
                return outcome
            case ast.BinOp() if type(node.op) in _ARITHMETIC:
                return self.defined(_ARITHMETIC[type(node.op)], self.quantity(node.left), self.quantity(node.right))
            case ast.Compare(ops=[ast.NotIn()], comparators=[right]):
                return ~self.compare(pd.Series.isin, self.value(node.left), self.value(right))
            case ast.List():
                return self.call("c", node.elts)
            case ast.Compare(ops=[sign], comparators=[right]) if type(sign) in _COMPARISONS:
                return self.compare(_COMPARISONS[type(sign)], self.value(node.left), self.value(right))
            case ast.Call(keywords=[]):
                return self.call(self.expression.function(node) or "", node.args)
        return self.refuse("only columns, literals, arithmetic, single comparisons and listed functions may appear.")

    def quantity(self, node: ast.expr) -> Any:
        """Evaluate to floats, which do not overflow, or to dates or durations."""
        value = self.value(node)
        if isinstance(value, int | float):
            return np.float64(value)
        if not isinstance(value, pd.Series):
            self.refuse(f"{value!r:.60} is not a number.")
        column = numeric_column(value, self.expression.name(node) or self.expression.text)
        if column.scale.origin and column.scale.kind == "number":
            self.refuse("arithmetic would lose digits of integers above 2^53. Compute the term as a column first.")
        if column.scale.plain:
            return pd.Series(column.floats, copy=False)
        return self.times(value)

    def times(self, series: pd.Series) -> pd.Series:
        """Return dates or durations in pandas' own type."""
        if series.dtype.kind in "mM":
            return series
        column = numeric_column(series, self.expression.text)
        return pd.Series(column.scale.from_number(column.values))

    def truth(self, node: ast.expr) -> pd.Series:
        value = self.value(node)
        if not isinstance(value, pd.Series):
            self.refuse("&, | and ! need conditions on columns.")
        return value.astype("boolean")

    def defined(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Apply a function, and refuse to turn a recorded value into a missing one."""
        outcome = function(*arguments)
        if not isinstance(outcome, pd.Series) or outcome.dtype.kind != "f":
            return outcome
        columns = [argument for argument in arguments if isinstance(argument, pd.Series)]
        if function is np.power:  # NaN to the power 0 is 1
            outcome = outcome.mask(_missing(columns))
        if self.strict and not (finite := np.isfinite(outcome.to_numpy())).all():
            lost = ~finite & ~_missing(columns)
            if lost.any():
                example = " and ".join(str(column.iloc[lost.argmax()]) for column in columns)
                self.refuse(
                    f"some rows have no finite value, such as one that holds {example}. "
                    "Use a transform that is defined there, such as log1p, or none. "
                    "If you leave them out with subset=, the result describes the other rows only."
                )
        return outcome

    def compare(self, function: Callable[[Any, Any], Any], left: Any, right: Any) -> pd.Series:
        columns = [side for side in (left, right) if isinstance(side, pd.Series)]
        if not columns or isinstance(left, list) or (function is pd.Series.isin) != isinstance(right, list):
            self.refuse("compare a column with a value, or write column %in% c(a, b).")
        if len({sort_of(column) for column in columns} - {None}) > 1:
            self.refuse(f"{sort_of(left)} are compared with {sort_of(right)}. Convert one of the columns.")
        if function not in (operator.eq, operator.ne) and sort_of(columns[0]) == "texts":
            for text in (side for side in (left, right) if isinstance(side, str) and DAY_OR_MONTH_FIRST.match(side)):
                self.refuse(f"{text!r} would be compared as text, letter by letter. Convert the column to dates.")
        outcome = function(*(self.comparable(side, columns[0]) for side in (left, right))).astype("boolean")
        return outcome if function is pd.Series.isin else outcome.mask(_missing(columns))  # as in R, %in% is never NA

    def comparable(self, value: Any, column: pd.Series) -> Any:
        """Return one side of a comparison with `column`, and refuse a literal that could never equal it."""
        if isinstance(value, list):
            if any(isinstance(member, list | pd.Series) for member in value):
                self.refuse("c(...) may hold only numbers and quoted text.")
            return [self.comparable(member, column) for member in value]
        sort = sort_of(column)
        if isinstance(value, pd.Series):
            if isinstance(value.dtype, pd.CategoricalDtype) and not value.cat.ordered:  # such as a partition's key
                value = quantities(value, self.expression.text)
            return self.times(value) if sort in ("dates", "durations") else value
        if sort is not None and isinstance(value, str) == (sort == "numbers"):
            if sort != "numbers":
                remedy = f"Quote the value, as in {_LITERALS[sort]}, or convert the column to numbers."
            elif re.fullmatch(r"[-+]?[\d.]+|TRUE|FALSE|True|False", value):
                remedy = "Leave out the quotes."
            else:
                remedy = "Compare them with a number, or convert the column. A spreadsheet may show dates as numbers."
            self.refuse(f"{sort} are compared with {value!r}, which they never equal. {remedy}")
        return self.time_literal(value, column) if sort in ("dates", "durations") else value

    def time_literal(self, text: str, column: pd.Series) -> Any:
        """Return quoted text as a duration, or as a moment in the time zone of `column`."""
        dated = sort_of(column) == "dates"
        try:
            clear = clear_date(text) if dated else clear_duration(text)
        except ValueError as error:
            self.refuse(str(error))
        if not dated:
            return pd.Timedelta(clear)
        moment, zone = pd.Timestamp(clear), self.times(column).dt.tz
        if moment.tz and not zone:
            self.refuse(f"{text!r} has a time zone, and the column has none. Write it in the column's own time.")
        return moment if moment.tz else moment.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")

    def call(self, name: str, arguments: list[ast.expr]) -> Any:
        if name not in FUNCTIONS:
            self.refuse(f"{name!r} is not a known function.{suggestion(name, FUNCTIONS)} Use {', '.join(FUNCTIONS)}.")
        if name == "Surv":
            self.refuse("Surv(time, event) must stand alone on the left of ~.")
        if name == "c":
            return [self.value(argument) for argument in arguments]
        if name == "lag" and len(arguments) in (1, 2):
            return self.lag(*map(self.value, arguments))
        if name == "log" and len(arguments) == 2:
            return self.defined(lambda x, base: np.log(x) / np.log(base), *map(self.quantity, arguments))
        if name == "round" and len(arguments) == 2:
            return self.round(*map(self.quantity, arguments))
        if len(arguments) != 1:
            self.refuse(f"{name} takes one argument.")
        if name in _MATH:
            return self.defined(_MATH[name], self.quantity(arguments[0]))
        value = self.value(arguments[0])
        if name == "I":
            return value
        if not isinstance(value, pd.Series):
            self.refuse(f"{name} takes a column.")
        return value.isna() if name == "is.na" else value.astype("category")

    def round(self, values: Any, digits: Any) -> Any:
        if isinstance(digits, pd.Series) or digits not in range(-15, 16):
            self.refuse("round takes a whole number of digits from -15 to 15, as in round(x, 2).")
        return np.round(values, int(digits))

    def lag(self, series: Any, steps: Any = 1) -> pd.Series:
        if not isinstance(series, pd.Series) or type(steps) is not int or not 1 <= steps < 2**31:
            self.refuse("lag takes a column and a whole number of steps of at least 1, as in lag(y, 2).")
        if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iub":
            series = series.convert_dtypes()  # a missing value must not make floats of them
        return series.shift(steps) if self.groups is None else series.groupby(self.groups).shift(steps)
