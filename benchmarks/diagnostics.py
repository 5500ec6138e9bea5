"""Check the oracle diagnostics against what happens over many samples."""

import argparse

import numpy as np
import pandas as pd
from scipy import stats

from statsel import DensitySelection, densities
from statsel.families import Kernel, Projection, Regular
from statsel.progress import progress
from statsel.selection.diagnostics.oracle import TIE_ERRORS

N = 500
BETA, UNIT = stats.beta(2, 4), (0, 1)
HISTOGRAMS = Regular(bins=[2, 3, 4, 6, 8, 11, 16, 23, 32, 45])
KERNELS = Kernel(bandwidths=np.geomspace(0.02, 0.9, 12))
SERIES = Projection("cosine", dimensions=[2, 3, 4, 5, 6, 8, 11, 16, 23, 32])
SCHEMES = {
    "10-fold": {"method": "vfold", "V": 10},
    "2-fold": {"method": "vfold", "V": 2},
    "5-fold penalty": {"method": "vfold", "V": 5, "target": "penalty", "C": 1.25},
    "leave-one-out": {"method": "loo"},
    "leave-p-out": {"method": "lpo", "p": 100},
    "hold-out": {"method": "holdout", "p": 100},
    "Monte-Carlo": {"method": "montecarlo", "p": 100, "B": 5},
    "penalty": {"method": "penalty"},
    "PCO": {"method": "pco"},
}
PAIRS = {
    "histograms": (BETA, Regular(bins=[5, 20]), UNIT),
    "kernels": (densities.bimodal, Kernel(bandwidths=[0.08, 0.35]), None),
    "cosines": (densities.S, Projection("cosine", dimensions=[8, 30]), UNIT),
}
PATHS = {
    "histograms, beta": (BETA, HISTOGRAMS, UNIT),
    "cosines, beta": (BETA, SERIES, UNIT),
    "kernels, normal": (densities.gaussian, KERNELS, None),
    "kernels, claw": (densities.claw, KERNELS, None),
    "dyadic, bimodal": (densities.bimodal, "dyadic", None),
    "auto, normal": (densities.gaussian, "auto", None),
    "auto, bimodal": (densities.bimodal, "auto", None),
    "auto, claw": (densities.claw, "auto", None),
}
STEPS = stats.rv_histogram(([1, 5, 2, 8, 1], [0, 0.13, 0.4, 0.55, 0.7, 1]), density=True)
DEFAULTS = {"normal": densities.gaussian, "bimodal": densities.bimodal, "claw": densities.claw, "steps": STEPS}
SLOW_SEARCHES = [
    ("~ a + b", "auto", 800),
    ("~ a + b + c", "auto", 1500),
    ("~ a + b + c", "dyadic", 4000),
    ("b ~ a + c", "auto", 26_000),
]


def models(truth, family, support, replicates):
    for seed in progress(range(replicates), "Simulating", replicates):
        yield seed, DensitySelection(truth.rvs(size=N, random_state=seed), family=family, support=support)


def variances(replicates):
    """Return the mean of diff_se² over the variance of the difference itself."""
    table = {}
    for name, setting in PAIRS.items():
        found = np.empty((replicates, len(SCHEMES), 2))
        for seed, model in models(*setting, replicates):
            for row, options in zip(found[seed], SCHEMES.values(), strict=True):
                candidates = model.fit(**options, rng=seed).candidates
                row[:] = np.diff(candidates["criterion"])[0], candidates["diff_se"].max()
        table[name] = (found[..., 1] ** 2).mean(axis=0) / found[..., 0].var(axis=0, ddof=1)
    return pd.DataFrame(table, list(SCHEMES))


