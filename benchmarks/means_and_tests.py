"""Widths of intervals and power on skewed data, beside the usual recipes. error_rates.py has the study of levels.

Usage: python benchmarks/means_and_tests.py [STUDY ...] [--replicates N]
"""

import argparse
import tracemalloc
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy import special, stats

import statsel as ss

ALPHA, BETA = 0.05, 0.2
COLUMNS, EFFECTS = 50, 10  # hypotheses, and those that are false when power is measured
SHIFT = 3.8  # standard errors; Holm then has about 65% power on normal data
RESAMPLES = 399  # fewer than the default, which changes the level little and saves time
SIZES = (20, 50, 200, 1000)

# Each turns standard normal values into values of mean 0 and variance 1, so that correlated columns come for free.
LAWS = {
    "normal": lambda z, rng: z,
    "Student 3": lambda z, rng: z / np.sqrt(rng.chisquare(3, z.shape)),
    "exponential": lambda z, rng: -special.log_ndtr(-z) - 1,
    "lognormal": lambda z, rng: (np.exp(z) - np.exp(0.5)) / np.sqrt(np.e * (np.e - 1)),
    "Pareto 3": lambda z, rng: (np.exp(-special.log_ndtr(-z) / 3) - 1.5) / np.sqrt(0.75),
}


def draw(law, n, columns, rng, correlation=0.0):
    z = rng.standard_normal((n, columns))
    if correlation:
        z = np.sqrt(1 - correlation) * z + np.sqrt(correlation) * rng.standard_normal((n, 1))
    return LAWS[law](z, rng)


def covered(lower, upper):
    return np.mean((lower <= 0) & (upper >= 0))


def intervals(replicates, rng):
    """95% intervals for a mean: coverage, and median width and root mean squared error over the t interval's."""
    for law, n in product(LAWS, (20, 30, 100, 1000)):
        y = draw(law, n, 10 * replicates, rng)
        mean, radius = y.mean(axis=0), stats.sem(y) * stats.t.isf(ALPHA / 2, n - 1)
        fit, known = ss.RobustMean(y).fit(), ss.RobustMean(y, sigma=1).fit()
        bca = stats.bootstrap((y[:, :replicates].T,), np.mean, axis=-1, n_resamples=999, batch=20, rng=rng)
        bounds = {"t": (mean - radius, mean + radius), "BCa": bca.confidence_interval}
        bounds |= {"default": fit.bounds(), "catoni": known.bounds()}
        widths = {name: np.median(high - low) / np.median(2 * radius) for name, (low, high) in bounds.items()}
        yield {
            "law": law, "n": n, **{f"cover {name}": covered(*ends) for name, ends in bounds.items()},
            **{f"width {name}": widths[name] for name in ("BCa", "default", "catoni")},
            "error default": np.sqrt(np.mean(fit.params**2) / np.mean(mean**2)),
        }  # fmt: skip


