"""Input past a stated limit is refused at once, within a cap on memory and on time."""

import subprocess
import sys

import pytest

SCRIPT = """
import resource
import numpy as np, pandas as pd, statsel as ss
from statsel.families import Dyadic, Kernel, Projection, Regular

resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
x = np.random.default_rng(0).normal(size=(30_000, 3))
frame = pd.DataFrame({"x": x[:, 0], "y": x[:, 1], "id": np.arange(len(x)).astype(str)})
wide = frame.assign(**{name: (frame.index % k).astype(str) for name, k in zip("abcd", (499, 498, 497, 2002))})
Density, Test = ss.DensitySelection, ss.MultipleTest
calls = {
    "variables": lambda: Density(x.T),
    "groups": lambda: Density.from_formula("x ~ 1 | id", frame),
    "groups of means": lambda: ss.RobustMean.from_formula("x ~ id", frame),
    "categories": lambda: Density.from_formula("x ~ id", frame),
    "candidates": lambda: Kernel(bandwidths=range(1, 10**10)),
    "cells": lambda: Density(x, family=Regular(bins=10**5)).fit(),
    "basis functions": lambda: Projection("cosine", 10**9),
    "depth": lambda: Density(x, family=Dyadic(depth=20)).fit(),
    "splits": lambda: Density(x[:, 0]).fit("vfold", repeats=10**9),
    "fold labels": lambda: Density(x[:, 0]).fit("vfold", folds=frame["id"]),
    "hypotheses": lambda: Test.from_pvalues(np.broadcast_to(0.5, 10**10)),
    "columns": lambda: Test(np.broadcast_to(0.5, (3, 10**9))),
    "resamples": lambda: Test(x).fit(B=10**12),
    "coefficients": lambda: Test.from_basis(np.abs(x[:, 0]) / 9, p=10**7),
    "formula": lambda: Density.from_formula("x + " * 10**6 + "y ~ 1", frame),
    "nesting": lambda: Density.from_formula("~ " + "abs(" * 3000 + "x" + ")" * 3000, frame),
    "effects": lambda: Density.from_formula("Surv(abs(x)) ~ y + a + b + c", wide).fit(),
    "comparisons": lambda: ss.DistributionTest.from_formula("Surv(abs(x)) ~ d", wide, control="0"),
    "study": lambda: ss.OracleStudy(ss.densities.claw, 10**12),
}
for name, call in calls.items():
    try:
        call()
        print(name, "was accepted")
    except ss.StatselError:
        pass
print(len(calls), "tried")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are set with Linux's resource limits")
def test_input_past_a_limit_is_refused_within_the_caps():
    run = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, timeout=120)
    assert run.stdout == "19 tried\n", run.stderr[-1500:]
