"""The schema's records as JSON and a list of arrays.

A JSON object with one key stands for whatever JSON lacks: `{"array": 3}` and `{"object": 0}` refer to the lists of
arrays and of objects, so that shared things are stored once, and any other key names one of `FORMS`.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import MISSING, Field, fields
from enum import Enum
from functools import cache
from typing import Any

import numpy as np

from statsel.arrays import Array
from statsel.errors import StatselError
from statsel.persistence.forms import FORMS
from statsel.persistence.schema import SCHEMA
from statsel.persistence.schema.record import Record, attributes
from statsel.progress import progress


class Encoder:
    """Collects the `objects` and `arrays` that the values passed to `encode` refer to."""

    def __init__(self, *, data: bool) -> None:
        self.objects: list[dict[str, Any]] = []
        self.arrays: list[Array] = []
        self._data = data
        self._whole = data  # so far, all that a kept value is computed from has been stored
        self._names = {f"statsel.{record.home}": name for name, record in SCHEMA.items()}
        self._seen: dict[int, tuple[Any, dict[str, int]]] = {}  # holding each value keeps its id from being reused

    def encode(self, value: Any) -> Any:
        """Return `value` as JSON."""
        kind = type(value)
        if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
            return value
        if id(value) in self._seen:
            return self._seen[id(value)][1]
        if name := self._record_name(kind):
            return self._object(value, name)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self.arrays.append(value)
            return self._remember(value, {"array": len(self.arrays) - 1})
        if isinstance(value, list):
            return [self.encode(item) for item in value]
        if isinstance(value, Enum):
            return self.encode(value.value)
        if isinstance(value, str):
            return str(value)
        return self._form(value)

    def _record_name(self, kind: type) -> str | None:
        return self._names.get(f"{kind.__module__}.{kind.__name__}")

    def _form(self, value: Any) -> dict[str, Any]:
        kind: Any = type(value)
        if (name := _form_name(kind)) is None:
            raise StatselError(
                f"The result holds a {kind.__name__} ({value!r:.60}), which cannot be saved. "
                "Use text, numbers or dates as labels, or keep the result with pickle."
            )
        self._whole &= name != "function"
        parts = FORMS[name].split(value)
        return {name: [self.encode(part) for part in progress(parts, "Saving", len(parts))]}

    def _remember(self, value: Any, reference: dict[str, int]) -> dict[str, int]:
        self._seen[id(value)] = value, reference
        return reference

    def _object(self, instance: Any, kind: str) -> dict[str, int]:
        record, stored = SCHEMA[kind], {}
        entry: dict[str, Any] = {"type": kind}
        reference = self._remember(instance, {"object": len(self.objects)})
        self.objects.append(entry)
        for name, attribute in attributes(record.fields).items():
            stored[name] = self.encode(getattr(instance, attribute))
        for name, attribute in attributes(record.rows).items():
            stored[name] = self._rows(getattr(instance, attribute))
        deferred = self._whole and reference["object"] > 0  # a thousand groups' diagnostics can wait to be asked for
        kept = _kept_values(instance, record, deferred=deferred)
        entry.update(fields=stored, kept={name: self.encode(value) for name, value in kept.items()})
        return reference

    def _rows(self, value: Any) -> Any:
        """Return rows of data as JSON, or None if they are unwanted or stay where they are, as on Dask."""
        kind: Any = type(value)
        known = self._record_name(kind) or issubclass(kind, list | int | str) or _form_name(kind)
        self._whole &= bool(known) or value is None
        return self.encode(value) if self._data and known else None


class Decoder:
    """Builds values again, from the schema's classes and `FORMS` alone. No class's `__init__` runs."""

    def __init__(self, objects: list[dict[str, Any]], read_array: Callable[[int], Array]) -> None:
        self._records = dict(enumerate(objects))
        self._read_array = cache(read_array)
        self._built: dict[int, Any] = {}

    def decode(self, value: Any) -> Any:
        """Return what the JSON `value` stands for."""
        if isinstance(value, list):
            return [self.decode(item) for item in value]
        if not isinstance(value, dict):
            return value
        ((name, content),) = value.items()
        if name == "array":
            return self._read_array(content)
        if name == "object":
            return self._built[content] if content in self._built else self._object(content)
        return FORMS[name].join(*map(self.decode, content))

    def _object(self, position: int) -> Any:
        entry = self._records[position]
        if (record := SCHEMA.get(entry["type"])) is None:
            raise ValueError(f"it holds a {entry['type']!r:.60}, which this release does not know")
        instance = self._built[position] = object.__new__(record.cls)
        for part, listed in (("fields", f"{record.fields} {record.rows}"), ("kept", record.kept)):
            known = attributes(listed)
            if unknown := entry[part].keys() - known.keys():
                raise ValueError(f"its {entry['type']} has an unknown field {min(unknown)!r:.60}")
            vars(instance).update({known[name]: self.decode(value) for name, value in entry[part].items()})
        vars(instance).update({f.name: _default(f) for f in fields(instance) if f.name not in vars(instance)})
        return instance


@cache
def _form_name(kind: type) -> str | None:
    return next((name for name, form in FORMS.items() if issubclass(kind, form.kind)), None)


def _kept_values(instance: Any, record: Record, *, deferred: bool) -> dict[str, Any]:
    values = {}
    for name, attribute in attributes(record.kept).items():
        if not deferred or attribute in vars(instance):
            with suppress(StatselError):  # it does not apply to this result, which will say so again after loading
                values[name] = getattr(instance, attribute)
    return values


def _default(field: Field[Any]) -> Any:
    if field.default_factory is not MISSING:
        return field.default_factory()
    if field.default is MISSING:
        raise ValueError(f"the field {field.name!r} is missing")
    return field.default
