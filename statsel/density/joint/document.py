"""What summaries and reports say of a joint density."""

import math
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from statsel.arrays import Floats
from statsel.density.common.distribution import Distribution
from statsel.density.joint.association import PLOTTED, explained, is_ordered
from statsel.density.joint.categories import Categories
from statsel.recording.axis import Axis
from statsel.report.document import Figure, Table
from statsel.report.text import listing

if TYPE_CHECKING:
    from statsel.density.joint.result import JointResult

LEVELS = np.array([0.025, 0.25, 0.5, 0.75, 0.975])
NAMED = 4  # variables in a sentence, and categories in a row
TABULATED = 8  # variables in a table of all their correlations
STRONGEST = 10  # pairs in the table that takes its place
COMPARED_ROWS = 10  # a category with fewer has no median worth quoting
STACKING = (
    "Mixtures of Gaussians were fitted by EM, at several sizes, to the variables, to their logarithms and to their "
    "normal scores under each one's own estimate. They were averaged with the weights that best predicted held-out "
    "rows (Smyth and Wolpert, 1999), among those that kept every margin within sampling error of the data.",
    "Smyth, P. and Wolpert, D. (1999). Linearly combining density estimators via stacking. Machine Learning 36.",
)


def _text(axis: Axis, distribution: Distribution, value: float, spread: float) -> str:
    """Return an estimated value, to about a hundredth of the spread unless it is one that the data hold."""
    if axis.scale.plain and spread and value and not distribution.pmf(np.array(value)):
        value = round(value, 1 - math.floor(math.log10(min(spread / 3, abs(value)))))
    return axis.scale.describe(value, spread)


def quantile_texts(result: "JointResult") -> dict[str, list[str]]:
    """Return the quantiles of each quantity at `LEVELS`, with the digits that tell them apart."""
    texts = {}
    for axis, distribution in zip(result.axes, result.distributions, strict=True):
        if not isinstance(axis.scale, Categories) and not axis.period:
            q = distribution.ppf(LEVELS).tolist()
            texts[axis.name] = [_text(axis, distribution, value, (q[3] - q[1]) or (q[4] - q[0])) for value in q]
    return texts


def _share_texts(result: "JointResult") -> dict[str, list[str]]:
    """Return the categories of each variable that has them, the commonest first."""
    texts = {}
    for position, axis in enumerate(result.axes):
        if isinstance(axis.scale, Categories):
            chances = result.chances(position)
            texts[axis.name] = [f"{axis.scale.describe(c)} ({chances[c]:.0%})" for c in np.argsort(-chances).tolist()]
    return texts


def _pairs(correlations: Floats) -> list[tuple[int, int]]:
    """Return the pairs that have a correlation, the strongest first."""
    first, second = np.nonzero(np.triu(np.isfinite(correlations), 1))
    return [(first[i], second[i]) for i in np.argsort(-np.abs(correlations[first, second]), kind="stable")]


def tables(result: "JointResult") -> list[Table]:
    """Return the estimate's marginal quantiles and shares, and its rank correlations."""
    found, names, correlations = [], result.names, result.rank_correlations.to_numpy()
    if rows := [[name, *texts] for name, texts in quantile_texts(result).items()]:
        found.append(Table("Quantiles of the estimate", ["", *(f"{100 * level:g}%" for level in LEVELS)], rows))
    if rows := [[name, listing(texts, NAMED)] for name, texts in _share_texts(result).items()]:
        found.append(Table("Categories", ["", "shares"], rows))
    ordered = [position for position, axis in enumerate(result.axes) if is_ordered(axis)]
    if len(ordered) > TABULATED:
        rows = [[f"{names[a]} and {names[b]}", f"{correlations[a, b]:z.2f}"] for a, b in _pairs(correlations)]
        found.append(Table("Strongest rank correlations of the estimate", ["", "correlation"], rows[:STRONGEST]))
    elif len(ordered) > 1:
        rows = [[names[a], *(f"{r:z.2f}" for r in correlations[a, ordered])] for a in ordered]
        found.append(Table("Rank correlations of the estimate", ["", *(names[a] for a in ordered)], rows))
    return found


def _typical(result: "JointResult") -> str:
    if medians := [f"{texts[2]} for {name}" for name, texts in quantile_texts(result).items()]:
        rest = "; the table has the others" * (len(medians) > NAMED)
        return f"The estimated median{'s are' if len(medians) > 1 else ' is'} {listing(medians[:NAMED])}{rest}."
    commonest = [f"{texts[0]} for {name}" for name, texts in _share_texts(result).items()]
    return f"The commonest categories are {listing(commonest[:NAMED])}." if commonest else ""


