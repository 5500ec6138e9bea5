"""What a command asks of a file: which columns, and how to read what is written in them."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from statsel.data.evaluation import FACTORS
from statsel.data.formula import Formula, subset_columns
from statsel.data.frames import refuse_absent
from statsel.data.stream_design import needs_rows
from statsel.errors import StatselError

Role = Literal["quantity", "variable", "label", "either"]  # a variable is a quantity unless it holds words


@dataclass(frozen=True)
class Format:
    """What the user declared about a file. What is None is found from the file, or refused if that is ambiguous."""

    encoding: str = "utf-8"
    sep: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    na: tuple[str, ...] = ()
    not_na: tuple[str, ...] = ()
    sheet: str | None = None
    skip_lines: tuple[range, ...] = ()
    keep_totals: bool = False

    def skips(self, line: int) -> bool:
        """Whether a line, counted from 1, is to be ignored."""
        return any(line in lines for lines in self.skip_lines)


def plain_name(name: str) -> str:
    """Return a column's name without what people vary: case, accents' encoding, spaces, underscores and a leading #."""
    spaced = re.sub(r"[\s_\ufeff\u200b]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()
    return spaced.lstrip("# ") or spaced


@dataclass(frozen=True)
class FileRequest:
    """A formula, a subset and the columns that options name. If it `compares`, the formula's right side is labels."""

    formula: str
    subset: str | None = None
    options: Mapping[str, Role] = field(default_factory=dict)
    compares: bool = False

    def __post_init__(self) -> None:
        Formula.parse(self.formula)  # a bad formula is refused before a large file is read

    @cached_property
    def named(self) -> list[str]:
        """The columns that the file must have."""
        return list(dict.fromkeys([*Formula.named_in(self.formula)[0], *subset_columns(self.subset)[0], *self.options]))

    def found_in(self, header: Sequence[str]) -> bool:
        """Whether a row of cells has all the named columns."""
        return set(map(plain_name, header)).issuperset(map(plain_name, self.named))

    def aliases(self, header: Sequence[str]) -> list[str]:
        """Return the header with the named columns spelt as they were asked for."""
        aliases = [cell.strip() for cell in header]
        exact, plain = aliases.copy(), [plain_name(cell) for cell in header]
        for name in self.named:
            matches = [j for j, cell in enumerate(exact) if cell == name] or [
                j for j, cell in enumerate(plain) if cell == plain_name(name) and aliases[j] not in self.named
            ]
            if not matches:
                refuse_absent(name, [alias for alias in aliases if alias])
            if len(matches) > 1:
                raise StatselError(f"Columns {matches[0] + 1} and {matches[1] + 1} are both {name!r}. Rename one.")
            aliases[matches[0]] = name
        return aliases

    def parsed(self, aliases: Sequence[str]) -> Formula:
        """Return the formula, with its dot standing for the other columns that have a name."""
        return Formula.parse(self.formula, [name for name in aliases if name], list(self.options))

    def countable(self, aliases: Sequence[str]) -> bool:
        """Whether the rows can be counted part by part."""
        formula = self.parsed(aliases)
        grouped = replace(formula, right=(), groups=formula.right + formula.groups) if self.compares else formula
        return not needs_rows(grouped) and not subset_columns(self.subset)[1]

    def roles(self, aliases: Sequence[str]) -> dict[str, Role]:
        """Return the columns to read, in the file's order, and what each must hold."""
        formula = self.parsed(aliases)
        factors = (*formula.groups, *formula.right) if self.compares else formula.groups
        roles: dict[str, Role] = dict.fromkeys([*formula.columns, *subset_columns(self.subset)[0]], "either")
        for term in (*formula.right, *formula.groups):
            declared = term.function in FACTORS and all(argument.column for argument in term.arguments)
            if declared or (term in factors and term.column):
                roles |= dict.fromkeys(term.columns, "label")
        free = self.named if len(formula.left) > 1 and not self.compares else ()  # a joint density takes labels too
        roles |= self.options
        roles |= {t.column: "variable" if t.column in free else "quantity" for t in formula.left if t.column}
        if len(wanted := [name for name in aliases if name in roles]) > len(roles):
            repeated = next(name for name in wanted if wanted.count(name) > 1)
            raise StatselError(f"Several columns are named {repeated!r}. Rename all but one.")
        return {name: roles[name] for name in wanted}
