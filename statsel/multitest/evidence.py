"""The elementary tests: one estimate, margin and p-value for each hypothesis."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Bools, Floats, Ints
from statsel.errors import TooLittleData
from statsel.multitest.ratios import Ratios
from statsel.subgaussian.calibration import Calibrated
from statsel.subgaussian.margins import Margin, StudentMargin

SMALLEST_PVALUE = 1e-300  # no finite sample gives a p-value of zero


@dataclass(frozen=True, eq=False)
class Evidence:
    """What the data say of each hypothesis. The `margin` is about the `centre`, which is compared with `null`.

    `groups` counts the means that each hypothesis compares. With more than two, the estimate is their range, the
    margin's standard error is that of the least precise difference, and `root` is the root of Welch's F.
    `constant` and `short` mark the hypotheses that cannot be tested. With `ratios`, those are reported in place
    of the differences. Groups that share clusters have the two means that were `compared`, in two rows, and the number
    of `unpaired` clusters that were left out of them. `permuted` says that permutations calibrated the tests.
    """

    estimate: Floats
    centre: Floats
    null: Floats
    margin: Margin
    n: Ints
    constant: Bools
    short: Bools
    groups: Ints | None = None
    root: Floats | None = None
    ratios: Ratios | None = None
    clusters: Ints | None = None
    unpaired: Ints | None = None
    compared: Floats | None = None
    permuted: bool = False

    @property
    def tested(self) -> Ints:
        """The positions of the hypotheses that are tested."""
        return np.flatnonzero(~(self.constant | self.short))

    @property
    def statistic(self) -> Floats | None:
        """Student's or Welch's t, or the root of Welch's F. Sub-Gaussian tests have none."""
        if self.root is not None or not isinstance(self.margin, StudentMargin | Calibrated):
            return self.root
        with np.errstate(all="ignore"):
            return np.where(self.constant | self.short, np.nan, (self.centre - self.null) / self.margin.se)

    @property
    def effect(self) -> Floats:
        """The estimates as they are reported: ratios, if those were asked for."""
        return self.estimate if self.ratios is None else self.ratios.estimate

    def pvalues(self, alternative: str) -> Floats:
        """Return each hypothesis's own p-value, or NaN if it is not tested."""
        tested, pvalues = self.tested, np.full(len(self.n), np.nan)
        if not len(tested):
            raise TooLittleData("Every column is constant or has too few values, so nothing can be tested. Add data.")
        margin, distance = self.margin.take(tested), (self.centre - self.null)[tested]
        if self.root is not None and self.groups is not None and isinstance(margin, StudentMargin):
            from scipy.special import fdtrc

            found = fdtrc(self.groups[tested] - 1, margin.df, self.root[tested] ** 2)
        elif alternative == "two-sided":
            found = margin.pvalue(distance, 2)
        else:
            found, agrees = margin.pvalue(distance, 1), (distance > 0) == (alternative == "larger")
            found = np.where(agrees, found, 1 - found if isinstance(margin, StudentMargin | Calibrated) else 1)
        pvalues[tested] = np.clip(found, SMALLEST_PVALUE, 1)
        return pvalues
