"""Means of data that are read in parts. Two passes of sums give what the default methods need."""

import hashlib
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from statsel.arrays import Floats
from statsel.data.codes import repeated_far_values
from statsel.data.columns import Labels, label_column, scale_of
from statsel.data.design import Design
from statsel.data.findings import RepeatedFarValue
from statsel.data.formula import Formula, Term
from statsel.data.frames import Frame
from statsel.data.matrix import Matrix, RowOptions, refuse_empty, refuse_lone_groups
from statsel.data.parts import parts_of
from statsel.data.sample import hash_rows
from statsel.data.scale import Scale
from statsel.data.stream import Stream
from statsel.data.stream_design import StreamDesign
from statsel.errors import StatselError
from statsel.subgaussian.ends import Ends
from statsel.subgaussian.summaries import Summaries, from_sums, passes, refuse_one_cluster
from statsel.subgaussian.weighted import Totals, Units

MOST_PRODUCTS = 2**22  # groups times columns squared; past it, tests take no credit for related columns


@dataclass(frozen=True, eq=False)
class Reduced:
    """What is kept of data in parts: their summaries, a hash, and notes on far values.

    With clusters, `cells` has a unit for each cluster within each group. Without, `products` has each group's sums of
    products of the columns' influences, unless there are too many.
    """

    summaries: Summaries
    digest: str
    far: list[str]
    products: Floats | None
    cells: Units | None


@dataclass(frozen=True, eq=False)
class _Reader:
    """Turns a block of a table into a matrix with the groups and scales of the whole."""

    recipe: StreamDesign
    cluster: str | None
    levels: list[Any]
    scales: dict[int, Scale]
    missing: str

    def __call__(self, frame: Frame) -> Matrix:
        block, names = self.recipe.read(frame), [term.name for term in self.recipe.formula.left]
        columns = [
            self.scales.get(j, Scale()).to_number(each, repr(names[j])) for j, each in enumerate(block.variables)
        ]
        groups = None
        if block.groups:
            seen, place = block.labels(), {level: code for code, level in enumerate(self.levels)}
            codes = np.array([*(place[level] for level in seen.levels), -1], np.intp)[seen.codes]
            groups = Labels(seen.name, codes, self.levels)
        clusters = None
        if self.cluster is not None:
            design = Design.of(self.recipe.formula, frame, self.recipe.subset)
            clusters = label_column(design.option("cluster", self.cluster), "cluster")
        matrix = Matrix.screened(
            (names, np.array(columns).T, self.scales), groups, clusters, block.weights, self.missing
        )
        return matrix if clusters is None else replace(matrix, clusters=_keys(clusters.levels)[matrix.clusters])


def _keys(labels: list[Any]) -> Any:
    """Return a number for each label that is the same in every block, where 1 may be read as 1.0."""
    texts = [str(int(each) if isinstance(each, float) and each.is_integer() else each) for each in labels]
    return (pd.util.hash_array(np.array(texts, dtype=object)) >> np.uint64(1)).astype(np.intp)


@dataclass(frozen=True, eq=False)
class _FirstPass:
    """The counts and totals of some blocks. `far` has the column and the text of each repeated far value seen."""

    matrix: Matrix
    totals: Totals
    ends: list[Ends]
    far: set[tuple[str, str]]
    hashed: int
    cells: Units | None

    @classmethod
    def of(cls, read: _Reader, frame: Frame) -> "_FirstPass":
        matrix = read(frame)
        rows = Units.of(matrix)
        found = repeated_far_values(matrix.names, rows.values, matrix.scales) if len(rows.values) else []
        return cls(
            replace(matrix, values=None, groups=None, clusters=None, weights=None, repeats=None),
            Totals.of(rows, len(matrix.levels)),
            [Ends.of(column, rows.repeats) for column in rows.values.T],
            {(each.name, each.value) for each in found if isinstance(each, RepeatedFarValue)},
            matrix.as_sample().reduce(hash_rows, int.__add__),
            None if rows.clusters is None else rows.by_cluster(),
        )

    def __add__(self, other: "_FirstPass") -> "_FirstPass":
        counts = ("counts", "rows", "dropped", "unlabelled", "sizes", "weightless")
        matrix = replace(
            self.matrix, **{name: getattr(self.matrix, name) + getattr(other.matrix, name) for name in counts}
        )
        ends = [one + another for one, another in zip(self.ends, other.ends, strict=True)]
        cells = None if self.cells is None or other.cells is None else self.cells.joined(other.cells).by_cluster()
        return _FirstPass(
            matrix, self.totals + other.totals, ends, self.far | other.far, self.hashed + other.hashed, cells
        )

    def far_notes(self) -> list[str]:
        """Return the far values that some block showed, with their counts in the whole."""
        matrix, notes = self.matrix, []
        for column, (name, ends) in enumerate(zip(matrix.names, self.ends, strict=True)):
            for value, count in zip(ends.values.tolist(), ends.counts.tolist(), strict=True):
                if (name, shown := matrix.scales.get(column, Scale()).describe(value)) in self.far:
                    notes.append(str(RepeatedFarValue(name, shown, int(count), count / matrix.counts[:, column].sum())))
        return notes


