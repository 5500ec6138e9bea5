"""Write a saved result of each kind, with the values that it must give: `python tests/saved/make.py [KIND ...]`.

These files show that later releases still read format 1. Once a release has shipped, add files but never rewrite one.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import statsel as ss

HERE = Path(__file__).parent
DATA = HERE.parents[1] / "reports" / "data"
ROWS = 120


def read(name):
    frame = pd.read_csv(DATA / f"{name}.csv").head(ROWS)
    return frame.assign(half=np.where(frame.index % 2, "odd", "even"))


def density(formula, name="faithful", **options):
    return lambda: ss.DensitySelection.from_formula(formula, read(name), **options).fit()


def study():
    methods = {"folds": {"method": "vfold"}, "penalty": {"method": "penalty"}}
    return ss.OracleStudy(ss.densities.claw, 50, family="regular").run(methods, replicates=5)


# For each kind: how to fit it, and some numbers that depend on what was fitted.
KINDS = {
    "density": (density("waiting ~ 1"), lambda r: [*r.pdf([55, 80]), r.ppf(0.5)]),
    "kernel": (density("log(eruptions) ~ 1", family="kernel"), lambda r: [*r.cdf([0.7, 1.4]), *r.params]),
    "histogram": (density("waiting ~ 1", family="histogram"), lambda r: r.edges),
    "grouped": (density("waiting ~ 1 | half", family="kernel"), lambda r: [r["odd"].pdf(80), r["even"].pdf(80)]),
    "joint": (density("eruptions + waiting ~ 1"), lambda r: r.pdf([[2, 55], [4.4, 80]])),
    "conditional": (density("waiting ~ eruptions"), lambda r: r.pdf([55, 80], exog={"eruptions": [2, 4.4]})),
    "transition": (density("waiting ~ lag(waiting)", "geyser"), lambda r: r.simulate(4, rng=0)),
    "censored": (density("Surv(time, status) ~ 1", "lung"), lambda r: [*r.sf([100, 365]), r.hazard(200)]),
    "means": (
        lambda: ss.RobustMean.from_formula("waiting ~ half", read("faithful")).fit(),
        lambda r: [*r.params, *np.ravel(r.conf_int())],
    ),
    "tests": (
        lambda: ss.MultipleTest.from_formula("eruptions + waiting ~ half", read("faithful")).fit(),
        lambda r: [*r.pvalues, *r.pvalues_adj],
    ),
    "study": (study, lambda r: r.params),
}


def values(kind, result):
    return np.ravel(np.asarray(KINDS[kind][1](result), float)).tolist()


if __name__ == "__main__":
    for kind in sys.argv[1:] or KINDS:
        result = KINDS[kind][0]()
        result.save(HERE / f"{kind}.statsel")
        (HERE / f"{kind}.json").write_text(json.dumps(values(kind, result)) + "\n")
