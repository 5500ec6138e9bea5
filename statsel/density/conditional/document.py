"""What summaries and reports say of a conditional density."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from statsel.arrays import Floats
from statsel.density.conditional.covariates import Covariate
from statsel.density.conditional.exog import read_exog, warn_if_far
from statsel.density.conditional.mesh import Points
from statsel.density.conditional.overview import MOST_NAMED
from statsel.errors import StatselError
from statsel.options import choice
from statsel.report.document import Figure, Table
from statsel.report.text import listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

    from statsel.density.conditional.result import ConditionalResult

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
DRAWN_VARIABLES = 3
DESCRIBED_VARIABLES = 2
LISTED_VARIABLES = 10
_PARTITIONS = (
    "Akakpo, N. and Lacour, C. (2011). Inhomogeneous and anisotropic conditional density estimation from dependent "
    "data. Electronic Journal of Statistics 5."
)
_RESIDUALS = (
    "Hyndman, R. J., Bashtannyk, D. M. and Grunwald, G. K. (1996). Estimating and visualizing conditional densities. "
    "Journal of Computational and Graphical Statistics 5."
)
_BOOSTING = (
    "Ke, G. and others (2017). LightGBM: a highly efficient gradient boosting decision tree. Advances in Neural "
    "Information Processing Systems 30."
)
_FORESTS = "Breiman, L. (2001). Random forests. Machine Learning 45."


@dataclass(frozen=True, eq=False)
class Cut:
    """A line through the conditioning variables: variable `along` moves through `marks`, and the rest are `held`.

    Along the line there are data between `ends`.
    """

    result: "ConditionalResult"
    along: int
    held: tuple[float, ...]
    marks: Floats
    ends: Floats

    @classmethod
    def of(cls, result: "ConditionalResult", along: str | None = None, exog: Any = None) -> "Cut":
        """Return the cut along the named variable, by default the numeric one that matters most."""
        covariates, terms, overview = result.covariates, result.problem.formula.right, result.overview
        names = [each.name for each in covariates]
        first = min(overview.named, key=lambda j: covariates[j].levels is not None)
        moving = names.index(choice("along", names[first] if along is None else along, names))
        held, marks, ends = overview.held.tolist(), overview.marks[moving], overview.ends[moving]
        if not isinstance(exog, Mapping | None):
            raise StatselError(f"In a plot, exog must be a dict with some of the keys {names}.")
        for name, values in (exog or {}).items():
            j = names.index(choice("a key of exog", name, names))
            given = read_exog({name: values}, [terms[j]], [covariates[j]])[0].ravel()
            if not given.size or np.isnan(given).any() or (given.size > 1 and j != moving):
                raise StatselError(f"In a plot, exog must hold one value of {name!r}, or several if along={name!r}.")
            warn_if_far([given], [covariates[j]], None)
            held[j], marks = float(given[0]), given if j == moving else marks
            ends = ends if j == moving else covariates[moving].profile[[0, -1]]
        return cls(result, moving, tuple(held), marks, ends)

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
        """Return the quantiles at the marks and then the mean, with the digits that tell them apart."""
        values = np.c_[self.quantiles(self.marks), self.result.distribution.mean(self.points(self.marks))]
        spread = float(np.median(values[:, -2] - values[:, 0]) or np.ptp(values))
        if spread > 0 and self.result.axis.scale.kind == "number":
            rounded = values.round(2 - int(np.floor(np.log10(spread))))
            exact = np.isin(values, self.result.distribution.atoms)
            exact[:, :-1] |= self.result.discrete
            values = np.where(exact, values, rounded)
        return [[self.result.axis.scale.describe(float(value), spread) for value in row] for row in values]

    @property
    def holding(self) -> str:
        """The values of the other variables that matter, in words."""
        covariates, usual = self.result.covariates, self.result.overview
        shown = dict.fromkeys([*usual.named, *(usual.held != self.held).nonzero()[0]])
        return ", ".join(
            f"{covariates[j].name} = {covariates[j].describe(self.held[j])}" for j in shown if j != self.along
        )


def _cuts(result: "ConditionalResult") -> list[Cut]:
    return [Cut.of(result, result.covariates[j].name) for j in result.overview.named]


def subject(result: "ConditionalResult") -> str:
    """Return what was estimated."""
    names = [each.name for each in result.covariates]
    given = ", ".join(names) if len(names) <= MOST_NAMED else f"{len(names)} variables"
    return f"{'Distribution' if result.discrete else 'Density'} of {result.axis.name} given {given}"


def data_facts(result: "ConditionalResult") -> list[tuple[str, Any]]:
    """Return the effective size, and the ends of the response that the estimate respects."""
    low, high = ("open" if np.isinf(end) else result.axis.scale.describe(end) for end in result.distribution.bounds)
    return [("Effective size", round(result.size)), ("Bounds in use", "none" if low == high else f"{low} to {high}")]


def tables(result: "ConditionalResult") -> list[Table]:
    """Return the variables that matter, if there are several, and the response's quantiles as each of those moves."""
    rows = [
        [f"{cut.covariate.name} = {cut.covariate.describe(mark)}", *texts]
        for cut in _cuts(result)
        for mark, texts in zip(cut.marks, cut.texts(), strict=True)
    ]
    note = f"One variable moves at a time from {_typical(result)}." if len(result.overview.named) > 1 else ""
    header = ["given", *(f"{100 * q:g}%" for q in LEVELS), "mean"]
    found, shares = [Table(f"Quantiles of {result.axis.name}", header, rows, note)], result.importances
    if len(shares) == 1 or result.doubtful or not shares.sum() > 0:
        return found
    note = "Shares of the change in the estimate when one variable is shuffled. Related variables divide theirs."
    rows = [[str(name), f"{share:.1%}"] for name, share in shares.items()]
    return [Table("Variables that matter", ["variable", "share"], rows, note, LISTED_VARIABLES), *found]


