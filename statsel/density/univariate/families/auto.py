"""The default family."""

from dataclasses import dataclass

import numpy as np

from statsel.binning.univariate import UnivariateData
from statsel.density.common.curve import Curve
from statsel.density.common.distribution import Distribution
from statsel.density.univariate.families.adaptive.path import MOST_PARAMETRIC, AdaptivePath
from statsel.selection.family import Family, PathOptions
from statsel.selection.paths import Path


@dataclass(frozen=True, eq=False)
class Auto(Family):
    """The most accurate smooth estimate that statsel can make without hints."""

    def path(self, binned: UnivariateData, request: PathOptions) -> Path:
        return AdaptivePath(binned, request)


def smooth(binned: UnivariateData, most_parametric: float = MOST_PARAMETRIC) -> tuple[Curve, float]:
    """Return the default smooth estimate, and its penalty."""
    path = AdaptivePath(binned, PathOptions(), most_parametric)
    index = int(np.where(path.admissible, path.empirical_risk + path.own_penalty, np.inf).argmin())
    return path.estimate(index), float(path.own_penalty[index])


def distribution_of(curve: Curve, binned: UnivariateData) -> Distribution:
    """Return the distribution of a variable, given the curve that was fitted to its counts."""
    if binned.outcomes:  # which a family may have smoothed past their ends
        curve = curve.cut(*binned.possible)
    return Distribution(curve, binned.atoms, binned.atom_shares, binned.axis.period, binned.outcomes)
