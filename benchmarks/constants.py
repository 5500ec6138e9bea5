"""How the error responds to each constant that was set by simulation: 1.00 is the error with the value in use."""

import argparse
from unittest.mock import patch

import numpy as np
from known_densities import SIZES, TRUTHS, error, geometric_mean, samples

from statsel import DensitySelection
from statsel.binning import shape
from statsel.density.univariate.families.adaptive import filter_bank as bands
from statsel.density.univariate.families.adaptive import mixtures, smoother
from statsel.selection import paths

# The module that reads a constant, its name, the family that it serves, and values to try.
TRIALS = [
    (paths, "DEFAULT_FACTOR", "kernel", (1.0, 1.5)),
    (smoother, "PENALTY_PER_PARAMETER", "auto", (1.1, 1.8)),
    (smoother, "PENALTY_GROWTH", "auto", (0.1, 0.45)),
    (smoother, "TEMPERATURE", "auto", (1.0, 2.0)),
    (smoother, "PLAIN_SHARE", "auto", (0.0, 0.4)),
    (smoother, "THRESHOLD", "auto", (1.3, 2.5)),
    (smoother, "THRESHOLD_GROWTH", "auto", (0.2, 1.5)),
    (smoother, "OPTIMISM_FACTOR", "auto", (0.6, 1.3)),
    (bands, "WINDOW", "auto", (2.5, 8.0)),
    (shape, "EDGE_POWER", "auto", (1.1, 1.5)),
    (mixtures, "PROMISE", "auto", (0.0, 0.8)),
    (mixtures, "STEPS", "auto", (3, 12)),
    (mixtures, "NEAR_MISS", "auto", (0.0, 1.0)),
]


def score(family, replicates):
    bands.bank.cache_clear()
    return geometric_mean(
        [
            np.mean([error(name, DensitySelection(x, family=family).fit().pdf) for x in samples(name, n, replicates)])
            for name in TRUTHS
            for n in SIZES
        ]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=10)
    replicates = parser.parse_args().replicates
    in_use = {family: score(family, replicates) for family in ("auto", "kernel")}
    for module, name, family, values in TRIALS:
        outcomes = []
        for value in values:
            with patch.object(module, name, value):
                outcomes.append(f"{value:g}: {score(family, replicates) / in_use[family]:.3f}")
        print(f"{name:18} in use {getattr(module, name):<6g}", *outcomes, sep="   ", flush=True)


if __name__ == "__main__":
    main()
