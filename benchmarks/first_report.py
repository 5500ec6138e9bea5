"""Time the first report of a fresh process, with its imports and diagnostics, for each kind of result."""

import argparse
import multiprocessing
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import statsel as ss

MODELS = {
    "one variable": ("DensitySelection", "~ b", {}),
    "histogram": ("DensitySelection", "~ b", {"family": "histogram"}),
    "five groups": ("DensitySelection", "~ b | group", {}),
    "joint, 2": ("DensitySelection", "~ a + b", {}),
    "joint, 3": ("DensitySelection", "~ a + b + c", {}),
    "joint, 6": ("DensitySelection", "~ a + b + c + d + e + f", {}),
    "joint dyadic, 6": ("DensitySelection", "~ a + b + c + d + e + f", {"family": "dyadic"}),
    "joint kernel, 3": ("DensitySelection", "~ a + b + c", {"family": "kernel"}),
    "joint kernel, 6": ("DensitySelection", "~ a + b + c + d + e + f", {"family": "kernel"}),
    "conditional": ("DensitySelection", "b ~ a + c", {}),
    "conditional kernel": ("DensitySelection", "b ~ a + c", {"family": "kernel"}),
    "transition": ("DensitySelection", "b ~ lag(b)", {}),
    "censored": ("DensitySelection", "Surv(time, event) ~ 1", {}),
    "means": ("RobustMean", "b ~ group", {}),
    "tests": ("MultipleTest", "a + b + c ~ group", {}),
}


def frame(n):
    rng = np.random.default_rng(3)
    data = pd.DataFrame(rng.normal(size=(n, 6)), columns=list("abcdef"))
    data["b"] += data["a"] ** 2 / 2
    data["c"] += 3 * (rng.random(n) < 0.4)
    return data.assign(time=rng.weibull(1.5, n), event=rng.random(n) < 0.7, group=rng.integers(5, size=n))


def first_report(name, n, suffix):
    """Return the seconds that a report takes, and its size in kilobytes."""
    model, formula, options = MODELS[name]
    result = getattr(ss, model).from_formula(formula, frame(n), **options).fit()
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        ss.Report([result]).save(Path(folder) / f"report.{suffix}")
        seconds = time.perf_counter() - start
        return seconds, sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file()) / 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=float, nargs="+", default=[300, 1e4, 1e6])
    sizes = [int(n) for n in parser.parse_args().sizes]
    jobs = [(name, n, suffix) for name in MODELS for n in sizes for suffix in ("html", "tex", "pdf")]
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        found = pd.DataFrame(pool.starmap(first_report, jobs, 1), pd.MultiIndex.from_tuples(jobs), ["seconds", "kB"])
    print("The most over HTML, LaTeX and PDF")
    print(found.groupby(level=[0, 1], sort=False).max().unstack(sort=False).round(1).to_string())


if __name__ == "__main__":
    main()
