"""What summaries and reports say of one variable's density."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.report.document import Table

if TYPE_CHECKING:
    from statsel.density.line.result import DensityResult

LEVELS = np.array([0.025, 0.25, 0.5, 0.75, 0.975])


def quantile_texts(result: "DensityResult") -> list[str]:
    """Return the quantiles at `LEVELS`, with the digits that tell them apart."""
    quantiles = result.distribution.ppf(LEVELS)
    spread = float(quantiles[3] - quantiles[1] or quantiles[4] - quantiles[0])
    return [result.axis.scale.describe(float(value), spread) for value in quantiles]


def data_facts(result: "DensityResult") -> list[tuple[str, Any]]:
    """Return the variable's effective size and its support or period."""
    axis = result.axis
    facts: list[tuple[str, Any]] = [("Effective size", round(result.size))]
    if axis.period:
        return [*facts, ("Period", axis.scale.describe_length(axis.period))]
    show = partial(axis.scale.describe, spread=None)
    low, high = ("open" if np.isinf(end) else show(end) for end in axis.support)
    return [*facts, ("Support", "not declared" if low == high == "open" else f"{low} to {high}")]


def quantile_table(result: "DensityResult") -> Table:
    """Return the estimate's quantiles."""
    return Table(
        "Quantiles of the estimate",
        ["", *(f"{100 * level:g}%" for level in LEVELS)],
        [[result.axis.name, *quantile_texts(result)]],
    )


def findings(result: "DensityResult") -> list[str]:
    """Return where the variable lies."""
    lowest, lower, median, upper, highest = quantile_texts(result)
    if result.axis.period:
        curve = result.distribution.curve
        peak = result.axis.scale.describe(float(curve.knots[curve.heights.argmax()]), result.axis.period)
        return [f"Around the circle, {result.axis.name} is densest near {peak}."]
    return [
        f"The median of {result.axis.name} is {median}; half of its values lie from {lower} to {upper}, "
        f"and 95% from {lowest} to {highest}."
    ]
