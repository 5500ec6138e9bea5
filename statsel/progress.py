"""Progress bars that show only for long work, and only to a person."""

import sys
from collections.abc import Iterable, Iterator
from time import monotonic
from typing import TypeVar

T = TypeVar("T")

QUIET_SECONDS = 2.0


def watched() -> bool:
    """Whether output goes to a terminal or a notebook."""
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def progress(steps: Iterable[T], label: str, total: int) -> Iterator[T]:
    """Yield `steps`, with a bar once they have taken two seconds."""
    start, remaining = monotonic(), iter(steps)
    for done, step in enumerate(remaining, start=1):
        yield step
        if done < total and monotonic() - start > QUIET_SECONDS and watched():
            from tqdm import tqdm

            yield from tqdm(remaining, desc=label, total=total, initial=done, leave=False)
