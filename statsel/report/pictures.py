"""Figures as SVG, PDF or PNG. Ours look the same whatever the caller's Matplotlib settings, and leave those alone."""

import io
import math
import threading
import warnings
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Literal

import matplotlib
from matplotlib.artist import Artist
from matplotlib.category import StrCategoryLocator
from matplotlib.collections import Collection, QuadMesh
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator
from matplotlib.transforms import Bbox

from statsel.errors import StatselError
from statsel.report import fonts
from statsel.report.axes import ACROSS
from statsel.report.document import Figure, OwnFigure
from statsel.report.text import plain, shorten, wrap

Form = Literal["svg", "pdf", "png"]

LONGEST_LINE = 110  # characters across a figure
LONGEST_TICKS = {"x": 28, "y": 44}  # a longer name would leave the axes too little room
MOST_SHAPES = 1_500  # a collection of more becomes pixels, which bounds the file's size
LEGEND_SLACK = 4  # pixels of a legend's empty border, which a curve may cross
LEGEND_TITLE = 16  # characters in a line, beside the axes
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
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_SETTINGS = threading.Lock()  # Matplotlib's settings belong to the whole process


@dataclass(frozen=True)
class Picture:
    """A drawn figure, and all the `text` in it."""

    content: bytes
    text: str


def draw(figure: Figure | OwnFigure, form: Form) -> Picture:
    """Return `figure` as the bytes of a file."""
    with _SETTINGS, matplotlib.rc_context(), warnings.catch_warnings():
        if isinstance(figure, OwnFigure):
            return Picture(_as_it_stands(figure, form), "")
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")  # said once, later
        warnings.filterwarnings("ignore", 'Creating legend with loc="best"')  # goes by the clock, so by the load
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        canvas = Canvas(figsize=figure.size, layout="constrained")
        figure.draw(canvas)
        _tidy_ticks(canvas)
        text = _tidy_text(canvas)
        _clear_legends(canvas)
        for shapes in _crowded(canvas):
            shapes.set_rasterized(True)
        return Picture(_saved(canvas, form), text)


def _as_it_stands(figure: OwnFigure, form: Form) -> bytes:
    """Return the analyst's figure, with its letters as outlines so that its fonts travel, and leave it as it was."""
    matplotlib.rcParams.update({"svg.fonttype": "path", "svg.hashsalt": _STYLE["svg.hashsalt"]})
    with ExitStack() as undo:
        for name in (axis.label for ax in figure.canvas.axes for axis in (ax.xaxis, ax.yaxis)):
            if name.get_text() in figure.labels:
                undo.callback(name.set, text=name.get_text(), parse_math=name.get_parse_math())
                name.set(text=plain(figure.labels[name.get_text()]), parse_math=False)
        for shapes in _crowded(figure.canvas):
            undo.callback(shapes.set_rasterized, shapes.get_rasterized())
            shapes.set_rasterized(True)
        try:
            return _saved(figure.canvas, form, bbox_inches="tight")
        except (ValueError, RuntimeError) as error:
            raise StatselError(
                f"Matplotlib could not draw your figure {figure.caption!r:.60}: {error} Check it with its savefig()."
            ) from error


def _saved(canvas: Canvas, form: Form, **options: Any) -> bytes:
    buffer = io.BytesIO()
    canvas.savefig(buffer, format=form, dpi=DPI, metadata=_UNDATED[form], **options)
    return buffer.getvalue()


def _tidy_ticks(canvas: Canvas) -> None:
    """Keep names at ticks short and printable. An axis writes its labels anew at each drawing, so it must be told."""
    for side, axis in (pair for ax in canvas.axes for pair in (("x", ax.xaxis), ("y", ax.yaxis))):
        if isinstance(axis.get_major_locator(), FixedLocator | StrCategoryLocator):
            names = [label.get_text() for label in axis.get_majorticklabels()]
            tidy = [shorten(plain(name), LONGEST_TICKS[side]) for name in names]
            if tidy != names and not any(r"\mathdefault" in name for name in names):
                axis.set_ticks(axis.get_majorticklocs(), tidy, parse_math=False)
            if side == "y" and (taken := max(map(len, tidy), default=0) - LONGEST_TICKS["x"]) > 0:
                below = axis.axes.xaxis.label  # which now has less room
                below.set_text("\n".join(wrap(below.get_text().replace("\n", " "), ACROSS - taken)))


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


def _clear_legends(canvas: Canvas) -> None:
    """Move a legend beside its axes if Matplotlib found no place for it that is free of curves."""
    legends = [(ax, box) for ax in canvas.axes if (box := ax.get_legend())]
    if legends:
        canvas.draw_without_rendering()
    for ax, box in legends:
        area = Bbox.intersection(box.get_window_extent().padded(-LEGEND_SLACK), ax.bbox)
        curves = (
            line.get_transform().transform_path(line.get_path()) for line in ax.lines if line.get_linestyle() != "None"
        )
        if area and any(len(curve) > 2 and curve.intersects_bbox(area, filled=False) for curve in curves):
            box.set(loc="upper left", bbox_to_anchor=(1, 1))
            box.get_title().set_text("\n".join(wrap(box.get_title().get_text(), LEGEND_TITLE)))


def _crowded(canvas: Canvas) -> list[Artist]:
    return [artist for artist in canvas.findobj() if _count_shapes(artist) > MOST_SHAPES]


def _count_shapes(artist: Artist) -> float:
    if isinstance(artist, QuadMesh):
        return math.inf  # as shapes, its cells would show seams
    if isinstance(artist, Collection):
        return max(len(artist.get_paths()), len(artist.get_offsets()))  # type: ignore[arg-type]
    marked = isinstance(artist, Line2D) and artist.get_marker() not in ("None", "none", "")
    return len(artist.get_xdata()) if marked else 1  # type: ignore[attr-defined]
