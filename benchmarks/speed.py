"""Time everything that users call, at several sizes, beside the fastest peer where there is one.

Each line gives the best time in milliseconds at each size and, in brackets, the peer's time over ours.
"""

import argparse
import pickle
import subprocess
import sys
import tempfile
import time
import warnings
from functools import cached_property, partial
from pathlib import Path

import fastkde
import matplotlib
import numpy as np
import pandas as pd
import polars as pl
from arviz_stats.base import array_stats
from kde_diffusion import kde1d, kde2d
from KDEpy import FFTKDE
from matplotlib.figure import Figure
from scipy import signal, stats
from statsmodels.stats.multitest import multipletests

import statsel as ss

FAMILIES = (
    "auto",
    "kernel",
    "regular",
    "irregular",
    "dyadic",
    "histogram",
    "fourier",
    "cosine",
    "haar",
    "legendre",
    "pinsker",
)
METHODS = ("vfold", "loo", "lpo", "holdout", "montecarlo", "penalty", "slope", "pco")
AT = np.linspace(-3, 3, 512)


class Inputs:
    """Data of one size, made when first needed."""

    def __init__(self, n, folder):
        self.n, self.folder, self.rng = n, Path(folder), np.random.default_rng(n)

    @cached_property
    def x(self):
        return np.where(self.rng.random(self.n) < 0.6, self.rng.gumbel(0, 0.7, self.n), self.rng.normal(3, 0.6, self.n))

    @cached_property
    def frame(self):
        rng, n = self.rng, self.n
        life, end = rng.weibull(1.5, n), rng.exponential(2, n)
        return pd.DataFrame(
            {
                "x": self.x,
                "y": np.sin(self.x) + rng.normal(0, 0.5, n),
                "z": rng.lognormal(size=n),
                "series": signal.lfilter([1], [1, -0.6], rng.normal(size=n)),
                "time": np.minimum(life, end),
                "dead": life <= end,
                "pair": rng.integers(0, 2, n),
                "group": rng.integers(0, min(1000, n // 20), n),
            }
        )

    def file(self, suffix):
        path, frame = self.folder / f"{self.n}{suffix}", self.frame[["x", "y", "group"]]
        frame.to_csv(path, index=False) if suffix == ".csv" else frame.to_parquet(path)
        return path


def density(x, options=None, **model):
    return lambda: ss.DensitySelection(x, **model).fit(**options or {}).pdf(AT)


def plug_in_rules(x):
    return [lambda: array_stats.kde(x, bw="isj"), lambda: kde1d(x), lambda: FFTKDE(bw="ISJ").fit(x).evaluate(512)]


def formula(text, frame, model=ss.DensitySelection, **options):
    return lambda: model.from_formula(text, frame, **options).fit()


def of_fresh_result(fit, use):
    """Diagnostics are cached, so each run needs its own result, whose fit is not timed."""
    return lambda: partial(use, fit())


def command(*arguments):
    program = Path(sys.executable).with_name("statsel")
    return lambda: subprocess.run([program, *arguments], check=True, capture_output=True)


def families(data):
    for family in FAMILIES:
        peers = plug_in_rules(data.x) if family in ("auto", "kernel") else []
        yield family, density(data.x, family=family), peers
        yield f"{family}, 10-fold", density(data.x, {"method": "vfold"}, family=family), peers


def methods(data):
    for family in ("kernel", "regular"):
        for method in METHODS[1:]:
            yield f"{family}, {method}", density(data.x, {"method": method}, family=family), []
    yield "auto, loo", density(data.x, {"method": "loo"}), []
    yield (
        "kernel, given folds",
        density(data.x, {"method": "vfold", "folds": np.arange(data.n) % 10}, family="kernel"),
        [],
    )


def inputs(data):
    rng, n = data.rng, data.n
    kinds = {
        "normal": lambda: rng.normal(size=n),
        "lognormal": lambda: rng.lognormal(size=n),
        "Cauchy": lambda: rng.standard_cauchy(n),
        "rounded": lambda: data.x.round(2),
        "sorted": lambda: np.sort(data.x),
        "float32": lambda: data.x.astype(np.float32),
        "30% zeros": lambda: data.x * (rng.random(n) < 0.7),
    }
    for kind, make in kinds.items():
        x = make()
        for family in ("auto", "kernel"):
            yield f"{family}, {kind}", density(x, family=family), plug_in_rules(x)
    weights = rng.lognormal(0, 0.5, n)
    yield "auto, weighted", density(data.x, weights=weights), []
    yield "auto, 1% missing", density(np.where(rng.random(n) < 0.01, np.nan, data.x)), []


def doors(data):
    yield "array", lambda: ss.DensitySelection(data.x).fit(), []
    yield "formula", formula("x ~ 1", data.frame), []
    yield "formula with a transform", formula("~ I(x / 2)", data.frame), []
    yield "formula on polars", formula("x ~ 1", pl.from_pandas(data.frame)), []
    yield "up to 1,000 groups", formula("x ~ 1 | group", data.frame), []
    for suffix in (".csv", ".parquet"):
        yield f"command line, {suffix}", command("density", data.file(suffix), "x ~ 1"), []


def models(data):
    frame, (x, y) = data.frame, data.frame[["x", "y"]].to_numpy().T.copy()
    for family in ("auto", "kernel", "dyadic", "regular"):
        peers = [lambda: kde2d(x, y)] if family in ("auto", "kernel") else [lambda: np.histogram2d(x, y, 256)]
        yield f"joint, {family}", formula("x + y ~ 1", frame, family=family), peers
    for family in ("auto", "dyadic"):
        yield f"joint of 3, {family}", formula("x + y + z ~ 1", frame, family=family), []
    yield "conditional", formula("y ~ x", frame), [lambda: fastkde.conditional(y, x)]
    for family in ("kernel", "dyadic"):
        yield f"conditional, {family}", formula("y ~ x", frame, family=family), []
    yield "conditional on 2", formula("y ~ x + z", frame), []
    yield "transition", formula("series ~ lag(series)", frame), []
    yield "censored", formula("Surv(time, dead) ~ 1", frame), []
    yield "censored, histogram", formula("Surv(time, dead) ~ 1", frame, family="histogram"), []


def means(data):
    yield "default", lambda: ss.RobustMean(data.x).fit().conf_int(), [lambda: stats.trim_mean(data.x, 0.01)]
    for method in ("mom", "lepski", "catoni", "lee_valiant"):
        yield method, lambda method=method: ss.RobustMean(data.x).fit(method=method).conf_int(), []
    yield "up to 1,000 groups", formula("x ~ group", data.frame, ss.RobustMean), []


def tests(data):
    p, table = data.rng.random(data.n), data.x.reshape(100 if data.n > 100 else 20, -1)
    for method in ("holm", "fdr_bh"):
        ours = partial(lambda method: ss.MultipleTest.from_pvalues(p).fit(method=method).pvalues_adj, method)
        yield f"p-values, {method}", ours, [partial(multipletests, p, method=method)]
    yield "maxT, 100 rows", lambda: ss.MultipleTest(table).fit().pvalues_adj, []
    yield "maxT, 2 columns by group", formula("x + y ~ pair", data.frame, ss.MultipleTest), []
    yield "20 Fourier coefficients", lambda: ss.MultipleTest.from_basis(p, p=20).fit(), []


def results(data):
    saved = data.folder / "result.statsel"
    uses = {
        "pdf at every row": lambda result: result.pdf(data.x),
        "cdf at every row": lambda result: result.cdf(data.x),
        "a draw for every row": lambda result: result.rvs(data.n),
        "summary": lambda result: str(result.summary()),
        "conf_band": lambda result: result.conf_band(),
        "hdr and modes": lambda result: (result.hdr(), result.modes),
        "test_modes": lambda result: result.test_modes(),
        "compare": lambda result: result.compare(["regular"]),
        "plot": lambda result: result.plot(Figure().add_subplot()),
        "save and load": lambda result: (result.save(saved), ss.load(saved)),
        "pickle": lambda result: pickle.loads(pickle.dumps(result)),
    }
    for suffix in ("html", "tex", "pdf"):
        uses[f"report, {suffix}"] = lambda result, out=data.folder / f"r.{suffix}": ss.Report([result]).save(out)
    for name, use in uses.items():
        yield name, of_fresh_result(lambda: ss.DensitySelection(data.x).fit(), use), []
    others = {
        "kernel": formula("x ~ 1", data.frame, family="kernel"),
        "histogram": formula("x ~ 1", data.frame, family="histogram"),
        "groups": formula("x ~ 1 | group", data.frame),
        "joint": formula("x + y ~ 1", data.frame),
        "conditional": formula("y ~ x", data.frame),
        "censored": formula("Surv(time, dead) ~ 1", data.frame),
        "mean": formula("x ~ pair", data.frame, ss.RobustMean),
    }
    for kind, fit in others.items():
        for name in ("summary", "report, pdf", "save and load"):
            yield f"{kind}: {name}", of_fresh_result(fit, uses[name]), []


PARTS = {part.__name__: part for part in (families, methods, inputs, doors, models, means, tests, results)}


def best_time(call, patience=0.15):
    """Return the least of as many runs as fit in `patience` seconds. A call that returns a partial only prepares it."""
    times, began = [], time.perf_counter()
    while len(times) < 30 and time.perf_counter() - began < (patience if len(times) > 1 else 10 * patience):
        start = time.perf_counter()
        if isinstance(prepared := call(), partial):
            start = time.perf_counter()
            prepared()
        times.append(time.perf_counter() - start)
    return min(times)


def peer_time(call):
    try:
        return best_time(call)
    except (ValueError, RuntimeError, MemoryError):  # some peers fail on some inputs
        return np.inf


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--sizes", nargs="+", type=float, default=[1e2, 1e4, 1e6])
    parser.add_argument("--only", default="", help="time only the jobs whose name holds this")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    matplotlib.use("Agg")
    with tempfile.TemporaryDirectory() as folder:
        data = [Inputs(int(n), folder) for n in options.sizes]
        for part in options.parts:
            print(f"\n{part:32}", *(f"{each.n:>11,}        " for each in data))
            for jobs in zip(*map(PARTS[part], data), strict=True):
                if options.only in jobs[0][0]:
                    print(f"{jobs[0][0]:32}", *(_cell(ours, peers) for _, ours, peers in jobs), flush=True)


def _cell(ours, peers):
    mine, theirs = best_time(ours), min(map(peer_time, peers), default=np.inf)
    return f"{mine * 1e3:11.2f} {f'({theirs / mine:.1f}x)' if theirs < np.inf else '':7}"


if __name__ == "__main__":
    main()
