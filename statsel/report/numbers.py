"""Values as text, with their significant digits at any scale."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np


def format_value(value: Any, digits: int = 4) -> str:
    """Return a table cell or a figure in a sentence as plain text.

    >>> [format_value(v) for v in (1234567, 0.00123456, 2.5e-9, 12345.678, True, None)]
    ['1,234,567', '0.001235', '2.500e-09', '12,346', 'yes', '']
    """
    if value is None:
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{int(value):,}"
    if isinstance(value, Real):
        return _format_real(float(value), digits)
    if isinstance(value, tuple):
        return ", ".join(format_value(part, digits) for part in value)
    return str(value)


def _format_real(value: float, digits: int) -> str:
    if math.isnan(value):
        return ""
    if value == 0 or math.isinf(value):
        return f"{value + 0.0:g}"
    exponent = math.floor(math.log10(abs(value)))
    if -5 < exponent < 15:
        return f"{value:,.{max(digits - 1 - exponent, 0)}f}"
    return f"{value:.{digits - 1}e}"
