"""DistributionTest by simulation: its level, the family-wise error of its regions, its coverage and its power.

Usage: comparisons.py level | regions | coverage | power | tuning [REPLICATES] [WORD]

WORD picks the cases whose names hold it. Everything is at level 5%, with 199 resamples (999 for power).
"""

import sys
import warnings
import zlib

import numpy as np
from scipy import stats

from statsel import DistributionTest

B = 199
LEVELS = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
NORMAL = stats.norm()


def groups(*samples, formula="y ~ g", columns=None, **options):
    """Return the model of some samples. Options with a value for each row are given whole."""
    frame = {"y": np.concatenate(samples), "g": np.repeat(np.arange(len(samples)), [len(x) for x in samples])}
    return DistributionTest.from_formula(formula, frame | (columns or {}), **options)


def censored(lives, follow_ups, entries=None, **options):
    """Return the model of lives that are followed for so long. Rows that end before they enter are never seen."""
    life, follow = np.concatenate(lives), np.concatenate(follow_ups)
    times = np.split(np.minimum(life, follow), np.cumsum([len(x) for x in lives])[:-1])
    if entries is None:
        return groups(*times, formula="Surv(y, e) ~ g", columns={"e": life <= follow}, **options)
    columns = {"e": life <= follow, "s": np.concatenate(entries)}
    return groups(*times, formula="Surv(s, y, e) ~ g", columns=columns, subset="y > s", **options)


def clustered(rng, clusters, size, correlation=0.3):
    """Return standard normal rows in clusters of uneven sizes, and their labels."""
    labels = np.repeat(np.arange(clusters), 1 + rng.poisson(size * rng.gamma(3, 1 / 3, clusters)))
    shared, own = rng.normal(size=clusters)[labels], rng.normal(size=len(labels))
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own, labels


def by_cluster(rng, first, second, size, change=lambda y: y):
    (x, one), (y, other) = clustered(rng, first, size), clustered(rng, second, size)
    return groups(x, change(y), cluster=np.r_[one, other + first])


def oversampled(rng, n, tilt):
    """Return normal rows drawn with a tilt toward high values, and the weights that undo it."""
    x = rng.normal(tilt, 1, n)
    return x, np.exp(-tilt * x)


def by_weight(rng, first, second, change=lambda y: y):
    (x, v), (y, w) = oversampled(rng, first, 0.5), oversampled(rng, second, -0.3)
    return groups(x, change(y), weights=np.r_[v, w])


def paired(rng, n):
    subject = rng.normal(size=n)
    return groups(*(subject + 0.5 * rng.normal(size=(2, n))), cluster=np.tile(np.arange(n), 2))


def frail(rng, clusters, size, ratio=1.0):
    """Return exponential lives in clusters, half of which have their hazard multiplied by `ratio`."""
    (x, one), (y, other) = clustered(rng, clusters, size), clustered(rng, clusters, size)
    lives = [-NORMAL.logsf(x), -NORMAL.logsf(y) / ratio]
    return censored(lives, [rng.exponential(3, len(z)) for z in lives], cluster=np.r_[one, other + clusters])


def surveyed_lives(rng, n, ratio=1.0):
    (x, v), (y, w) = oversampled(rng, n, 0.5), oversampled(rng, n, -0.3)
    return censored([-NORMAL.logsf(x), -NORMAL.logsf(y) / ratio], rng.exponential(3, (2, n)), weights=np.r_[v, w])


def unequally_censored(rng, first, second, ratio=1.0):
    lives = [rng.exponential(1, first), rng.exponential(1 / ratio, second)]
    return censored(lives, [rng.exponential(0.7, first), rng.exponential(10, second)])


def delayed(rng, n, ratio=1.0):
    lives = [rng.exponential(1, n), rng.exponential(1 / ratio, n)]
    return censored(lives, rng.uniform(1, 4, (2, n)), [rng.uniform(0, 0.3, n), rng.uniform(0, 1, n)])


def known(x, **options):
    return DistributionTest(x, null=NORMAL, **options)


def blend(rng, share, rare, usual):
    return np.where(rng.random(len(usual)) < share, rare, usual)


