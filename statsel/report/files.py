"""Files that are written whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

from statsel.errors import StatselError

PathLike: TypeAlias = str | os.PathLike[str]


def as_path(path: PathLike, name: str = "path") -> Path:
    """Return the argument `name` as a path, with `~` expanded."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise StatselError(f"{name}={path!r:.60} cannot be used. Pass the name of a file.")
    return Path(os.path.expanduser(path))


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write `path` into a StatselError."""
    try:
        yield
    except OSError as error:
        remedy = "Choose another place." if os.path.isdir(path.parent) else "Create its folder first."
        raise StatselError(f"{str(path)!r} cannot be written: {error.strerror or error}. {remedy}") from error


@contextmanager
def atomically(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once it is complete. After an error, `path` is as it was."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".statsel-{secrets.token_hex(8)}.tmp"
    with writing(path):
        if target.exists() and not target.is_file():
            raise StatselError(f"{str(path)!r} exists and is not a plain file. Choose another name.")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            with suppress(OSError):
                draft.unlink()
