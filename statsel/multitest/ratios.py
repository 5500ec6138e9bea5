"""Intervals for ratios of means. A ratio r is in the interval if top - r·bottom may be zero (Fieller, 1954)."""

from dataclasses import dataclass, replace

import numpy as np

from statsel.arrays import Floats
from statsel.numerics.roots import bisect
from statsel.subgaussian.calibration import ContrastMargin, MeanMargin
from statsel.subgaussian.margins import Margin, StudentMargin

HALVINGS = 40
WIDEST = 40.0  # the logarithm of the largest ratio that is told from infinity


@dataclass(frozen=True, eq=False)
class Ratios:
    """Means that are not negative, with the margin of each. The test that a ratio is 1 is that of the difference."""

    top: Floats
    bottom: Floats
    top_margin: Margin
    bottom_margin: Margin
    paired: bool = False

    @property
    def estimate(self) -> Floats:
        """The ratios, which are infinite over a mean of zero."""
        with np.errstate(all="ignore"):
            return self.top / self.bottom

    def interval(self, difference: Margin, level: float, sides: int) -> tuple[Floats, Floats]:
        """Return the ends of intervals that each miss with chance `level`. `difference` is that of top - bottom."""
        with np.errstate(all="ignore"):
            if not isinstance(self.top_margin, MeanMargin):
                (down, up), (less, more) = (
                    each.reach(level / 2, sides) for each in (self.top_margin, self.bottom_margin)
                )
                upper = np.where(self.bottom > less, (self.top + up) / (self.bottom - less), np.inf)
                return np.maximum(np.nan_to_num((self.top - down) / (self.bottom + more)), 0), upper
            middle = np.clip(np.nan_to_num(np.log(self.estimate)), -WIDEST, WIDEST)

            def beyond(log: Floats, side: int) -> Floats:
                ratio = np.exp(log)
                reach = self._margin(difference, ratio).reach(level, sides)[side > 0]
                return np.asarray(side * (ratio * self.bottom - self.top) > reach)

            lower = bisect(lambda log: beyond(log, -1), np.full(len(middle), -WIDEST), middle, HALVINGS)[0]
            upper = bisect(lambda log: ~beyond(log, 1).astype(bool), middle, np.full(len(middle), WIDEST), HALVINGS)[1]
            return np.where(lower > -WIDEST, np.exp(lower), 0), np.where(upper < WIDEST, np.exp(upper), np.inf)

    def _margin(self, difference: Margin, ratio: Floats) -> Margin:
        """Return the margin of top - ratio·bottom, in the manner of that of the `difference`."""
        top, bottom = self.top_margin, self.bottom_margin
        assert isinstance(top, MeanMargin) and isinstance(bottom, MeanMargin)
        if self.paired:
            assert isinstance(difference, MeanMargin | StudentMargin)
            unit = np.hypot(top.se, bottom.se)
            both, one, other = (np.square(each.se / unit) for each in (difference, top, bottom))
            return replace(
                difference, se=unit * np.sqrt(np.maximum(ratio * both + (1 - ratio) * (one - ratio * other), 0))
            )
        contrast = ContrastMargin.of(bottom.scaled(ratio), top)
        plain = isinstance(difference, StudentMargin)
        return StudentMargin(contrast.se, contrast.df, np.zeros(len(ratio))) if plain else contrast
