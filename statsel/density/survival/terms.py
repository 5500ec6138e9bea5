"""The arguments of Surv(entry, time, event), read from a frame."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from statsel.arrays import Array, Floats
from statsel.data.columns import Column, numeric_column
from statsel.data.design import Design
from statsel.data.formula import INTERVAL_CENSORING, Formula, Term
from statsel.data.scale import Scale
from statsel.density.survival.events import Events, read_events, with_all_codes
from statsel.errors import StatselError

ROUNDING_ERROR = 1e-11  # relative: what subtracting two ages or dates leaves in the last digits of a time


class SurvTerms(NamedTuple):
    """The terms inside Surv()."""

    time: Term
    event: Term | None = None
    entry: Term | None = None

    @classmethod
    def of(cls, formula: Formula) -> "SurvTerms":
        """Return those of a formula that has Surv() on its left."""
        arguments = formula.left[0].arguments
        if len(formula.left) > 1 or len(arguments) not in (1, 2, 3):
            raise StatselError(
                f"{formula.text!r} cannot be fitted. Write Surv(time, event) or Surv(entry, exit, event), alone on "
                f"the left. {INTERVAL_CENSORING}"
            )
        return cls(arguments[1], arguments[2], arguments[0]) if len(arguments) == 3 else cls(*arguments)

    def values(self, design: Design) -> dict[Term, pd.Series]:
        """Return their values in the rows that are kept. Event codes are read on the whole column."""
        found = {term: design.values(term) for term in self if term}
        if self.event:
            found[self.event] = with_all_codes(found[self.event], self.event.evaluate(design.frame), self.event.name)
        return found


@dataclass(frozen=True, eq=False)
class Times:
    """Rows at risk after `entry` and up to `time`. Missing values are NaN.

    Attributes
    ----------
    event
        0 for a censoring, and k for the k-th cause. A plain event is 1.
    causes
        The causes' labels, if the event column is categorical.
    coding
        A sentence that says how the event column was read.
    instant
        The number of rows that leave as they enter. They were never at risk, so their time is set to NaN, as in R.
    """

    name: str
    scale: Scale
    time: Floats
    event: Floats
    entry: Floats | None
    causes: tuple[Any, ...]
    coding: str
    instant: int = 0

    @classmethod
    def of(cls, terms: SurvTerms, values: Mapping[Term, pd.Series], repeats: Array | None = None) -> "Times":
        """Read and check what `SurvTerms.values` gave, or some of its rows, each of which stands for `repeats`."""
        column = _lengths(values, terms.time)
        if terms.event:
            events = read_events(values[terms.event], terms.event.name)
        else:
            coding = "Every time is taken as an event, as Surv has no second argument."
            events = Events(np.ones(len(column.values)), (), coding)
        if terms.entry is None:
            return cls(column.name, column.scale, _tied(column.floats), events.codes, None, *events[1:])
        start = _lengths(values, terms.entry)
        if start.scale != column.scale:
            raise StatselError(f"{start.name!r} and {column.name!r} must both hold numbers, or both durations.")
        entry, time = np.split(_tied(np.r_[start.floats, column.floats]), 2)
        if (late := entry > time).any():
            raise StatselError(
                f"In {late.sum():,} rows {start.name!r} is later than {column.name!r}, as in row "
                f"{values[terms.time].index[late.argmax()]}. Surv(entry, exit, event) counts both from one origin; if "
                f"{column.name!r} is the time since entry, write I({terms.entry.text} + {terms.time.text})."
            )
        instant = entry == time
        time = np.where(instant, np.nan, time)
        count = int(instant.sum() if repeats is None else np.nansum(repeats[instant]))
        return cls(column.name, column.scale, time, events.codes, entry, *events[1:], count)


def _lengths(values: Mapping[Term, pd.Series], term: Term) -> Column:
    column = numeric_column(values[term], term.name)
    if column.scale.kind == "date" or column.scale.origin:
        raise StatselError(
            f"{term.name!r} holds points in time, and Surv needs lengths of time. Subtract each start, "
            f"as in Surv(I({term.text} - start), event)."
        )
    if (least := np.fmin.reduce(column.floats, initial=0.0)) < 0:
        raise StatselError(
            f"{term.name!r} holds the negative time {column.scale.describe(least)}. Times count from zero; "
            "correct those rows, or mark them as missing."
        )
    if np.isinf(column.floats).any():
        raise StatselError(f"{term.name!r} holds inf. Give those rows the time at which they were last seen, censored.")
    return column


def _tied(times: Floats) -> Floats:
    """Return a copy in which times that differ only by rounding error are equal, as R's survival package makes them."""
    ordered = np.sort(times)
    gaps = np.diff(ordered, prepend=-np.inf)
    close = gaps <= ROUNDING_ERROR * ordered
    if not gaps[close].any():
        return times + 0.0
    firsts = ordered[~close]
    return np.asarray(firsts[firsts.searchsorted(times, "right") - 1] + 0.0)
