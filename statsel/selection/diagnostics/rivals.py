"""A winner beside the best of other families.

The default's own candidates are near twins, so a contest among them cannot say whether it suits the data.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from statsel.arrays import Floats
from statsel.binning.base import BinnedData
from statsel.selection.diagnostics.covariance import FoldCovariance
from statsel.selection.diagnostics.oracle import TIE_ERRORS
from statsel.selection.family import Family, PathOptions
from statsel.selection.paths import Path
from statsel.selection.resampling import Splits, split_criteria
from statsel.selection.scheme import Scheme

Rivals = Mapping[str, Sequence[Family]]
"""Families under the name of the estimator that they make, such as "histogram"."""


def rival_paths(rivals: Rivals, binned: BinnedData) -> dict[str, list[Path]]:
    """Return each rival's candidates."""
    return {name: [family.path(binned, PathOptions()) for family in families] for name, families in rivals.items()}


def against_rivals(
    rivals: Mapping[str, Sequence[Path]], losses: Floats, folds: Scheme, draw: Callable[[], Splits]
) -> pd.DataFrame:
    """Compare a winner's held-out `losses` with those of each rival's best candidate on the same folds.

    That candidate is chosen on the folds that score it, which favours the rival.
    """
    rows = {}
    for name, paths in rivals.items():
        scored = split_criteria(paths, folds, draw())
        owner = int(np.argmin([each.mean(axis=0).min() for each in scored]))
        index = int(scored[owner].mean(axis=0).argmin())
        best = scored[owner][:, index]
        error = np.sqrt(FoldCovariance(np.column_stack([losses, best]), folds.V, 0).variances()[1])
        rows[name] = paths[owner].describe(index), float(best.mean() - losses.mean()), float(error)
    return pd.DataFrame(list(rows.values()), list(rows), ["selected", "diff", "diff_se"])


def standing(table: pd.DataFrame) -> str:
    """Return what the table of `against_rivals` shows, in a sentence."""
    verdicts: dict[str, list[str]] = {}
    for name, gap, error in table[["diff", "diff_se"]].itertuples():
        verdict = "about as well as" if abs(gap) <= TIE_ERRORS * error else "better than" if gap > 0 else "worse than"
        verdicts.setdefault(verdict, []).append(f"the best {name}")
    found = ", and ".join(f"{verdict} {' and '.join(names)}" for verdict, names in verdicts.items())
    return f"On held-out data the estimate does {found}."
