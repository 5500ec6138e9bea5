"""Orthonormal bases of [0, 1]. Each function returns the first `size` of them at `u`, one row a function."""

from collections.abc import Callable

import numpy as np

from statsel.arrays import Array, Floats


def _waves(angles: Floats, count: int) -> Array:
    """Return exp(i k angles) for k below `count`, by doubling, which costs far less than the sines."""
    fft_grid = np.ones((count, len(angles)), complex)
    turn, done = np.exp(1j * angles), 1
    while done < count:
        np.multiply(fft_grid[: min(done, count - done)], turn, out=fft_grid[done : 2 * done])
        turn, done = turn * turn, 2 * done
    return fft_grid


def fourier(u: Floats, size: int) -> Floats:
    """1, then √2 cos 2πku and √2 sin 2πku for k = 1, 2, ..."""
    fft_grid = _waves(2 * np.pi * u, size // 2 + 1)
    rows = np.empty((size, len(u)))
    rows[0] = 1
    np.multiply(fft_grid.real[1:], np.sqrt(2), out=rows[1::2])
    np.multiply(fft_grid.imag[1 : (size + 1) // 2], np.sqrt(2), out=rows[2::2])
    return rows


def cosine(u: Floats, size: int) -> Floats:
    """1, then √2 cos πku for k = 1, 2, ..."""
    rows: Floats = np.sqrt(2) * _waves(np.pi * u, size).real
    rows[0] = 1
    return rows


def legendre(u: Floats, size: int) -> Floats:
    """The polynomials of degree 0, 1, ..."""
    return np.polynomial.legendre.legvander(2 * u - 1, size - 1).T * np.sqrt(2 * np.arange(size) + 1)[:, None]


def haar(u: Floats, size: int) -> Floats:
    """1, then the Haar wavelets from coarse to fine and from left to right."""
    rows = np.zeros((size, len(u)))
    rows[0] = 1
    for level in range(max(size - 1, 0).bit_length()):
        half = np.minimum((u * 2 ** (level + 1)).astype(np.intp), 2 ** (level + 1) - 1)
        row = 2**level + half // 2
        listed = (row < size).nonzero()[0]
        rows[row[listed], listed] = 2 ** (level / 2) * (1 - 2 * (half[listed] % 2))
    return rows


BASES: dict[str, Callable[[Floats, int], Floats]] = {
    "fourier": fourier,
    "cosine": cosine,
    "haar": haar,
    "legendre": legendre,
}
