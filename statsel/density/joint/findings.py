"""What the counts of several variables show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from statsel.arrays import Floats
from statsel.binning.univariate import UnivariateData
from statsel.data.findings import Finding
from statsel.density.joint.data import JointData
from statsel.errors import TooLittleData
from statsel.recording.axis import Axis
from statsel.recording.findings import Ties

COLLINEAR = 1e-10  # the least variance of a combination of standardised columns; float32 leaves about 1e-14
NEARLY_COLLINEAR = 1e-3


@dataclass(frozen=True)
class Collinear(Finding):
    """Columns of which one is nearly a linear function of the others."""

    names: str

    def __str__(self) -> str:
        return (
            f"The columns {self.names} are nearly collinear, so the density is a thin ridge. Consider leaving one out."
        )


@dataclass(frozen=True)
class FarRows(Finding):
    """Rows that are far outliers in some columns."""

    count: int
    names: str

    def __str__(self) -> str:
        return (
            f"{self.count:,} {'row is a far outlier' if self.count == 1 else 'rows are far outliers'} in {self.names}. "
            "Outliers keep their share, but do not set the smoothing; check them for typos."
        )


def check_collinearity(axes: Sequence[Axis], points: Floats) -> list[Finding]:
    """Refuse columns of which one is a linear function of the others, and return a note if one nearly is."""
    if points.shape[1] <= len(axes) + 1:
        raise TooLittleData(
            f"A joint density of {len(axes)} variables needs at least {len(axes) + 2} distinct rows, "
            f"and there are {points.shape[1]}. Supply more data, or fewer variables."
        )
    centred = points - points.mean(axis=1, keepdims=True)
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), np.finfo(float).tiny)
    variances, directions = np.linalg.eigh(centred @ centred.T)
    if variances[0] > NEARLY_COLLINEAR:
        return []
    exact = variances[0] < COLLINEAR
    involved = np.abs(directions[:, 0]) > (1e-4 if exact else 0.1)
    names = ", ".join(repr(axis.name) for axis, used in zip(axes, involved, strict=True) if used)
    if exact:
        raise TooLittleData(f"The columns {names} are collinear, so they have no joint density. Leave one of them out.")
    return [Collinear(names)]


def describe_axis(line: UnivariateData, resolution: float) -> list[Finding]:
    """Return notes on one variable's rounding, point masses and unit."""
    name, scale, notes = line.axis.name, line.axis.scale, []
    if line.resolution:
        notes.append(f"{name} is rounded to {scale.describe_length(line.resolution)}; nothing finer is estimated.")
    elif resolution and not line.atoms.size:
        notes.append(
            f"{name} repeats values about {scale.describe_length(resolution)} apart; nothing finer is estimated."
        )
    if line.atoms.size:
        largest = int(line.atom_shares.argmax())
        notes.append(
            f"{name} has a point mass at {scale.describe(line.atoms[largest], line.spread)}"
            f"{f' and {len(line.atoms) - 1} more' * (len(line.atoms) > 1)}. A joint density can only draw that as a "
            "narrow ridge; consider fitting those rows apart."
        )
    return [
        Ties(note)
        for note in notes + ([f"{name} holds {scale.kind}s, so it is measured in days."] if scale.density_unit else [])
    ]


def describe_far(binned: JointData) -> list[Finding]:
    """Return the far outliers, if there are any."""
    names = ", ".join(grid.axis.name for grid in binned.axis_grids if grid.extent != grid.span)
    return [FarRows(round(binned.count[binned.far].sum()), names)] if binned.far.any() else []
