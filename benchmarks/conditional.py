"""The error of conditional densities on known models, against fastkde and statsmodels.

    python benchmarks/conditional.py --replicates 12

The loss is the integral of the squared error over y, averaged over the central 90% of x. statsmodels chooses its
bandwidths by cross-validation, which is slow, so it runs only on the smallest size and on few replicates; its ratio
is taken on those same replicates.

With --tables, it scores quantiles given many variables instead: the pinball loss at 19 levels on new rows, over that
of the true quantiles, beside LightGBM's quantile regression.
"""

import argparse
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import signal, stats
from scipy.interpolate import RegularGridInterpolator

from statsel import DensitySelection
from statsel.families import Dyadic

FAMILIES = {"auto": "auto", "kernel": "kernel", "dyadic": Dyadic(degree=[0, 1, 2])}
LEVELS = np.linspace(0.05, 0.95, 30)


class Model(NamedTuple):
    """`draw(rng, n)` gives x and y, and `pdf(y, x)` the truth, which is negligible outside `ends`."""

    draw: Callable
    pdf: Callable
    ends: tuple[float, float]


def regression(given: Callable, ends: tuple[float, float]) -> Model:
    def draw(rng, n):
        x = rng.random(n)
        return x, given(x).rvs(random_state=rng)

    return Model(draw, lambda y, x: given(x).pdf(y), ends)


def mixture(share: Callable, first: Callable, second: Callable, ends: tuple[float, float]) -> Model:
    def draw(rng, n):
        x = rng.random(n)
        return x, np.where(rng.random(n) < share(x), first(x).rvs(n, rng), second(x).rvs(n, rng))

    return Model(draw, lambda y, x: share(x) * first(x).pdf(y) + (1 - share(x)) * second(x).pdf(y), ends)


def autoregression(rng, n):
    y = signal.lfilter([1], [1, -0.7], rng.normal(size=n + 101))[100:]
    return y[:-1], y[1:]


MODELS = {
    "heteroscedastic": regression(lambda x: stats.norm(2 * x, 0.1 + x), (-3, 7)),
    "bimodal, forking": mixture(
        lambda x: 0.5, lambda x: stats.norm(2 * x, 0.4), lambda x: stats.norm(-2 * x, 0.4), (-4, 4)
    ),
    "bimodal, shifting": mixture(lambda x: x, lambda x: stats.norm(2, 0.5), lambda x: stats.norm(-1, 0.7), (-4, 4)),
    "jump in x": regression(lambda x: stats.norm(np.where(x < 0.4, 0, 2), 0.5), (-2.5, 4.5)),
    "autoregression": Model(autoregression, lambda y, x: stats.norm.pdf(y, 0.7 * x), (-6, 6)),
    "wave, heavy tails": regression(lambda x: stats.t(3, np.sin(8 * x), 0.3), (-4, 4)),
    "gamma, edge at 0": regression(lambda x: stats.gamma(1 + 4 * x), (-1, 16)),
    "skew that flips": regression(lambda x: stats.skewnorm(16 * (x - 0.5)), (-4, 4)),
    "beta, two edges": regression(lambda x: stats.beta(1 + 6 * x, 4 - 3 * x), (-0.2, 1.2)),
    "independent": regression(lambda x: stats.norm(0 * x), (-4, 4)),
}


def ours(family):
    def estimate(x, y, at, grid):
        result = DensitySelection.from_formula("y ~ x", {"x": x, "y": y}, family=family).fit()
        return result.pdf(grid[:, None], exog={"x": at})

    return estimate


def by_fastkde(x, y, at, grid):
    import fastkde

    table = fastkde.conditional(y, x, var_names=["x", "y"]).transpose("y", "x")
    axes = table["y"].to_numpy(), table["x"].to_numpy()
    heights = np.nan_to_num(table.to_numpy())
    return RegularGridInterpolator(axes, heights, bounds_error=False, fill_value=0)((grid[:, None], at))


