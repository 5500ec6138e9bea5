"""Figures as SVG or PDF. They look the same whatever the caller's Matplotlib settings, and leave those alone."""

import io
import threading
import warnings
from dataclasses import dataclass
from typing import Any, Literal

import matplotlib
from matplotlib.category import StrCategoryLocator
from matplotlib.collections import Collection, QuadMesh
from matplotlib.figure import Figure as Canvas
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator

from statsel.report import fonts
from statsel.report.document import Figure
from statsel.report.text import plain, shorten

LONGEST_LINE = 110  # characters across a figure
LONGEST_TICK = 28  # a longer name would leave the axes too little room
MOST_SHAPES = 1_500  # a collection of more becomes pixels, which bounds the file's size
DPI = 200  # of such pixels

_STYLE: dict[Any, Any] = {
    "font.family": [fonts.BASE, "sans-serif"],
    "font.sans-serif": [fonts.BASE, "Verdana", "Arial"],  # for a browser that lacks the first
    "font.size": 9,
    "axes.linewidth": 0.6,
    "axes.titlesize": "medium",
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "svg.fonttype": "none",  # text stays text, in the reader's fonts
    "svg.hashsalt": "statsel",  # the same figure gives the same file
    "timezone": "UTC",  # rcdefaults leaves it alone; Matplotlib takes dates without a zone to be in UTC
}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_SETTINGS = threading.Lock()  # Matplotlib's settings belong to the whole process


@dataclass(frozen=True)
class Picture:
    """A drawn figure, and all the `text` in it."""

    content: bytes
    text: str


def draw(figure: Figure, form: Literal["svg", "pdf"]) -> Picture:
    """Return `figure` as the bytes of a file."""
    with _SETTINGS, matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")  # said once, later
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        canvas = Canvas(figsize=figure.size, layout="constrained")
        figure.draw(canvas)
        _tidy_ticks(canvas)
        text = _tidy_text(canvas)
        _bound_shapes(canvas)
        buffer = io.BytesIO()
        canvas.savefig(buffer, format=form, dpi=DPI, metadata=_UNDATED[form])
    return Picture(buffer.getvalue(), text)


def _tidy_ticks(canvas: Canvas) -> None:
    """Keep names at ticks short and printable. An axis writes its labels anew at each drawing, so it must be told."""
    for axis in (axis for ax in canvas.axes for axis in (ax.xaxis, ax.yaxis)):
        if isinstance(axis.get_major_locator(), FixedLocator | StrCategoryLocator):
            names = [label.get_text() for label in axis.get_majorticklabels()]
            tidy = [shorten(plain(name), LONGEST_TICK) for name in names]
            if tidy != names and not any(r"\mathdefault" in name for name in names):
                axis.set_ticks(axis.get_majorticklocs(), tidy, parse_math=False)


def _tidy_text(canvas: Canvas) -> str:
    """Make every label printable, in fonts that have its characters, and return them all."""
    labels = canvas.findobj(Text)
    for label in labels:
        label.set_text("\n".join(shorten(plain(line), LONGEST_LINE) for line in label.get_text().split("\n")))
    text = "".join(label.get_text() for label in labels)
    if extra := fonts.coverage(text).fonts:
        for label in labels:
            label.set_fontfamily([fonts.BASE, *extra, "sans-serif"])
    return text


def _bound_shapes(canvas: Canvas) -> None:
    for shapes in canvas.findobj(Collection):
        if isinstance(shapes, QuadMesh) or max(len(shapes.get_paths()), len(shapes.get_offsets())) > MOST_SHAPES:  # type: ignore[arg-type]
            shapes.set_rasterized(True)
