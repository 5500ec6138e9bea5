"""From the user's data to one sample whose rows are labelled with their groups."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from statsel.arrays import Floats, Ints
from statsel.data.columns import Column, Labels, label_column, numeric_column, numeric_columns
from statsel.data.design import Design
from statsel.data.formula import Formula, Term
from statsel.data.frames import per_row
from statsel.data.sample import ArraySample, Chunk, Sample
from statsel.data.scale import Scale
from statsel.density.reading import row_weights
from statsel.errors import StatselError

if TYPE_CHECKING:
    from statsel.data.stream import Stream

T = TypeVar("T")
WEIGHTS = ("weights", "freq_weights")


@dataclass(frozen=True, eq=False)
class Rows:
    """A sample of the variable and, if there are clusters, of their numbers. Its labels are positions in `levels`.

    A row of no group has the label -1, unless it is one of the `unlabelled` that a stream has already left out.
    """

    sample: Sample
    grouping: str | None
    levels: list[Any]
    unlabelled: int = 0


def groups_of(design: Design) -> Labels | None:
    """Return the groups, which are all the terms right of the ~."""
    return design.labels((*design.formula.right, *design.formula.groups))


def cluster_numbers(values: pd.Series) -> Floats:
    """Return a number for each row's cluster, or NaN."""
    codes = label_column(values, "cluster").codes
    return np.where(codes < 0, np.nan, codes)


def rows_of_design(design: Design, options: Mapping[str, Any]) -> Rows:
    """Read a formula's variable and groups from a frame."""
    term = _only(design.formula)
    return _in_memory(numeric_column(design.values(term), term.name), groups_of(design), design.option, options)


def rows_of_data(data: Any, options: Mapping[str, Any]) -> Rows:
    """Read one sample that has no groups."""
    column, *others = numeric_columns(data)
    if others:
        raise StatselError(f"data has {len(others) + 1} columns, and one variable is compared at a time. Pass one.")
    index = data.index if isinstance(data, pd.Series | pd.DataFrame) else None
    return _in_memory(column, None, partial(per_row, rows=len(column.values), index=index), options)


def _in_memory(
    column: Column, groups: Labels | None, resolve: Callable[[str, Any], Any], options: Mapping[str, Any]
) -> Rows:
    columns = [column]
    if options["cluster"] is not None:
        columns.append(Column("cluster", cluster_numbers(resolve("cluster", options["cluster"])), Scale()))
    names, values, scales = zip(*((each.name, each.values, each.scale) for each in columns), strict=True)
    sample = ArraySample(names, scales, values, *row_weights(resolve, *(options[name] for name in WEIGHTS)))
    return (
        Rows(sample, None, [None])
        if groups is None
        else Rows(sample.labelled(groups.codes), groups.name, groups.levels)
    )


def _only(formula: Formula) -> Term:
    if len(formula.left) != 1:
        raise StatselError(
            f"{formula.text!r} has {len(formula.left)} variables on the left, and one is compared at a time. Write "
            "'y ~ group'; to compare the means of many, use MultipleTest."
        )
    return formula.left[0]


def rows_of_stream(text: str | None, data: Any, subset: Any, options: Mapping[str, Any]) -> Rows:
    """Read a Dask collection or a pyarrow dataset, whose rows stay where they are."""
    from statsel.data.parts import parts_of
    from statsel.data.stream import Stream
    from statsel.data.stream_design import StreamDesign

    parts, cluster = parts_of(data), options["cluster"]
    reserved = [options[name] for name in (*WEIGHTS, "cluster") if isinstance(options[name], str)]
    formula = Formula.parse(". ~ 1" if text is None else text, parts.names, reserved)
    left: tuple[Term, ...] = (_only(formula),)
    if cluster is not None:
        if not isinstance(cluster, str):
            cluster, parts = "<cluster>", parts.with_column("<cluster>", cluster)
        left += (Term(f"`{cluster}`", cluster),)
    formula = replace(formula, left=left, right=(), groups=(*formula.right, *formula.groups))
    recipe, parts = StreamDesign.of(formula, parts, {"subset": subset} | {name: options[name] for name in WEIGHTS})
    stream = Stream.open(parts, recipe)
    grouping = ", ".join(term.name for term in formula.groups) or None
    if not stream.scales:
        raise StatselError(f"Every row's {grouping!r} is missing, so there are no groups to compare. Fill it.")
    return Rows(_PooledStream(stream), grouping, list(stream.scales), stream.layout.unlabelled)


class _PooledStream(Sample):
    """All the groups of a stream in one pass, on one scale."""

    def __init__(self, stream: "Stream") -> None:
        self.stream, self.names = stream, stream.names
        self.scales = tuple(
            min(each, key=lambda scale: (scale.plain, scale.origin))
            for each in zip(*stream.scales.values(), strict=True)
        )

    @property
    def rows(self) -> int:
        return self.stream.layout.rows.total()

    def reduce(self, count: Callable[[Chunk], T], merge: Callable[[T, T], T]) -> T:
        from statsel.data.stream import StreamSample

        codes = {level: code for code, level in enumerate(self.stream.scales)}

        def of_group(level: Any) -> T:
            sample = StreamSample(self.stream, level)
            shifts = [float(own.origin - all_.origin) for own, all_ in zip(sample.scales, self.scales, strict=True)]
            return sample.mapped(partial(_pooled, codes[level], shifts)).reduce(count, merge)

        return reduce(merge, self.stream.each(of_group, "Counting groups").values())

    def labelled(self, labels: Ints) -> Sample:
        raise NotImplementedError("the labels are the groups")


def _pooled(code: int, shifts: list[float], chunk: Chunk) -> Chunk:
    columns = tuple(column + shift if shift else column for column, shift in zip(chunk.columns, shifts, strict=True))
    return chunk._replace(columns=columns, labels=np.full(len(columns[0]), code))
