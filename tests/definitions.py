"""Slow, obviously right versions of the linear estimators and their criteria."""

from itertools import combinations

import numpy as np
from scipy import special, stats

ROOT_3, ROOT_5, ROOT_6, ROOT_7 = np.sqrt([3, 5, 6, 7])
KERNELS = {
    "gaussian": stats.norm.pdf,
    "fourth_order": lambda u: (3 - u**2) / 2 * stats.norm.pdf(u),
    "epanechnikov": lambda u: 0.75 * np.maximum(1 - u**2 / 5, 0) / ROOT_5,
    "biweight": lambda u: 15 / 16 * np.maximum(1 - u**2 / 7, 0) ** 2 / ROOT_7,
    "triangular": lambda u: np.maximum(1 - np.abs(u) / ROOT_6, 0) / ROOT_6,
    "uniform": lambda u: (np.abs(u) <= ROOT_3) / (2 * ROOT_3),
}


def parzen(k, h, images=lambda y: [y]):
    return lambda x, y: sum(k((x - image) / h) for image in images(y)) / h


def series(function, weights):
    return lambda x, y: sum(w * function(j, x) * function(j, y) for j, w in enumerate(weights))


def fourier(j, x):
    return np.sqrt(2) * (np.cos if j % 2 else np.sin)(2 * np.pi * ((j + 1) // 2) * x) if j else np.ones_like(x)


def cosine(j, x):
    return np.sqrt(2) * np.cos(np.pi * j * x) if j else np.ones_like(x)


def legendre(j, x):
    return np.sqrt(2 * j + 1) * special.eval_legendre(j, 2 * x - 1)


def haar(j, x):
    if not j:
        return np.ones_like(x)
    level = 2 ** int(np.log2(j))
    u = level * x - (j - level)
    return np.sqrt(level) * ((u >= 0) & (u < 1)) * np.where(u < 0.5, 1, -1)


def histogram(edges):
    def kernel(x, y):
        cell, other = (np.searchsorted(edges, v, "right") - 1 for v in (x, y))
        return (cell == other) / np.diff(edges)[cell]

    return kernel


class Estimators:
    """Gram matrices of several K(x, y) on a sample, with integrals by the midpoint rule."""

    def __init__(self, kernels, x, low=0.0, high=1.0, nodes=24_000, weights=None):
        self.step = (high - low) / nodes
        z = low + self.step * (np.arange(nodes) + 0.5)
        self.on_grid = [kernel(z[:, None], x[None]) for kernel in kernels]
        self.K = np.array([kernel(x[:, None], x[None]) for kernel in kernels])
        self.A = np.array([values.T @ values * self.step for values in self.on_grid])
        self.rows = np.arange(len(x))
        self.weights = np.ones(len(x)) if weights is None else weights

    def shares(self, rows):
        shares = np.zeros(len(self.rows))
        shares[list(rows)] = self.weights[list(rows)]
        return shares / shares.sum()

    def risk(self, train, test):
        t, e = self.shares(train), self.shares(test)
        return self.A @ t @ t - 2 * self.K @ t @ e

    def resampled(self, tests, odds, target="loss", C=1.0):
        trains = [np.setdiff1d(self.rows, test) for test in tests]
        if target == "loss":
            return np.mean([self.risk(train, test) for train, test in zip(trains, tests, strict=True)], axis=0)
        optimism = np.mean([self.risk(train, self.rows) - self.risk(train, train) for train in trains], axis=0)
        return self.risk(self.rows, self.rows) + C * odds * optimism

    def criterion(self, method, folds=None, p=1, target="loss", C=1.0):
        n, shares = len(self.rows), self.shares(self.rows)
        if method == "penalty":
            return self.risk(self.rows, self.rows) + 2 * C * np.einsum("hii,i->h", self.K, shares**2)
        if method == "pco":
            overfit = self.on_grid[np.einsum("hii->h", self.A).argmax()]
            distances = [(((values - overfit) @ shares) ** 2).sum() for values in self.on_grid]
            penalties = [2 * C * (values * overfit).sum(axis=0) @ shares**2 for values in self.on_grid]
            return self.step * np.add(distances, penalties)
        if method == "vfold":
            return self.resampled([self.rows[folds == v] for v in set(folds)], len(set(folds)) - 1, target, C)
        return self.resampled(list(combinations(self.rows, p)), (n - p) / p, target, C)


def squared_error(result, truth, low, high):
    x = np.linspace(low, high, 4001)
    return np.trapezoid((result.pdf(x) - truth.pdf(x)) ** 2, x)


def peaks(result, low, high):
    from scipy.signal import find_peaks

    heights = np.pad(result.pdf(np.linspace(low, high, 1500)), 1)
    return len(find_peaks(heights, prominence=0.03 * heights.max())[0])
