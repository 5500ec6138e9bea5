"""How the event column of Surv(time, event) is coded."""

import numpy as np
import pandas as pd

from statsel.arrays import Floats
from statsel.errors import StatselError


def with_all_codes(values: pd.Series, whole: pd.Series) -> pd.Series:
    """Return some rows of an event column as categories that remember the codes of the `whole` column.

    Rows that are all 1 are events under one coding and censorings under the other; only the whole column can tell.
    """
    codes = pd.Index(np.asarray(whole.dropna().unique()))
    known = codes if len(codes) <= 2 else codes[codes.isin(values.dropna().unique())]
    return pd.Series(pd.Categorical(values, categories=known), values.index)


def read_events(values: pd.Series, name: str) -> tuple[Floats, str]:
    """Return 1 for an event, 0 for a censoring and NaN where missing, and the coding in words."""
    values = values.astype("category")
    codes = values.cat.categories.tolist()
    found = set(codes)
    if found and all(isinstance(code, bool) for code in codes):
        event, words = 1, "True is an event and False is censored"
    elif found <= {0, 1}:
        event, words = 1, "1 is an event and 0 is censored"
    elif found <= {1, 2}:
        event, words = 2, "2 is an event and 1 is censored"
    else:
        codes.sort(key=str)
        listed = ", ".join(f"{code!r:.30}" for code in codes[:6]) + (", ..." if len(codes) > 6 else "")
        raise StatselError(
            f"{name!r} holds the codes {listed}, which do not say what an event is. Use 0/1, 1/2 or booleans, "
            f"or name the event, as in Surv(time, {name} == {codes[-1]!r:.30})."
        )
    return np.append(np.array(codes, float) == event, np.nan)[values.cat.codes.to_numpy()], words
