"""Values as text, with their significant digits at any scale."""

import math
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

DIGITS = 4
FIXED = range(-4, 15)  # the powers of ten that are written without an exponent
NOISE = 1e-13  # a smaller relative gap between two values is rounding error, not a difference
FEW = 10  # a column with no more values than this shows every one of them as different
PADDING = 3  # the digits that a cell may gain so that its column's decimal points line up


def format_value(value: Any, digits: int = DIGITS) -> str:
    """Return a table cell or a figure in a sentence as plain text. A tuple gets the digits that tell its parts apart.

    >>> [format_value(v) for v in (1234567, 0.00123456, 2.5e-9, 12345.678, True, None, (1000.01, 1000.03))]
    ['1,234,567', '0.001235', '2.500e-09', '12,346', 'yes', '', '1,000.010, 1,000.030']
    """
    if value is None:
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, np.timedelta64):
        return str(value)
    if isinstance(value, Integral):
        return f"{int(value):,}"
    if isinstance(value, Real):
        return _format_real(float(value), digits)
    if isinstance(value, tuple):
        return ", ".join(format_value(part, max(digits, digits_beside(part, value))) for part in value)
    return str(value)


def digits_beside(value: Any, others: Iterable[Any], of_gap: int = 2) -> int:
    """Return the significant digits of `value` that show `of_gap` digits of its distance to the nearest other value.

    >>> digits_beside(1.7e9 + 0.01, [1.7e9 + 0.03, 5.0])
    13
    """
    if not _has_digits(value):
        return DIGITS
    gaps = (abs(float(other) - float(value)) for other in others if _has_digits(other))
    gap = min((gap for gap in gaps if NOISE * abs(float(value)) < gap < math.inf), default=value)
    return max(DIGITS, _exponent(value) - _exponent(gap) + of_gap)


def format_column(values: Sequence[Any], rows: Sequence[Sequence[Any]] | None = None) -> list[str]:
    """Return a column as text, with the digits that tell its values from each other and from the rest of their `rows`.

    >>> format_column([-0.0265412, -0.0265409, -0.0261])
    ['-0.0265412', '-0.0265409', '-0.0261000']
    >>> format_column([0.5, 3e-12, 1234.5])
    ['0.5000', '3.000e-12', '1,234']
    """
    numbers = {float(value) for value in values if _has_digits(value)}
    in_row = [digits_beside(value, row) for value, row in zip(values, rows or [()] * len(values), strict=True)]
    if len(numbers) <= FEW:
        digits = {number: digits_beside(number, numbers, 1) for number in numbers}
        digits |= {float(v): n for v, n in zip(values, in_row, strict=True) if _has_digits(v) and n > digits[float(v)]}
    else:  # the spread sets the digits, and one row's near miss does not lengthen all the others
        top = max(numbers, key=abs)
        digits = dict.fromkeys(numbers, digits_beside(top, [max(numbers, key=lambda number: abs(number - top))], 3))
    digits = _aligned(digits)
    return [
        format_value(value, max(digits[float(value)], least) if _has_digits(value) else DIGITS)
        for value, least in zip(values, in_row, strict=True)
    ]


def _aligned(digits: dict[float, int]) -> dict[float, int]:
    """Return the digits that give all the numbers the same decimals, unless their sizes differ too much."""
    decimals = {number: count - 1 - _exponent(number) for number, count in digits.items()}
    most = max(decimals.values(), default=0)
    if any(most - decimals[number] > PADDING or _exponent(number) not in FIXED for number in digits):
        return digits
    return {number: most + 1 + _exponent(number) for number in digits}


def _has_digits(value: Any) -> bool:
    return isinstance(value, float | np.floating) and bool(value != 0) and math.isfinite(value)


def _exponent(value: float) -> int:
    return math.floor(math.log10(abs(value)))


def _format_real(value: float, digits: int) -> str:
    if math.isnan(value):
        return ""
    if value == 0 or math.isinf(value):
        return f"{value + 0.0:g}"
    if (exponent := _exponent(value)) in FIXED:
        return f"{value:,.{max(digits - 1 - exponent, 0)}f}"
    return f"{value:.{digits - 1}e}"
