"""A fit of every model and family, and the answers that its public methods give.

`python tests/persistence/examples.py FOLDER` saves each fit there, with its answers. A folder of a released format
shows that later releases still read it, so add to one but never rewrite it.
"""

import gzip
import json
import sys
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

import statsel as ss
from statsel import families

DATA = Path(__file__).parents[2] / "reports" / "data"
ROWS = 80
LEVELS = [0.1, 0.5, 0.9]


def table():
    """Return real columns beside generated ones that have what the real ones lack."""
    rng = np.random.default_rng(1)
    faithful, lung = (pd.read_csv(DATA / f"{name}.csv").head(ROWS) for name in ("faithful", "lung"))
    x = rng.normal(size=ROWS)
    return faithful.assign(
        time=lung["time"],
        status=lung["status"],
        half=np.where(faithful.index % 2, "odd", "even"),
        third=faithful.index % 3,
        site=faithful.index // 4,
        x=x,
        skewed=np.exp(1.5 * x + 0.3 * rng.normal(size=ROWS)),
        far=np.append(rng.normal(size=ROWS - 1), 1e4),
        spend=np.where(rng.random(ROWS) < 0.35, 0, rng.gamma(3, size=ROWS) + np.abs(x)),
        bought=(rng.random(ROWS) < 0.3) * 1,
        angle=rng.vonmises(1, 2, ROWS) % (2 * np.pi),
        day=pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(rng.gamma(9, 9, ROWS), "D"),
        w=rng.uniform(1, 3, ROWS),
    )


def density(formula, fit=None, *, dask=False, **options):
    def fitted():
        frame = table()
        if dask:
            import dask.dataframe as dd

            frame = dd.from_pandas(frame, 3)
        return ss.DensitySelection.from_formula(formula, frame, **options).fit(**fit or {})

    return fitted


def means(formula, fit=None, **options):
    return lambda: ss.RobustMean.from_formula(formula, table(), **options).fit(**fit or {})


def multiple(formula, fit=None, **options):
    return lambda: ss.MultipleTest.from_formula(formula, table(), **options).fit(**fit or {})


def study():
    methods = {"folds": {"method": "vfold"}, "penalty": {"method": "penalty"}}
    return ss.OracleStudy(ss.densities.claw, 50, family="regular").run(methods, replicates=5)


def laplace(x, y):
    return np.exp(-np.abs(x - y) / 9) / 18


EXAMPLES = {
    "auto": density("waiting ~ 1"),
    "atoms": density("spend ~ 1", {"method": "vfold", "V": 5}, weights="w"),
    "dates": density("day ~ 1", family="regular"),
    "circle": density("angle ~ 1", family="fourier", period=2 * np.pi),
    "kernel": density("log(eruptions) ~ 1", {"method": "slope"}, family="kernel"),
    "series": density("x ~ 1", {"method": "loo"}, family=["cosine", "legendre", "haar", "pinsker"]),
    "histogram": density("waiting ~ 1", family="histogram"),
    "searched": density("far ~ 1", family=["irregular", families.Dyadic(degree=[0, 1])]),
    "given": density("x ~ 1", family=[families.Partitions([[-4, -1, 0, 1, 4]]), families.Linear({"wide": laplace})]),
    "dask": density("waiting ~ 1", dask=True),
    "grouped": density("waiting ~ 1 | half", family="kernel"),
    "grouped-auto": density("x ~ 1 | half", {"method": "vfold", "folds": "third"}),
    "grouped-dask": density("x ~ 1 | half", dask=True, family="regular"),
    "grouped-joint": density("x + far ~ 1 | half", family="regular"),
    "grouped-conditional": density("waiting ~ eruptions | half", family="dyadic"),
    "grouped-survival": density("Surv(time, status) ~ half"),
    "joint": density("x + skewed + waiting ~ 1"),
    "joint-kernel": density("x + eruptions + waiting ~ 1", family="kernel"),
    "joint-dyadic": density("eruptions + waiting ~ 1", family=families.Dyadic(degree=1, depth=2)),
    "joint-dask": density("eruptions + waiting ~ 1", dask=True, family="regular"),
    "conditional": density("spend ~ x + half"),
    "conditional-kernel": density("waiting ~ eruptions", family=families.Kernel(bandwidths=[(15, 2)])),
    "transition": density("waiting ~ lag(waiting)"),
    "survival": density("Surv(time, status) ~ 1"),
    "survival-histogram": density("Surv(time, status) ~ 1", family="histogram"),
    "means": means("skewed + bought ~ third"),
    "means-clustered": means("x ~ half", cluster="site"),
    "means-mom": means("x ~ 1", {"method": "mom"}, sigma=1.0),
    "means-lepski": means("x ~ 1", {"method": "lepski"}, sigma=1.0),
    "means-catoni": means("x ~ half", sigma=1.0),
    "pairs": lambda: means("skewed ~ third")().pairwise(),
    "pairs-sigma": lambda: means("x ~ half", sigma=1.0)().pairwise(),
    "tests": multiple("eruptions + waiting ~ half"),
    "tests-one-sample": multiple("x + skewed + far ~ 1", {"method": "holm"}),
    "tests-groups": multiple("x + skewed ~ third"),
    "tests-sigma": multiple("x + spend ~ 1", sigma=3.0),
    "tests-basis": lambda: ss.MultipleTest.from_basis(table()["w"], basis="legendre", p=3, support=(1, 3)).fit(),
    "tests-pvalues": lambda: ss.MultipleTest.from_pvalues({"a": 0.01, "b": 0.02, "c": 0.3}).fit(),
    "study": study,
}
WITHOUT_DATA = ("auto", "grouped", "joint-kernel", "transition", "survival", "means", "tests")


