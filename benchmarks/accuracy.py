"""The default's mean integrated squared error as a ratio to the best peer's, for each density and sample size."""

import argparse
import warnings

import numpy as np
import pandas as pd
from kde_diffusion import kde1d
from KDEpy import FFTKDE
from known_densities import OTHERS, SIZES, TRUTHS, error, geometric_mean, samples
from pyvinecopulib.core import Kde1d
from scipy import stats

from statsel import DensitySelection
from statsel.progress import progress


def on_grid(grid, heights):
    return lambda x: np.interp(x, grid, heights, 0, 0)


def local_likelihood(x):
    model = Kde1d()
    model.fit(x)
    return model.pdf


PEERS = {
    "scipy": lambda x: on_grid(*FFTKDE(bw=stats.gaussian_kde(x).factor * x.std(ddof=1)).fit(x).evaluate(2**13)),
    "KDEpy": lambda x: on_grid(*FFTKDE(bw="ISJ").fit(x).evaluate(2**13)),
    "kde-diffusion": lambda x: on_grid(*kde1d(x)[1::-1]),
    "kde1d": local_likelihood,
}
OURS = {
    "default": lambda x: DensitySelection(x).fit().pdf,
    "10-fold": lambda x: DensitySelection(x).fit(method="vfold", V=10).pdf,
    "kernel": lambda x: DensitySelection(x, family="kernel").fit().pdf,
}


def peer_error(name, fit, x):
    """A peer that fails on a sample is not charged for it."""
    try:
        return error(name, fit(x))
    except (ValueError, RuntimeError):
        return np.nan


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=20)
    replicates = parser.parse_args().replicates
    warnings.simplefilter("ignore")
    rows, cases = {}, [(name, n) for name in TRUTHS for n in SIZES]
    for name, n in progress(cases, "Densities", len(cases)):
        data = samples(name, n, replicates)
        rows[name, n] = {label: np.mean([error(name, fit(x)) for x in data]) for label, fit in OURS.items()}
        rows[name, n] |= {label: np.nanmean([peer_error(name, fit, x) for x in data]) for label, fit in PEERS.items()}
    table = pd.DataFrame(rows).T
    ratios = table.div(table[list(PEERS)].min(axis=1), axis=0)
    print(ratios["default"].unstack().loc[list(TRUTHS)].round(2).to_string(), end="\n\n")
    other = ratios.index.get_level_values(0).isin(list(OTHERS))
    parts = {"all": ratios, "normal mixtures": ratios[~other], "other densities": ratios[other]}
    parts |= {f"n = {n:,}": ratios.xs(n, level=1) for n in SIZES}
    print(pd.DataFrame({label: geometric_mean(part, axis=0) for label, part in parts.items()}).round(2).to_string())


if __name__ == "__main__":
    main()