def _typical(result: "ConditionalResult") -> str:
    covariates, overview = result.covariates, result.overview
    return ", ".join(f"{covariates[j].name} = {covariates[j].describe(overview.held[j])}" for j in overview.named)


def findings(result: "ConditionalResult") -> list[str]:
    """Return which variables matter, and where the response lies at a low and at a high value of the first two."""
    overview, name, count = result.overview, result.axis.name, len(result.covariates)
    if result.doubtful or not overview.shares.any():
        given = result.covariates[0].name if count == 1 else f"any of the {count} variables"
        given = " or ".join(each.name for each in result.covariates) if count == 2 else given
        usual = replace(Cut.of(result), marks=overview.held[[Cut.of(result).along]])
        return [f"The data show no clear change in {name} with {given}: the {_centre(usual, [0], where=False)}."]
    sentences = [_effect(cut) for cut in _cuts(result)[:DESCRIBED_VARIABLES]]
    if count == 1 or np.isnan(overview.shares).any():
        return sentences
    parts = [f"{result.covariates[j].name} ({overview.shares[j]:.0%})" for j in overview.named]
    parts[0] = parts[0].replace("%)", "% of the estimated dependence)")
    return [f"Of the {count} variables, {name} depends most on {listing(parts)}.", *sentences]


def _effect(cut: Cut) -> str:
    """Return where the response lies at the ends of a cut, or in its lowest and its highest category."""
    means = cut.result.distribution.mean(cut.points(cut.marks))
    centres = means if cut.result.discrete else cut.quantiles(cut.marks)[:, 2]
    extremes, last = [int(centres.argmin()), int(centres.argmax())], len(centres) - 1
    if cut.covariate.levels is None:  # a turn between the ends is shown too
        turning = np.ptp(centres) > 2 * abs(centres[-1] - centres[0])
        extremes = list(range(last + 1)) if turning else [0, last]
    opening = f"With {cut.holding}, the" if cut.holding else "The"
    return f"{opening} {_centre(cut, list(dict.fromkeys(extremes)))}."


def _centre(cut: Cut, marks: list[int], *, where: bool = True) -> str:
    """Return the median with a range at some marks. A discrete response gets its mean, since its median jumps."""
    each, texts, parts = cut.covariate, cut.texts(), []
    name, binary = cut.result.axis.name, cut.result.discrete and cut.result.distribution.bounds == (0, 1)
    for i in marks:
        low, _, median, _, high, mean = texts[i]
        place = f" where {each.name} is {each.describe(cut.marks[i])}" * where
        if binary:
            chance = float(cut.result.distribution.mean(cut.points(cut.marks[[i]]))[0])
            parts.append(f"{chance:.{0 if 0.05 < chance < 0.95 else 1}%}{place}")
        elif cut.result.discrete:
            parts.append(f"{mean}{place}")
        else:
            parts.append(f"{median}{place}" + f" (90% of values from {low} to {high})" * (low != high))
    what = f"chance that {name} is 1" if binary else f"{'mean' if cut.result.discrete else 'median'} of {name}"
    return f"{what} is {listing(parts)}"


def key_figures(result: "ConditionalResult") -> dict[str, Any]:
    """Return the response's quantiles at a typical combination of the conditioning variables."""
    cut = Cut.of(result)
    cut = replace(cut, marks=np.array([cut.held[cut.along]]))
    return {"given": _typical(result), **dict(zip(("25%", "median", "75%"), cut.texts()[0][1:4], strict=True))}


def _draw(method: Any, name: str, canvas: "Canvas") -> None:
    method(canvas.add_subplot(), along=name)


def figures(result: "ConditionalResult") -> list[Figure]:
    """Return a picture along each of the few variables that matter most, and slices across the first."""
    name, drawn = result.axis.name, []
    what = "distribution" if result.discrete else "density"
    for cut in _cuts(result)[:DRAWN_VARIABLES]:
        along, holding = cut.covariate.name, (f", with {cut.holding}" if cut.holding else "")
        caption = f"The {what} of {name} given {along}{holding}."
        if cut.covariate.levels is None:
            caption += " Each column is shaded against its own peak, and the curves are quantiles."
        drawn.append(Figure(partial(_draw, result.plot, along), caption, _effect(cut)))
    first = Cut.of(result).covariate
    if first.levels is None:
        caption = f"The {what} of {name} at low, middle and high values of {first.name}."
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
    check = "A candidate whose mean, quantiles or residuals contradict the data is set aside. "
    if len(result.covariates) == 1:
        return opening + trend + check + closing, [_PARTITIONS, _RESIDUALS]
    trees = (
        "Given rows enough, the splines are averaged with a ridge regression and gradient-boosted trees (Ke et al., "
        "2017), by weights fitted on held-out folds, and a random forest (Breiman, 2001) follows the shape. "
    )
    return opening + trend + trees + check + closing, [_PARTITIONS, _RESIDUALS, _BOOSTING, _FORESTS]
