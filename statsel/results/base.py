"""The interface of every result."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

from statsel.persistence.pickling import Picklable
from statsel.report.document import Section

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from statsel.report.summary import Summary


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Picklable, ABC):
    """An immutable record of one fit.

    Attributes
    ----------
    model
        The model that was fitted.
    nobs, n_dropped
        The rows used, and the rows dropped for a missing value.
    notes
        Plain sentences on what was found in the data or decided about them.
    call, seed
        The call that made the result and its seed, as a report prints them.
    """

    model: Any
    nobs: Any
    n_dropped: Any
    notes: tuple[str, ...]
    call: str
    seed: str

    @property
    @abstractmethod
    def params(self) -> "pd.Series":
        """The estimates, or the tuning that was selected."""

    @abstractmethod
    def summary(self) -> "Summary":
        """Return the tables and notes, which print as text and show as HTML in a notebook."""

    @abstractmethod
    def plot(self, ax: "Axes | None" = None) -> Any:
        """Draw the result on `ax`, or on a new figure, and return the axes."""

    @abstractmethod
    def to_document(self) -> Section:
        """Return this result's section of a report."""

    def _labelled_document(self, labels: Mapping[str, str]) -> Section:
        from statsel.results.labels import labelled

        return labelled(self, labels).to_document()

    def save(self, path: str | PathLike[str], *, data: bool = True) -> None:
        """Write the result to a file that `statsel.load` reads.

        Parameters
        ----------
        path
            The file's name. An older file is replaced only once the new one is complete.
        data
            Whether to keep the rows. Without them the file is small, and whatever needs a new fit is refused.
        """
        from statsel.persistence.container import save

        save(self, path, data=data)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.call}>"

    def _repr_html_(self) -> str:
        return self.summary().as_html()
