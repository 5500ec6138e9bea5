"""The error of the hazard on known models, against lifelines' smoothed Nelson–Aalen hazard.

    python benchmarks/censored.py --replicates 30

The loss is the integral of the squared error from the 2% to the 90% point of the observed times. lifelines cannot
choose a bandwidth, so it is given the one with the least mean loss, which no user could know. Its smoother sags near
zero, so the ratio is also given from the 20% point on, with the bandwidth chosen again. The last column compares the
squared error of the survival function with Kaplan–Meier's.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from scipy import optimize, stats

from statsel import DensitySelection

CUMULATIVE_HAZARDS = {
    "Weibull 0.7": lambda t: t**0.7,
    "exponential": lambda t: t,
    "Weibull 2": lambda t: t**2,
    "bathtub": lambda t: 0.4 * -np.expm1(-5 * t) + 0.15 * t + 0.1 * t**3,
    "lognormal": lambda t: -stats.lognorm.logsf(t, 0.7),
    "step": lambda t: 0.4 * t + 1.2 * np.maximum(t - 0.7, 0),
}
TIMES = np.r_[0, np.geomspace(1e-9, 200, 20_000)]
BANDWIDTHS = np.geomspace(0.02, 1.5, 16)  # as shares of the range that is scored
STARTS = (0.02, 0.2)


def draw(cumulative, rate, rng, n):
    life, end = np.interp(rng.exponential(size=n), cumulative(TIMES), TIMES), rng.exponential(1 / rate, n)
    return np.minimum(life, end), life <= end


def censoring_rate(cumulative, share):
    def excess(rate):
        return np.trapezoid(rate * np.exp(-rate * TIMES - cumulative(TIMES)), TIMES) - share

    return optimize.brentq(excess, 1e-3, 50)


def by_lifelines(time, event, grid):
    """Return the smoothed hazard at each bandwidth, and Kaplan–Meier."""
    from lifelines import KaplanMeierFitter, NelsonAalenFitter
    from lifelines.utils import epanechnikov_kernel

    fitted = NelsonAalenFitter().fit(time, event)
    jumps = fitted.cumulative_hazard_.diff().iloc[1:, 0]
    jumps = jumps[jumps > 0]
    # smoothed_hazard_ is this sum at every observed time, which takes n² memory; here it is taken on the grid.
    hazards = [
        epanechnikov_kernel(grid[:, None], jumps.index.to_numpy(), h) @ jumps.to_numpy() / h
        for h in BANDWIDTHS * grid[-1]
    ]
    return np.array(hazards), KaplanMeierFitter().fit(time, event).predict(grid).to_numpy()


def study(cumulative, share, n, replicates):
    rate = censoring_rate(cumulative, share)
    observed = -np.expm1(-rate * TIMES - cumulative(TIMES))
    first, inner, last = np.interp([*STARTS, 0.9], observed, TIMES)
    grid = np.linspace(first, last, 200)
    truth, survival = (cumulative(grid * 1.0001) - cumulative(grid)) / (grid * 1e-4), np.exp(-cumulative(grid))
    hazard_errors, survival_errors = 0, 0
    for replicate in range(replicates):
        time, event = draw(cumulative, rate, np.random.default_rng([n, replicate]), n)
        result = DensitySelection.from_formula("Surv(time, event) ~ 1", {"time": time, "event": event}).fit()
        hazards, kaplan_meier = by_lifelines(time, event, grid)
        hazard_errors += (np.vstack([result.hazard(grid), hazards]) - truth) ** 2 / replicates
        survival_errors += ((np.array([result.sf(grid), kaplan_meier]) - survival) ** 2).sum(axis=1)
    whole, later = (np.trapezoid(hazard_errors[:, grid >= start], grid[grid >= start]) for start in (first, inner))
    return {
        "auto": 1000 * whole[0],
        "lifelines": 1000 * whole[1:].min(),
        "auto/lifelines": whole[0] / whole[1:].min(),
        "same/from 20%": later[0] / later[1:].min(),
        "sf/Kaplan–Meier": survival_errors[0] / survival_errors[1],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--replicates", type=int, default=30)
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 2000])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = {
        (name, f"{share:.0%}", n): study(cumulative, share, n, options.replicates)
        for name, cumulative in CUMULATIVE_HAZARDS.items()
        for share in (0.2, 0.6)
        for n in options.sizes
    }
    table = pd.DataFrame(rows).T.rename_axis(["model", "censored", "n"])
    print("Mean loss × 1000")
    print(table.to_string(float_format="{:.2f}".format))
    print("\nGeometric means of the ratios")
    print(np.exp(np.log(table.filter(like="/")).mean()).to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
