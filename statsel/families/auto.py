"""The default family."""

from dataclasses import dataclass

from statsel.criteria.paths import Path
from statsel.families.adaptive.path import AdaptivePath
from statsel.families.base import Family, Request
from statsel.results.storable import storable
from statsel.tally.base import Tally


@storable("auto")
@dataclass(frozen=True, eq=False)
class Auto(Family):
    """The most accurate smooth estimate that statsel can make without hints."""

    def path(self, tally: Tally, request: Request) -> Path:
        return AdaptivePath(self.line(tally), request)
