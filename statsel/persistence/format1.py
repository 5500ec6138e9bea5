"""The records of format 1, rewritten as those of format 2.

Format 1 also held what was counted from the rows. Those records are left unread, since the rows give them again.
"""

from typing import Any

_TYPES = {
    "line-problem": "univariate-input",
    "joint-problem": "joint-input",
    "conditional-problem": "conditional-input",
    "censored-problem": "survival-input",
    "grouped-problem": "grouped-input",
}
_NAMES = {"problem": "input", "problems": "inputs"}
_DROPPED = {
    "line-problem": ("tally",),
    "joint-problem": ("tally",),
    "conditional-problem": ("tally",),
    "censored-problem": ("times", "events"),
    "grouped-problem": ("stream",),
    "density-selection": ("per_row",),
    "oracle-study": ("truth",),
}


def upgrade(objects: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return a file's records in format 2, at the same positions."""
    return [_upgraded(record, objects) for record in objects]


def _upgraded(record: dict[str, Any], objects: list[dict[str, Any]]) -> dict[str, Any]:
    kind, dropped = record["type"], _DROPPED.get(record["type"], ())
    fields = {_NAMES.get(name, name): value for name, value in record["fields"].items() if name not in dropped}
    if "requests" in fields:
        fields["fold_seed"] = objects[fields.pop("requests")["tuple"][0]["object"]]["fields"]["seed"]
    if kind == "settings":
        fields["discrete"] = False  # no fit of that time was
    kept = {name.removeprefix("_"): value for name, value in record["kept"].items()}
    return {"type": _TYPES.get(kind, kind), "fields": fields, "kept": kept}
