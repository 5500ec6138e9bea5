"""The conclusions of a multiple test, in at most three sentences."""

from typing import TYPE_CHECKING

import numpy as np

from statsel.multitest.effects import Effects
from statsel.subgaussian.wording import NAMED, counted, group_name, mean_in_words, name_of, percent, rounded

if TYPE_CHECKING:
    from statsel.multitest.result import MultipleTestResult

RATES = {"FWER": "family-wise error rate", "FDR": "false discovery rate"}
QUOTED, QUOTED_UNCLEAR = 3, 2  # effects that a sentence gives in full
MANY = 30  # hypotheses, past which the effects up and down are counted
TIMES = 3.0  # a larger ratio reads better as a multiple than as a percentage


def findings(result: "MultipleTestResult") -> list[str]:
    """Return what was found: how many effects, then the clearest with their sizes and intervals."""
    if result.evidence is None:
        return [_of_pvalues(result)]
    effects = Effects(result, result.evidence)
    found, unclear = (
        effects.strongest[effects.reject[effects.strongest] == wanted].tolist() for wanted in (True, False)
    )
    if len(effects.strongest) == 1:
        sentence = _effect(effects, int(effects.strongest[0]))
        return [_sentence(sentence if found else f"{sentence}, which is within what chance could give")]
    sentences = [_count(effects, found)]
    if found:
        clauses = _clauses(effects, found[: QUOTED if len(found) <= MANY else 1])
        sentences.append(_sentence(clauses if len(found) <= QUOTED else f"most clearly, {clauses}"))
    if 0 < len(unclear) <= QUOTED_UNCLEAR:
        sentences.append(f"Chance could explain {'the rest' if found else 'both'}: {_clauses(effects, unclear)}.")
    elif not found:
        sentences.append(f"Nearest to it, {_effect(effects, unclear[0])}.")
    return sentences


def _clauses(effects: Effects, positions: list[int]) -> str:
    """Return several effects, naming what is compared only where it changes."""
    clauses, last = [], None
    for position in positions:
        column = int(effects.layout.column[position])
        clause = _effect(effects, position)
        clauses.append(clause if column != last else "it" + clause.removeprefix(f"the {effects.quantity(column)}"))
        last = column
    return "; ".join(clauses)


def _sentence(clause: str) -> str:
    return f"In all, {clause}." if clause[:1].isdigit() else f"{clause[:1].upper()}{clause[1:]}."


def _of_pvalues(result: "MultipleTestResult") -> str:
    rejected = np.flatnonzero(result.step)
    count, first = len(rejected), rejected[np.argsort(result.raw[rejected], kind="stable")[:NAMED]]
    names = "; ".join(name_of(result.subject.labels[position]) for position in first.tolist())
    return (
        f"{f'{count:,}' if count else 'None'} of {counted(result.n_tests, 'hypothesis', 'hypotheses')} "
        f"{'were' if count > 1 else 'was'} rejected at a {RATES[result.error_rate]} of {percent(result.alpha)}"
        + ("." if not count else f"{', among them' if count > NAMED else ':'} {names}.")
    )


def _count(effects: Effects, found: list[int]) -> str:
    result, layout, count, total = effects.result, effects.layout, len(found), len(effects.strongest)
    kind, level = result.subject.kind, f"at a {RATES[result.error_rate]} of {percent(result.alpha)}"
    some, s = f"{count:,} of the {total:,}" if count else f"none of the {total:,}", "" if count > 1 else "s"
    some = ("both" if total == 2 else f"all {total:,}") if count == total else some
    some = "neither of the two" if (count, total) == (0, 2) else some
    if kind == "basis":
        verdict = "is not uniform" if count else "may be uniform"
        variable = result.model.basis.variable
        return f"The density of {variable} {verdict}: {some} coefficients differ{s} clearly from zero, {level}."
    if kind == "means":
        return _sentence(f"{some} means differ{s} clearly from {'their' if count > 1 else 'its'} null value, {level}")
    if layout.first is None:
        return _sentence(
            f"{some} columns differ{s} clearly in mean among the groups of {effects.matrix.grouping}, {level}"
        )
    first, second = effects.groups(0)
    if kind == "groups" and total > MANY and count and not effects.evidence.null.any():
        up, (rows, more) = int((effects.evidence.estimate[found] > 0).sum()), group_sizes(effects)
        return (
            f"Of {total:,} columns, {up:,} have a clearly higher mean in {second} ({counted(more, 'row')}) than in "
            f"{first} ({counted(rows, 'row')}) and {count - up:,} a lower one, {level}."
        )
    what = {"groups": f"of {second} with {first}", "control": f"with {first}"}.get(
        kind, f"by {effects.matrix.grouping}"
    )
    shown = "a clear departure from the null value" if effects.evidence.null.any() else "a clear difference"
    return _sentence(f"{some} comparisons {what} show{s} {shown}, {level}")


