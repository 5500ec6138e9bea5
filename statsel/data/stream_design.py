"""A formula applied to a table in parts, and the first pass, which finds its groups and scales."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from statsel.arrays import Array, Ints
from statsel.data.columns import Labels, group_labels_of, quantities, scale_of, weight_values
from statsel.data.design import Design, enforce_groups
from statsel.data.formula import Formula, subset_columns
from statsel.data.frames import Frame, refuse_absent
from statsel.data.parts import Parts
from statsel.data.scale import Scale
from statsel.errors import StatselError


def needs_rows(formula: Formula) -> str | None:
    """Return what in a formula cannot be counted part by part, if anything."""
    if any(term.lagged for term in (*formula.left, *formula.right, *formula.groups)):
        return "A lag"
    if any(term.function == "Surv" for term in formula.left):
        return "A model of censored times"
    return "A conditional density" if formula.right else None


def refuse_in_parts(what: str) -> StatselError:
    """Return the error for something that cannot be counted part by part."""
    return StatselError(
        f"{what} needs all the rows at once, and these data are read in parts. "
        "Load the columns that it needs with .compute() or .to_table(). If they do not fit, take a random sample of "
        "the rows, or for a lag an unbroken stretch."
    )


@dataclass(frozen=True)
class StreamDesign:
    """How to get from a block of rows to a sample. `weighting` names the columns of both kinds of weight."""

    formula: Formula
    subset: str | None
    weighting: Mapping[str, str | None]
    columns: tuple[str, ...]

    @classmethod
    def of(cls, formula: Formula, parts: Parts, options: Mapping[str, Any]) -> tuple["StreamDesign", Parts]:
        """Check the formula and the `subset`, `weights` and `freq_weights` options, without reading a row."""
        if what := needs_rows(formula):
            raise refuse_in_parts(what)
        named = dict(options)
        for option, value in options.items():
            if value is not None and not isinstance(value, str):
                named[option] = f"<{option}>"
                parts = parts.with_column(named[option], value)
        subset, names = named.pop("subset"), [*parts.names, *parts.index_names]
        tested, lagged = subset_columns(subset, names)
        if lagged:
            raise refuse_in_parts("A lag")
        columns = tuple(dict.fromkeys([*formula.columns, *tested, *filter(None, named.values())]))
        for name in columns:
            refuse_absent(name, names)
        return cls(formula, subset, named, columns), parts

    def read(self, frame: Frame) -> "Block":
        """Apply the formula to one block of rows."""
        design = Design.of(self.formula, frame, self.subset)
        return Block(
            [self._variable(at, design.values(term), term.name) for at, term in enumerate(self.formula.left)],
            [weight_values(design.option(option, column), option) for option, column in self.weighting.items()],
            {term.name: design.values(term) for term in self.formula.groups},
        )

    def _variable(self, position: int, series: pd.Series, name: str) -> pd.Series:
        """Return a block's values of the variable at `position`. A model that takes labels codes them here."""
        return quantities(series, name)


@dataclass(frozen=True, eq=False)
class Block:
    """The variables, weights and grouping columns of some rows."""

    variables: list[pd.Series]
    weights: list[Array | None]
    groups: dict[str, pd.Series]

    def labels(self) -> Labels:
        """Return each row's group. Without grouping columns, all rows are in the group None."""
        if not self.groups:
            return Labels("", np.broadcast_to(np.intp(0), len(self.variables[0])), [None])
        labels = group_labels_of(self.groups)
        enforce_groups(len(labels.levels), labels.name)
        return labels


@dataclass(frozen=True, eq=False)
class StreamLayout:
    """The rows in each group and in none, one row of labels for each group, and the ranges that set the scales.

    `ranges` holds the least and greatest value by group and variable, except for floats, whose scale is known.
    """

    rows: Counter[Any]
    unlabelled: int
    examples: pd.DataFrame
    ranges: dict[tuple[Any, int], list[Any]]
    repeated: Counter[Any] = field(default_factory=Counter)  # the rows in each group, with their frequency weights

    @classmethod
    def of_floats(cls, rows: int) -> "StreamLayout":
        """Return the layout of ungrouped floats."""
        return cls(Counter({None: rows}), 0, pd.DataFrame(), {})

    @classmethod
    def find(cls, recipe: StreamDesign, frame: Frame) -> "StreamLayout":
        """Return the layout of one block."""
        block = recipe.read(frame)
        labels = block.labels()
        ranges = {
            (labels.levels[code], position): ends
            for position, (term, series) in enumerate(zip(recipe.formula.left, block.variables, strict=True))
            for code, ends in _ranges(series, term.name, labels.codes if block.groups else None).items()
        }
        if not block.groups:
            return replace(cls.of_floats(len(labels.codes)), ranges=ranges)
        _, *sizes = np.bincount(labels.codes + 1, minlength=1).tolist()
        repeats = None if block.weights[-1] is None else np.nan_to_num(block.weights[-1], nan=1, posinf=1, neginf=1)
        unlabelled, *repeated = np.bincount(labels.codes + 1, repeats, minlength=1).astype(np.intp).tolist()
        members = np.zeros(len(sizes) + 1, np.intp)
        members[labels.codes] = np.arange(len(labels.codes))
        examples = pd.DataFrame({name: series.array[members[:-1]] for name, series in block.groups.items()})
        rows, weighted = (Counter(dict(zip(labels.levels, each, strict=True))) for each in (sizes, repeated))
        return cls(rows, unlabelled, examples, ranges, weighted)

    def __add__(self, other: "StreamLayout") -> "StreamLayout":
        rows, examples = self.rows + other.rows, self.examples if len(self.examples) else other.examples
        if len(self.examples) and len(rows) > len(self.rows):
            enforce_groups(len(rows), ", ".join(examples.columns))
            examples = pd.concat([examples, other.examples], ignore_index=True).drop_duplicates()
        ranges = self.ranges | other.ranges
        for key in self.ranges.keys() & other.ranges.keys():
            ends = self.ranges[key] + other.ranges[key]
            ranges[key] = [min(ends), max(ends)]
        return StreamLayout(rows, self.unlabelled + other.unlabelled, examples, ranges, self.repeated + other.repeated)

    def levels(self) -> list[Any]:
        """Return the groups, in the order that they would have in memory."""
        return group_labels_of(dict(self.examples.items())).levels if len(self.examples.columns) else [None]

    def scales(self, level: Any, names: tuple[str, ...]) -> tuple[Scale, ...]:
        """Return the scale of each variable in one group."""
        ends = (self.ranges.get((level, position)) for position in range(len(names)))
        return tuple(
            scale_of(pd.Series(pair, dtype=object), name) if pair else Scale()
            for pair, name in zip(ends, names, strict=True)
        )


def _ranges(series: pd.Series, name: str, codes: Ints | None) -> dict[int, list[Any]]:
    """Return the least and the greatest value for each code."""
    if series.dtype.kind in "fb":
        return {}
    scale_of(series, name)  # refuses text
    known = series.notna().to_numpy() if codes is None else series.notna().to_numpy() & (codes >= 0)
    if not known.any():
        return {}
    series = series if known.all() else series[known]
    if codes is None:
        return {0: [series.min(), series.max()]}
    grouped = series.groupby(codes[known])
    low, high = grouped.min(), grouped.max()
    return {code: list(ends) for code, *ends in zip(low.index, low, high, strict=True)}