def _second_pass(read: _Reader, totals: Totals, related: bool, frame: Frame) -> tuple[Floats, Floats]:
    rows = Units.of(read(frame))
    return totals.central_sums(rows), totals.products(rows) if related else np.zeros(0)


def _add_pairs(one: tuple[Floats, Floats], other: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    return one[0] + other[0], one[1] + other[1]


def _open(text: str | None, data: Any, subset: Any, options: RowOptions) -> tuple[Stream, str | None]:
    """Return the stream, with every term after the ~ as a group, and the name of the column of clusters."""
    parts, cluster = parts_of(data), options.cluster
    reserved = [name for name in options if isinstance(name, str)]
    if text is None:
        formula = Formula("~ .", tuple(Term(f"`{name}`", name) for name in parts.names if name not in reserved), (), ())
    else:
        formula = Formula.parse(text, parts.names, reserved)
    if not formula.left:
        raise StatselError("data has no columns to average. Pass at least one.")
    if cluster is not None and not isinstance(cluster, str):
        parts, cluster = parts.with_column("<cluster>", cluster), "<cluster>"
    per_row = {"subset": subset, "weights": options.weights, "freq_weights": options.freq_weights}
    grouped = replace(formula, right=(), groups=formula.right + formula.groups)
    recipe, parts = StreamDesign.of(grouped, parts, per_row | {"cluster": cluster})
    weighting = {name: column for name, column in recipe.weighting.items() if name != "cluster"}
    return Stream.open(parts, replace(recipe, weighting=weighting)), cluster


def matrix_of_stream(text: str | None, data: Any, subset: Any, options: RowOptions, missing: str) -> Matrix:
    """Return the matrix of a formula, or without one of all the columns. It holds no rows, only their sums."""
    stream, cluster = _open(text, data, subset, options)
    levels, scales = stream.layout.levels(), {}
    refuse_empty(len(levels))
    for column, name in enumerate(stream.names):
        ends = [end for level in levels for end in stream.layout.ranges.get((level, column), ())]
        if ends and not (scale := scale_of(pd.Series(ends, dtype=object), name)).plain:
            scales[column] = scale
    read, columns = _Reader(stream.recipe, cluster, levels, scales, missing), stream.recipe.columns
    first = stream.parts.reduce(columns, partial(_FirstPass.of, read), _FirstPass.__add__)
    matrix, cells = first.matrix, first.cells
    refuse_empty(matrix.rows)
    if matrix.grouping is not None:
        refuse_lone_groups(matrix.grouping, len(levels), int(matrix.sizes.sum()))
    if cells is not None:
        matrix = replace(matrix, n_clusters=len(np.unique(np.asarray(cells.clusters))))
        refuse_one_cluster(matrix)
    related = cells is None and len(matrix.names) > 1 and len(levels) * len(matrix.names) ** 2 <= MOST_PRODUCTS
    sums, products = stream.parts.reduce(columns, partial(_second_pass, read, first.totals, related), _add_pairs)
    rows = first.totals, sums
    found = from_sums(matrix, rows, rows if cells is None else passes(cells, len(levels)))
    digest = hashlib.sha256(f"{first.hashed % 2**64} {tuple(scales.values())}".encode()).hexdigest()[:16]
    summaries = found.with_ends(matrix, dict(enumerate(first.ends)))
    return replace(matrix, reduced=Reduced(summaries, digest, first.far_notes(), products if related else None, cells))
