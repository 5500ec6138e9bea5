"""The error rate and the power of the default tests and intervals, over many kinds of data and design.

Usage: python benchmarks/error_rates.py [STUDY ...] [--samples N]

`level` crosses laws, sizes, spreads and designs under true null hypotheses, at a nominal 5%. `families` does so for
related columns, for those that may be permuted, and for columns of different laws. `power` compares the default with
Holm's procedure on t-tests, and with Dunnett's test, on normal data.
"""

import argparse
from itertools import product
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import stats

import statsel as ss
from statsel.multitest.fitting import ONE_SIDED
from statsel.subgaussian.skewness import growth_rates

ALPHA, SHIFT = 0.05, 1.15  # an effect is this many times the critical one, so that Holm finds about two thirds
BATCHES = 10  # each has its own cluster sizes and weights
RESAMPLES = 399  # fewer than the default, which changes the level little and saves time


def zeros(rng, shape, spread):
    """Mostly zeros. A wider spread comes from rarer and larger amounts."""
    return (rng.random(shape) < 0.1 / spread) * spread * rng.lognormal(size=shape)


def counts(rng, shape, spread):
    """Poisson counts, or with a wider spread negative binomial ones."""
    return rng.poisson(1.0 if spread == 1 else rng.gamma(1 / 3, 3, shape), shape)


# For each law, a way to draw it with a given spread, and its mean. A proportion's spread follows from its mean.
LAWS = {
    "normal": (lambda rng, shape, spread: spread * rng.standard_normal(shape), 0.0),
    "Student 3": (lambda rng, shape, spread: spread * rng.standard_t(3, shape), 0.0),
    "exponential": (lambda rng, shape, spread: spread * (rng.standard_exponential(shape) - 1), 0.0),
    "lognormal": (lambda rng, shape, spread: spread * (rng.lognormal(size=shape) - np.exp(0.5)), 0.0),
    "90% zeros": (zeros, 0.1 * np.exp(0.5)),
    "counts": (counts, 1.0),
    "share 0.3": (lambda rng, shape, spread: rng.random(shape) < 0.3, 0.3),
    "share 0.02": (lambda rng, shape, spread: rng.random(shape) < 0.02, 0.02),
}
# The kind of call, the independent units in each group, the columns, and the first group's spread over the others'.
SETTINGS = [
    *(("interval", (n,), 1, 1) for n in (10, 30, 200)),
    *(("test", (n,), 20, 1) for n in (10, 50)),
    *(("test", sizes, columns, spread) for sizes, columns, spread in product([(10, 10), (10, 40)], (1, 20), (1, 2))),
    *(("test", (20, 20), 20, spread) for spread in (1.4, 3)),
    ("test", (30, 30), 1, 2),
    ("test", (400, 2000), 1, 1),
    ("test", (10, 20, 40), 1, 2),
    ("control", (40, 10, 10, 10), 3, 1),
    ("control", (10, 40, 40), 1, 2),
    ("pairwise", (10, 30, 60, 120, 250), 1, 1),
]
DESIGNED = [
    ("interval", (10,), 1, 1),
    ("interval", (50,), 1, 1),
    ("test", (10, 40), 1, 2),
    ("control", (10, 10, 10), 3, 1),
]


def sample(rng, law, sizes, columns, spread, design):
    """Return a frame and the options of its design. Clusters differ in size, and half of their rows are one value."""
    draw, blocks = LAWS[law][0], []
    for group, n in enumerate(sizes):
        wide = spread if group == 0 else 1
        values, cluster = draw(rng, (n, columns), wide), np.arange(n)
        if "clusters" in design:
            cluster = np.repeat(cluster, np.ceil(rng.lognormal(1.5, 1, n)).astype(int))
            values = np.where(
                rng.random((len(cluster), 1)) < 0.5, values[cluster], draw(rng, (len(cluster), columns), wide)
            )
        blocks.append(np.column_stack([values, np.full(len(values), group), cluster + group * 10**6]))
    table = np.vstack(blocks)
    options = {"cluster": table[:, -1]} if "clusters" in design else {}
    options |= {"weights": rng.lognormal(0, 0.7, len(table))} if "weights" in design else {}
    return pd.DataFrame(table[:, :-2]), table[:, -2].astype(int), options


