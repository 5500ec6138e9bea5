"""Density estimator selection, robust means and multiple tests, with reports."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import statsel.densities as densities
    import statsel.families as families
    from statsel.comparison.model import DistributionTest
    from statsel.density.model import DensitySelection
    from statsel.errors import StatselError, StatselWarning
    from statsel.means.model import RobustMean
    from statsel.multitest.model import MultipleTest
    from statsel.multitest.sequential import sequential_rejection
    from statsel.persistence.container import load
    from statsel.report.report import Report
    from statsel.studies.study import OracleStudy

__version__ = "0.1.0"
__all__ = [
    "DensitySelection",
    "DistributionTest",
    "MultipleTest",
    "OracleStudy",
    "Report",
    "RobustMean",
    "StatselError",
    "StatselWarning",
    "densities",
    "families",
    "load",
    "sequential_rejection",
]

# Names are imported on first use, so that a script pays only for what it calls.
_HOMES = {
    "DensitySelection": "density.model",
    "DistributionTest": "comparison.model",
    "MultipleTest": "multitest.model",
    "OracleStudy": "studies.study",
    "Report": "report.report",
    "RobustMean": "means.model",
    "StatselError": "errors",
    "StatselWarning": "errors",
    "load": "persistence.container",
    "sequential_rejection": "multitest.sequential",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'statsel' has no attribute {name!r}")
    if name not in _HOMES:
        return import_module(f"statsel.{name}")
    globals()[name] = getattr(import_module(f"statsel.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
