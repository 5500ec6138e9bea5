"""One entry of the schema."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

RESULT = "model nobs n_dropped notes call seed"
SELECTION_RESULT = f"{RESULT} selection fold_seed size"
DIAGNOSTICS = "oracle=_oracle data_hash"


@dataclass(frozen=True)
class Record:
    """What is stored of the class at `home`. Each list holds names, or `name=attribute` where the two differ.

    Attributes
    ----------
    fields
        What is always stored.
    rows
        What holds rows of data, and is None in a file saved without them.
    kept
        Cached properties that saving computes, so that they outlive the rows and the code.
    """

    home: str
    fields: str = ""
    rows: str = ""
    kept: str = ""

    @property
    def cls(self) -> Any:
        """The class, whose module is imported now."""
        module, _, name = self.home.rpartition(".")
        return getattr(import_module(f"statsel.{module}"), name)


def attributes(listed: str) -> dict[str, str]:
    """Return the attribute for each name in one of a record's lists."""
    return {entry.partition("=")[0]: entry.rpartition("=")[2] for entry in listed.split()}
