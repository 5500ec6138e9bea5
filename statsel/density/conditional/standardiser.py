"""How a response is standardised: z = (g(y) − m(x))/s(x)."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Floats
from statsel.density.conditional.mesh import AdditiveFunction, Points

TINY = 1e-300
LOG_SCALE_REACH = 50.0  # a trend carried past its data must not take the scale to zero or infinity


@dataclass(frozen=True, eq=False)
class Standardiser:
    """The location m(x) and the scale s(x) of g(y). The scale may use the location as one more column.

    g(y) is y; or log(y − origin) if there is an `origin`; or that less log(ceiling − y) if there is a `ceiling` too.
    Past `top`, the largest value seen, a logarithm goes on as a straight line. Otherwise a large residual from one
    x, times the large scale of another, would be exponentiated into values that swamp the mean.
    """

    location: AdditiveFunction = AdditiveFunction()  # noqa: RUF009 (frozen)
    log_scale: AdditiveFunction = AdditiveFunction()  # noqa: RUF009 (frozen)
    origin: float | None = None
    ceiling: float | None = None
    top: float = np.inf

    def at(self, points: Points, bounds: tuple[float, float]) -> tuple[Floats, Floats]:
        """Return the location and the scale at each row."""
        location = self.within(self.location(points), bounds)
        return location, self.scale(self.log_scale(points.extended(location)))

    def within(self, location: Floats, bounds: tuple[float, float]) -> Floats:
        """Return a trend kept within the response's `bounds`. Without a trend, the base curve has its own place."""
        return location.clip(*self.forward(np.array(bounds))) if self.location.varies else location

    def scale(self, logs: Floats) -> Floats:
        """Return the scales that have these logarithms."""
        usual = self.log_scale.constant
        return np.asarray(np.exp(logs.clip(usual - LOG_SCALE_REACH, usual + LOG_SCALE_REACH)))

    def forward(self, y: Floats) -> Floats:
        """Return g(y)."""
        if self.origin is None:
            return y
        g: Floats = np.log(np.maximum(np.minimum(y, self.top) - self.origin, TINY))
        if self.ceiling is not None:
            return np.asarray(g - np.log(np.maximum(self.ceiling - y, TINY)))
        return g if np.isinf(self.top) else g + np.maximum(y - self.top, 0) / (self.top - self.origin)

    def backward(self, g: Floats) -> Floats:
        """Return the y that has this g(y)."""
        if self.origin is None:
            return g
        if self.ceiling is not None:
            return np.asarray(self.origin + (self.ceiling - self.origin) / (1 + np.exp(np.minimum(-g, 700))))
        bend = np.log(self.top - self.origin)
        return np.asarray(np.exp(np.minimum(g, min(bend, 700))) * (1 + np.maximum(g - bend, 0)) + self.origin)

    def slope(self, y: Floats) -> Floats | float:
        """Return g'(y)."""
        if self.origin is None:
            return 1.0
        slope = 1 / np.maximum(np.minimum(y, self.top) - self.origin, TINY)
        return slope if self.ceiling is None else slope + 1 / np.maximum(self.ceiling - y, TINY)
