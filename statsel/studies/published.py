"""The design of Table 2 in Arlot and Lerasle (2016), and the oracle ratios that it reports.

The paper is *Choice of V for V-fold cross-validation in least-squares density estimation*, JMLR 17.
"""

import math
from typing import Any

import numpy as np
import pandas as pd

from statsel import densities
from statsel.density.univariate.families.partition import Partitions
from statsel.options import Seed
from statsel.studies.result import StudyResult
from statsel.studies.study import OracleStudy

N = 500
REPLICATES = 10_000
ROUNDING_VARIANCE = 0.01**2 / 12  # of a figure printed to two decimals
RATIOS = {
    "L": (8.27, 10.21, 7.47, 6.89, 6.35, 6.41, 6.27, 6.24, 6.34),
    "S": (3.21, 2.39, 2.16, 2.11, 2.06, 2.05, 2.05, 2.05, 2.06),
}


def methods() -> dict[str, dict[str, Any]]:
    """Return the options of the table's nine methods, in the order of `RATIOS`."""
    found: dict[str, dict[str, Any]] = {"2D/n": {"method": "penalty", "penalty": lambda table: 2 * table["cells"] / N}}
    for target in ("penalty", "loss"):
        found |= {f"{target} V={V}": {"method": "vfold", "V": V, "target": target} for V in (2, 5, 10)}
        found[f"{target} V=n"] = {"method": "loo", "target": target}
    return found


def candidates() -> Partitions:
    """Return the histograms with one change point on a grid, and a power of two of equal cells on each side.

    >>> candidates()
    Partitions(<2268 partitions>)
    """
    grid = int(N / math.log(N))
    return Partitions([
        np.append(np.linspace(0, k / grid, 2**i + 1), np.linspace(k / grid, 1, 2**j + 1)[1:])
        for k in range(1, grid)
        for i in range(k.bit_length())
        for j in range((grid - k).bit_length())
    ])  # fmt: skip


def reproduce(setting: str, replicates: int = REPLICATES, rng: Seed = 0) -> StudyResult:
    """Run the nine methods in the setting "L" or "S"."""
    study = OracleStudy(getattr(densities, setting), N, family=candidates(), support=(0, 1))
    return study.run(methods(), replicates=replicates, rng=rng)


def against_paper(setting: str, result: StudyResult) -> pd.DataFrame:
    """Return the published and the simulated ratios, the standard error of their gap, and the gap in those errors.

    Both tables are simulations of one design. So the paper's variance is taken to be ours, scaled to its number of
    replicates, and its rounding is added.
    """
    table = result.summary_frame()
    variance = table["oracle_ratio_se"] ** 2 * (1 + len(result.oracle_losses) / REPLICATES) + ROUNDING_VARIANCE
    found = pd.DataFrame({"published": RATIOS[setting], "simulated": table["oracle_ratio"], "gap_se": variance**0.5})
    return found.assign(z=(found["simulated"] - found["published"]) / found["gap_se"])