def _association(result: "JointResult") -> str:
    """Return the strongest rank correlation in the data, with the interval of Bonett and Wright (2000)."""
    correlations = result.data_correlations
    if not (pairs := _pairs(correlations)) or result.size <= 4:
        return ""
    first, second = (result.names[position] for position in pairs[0])
    r = float(np.clip(correlations[pairs[0]], -0.9999, 0.9999))
    margin = NormalDist().inv_cdf(1 - 0.025 / len(pairs)) * np.sqrt((1 + r**2 / 2) / (result.size - 3))
    low, high = np.tanh(np.arctanh(r) + np.array([-margin, margin]))
    allowing = f", allowing for the {len(pairs)} pairs" * (len(pairs) > 1)
    size = f"rank correlation in the data {r:z.2f}, 95% interval {low:z.2f} to {high:z.2f}{allowing}"
    if low <= 0 <= high and len(pairs) > 1:
        return f"No variable clearly rises or falls with another; {first} and {second} come nearest ({size})."
    if low <= 0 <= high:
        return f"There is no clear rise or fall of {second} with {first} ({size})."
    trend = f"{second} tends to {'rise' if r > 0 else 'fall'} as {first} rises ({size})"
    return f"In the strongest association, {trend}." if len(pairs) > 1 else f"Overall, {trend}."


def _contrast(result: "JointResult") -> str:
    """Return the categories between which some quantity differs most, or failing that, other categories do."""
    ratios = explained(result.axes, result.fixed_draws)
    labelled = np.array([isinstance(axis.scale, Categories) for axis in result.axes])
    return _greatest_contrast(result, ratios * ~labelled) or _greatest_contrast(result, ratios * labelled)


def _greatest_contrast(result: "JointResult", ratios: Floats) -> str:
    draws = result.fixed_draws
    group, other = np.unravel_index(ratios.argmax(), ratios.shape)
    codes, sizes = np.unique(draws[group], return_counts=True)
    chance = np.sqrt((len(codes) + 3 * np.sqrt(2 * len(codes))) / min(result.size, draws.shape[1]))
    codes = codes[sizes / sizes.sum() * result.size >= COMPARED_ROWS]
    if ratios[group, other] <= chance or len(codes) < 2:
        return ""
    labels, values, parts = result.axes[group], result.axes[other], [draws[other, draws[group] == c] for c in codes]
    if isinstance(values.scale, Categories):
        commonest = int(np.bincount(draws[other].astype(np.intp)).argmax())
        what = f"share of rows whose {values.name} is {values.scale.describe(commonest)}"
        figures = np.array([np.mean(part == commonest) for part in parts])
        ends = [f"{share:.0%}" for share in (figures.min(), figures.max())]
    else:
        what = f"median of {values.name}"
        figures = np.array([np.quantile(part, 0.5, method="lower") for part in parts])
        own, spread = result.distributions[other], float(np.ptp(figures))
        ends = [_text(values, own, float(median), spread) for median in (figures.min(), figures.max())]
    low, high = (labels.scale.describe(codes[end]) for end in (figures.argmin(), figures.argmax()))
    sentence = f"By {labels.name}, the estimated {what} runs from {ends[0]} for {low} to {ends[1]} for {high}."
    return sentence if ends[0] != ends[1] else ""


def findings(result: "JointResult") -> list[str]:
    """Return where the variables lie, and how they go together most strongly."""
    labelled = any(isinstance(axis.scale, Categories) for axis in result.axes)
    sentences = [_typical(result), _association(result), _contrast(result) if labelled else ""]
    return [" ".join(filter(None, sentences)) or f"The figure shows where {listing(result.names)} lie."]


def figure(result: "JointResult") -> Figure:
    """Return the picture of the estimate."""
    count = len(result.axes)
    if count > 2:
        caption = "Each variable's estimated distribution, and for each pair the regions that hold 25, 50, 75 and 95%."
        caption += f" Shown are the {PLOTTED} of the {count} variables that go most with others." * (count > PLOTTED)
    elif result.density.cells is not None:
        caption = "The selected partition over the data. Darker cells are denser."
    else:
        caption = "The smallest regions that hold 25, 50, 75 and 95% of the estimate, over the data."
    if any(result.few_values(position) is not None for position in range(count)):
        caption += (
            " For a variable with few values, bars span the middle 50% and 95% at each one, and discs show shares."
        )
    if any(distribution.atoms.size for distribution in result.distributions):
        caption += " Red marks point masses, which the regions leave out."
    size = (6.4, 6.0 if count > 2 else 4.4)
    return Figure(lambda canvas: result.plot(canvas.add_subplot()), caption, " ".join(findings(result)), size)
