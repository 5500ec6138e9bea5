"""The expressions inside a formula: columns, literals, arithmetic, comparisons and listed functions.

The text is rewritten into Python's syntax and parsed by `ast`. It is never run: `evaluate` walks the tree and
knows only the nodes below.
"""

import ast
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from statsel import limits
from statsel.arrays import Ints
from statsel.data.columns import holds_labels, numeric_column
from statsel.data.frames import Frame
from statsel.errors import StatselError, suggestion

MAX_TOKENS = 200  # in one expression; it keeps the tree shallow

_TOKEN = re.compile(
    r"""`[^`]+`|"[^"]*"|'[^']*'|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?:[^\W\d]|\.)[\w.]*|\*\*|[<>=!]=|&&|\|\||%in%|%%|\S"""
)
_PYTHON = {
    "^": "**",
    "&": "and",
    "&&": "and",
    "|": "or",
    "||": "or",
    "!": "not",
    "~": "not",
    "%%": "%",
    "%in%": "in",
}
_PYTHON |= {"TRUE": "True", "FALSE": "False"} | {word: word for word in ("and", "or", "not", "True", "False")}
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
_FACTORS = ("C", "factor", "as.factor")
FUNCTIONS = (*_MATH, *_FACTORS, "I", "c", "is.na", "lag", "Surv")


def tokens_of(text: Any, what: str) -> list[re.Match[str]]:
    """Split a formula or an expression into names, numbers, strings and signs."""
    if not isinstance(text, str):
        raise StatselError(f"{what} must be a string such as 'x ~ 1', but is a {type(text).__name__}.")
    limits.enforce(len(text), limits.FORMULA_LENGTH, f"characters in a {what}", "Write . for all other columns.")
    return list(_TOKEN.finditer(text))


def name_in(token: str) -> str | None:
    """Return the name that a token spells, if it spells one."""
    if token[0] == "`" and len(token) > 2:
        return token[1:-1]
    return token if token not in _PYTHON and re.match(r"[^\W\d]|\.(?!\d)", token) else None


@dataclass(frozen=True)
class Expression:
    """A parsed expression. Its names stand in the tree as `v0`, `v1`, ..., positions in `names`."""

    text: str
    tree: ast.expr
    names: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> "Expression":
        """Parse `text`, without looking at any data."""
        tokens = [match[0] for match in tokens_of(text, "formula")]
        limits.enforce(len(tokens), MAX_TOKENS, "parts in one term", "Compute the term as a column first.")
        names: list[str] = []
        for position, token in enumerate(tokens):
            if (name := name_in(token)) is not None:
                tokens[position] = f"v{len(names)}"
                names.append(name)
            else:
                tokens[position] = (
                    repr(token[1:-1]) if token[0] in "'\"" and len(token) > 1 else _PYTHON.get(token, token)
                )
        try:
            if "#" in tokens:
                raise SyntaxError
            return cls(text, ast.parse(" ".join(tokens), mode="eval").body, tuple(names))
        except (SyntaxError, ValueError):
            raise StatselError(
                f"Cannot read {text!r}. Check its brackets and signs, and put a name with spaces or signs in `backquotes`."
            ) from None

    def name(self, node: ast.expr) -> str | None:
        """Return the name that a node is, if it is one."""
        return self.names[int(node.id[1:])] if isinstance(node, ast.Name) else None

    def function(self, node: ast.expr) -> str | None:
        """Return the function that a node calls, if it is a call."""
        return (self.name(node.func) or "").removeprefix("np.") if isinstance(node, ast.Call) else None

    @property
    def columns(self) -> list[str]:
        """The columns that the expression reads."""
        called = {id(node.func) for node in ast.walk(self.tree) if isinstance(node, ast.Call)}
        found = (
            self.name(node) for node in ast.walk(self.tree) if id(node) not in called and isinstance(node, ast.Name)
        )
        return list(dict.fromkeys(filter(None, found)))

    def evaluate(self, frame: Frame, groups: Ints | None = None) -> pd.Series:
        """Return one value per row. Lags stay within `groups`."""
        if (name := self.name(self.tree)) is not None:
            return frame[name]
        try:
            with np.errstate(all="ignore"):
                value = _Evaluator(self, frame, groups).value(self.tree)
        except StatselError:
            raise
        except (TypeError, ValueError, ArithmeticError, NotImplementedError) as error:
            raise StatselError(f"Cannot compute {self.text!r}: {error}. Check the types of its columns.") from None
        if not isinstance(value, pd.Series):
            raise StatselError(f"{self.text!r} uses no column. Name one, in `backquotes` if it looks like a number.")
        return value


