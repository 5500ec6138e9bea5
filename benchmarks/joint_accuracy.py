"""The error of joint densities in the plane, beside scipy's gaussian_kde and kde-diffusion's kde2d.

Prints each estimator's mean integrated squared error as a ratio to the better peer's, and the geometric means.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from kde_diffusion import kde2d
from scipy import stats
from scipy.interpolate import RegularGridInterpolator

import statsel as ss

NODES = 90


def normals(*parts):
    """A mixture, from (share, x, y, sd of x, sd of y, correlation)."""
    shares = np.array([part[0] for part in parts]) / sum(part[0] for part in parts)
    laws = [stats.multivariate_normal([x, y], [[s * s, r * s * t], [r * s * t, t * t]]) for _, x, y, s, t, r in parts]

    def rvs(n, rng):
        sizes = rng.multinomial(n, shares)
        return np.vstack([law.rvs(size, rng) for law, size in zip(laws, sizes, strict=True)])

    return rvs, lambda p: sum(share * law.pdf(p) for share, law in zip(shares, laws, strict=True))


def chained(first, second):
    """x from `first`, then y from `second(x)`."""

    def rvs(n, rng):
        x = first.rvs(n, random_state=rng)
        return np.column_stack([x, second(x).rvs(n, random_state=rng)])

    def pdf(p):
        with np.errstate(all="ignore"):
            return np.nan_to_num(first.pdf(p[:, 0]) * second(p[:, 0]).pdf(p[:, 1]))

    return rvs, pdf


def ring(radius=stats.norm(2, 0.3)):  # noqa: B008
    def rvs(n, rng):
        angle = rng.uniform(0, 2 * np.pi, n)
        return (radius.rvs(n, random_state=rng) * np.array([np.cos(angle), np.sin(angle)])).T

    return rvs, lambda p: radius.pdf(np.hypot(*p.T)) / (2 * np.pi * np.maximum(np.hypot(*p.T), 1e-3))


STUDENT = stats.multivariate_t([0, 0], [[1, 0.5], [0.5, 1]], df=3)
TRUTHS = {
    "correlated normal": normals((1, 0, 0, 1, 2, 0.8)),
    "skewed mixture": normals((1, 0, 0, 1, 1, 0), (1, 0.5, 0.5, 0.7, 0.7, 0), (3, 1.1, 1.1, 0.55, 0.55, 0)),
    "peak on a base": normals((2, 0, 0, 1, 2, 0.5), (1, 0, 0, 0.3, 0.2, -0.5)),
    "three modes": normals((3, -1.2, 0, 0.6, 0.6, 0.7), (3, 1.2, 0.8, 0.6, 0.6, -0.5), (1, 0, -1, 0.25, 0.25, 0)),
    "banana": chained(stats.norm(), lambda x: stats.norm(x**2 / 2, 0.5)),
    "wave": chained(stats.beta(3, 3, -3, 6), lambda x: stats.norm(np.sin(2 * x), 0.4)),
    "ring": ring(),
    "funnel": chained(stats.norm(), lambda x: stats.logistic(0, np.exp(x / 2))),
    "student": (lambda n, rng: STUDENT.rvs(n, rng), STUDENT.pdf),
    "lognormal": chained(stats.lognorm(0.8), lambda x: stats.lognorm(0.6, scale=np.sqrt(np.abs(x)))),
    "exponential by beta": chained(stats.expon(), lambda x: stats.beta(2, 4)),
    "square": chained(stats.uniform(), lambda x: stats.uniform()),
    "triangle": chained(stats.beta(2, 1), lambda x: stats.uniform(0, x)),
    "gamma chain": chained(stats.gamma(3), lambda x: stats.gamma(1.5 + np.abs(x))),
}


def diffusion(data):
    heights, (x, y), _ = kde2d(*data.T)
    middles = [edges + (edges[1] - edges[0]) / 2 for edges in (x, y)]  # kde2d returns its cells' lower edges
    return RegularGridInterpolator(middles, heights, bounds_error=False, fill_value=0.0)


ESTIMATORS = {
    "auto": lambda data: ss.DensitySelection(data).fit().pdf,
    "kernel": lambda data: ss.DensitySelection(data, family="kernel").fit().pdf,
    "gaussian_kde": lambda data: lambda p: stats.gaussian_kde(data.T)(p.T),
    "kde2d": diffusion,
}


def quadrature(rvs):
    """Return the middles and areas of cells that follow the quantiles, and reach well past them."""
    edges = []
    for values in rvs(100_000, np.random.default_rng(0)).T:
        low, high = np.quantile(values, [0.002, 0.998])
        even = np.linspace(low - (high - low) / 4, high + (high - low) / 4, NODES // 2)
        edges.append(np.union1d(even, np.quantile(values, np.linspace(0, 1, NODES // 2))))
    middles = np.meshgrid(*((each[1:] + each[:-1]) / 2 for each in edges), indexing="ij")
    return np.reshape(middles, (2, -1)).T, np.outer(*map(np.diff, edges)).ravel()


def errors(estimators, sizes, replicates):
    """Return the mean error of each estimator. Samples on which kde2d fails are left out of its mean."""
    rows = []
    for position, (name, (rvs, pdf)) in enumerate(TRUTHS.items()):
        points, areas = quadrature(rvs)
        truth = pdf(points)
        for n in sizes:
            for replicate in range(replicates):
                data = rvs(n, np.random.default_rng([position, n, replicate]))
                for label, fit in estimators.items():
                    try:
                        rows.append((name, n, label, (fit(data)(points) - truth) ** 2 @ areas))
                    except ValueError:
                        if label != "kde2d":
                            raise
    return pd.DataFrame(rows, columns=["density", "n", "by", "error"]).pivot_table("error", ["density", "n"], "by")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=5)
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 1000, 5000])
    options = parser.parse_args()
    warnings.simplefilter("ignore", RuntimeWarning)  # the peers' own
    table = errors(ESTIMATORS, options.sizes, options.replicates)
    ratios = table.div(table[["gaussian_kde", "kde2d"]].min(axis=1), axis=0)
    print(ratios.unstack().round(2).to_string())
    print(f"\nGeometric means\n{np.exp(np.log(ratios).mean()).round(3).to_string()}")


if __name__ == "__main__":
    main()
