"""A copy of a result whose columns bear the reader's names.

Words are never replaced in a finished report, where a column called "median" could not be told from the median.
The names are changed where the result holds them, and its sentences, tables and axes are then written as usual.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import is_dataclass
from typing import Any, TypeVar

import pandas as pd

from statsel.errors import StatselError

T = TypeVar("T")

NAMES = frozenset({"name", "names", "grouping", "variable"})  # the attributes that hold names of columns
STORED_TEXT = frozenset({"notes", "description", "title", "hypotheses", "failures"})  # written at the time of the fit
ROWS = frozenset({"sample", "binned"})  # which stay as they are

# In stored text a name is known by its grammar: it takes no article, and it is quoted or is a phrase by itself.
_BEFORE = r"(?<=\b[Oo]f )|(?<=\b[Ii]n )|(?<=\bby )|(?<=\bfor )|(?<=\bwhere )|(?<=[:;] )"
_AFTER = r"[.,;:)](?: |$)|$| (?:is|are|has|and|by|from|that|in|with|against|less|where)\b"
_AFTER_OPENING = r": | (?:is|has|holds|repeats)\b"
_IDIOMS = r"(?:blocks|degrees|ratio|weight) of \w+|(?:are|come|difference|measured|read) in \w+"


def labelled(result: T, labels: Mapping[str, str]) -> T:
    """Return `result` for show, with `labels` in place of its columns' names. The copy shares all the arrays."""
    names = set(_names(result, set()))
    renamed = {name: label for name in names if (label := _label(name, labels)) != name}
    if not renamed:
        return result
    first_with: dict[str, str] = {name: name for name in names - renamed.keys()}
    for name, label in sorted(renamed.items()):
        if (other := first_with.setdefault(label, name)) != name:
            raise StatselError(
                f"With these labels, {other!r} and {name!r} would both be {label!r}. Change one of them."
            )
    copied: T = _Relabeller(names, renamed).copy(result)
    return copied


def _label(name: str, labels: Mapping[str, str]) -> str:
    """Return the label of a column, of a term such as "log(price)", or of several that define groups together."""
    if name in labels:
        return labels[name]
    if re.fullmatch(r"[\w.]+\(.*\)", name):
        return re.sub(r"""(["']).*?\1|[\w.]++(?!\()""", lambda word: labels.get(word[0], word[0]), name)
    return ", ".join(labels.get(part, part) for part in name.split(", "))


def _is_record(value: Any) -> bool:
    return is_dataclass(value) and type(value).__module__.startswith("statsel.") and hasattr(value, "__dict__")


def _is_term(value: Any) -> bool:
    return hasattr(type(value), "column") and hasattr(type(value), "expression")


def _as_names(value: Any) -> list[str]:
    return [name for name in (value if isinstance(value, list | tuple) else [value]) if isinstance(name, str)]


def _names(value: Any, seen: set[int]) -> Iterator[str]:
    if isinstance(value, str) or id(value) in seen:
        return
    if _is_record(value):
        seen.add(id(value))
        if _is_term(value):
            yield from (term.name for term in (value, *value.arguments * (value.function == "Surv")))
            return
        for attribute, held in vars(value).items():
            if attribute in NAMES:
                yield from _as_names(held)
            elif attribute not in ROWS:
                yield from _names(held, seen)
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _names(item, seen)


class _Relabeller:
    def __init__(self, names: set[str], renamed: dict[str, str]) -> None:
        self._names, self._renamed = names, renamed
        self._copies: dict[int, Any] = {}

    def copy(self, value: Any) -> Any:
        if not _is_record(value):
            return _each(self.copy, value) if type(value) in (list, tuple, dict) else value
        if _is_term(value):
            return type(value)(value.text, self._renamed[value.name]) if value.name in self._renamed else value
        if id(value) not in self._copies:
            twin = self._copies[id(value)] = object.__new__(type(value))
            vars(twin).update({name: self._attribute(name, held) for name, held in vars(value).items()})
        return self._copies[id(value)]

    def _attribute(self, attribute: str, value: Any) -> Any:
        if attribute in NAMES:
            return _each(self._name, value)
        if attribute in STORED_TEXT:
            return _each(self._text, value)
        if attribute == "tuning" and isinstance(value, dict):
            return {self._heading(key): values for key, values in value.items()}
        if attribute == "labels" and isinstance(value, pd.Index):
            return value.map(lambda key: (self._name(key[0]), *key[1:]) if isinstance(key, tuple) else self._name(key))
        return value if attribute in ROWS else self.copy(value)

    def _name(self, name: Any) -> Any:
        return self._renamed.get(name, name) if isinstance(name, str) else name

    def _heading(self, key: str) -> str:
        """Return the heading of a column of candidates, such as "bins age" or "bandwidth of age"."""
        return re.sub(r"^(\w+ (?:of )?)(.+)", lambda found: found[1] + self._name(found[2]), key)

    def _text(self, text: Any) -> Any:
        if not isinstance(text, str) or not (present := [name for name in self._names if name and name in text]):
            return text
        name = "(?:" + "|".join(map(re.escape, sorted(present, key=len, reverse=True))) + ")"
        several = rf"{name}(?:(?:, | and ){name})*"
        places = rf"'{name}'|^{name}(?={_AFTER_OPENING})|(?:{_BEFORE}){several}(?={_AFTER})"
        return re.sub(
            rf"(?P<idiom>\b(?:{_IDIOMS}))|{places}",
            lambda found: found["idiom"] or re.sub(rf"(?<!\w){name}(?!\w)", lambda one: self._name(one[0]), found[0]),
            text,
        )


def _each(change: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {key: change(item) for key, item in value.items()}
    return type(value)(map(change, value)) if type(value) in (list, tuple) else change(value)
