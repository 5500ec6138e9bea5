"""What summaries and reports say of a conditional density."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Floats
from statsel.density.conditional.covariates import Covariate
from statsel.density.conditional.exog import read_exog, warn_if_far
from statsel.density.conditional.mesh import Points
from statsel.errors import StatselError
from statsel.options import choice
from statsel.report.document import Figure, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

    from statsel.density.conditional.result import ConditionalResult

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
SHOWN_CATEGORIES = 8
DRAWN_VARIABLES = 3
_PARTITIONS = (
    "Akakpo, N. and Lacour, C. (2011). Inhomogeneous and anisotropic conditional density estimation from dependent "
    "data. Electronic Journal of Statistics 5."
)
_RESIDUALS = (
    "Hyndman, R. J., Bashtannyk, D. M. and Grunwald, G. K. (1996). Estimating and visualizing conditional densities. "
    "Journal of Computational and Graphical Statistics 5."
)


@dataclass(frozen=True, eq=False)
class Cut:
    """A line through the conditioning variables: variable `along` moves through `marks`, and the rest are `held`."""

    result: "ConditionalResult"
    along: int
    held: tuple[float, ...]
    marks: Floats

    @classmethod
    def of(cls, result: "ConditionalResult", along: str | None = None, exog: Any = None) -> "Cut":
        """Return the cut along the named variable, by default the first numeric one."""
        covariates, terms = result.covariates, result.problem.formula.right
        names = [each.name for each in covariates]
        numeric = [each.name for each in covariates if each.levels is None]
        moving = names.index(choice("along", (numeric or names)[0] if along is None else along, names))
        held, marks = [each.typical for each in covariates], _marks(covariates[moving])
        if not isinstance(exog, Mapping | None):
            raise StatselError(f"In a plot, exog must be a dict with some of the keys {names}.")
        for name, values in (exog or {}).items():
            j = names.index(choice("a key of exog", name, names))
            given = read_exog({name: values}, [terms[j]], [covariates[j]])[0].ravel()
            if not given.size or np.isnan(given).any() or (given.size > 1 and j != moving):
                raise StatselError(f"In a plot, exog must hold one value of {name!r}, or several if along={name!r}.")
            warn_if_far([given], [covariates[j]], None)
            held[j], marks = float(given[0]), given if j == moving else marks
        return cls(result, moving, tuple(held), marks)

    @property
    def covariate(self) -> Covariate:
        """The variable that moves."""
        return self.result.covariates[self.along]

    def points(self, values: Floats) -> Points:
        """Return the rows at which the moving variable has these values."""
        return Points([values if j == self.along else np.full(len(values), at) for j, at in enumerate(self.held)])

    def quantiles(self, values: Floats, levels: Floats = LEVELS) -> Floats:
        """Return the response's quantiles, a row for each value."""
        points = self.points(np.repeat(values, len(levels)))
        return self.result.distribution.ppf(points, np.tile(levels, len(values))).reshape(len(values), -1)

    def texts(self) -> list[list[str]]:
        """Return the quantiles at the marks, with the digits that tell them apart."""
        quantiles = self.quantiles(self.marks)
        spread = float(np.median(quantiles[:, -1] - quantiles[:, 0]))
        if spread > 0 and self.result.axis.scale.kind == "number":
            quantiles = quantiles.round(2 - int(np.floor(np.log10(spread))))
        return [[self.result.axis.scale.describe(float(value), spread) for value in row] for row in quantiles]

    @property
    def holding(self) -> str:
        """The values of the other variables, in words."""
        pairs = enumerate(zip(self.result.covariates, self.held, strict=True))
        return ", ".join(f"{each.name} = {each.describe(at)}" for j, (each, at) in pairs if j != self.along)


def _marks(covariate: Covariate) -> Floats:
    """Return the first few categories, or else the 10%, 50% and 90% points."""
    if covariate.levels is not None:
        return covariate.landmarks[:SHOWN_CATEGORIES]
    return np.unique(covariate.percentiles[[10, 50, 90]])


def _cuts(result: "ConditionalResult") -> list[Cut]:
    return [Cut.of(result, each.name) for each in result.covariates]


