"""Formulas: `left ~ right | groups`, each part a sum of terms."""

import ast
import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from statsel.arrays import Bools, Ints
from statsel.data.evaluation import evaluate
from statsel.data.expression import Expression, name_in, tokens_of
from statsel.data.frames import Frame, refuse_absent
from statsel.errors import StatselError

Tokens = list[re.Match[str]]

INTERVAL_CENSORING = (
    "Interval and left censoring are not supported, and putting an end or the middle of each interval in place of "
    "the time biases the curves. Use a method made for them, such as Turnbull's."
)
_OTHER_CENSORING = re.compile(r"""\bSurv\s*\([^~]*\btype\s*=\s*["'](interval|left)""")


@dataclass(frozen=True)
class Term:
    """One variable of a formula. `column` is set when the term is a column as it stands."""

    text: str
    column: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Term":
        """Return the term that `text` spells."""
        tokens = tokens_of(text, "formula")
        return cls(text, name_in(tokens[0][0]) if len(tokens) == 1 else None)

    @property
    def name(self) -> str:
        """The term's label in tables and plots."""
        return self.column or self.text.replace("`", "")

    @cached_property
    def expression(self) -> Expression:
        """The parsed term."""
        return Expression.parse(self.text)

    @property
    def columns(self) -> list[str]:
        """The columns that the term reads."""
        return [self.column] if self.column is not None else self.expression.columns

    @property
    def function(self) -> str | None:
        """The outermost function, such as "Surv" or "lag"."""
        return None if self.column is not None else self.expression.function(self.expression.tree)

    @property
    def arguments(self) -> list["Term"]:
        """The arguments of the outermost function."""
        tokens = tokens_of(self.text, "formula") if self.function else []
        brackets = next((count for count, token in enumerate(tokens) if token[0] != "("), 0)
        inside = tokens[brackets + 2 : len(tokens) - brackets - 1]
        return [Term.parse(_text(part)) for _, part in _split(inside, (",",)) if part]

    @property
    def lagged(self) -> bool:
        """Whether the term reads other rows than its own."""
        return self.column is None and self.expression.lagged

    def evaluate(self, frame: Frame, groups: Ints | None = None, *, strict: bool = False) -> pd.Series:
        """Return one value per row. Lags stay within `groups`; `strict` refuses rows outside a function's domain."""
        if self.column is not None:
            return frame[self.column]
        return evaluate(self.expression, frame, groups, strict=strict)


@dataclass(frozen=True)
class Formula:
    """A formula's terms. `~ x` is held as `x ~ 1`, and `1` as no term."""

    text: str
    left: tuple[Term, ...]
    right: tuple[Term, ...]
    groups: tuple[Term, ...]

    @classmethod
    def parse(cls, text: str, names: Sequence[str] = (), reserved: Sequence[str] = ()) -> "Formula":
        """Parse `text`. A dot stands for those of `names` that are neither used elsewhere nor `reserved`."""
        if _OTHER_CENSORING.search(text):
            raise StatselError(f"{text!r} cannot be fitted. {INTERVAL_CENSORING}")
        sides = _split(tokens_of(text, "formula"), ("~",))
        if len(sides) != 2:
            raise StatselError(f"The formula {text!r} must have one ~, as in 'x ~ 1', '~ x + y' or 'y ~ x | group'.")
        after = [part for _, part in _split(sides[1][1], ("|",))]
        if len(after) > 2 or not all(after):
            raise StatselError(f"The formula {text!r} is incomplete or has several |. Write it as 'x ~ 1 | g + h'.")
        parts = [_terms(text, part) for part in (sides[0][1], *after)]
        dotted = any(term.text == "." for part in parts for _, term in part)
        rest = _others(text, [term for part in parts for term in part], names, reserved) if dotted else []
        left, right, groups = (_expand(part, rest) for part in (*parts, [])[:3])
        if not sides[0][1]:
            left, right = right, ()
        if not left and (names or not dotted):
            raise StatselError(f"The formula {text!r} names no variable to describe. Write it as 'x ~ 1'.")
        formula = cls(text, left, right, groups)
        formula._refuse_repeats()
        return formula

    @classmethod
    def named_in(cls, text: str) -> tuple[list[str], bool]:
        """Return the columns that `text` names, removed ones included, and whether it has a dot."""
        cls.parse(text)
        parts = [part for _, part in _split(tokens_of(text, "formula"), ("~", "|"))]
        terms = [term for part in parts for _, term in _terms(text, part)]
        named = dict.fromkeys(column for term in terms if term.text != "." for column in term.columns)
        return list(named), any(term.text == "." for term in terms)

    @property
    def columns(self) -> list[str]:
        """The columns that the formula reads."""
        return list(dict.fromkeys(c for term in (*self.left, *self.right, *self.groups) for c in term.columns))

    def _refuse_repeats(self) -> None:
        seen = set()
        for term in (*self.left, *self.right, *self.groups):
            key = term.column or tuple(name_in(token[0]) or token[0] for token in tokens_of(term.text, "formula"))
            if key in seen:
                raise StatselError(f"{term.name!r} appears twice in {self.text!r}. Name each variable once.")
            seen.add(key)


