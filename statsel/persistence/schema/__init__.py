"""Format 2: every record that a saved file can hold, by its name in the file.

Names in the file never change. When a class moves or an attribute is renamed, only the entry's right side follows.
A field added to a record needs a default in its class, which older files then get.
"""

from statsel.persistence.schema import common, comparison, conditional, joint, means, survival, univariate
from statsel.persistence.schema.record import Record

SCHEMA: dict[str, Record] = {
    name: record
    for part in (common, univariate, joint, conditional, survival, means, comparison)
    for name, record in part.RECORDS.items()
}
