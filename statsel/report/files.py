"""Files that are written whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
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
def _beside(target: Path) -> Iterator[Path]:
    """Yield an unused name in the folder of `target`, and remove whatever has that name in the end."""
    spare = target.parent / f".statsel-{secrets.token_hex(8)}.tmp"
    try:
        yield spare
    finally:
        with suppress(OSError):
            spare.unlink()


@contextmanager
def _drafting(path: Path, draft: Path) -> Iterator[BinaryIO]:
    """Yield the file `draft`, which has the permissions of `path` and is on the disk in the end."""
    if path.exists() and not path.is_file():
        raise StatselError(f"{str(path)!r} exists and is not a plain file. Choose another name.")
    with draft.open("xb") as file:
        if path.exists():
            shutil.copymode(path, draft)
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def atomically(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once it is complete. After an error, `path` is as it was."""
    target = Path(os.path.realpath(path))
    with writing(path), _beside(target) as draft:
        with _drafting(path, draft) as file:
            yield file
        draft.replace(target)


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Write files of which the first refers to the others. After an error, all are as they were.

    The first is moved away before any other changes, and comes back last. So even a process that is killed does not
    leave it beside files of another version.
    """
    with ExitStack() as spares, ExitStack() as undo:
        clearing, placing = [], []
        for path, content in contents.items():
            target = Path(os.path.realpath(path))
            draft, backup = (spares.enter_context(_beside(target)) for _ in range(2))
            with writing(path), _drafting(path, draft) as file:
                file.write(content)
            clearing += [(path, target, backup)] * target.exists()
            placing.append((path, draft, target))
        for path, source, destination in (*clearing, *reversed(placing)):
            undo.callback(_move_back, destination, source)
            with writing(path):
                source.replace(destination)
        undo.pop_all()


def _move_back(moved: Path, source: Path) -> None:
    if not source.exists():
        moved.replace(source)
