"""How the event column of Surv(time, event) is coded."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from statsel import limits
from statsel.arrays import Floats
from statsel.data.formula import INTERVAL_CENSORING
from statsel.errors import StatselError

MOST_CAUSES = 20
CENSORING_WORDS = ("cens", "alive", "living", "none", "no event")


class Events(NamedTuple):
    """For each row 0 if it is censored, k for the k-th cause and NaN if missing. One kind of event has no `causes`."""

    codes: Floats
    causes: tuple[Any, ...]
    coding: str


def with_all_codes(values: pd.Series, whole: pd.Series, name: str) -> pd.Series:
    """Return some rows of an event column as categories that remember the codes of the `whole` column.

    Rows that are all 1 are events under one coding and censorings under the other; only the whole column can tell.
    """
    if isinstance(whole.dtype, pd.CategoricalDtype):
        codes = whole.cat.categories
    else:
        codes = pd.Index(np.asarray(whole.dropna().unique()))
        if _two_codes(codes.tolist()) is None:
            raise StatselError(_unknown_codes(codes, name))
    return pd.Series(pd.Categorical(values, categories=codes), values.index)


def read_events(values: pd.Series, name: str) -> Events:
    """Read what `with_all_codes` gave. Of other categories than 0/1, 1/2 and booleans, the first is censoring."""
    codes, positions = values.cat.categories.tolist(), values.cat.codes.to_numpy()
    if known := _two_codes(codes):
        return Events(np.append(np.array(codes, float) == known[0], np.nan)[positions], (), f"In {name}, {known[1]}.")
    limits.enforce(len(codes) - 1, MOST_CAUSES, f"causes in {name!r}", "Merge the rare ones.")
    censoring = [code for code in codes if str(code).lower().startswith(CENSORING_WORDS)]
    if len(codes) < 2 or (censoring and censoring != codes[:1]):
        raise StatselError(
            f"The categories of {name!r} are {_listed(codes)}. The first must mean censoring and each other one a "
            "cause of the event. Set their order with pandas.Categorical(values, categories)."
        )
    events = (
        f"{codes[1]!r} is an event" if len(codes) == 2 else f"{_listed(codes[1:], MOST_CAUSES)} are competing events"
    )
    coding = f"In {name}, {events} and {codes[0]!r} is censored."
    return Events(np.where(positions < 0, np.nan, positions), tuple(codes[1:]), coding)


def _two_codes(codes: list[Any]) -> tuple[int, str] | None:
    """Return the code of an event and the coding in words, if it is a usual one."""
    if codes and all(isinstance(code, bool) for code in codes):
        return 1, "True is an event and False is censored"
    if set(codes) <= {0, 1}:
        return 1, "1 is an event and 0 is censored"
    return (2, "2 is an event and 1 is censored") if set(codes) <= {1, 2} else None


def _listed(codes: list[Any], most: int = 6) -> str:
    return ", ".join(f"{code!r:.30}" for code in codes[:most]) + (", ..." if len(codes) > most else "")


def _unknown_codes(found: pd.Index, name: str) -> str:
    codes = sorted(found.tolist(), key=str)
    opening = f"{name!r} holds the codes {_listed(codes)}, which do not say what an event is."
    if len(codes) > MOST_CAUSES and found.dtype.kind in "fium":
        return f"{opening} If it holds the times of leaving, write Surv(entry, exit, event). {INTERVAL_CENSORING}"
    if len(codes) <= 2:
        return f"{opening} Use 0/1, 1/2 or booleans, or name the event, as in Surv(time, {name} == {codes[-1]!r:.30})."
    return (
        f"{opening} For competing risks, write Surv(time, factor({name})) if {codes[0]!r:.30} means censored, or else "
        "make it a pandas.Categorical whose first category does. To take all "
        f"causes as one event, write Surv(time, {name} != k), where k is the code for censoring. Taking another cause "
        "as censoring would overstate the risk."
    )
