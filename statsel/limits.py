"""The stated limits on input. Past one, statsel refuses before it allocates."""

from statsel.errors import StatselError

BASIS_FUNCTIONS = 2_048
CANDIDATES = 20_000
CELLS = 5_000_000  # in all candidate histograms together
DIMENSIONS = 8
FOLDS = 10_000  # V times repeats, or B
FORMULA_LENGTH = 20_000  # characters
GROUPS = 10_000
HYPOTHESES = 10_000_000
SAVED_BYTES = 4 * 2**30  # unpacked


def enforce(count: float, limit: int, what: str, remedy: str) -> None:
    """Refuse `count` of `what` if it is past `limit`."""
    if count > limit:
        raise StatselError(f"{count:,.0f} {what} is past the limit of {limit:,}. {remedy}")
