"""The stated limits on input. Past one, statsel refuses before it allocates."""

from statsel.errors import StatselError

BASIS_FUNCTIONS = 2_048
BASIS_VALUES = 100_000_000  # values times functions, all held in memory
CANDIDATES = 20_000
CATEGORIES = 500  # of one conditioning variable
CELLS = 5_000_000  # in all candidate histograms together
CONDITIONING_VARIABLES = 100
DIMENSIONS = 8
DYADIC_COEFFICIENTS = 2**24  # rectangles times the functions on each; the search then needs under 1 GB
FOLDS = 10_000  # V times repeats, or B
FORMULA_LENGTH = 20_000  # characters
GROUPS = 10_000
HOMMEL_HYPOTHESES = 50_000  # its cost grows with the square of the number
HYPOTHESES = 10_000_000
JOINT_VARIABLES = 30
LOADED_VALUES = 2**28  # from Parquet, by the command line
PAIRS = 1_000_000  # comparisons of groups in one family
RESAMPLES = 1_000_000
SAVED_BYTES = 4 * 2**30  # unpacked
SIMULATED_STEPS = 10_000_000
STUDY_FITS = 10**7  # replicates times methods
STUDY_ROWS = 10**8  # in one sample, which is held in memory
TERM_TOKENS = 200  # in one expression; it keeps the tree shallow


def enforce(count: float, limit: int, what: str, remedy: str) -> None:
    """Refuse `count` of `what` if it is past `limit`."""
    if count > limit:
        raise StatselError(f"{count:,.0f} {what} is past the limit of {limit:,}. {remedy}")
