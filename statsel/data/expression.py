"""The expressions inside a formula: columns, literals, arithmetic, comparisons and listed functions.

The text is rewritten into Python's syntax and parsed by `ast`. It is never run: the module
`evaluation` walks the tree, and knows only those nodes.
"""

import ast
import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from statsel import limits
from statsel.errors import StatselError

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
_SIGNS = {"+", "-", "*", "/", "**", "%", "(", ")", "[", "]", ",", "=", "<", ">", "<=", ">=", "==", "!="}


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


def _rewritten(token: str, before: str, names: list[str]) -> str:
    """Return a token in Python's syntax. A name is added to `names`, and replaced by its position there."""
    if token == "in" and (before in (")", "not") or name_in(before)):
        return token
    if (name := name_in(token)) is not None:
        names.append(name)
        return f"v{len(names) - 1}"
    if token[0] in "'\"" and len(token) > 1:
        return repr(token[1:-1])
    if token not in _PYTHON and token not in _SIGNS:
        float(token)  # all that is left is a number
    return _PYTHON.get(token, token)


def _unclear_remainder(node: ast.AST) -> bool:
    """Whether a node is `a * b %% c`, in which R takes the remainder first and Python last."""
    match node:
        case ast.BinOp(op=ast.Mod(), left=ast.BinOp(op=ast.Mult() | ast.Div()) as left):
            return left.col_offset == node.col_offset
    return False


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
        limits.enforce(len(tokens), limits.TERM_TOKENS, "parts in one term", "Compute the term as a column first.")
        names: list[str] = []
        try:
            source = " ".join(_rewritten(token, before, names) for before, token in pairwise(["(", *tokens]))
            tree = ast.parse(source, mode="eval").body
        except (SyntaxError, ValueError):
            raise StatselError(
                f"Cannot read {text!r}. Check its brackets and signs, "
                "and put a name with spaces or signs in `backquotes`."
            ) from None
        if any(map(_unclear_remainder, ast.walk(tree))):
            raise StatselError(f"In {text!r}, R and Python would take the remainder of different things. Add brackets.")
        return cls(text, tree, tuple(names))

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

    @property
    def lagged(self) -> bool:
        """Whether the expression reads other rows than its own."""
        return any(isinstance(node, ast.Call) and self.function(node) == "lag" for node in ast.walk(self.tree))
