"""The API reference covers every public object, and every public method documents its parameters."""

import inspect
import pkgutil
import re
import tomllib
from functools import cached_property
from pathlib import Path
from types import FunctionType

import pytest

import statsel
from statsel.persistence.schema import SCHEMA
from statsel.results.base import Result

ROOT = Path(__file__).resolve().parents[1]
PAGES = "".join(page.read_text("utf-8") for page in sorted((ROOT / "docs" / "reference").glob("*.md")))
LISTED = [pkgutil.resolve_name(name) for name in re.findall(r"^::: (\S+)", PAGES, re.MULTILINE)]
INTERNAL = re.compile("|".join(re.findall(r'- "!(.+)"', (ROOT / "mkdocs.yml").read_text("utf-8"))))
FAMILIES = [getattr(statsel.families, name) for name in statsel.families.__all__]
CALLED = [each for name in statsel.__all__ if callable(each := getattr(statsel, name))] + FAMILIES


def members(kinds):
    """Yield the public members of these kinds on the listed classes. A family has none: users only make it."""
    for owner in LISTED:
        for name in dir(owner) if inspect.isclass(owner) and owner not in FAMILIES else ():
            member = inspect.getattr_static(owner, name)
            if isinstance(member, kinds) and not INTERNAL.search(name) and is_ours(owner, name):
                yield pytest.param(getattr(owner, name), id=f"{owner.__name__}.{name}")


def is_ours(owner, name):
    return next(base for base in owner.__mro__ if name in vars(base)).__module__.startswith("statsel")


def documented_parameters(docstring):
    section = re.search(r"^Parameters\n-+\n(.*?)(?=^\w+\n-+$|\Z)", docstring, re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^(\S[^:\n]*).*\n {4}\S", section[1] if section else "", re.MULTILINE)
    return set(re.findall(r"\w+", " ".join(headings)))


def test_every_public_name_and_saved_result_is_listed():
    saved = [kind for record in SCHEMA.values() if issubclass(kind := record.cls, Result)]
    assert len(saved) > 8
    assert [each for each in CALLED + saved if each not in LISTED] == []


@pytest.mark.parametrize(
    "function",
    [
        *(pytest.param(each, id=each.__name__) for each in CALLED if not each.__module__.endswith("errors")),
        *members((FunctionType, classmethod, staticmethod)),
    ],
)
def test_docstring_names_the_parameters(function):
    docstring = inspect.getdoc(function)
    assert docstring
    parameters = set(inspect.signature(function).parameters) - {"self", "unknown"}  # `unknown` is only refused
    assert documented_parameters(docstring) == parameters


@pytest.mark.parametrize("attribute", list(members((property, cached_property))))
def test_attribute_is_described(attribute):
    assert inspect.getdoc(attribute)


def test_every_package_is_shipped():
    shipped = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    found = {".".join(path.relative_to(ROOT).parent.parts) for path in (ROOT / "statsel").rglob("*.py")}
    assert set(shipped) == found | {"statsel.templates"}
