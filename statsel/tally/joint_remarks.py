"""Sentences on what a tally of several variables shows."""

from collections.abc import Sequence

import numpy as np

from statsel.arrays import Floats
from statsel.errors import TooLittleData
from statsel.tally.joint import JointTally
from statsel.tally.line import Axis, LineTally

COLLINEAR = 1e-10  # the least variance of a combination of standardised columns; float32 leaves about 1e-14
NEARLY_COLLINEAR = 1e-3


def check_collinearity(axes: Sequence[Axis], points: Floats) -> list[str]:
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
    return [f"The columns {names} are nearly collinear, so the density is a thin ridge. Consider leaving one out."]


def describe_axis(line: LineTally, grain: float) -> list[str]:
    """Return notes on one variable's rounding, point masses and unit."""
    name, scale, notes = line.axis.name, line.axis.scale, []
    if line.grain:
        notes.append(f"{name} is rounded to {scale.describe_length(line.grain)}; nothing finer is estimated.")
    elif grain and not line.atoms.size:
        notes.append(f"{name} repeats values about {scale.describe_length(grain)} apart; nothing finer is estimated.")
    if line.atoms.size:
        largest = int(line.atom_shares.argmax())
        notes.append(
            f"{name} has a point mass at {scale.describe(line.atoms[largest], line.spread)}"
            f"{f' and {len(line.atoms) - 1} more' * (len(line.atoms) > 1)}. A joint density can only draw that as a "
            "narrow ridge; consider fitting those rows apart."
        )
    return notes + [f"{name} holds {scale.kind}s, so it is measured in days."] * bool(scale.density_unit)


def describe_far(tally: JointTally) -> list[str]:
    """Return a note on far outliers, if there are any."""
    if not tally.far.any():
        return []
    names = ", ".join(ruler.axis.name for ruler in tally.rulers if ruler.extent != ruler.span)
    count = round(tally.count[tally.far].sum())
    return [
        f"{count:,} {'row is a far outlier' if count == 1 else 'rows are far outliers'} in {names}. "
        "Outliers keep their share, but do not set the smoothing; check them for typos."
    ]
