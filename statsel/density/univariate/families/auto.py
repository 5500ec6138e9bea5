"""The default family."""

from dataclasses import dataclass

from statsel.binning.univariate import UnivariateData
from statsel.density.univariate.families.adaptive.path import AdaptivePath
from statsel.selection.family import Family, PathOptions
from statsel.selection.paths import Path


@dataclass(frozen=True, eq=False)
class Auto(Family):
    """The most accurate smooth estimate that statsel can make without hints."""

    def path(self, binned: UnivariateData, request: PathOptions) -> Path:
        return AdaptivePath(binned, request)
