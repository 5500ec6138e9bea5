"""Check the coverage of intervals and bands, and the level and power of the test of modes."""

import argparse

import numpy as np
import pandas as pd
from scipy import stats

from statsel import DensitySelection, densities
from statsel.progress import progress

CIRCLE = {"period": 2 * np.pi}


def drawn(truth, n, unit=None, **options):
    """Return a truth, and a function from a generator to a model of n of its draws, rounded to `unit`."""

    def model(rng):
        x = truth.rvs(size=n, random_state=rng)
        return DensitySelection(np.round(x / unit) * unit if unit else x, **options)

    return truth, model


def weighted(n):
    """Return the normal density, and draws from a wider one with the weights that correct for that."""

    def model(rng):
        x = rng.normal(0.5, 1.5, n)
        return DensitySelection(x, weights=stats.norm.pdf(x) / stats.norm.pdf(x, 0.5, 1.5))

    return stats.norm(), model


SMOOTH = {
    "normal, 100": drawn(stats.norm(), 100),
    "normal, 1,000": drawn(stats.norm(), 1000),
    "bimodal, 500": drawn(densities.bimodal, 500),
    "claw, 1,000": drawn(densities.claw, 1000),
    "strongly skewed, 1,000": drawn(densities.strongly_skewed, 1000),
    "Cauchy, 1,000": drawn(stats.cauchy(), 1000),
    "exponential, 1,000": drawn(stats.expon(), 1000),
    "lognormal, 50,000": drawn(stats.lognorm(1), 50_000),
    "normal rounded to 0.5, 20,000": drawn(stats.norm(), 20_000, 0.5),
    "normal weighted, 1,000": weighted(1000),
    "von Mises, 500": drawn(stats.vonmises(2), 500, **CIRCLE),
}
MODES = {  # with the true number
    "uniform, 50": (1, drawn(stats.uniform(), 50)),
    "uniform, 1,000": (1, drawn(stats.uniform(), 1000)),
    "uniform rounded to 0.02, 1,000": (1, drawn(stats.uniform(), 1000, 0.02)),
    "uniform circle, 500": (1, drawn(stats.uniform(0, 2 * np.pi), 500, **CIRCLE)),
    "normal, 500": (1, drawn(stats.norm(), 500)),
    "normal weighted, 1,000": (1, weighted(1000)),
    "von Mises, 500": (1, drawn(stats.vonmises(2), 500, **CIRCLE)),
    "Cauchy, 500": (1, drawn(stats.cauchy(), 500)),
    "two flat blocks, 1,000": (2, drawn(stats.rv_histogram(([1, 0, 1], [0, 1, 2, 3])), 1000)),
    "separated bimodal, 100": (2, drawn(densities.separated_bimodal, 100)),
    "bimodal, 1,000": (2, drawn(densities.bimodal, 1000)),
    "claw, 2,000": (5, drawn(densities.claw, 2000)),
    "claw, 50,000": (5, drawn(densities.claw, 50_000)),
}


def fits(model, replicates):
    return (model(np.random.default_rng(seed)).fit() for seed in progress(range(replicates), "Simulating", replicates))


def coverage(truth, model, replicates):
    """Return the coverage at level 95% over the central 99.8% of the density, and the band's relative width."""
    x = truth.ppf(np.linspace(0.001, 0.999, 200))
    density, inside, widths = truth.pdf(x), [], []
    for result in fits(model, replicates):
        frames = result.conf_band(x=x), result.get_prediction(x).summary_frame()
        inside.append([(frame["ci_lower"] <= density) & (density <= frame["ci_upper"]) for frame in frames])
        widths.append((frames[0]["ci_upper"] - frames[0]["ci_lower"]).mean() / density.mean())
    band, pointwise = np.swapaxes(inside, 0, 1)
    return {
        "band": band.all(axis=1).mean(),
        "pointwise, mean": pointwise.mean(),
        "pointwise, worst": pointwise.mean(axis=0).min(),
        "width": np.mean(widths),
    }


def mode_counts(true_count, setting, replicates):
    """Return how often the test at level 5% claims too many modes, and how often it finds them all."""
    found = np.array([result.test_modes().n_modes for result in fits(setting[1], replicates)])
    return {"too many": (found > true_count).mean(), "all found": (found >= true_count).mean()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--only", choices=["bands", "modes"])
    arguments = parser.parse_args()
    for part, check, cases in (("bands", coverage, SMOOTH), ("modes", mode_counts, MODES)):
        if arguments.only in (None, part):
            rows = {name: check(*case, arguments.replicates) for name, case in cases.items()}
            print(pd.DataFrame(rows).T.round(3).to_string(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
