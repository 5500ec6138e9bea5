"""pyarrow datasets, read a batch at a time and in the types that their files have."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from statsel.data.blocks import BLOCK_ROWS, Parts
from statsel.data.frames import Frame, register_pandas_types, stored_index, with_pandas_types
from statsel.data.sample import CHUNK_ROWS
from statsel.errors import StatselError
from statsel.progress import progress

T = TypeVar("T")

READ_BYTES = 2**20  # Parquet is read through a buffer of this size
_NO_KEY = "__HIVE_DEFAULT_PARTITION__"


def open_parquet(path: Path) -> Any:
    """Return the dataset of a file or a folder, with every column that any file or any `key=value` folder has."""
    files = ds.dataset(path, format="parquet")
    fields: dict[str, Any] = {}
    for file in files.get_fragments():
        fields |= {field.name: field for field in file.physical_schema if field.name not in fields}
    labels = defaultdict[str, set[str]](set)
    for name in files.files if path.is_dir() else ():
        for key, sign, label in (unquote(part).partition("=") for part in Path(name).relative_to(path).parts[:-1]):
            if sign and key not in fields:  # polars writes the keys into the files as well
                labels[key].add(label)
    keys = [pa.field(key, _key_type(found - {_NO_KEY})) for key, found in labels.items()]
    schema = pa.schema([*fields.values(), *keys], files.schema.metadata) if path.is_dir() else files.schema
    return ds.dataset(path, schema, "parquet", partitioning=ds.partitioning(pa.schema(keys), flavor="hive"))


def _key_type(labels: set[str]) -> Any:
    """Return a type of number if that changes no label, so that 01 and 1 stay apart, and else text."""
    for kind, stored in ((int, pa.int64()), (float, pa.float64())):
        with suppress(ValueError):
            if all(str(kind(label)) == label and len(label) < 19 for label in labels):
                return stored
    return pa.string()


@dataclass(frozen=True, eq=False)
class DatasetParts(Parts):
    """Files that this process reads a batch at a time. `aliases` are the names that their columns go by, or empty."""

    dataset: Any
    aliases: list[str]

    @property
    def names(self) -> list[str]:
        return [name for name in self.aliases if name and name not in self.index_names]

    @property
    def index_names(self) -> list[str]:
        return stored_index(self.dataset.schema)

    def reduce(self, columns: Sequence[str], count: Callable[[Frame], T], merge: Callable[[T, T], T]) -> T:
        with _unreadable_refused():
            blocks = progress(self._blocks(columns), "Reading", self.dataset.count_rows() // BLOCK_ROWS + 1)
            return reduce(merge, (count(Frame(block)) for block in blocks))

    def load(self, columns: Sequence[str]) -> Any:
        """Return some columns as one table."""
        with _unreadable_refused():
            return pa.concat_tables(self._blocks(columns))

    def _blocks(self, columns: Sequence[str]) -> Iterator[Any]:
        names = dict(zip(self.aliases, self.dataset.schema.names, strict=True))
        stored = [names[name] for name in columns]
        schema = pa.schema([(name, self._type_of(name)) for name in stored])
        waiting, rows = [], 0
        for batch in (batch for file in self._files for batch in _batches(file, schema)):
            waiting.append(batch)
            if (rows := rows + len(batch)) >= BLOCK_ROWS:
                yield pa.Table.from_batches(waiting, schema).rename_columns(list(columns))
                waiting, rows = [], 0
        yield pa.Table.from_batches(waiting, schema).rename_columns(list(columns))

    @cached_property
    def _files(self) -> list[Any]:
        try:
            return list(self.dataset.get_fragments())
        except ValueError:
            raise StatselError("A filtered dataset cannot be read in parts. Pass the whole, with subset=.") from None

    @cached_property
    def _schemas(self) -> dict[Any, Any]:
        """Each different schema, with the first file that has it."""
        found: dict[Any, Any] = {}
        for file in self._files:
            schema = file.physical_schema
            if isinstance(file, ds.ParquetFileFragment):
                with _reader(file) as reader:
                    schema = reader.schema_arrow
            found.setdefault(schema.remove_metadata(), file)
        return found

    @cached_property
    def _declared(self) -> Any:
        return with_pandas_types(self.dataset.schema)

    def _type_of(self, name: str) -> Any:
        """Return the type that holds a column of every file. A dataset's own is that of the first, unless declared."""
        declared = self._declared.field(name).type
        holders = {
            schema.field(name).type: file for schema, file in self._schemas.items() if schema.get_field_index(name) >= 0
        }
        if not any(file.physical_schema.field(name).type == declared for file in holders.values()):
            return declared
        try:
            alone = [pa.schema([(name, kind)]) for kind in holders]
            return pa.unify_schemas(alone, promote_options="permissive").field(name).type
        except (pa.ArrowInvalid, pa.ArrowTypeError):
            where = " and ".join(f"{kind} in {getattr(file, 'path', 'a part')}" for kind, file in holders.items())
            raise StatselError(f"{name!r} is stored as {where:.300}. Save it as one type in all the files.") from None


@contextmanager
def _unreadable_refused() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, KeyError) as error:
        raise StatselError(f"Cannot read the data: {error}. Check that their files are whole and alike.") from None


@contextmanager
def _reader(file: Any) -> Iterator[Any]:
    """Yield Parquet's own reader, since a dataset's scanner reads ahead without bound.

    Spark's timestamps are read in microseconds: nanoseconds would wrap around after the year 2262.
    """
    register_pandas_types()
    with file.open() as source:
        yield pq.ParquetFile(source, buffer_size=READ_BYTES, pre_buffer=False, coerce_int96_timestamp_unit="us")


def _batches(file: Any, schema: Any) -> Iterator[Any]:
    """Yield the rows of one file, or of those of its row groups that the dataset has."""
    if not isinstance(file, ds.ParquetFileFragment):
        yield from file.to_batches(schema=schema)
        return
    keys = ds.get_partition_keys(file.partition_expression)  # columns that the file's path holds
    with _reader(file) as reader:
        present = set(reader.schema_arrow.names)
        stored = [name for name in schema.names if name in present]
        for batch in reader.iter_batches(CHUNK_ROWS, [group.id for group in file.row_groups], stored):
            columns = []
            for name, kind in zip(schema.names, schema.types, strict=True):
                column = batch[name] if name in present else pa.repeat(keys.get(name), len(batch))
                columns.append(column if column.type == kind else column.cast(kind))
            yield pa.record_batch(columns, schema=schema)
