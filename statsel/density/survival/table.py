"""What the user's families mean for censored times."""

from statsel.density.survival.hazard import HazardPath
from statsel.density.univariate.families.auto import Auto
from statsel.selection.family import Family, FamilyTable, PathBuilder

FAMILIES = FamilyTable(
    "does not apply to censored times",
    "a family of one variable",
    {
        Auto: lambda family: [PathBuilder(lambda times, request: HazardPath(times, times.events))],
        Family: lambda family: [family],  # on the events, weighted by Kaplan–Meier
    },
)