def _text(tokens: Tokens) -> str:
    return tokens[0].string[tokens[0].start() : tokens[-1].end()]


def _split(tokens: Tokens, signs: tuple[str, ...]) -> list[tuple[str, Tokens]]:
    """Split at the `signs` outside brackets; each part comes with the sign before it."""
    parts: list[tuple[str, Tokens]] = [("", [])]
    depth, previous = 0, ""
    for token in tokens:
        depth += (token[0] in ("(", "[")) - (token[0] in (")", "]"))
        if depth == 0 and token[0] in signs and previous not in ("^", "**"):
            parts.append((token[0], []))
        else:
            parts[-1][1].append(token)
        previous = token[0]
    return parts


def _terms(formula: str, tokens: Tokens) -> list[tuple[str, Term]]:
    if not tokens:
        return []
    parts = _split(tokens, ("+", "-"))
    dotted = any(part and _text(part) == "." for _, part in parts)
    if not dotted and any(sign == "-" for sign, _ in parts):
        raise StatselError(f"In {formula!r}, - would remove a term. To subtract, write I({_text(tokens)}).")
    if not all(part for _, part in parts):
        raise StatselError(f"In {formula!r}, a term is missing beside a + or -. Add it, or remove the sign.")
    terms = [(sign, Term.parse(_text(part))) for sign, part in parts if _text(part) != "1"]
    for _, term in terms:
        if term.column is None:
            _refuse_ambiguous(formula, term, alone=len(parts) == 1)
    return terms


def _refuse_ambiguous(formula: str, term: Term, *, alone: bool) -> None:
    if len(_split(tokens_of(term.text, "formula"), ("*", ":", "/", "|"))) > 1:
        raise StatselError(
            f"In {formula!r}, {term.text!r} would be an interaction in R. "
            "Write I(a * b) or I(a / b) for arithmetic, or a + b for both variables."
        )
    tree = term.expression.tree
    base = tree.left if isinstance(tree, ast.BinOp) and isinstance(tree.op, ast.Pow) else tree
    loose = isinstance(tree, ast.Compare | ast.UnaryOp) and not alone and term.text[0] != "("
    if loose or isinstance(base, ast.BinOp | ast.BoolOp):
        raise StatselError(
            f"In {formula!r}, {term.text!r} could be several terms or one. Write I({term.text}) for one."
        )
    if not term.columns:
        raise StatselError(
            f"In {formula!r}, {term.text!r} uses no column. Put a column's name in `backquotes`, not quotes."
        )


def _others(formula: str, terms: list[tuple[str, Term]], names: Sequence[str], reserved: Sequence[str]) -> list[Term]:
    """Return the terms that a dot stands for."""
    added = {term.column for sign, term in terms if sign != "-"}
    for term in (term for sign, term in terms if sign == "-"):
        if term.column is None or term.column in added:
            raise StatselError(f"In {formula!r}, {term.name!r} cannot be removed. Remove only columns of the dot.")
        if names:
            refuse_absent(term.column, names)
    used = {column for _, term in terms for column in term.columns}.union(reserved)
    rest = [Term(f"`{name}`", name) for name in names if name not in used]
    if names and not rest:
        raise StatselError(f"In {formula!r}, no column is left for the dot to stand for. Name the columns.")
    return rest


def _expand(terms: list[tuple[str, Term]], rest: list[Term]) -> tuple[Term, ...]:
    return tuple(each for sign, term in terms if sign != "-" for each in (rest if term.text == "." else [term]))


def subset_columns(subset: Any, names: Container[str] = ()) -> tuple[list[str], bool]:
    """Return the columns that `subset` reads, and whether it has a lag. It may be one of `names` as it stands."""
    if not isinstance(subset, str):
        return [], False
    term = Term(subset, subset if subset in names else None)
    return term.columns, term.lagged


def subset_mask(subset: Any, frame: Frame, groups: Ints | None = None) -> Bools:
    """Return the rows to keep as booleans. `subset` is a condition, as text or as one boolean per row."""
    if isinstance(subset, str):
        values = frame[subset] if subset in frame else evaluate(Expression.parse(subset), frame, groups)
    else:
        values = frame.per_row("subset", subset)
    if values.isna().all():
        return np.zeros(len(values), bool)
    if pd.api.types.infer_dtype(values) != "boolean":
        raise StatselError("subset must be true or false for each row. Pass a condition such as 'age >= 18'.")
    mask: Bools = values.astype("boolean").to_numpy(bool, na_value=False)
    return mask
