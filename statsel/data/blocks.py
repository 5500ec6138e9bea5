"""What every table that is read a block of rows at a time can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from statsel.data.frames import Frame, InParts
from statsel.errors import StatselError

T = TypeVar("T")

BLOCK_ROWS = 2**20  # a formula is applied to this many rows at once, which bounds its temporaries


class Parts(InParts, ABC):
    """A table that need not fit in memory."""

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """The names of the columns."""

    @property
    def index_names(self) -> list[str]:
        """The columns that hold a stored index. They are not among the `names`, but a formula may name them."""
        return []

    @property
    def float_rows(self) -> int | None:
        """The number of rows, if it is known without reading and every column holds floats."""
        return None

    @abstractmethod
    def reduce(self, columns: Sequence[str], count: Callable[[Frame], T], merge: Callable[[T, T], T]) -> T:
        """Apply `count` to every block of rows of `columns`, and `merge` the outcomes."""

    def with_column(self, name: str, values: Any) -> "Parts":
        """Return the table with the values of the option `name` as a column of that name."""
        raise StatselError(f"With data that are read in parts, {name.strip('<>')} must name one of their columns.")
