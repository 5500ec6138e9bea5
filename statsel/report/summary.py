"""A result's tables and notes."""

from collections.abc import Sequence
from dataclasses import dataclass

from statsel.report.document import Facts, Table


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """Prints as text and shows as HTML in a notebook. `oracle` holds a density's diagnostics."""

    title: str
    blocks: Sequence[Facts | Table]
    notes: Sequence[str] = ()
    oracle: object = None
