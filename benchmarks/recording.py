"""The default's error when known densities are recorded as people and instruments record them.

Each figure is the mean integrated squared error from the density behind the record, over that of the best of three
kernel peers on the same recorded samples. The last columns count fits with more peaks than the truth.
"""

import argparse
import zlib

import numpy as np
import pandas as pd
from kde_diffusion import kde1d
from known_densities import SIZES, Blend, geometric_mean
from scipy import stats
from scipy.signal import find_peaks

from statsel import DensitySelection


def to(x, unit, origin=0.0):
    return np.round((x - origin) / unit) * unit + origin


def units(*pairs):
    sizes, shares = zip(*pairs, strict=True)
    return lambda x, rng: to(x, rng.choice(sizes, len(x), p=shares)).round(9)


def significant(x, digits):
    return to(x, 10.0 ** (np.floor(np.log10(x)) + 1 - digits)).round(9)


def body_mass_index(x, rng):
    """Whole kilograms over the square of whole inches, printed to a hundredth."""
    height = rng.normal(1.7, 0.09, len(x))
    return (to(x * height**2, rng.choice([1, 5], len(x), p=[0.7, 0.3])) / to(height, 0.0254) ** 2).round(2)


def two_years(x, rng):
    """Amounts heaped in the money of two years, and then deflated."""
    index = rng.choice([1.0, 1.137], len(x))
    return (to(x * index, rng.choice([1, 1000, 5000], len(x), p=[0.3, 0.45, 0.25])) / index).round()


def liked_digits(x, rng):
    """Readers move a last digit of 1, 3, 7 or 9 to a neighbour, up or down alike."""
    whole = np.round(x)
    moved = np.isin(whole % 10, [1, 3, 7, 9]) & (rng.random(len(x)) < 0.5)
    return whole + moved * rng.choice([-1, 1], len(x))


HEIGHT = Blend([1, 1], [stats.norm(163, 6.5), stats.norm(178, 7)])
COMMUTE, SPEND, SCORE = stats.gamma(3.5, scale=9), stats.lognorm(0.55, scale=38_000), stats.beta(6, 3, scale=100)
CASES = {
    "inches among centimetres": (HEIGHT, units((2.54, 0.6), (1, 0.4))),
    "quarter hours": (COMMUTE, units((1, 0.2), (5, 0.55), (15, 0.25))),
    "exact and tens": (SCORE, lambda x, rng: np.where(rng.random(len(x)) < 0.4, to(x, 10), x)),
    "Fahrenheit as Celsius": (stats.gumbel_l(22, 4), lambda x, rng: to(x, 5 / 9, -160 / 9).round(1)),
    "one or two digits": (SPEND, lambda x, rng: significant(x, rng.choice([1, 2, 4], len(x), p=[0.15, 0.6, 0.25]))),
    "logs of heaps": (stats.norm(3.6, 0.4), lambda x, rng: np.log(units((1, 0.5), (5, 0.5))(np.exp(x), rng))),
    "reciprocals": (stats.gamma(14, scale=0.65), lambda x, rng: (235.2 / np.round(235.2 / x)).round(2)),
    "body mass index": (stats.lognorm(0.3, 12, 14), body_mass_index),
    "two years' money": (SPEND, two_years),
    "liked digits": (stats.skewnorm(3, 105, 28), liked_digits),
    "some in bands": (SCORE, lambda x, rng: np.where(rng.random(len(x)) < 0.35, to(x, 10, 5), x.round())),
    "resampled": (COMMUTE, lambda x, rng: rng.choice(x, 3 * len(x))),
}


def diffusion(x, grid):
    density, points, _ = kde1d(x)
    return np.interp(grid, points, density, 0, 0)


def gaussian(factor):
    def estimate(x, grid):
        spread = min(x.std(), stats.iqr(x) / 1.34)
        values, counts = np.unique(x.round(9), return_counts=True)
        return stats.norm.pdf(grid[:, None], values, factor * spread * len(x) ** -0.2) @ counts / len(x)

    return estimate


PEERS = {"Silverman": gaussian(0.9), "Scott": gaussian(1.06), "diffusion": diffusion}


def peaks(heights):
    return len(find_peaks(np.r_[0, heights, 0], prominence=0.05 * heights.max())[0])


def measure(name, n, replicates):
    (truth, record), rng = CASES[name], np.random.default_rng([zlib.crc32(name.encode()), n])
    low, high = np.quantile(truth.rvs(100_000, random_state=rng), [1e-4, 1 - 1e-4])
    grid = np.linspace(low, high, 500)
    density, rows = truth.pdf(grid), []
    for _ in range(replicates):
        x = record(truth.rvs(n, random_state=rng), rng)
        ours = DensitySelection(x).fit().pdf(grid)
        row = {"statsel": np.trapezoid((ours - density) ** 2, grid), "false peaks": peaks(ours) > peaks(density)}
        for peer, estimate in PEERS.items():
            try:
                row[peer] = np.trapezoid((estimate(x, grid) - density) ** 2, grid)
            except ValueError:  # diffusion may not converge on ties
                row[peer] = np.nan
        rows.append(row)
    means = pd.DataFrame(rows).mean()
    return {"error": means["statsel"] / means[list(PEERS)].min(), "false peaks": means["false peaks"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=20)
    replicates = parser.parse_args().replicates
    table = pd.DataFrame({(name, n): measure(name, n, replicates) for name in CASES for n in SIZES}).T
    print(table.unstack().round(2).to_string())
    print(f"geometric mean {geometric_mean(table['error']):.2f}; false peaks {table['false peaks'].mean():.1%}")


if __name__ == "__main__":
    main()
