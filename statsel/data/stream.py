"""Samples whose rows stay where they are. Only counts come back, and groups share their passes."""

from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import dataclass
from enum import Enum
from functools import cached_property, partial, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from statsel.arrays import Array, Ints
from statsel.data.columns import rows_by_label
from statsel.data.design import EMPTY_SUBSET
from statsel.data.frames import Frame
from statsel.data.parts import Parts
from statsel.data.sample import ArraySample, Chunk, Sample, hash_rows
from statsel.data.scale import Scale
from statsel.data.stream_design import StreamDesign, StreamLayout, refuse_in_parts
from statsel.errors import StatselError
from statsel.persistence.pickling import Picklable
from statsel.progress import progress

T = TypeVar("T")

LINE_CELLS, JOINT_CELLS = 2**15, 2**20  # about the most cells that a group counts into, for one variable and several
PASS_CELLS = 2**23  # the cells of all the groups in one pass, which bounds what a task returns

_ANSWERS: ContextVar[list[Any] | None] = ContextVar("answers", default=None)
"""While `Stream.each` works on a group: the counts that it has asked for so far, to be given again in turn."""


class _Job(NamedTuple):
    """One group's share of a pass."""

    scales: tuple[Scale, ...]
    counter: Callable[[Chunk], Any]
    merge: Callable[[Any, Any], Any]


class _Tally(Enum):
    """A key beside the groups' levels, under which a pass counts their rows."""

    ROWS = 0


class _Unanswered(BaseException):
    """Suspends a group's work until the next pass. No handler of errors may catch it."""

    def __init__(self, job: _Job) -> None:
        self.job = job


@dataclass(frozen=True, eq=False)
class Stream(Picklable):
    """A table in parts, a recipe for its rows, and their layout. A Dask graph may hold the user's lambdas."""

    parts: Parts
    recipe: StreamDesign
    layout: StreamLayout

    @classmethod
    def open(cls, parts: Parts, recipe: StreamDesign) -> "Stream":
        """Find the layout, in one pass unless it is known."""
        plain = not recipe.subset and not recipe.formula.groups and all(term.column for term in recipe.formula.left)
        if plain and parts.float_rows is not None:
            return cls(parts, recipe, StreamLayout.of_floats(parts.float_rows))
        layout = parts.reduce(recipe.columns, partial(StreamLayout.find, recipe), StreamLayout.__add__)
        if recipe.subset and not layout.rows.total() + layout.unlabelled:
            raise StatselError(EMPTY_SUBSET)
        return cls(parts, recipe, layout)

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the variables."""
        return tuple(term.name for term in self.recipe.formula.left)

    @cached_property
    def scales(self) -> dict[Any, tuple[Scale, ...]]:
        """The variables' scales in each group. Without groups, the one key is None."""
        return {level: self.layout.scales(level, self.names) for level in self.layout.levels()}

    @cached_property
    def hashes(self) -> dict[Any, int]:
        """The sum of each group's row hashes, all found in one pass."""
        return self.run({level: _Job(scales, hash_rows, int.__add__) for level, scales in self.scales.items()})

    def run(self, jobs: Mapping[Any, _Job]) -> dict[Any, Any]:
        """Do the jobs of several groups in one pass."""
        merges = {level: job.merge for level, job in jobs.items()} | {_Tally.ROWS: int.__add__}
        counts = self.parts.reduce(self.recipe.columns, partial(_count, self.recipe, jobs), partial(_merge, merges))
        if counts.pop(_Tally.ROWS) != sum(self.layout.rows[level] for level in jobs):
            raise StatselError(
                "The data have other rows than when the model was made. Make the model again, from files that do not "
                "change meanwhile or from a persist()ed frame."
            )
        return dict(counts)

    def each(self, work: Callable[[Any], T], label: str) -> dict[Any, T]:
        """Return what `work` makes of each group's level, with the passes over the rows shared among the groups.

        `work` runs until it asks for counts that are not known yet. One pass then answers all the groups that
        wait, and each starts again with the answers so far. So `work` must ask the same things every time.
        """
        finished = (pair for levels in self._batches() for pair in self._in_step(work, levels))
        outcomes = dict(progress(finished, label, len(self.scales)))
        return {level: outcomes[level] for level in self.scales}

    def _in_step(self, work: Callable[[Any], T], levels: list[Any]) -> Iterator[tuple[Any, T]]:
        answers: dict[Any, list[Any]] = {level: [] for level in levels}
        while answers:
            jobs = {}
            for level, known in answers.items():
                try:
                    yield level, _answered(work, level, known)
                except _Unanswered as unanswered:
                    jobs[level] = unanswered.job
            counts = self.run(jobs) if jobs else {}
            answers = {level: [*answers[level], counts[level]] for level in jobs}

    def _batches(self) -> Iterator[list[Any]]:
        most = LINE_CELLS if len(self.names) == 1 else JOINT_CELLS
        levels: list[Any] = []
        cells = 0
        for level in self.scales:
            levels.append(level)
            rows = self.layout.rows[level]
            if (cells := cells + (rows * len(self.names) if rows <= LINE_CELLS else most)) >= PASS_CELLS:
                yield levels
                levels, cells = [], 0
        yield levels


