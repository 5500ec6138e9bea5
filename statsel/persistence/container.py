"""Saved results: a zip file of one JSON document and NumPy arrays. Loading one runs no code."""

import json
import math
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from numpy.lib import format as npy

from statsel import limits
from statsel.arrays import Array
from statsel.errors import StatselError
from statsel.persistence import format1
from statsel.persistence.codec import Decoder, Encoder
from statsel.progress import progress
from statsel.report.files import PathLike, as_path, atomically

FORMAT = 2
INDEX = "statsel.json"
JSON_SHARE = 8  # parsed JSON takes many times its size, so it may fill only this fraction of the limit
DEFLATED_BYTES = 2**22  # larger arrays are rows of data, which compress slowly and hardly at all


def save(result: object, path: PathLike, *, data: bool = True) -> None:
    """Write `result` to `path`, whole or not at all. With `data=False` the rows are left out."""
    target = as_path(path)
    if not isinstance(data, bool):
        raise StatselError(f"data={data!r:.60} cannot be used. Pass True to save the rows, or False to leave them out.")
    encoder = Encoder(data=data)
    index = {"format": FORMAT, "statsel": import_module("statsel").__version__, "result": encoder.encode(result)}
    text = json.dumps(index | {"objects": encoder.objects}, allow_nan=False, separators=(",", ":"))
    with atomically(target) as file, ZipFile(file, "w") as archive:
        remedy = "Save with data=False, or save fewer results in one file."
        _check_size(len(text), sum(array.nbytes + npy.ARRAY_ALIGN * 2 for array in encoder.arrays), remedy)
        archive.writestr(_member(INDEX, ZIP_DEFLATED), text)
        for position, array in enumerate(progress(encoder.arrays, "Writing", len(encoder.arrays))):
            small = array.nbytes <= DEFLATED_BYTES
            member = _member(_array_name(position), ZIP_DEFLATED if small else ZIP_STORED)
            with archive.open(member, "w", force_zip64=not small) as stream:
                npy.write_array(stream, array, version=(1, 0), allow_pickle=False)


def load(path: PathLike) -> Any:
    """Read a result that its `save` method wrote.

    The file holds only JSON and arrays, and reading it runs no code.

    Parameters
    ----------
    path
        The file's name.

    Raises
    ------
    StatselError
        If the file is missing, damaged, too large, of another kind, or in a newer format.

    Examples
    --------
    >>> import tempfile, statsel
    >>> result = statsel.DensitySelection([1.2, 0.4, 3.1, 2.2, 1.7, 0.9]).fit()
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     result.save(f"{folder}/fit.statsel", data=False)
    ...     loaded = load(f"{folder}/fit.statsel")
    >>> bool(loaded.pdf(1.5) == result.pdf(1.5))
    True
    """
    source = as_path(path)
    with _open(source) as file:
        try:
            return _read(file, source)
        except StatselError:
            raise
        except Exception as error:  # zipfile, zlib, json, NumPy and pandas each have their own ways to fail
            raise StatselError(
                f"{str(source)!r} is damaged, or is not a result that statsel saved ({error!s:.200}). "
                "Get another copy, or fit and save again."
            ) from error


def _open(source: Path) -> BinaryIO:
    try:
        return source.open("rb")
    except OSError as error:
        raise StatselError(f"{str(source)!r} cannot be read: {error.strerror}. Check the file's name.") from error


def _read(file: BinaryIO, source: Path) -> Any:
    with ZipFile(file) as archive:
        members = archive.infolist()
        if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
            raise ValueError("it uses another compression")
        json_bytes = archive.getinfo(INDEX).file_size
        array_bytes = sum(member.file_size for member in members) - json_bytes
        _check_size(json_bytes, array_bytes, f"statsel saves no such file, so check where {str(source)!r} came from.")
        with archive.open(INDEX) as stream:
            index = json.loads(stream.read(json_bytes))  # asking for the stated size bounds what is unpacked
        _check_format(index, source)
        objects = format1.upgrade(index["objects"]) if index["format"] == 1 else index["objects"]
        result = Decoder(objects, partial(_read_array, archive)).decode(index["result"])
    if not hasattr(result, "to_document"):
        raise ValueError("it holds no result")
    return result


def _check_format(index: dict[str, Any], source: Path) -> None:
    if index["format"] > FORMAT:
        raise StatselError(
            f"{str(source)!r} is in format {index['format']}, written by statsel {index.get('statsel')!r:.20}; "
            f"this release reads up to format {FORMAT}. Upgrade statsel."
        )
    if index["format"] not in (1, FORMAT):
        raise ValueError("its format is unknown")


def _check_size(json_bytes: int, array_bytes: int, remedy: str) -> None:
    limits.enforce(json_bytes + array_bytes, limits.SAVED_BYTES, "bytes, unpacked,", remedy)
    limits.enforce(json_bytes, limits.SAVED_BYTES // JSON_SHARE, "bytes of JSON", remedy)


def _read_array(archive: ZipFile, position: int) -> Array:
    member = archive.getinfo(_array_name(position))
    with archive.open(member) as stream:
        if npy.read_magic(stream) != (1, 0):
            raise ValueError("an array has an unknown format")
        shape, _, dtype = npy.read_array_header_1_0(stream)
        if not dtype.itemsize or stream.tell() + math.prod(shape) * dtype.itemsize != member.file_size:
            raise ValueError("an array is not of its stated size")
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)


def _array_name(position: int) -> str:
    return f"arrays/{position:d}.npy"


def _member(name: str, compression: int) -> ZipInfo:
    """Return an entry with no date, so that the same result gives the same file."""
    member = ZipInfo(name)
    member.compress_type, member.external_attr = compression, 0o644 << 16
    return member