NULLS = {
    "100 and 100": lambda r: groups(*r.normal(size=(2, 100))),
    "8 and 2,000, skewed": lambda r: groups(r.lognormal(size=8), r.lognormal(size=2000)),
    "counts with many zeros": lambda r: groups(r.poisson(0.7, 50), r.poisson(0.7, 200)),
    "five groups, rounded": lambda r: groups(*(r.normal(size=n).round(1) for n in (10, 20, 40, 80, 160))),
    "known normal": lambda r: known(r.normal(size=100)),
    "known normal, rounded": lambda r: known(r.normal(size=500).round()),
    "known Poisson": lambda r: DistributionTest(r.poisson(2, 100), null=stats.poisson(2)),
    "known normal, weights": lambda r: (lambda x, w: known(x, weights=w))(*oversampled(r, 200, 0.5)),
    "known normal, 20 clusters": lambda r: (lambda x, c: known(x, cluster=c))(*clustered(r, 20, 20)),
    "weights, 200 and 200": lambda r: by_weight(r, 200, 200),
    "weights, 25 and 400": lambda r: by_weight(r, 25, 400),
    "clusters, 10 and 10": lambda r: by_cluster(r, 10, 10, 20),
    "clusters, 5 and 40": lambda r: by_cluster(r, 5, 40, 10),
    "clusters of two, paired": lambda r: paired(r, 60),
    "censored alike": lambda r: censored(r.exponential(size=(2, 60)), r.exponential(2, (2, 60))),
    "censored 59% and 9%, 100 and 100": lambda r: unequally_censored(r, 100, 100),
    "censored 59% and 9%, 20 and 200": lambda r: unequally_censored(r, 20, 200),
    "censored 59% and 9%, 200 and 20": lambda r: unequally_censored(r, 200, 20),
    "censored, whole years, three groups": lambda r: censored(r.geometric(0.3, (3, 60)), r.integers(1, 8, (3, 60))),
    "censored, delayed entry": lambda r: delayed(r, 150),
    "censored, weights": lambda r: surveyed_lives(r, 150),
    "censored, 15 and 15 clusters": lambda r: frail(r, 15, 8),
}


def squeezed(y):
    """Move the values from 0 to 1 into its upper half. Outside it nothing changes."""
    return np.where((y > 0) & (y < 1), 0.5 + y / 2, y)


def squeezed_cdf(x):
    return NORMAL.cdf(np.where((x > 0) & (x < 1), np.maximum(2 * x - 1, 0), x))


def true_difference(label, lower, upper, half=0.0):
    """Return the difference in probability when the group 1 is `squeezed` and the others are normal."""
    ends = np.array([lower - half, upper + half])
    later, earlier = (np.diff((squeezed_cdf if side == "1" else NORMAL.cdf)(ends))[0] for side in label.split(" - "))
    return later - earlier


def late_hazard(rng, n):
    """Return lives whose hazards are equal up to time 0.7, after which the second's is tripled."""
    first, second = rng.exponential(size=(2, n))
    lives = [first, np.minimum(second, 0.7 + (second - 0.7) / 3)]
    return censored(lives, [rng.exponential(1.5, n), rng.exponential(6, n)])


def true_risk_difference(label, lower, upper):
    return np.exp(lower - upper) * (1 - np.exp(-2 * (max(upper, 0.7) - max(lower, 0.7))))


PARTIAL = {
    "400 and 400": (lambda r: groups(r.normal(size=400), squeezed(r.normal(size=400))), true_difference),
    "2,000 and 100": (lambda r: groups(r.normal(size=2000), squeezed(r.normal(size=100))), true_difference),
    "rounded": (
        lambda r: groups(r.normal(size=400).round(1), squeezed(r.normal(size=400)).round(1)),
        lambda *region: true_difference(*region, half=0.05),
    ),
    "four groups": (
        lambda r: groups(r.normal(size=200), squeezed(r.normal(size=200)), *r.normal(size=(2, 200))),
        true_difference,
    ),
    "known normal": (lambda r: known(squeezed(r.normal(size=300))), lambda _, *ends: true_difference("1 - 0", *ends)),
    "weights": (lambda r: by_weight(r, 400, 400, squeezed), true_difference),
    "30 and 30 clusters": (lambda r: by_cluster(r, 30, 30, 15, squeezed), true_difference),
    "censored unequally": (lambda r: late_hazard(r, 300), true_risk_difference),
}


def stretched(y):
    return 0.37 + 1.5 * y


