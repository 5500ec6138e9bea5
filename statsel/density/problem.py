"""What the kinds of density model share: data ready to be fitted, and the loop that selects."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from statsel.arrays import Array, Ints
from statsel.criteria.paths import Path
from statsel.criteria.resampling import Splits, draw_splits
from statsel.criteria.scheme import Scheme
from statsel.criteria.selection import Selection, select
from statsel.data.sample import Sample
from statsel.families.base import Family, Request
from statsel.results.base import Result
from statsel.results.storable import present
from statsel.tally.base import Tally
from statsel.tally.folds import labelled_folds

MOST_STRETCHES = 6


class RowWeights(NamedTuple):
    """Sampling weights and frequency weights, one per row."""

    weights: Array | None = None
    repeats: Array | None = None

    def take(self, rows: Ints) -> "RowWeights":
        """Return the weights of the chosen rows."""
        return RowWeights(*(None if values is None else values[rows] for values in self))


@dataclass(frozen=True, eq=False)
class Fit:
    """One call of `fit`. `labels` are the user's folds, and `record` holds the fields that every result has."""

    scheme: Scheme
    labels: Ints | None
    seed: int
    record: dict[str, Any]


class Problem(ABC):
    """Data that have been read and checked, for one kind of model. Subclasses are storable dataclasses."""

    @property
    @abstractmethod
    def rows(self) -> int:
        """The number of rows given, missing ones included."""

    @abstractmethod
    def solve(self, fit: Fit) -> Result:
        """Select an estimate."""


class Choice(NamedTuple):
    """A selection, the paths that it scored, and the requests that would rebuild them."""

    selection: Selection
    paths: list[Path]
    requests: tuple[Request, ...]

    def estimate(self) -> Any:
        """Return the winner, fitted to all the data."""
        return self.paths[self.selection.owner].estimate(self.selection.index)


def splitter(fit: Fit, tally: Tally, sample: Sample | None) -> Callable[[], Splits]:
    """Return a function that gives the fit's splits of independent rows, the same on every call."""

    def draw() -> Splits:
        if fit.labels is None:
            return draw_splits(fit.scheme, tally, tally.generator(fit.seed))
        count, batches = labelled_folds(tally, present(sample).labelled(fit.labels))
        return Splits(batches, count, count - 1)

    return draw


def choose(families: Sequence[Family], tally: Tally, fit: Fit, draw: Callable[[], Splits]) -> Choice:
    """Select among all the families' candidates, extending a range while the winner is at its end."""
    requests = [Request(fit.scheme.needs_overfitting, 0, fit.seed)] * len(families)
    paths = [family.path(tally, request) for family, request in zip(families, requests, strict=True)]
    while True:
        selection = select(paths, fit.scheme, draw)
        owner, so_far = selection.owner, requests[selection.owner].stretch
        step = paths[owner].stretch(selection.index)
        if not step or step * so_far < 0 or abs(so_far) == MOST_STRETCHES:
            return Choice(selection, paths, tuple(requests))
        requests[owner] = replace(requests[owner], stretch=so_far + step)
        paths[owner] = families[owner].path(tally, requests[owner])
