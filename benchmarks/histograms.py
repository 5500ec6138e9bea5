"""The error of the histogram families beside NumPy's rules, and how it depends on their constants.

Figures are geometric means, over densities, of the mean integrated squared error as a ratio to the first row's.
"""

import argparse
from contextlib import nullcontext
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import stats

import statsel as ss
from statsel.densities import L, Mixture, S
from statsel.density.univariate.families import irregular, pilot_penalty
from statsel.families import Dyadic

SIZES = (100, 1000, 10_000)


def truths():
    rng = np.random.default_rng(5)
    for components in (1, 2, 2, 3, 4, 5, 6, 8):
        shares, means = rng.dirichlet(np.full(components, 3)), rng.normal(0, 1.3, components)
        yield Mixture.of("mixture", zip(shares, means, np.exp(rng.uniform(-2, 0, components)), strict=True))
    yield from (stats.logistic(), stats.weibull_min(1.5), stats.lognorm(0.7), stats.t(2), stats.triang(0.3))
    yield from (stats.beta(3, 2), stats.lomax(3), stats.halfnorm(), L, S)


def selected(family, method=None, module=None, **constants):
    """Return a function from data to the edges that a family selects, with a module's constants changed."""

    def edges(x):
        with patch.multiple(module, **constants) if module else nullcontext():
            return ss.DensitySelection(x, family=family).fit(method).edges

    return edges


RULES = {
    "histogram": selected("histogram"),
    **{name: selected(name) for name in ("regular", "irregular", "dyadic")},
    "regular, optimal penalty": selected("regular", "penalty"),
    "dyadic, slope heuristic": selected("dyadic", "slope"),
    "dyadic, published penalty": selected(Dyadic(form="sup")),
    **{f"numpy {rule}": lambda x, rule=rule: np.histogram_bin_edges(x, rule) for rule in ("auto", "fd")},
    **{f"histogram, OWN_SHARE {s}": selected("histogram", None, pilot_penalty, OWN_SHARE=s) for s in (0, 0.4, 1)},
    **{f"irregular, C2 {c}": selected("irregular", None, irregular, C2=c) for c in (0.5, 2)},
    **{f"dyadic, constant {c}": selected(Dyadic(constant=c)) for c in (3, 8)},
}


def loss(truth, norm, x, edges):
    shares = np.histogram(x, edges)[0] / len(x)
    return norm + (shares / np.diff(edges)) @ (shares - 2 * np.diff(truth.cdf(edges)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=8)
    replicates, rng, rows = parser.parse_args().replicates, np.random.default_rng(0), []
    for position, truth in enumerate(truths()):
        norm = truth.pdf(truth.ppf((np.arange(50_000) + 0.5) / 50_000)).mean()
        for n in SIZES:
            for x in truth.rvs((replicates, n), random_state=rng):
                rows.append([n, position, *(loss(truth, norm, x, rule(x)) for rule in RULES.values())])
    means = pd.DataFrame(rows, columns=["n", "density", *RULES]).groupby(["n", "density"]).mean()
    logs = np.log(means.div(means["histogram"], axis=0))
    print(np.exp(logs.groupby("n").mean().T.assign(all=logs.mean())).round(2).to_string())


if __name__ == "__main__":
    main()