def group_sizes(effects: Effects) -> tuple[int, int]:
    """Return the rows in the earlier and in the later of two groups."""
    layout, sizes = effects.layout, effects.matrix.sizes
    assert layout.first is not None and layout.second is not None
    return int(sizes[layout.first[0]]), int(sizes[layout.second[0]])


def _effect(effects: Effects, position: int) -> str:
    """Return one effect as a clause."""
    column, result = int(effects.layout.column[position]), effects.result
    if effects.evidence.root is not None:
        return _range(effects, position)
    if effects.layout.first is not None:
        return _comparison(effects, position)
    estimate, lower, upper = (float(each[position]) for each in (effects.estimate, *effects.interval))
    error, scale, share = float(effects.error[position]), effects.scale(column), effects.is_share(column)
    shown = [mean_in_words(scale, share, error, value) for value in (estimate, lower, upper)]
    interval = _interval(effects, (lower, upper), shown[1:])
    if result.subject.kind == "basis":
        return f"the coefficient of {effects.matrix.names[column]} is {shown[0]}{interval}"
    null = float(effects.null[position])
    against = (f"{100 * null:.6g}%" if share else f"{null:.12g}") if scale.plain else scale.describe(null)
    return f"the {effects.quantity(column)} is {shown[0]}{interval} against a null value of {against}"


def _interval(effects: Effects, ends: tuple[float, float], shown: list[str]) -> str:
    level, finite = percent(1 - effects.result.alpha), np.isfinite(ends)
    if finite.all():
        return f" ({level} interval {shown[0]} to {shown[1]})"
    return f" ({level} interval {f'from {shown[0]} up' if finite[0] else f'up to {shown[1]}'})" if finite.any() else ""


def _comparison(effects: Effects, position: int) -> str:
    column, (first, second) = int(effects.layout.column[position]), effects.groups(position)
    values = np.array([each[position] for each in (effects.estimate, *effects.interval)])
    opening = f"the {effects.quantity(column)} is"
    values[1] = -np.inf if effects.result.alternative == "smaller" else values[1]
    if effects.ratio and not values[0] < TIMES:
        shown = [rounded(value, min(value, values[0]) / 5) for value in values]
        size = (
            f"{shown[0]} times as high in {second} as" if np.isfinite(values[0]) else f"above zero in {second} and zero"
        )
        interval = _interval(effects, (values[1], values[2]), [f"{each} times" for each in shown[1:]])
        return f"{opening} {size} in {first}{interval}"
    factor, unit = (100.0, "%") if effects.ratio else effects.unit(column)
    values = factor * (values - effects.ratio)
    gaps = np.abs(values[1:] - values[0])
    error = float(np.min(gaps[np.isfinite(gaps) & (gaps > 0)], initial=np.inf) / 2)
    error = (
        error
        if np.isfinite(error)
        else abs(values[0]) / 4
        if effects.ratio
        else factor * float(effects.error[position])
    )
    if lower := bool(values[0] < 0):
        values = -values[[0, 2, 1]]
    words = ("later", "earlier") if effects.scale(column).kind == "date" else ("higher", "lower")
    words, mark = words[::-1] if lower else words, "%" * effects.ratio
    size, *ends = (rounded(abs(value), error) + mark for value in values)
    if values[1] < 0 and np.isfinite(values[1]):
        ends = [f"{ends[0]} {words[1]}", f"{ends[1]} {words[0]}"]
    interval = _interval(effects, (values[1], values[2]), ends)
    if np.isfinite(values[1]) and np.isinf(values[2]):
        limit = f"at {'most' if values[1] < 0 else 'least'} {ends[0]}"
        interval = f" (with {percent(1 - effects.result.alpha)} confidence, {limit})"
    size += f" {unit}" * bool(unit and not effects.ratio)
    if null := factor * float(effects.evidence.null[position]):
        interval += f", against a null difference of {null:.12g}"
    return f"{opening} {size} {words[0]} in {second} than in {first}{interval}"


def _range(effects: Effects, position: int) -> str:
    """Return the least and the greatest of several groups' means."""
    layout, error, adjusted = effects.layout, float(effects.error[position]), effects.result.adjusted[position]
    evidence = "p < 0.001" if adjusted < 0.001 else f"p = {adjusted:.2g}"
    if layout.means is None or layout.sizes is None:
        spread = rounded(float(effects.estimate[position]), error)
        return f"the {effects.quantity(position)} varies by {spread} between groups ({evidence})"
    means = np.where(layout.sizes[position] > 1, layout.means[position], np.nan)
    low, high = (
        f"{mean_in_words(effects.scale(position), effects.is_share(position), error, float(means[group]))} in "
        f"{group_name(effects.matrix, int(group))}"
        for group in (np.nanargmin(means), np.nanargmax(means))
    )
    verb = "differs between groups," if effects.reject[position] else "runs"
    return f"the {effects.quantity(position)} {verb} from {low} to {high} ({evidence})"
