"""The one loop that selects, for every kind of model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from statsel.arrays import Ints
from statsel.binning.base import BinnedData
from statsel.binning.folds import labelled_folds
from statsel.data.sample import Sample
from statsel.errors import present
from statsel.selection.family import Family, PathOptions
from statsel.selection.paths import Path
from statsel.selection.resampling import Splits, draw_splits
from statsel.selection.scheme import Scheme
from statsel.selection.scoring import Selection, select

MOST_STRETCHES = 6


@dataclass(frozen=True, eq=False)
class Fit:
    """One call of `fit`. `labels` are the user's folds, and `record` holds the fields that every result has."""

    scheme: Scheme
    labels: Ints | None
    seed: int
    record: dict[str, Any]


class Choice(NamedTuple):
    """A selection, the paths that it scored, and the requests that would rebuild them."""

    selection: Selection
    paths: list[Path]
    requests: tuple[PathOptions, ...]

    def estimate(self) -> Any:
        """Return the winner, fitted to all the data."""
        return self.paths[self.selection.owner].estimate(self.selection.index)


def splitter(fit: Fit, binned: BinnedData, sample: Sample | None) -> Callable[[], Splits]:
    """Return a function that gives the fit's splits of independent rows, the same on every call."""

    def draw() -> Splits:
        if fit.labels is None:
            return draw_splits(fit.scheme, binned, binned.generator(fit.seed))
        count, batches = labelled_folds(binned, present(sample).labelled(fit.labels))
        return Splits(batches, count, count - 1)

    return draw


def choose(families: Sequence[Family], binned: BinnedData, fit: Fit, draw: Callable[[], Splits]) -> Choice:
    """Select among all the families' candidates, extending a range while the winner is at its end."""
    requests = [PathOptions(fit.scheme.needs_overfitting, 0, fit.seed)] * len(families)
    paths = [family.path(binned, request) for family, request in zip(families, requests, strict=True)]
    while True:
        selection = select(paths, fit.scheme, draw)
        owner, so_far = selection.owner, requests[selection.owner].stretch
        step = paths[owner].stretch(selection.index)
        if not step or step * so_far < 0 or abs(so_far) == MOST_STRETCHES:
            return Choice(selection, paths, tuple(requests))
        requests[owner] = replace(requests[owner], stretch=so_far + step)
        paths[owner] = families[owner].path(binned, requests[owner])
