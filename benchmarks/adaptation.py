"""How the risk of dyadic histograms falls with n in the unit square, beside the best even grid and the theory.

The minimax risk falls as n^(-2H/(2 + 2H)), where H is the harmonic mean of the smoothness along the two axes. Every
density here is bounded above and away from zero. The even grid is chosen knowing the true density, with its own
number of cells on each axis. Densities are constant on a 1024 × 1024 grid, so that losses are exact sums.
"""

import argparse
from itertools import product

import numpy as np
import pandas as pd

import statsel as ss
from statsel.families import Dyadic

SIDE = 1024
U = (np.arange(SIDE) + 0.5) / SIDE
BINS = np.unique(np.rint(2 ** (np.arange(25) / 3)).astype(int))  # powers of two among them


def rough(smoothness, seed):
    """A function with this smoothness everywhere and no more: a Haar series with coefficients of random sign."""
    rng, total = np.random.default_rng(seed), np.zeros(SIDE)
    for level in range(10):
        halves = np.outer(rng.choice([-1, 1], 2**level), [1, -1]).ravel()
        total += 2.0 ** (-level * smoothness) * np.repeat(halves, SIDE // len(halves))
    return total / np.abs(total).max()


def cusp(place):
    """A function that is rough at one place only: its smoothness is 1 in L^p for p < 4/3, but only 3/4 in L²."""
    return 1 - 2 * (np.abs(U - place) / max(place, 1 - place)) ** 0.25


def peak():
    """A smooth function whose variation is all within a small disc."""
    return 12 * np.exp(-((U[:, None] - 0.3) ** 2 + (U - 0.6) ** 2) / 0.03**2 / 2)


WAVE = np.sin(2 * np.pi * U)
TRUTHS = {  # heights, and the smoothness that a histogram can use along each axis
    "homogeneous, isotropic": (1 + 0.8 * np.outer(WAVE, WAVE), (1, 1)),
    "homogeneous, anisotropic": (2.1 + rough(0.5, 0)[:, None] + WAVE, (0.5, 1)),
    "inhomogeneous, isotropic": (1 + peak(), (1, 1)),
    "inhomogeneous, anisotropic": (np.outer(1.05 + cusp(1 / 3), 1.05 + rough(0.5, 1)), (1, 0.5)),
}


def draw(masses, n, rng):
    counts = rng.multinomial(n, masses.ravel())
    cells = np.column_stack(np.divmod(np.repeat(np.arange(SIDE**2), counts), SIDE))
    return (cells + rng.random(cells.shape)) / SIDE


def grid_risks(masses, sizes):
    """Return the least exact risk of an even grid, for each n."""
    running = np.pad(masses.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
    risks = []
    for bins in product(BINS, BINS):
        rows, columns = (np.rint(np.linspace(0, SIDE, count + 1)).astype(int) for count in bins)
        shares = np.diff(np.diff(running[np.ix_(rows, columns)], axis=0), axis=1)
        heights = shares / np.outer(np.diff(rows), np.diff(columns)) * SIDE**2
        bias = (masses**2).sum() * SIDE**2 - (heights * shares).sum()
        risks.append(bias + (heights * (1 - shares)).sum() / sizes)
    return np.min(risks, axis=0)


def dyadic_loss(masses, data):
    cells = ss.DensitySelection(data, family=Dyadic(depth=8), support=(0, 1)).fit().cells
    loss = (masses**2).sum() * SIDE**2
    for *bounds, count, height in cells.itertuples(index=False):
        a, b, c, d = np.rint(np.multiply(bounds, SIDE)).astype(int)
        loss += height * (count / len(data) - 2 * masses[a:b, c:d].sum())
    return loss


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=4)
    replicates, sizes = parser.parse_args().replicates, 4000 * 4 ** np.arange(5)
    rng, rows = np.random.default_rng(0), {}
    for name, (heights, smoothness) in TRUTHS.items():
        masses, H = heights / heights.sum(), 2 / np.reciprocal(np.array(smoothness, float)).sum()
        dyadic = [np.mean([dyadic_loss(masses, draw(masses, n, rng)) for _ in range(replicates)]) for n in sizes]
        for label, risks in (("dyadic", dyadic), ("best even grid", grid_risks(masses, sizes))):
            rows[name, label] = [
                *np.multiply(risks, 1000),
                np.polyfit(np.log(sizes), np.log(risks), 1)[0],
                -H / (1 + H),
            ]
    print("Risk × 1000, by n")
    print(pd.DataFrame(rows, [*sizes, "slope", "minimax"]).T.round(2).to_string())


if __name__ == "__main__":
    main()