def by_statsmodels(x, y, at, grid):
    from statsmodels.nonparametric.kernel_density import KDEMultivariateConditional

    model = KDEMultivariateConditional([y], [x], "c", "c", bw="cv_ml")
    # Its own pdf loops over the points; this is the same sum, at its bandwidths.
    weights = stats.norm.pdf(x[:, None], at, abs(model.bw[1]))
    return stats.norm.pdf(grid[:, None], y, abs(model.bw[0])) @ (weights / weights.sum(axis=0))


def loss(estimator, model, x, y):
    at, grid = np.quantile(x, LEVELS), np.linspace(*model.ends, 400)
    errors = estimator(x, y, at, grid) - model.pdf(grid[:, None], at)
    return np.trapezoid(errors**2, grid, axis=0).mean()


def study(model, n, replicates, slow_replicates):
    samples = [model.draw(np.random.default_rng([n, replicate]), n) for replicate in range(replicates)]
    estimators = {name: ours(family) for name, family in FAMILIES.items()} | {"fastkde": by_fastkde}
    losses = {name: np.array([loss(each, model, *sample) for sample in samples]) for name, each in estimators.items()}
    row = {name: 1000 * values.mean() for name, values in losses.items()}
    row["auto/fastkde"] = row["auto"] / row["fastkde"]
    if slow := [loss(by_statsmodels, model, *sample) for sample in samples[:slow_replicates]]:
        row |= {"statsmodels": 1000 * np.mean(slow), "auto/statsmodels": losses["auto"][: len(slow)].sum() / sum(slow)}
    return row


TABLES = {
    "additive": lambda x: stats.norm(x[0] + np.sin(2 * x[1]), np.exp(x[2] / 3) / 2),
    "product": lambda x: stats.t(4, x[0] * x[1] + np.abs(x[2]), 0.5),
    "three-way steps": lambda x: stats.norm(2 * (x[0] > 0) * (x[1] > 0) * np.sign(x[2]), 0.5),
    "skewed": lambda x: stats.lognorm(0.3 + 0.5 * (x[2] > 0), scale=np.exp(x[0] * np.tanh(x[1]) / 2)),
    "many weak effects": lambda x: stats.norm(x.sum(axis=0) / np.sqrt(len(x))),
}
QUANTILES = np.arange(1, 20) / 20


def table_study(given, n, variables):
    import lightgbm

    rng = np.random.default_rng([n, variables])
    x, new = rng.normal(size=(variables, n)), rng.normal(size=(variables, 3000))
    y, y_new = (given(rows).rvs(random_state=rng) for rows in (x, new))

    def pinball(quantiles):
        return np.mean((y_new - quantiles) * (QUANTILES[:, None] - (y_new < quantiles)))

    frame, exog = (pd.DataFrame(rows.T).add_prefix("x") for rows in (x, new))
    auto = DensitySelection.from_formula("y ~ .", frame.assign(y=y)).fit().ppf(QUANTILES[:, None], exog)
    rows = lightgbm.Dataset(x.T, y, params={"verbose": -1, "max_bin": 63})
    boosters = (lightgbm.train({"objective": "quantile", "alpha": q, "verbose": -1}, rows) for q in QUANTILES)
    peer = np.sort([booster.predict(new.T) for booster in boosters], axis=0)
    least = pinball(given(new).ppf(QUANTILES[:, None]))
    return {"auto": pinball(auto) / least, "lightgbm": pinball(peer) / least}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--replicates", type=int, default=12)
    parser.add_argument("--statsmodels-replicates", type=int, default=6)
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 2000, 20_000])
    parser.add_argument("--tables", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.tables:
        shapes = [(500, 5), (3000, 5), (3000, 50)]
        rows = {(name, *shape): table_study(given, *shape) for name, given in TABLES.items() for shape in shapes}
        print(pd.DataFrame(rows).T.to_string(float_format="{:.3f}".format))
        return
    rows = {
        (name, n): study(model, n, options.replicates, options.statsmodels_replicates * (n == min(options.sizes)))
        for name, model in MODELS.items()
        for n in options.sizes
    }
    table = pd.DataFrame(rows).T
    print("Mean loss × 1000")
    print(table.to_string(float_format="{:.2f}".format, na_rep=""))
    print("\nGeometric means of the ratios")
    print(np.exp(np.log(table.filter(like="/")).mean()).to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