def error_and_power(sample, model, shift, replicates, rng, alternative="two-sided"):
    """Return the FWER with every hypothesis true, and the power against effects of `shift` in each direction."""

    def decisions(data):
        built = model(data)
        fits = (
            built.fit(B=RESAMPLES, rng=rng, alternative=alternative),
            built.fit("holm", test="t", alternative=alternative),
        )
        return [fit.reject.to_numpy() for fit in fits]

    errors = np.mean([np.any(decisions(sample()), axis=1) for _ in range(replicates)], axis=0)
    row = {"FWER default": errors[0], "FWER Holm": errors[1]}
    if shift is None:
        return row
    found = np.mean([decisions(sample() + shift) for _ in range(replicates // 4)], axis=0)[:, :EFFECTS]
    for direction, power in (("up", found[:, ::2].mean(axis=1)), ("down", found[:, 1::2].mean(axis=1))):
        row |= {f"{direction} default": power[0], f"{direction} Holm": power[1]}
    return row


def effects(se):
    return SHIFT * se * np.pad(np.resize([1, -1], EFFECTS), (0, COLUMNS - EFFECTS))


def columns(replicates, rng):
    """Two-sided tests of 50 column means: the FWER, and the power against effects up and down."""
    for law, n, correlation in product(LAWS, SIZES, (0.0, 0.6)):
        sample = partial(draw, law, n, COLUMNS, rng, correlation)
        row = error_and_power(sample, ss.MultipleTest, effects(n**-0.5), replicates, rng)
        yield {"law": law, "n": n, "correlation": correlation, **row}


def one_sided(replicates, rng):
    """One-sided tests of 50 column means with n = 50."""
    for law, alternative in product(LAWS, ("larger", "smaller")):
        row = error_and_power(partial(draw, law, 50, COLUMNS, rng), ss.MultipleTest, None, replicates, rng, alternative)
        yield {"law": law, "alternative": alternative, **row}


def groups(replicates, rng):
    """Tests of 50 columns between groups. The first group's sd is `ratio` times the others' in `unequal` columns."""
    designs = [((20, 20), 1, 0), ((10, 40), 1, 0), ((10, 40), 3, 50), ((50, 50), 3, 50), ((50, 150), 3, 50)]
    designs += [((50, 150), 3, 3), ((30, 50, 100), 3, 50)]
    for law, (sizes, ratio, unequal) in product(LAWS, designs):
        group = np.repeat(np.arange(len(sizes)), sizes)
        sd = np.where((group[:, None] == 0) & (np.arange(COLUMNS) < unequal), ratio, 1)
        shift = np.outer(group == 0, effects(np.sqrt(ratio**2 / sizes[0] + 1 / sizes[1])))

        def model(data, group=group):
            return ss.MultipleTest.from_formula(". ~ group", pd.DataFrame(data).assign(group=group))

        def sample(law=law, sd=sd):
            return sd * draw(law, len(sd), COLUMNS, rng)

        row = error_and_power(sample, model, shift if unequal in (0, COLUMNS) else None, replicates, rng)
        yield {"law": law, "sizes": sizes, "ratio": ratio, "unequal": unequal, **row}


def skewed(replicates, rng):
    """A short form of `groups`, for lognormal data, with the power of permutation where the spreads are equal."""
    for sizes, ratio in [((20, 20), 1), ((50, 150), 3), ((30, 50, 100), 3)]:
        group = np.repeat(np.arange(len(sizes)), sizes)
        shift = np.outer(group == 0, effects(np.sqrt(ratio**2 / sizes[0] + 1 / sizes[1])))
        found = []
        for _ in range(replicates // 4):
            data = np.where(group == 0, ratio, 1)[:, None] * draw("lognormal", len(group), COLUMNS, rng) + shift
            model = ss.MultipleTest.from_formula(". ~ group", pd.DataFrame(data).assign(group=group))
            tests = ("auto", "permutation") if ratio == 1 else ("auto",)
            found.append([model.fit(test=test, B=RESAMPLES, rng=rng).reject.iloc[:EFFECTS] for test in tests])
        for test, power in zip(tests, np.mean(found, axis=0), strict=True):
            yield {"sizes": sizes, "ratio": ratio, "test": test, "up": power[::2].mean(), "down": power[1::2].mean()}


def bounded(replicates, rng):
    """95% intervals for data from 0 to 1: how often betting misses, and its median width beside other intervals'."""
    for (a, b), n in product(((2, 18), (1, 1), (0.05, 0.45)), (30, 200, 2000)):
        y = rng.beta(a, b, (n, replicates))
        lower, upper = ss.RobustMean(y, bounds=(0, 1)).fit().bounds()
        yield {
            "beta": (a, b), "n": n, "missed": 1 - covered(lower - a / (a + b), upper - a / (a + b)),
            "betting": np.median(upper - lower), "Hoeffding": np.sqrt(2 * np.log(2 / ALPHA) / n),
            "t": np.median(2 * stats.sem(y) * stats.t.isf(ALPHA / 2, n - 1)),
        }  # fmt: skip


def guaranteed(replicates, rng):
    """With sigma known and n = 50: how often an interval misses, and the FWER over 50 columns."""
    for law, method in product(LAWS, ("catoni", "mom", "lepski")):
        fit = ss.RobustMean(draw(law, 50, 10 * replicates, rng), sigma=1).fit(method, rng=rng)
        tests = (ss.MultipleTest(draw(law, 50, COLUMNS, rng), sigma=1).fit(test=method) for _ in range(replicates))
        errors = [test.reject.any() for test in tests]
        yield {"law": law, "method": method, "missed": 1 - covered(*fit.bounds()), "FWER": np.mean(errors)}


def simulated_rate(finds, high, replicates):
    """Return the effect that `finds` finds with probability 1 - BETA, by bisection."""
    low = 0.0
    for _ in range(7):
        middle = (low + high) / 2
        low, high = (low, middle) if np.mean([finds(middle) for _ in range(replicates)]) >= 1 - BETA else (middle, high)
    return (low + high) / 2


def wavy(effect, n, rng):
    """Draw from the density 1 + effect·√2·cos 2πx."""
    x = rng.random(3 * n)
    return x[2 * rng.random(3 * n) < 1 + effect * np.sqrt(2) * np.cos(2 * np.pi * x)][:n]


def separation(replicates, rng):
    """The effect found with 80% power, among 10 Fourier coefficients with n = 2,000, beside the stated rates."""
    for test in ("catoni", "mom", "lepski", "t"):

        def fit(effect, test=test):
            model = ss.MultipleTest.from_basis(wavy(effect, 2000, rng), p=10, sigma=None if test == "t" else 2**0.5)
            return model.fit(test=test, rng=rng, B=RESAMPLES if test == "t" else None)

        null = fit(0.0)
        simulated = simulated_rate(lambda effect: fit(effect).reject.iloc[0], 2**-0.5, replicates // 5)
        yield {
            "test": test, "lower bound": null.minimax_rate(BETA), "simulated": simulated,
            "stated, one": null.separation_rate(BETA, effects="one"), "stated, all": null.separation_rate(BETA),
        }  # fmt: skip


def memory(replicates, rng):
    """Megabytes allocated at the peak by a test of 100 rows by 50,000 columns, with 25 resamples per replicate."""
    frame = pd.DataFrame(draw("lognormal", 100, 50_000, rng)).assign(group=np.arange(100) < 40)
    tracemalloc.start()
    result = ss.MultipleTest.from_formula(". ~ group", frame).fit(B=25 * replicates)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield {"B": 25 * replicates, "scheme": result.maxima.scheme, "MB": round(peak / 1e6)}


STUDIES = {
    study.__name__: study
    for study in (intervals, columns, one_sided, groups, skewed, bounded, guaranteed, separation, memory)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=f"any of {', '.join(STUDIES)}; by default all")
    parser.add_argument("--replicates", type=int, default=500)
    arguments = parser.parse_args()
    for name in arguments.studies or STUDIES:
        if name not in STUDIES:
            parser.error(f"there is no study {name!r}")
        table = pd.DataFrame(STUDIES[name](arguments.replicates, np.random.default_rng(0)))
        print(f"{STUDIES[name].__doc__}\n{table.round(3).to_string(index=False, na_rep='')}\n", flush=True)


if __name__ == "__main__":
    main()
