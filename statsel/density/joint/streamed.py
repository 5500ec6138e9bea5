"""Categories in a table that is read in parts."""

from dataclasses import dataclass, field, replace
from functools import partial

import pandas as pd

from statsel import limits
from statsel.data.design import Design
from statsel.data.frames import Frame
from statsel.data.parts import Parts
from statsel.data.sample import Chunk, Sample
from statsel.data.stream import Stream
from statsel.data.stream_design import StreamDesign
from statsel.density.joint.categories import Categories, is_categorical
from statsel.errors import StatselError


class _HoldsLabels(StatselError):
    """Ends the first pass over a table, whose categories must be found first."""


@dataclass(frozen=True)
class CodedDesign(StreamDesign):
    """A recipe that gives the variables in `categories` by their numbers. `default` is as for `is_categorical`."""

    default: bool = True
    categories: dict[int, Categories] = field(default_factory=dict)

    def _variable(self, position: int, series: pd.Series, name: str) -> pd.Series:
        if position in self.categories:
            return pd.Series(self.categories[position].to_number(series), series.index)
        if not self.categories and is_categorical(series, default=self.default):
            raise _HoldsLabels
        return super()._variable(position, series, name)


def _labels(recipe: CodedDesign, frame: Frame) -> dict[int, pd.Series]:
    design = Design.of(recipe.formula, frame, recipe.subset)
    columns = enumerate(map(design.values, recipe.formula.left))
    return _joined({}, {at: series for at, series in columns if is_categorical(series, default=recipe.default)})


def _joined(one: dict[int, pd.Series], other: dict[int, pd.Series]) -> dict[int, pd.Series]:
    """Return the distinct labels of each variable, of which a few past the limit are enough to refuse it."""
    both = {at: pd.concat([one[at], other[at]]) for at in one.keys() & other.keys()}
    return {at: s.dropna().drop_duplicates()[: limits.CATEGORIES + 1] for at, s in (one | other | both).items()}


def open_table(parts: Parts, recipe: StreamDesign, *, default: bool) -> Stream:
    """Return the stream of a joint density. Categories, if there are any, cost one more pass."""
    coded = CodedDesign(**vars(recipe), default=default)
    try:
        return Stream.open(parts, coded)
    except _HoldsLabels:
        labels = parts.reduce(coded.columns, partial(_labels, coded), _joined)
    categories = {at: Categories.of(series, coded.formula.left[at].name) for at, series in labels.items()}
    return Stream.open(parts, replace(coded, categories=categories))


def _same(chunk: Chunk) -> Chunk:
    return chunk


def with_categories(sample: Sample, recipe: StreamDesign) -> Sample:
    """Return a stream's sample, with the scales of the variables that its recipe numbered."""
    if not isinstance(recipe, CodedDesign) or not recipe.categories:
        return sample
    view = sample.mapped(_same)
    view.scales = tuple(recipe.categories.get(at, scale) for at, scale in enumerate(sample.scales))
    return view
