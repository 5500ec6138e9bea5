"""What summaries and reports say of a joint density."""

from typing import TYPE_CHECKING

import numpy as np

from statsel.report.document import Figure, Table

if TYPE_CHECKING:
    from statsel.density.joint.result import JointResult

LEVELS = np.array([0.025, 0.25, 0.5, 0.75, 0.975])
FAINT = 0.05  # a weaker rank correlation is not worth naming


def listing(items: list[str]) -> str:
    """Return "a, b and c"."""
    return f"{', '.join(items[:-1])} and {items[-1]}"


def quantile_texts(result: "JointResult") -> list[list[str]]:
    """Return each variable's quantiles at `LEVELS`, with the digits that tell them apart."""
    quantiles = [curve.ppf(LEVELS).tolist() for curve in result.curves]
    return [[a.scale.describe(value, q[3] - q[1]) for value in q] for a, q in zip(result.axes, quantiles, strict=True)]


def tables(result: "JointResult") -> list[Table]:
    """Return the estimate's marginal quantiles and rank correlations."""
    rows = [[name, *texts] for name, texts in zip(result.names, quantile_texts(result), strict=True)]
    correlations = [[name, *(f"{r:z.2f}" for r in row)] for name, *row in result.rank_correlations.itertuples()]
    return [
        Table("Quantiles of the estimate", ["", *(f"{100 * level:g}%" for level in LEVELS)], rows),
        Table("Rank correlations of the estimate", ["", *result.names], correlations),
    ]


def findings(result: "JointResult") -> list[str]:
    """Return where the variables lie, and their strongest association."""
    names, correlations = result.names, np.triu(result.rank_correlations.to_numpy(), 1)
    medians = listing([f"{texts[2]} for {name}" for name, texts in zip(names, quantile_texts(result), strict=True)])
    first, second = np.unravel_index(np.abs(correlations).argmax(), correlations.shape)
    pair, strongest = f"{names[first]} and {names[second]}", correlations[first, second]
    if abs(strongest) < FAINT:
        return [f"The medians are {medians}. No rank correlation reaches {FAINT}."]
    which = "The rank correlation" if len(names) == 2 else "The strongest rank correlation is that"
    return [f"The medians are {medians}. {which} of {pair}{' is' if len(names) == 2 else ':'} {strongest:.2f}."]


def figure(result: "JointResult") -> Figure:
    """Return the picture of the estimate."""
    if len(result.axes) > 2:
        caption = "Each variable's estimated density, and for each pair the regions that hold 25, 50, 75 and 95%."
    elif result.density.cells is not None:
        caption = "The selected partition over the data. Darker cells are denser."
    else:
        caption = "The smallest regions that hold 25, 50, 75 and 95% of the estimate, over the data."
    size = (6.4, 6.0 if len(result.axes) > 2 else 4.4)
    return Figure(lambda canvas: result.plot(canvas.add_subplot()), caption, " ".join(findings(result)), size)
