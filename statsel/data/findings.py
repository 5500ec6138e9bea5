"""What was found in the data, as records. `str` puts one into the words of a note; code reads only its type."""

from abc import ABC, abstractmethod
from dataclasses import dataclass


class Finding(ABC):
    """A fact about the data. Subclasses are frozen dataclasses."""

    @abstractmethod
    def __str__(self) -> str: ...


def _rows_were(count: int) -> str:
    return "1 row was" if count == 1 else f"{count:,} rows were"


@dataclass(frozen=True)
class Dropped(Finding):
    """Rows that lack something."""

    rows: int
    lacking: str = "value"

    def __str__(self) -> str:
        return f"{_rows_were(self.rows)} dropped for a missing {self.lacking}."


@dataclass(frozen=True)
class Weightless(Finding):
    """Rows with a weight of zero."""

    rows: int

    def __str__(self) -> str:
        return f"{_rows_were(self.rows)} left out for a weight of zero."


@dataclass(frozen=True)
class Weighting(Finding):
    """Sampling weights that make the rows count for fewer observations."""

    rows: float
    n_eff: float

    def __str__(self) -> str:
        worth = f"{self.n_eff:,.0f} equal observations" if self.n_eff >= 1.5 else "one observation"
        return f"With their weights, the {self.rows:,.0f} rows count as {worth}."


@dataclass(frozen=True)
class Constant(Finding):
    """A conditioning variable with one value."""

    name: str

    def __str__(self) -> str:
        return f"{self.name} is constant in these rows, so nothing is known of its effect."


@dataclass(frozen=True)
class RepeatedFarValue(Finding):
    """A value that many rows have, far from all the others."""

    name: str
    value: str
    rows: int
    share: float

    def __str__(self) -> str:
        return (
            f"{self.name} is {self.value} in {self.rows:,} rows ({self.share:.1%}), far from its other values. "
            "That was taken as a real value; if it is a code for a missing one, mark it as missing and fit again."
        )