STRETCH = stretched(NORMAL.ppf(LEVELS)) - NORMAL.ppf(LEVELS)
HALVED = -stats.expon.ppf(LEVELS) / 2
COVERED = {
    "300 and 300": (lambda r: groups(r.normal(size=300), stretched(r.normal(size=300))), STRETCH),
    "30 and 1,000": (lambda r: groups(r.normal(size=30), stretched(r.normal(size=1000))), STRETCH),
    "rounded to 0.5, 2,000 each": (
        lambda r: groups((2 * r.normal(size=2000)).round() / 2, (2 * stretched(r.normal(size=2000))).round() / 2),
        STRETCH,
    ),
    "counts": (
        lambda r: groups(r.poisson(3, 200), r.poisson(5, 200)),
        stats.poisson(5).ppf(LEVELS) - stats.poisson(3).ppf(LEVELS),
    ),
    "weights": (lambda r: by_weight(r, 300, 300, stretched), STRETCH),
    "15 and 15 clusters": (lambda r: by_cluster(r, 15, 15, 20, stretched), STRETCH),
    "censored unequally": (lambda r: unequally_censored(r, 150, 150, 2.0), HALVED),
    "censored, delayed entry": (lambda r: delayed(r, 300, 2.0), HALVED),
    "censored, weights": (lambda r: surveyed_lives(r, 200, 2.0), HALVED),
    "censored, 15 and 15 clusters": (lambda r: frail(r, 15, 8, 2.0), HALVED),
}

# The prior in statsel/comparison/scales.py was chosen on these and on ten like them, and then tried on HELD_OUT.
TUNING = {
    "shift, unequal sizes": lambda r: (r.normal(size=30), r.normal(0.6, 1, 300)),
    "exponential rate": lambda r: (r.exponential(size=80), r.exponential(1.6, 80)),
    "Laplace shift": lambda r: (r.laplace(size=100), r.laplace(0.5, 1, 100)),
    "shift, 20 each": lambda r: (r.logistic(size=20), r.logistic(1.7, 1, 20)),
    "uniform shift": lambda r: (r.random(100), 0.09 + r.random(100)),
    "shift and scale": lambda r: (r.normal(size=100), r.normal(0.35, 1.35, 100)),
    "Student against normal": lambda r: (r.normal(size=250), r.standard_t(3, 250) / 1.6),
    "Laplace against normal": lambda r: (r.normal(size=350), r.laplace(size=350) / 2**0.5),
    "uniform against normal": lambda r: (r.normal(size=200), r.uniform(-1.73, 1.73, 200)),
    "Cauchy scale": lambda r: (r.standard_cauchy(100), 2 * r.standard_cauchy(100)),
    "ripple": lambda r: (r.random(250), (u := r.random(250)) + 0.55 * np.sin(8 * np.pi * u) / (8 * np.pi)),
    "contamination": lambda r: (r.normal(size=300), blend(r, 0.08, r.normal(0, 5, 300), r.normal(size=300))),
    "some respond": lambda r: (r.normal(size=150), blend(r, 0.15, r.normal(2, 1, 150), r.normal(size=150))),
    "a wide bump": lambda r: (r.normal(size=200), blend(r, 0.2, r.normal(-0.7, 0.2, 200), r.normal(size=200))),
    "a cap": lambda r: (r.lognormal(size=150), np.minimum(r.lognormal(size=150), 5)),
    "truncation": lambda r: (r.normal(size=150), (z := r.normal(size=400))[z > -1.55][:150]),
    "ratings": lambda r: [r.choice(5, 150, p=[p, 0.2, 0.6 - 2 * p, 0.2, p]) for p in (0.1, 0.17)],
    "proportions": lambda r: (r.binomial(1, 0.2, 200), r.binomial(1, 0.32, 200)),
    "Poisson mean": lambda r: (r.poisson(2, 100), r.poisson(2.65, 100)),
    "Weibull shape": lambda r: (r.weibull(1, 120), r.weibull(1.45, 120)),
    "mixture weights": lambda r: [r.normal(size=120) + 5 * r.binomial(1, p, 120) for p in (0.5, 0.7)],
    "one mode moves": lambda r: [r.normal(size=120) + gap * r.binomial(1, 0.5, 120) for gap in (6, 6.7)],
    "bunching": lambda r: (
        r.normal(size=400),
        blend(r, 0.6 * (abs((z := r.normal(size=400)) - 0.65) < 0.15), r.uniform(0.45, 0.5, 400), z),
    ),
    "beta shape": lambda r: (r.beta(2, 2, 100), r.beta(1.1, 1.1, 100)),
}
HELD_OUT = {
    "lognormal factor": lambda r: (r.lognormal(size=120), 1.45 * r.lognormal(size=120)),
    "Gumbel shift, 25 and 400": lambda r: (r.gumbel(0.7, 1, 25), r.gumbel(size=400)),
    "narrower, 40 and 300": lambda r: (r.normal(0, 0.6, 40), r.normal(size=300)),
    "Pareto index": lambda r: (r.pareto(3, 150), r.pareto(2, 150)),
    "mirrored skew": lambda r: (r.gamma(12, size=200) - 12, 12 - r.gamma(12, size=200)),
    "three peaks": lambda r: (r.normal(size=200), 1.18 * r.integers(-1, 2, 200) + r.normal(0, 0.35, 200)),
    "timeouts": lambda r: (r.gamma(2, size=500), blend(r, 0.04, r.normal(3, 0.01, 500), r.gamma(2, size=500))),
    "a cache": lambda r: (r.lognormal(size=300), blend(r, 0.04, r.uniform(0, 0.05, 300), r.lognormal(size=300))),
    "heaping": lambda r: (r.normal(40, 9, 300).round(), blend(r, 0.1, 40, r.normal(40, 9, 300).round())),
    "inflated zeros": lambda r: (r.poisson(3, 150), blend(r, 0.14, 0, r.poisson(3.3, 150))),
}