def tracking(setting, options, replicates):
    """Return how the estimated probabilities, terms and ratios of one method compare with the true ones."""
    truth, grid = setting[0], setting[0].ppf(np.linspace(1e-4, 1 - 1e-4, 801))
    oracles, curves = [], []
    for seed, model in models(*setting, replicates):
        result = model.fit(**options, rng=seed)
        oracles.append(result.summary(truth=truth).oracle)
        curves.append(result.pdf(grid))
    column = {name: np.array([oracle.table[name] for oracle in oracles]) for name in oracles[0].table}
    each = pd.DataFrame(
        [(o.selected, o.oracle_ratio, o.true_ratio, o.variance, o.bias, o.excess_risk) for o in oracles],
        columns=["selected", "estimated", "true", "variance", "bias", "excess"],
    )
    risks, frequency = column["true_loss"].mean(axis=0), np.bincount(each["selected"], minlength=len(oracles[0].table))
    excess = risks[each["selected"]].mean() - risks.min()
    errors = np.abs(column["probability"] - frequency / replicates)
    found = {
        "probability error": errors.mean(),
        "total variation": errors.sum(axis=1).mean() / 2,
        "best is a near-tie": column["near_tie"][:, risks.argmin()].mean(),
        "ratio, median estimate": each["estimated"].dropna().quantile(0.5),
        "ratio of risks": risks[each["selected"]].mean() / risks.min(),
        "ratio of losses": each["true"].mean(),
        "rank correlation": each[["estimated", "true"]].corr("spearman").iloc[0, 1],
        "excess / true": each["excess"].mean() / excess if excess > 1e-9 * risks.min() else np.nan,
    }
    if "risk" in column:
        return found | {"risk / true": (each["variance"] + each["bias"]).mean() / risks[each["selected"]].mean()}
    return found | {"variance / true": each["variance"].mean() / np.trapezoid(np.var(curves, axis=0), grid)}


def rivals(truth, replicates):
    """Return how the default's held-out comparison, and the figures that a search may print, stand to the truth."""
    grid, oracles, curves = truth.ppf(np.linspace(1e-4, 1 - 1e-4, 801)), [], []
    for _, model in models(truth, "auto", None, replicates):
        result = model.fit()
        oracles.append(result.summary(truth=truth).oracle)
        curves.append(result.pdf(grid))
    gap, error, least = (np.array([o.rivals[name] for o in oracles]) for name in ("diff", "diff_se", "true_loss"))
    own = np.array([[o.true_loss] for o in oracles])
    better, worse = gap > TIE_ERRORS * error, gap < -TIE_ERRORS * error
    true_excess = np.mean([o.true_loss - o.table["true_loss"].min() for o in oracles])
    return {
        "says better": better.mean(),
        "wrongly": (better & (own > least)).mean(),
        "says worse": worse.mean(),
        "wrongly ": (worse & (own < least)).mean(),
        "true oracle ratio": np.mean([o.true_ratio for o in oracles]),
        "variance / true": np.nanmean([o.variance for o in oracles]) / np.trapezoid(np.var(curves, axis=0), grid),
        "excess / true": np.mean([o.excess_risk for o in oracles]) / true_excess,
    }


def slow_search(formula, family, n, replicates):
    """Return the standard error from the observations over the simulated one, for the gap of every two candidates."""
    selections = []
    for seed in progress(range(replicates), "Simulating", replicates):
        rng = np.random.default_rng(seed)
        a, b, c = rng.normal(size=(3, n))
        data = {"a": a, "b": b + a**2 / 2, "c": c + 3 * (rng.random(n) < 0.4)}
        selections.append(DensitySelection.from_formula(formula, data, family=family).fit().selection)
    count = min(len(each.criterion) for each in selections)  # the candidates that every sample has
    first, second = np.eye(count)[np.array(np.triu_indices(count, 1))]
    estimated = np.mean([each.covariance[:count, :count] for each in selections], axis=0)
    simulated = np.cov([each.criterion[:count] for each in selections], rowvar=False)
    variances = [((first - second) @ each * (first - second)).sum(axis=1) for each in (estimated, simulated)]
    return np.sqrt(variances[0] / variances[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=200, help="for tracking; variances take five times as many")
    parser.add_argument("--only", choices=["variances", "tracking", "rivals", "slow"])
    arguments = parser.parse_args()
    if arguments.only in (None, "variances"):
        count = 5 * arguments.replicates
        print(f"Estimated over simulated variance, each within about {(2 / count) ** 0.5:.0%} by chance")
        print(variances(count).round(2), end="\n\n", flush=True)
    if arguments.only in (None, "tracking"):
        rows = {
            (name, scheme): tracking(setting, SCHEMES.get(scheme, {}), arguments.replicates)
            for name, setting in PATHS.items()
            for scheme in (["bare fit"] if isinstance(setting[1], str) else ["10-fold", "hold-out"])
        }
        print(pd.DataFrame(rows).T.round(2).to_string())
    if arguments.only in (None, "rivals"):
        rows = {name: rivals(truth, arguments.replicates) for name, truth in DEFAULTS.items()}
        print(pd.DataFrame(rows).T.round(2).to_string())
    if arguments.only in (None, "slow"):
        for setting in SLOW_SEARCHES:
            ratios = slow_search(*setting, arguments.replicates)
            print(*setting, f"estimated over simulated standard error: {ratios.min():.2f} to {ratios.max():.2f}")


if __name__ == "__main__":
    main()