def model_of(values, group, kind="test", **options):
    if not group.any():
        return ss.MultipleTest(values, **options)
    control = 0 if kind == "control" else None
    return ss.MultipleTest.from_formula(". ~ g", pd.DataFrame(values).assign(g=group), control=control, **options)


def side_by_side(columns):
    """Make one fit treat every few columns as a family of their own, so that it does the work of many."""

    def rates(*arrays, shared):
        return growth_rates(*(each.reshape(-1, columns, each.shape[1]) for each in arrays), shared=shared)

    return patch("statsel.subgaussian.summaries.growth_rates", rates)


def first_step(rng, kind, sizes, columns):
    """Return the p-value that the first step of the default rejects, for unrelated columns."""
    if kind == "pairwise":
        return ALPHA / (len(sizes) * (len(sizes) - 1) / 2)
    if kind == "test":
        return 1 - (1 - ALPHA) ** (1 / columns)
    group = np.repeat(range(len(sizes)), sizes)
    values = np.vstack([stats.zscore(rng.normal(size=(n, columns))) for n in sizes])
    return model_of(values, group, kind).fit(B=99_999).maxima.level(ALPHA, 2)


def errors(rng, law, setting, design, samples, step):
    """Return, for each sample, whether it gets a false rejection or an interval that misses."""
    kind, sizes, columns, spread = setting
    values, group, options = sample(rng, law, sizes, columns * samples, spread, design)
    mean = LAWS[law][1]
    if kind == "interval":
        lower, upper = ss.RobustMean(values, **options).fit().bounds()
        return ~((lower <= mean) & (mean <= upper))
    with side_by_side(columns):
        if kind == "pairwise":
            pvalues = ss.RobustMean.from_formula(". ~ g", values.assign(g=group), **options).fit().pairwise().raw
        else:
            pvalues = model_of(values, group, kind, null=mean * (len(sizes) == 1), **options).fit("holm").raw
    return (pvalues.reshape(samples, -1) <= step).any(axis=1)


