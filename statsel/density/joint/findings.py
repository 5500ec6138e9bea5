"""What the counts of several variables show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from statsel.data.findings import Finding, RepeatedFarValue, Weighting
from statsel.density.joint.data import JointData
from statsel.density.joint.margins import Margin
from statsel.errors import TooLittleData
from statsel.recording.findings import Discrete, InDays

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


@dataclass(frozen=True)
class IdenticalRows(Finding):
    """Rows that are equal in every column, more often than their recording explains."""

    def __str__(self) -> str:
        return "Some rows are identical in every column. They add weight, but count as one observation."


@dataclass(frozen=True)
class Sampled(Finding):
    """A table so long that the default is fitted to a random part of it."""

    kept: int
    rows: int

    def __str__(self) -> str:
        return f"The estimate rests on a random sample of {self.kept:,} of the {self.rows:,} rows."


@dataclass(frozen=True)
class OfVariable(Finding):
    """What was found in one variable on its own."""

    name: str
    finding: Finding

    def __str__(self) -> str:
        named = isinstance(self.finding, Discrete | InDays | RepeatedFarValue)
        return str(self.finding) if named else f"{self.name}: {self.finding}"


@dataclass(frozen=True)
class Ridge(Finding):
    """Point masses of a variable, under a family that cannot hold them."""

    name: str

    def __str__(self) -> str:
        return f"Kernels and histograms draw a point mass of {self.name} as a ridge. The default family keeps it exact."


def check_collinearity(margins: Sequence[Margin]) -> list[Finding]:
    """Refuse continuous columns of which one is a linear function of the others, and say if one nearly is."""
    lines = [(margin.line, margin.values) for margin in margins if margin.line and not margin.discrete]
    if (rows := len(margins[0].values)) <= len(lines) + 1:
        raise TooLittleData(
            f"A joint density of {len(margins)} variables needs at least {len(lines) + 2} distinct rows, "
            f"and there are {rows}. Supply more data, or fewer variables."
        )
    if len(lines) < 2:
        return []
    axes, points = [line.axis for line, _ in lines], np.array([values for _, values in lines])
    near = np.all([(values >= line.span[0]) & (values <= line.span[1]) for line, values in lines], axis=0)
    if near.sum() > max(rows / 2, len(lines) + 1) and np.ptp(points[:, near], axis=1).all():
        points = points[:, near]  # one row that is far out in two columns would make them look collinear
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


def describe_margins(margins: Sequence[Margin], *, ridges: bool) -> list[Finding]:
    """Return what was found in each variable. With `ridges`, the family cannot hold point masses."""
    findings: list[Finding] = []
    for line in (margin.line for margin in margins if margin.line):
        findings += [OfVariable(line.axis.name, found) for found in line.findings if not isinstance(found, Weighting)]
        findings += [Ridge(line.axis.name)] if ridges and line.atoms.size else []
    return findings


def describe_far(binned: JointData) -> list[Finding]:
    """Return the far outliers, if there are any."""
    names = ", ".join(grid.axis.name for grid in binned.axis_grids if grid.extent != grid.span)
    return [FarRows(round(binned.count[binned.far].sum()), names)] if binned.far.any() else []