def replicates(name, draw, count):
    return (draw(np.random.default_rng([zlib.crc32(name.encode()), k])) for k in range(count))


def level(name, draw, count):
    fits = [model.fit(B=B, rng=k) for k, model in enumerate(replicates(name, draw, count))]
    return {"rejected": np.mean([fit.pvalue <= 0.05 for fit in fits])}


def regions(name, case, count):
    (draw, truth), found = case, []
    for k, model in enumerate(replicates(name, draw, count)):
        table = model.fit(B=B, rng=k).regions
        true = np.array([truth(*row) for row in table.iloc[:, :3].itertuples(False)])
        right = true * np.sign(table["difference"]) > 1e-12
        found.append([(~right).any(), right.any(), ((table["ci_lower"] <= true) & (true <= table["ci_upper"])).all()])
    return dict(zip(("a false region", "a true one", "all cover"), np.mean(found, axis=0), strict=True))


def coverage(name, case, count):
    (draw, truth), found = case, []
    for model in replicates(name, draw, count):
        fit = model.fit(B=19)
        tables = [(fit.quantile_differences(LEVELS), truth)]
        if name.startswith("censored"):
            means = fit.restricted_mean_differences(min(1.0, fit.subject.last.min()))
            span = means["horizon"].iloc[0] - fit.subject.start
            tables += [(fit.hazard_ratios(), 2.0), (means, np.expm1(-span) - np.expm1(-2 * span) / 2)]
        found.append([((t["ci_lower"] <= true) & (true <= t["ci_upper"])).all() for t, true in tables])
    return dict(zip(("quantiles", "hazard ratio", "restricted mean"), np.mean(found, axis=0), strict=False))


def power(name, draw, count):
    tests = {
        "statsel": lambda x, y: groups(x, y).fit(),
        "Anderson–Darling": lambda x, y: stats.anderson_ksamp([x, y]),
        "Kolmogorov–Smirnov": stats.ks_2samp,
        "Mann–Whitney": stats.mannwhitneyu,
    }
    with warnings.catch_warnings(action="ignore"):  # SciPy's, on p-values past its tables
        found = [[test(*pair).pvalue <= 0.05 for test in tests.values()] for pair in replicates(name, draw, count)]
    return dict(zip(tests, np.mean(found, axis=0), strict=True))


def main(study="level", count="1000", word=""):
    measure, cases = {
        "level": (level, NULLS),
        "regions": (regions, PARTIAL),
        "coverage": (coverage, COVERED),
        "power": (power, HELD_OUT),
        "tuning": (power, TUNING),
    }[study]
    for name, case in cases.items():
        if word in name:
            figures = measure(name, case, int(count))
            print(f"{name:38}", *(f"{what} {share:.3f} " for what, share in figures.items()), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
