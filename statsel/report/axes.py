"""What every plot needs: axes to draw on, and labels that stay text."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from statsel.report.text import plain, shorten, wrap

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAIN, FAINT, ACCENT = "#1f5f9e", "#d5d9de", "#c0492c"
ACROSS, UPRIGHT = 50, 36  # characters in a line along each axis
LONGEST_NAME = 36  # characters in a legend


def axes_or_new(ax: "Axes | None") -> "Axes":
    """Return `ax`, or the axes of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(6.4, 3.8), layout="constrained")[1]


def line_style(given: Mapping[str, Any], **defaults: Any) -> dict[str, Any]:
    """Return the caller's options for a line over `defaults`, with short names such as `ls` written out."""
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.lines import Line2D

    return defaults | normalize_kwargs(dict(given), Line2D)


def label(ax: "Axes", x: str, y: str) -> None:
    """Name the axes, with no mathematics read into the names, and drop the box around them."""
    ax.set_xlabel(_lines(x, ACROSS), parse_math=False)
    ax.set_ylabel(_lines(y, UPRIGHT), parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)


def _lines(name: str, columns: int) -> str:
    return "\n".join(wrap(shorten(plain(name), 2 * columns), columns))


def legend(ax: "Axes", names: list[str] | None = None, title: str | None = None) -> None:
    """Add a legend of plain text. `names` label the lines in order, and may start with an underscore."""
    box = (
        ax.legend(frameon=False, title=title)
        if names is None
        else ax.legend(ax.lines[-len(names) :], names, frameon=False, title=title)
    )
    for text in (*box.get_texts(), box.get_title()):
        text.set(text=shorten(plain(text.get_text()), LONGEST_NAME), parse_math=False)
