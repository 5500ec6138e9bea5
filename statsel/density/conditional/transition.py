"""The transition density of a series, and paths drawn from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from statsel import limits
from statsel.arrays import Floats
from statsel.data.formula import Formula
from statsel.data.sample import ArraySample
from statsel.density.conditional.exog import read_exog, warn_if_far
from statsel.density.conditional.mesh import Points
from statsel.density.conditional.result import ConditionalResult
from statsel.errors import StatselError
from statsel.options import Seed, generator, integer
from statsel.progress import progress

STRETCH = 64  # steps between the points from which a path is grown at once
AGREEMENT = 1e-9  # two paths this close, as a share of the response's range, have met


def own_lags(formula: Formula) -> list[int | None]:
    """Return, for each term on the right, how far it lags the response itself; None if it does not."""
    response, lags = "".join(formula.left[0].name.split()), []
    for term in formula.right:
        first, *steps = ["".join(part.name.split()) for part in term.arguments] or [""]
        own = term.function == "lag" and first == response and all(step.isdigit() for step in steps)
        lags.append(int(steps[0] if steps else 1) if own else None)
    return lags


def last_state(sample: ArraySample, formula: Formula) -> Floats:
    """Return the latest run of values of the response that is as long as its longest lag. It may be missing."""
    order, y = max(lag or 0 for lag in own_lags(formula)), sample.columns[0].astype(float)
    gaps = np.r_[-1, np.isnan(y).nonzero()[0], len(y)]
    ends = gaps[1:][np.diff(gaps) > order]
    return y[ends[-1] - order : ends[-1]].copy() if ends.size else np.full(order, np.nan)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TransitionResult(ConditionalResult):
    """The density of a series' next value given its past. In `exog`, a lag goes by its name, such as "lag(y)".

    `last` holds the series' last values, from which a simulation goes on.
    """

    last: Floats

    def simulate(self, steps: int, *, start: Any = None, exog: Any = None, rng: Seed = 0) -> Any:
        """Return a path of the fitted chain.

        Parameters
        ----------
        steps
            The number of values to draw.
        start
            The values before the first, oldest first. By default the last ones of the data.
        exog
            The other variables on the right of the formula, if there are any: one value, or one for each step.
        rng
            A seed or a NumPy Generator.

        Examples
        --------
        >>> from statsel import DensitySelection
        >>> y = np.convolve(np.random.default_rng(1).normal(size=500), [1, 0.5])
        >>> DensitySelection.from_formula("y ~ lag(y)", {"y": y}).fit().simulate(30, start=0.0).shape
        (30,)
        """
        steps, lags = integer("steps", steps, 0), own_lags(self.problem.formula)
        limits.enforce(steps, limits.SIMULATED_STEPS, "steps", "Draw fewer at a time, and go on with start=.")
        others = self._other_columns(lags, exog, steps)
        order = len(self.last)
        past = self.last if start is None else np.ravel(self.axis.scale.to_number(start, "start"))
        if len(past) < order or not np.isfinite(past[len(past) - order :]).all():
            raise StatselError(f"start must hold the last {order} value(s) of {self.axis.name!r}, none missing.")
        path = np.r_[past[len(past) - order :], np.full(steps, past[-1] if order else 0.0)]
        self._grow(path, lags, others, generator(rng).random(steps))
        return self.axis.scale.from_number(path[order:])

    def _other_columns(self, lags: list[int | None], exog: Any, steps: int) -> dict[int, Floats]:
        formula = self.problem.formula
        others = [j for j, lag in enumerate(lags) if lag is None]
        terms = [formula.right[j] for j in others]
        for term in terms:
            if set(term.columns) & set(formula.left[0].columns):
                raise StatselError(
                    f"simulate cannot work out {term.name} from {self.axis.name}. "
                    f"Write each past value as lag({self.axis.name}, k)."
                )
        if not others:
            if exog is not None:
                raise StatselError("exog does not apply, as the formula has only lags. To set them, pass start=.")
            return {}
        covariates = [self.covariates[j] for j in others]
        columns = read_exog(exog, terms, covariates)
        if columns[0].size not in (1, steps) or np.isnan(columns).any():
            raise StatselError(f"exog must hold one value, or one for each of the {steps:,} steps, with none missing.")
        columns = [np.broadcast_to(column.ravel(), steps) for column in columns]
        warn_if_far(columns, covariates, None)
        return dict(zip(others, columns, strict=True))

    def _grow(self, path: Floats, lags: list[int | None], others: dict[int, Floats], draws: Floats) -> None:
        """Fill `path` so that each value is the quantile, at its draw, given the values before it.

        Many cursors advance at once from guessed states, each overwriting the work of the one ahead. Chains with
        the same draws soon meet, and a cursor stops when it has met what is there. The first cursor starts from
        the true state, so the outcome is the path that one step at a time would give.
        """
        steps, order = len(draws), len(path) - len(draws)
        shifts = [self.axis.scale.origin - each.scale.origin for each in self.covariates]
        tolerance = (
            AGREEMENT * min(each.span for each, lag in zip(self.covariates, lags, strict=True) if lag) if order else 0
        )
        stretch = max(STRETCH, 2 * order) if order else 1
        cursors = np.arange(0, steps, stretch)
        agreed = np.zeros(len(cursors), np.intp)
        for done in progress(range(steps), "Simulating", steps):
            columns = [
                path[cursors + order - lag] + shifts[j] if lag else others[j][cursors] for j, lag in enumerate(lags)
            ]
            values = self.distribution.ppf(Points(columns), draws[cursors])
            met = (np.abs(values - path[cursors + order]) <= tolerance) & (done >= stretch)
            path[cursors + order], agreed = values, (agreed + 1) * met
            going = (agreed < order) & (cursors + 1 < steps)
            cursors, agreed = cursors[going] + 1, agreed[going]
            if not cursors.size:
                break

    @property
    def subject(self) -> str:
        return "Transition d" + super().subject[1:]