def _answered(work: Callable[[Any], T], level: Any, answers: list[Any]) -> T:
    token = _ANSWERS.set(deepcopy(answers))
    try:
        return work(level)
    finally:
        _ANSWERS.reset(token)


class StreamSample(Sample):
    """One group's rows in a stream."""

    def __init__(self, stream: Stream, level: Any = None) -> None:
        self.stream, self.level = stream, level
        self.names, self.scales = stream.names, stream.scales[level]

    @property
    def rows(self) -> int:
        return self.stream.layout.rows[self.level]

    def reduce(self, count: Callable[[Chunk], T], merge: Callable[[T, T], T]) -> T:
        job, answers = _Job(self.scales, count, merge), _ANSWERS.get()
        if answers == []:
            raise _Unanswered(job)
        answer: T = answers.pop(0) if answers else self.stream.run({self.level: job})[self.level]
        return answer

    def labelled(self, labels: Ints) -> Sample:
        raise refuse_in_parts("folds")

    def _hash_total(self) -> int:
        return self.stream.hashes[self.level]


def _count(recipe: StreamDesign, jobs: Mapping[Any, _Job], frame: Frame) -> dict[Any, Any]:
    """Do each job on its group's rows of one block."""
    block = recipe.read(frame)
    labels = block.labels()
    members: list[Any] = rows_by_label(labels) if block.groups else [slice(None)]
    names = tuple(term.name for term in recipe.formula.left)
    variables = [_bare(series) for series in block.variables]
    counts: dict[Any, Any] = {_Tally.ROWS: 0}
    for level, rows in zip(labels.levels, members, strict=True):
        if (job := jobs.get(level)) is not None:
            columns = tuple(_numbers(*each, rows) for each in zip(variables, job.scales, names, strict=True))
            weights, repeats = (None if values is None else values[rows] for values in block.weights)
            chunks = ArraySample(names, job.scales, columns, weights, repeats).chunks()
            counts[_Tally.ROWS] += len(columns[0])
            counts[level] = reduce(job.merge, map(job.counter, chunks))
    return counts


def _bare(series: pd.Series) -> Any:
    """Return a column as an array where that loses nothing, since those are far quicker to take rows of."""
    if series.dtype.kind == "f" and not isinstance(series.dtype, np.dtype):
        return series.to_numpy(float, na_value=np.nan)
    return series.to_numpy() if isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiub" else series.array


def _numbers(values: Any, scale: Scale, name: str, rows: Any) -> Array:
    chosen: Array = values[rows]
    return chosen if scale.plain and isinstance(chosen, np.ndarray) else scale.to_number(chosen, repr(name))


def _merge(merges: Mapping[Any, Callable[[Any, Any], Any]], one: dict[Any, Any], other: dict[Any, Any]) -> Any:
    return one | other | {level: merges[level](one[level], other[level]) for level in one.keys() & other.keys()}
