"""Jinja templates, in which every value is escaped for the template's own format."""

from collections.abc import Callable
from functools import cache
from pathlib import Path, PurePath
from typing import Any

from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PackageLoader, StrictUndefined, TemplateError
from markupsafe import Markup, escape

from statsel.errors import StatselError
from statsel.report import latex
from statsel.report.grid import signed
from statsel.report.text import plain

# LaTeX and Typst are full of braces and hashes, so their templates use angle brackets.
_ANGLES: dict[str, Any] = {
    "block_start_string": "<%", "block_end_string": "%>",
    "variable_start_string": "<<", "variable_end_string": ">>",
    "comment_start_string": "<#", "comment_end_string": "#>",
}  # fmt: skip


def typst_string(text: str) -> str:
    """Return `text` as a string literal, which Typst prints and never reads as markup."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


_ESCAPES: dict[str, Callable[[str], str]] = {".txt": str, ".html": escape, ".tex": latex.escape, ".typ": typst_string}


def render(name: str, override: Path | None = None, /, **values: Any) -> str:
    """Fill the template `name`, or the user's `override` of it."""
    environment = _environment(PurePath(name).suffix)
    if override is None:
        return environment.get_template(name).render(values)
    assert environment.loader is not None
    loader = ChoiceLoader([environment.loader, FileSystemLoader(override.parent)])
    try:
        return environment.overlay(loader=loader).from_string(override.read_text(encoding="utf-8")).render(values)
    except (OSError, UnicodeError, TemplateError) as error:
        raise StatselError(
            f"The template {str(override)!r} cannot be used: {error}. Pass a UTF-8 Jinja file that extends {name!r}."
        ) from error


@cache
def _environment(suffix: str) -> Environment:
    def as_text(value: Any) -> Markup:
        return value if isinstance(value, Markup) else Markup(_ESCAPES[suffix](plain(value)))

    environment = Environment(
        loader=PackageLoader("statsel.templates", ""),
        autoescape=True,
        finalize=as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **(_ANGLES if suffix in (".tex", ".typ") else {}),
    )
    environment.filters["signed"] = signed
    return environment
