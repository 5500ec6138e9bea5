"""The sequential rejection principle."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from statsel import limits
from statsel.errors import StatselError


@dataclass(frozen=True, eq=False)
class Rejections(Set[Any]):
    """The set of hypotheses that a sequential procedure rejected, with the record of its steps.

    Attributes
    ----------
    hypotheses
        All the hypotheses, in the order given.
    steps
        For each step, the hypotheses that it added.
    """

    hypotheses: tuple[Any, ...]
    steps: list[list[Any]]

    @cached_property
    def rejected(self) -> frozenset[Any]:
        """The rejected hypotheses."""
        return frozenset(iter(self))

    @property
    def reject(self) -> pd.Series:
        """For each hypothesis, whether it was rejected."""
        rejected, index = self.rejected, pd.Index(self.hypotheses, tupleize_cols=False)
        return pd.Series([hypothesis in rejected for hypothesis in self.hypotheses], index, bool, "reject")

    @classmethod
    def _from_iterable(cls, labels: Iterable[Any]) -> frozenset[Any]:
        return frozenset(labels)

    def __contains__(self, hypothesis: object) -> bool:
        return hypothesis in self.rejected

    def __iter__(self) -> Iterator[Any]:
        return (hypothesis for step in self.steps for hypothesis in step)

    def __len__(self) -> int:
        return sum(map(len, self.steps))


def sequential_rejection(
    successor: Callable[[frozenset[Any]], Iterable[Any]], hypotheses: Iterable[Hashable]
) -> Rejections:
    """Start from no rejections, and add what `successor` rejects until nothing changes.

    The chance of any false rejection is at most α if the successor is monotone (what it rejects from a set, it
    rejects from any larger set that lacks it) and if, given exactly the false hypotheses, it rejects a true one with
    probability at most α (Goeman and Solari, 2010).

    Parameters
    ----------
    successor
        Takes the set of hypotheses rejected so far, and returns those to reject next. It may repeat earlier ones.
        It is not called once all are rejected.
    hypotheses
        Distinct labels.

    Examples
    --------
    Holm's procedure tests what is left at α over the number left:

    >>> p = {"a": 0.01, "b": 0.02, "c": 0.3}
    >>> sequential_rejection(lambda done: [h for h in p if p[h] <= 0.05 / (len(p) - len(done))], p).steps
    [['a'], ['b']]
    """
    if not callable(successor):
        raise StatselError(f"successor={successor!r:.60} is no function. Pass one that takes the rejected set.")
    labels = _labels(hypotheses, "hypotheses")
    place = {label: position for position, label in enumerate(labels)}
    if len(place) < len(labels):
        raise StatselError("hypotheses holds a label twice. Give each its own.")
    rejected: frozenset[Any] = frozenset()
    steps = []
    while len(rejected) < len(labels):
        added = set(_labels(successor(rejected), "The successor's answer")) - rejected
        if not added:
            break
        for stray in added - place.keys():
            raise StatselError(
                f"The successor rejected {stray!r:.60}, which is not among the hypotheses. Return labels."
            )
        steps.append([labels[position] for position in sorted(map(place.__getitem__, added))])
        rejected |= added
    return Rejections(labels, steps)


def _labels(given: Any, what: str) -> tuple[Any, ...]:
    if not pd.api.types.is_list_like(given):
        raise StatselError(f"{what} must be a collection of labels, but is {given!r:.60}. Use a list or a set.")
    if hasattr(given, "__len__"):
        limits.enforce(len(given), limits.HYPOTHESES, "hypotheses", "Test fewer at a time.")
    labels = tuple(given)
    if not all(map(pd.api.types.is_hashable, labels)):
        raise StatselError(f"{what} holds lists or arrays. Label hypotheses with numbers, text or tuples.")
    if pd.api.types.is_bool_dtype(getattr(given, "dtype", None)):
        raise StatselError(f"{what} is a mask of booleans. Use the labels that it marks, as in labels[mask].")
    return labels