def level(samples, rng):
    """False rejections, or intervals that miss, in percent. Tests of 20 columns have a quarter of the samples."""
    designs = product(DESIGNED, ("weights", "clusters", "weights, clusters"))
    for setting, design in [*((setting, "") for setting in SETTINGS), *designs]:
        kind, sizes, columns, spread = setting
        row = {"call": kind, "sizes": sizes, "columns": columns, "spread": spread, "design": design}
        step = ALPHA if kind == "interval" else first_step(rng, kind, sizes, columns)
        batches, total = BATCHES if design else 2, samples // (4 if columns > 3 else 1)
        for law in LAWS:
            row[law] = 100 * np.mean(
                [errors(rng, law, setting, design, total // batches, step) for _ in range(batches)]
            )
        yield row


def one_sided(samples, rng):
    """False rejections in percent by one-sided tests of one column, in the direction that skewness misleads."""
    for sizes, spread, alternative in [((10,), 1, "smaller"), ((30,), 1, "smaller"), ((10, 40), 2, "larger")]:
        row = {"sizes": sizes, "spread": spread}
        for law, (_, mean) in LAWS.items():
            values, group, _ = sample(rng, law, sizes, samples, spread, "")
            with side_by_side(1), patch("statsel.multitest.fitting.ONE_SIDED", (sum(ONE_SIDED), 0)):
                fit = model_of(values, group, null=mean * (len(sizes) == 1)).fit("holm", alternative=alternative)
            row[law] = 100 * np.mean(fit.raw <= ALPHA)
        yield row


def families(samples, rng):
    """The family-wise error rate in percent over 40 columns, from half of the samples, with a fit for each."""
    j = np.arange(40)
    laws = {
        "normal": lambda z: z,
        "mild skew": lambda z: np.exp(0.25 * z) - np.exp(0.25**2 / 2),
        "lognormal": lambda z: np.exp(z) - np.exp(0.5),
        "both ways": lambda z: (np.exp(z) - np.exp(0.5)) * (-1) ** j,
        "a fifth lognormal": lambda z: np.where(j % 5, z, np.exp(z) - np.exp(0.5)),
    }
    unequal = [((10, 40), 0, spread) for spread in (1, 1.1, 1.2)]
    for sizes, correlation, spread in [((20,), 0.6, 1), *unequal, ((20, 20), 0.6, 2)]:
        group, row = np.repeat(range(len(sizes)), sizes), {"sizes": sizes, "correlation": correlation, "spread": spread}
        for name, law in laws.items():
            shared, own = (
                rng.normal(size=(samples // 2, len(group), 1)),
                rng.normal(size=(samples // 2, len(group), 40)),
            )
            draws = (
                law(correlation**0.5 * shared + (1 - correlation) ** 0.5 * own) * np.where(group, 1, spread)[:, None]
            )
            row[name] = 100 * np.mean([model_of(y, group).fit(B=RESAMPLES, rng=rng).reject.any() for y in draws])
        yield row


def power(samples, rng):
    """The share of effects found, in percent, on normal data. A quarter of the columns, or the last arms, differ."""
    for sizes, columns in [((10,), 1), ((20,), 1), ((50,), 1), ((10, 10), 1), ((30, 30), 1)]:
        values, group = shifted(rng, sizes, samples * 5, samples * 5, ALPHA)
        with side_by_side(1):
            ours, plain = (np.mean(model_of(values, group).fit("holm", test=test).raw <= ALPHA) for test in (None, "t"))
        yield {"sizes": sizes, "columns": columns, "peer": "t-test", "default": 100 * ours, "theirs": 100 * plain}
    for sizes in [(10,), (20,), (50,), (10, 10), (10, 40), (30, 30)]:
        found = []
        for _ in range(samples // 16):
            model = model_of(*shifted(rng, sizes, 20, 5, ALPHA / 20))
            found.append([fit.reject.iloc[:5].mean() for fit in (model.fit(rng=rng), model.fit("holm", test="t"))])
        ours, plain = 100 * np.mean(found, axis=0)
        yield {"sizes": sizes, "columns": 20, "peer": "Holm", "default": ours, "theirs": plain}
    for n in (10, 20, 50):
        yield against_dunnett(rng, n, samples // 4)


def shifted(rng, sizes, columns, effects, level):
    """Return normal columns, of which the first few have an effect in the last group, and the groups."""
    group = np.repeat(range(len(sizes)), sizes)
    effect = SHIFT * stats.t.isf(level / 2, len(group) - len(sizes)) * np.sqrt(np.sum(1 / np.array(sizes)))
    return rng.normal(size=(len(group), columns)) + effect * np.outer(
        group == group[-1], np.arange(columns) < effects
    ), group


def against_dunnett(rng, n, samples):
    """Three arms and a control of n rows each, two of which differ. Dunnett's test pools the variances."""
    arms = rng.normal(size=(samples, 4, n))
    example = stats.dunnett(*arms[0, 1:], control=arms[0, 0], rng=rng)
    se = np.sqrt(2 * arms.var(axis=2, ddof=1).mean(axis=1) / n)
    critical = np.diff(example.confidence_interval(), axis=0)[0, 0] / 2 / se[0]
    arms[:, 2:] += SHIFT * critical * np.sqrt(2 / n)
    theirs = np.abs(arms[:, 2:].mean(axis=2) - arms[:, :1].mean(axis=2)) > critical * se[:, None]
    group = np.repeat(range(4), n)
    ours = [model_of(y.reshape(-1, 1), group, "control").fit(rng=rng).reject.iloc[1:].mean() for y in arms]
    return {
        "sizes": (n,) * 4,
        "columns": 1,
        "peer": "Dunnett",
        "default": 100 * np.mean(ours),
        "theirs": 100 * theirs.mean(),
    }


STUDIES = {study.__name__: study for study in (level, one_sided, families, power)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=f"any of {', '.join(STUDIES)}; by default all")
    parser.add_argument("--samples", type=int, default=4000)
    arguments = parser.parse_args()
    for name in arguments.studies or STUDIES:
        if name not in STUDIES:
            parser.error(f"there is no study {name!r}")
        table = pd.DataFrame(STUDIES[name](arguments.samples, np.random.default_rng(0)))
        if name == "power":
            table["ratio"] = 100 * table["default"] / table["theirs"]
        print(f"{STUDIES[name].__doc__}\n{table.round(1).to_string(index=False)}\n", flush=True)


if __name__ == "__main__":
    main()
