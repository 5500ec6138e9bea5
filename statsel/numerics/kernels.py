"""Kernel functions, scaled to unit mass and unit variance."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from statsel.arrays import Floats
from statsel.errors import StatselError

TABLE_POINTS = 2**15
LONGEST_REACH = 200.0
VANISHED = 9.0  # the Gaussian transforms are below the spacing of floats from here on


@dataclass(frozen=True, eq=False)
class KernelFunction:
    """An even kernel that is negligible past `reach`, or past `full_reach` when drawing the curve.

    It is given by its Fourier `transform`, or else by its running `integral` on `table` points. `equivalent` is its
    best bandwidth as a multiple of the Gaussian kernel's.
    """

    reach: float
    full_reach: float
    transform: Callable[[Floats], Floats] | None = None
    table: Floats | None = None
    integral: Floats | None = None
    equivalent: float = 1.0

    def multipliers(self, bandwidths: Floats, nodes: int) -> Floats:
        """Return the transform on a circle of so many nodes, a row for each bandwidth, given in nodes."""
        if self.transform is not None:
            return _band_limited(self.transform, bandwidths, 2 * np.pi / nodes * np.arange(nodes // 2 + 1))
        assert self.table is not None and self.integral is not None
        wrapped = np.empty((len(bandwidths), nodes))
        for row, h in zip(wrapped, bandwidths, strict=True):
            half = int(self.reach * h) + 1
            masses = np.diff(np.interp((np.arange(-half, half + 2) - 0.5) / h, self.table, self.integral))
            row[:] = np.bincount(np.arange(-half, half + 1) % nodes, masses, nodes)
        return np.ascontiguousarray(np.fft.rfft(wrapped).real)


def _band_limited(transform: Callable[[Floats], Floats], bandwidths: Floats, frequencies: Floats) -> Floats:
    """Return the transform at each bandwidth and frequency, skipping the many at which it has vanished."""
    values = np.zeros((len(bandwidths), len(frequencies)))
    for start in range(0, len(bandwidths), 8):
        rows = slice(start, start + 8)
        alive = frequencies.searchsorted(VANISHED / bandwidths[rows].min())
        values[rows, :alive] = transform(np.outer(bandwidths[rows], frequencies[:alive]))
    return values


def gaussian_transform(t: Floats) -> Floats:
    """Return exp(-t²/2). The exponent is capped, since underflow is slow."""
    exponent = np.minimum(t * t, 90.0)
    exponent *= -0.5
    return np.exp(exponent, out=exponent)


def fourth_order_transform(t: Floats) -> Floats:
    """Return the transform of (3 - u²) φ(u)/2, whose variance is zero."""
    return gaussian_transform(t) * (1 + np.minimum(t * t, 90.0) / 2)


_COMPACT: dict[str, Callable[[Floats], Floats]] = {
    "epanechnikov": lambda u: np.maximum(1 - u**2, 0),
    "biweight": lambda u: np.maximum(1 - u**2, 0) ** 2,
    "triangular": lambda u: np.maximum(1 - np.abs(u), 0),
    "uniform": lambda u: (np.abs(u) <= 1).astype(float),
}
KERNELS = ("gaussian", *_COMPACT, "fourth_order")


@cache
def named_shape(name: str) -> KernelFunction:
    """Return one of `KERNELS`."""
    if name == "gaussian":
        return KernelFunction(3.5, 7.5, gaussian_transform)
    if name == "fourth_order":
        return KernelFunction(4.0, 7.5, fourth_order_transform, equivalent=2.0)
    return tabulate(_COMPACT[name])


def call(function: Callable[..., Any], what: str, *arguments: Floats) -> Floats:
    """Return a user's function on arrays that broadcast, whether it was written for arrays or for numbers."""
    shape = np.broadcast_shapes(*(argument.shape for argument in arguments))
    try:
        with np.errstate(all="ignore"):
            try:
                values = np.broadcast_to(np.asarray(function(*arguments), float), shape)
            except (TypeError, ValueError):
                values = np.vectorize(function, otypes=[float])(*arguments)
    except StatselError:
        raise
    except (TypeError, ValueError, ArithmeticError) as error:
        raise StatselError(
            f"{what} failed with {error!r}. It must take {len(arguments)} array(s) and return numbers."
        ) from error
    if not np.isfinite(values).all():
        raise StatselError(f"{what} returned NaN or inf. It must be finite everywhere.")
    return values


def tabulate(kernel: Callable[[Floats], Any]) -> KernelFunction:
    """Return any even function as a shape. One with no positive, finite variance keeps its own scale."""
    evaluations = np.geomspace(1e-6, 1e6, 2401)
    sizes = np.abs(call(kernel, "kernel", evaluations)) * evaluations  # the mass per unit of log distance
    if not sizes.any() or sizes[-1] > 1e-3 * sizes.max():
        raise StatselError("kernel must have a finite, non-zero integral. Pass a function that falls to zero.")
    reach = evaluations[min((sizes > 1e-9 * sizes.max()).nonzero()[0][-1] + 1, len(evaluations) - 1)]
    heavy = reach > LONGEST_REACH * evaluations[sizes.argmax()]
    reach = min(reach, LONGEST_REACH * evaluations[sizes.argmax()])
    table = np.linspace(-reach, reach, TABLE_POINTS + 1)
    middles = (table[1:] + table[:-1]) / 2
    values = call(kernel, "kernel", middles)
    if np.abs(values - values[::-1]).sum() > 1e-3 * np.abs(values).sum():
        raise StatselError("kernel must be even: k(-u) = k(u). Pass (k(u) + k(-u)) / 2.")
    if values.sum() <= 1e-3 * np.abs(values).sum():
        raise StatselError("kernel must have a positive integral. Check its sign.")
    masses = values / values.sum()
    variance, absolute = masses @ middles**2, np.abs(masses) @ middles**2
    scale = np.sqrt(variance) if variance > 1e-3 * absolute and not heavy else 1.0
    roughness = masses @ masses / (table[1] - table[0]) * scale
    integral = np.concatenate([[0], masses.cumsum()])
    return KernelFunction(
        reach / scale, reach / scale, None, table / scale, integral, float(roughness * 2 * np.sqrt(np.pi))
    )
