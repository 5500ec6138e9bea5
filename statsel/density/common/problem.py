"""Data that have been read and checked, and are ready to be fitted."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import pandas as pd

from statsel import limits
from statsel.arrays import Array, Ints
from statsel.binning.base import BinnedData
from statsel.binning.count import is_discrete
from statsel.data.columns import Column, holds_labels, numeric_column
from statsel.data.design import Design
from statsel.data.formula import Formula, Term
from statsel.data.sample import ArraySample, Sample
from statsel.density.common.settings import Settings
from statsel.errors import present
from statsel.persistence.pickling import LIVE, Picklable
from statsel.results.base import Result
from statsel.selection.family import Family
from statsel.selection.loop import Choice, Fit

if TYPE_CHECKING:
    from statsel.density.common.result import SelectionResult


class RowWeights(NamedTuple):
    """Sampling weights and frequency weights, one per row."""

    weights: Array | None = None
    repeats: Array | None = None

    def take(self, rows: Ints) -> "RowWeights":
        """Return the weights of the chosen rows."""
        return RowWeights(*(None if values is None else values[rows] for values in self))


def sample_of(columns: Sequence[Column], weights: RowWeights) -> ArraySample:
    """Return the sample of some columns."""
    names, values, scales = zip(*((column.name, column.values, column.scale) for column in columns), strict=True)
    return ArraySample(names, scales, values, *weights)


class Problem(Picklable, ABC):
    """What a model's `fit` solves: one kind of model, or one for each group."""

    @property
    @abstractmethod
    def rows(self) -> int:
        """The number of rows given, missing ones included."""

    @abstractmethod
    def solve(self, fit: Fit) -> Result:
        """Select an estimate."""


@dataclass(frozen=True, eq=False)
class ModelProblem(Problem):
    """The input of one kind of model. Its fields are all that is saved; whatever is counted from them is cached."""

    settings: Settings
    sample: Sample | None = field(metadata=LIVE)

    MOST_VARIABLES: ClassVar[int] = limits.DIMENSIONS

    @classmethod
    def settled(cls, design: Design) -> Design:
        """Return the design, with whatever its formula leaves to the data decided."""
        return design

    @classmethod
    def shared(cls, design: Design, settings: Settings) -> Settings:
        """Return the settings of each group. Groups were recorded alike, so all the rows say what is discrete."""
        if settings.discrete is not None or any(term.function == "Surv" for term in design.formula.left):
            return settings
        series = [design.values(term) for term in design.formula.left]
        if any(map(holds_labels, series)):
            return settings
        columns = [numeric_column(each, term.name) for each, term in zip(series, design.formula.left, strict=True)]
        axes = settings.axes([column.name for column in columns], [column.scale for column in columns])
        samples = [sample_of([column], RowWeights()) for column in columns]
        return replace(settings, discrete=list(map(is_discrete, samples, axes)))

    @classmethod
    def read(cls, design: Design) -> dict[Term, pd.Series]:
        """Return the values of the formula's terms, before the rows are split into groups."""
        return {term: design.values(term) for term in (*design.formula.left, *design.formula.right)}

    @classmethod
    def of(cls, formula: Formula, values: Mapping[Term, pd.Series], weights: RowWeights, settings: Settings) -> Self:
        """Return the problem of what `read` gave, for all the rows or those of one group."""
        columns = [numeric_column(values[term], term.name) for term in formula.left]
        return cls(settings, sample_of(columns, weights)).checked()

    def checked(self) -> Self:
        """Count the rows now, so that bad families or data are refused when the model is made."""
        _ = self.families, self.binned
        return self

    @property
    def rows(self) -> int:
        return present(self.sample).rows

    @property
    @abstractmethod
    def binned(self) -> BinnedData:
        """The counts on which the families are scored."""

    @property
    @abstractmethod
    def families(self) -> Sequence[Family]:
        """This model's versions of the user's families."""

    @abstractmethod
    def solve(self, fit: Fit) -> "SelectionResult": ...


def result_fields(fit: Fit, binned: BinnedData, choice: Choice) -> dict[str, Any]:
    """Return the fields that the result of every kind of model has."""
    return fit.record | {
        "nobs": binned.nobs,
        "n_dropped": binned.n_dropped,
        "notes": binned.notes + choice.selection.notes,
        "selection": choice.selection,
        "requests": choice.requests,
        "fold_seed": fit.seed,
        "size": binned.n_eff,
    }
