"""What a criterion needs to know of a family's candidates.

A family turns a binned sample into a `Path` of H candidates. Weights of shape (S, K) describe S subsamples of its K
cells, as shares of the whole. r(T, E) is the contrast of the candidate trained on T, averaged over E.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Array, Bools, Floats, Ints
from statsel.binning.base import BinnedData

if TYPE_CHECKING:
    from statsel.selection.diagnostics.evaluations import KernelValues, PointEvaluations

DEFAULT_FACTOR = 1.25  # on the optimal penalty in a bare fit; found by benchmarks/constants.py


class Path(ABC):
    """Candidates that can be fitted again on any subsample, which is all that resampling needs.

    Attributes
    ----------
    family
        The family's name in the table of candidates.
    tuning
        The table's other columns, such as "bandwidth", each with one entry per candidate.
    """

    binned: BinnedData
    family: str
    tuning: dict[str, Array]

    def __len__(self) -> int:
        return len(next(iter(self.tuning.values())))

    @property
    @abstractmethod
    def empirical_risk(self) -> Floats:
        """r(all, all) for each candidate."""

    @property
    @abstractmethod
    def own_penalty(self) -> Floats:
        """The penalty that a bare `fit()` adds. If candidates come from a search, it pays for the search."""

    @abstractmethod
    def split_risks(self, held_out: Floats) -> tuple[Floats, Floats]:
        """Return r(T, E) and r(T, T), each (S, H), where E is held out and T is the rest. Searches see only T."""

    @abstractmethod
    def estimate(self, index: int) -> Any:
        """Return one candidate, fitted to all the data, as a density made of plain arrays."""

    @abstractmethod
    def describe(self, index: int) -> str:
        """Return one candidate in plain words, such as "a histogram with 8 equal cells"."""

    @property
    def searched_variance(self) -> Floats | None:
        """If candidates win a search under a growing penalty, the shape of that penalty, for the slope heuristic."""
        return None

    @property
    def slow(self) -> bool:
        """Whether a refit takes so long that the diagnostics should do without."""
        return False

    def contrasts(self, cells: Ints | slice) -> Floats | None:
        """Return each candidate's contrast at an observation in each of `cells`, up to a constant, if it can."""
        return None

    def stretch(self, index: int) -> int:
        """Return 1 or -1 if this winner calls for finer or coarser candidates that the family can supply."""
        return 0

    @property
    def admissible(self) -> Bools:
        """Which candidates agree with the data. The others cannot win, so at least one must."""
        return np.ones(len(self), bool)

    def remarks(self, index: int, criterion: Floats) -> list[str]:
        """Return notes on this winner, given the criterion of all the path's candidates."""
        return []


class LinearPath(Path):
    """Fixed linear estimators, the weighted mean of K(x, Xᵢ), for which every criterion has a closed form.

    With A(x, y) = ∫ K(z, x) K(z, y) dz, the sums k(E, T) and a(E, T) run over pairs, weighted by both shares.
    """

    @abstractmethod
    def features(self, weights: Floats) -> Array:
        """Return a summary of each subsample that is linear in its weights and enough for `pair`."""

    @abstractmethod
    def pair(self, first: Array, second: Array) -> tuple[Floats, Floats]:
        """Return k and a between subsamples given by their features, row by row, each of shape (S, H)."""

    @property
    @abstractmethod
    def diagonal(self) -> tuple[Floats, Floats]:
        """The parts of k and a that pair an observation with itself: Σ K(Xᵢ, Xᵢ)/n² and Σ A(Xᵢ, Xᵢ)/n²."""

    @abstractmethod
    def against(self, other: "LinearPath", index: int) -> tuple[Floats, Floats]:
        """Return each candidate's inner product with one of `other`'s, and the diagonal part of that product."""

    @property
    def terms_at_points(self) -> int | None:
        """The numbers that `at_points` needs for each point, or None if the kernels cannot be read there."""
        return None

    def at_points(self, at: "PointEvaluations", which: Ints) -> "KernelValues":
        """Return the kernels of the chosen candidates at pairs of observations."""
        raise NotImplementedError

    def across(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return k and a between every two of S disjoint subsamples, each (H, S, S) with a zero diagonal."""
        features = self.features(weights)
        table = np.zeros((2, len(self), len(features), len(features)))
        for i in range(1, len(features)):
            sums = self.pair(np.broadcast_to(features[i], features[:i].shape), features[:i])
            table[..., i, :i] = table[..., :i, i] = np.transpose(sums, (0, 2, 1))
        return table[0], table[1]

    @cached_property
    def whole(self) -> Array:
        """The features of all the data."""
        return self.features(self.binned.weight[None])

    @cached_property
    def sums(self) -> tuple[Floats, Floats]:
        """k and a over all pairs."""
        k, a = self.pair(self.whole, self.whole)
        return k[0], a[0]

    @property
    def empirical_risk(self) -> Floats:
        k, a = self.sums
        return a - 2 * k

    @property
    def own_penalty(self) -> Floats:
        return 2 * DEFAULT_FACTOR * self.diagonal[0]

    def split_risks(self, held_out: Floats) -> tuple[Floats, Floats]:
        test_share = held_out.sum(axis=1, keepdims=True)
        train_share = 1 - test_share
        test = self.features(held_out)
        train = self.whole - test
        k_train, a_train = self.pair(train, train)
        k_across = self.pair(test, train)[0]
        return (a_train / train_share - 2 * k_across / test_share) / train_share, (
            a_train - 2 * k_train
        ) / train_share**2


def ends_note(what: str, values: Array, index: int, *, given: bool, least: float = -np.inf) -> list[str]:
    """Return a note if the winner's tuning is the largest of `values`, or the smallest and above `least`."""
    if len(values) < 2 or values.min() < values[index] < values.max() or values[index] <= least:
        return []
    end, wider = ("largest", "larger") if values[index] == values.max() else ("smallest", "smaller")
    remedy = (
        f"Add {wider} ones to be sure of the choice."
        if given
        else "This family may not suit the data; compare family='auto'."
    )
    return [f"The selected {what} is the {end} tried, at the end of its range. {remedy}"]