@dataclass(frozen=True)
class _Evaluator:
    expression: Expression
    frame: Frame
    groups: Ints | None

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
            case ast.Compare(ops=[sign], comparators=[right]) if type(sign) in _COMPARISONS:
                return self.compare(_COMPARISONS[type(sign)], self.value(node.left), self.value(right))
            case ast.Call(keywords=[]):
                return self.call(self.expression.function(node) or "", node.args)
        self.refuse(
            "only columns, numbers, quoted text, arithmetic, single comparisons and listed functions may appear."
        )

    def quantity(self, node: ast.expr) -> Any:
        """Evaluate to floats, which do not overflow, or to dates or durations."""
        value = self.value(node)
        if isinstance(value, int | float):
            return np.float64(value)
        if isinstance(value, np.float64):
            return value
        if not isinstance(value, pd.Series):
            self.refuse(f"{value!r} is not a number.")
        column = numeric_column(value, self.expression.name(node) or self.expression.text)
        if column.scale.origin and column.scale.kind == "number":
            self.refuse("arithmetic would lose digits of integers above 2^53. Compute the term as a column first.")
        if column.scale.plain:
            return pd.Series(column.floats, copy=False)
        return value if value.dtype.kind in "mM" else pd.Series(column.scale.from_number(column.values))

    def truth(self, node: ast.expr) -> pd.Series:
        value = self.value(node)
        if not isinstance(value, pd.Series):
            self.refuse("&, | and ! need conditions on columns.")
        return value.astype("boolean")

    def defined(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Apply a function, and refuse to turn a recorded value into a missing one."""
        outcome = function(*arguments)
        if isinstance(outcome, pd.Series) and outcome.dtype.kind == "f" and not np.isfinite(outcome).all():
            lost = ~np.isfinite(outcome.to_numpy())
            for argument in arguments:
                lost &= np.asarray(pd.notna(argument))
            if lost.any():
                self.refuse(
                    f"{lost.sum():,} rows have no finite value, the first at position {lost.argmax()}. "
                    "Leave them out with subset=, or use a transform that is defined there, such as log1p."
                )
        return outcome

    def compare(self, function: Callable[[Any, Any], Any], left: Any, right: Any) -> pd.Series:
        columns = [side for side in (left, right) if isinstance(side, pd.Series)]
        if not columns or isinstance(left, list) or (function is pd.Series.isin) != isinstance(right, list):
            self.refuse("compare a column with a value, or write column %in% c(a, b).")
        literals = (
            right if isinstance(right, list) else [side for side in (left, right) if not isinstance(side, pd.Series)]
        )
        if columns[0].dtype.kind not in "mM" and not isinstance(columns[0].dtype, pd.CategoricalDtype):
            text = holds_labels(columns[0]) and columns[0].dtype.kind != "b"
            if any(isinstance(literal, str) != text and not isinstance(literal, bool) for literal in literals):
                self.refuse("text is compared with a number, which is never equal. Quote text, and only text.")
        missing = np.logical_or.reduce([column.isna().to_numpy() for column in columns])
        return function(left, right).astype("boolean").mask(missing)

    def call(self, name: str, arguments: list[ast.expr]) -> Any:
        if name not in FUNCTIONS:
            self.refuse(f"{name!r} is not a known function.{suggestion(name, FUNCTIONS)} Use {', '.join(FUNCTIONS)}.")
        if name == "Surv":
            self.refuse("Surv(time, event) must stand alone on the left of ~.")
        if name == "c":
            return [self.value(argument) for argument in arguments]
        if name == "lag" and len(arguments) in (1, 2):
            return self.lag(*map(self.value, arguments))
        if len(arguments) != 1:
            self.refuse(f"{name} takes one argument.")
        if name in _MATH:
            return self.defined(_MATH[name], self.quantity(arguments[0]))
        value = self.value(arguments[0])
        if name == "I" or not isinstance(value, pd.Series):
            return value
        return value.isna() if name == "is.na" else value.astype("category")

    def lag(self, series: Any, steps: Any = 1) -> pd.Series:
        if not isinstance(series, pd.Series) or type(steps) is not int or not 1 <= steps < 2**31:
            self.refuse("lag takes a column and a whole number of steps of at least 1, as in lag(y, 2).")
        return series.shift(steps) if self.groups is None else series.groupby(self.groups).shift(steps)
