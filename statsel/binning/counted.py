"""Cells with their sums, and what their ties were found to mean."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Array, Floats
from statsel.binning.cells import Cells
from statsel.data.values import DistinctValues
from statsel.recording.axis import Axis
from statsel.recording.lattice import Lattice

NO_ATOMS = DistinctValues(np.empty(0), np.empty((1, 0)))


@dataclass(frozen=True, eq=False)
class Counted:
    """`sums` are laid out as by `sum_by_cell`; `noise` is the factor by which repeated rows raise a cell's variance."""

    cells: Cells
    sums: Array
    notes: list[str]
    atoms: DistinctValues = NO_ATOMS
    lattice: Lattice | None = None
    resolution: float = 0.0
    noise: Floats | float = 1.0


def rounding_note(axis: Axis, unit: float) -> str:
    """Return the note on a recording unit."""
    how = "were declared rounded" if axis.resolution else "are rounded"
    return f"Values {how} to a resolution of {axis.scale.describe_length(unit)}; each was spread over its unit."


def heaping_note(axis: Axis, period: float) -> str:
    """Return the note on heaps."""
    return (
        f"Values heap at multiples of {axis.scale.describe_length(period)}, so all were treated as rounded to that. "
        "To keep finer detail, pass resolution=."
    )


def noise_notes(noise: Floats | float, counts: Floats) -> list[str]:
    """Return a note if the counts are noisier than those of independent rows."""
    factor = float((noise * counts).sum() / counts.sum())
    return (
        [
            f"Counts vary {factor:.1f} times as much as those of independent rows, as when rows are duplicated or "
            "values heap; the selection allows for that."
        ]
        if factor > 1
        else []
    )
