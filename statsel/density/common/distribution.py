"""A distribution on the line or the circle: a curve and point masses."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Floats
from statsel.density.common.curve import Curve
from statsel.recording.axis import on_turn


@dataclass(frozen=True, eq=False)
class Distribution:
    """A `curve` of unit mass, scaled to leave room for sorted `atoms` with their `shares`.

    With a `period`, the curve covers one turn; the density repeats, and the cdf starts again on every turn.
    """

    curve: Curve
    atoms: Floats
    shares: Floats
    period: float | None = None

    @property
    def continuous_share(self) -> float:
        """The mass that is not in atoms."""
        return 1 - float(self.shares.sum())

    def on_turn(self, x: Floats) -> Floats:
        """Return angles moved onto the curve's turn, and other values as they are."""
        if self.period is None:
            return x
        start = self.curve.knots[0]
        return np.where((x < start) | (x > start + self.period), on_turn(x, start, self.period), x)

    def pdf(self, x: Floats) -> Floats:
        """Return the density of the continuous part."""
        heights = self.curve.pdf(self.on_turn(x))
        return heights * self.continuous_share if self.atoms.size else heights

    def cdf(self, x: Floats) -> Floats:
        """Return the probability of a value at most `x`."""
        x = self.on_turn(x)
        jumps = np.concatenate([[0], self.shares.cumsum()])[self.atoms.searchsorted(x, "right")]
        return np.asarray(np.minimum(self.curve.cdf(x) / self.curve.mass * self.continuous_share + jumps, 1))

    def ppf(self, levels: Floats) -> Floats:
        """Return the least values at which the cdf reaches `levels`."""
        if not self.atoms.size:
            return self.curve.ppf(levels * self.curve.mass)
        after = self.cdf(self.atoms)
        passed = after.searchsorted(levels)
        upcoming = np.minimum(passed, len(self.atoms) - 1)
        on_atom = (passed < len(self.atoms)) & (levels >= (after - self.shares)[upcoming] - 1e-15)
        rest = (levels - np.concatenate([[0], self.shares.cumsum()])[passed]) / self.continuous_share
        return np.where(on_atom, self.atoms[upcoming], self.curve.ppf(rest))

    def moment(self, order: int, about: float = 0.0) -> float:
        """Return the mean of (X - about)^order."""
        return self.curve.moment(order, about) * self.continuous_share + float(
            self.shares @ (self.atoms - about) ** order
        )
