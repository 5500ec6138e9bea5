"""What the user's families mean for a conditional density."""

from statsel.density.conditional.families.auto import ConditionalAuto
from statsel.density.conditional.families.dyadic import CONSTANTS, ConditionalDyadic
from statsel.density.conditional.families.kernel import ConditionalKernel
from statsel.density.univariate.families.auto import Auto
from statsel.density.univariate.families.dyadic import Dyadic
from statsel.density.univariate.families.kernel import Kernel
from statsel.errors import StatselError
from statsel.selection.family import Family, FamilyTable


def _dyadic(family: Dyadic) -> list[Family]:
    if family.form != "local" or any(isinstance(degree, tuple) for degree in family.degree):
        raise StatselError(f"A conditional density takes form='local' and one degree for all variables; got {family}.")
    constants = tuple(family.constant or CONSTANTS)
    return [ConditionalDyadic(r, depth, constants) for r in family.degree for depth in family.depth or [None]]


FAMILIES = FamilyTable(
    "does not apply to a conditional density",
    "'auto', 'kernel', 'dyadic' or 'histogram'",
    {Auto: lambda family: [ConditionalAuto()], Kernel: lambda family: [ConditionalKernel(family)], Dyadic: _dyadic},
)
