"""The parts of a document. Results arrange their numbers in these; templates format them.

Every string here is plain text, never markup, and may hold a user's words.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas


@dataclass(frozen=True)
class Facts:
    """Labelled values, set in two columns like the head of a statsmodels summary."""

    title: str
    items: Sequence[tuple[str, Any]]


@dataclass(frozen=True)
class Table:
    """Rows of raw values under a header. The first column names the rows.

    Past `shown` rows, the rest are left out of print and folded away in HTML. `omitted` counts further rows
    that were never put in `rows`.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""
    shown: int | None = None
    omitted: int = 0


def explained(title: str, items: Sequence[tuple[str, Any]], meanings: Mapping[str, str], note: str = "") -> Table:
    """Return labelled values with a line on each, as the appendix shows them."""
    return Table(title, ["", "value", "meaning"], [[name, value, meanings[name]] for name, value in items], note)


@dataclass(frozen=True)
class Figure:
    """A picture that `draw` paints on an empty Matplotlib figure of `size` inches."""

    draw: Callable[["Canvas"], object]
    caption: str
    alt: str
    size: tuple[float, float] = (6.4, 3.1)


@dataclass(frozen=True)
class OwnFigure:
    """A figure that the analyst drew. It is shown as it stands, but for axes that bear a name in `labels`."""

    canvas: "Canvas"
    caption: str
    labels: Mapping[str, str]

    @property
    def alt(self) -> str:
        """What a reader who cannot see the figure is told."""
        return self.caption or "A figure by the author."

    @property
    def size(self) -> tuple[float, float]:
        """The width and the height in inches."""
        width, height = self.canvas.get_size_inches()
        return float(width), float(height)


Block = Facts | Table | Figure | OwnFigure | str


@dataclass(frozen=True)
class Provenance:
    """What a reader needs to repeat a fit."""

    call: str
    seed: str
    data_hash: str


@dataclass(frozen=True)
class Section:
    """All that a report says of one result, in the order that it is printed. `diagnostics` go to the appendix."""

    title: str
    findings: Sequence[str]
    data: Facts
    notes: Sequence[str]
    figures: Sequence[Figure]
    tables: Sequence[Facts | Table]
    diagnostics: Sequence[Facts | Table | Figure | str]
    methods: str
    references: Sequence[str]
    provenance: Provenance
