"""The losses under which a location, a scale and a logit are fitted. Each holds one target for each row."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import ClassVar, Self

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.conditional.shapes import logistic

HUBER = 2.0  # in mean absolute residuals; a row any further off pulls on the location no harder
CAP = 5.0  # likewise for the scale
LEAST_VARIANCE = 1e-5
CONSTANT_STEPS = 4


@dataclass(frozen=True, eq=False)
class Loss(ABC):
    """A loss for each row's fitted value. `LEAST_LEAF` is the least number of typical rows in a tree's leaf."""

    LEAST_LEAF: ClassVar[float] = 10.0
    LONGEST_STEP: ClassVar[float] = 2.0

    def take(self, rows: Ints) -> Self:
        """Return the loss of some of the rows."""
        return replace(self, **{field.name: getattr(self, field.name)[rows] for field in fields(self)})

    def constant(self, start: float, weights: Floats) -> float:
        """Return about the best constant, in a few steps from `start`."""
        for _ in range(CONSTANT_STEPS):
            trust, residuals = self.working(np.full(len(weights), start))
            start += float(
                np.clip(np.average(residuals, weights=trust * weights), -self.LONGEST_STEP, self.LONGEST_STEP)
            )
        return start

    @abstractmethod
    def __call__(self, fitted: Floats) -> Floats:
        """Return the losses, on about the scale of a negative log likelihood."""

    @abstractmethod
    def working(self, fitted: Floats) -> tuple[Floats, Floats]:
        """Return the weights and the residuals of one step of reweighted least squares."""


@dataclass(frozen=True, eq=False)
class LocationLoss(Loss):
    """Huber's loss for `g`, whose residuals are of about the size `spread`.

    A row counts by its error in g over the typical spread, so that wide rows are not ignored, as they would be in
    a likelihood, and do not drown the narrow ones, as they would in least squares.
    """

    LEAST_LEAF: ClassVar[float] = 4.0
    LONGEST_STEP: ClassVar[float] = np.inf

    g: Floats
    spread: Floats
    relative_spread: Floats

    def __call__(self, fitted: Floats) -> Floats:
        z = np.abs(self.g - fitted) / self.spread
        inner = np.minimum(z, HUBER)
        return inner * (z - inner / 2) * self.relative_spread

    def working(self, fitted: Floats) -> tuple[Floats, Floats]:
        residuals = self.g - fitted
        return huber(residuals / self.spread) / self.relative_spread, residuals


@dataclass(frozen=True, eq=False)
class ScaleLoss(Loss):
    """Laplace's likelihood for the log scale of residuals of these `sizes`, which past `CAP` pull no harder."""

    sizes: Floats

    def __call__(self, fitted: Floats) -> Floats:
        ratio = self.sizes * np.exp(-fitted)
        return np.asarray(fitted + np.minimum(ratio, CAP) + CAP * np.log(np.maximum(ratio / CAP, 1)))

    def working(self, fitted: Floats) -> tuple[Floats, Floats]:
        return np.ones(len(fitted)), np.minimum(self.sizes * np.exp(-fitted), CAP) - 1


@dataclass(frozen=True, eq=False)
class LogitLoss(Loss):
    """The binomial likelihood of the logit of `hit`, which is 0 or 1."""

    hit: Floats

    def __call__(self, fitted: Floats) -> Floats:
        return np.asarray(np.logaddexp(0, fitted) - self.hit * fitted)

    def working(self, fitted: Floats) -> tuple[Floats, Floats]:
        chance = logistic(fitted)
        variance = np.maximum(chance * (1 - chance), LEAST_VARIANCE)
        return variance, (self.hit - chance) / variance


def huber(z: Floats) -> Floats:
    """Return the weights that turn least squares into Huber's loss."""
    return HUBER / np.maximum(np.abs(z), HUBER)
