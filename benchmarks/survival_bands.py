"""How often the 95% bands and intervals of censored times hold the truth.

    python benchmarks/survival_bands.py --replicates 200

Bands must hold the whole curve, from the 2% to the 90% point of the observed times. `width` is the hazard band's upper
limit over its lower one, at its median. With covariates, the curves are those of one subject, and `won` is how often
the true form was selected.
"""

import argparse

import numpy as np
import pandas as pd
from scipy import stats

from statsel import DensitySelection

# The law at the linear predictor η, the formula, and the form that should win.
ALONE, GIVEN = "Surv(t, e) ~ 1", "Surv(t, e) ~ x + arm"
MODELS = {
    "Weibull 0.7": (lambda eta: stats.weibull_min(0.7), ALONE, None),
    "Weibull 2": (lambda eta: stats.weibull_min(2), ALONE, None),
    "lognormal": (lambda eta: stats.lognorm(0.7), ALONE, None),
    "bathtub": (lambda eta: stats.exponweib(0.2, 3, scale=2.5), ALONE, None),
    "delayed entry": (lambda eta: stats.weibull_min(2), "Surv(entry, t, e) ~ 1", None),
    "proportional": (lambda eta: stats.gompertz(0.3 * np.exp(eta)), GIVEN, "proportional"),
    "accelerated": (lambda eta: stats.lognorm(0.7, scale=np.exp(-eta)), GIVEN, "accelerated"),
    "changing": (lambda eta: stats.weibull_min(1.3 * np.exp(eta / 2)), GIVEN, "changing"),
}
SUBJECT = {"x": 0.8, "arm": "a"}


def draw(law, formula, n, rng):
    x, arm = rng.normal(size=n), rng.choice(["a", "b"], n)
    entry = rng.choice([0, 1], n) * rng.random(n) * ("entry" in formula)
    life, end = law(0.5 * x - 0.4 * (arm == "b")).rvs(n, random_state=rng), entry + rng.exponential(3, n)
    frame = pd.DataFrame({"entry": entry, "t": np.minimum(life, end), "e": life <= end, "x": x, "arm": arm})
    return frame[life > entry]


def study(law, formula, form, n, replicates):
    truth, exog, rows = law(0.5 * SUBJECT["x"]), SUBJECT if form else None, []
    levels = np.linspace(0, 1, 2001)[1:-1]
    first, last = np.interp([0.02, 0.9], 1 - (1 - levels) * np.exp(-truth.ppf(levels) / 3), truth.ppf(levels))
    t = np.linspace(first, last, 40)
    wanted = {
        "sf": truth.sf(t),
        "hazard": truth.pdf(t) / truth.sf(t),
        "median": truth.median(),
        "restricted mean": np.minimum(truth.ppf(levels), t[20]).mean(),
    }
    for replicate in range(replicates):
        frame = draw(law, formula, n, np.random.default_rng([n, replicate]))
        result = DensitySelection.from_formula(formula, frame).fit()
        found = [result.conf_band(x=t, curve=curve, exog=exog) for curve in ("sf", "hazard")]
        found += [result.quantiles(0.5, exog=exog), result.restricted_means(t[20], exog=exog)]
        row = {
            name: not ((limits["ci_lower"] > true) | (limits["ci_upper"] < true)).any()
            for (name, true), limits in zip(wanted.items(), found, strict=True)
        }
        row["width"] = (found[1]["ci_upper"] / found[1]["ci_lower"]).median()
        rows.append(row | ({"won": result.params["effects"] == form} if form else {}))
    return pd.DataFrame(rows).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 2000])
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    options = parser.parse_args()
    rows = {(name, n): study(*MODELS[name], n, options.replicates) for name in options.models for n in options.sizes}
    print(pd.DataFrame(rows).T.rename_axis(["model", "n"]).to_string(float_format="{:.3f}".format, na_rep=""))


if __name__ == "__main__":
    main()