def data_facts(result: "ConditionalResult") -> list[tuple[str, Any]]:
    """Return the effective size, and the ends of the response that the estimate respects."""
    low, high = (
        "open" if np.isinf(end) else result.axis.scale.describe(end) for end in result.distribution.curve.bounds
    )
    return [("Effective size", round(result.size)), ("Bounds in use", "none" if low == high else f"{low} to {high}")]


def quantile_table(result: "ConditionalResult") -> Table:
    """Return the response's quantiles as each variable moves."""
    rows = [
        [f"{cut.covariate.name} = {cut.covariate.describe(mark)}", *texts]
        for cut in _cuts(result)
        for mark, texts in zip(cut.marks, cut.texts(), strict=True)
    ]
    note = "The other variables are at their median or commonest category." if len(result.covariates) > 1 else ""
    return Table(f"Quantiles of {result.axis.name}", ["given", *(f"{100 * q:g}%" for q in LEVELS)], rows, note)


def findings(result: "ConditionalResult") -> list[str]:
    """Return, for each variable, where the response lies at a low and at a high value of it."""
    sentences = []
    for cut in _cuts(result):
        each, texts = cut.covariate, cut.texts()
        if len(texts) > 1 and all(row == texts[0] for row in texts):
            sentences.append(
                f"The estimate of {result.axis.name} does not change with {each.name}; its median is {texts[0][2]}."
            )
            continue
        medians = cut.quantiles(cut.marks)[:, 2]
        ends = dict.fromkeys(
            [0, len(texts) - 1] if each.levels is None else [int(medians.argmin()), int(medians.argmax())]
        )
        parts = [
            f"{texts[i][2]} where {each.name} is {each.describe(cut.marks[i])} (90% of values from {texts[i][0]} to "
            f"{texts[i][-1]})"
            for i in ends
        ]
        opening = f"With {cut.holding}, the" if cut.holding else "The"
        sentences.append(f"{opening} median of {result.axis.name} is {', and '.join(parts)}.")
    return sentences


def key_figures(result: "ConditionalResult") -> dict[str, Any]:
    """Return the response's quantiles at the typical values of the conditioning variables."""
    cut = Cut.of(result)
    cut = Cut(result, cut.along, cut.held, np.array([cut.covariate.typical]))
    given = ", ".join(f"{each.name} = {each.describe(each.typical)}" for each in result.covariates)
    return {"given": given, **dict(zip(("25%", "median", "75%"), cut.texts()[0][1:4], strict=True))}


def _draw(method: Any, name: str, canvas: "Canvas") -> None:
    method(canvas.add_subplot(), along=name)


def figures(result: "ConditionalResult") -> list[Figure]:
    """Return a picture along each of the first few variables, and slices across the first."""
    name, drawn = result.axis.name, []
    for cut, sentence in list(zip(_cuts(result), findings(result), strict=True))[:DRAWN_VARIABLES]:
        along, holding = cut.covariate.name, (f", with {cut.holding}" if cut.holding else "")
        caption = f"The density of {name} given {along}{holding}."
        if cut.covariate.levels is None:
            caption += " Each column is shaded against its own peak, and the curves are quantiles."
        drawn.append(Figure(partial(_draw, result.plot, along), caption, sentence))
    first = Cut.of(result).covariate
    if first.levels is None:
        caption = f"The density of {name} at low, middle and high values of {first.name}."
        drawn.append(Figure(partial(_draw, result.plot_slices, first.name), caption, caption))
    return drawn


def method_details(result: "ConditionalResult") -> tuple[str, list[str]]:
    """Return how the winning family estimates a conditional density."""
    opening = "The error is averaged over the conditioning variables (Akakpo and Lacour, 2011). "
    closing = "The estimate shown is non-negative, with unit mass at every value of the conditioning variables."
    if result.selection.scores[result.selection.owner].family != "auto":
        return opening + closing, [_PARTITIONS]
    trend = (
        "Candidates smooth the response as it stands, or its residuals (Hyndman et al., 1996) from a location and a "
        "scale that are additive penalised splines, with any jumps and interactions that the data clearly show. "
        "Where the shape changes too, a mixture of normal regressions competes with them. "
    )
    return opening + trend + closing, [_PARTITIONS, _RESIDUALS]