def _points(result):
    """Return the first argument of a density's methods, and its `exog`."""
    frame = table().head(3)
    if hasattr(result, "marginal"):
        return frame[result.names], {}
    if hasattr(result, "atom_chances"):
        exog = {"exog": frame.assign(**{"lag(waiting)": 70.0})}
        return result.ppf(LEVELS, **exog), exog
    return result.ppf([0.1, 0.3, 0.5]), {}


def _questions(result):
    """Return what to ask, by the name of the member that answers."""
    asked = {name: lambda member: member for name in _ATTRIBUTES.split()}
    asked |= {name: lambda method: method() for name in _WITHOUT_ARGUMENTS.split()}
    if hasattr(result, "pdf"):
        x, exog = _points(result)
        asked |= dict.fromkeys(("pdf", "logpdf", "cdf", "sf", "hazard", "cumulative_hazard"), lambda m: m(x, **exog))
        asked |= dict.fromkeys(("mean", "atom_chances"), lambda method: method(**exog))
        asked |= {
            "ppf": lambda method: method(LEVELS, **exog),
            "rvs": lambda method: method(3, rng=1, **exog),
            "predict": lambda method: method(table().head(3)),
            "get_prediction": lambda method: method(x).summary_frame(),
            "conf_band": lambda method: method(x=x),
            "test_modes": lambda method: method().pvalues,
            "marginal": lambda method: method(0).ppf(LEVELS),
            "simulate": lambda method: method(4, rng=0),
            "oracle": lambda oracle: [oracle.table, oracle.variance, oracle.excess_risk, oracle.delta],
            "selection": lambda selection: selection.description,
        }
    return asked


_ATTRIBUTES = """nobs n_dropped notes call seed params candidates selected size data_hash atoms cells edges modes
rank_correlations n_events tail_mass kaplan_meier guarantee reject pvalues pvalues_adj steps error_rate losses"""
_WITHOUT_ARGUMENTS = "hdr restricted_mean residuals conf_int summary_frame separation_rate minimax_rate"


def _plain(value):
    if isinstance(value, pd.DataFrame):
        return {str(name): _plain(column) for name, column in value.items()}
    if isinstance(value, pd.Series | pd.Index | np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, bool | int | float | None) else str(value)


def answers(result, only=None):
    """Return what each public member gives, leaving out those that do not apply."""
    if isinstance(result, Mapping):
        return {str(level): answers(each, only and only[str(level)]) for level, each in result.items()}
    found = {}
    for name, ask in _questions(result).items():
        try:
            with warnings.catch_warnings(action="ignore", category=ss.StatselWarning):
                if (only is None or name in only) and hasattr(result, name):
                    found[name] = _plain(ask(getattr(result, name)))
        except ss.StatselError:
            continue
    return found


if __name__ == "__main__":
    folder, recorded = Path(sys.argv[1]), {}
    for example, fitted in EXAMPLES.items():
        for stem, data in [(example, True)] + [(f"{example}-no-data", False)] * (example in WITHOUT_DATA):
            fitted().save(folder / f"{stem}.statsel", data=data)
            recorded[stem] = answers(ss.load(folder / f"{stem}.statsel"))
    (folder / "answers.json.gz").write_bytes(gzip.compress(json.dumps(recorded).encode(), mtime=0))
