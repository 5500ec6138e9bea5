"""The probability of a time at least as unlikely as a given one."""

from collections.abc import Callable

import numpy as np

from statsel.arrays import Floats

LAST_STRETCH = 0.1  # of the follow-up, whose mean hazard is carried on past it
MANY = 2000  # times, beyond which one lifetime's answers are interpolated

Function = Callable[[Floats], Floats]


def rarity(sf: Function, pdf: Function, knots: Floats, atoms: Floats, t: Floats) -> Floats:
    """Return the mass at densities no higher than that at each of a row of times `t`. Point masses rank highest.

    `sf` and `pdf` are those of one lifetime, or of one for each time, and the density is about linear between the
    `knots`. Ranking needs a density past the last knot too, so there the last hazard is taken to go on.
    """
    begins, ends = knots[:-1, None], np.nextafter(knots[1:, None], -np.inf)
    low, high = np.sort([pdf(begins), pdf(ends)], axis=0)
    masses, stretch = np.maximum(sf(begins) - sf(ends), 0), LAST_STRETCH * (knots[-1] - knots[0])
    earlier, tail = np.maximum(sf(knots[-1] - np.array([[stretch], [0]])), 1e-300)
    rate = np.maximum(np.log(earlier / tail), 1e-6) / stretch
    density = np.where(t > knots[-1], tail * rate * np.exp(-rate * np.maximum(t - knots[-1], 0)), pdf(t))

    def mass_below(levels: Floats) -> Floats:
        reached = np.clip(levels * (1 + 1e-9), low, high)
        sloping = high > low * (1 + 1e-9)
        rise = np.where(sloping, high, 1)
        shares = ((reached / rise) ** 2 - (low / rise) ** 2) / np.where(sloping, 1 - (low / rise) ** 2, 1)
        return np.asarray((masses * np.where(sloping, shares, levels * (1 + 1e-9) >= low)).sum(axis=0))

    if masses.shape[1] == 1 and len(t) > MANY:
        levels = np.unique(np.r_[0, low[:, 0], high[:, 0]])
        found: Floats = np.interp(density, levels, mass_below(levels))
    else:
        found = mass_below(density)
    found += np.minimum(tail, density / rate)
    if atoms.size:
        shares = sf(np.nextafter(atoms, -np.inf)[:, None]) - sf(atoms[:, None])
        own = (shares * (atoms[:, None] == t)).sum(axis=0)
        found = np.where(np.isin(t, atoms), 1 - (shares * (shares > own)).sum(axis=0), found)
    return np.asarray(np.minimum(found, 1))
