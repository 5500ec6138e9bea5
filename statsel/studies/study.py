"""Simulations that set selection methods against the oracle, on a known density."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from statsel import limits
from statsel.arrays import Floats
from statsel.binning.count import bin_univariate
from statsel.binning.univariate import UnivariateData
from statsel.data.sample import ArraySample
from statsel.data.scale import Scale
from statsel.density.common.settings import Settings
from statsel.density.univariate.diagnostics.truth import Truth
from statsel.density.univariate.families.partition import PartitionPath, Partitions
from statsel.density.univariate.families.regular import Regular
from statsel.density.univariate.families.table import resolve
from statsel.errors import StatselError
from statsel.options import Seed, generator, integer, refuse_unknown
from statsel.persistence.pickling import LIVE
from statsel.progress import progress
from statsel.recording.axis import Axis
from statsel.results.calls import describe_call, describe_seed
from statsel.selection.family import Family, PathOptions
from statsel.selection.loop import Fit, choose
from statsel.selection.paths import Path
from statsel.selection.resampling import Splits, draw_splits
from statsel.selection.scheme import Scheme
from statsel.studies.result import StudyResult
from statsel.studies.shared_cells import SharedCells, SharedCellsPath

SHARED_SPLITS = 64  # up to this many are kept for the next method that splits alike


@dataclass(frozen=True, eq=False, init=False, repr=False)
class OracleStudy:
    """Samples from a known density, on which methods are measured against the best candidate.

    Parameters
    ----------
    truth
        A continuous distribution with `pdf` and `rvs`: one from `statsel.densities`, or a frozen one from SciPy.
    n
        The size of each sample.
    family, support
        As for `DensitySelection`.

    Examples
    --------
    >>> from statsel import densities
    >>> study = OracleStudy(densities.bimodal, 200, family="regular")
    >>> result = study.run({"10-fold": {"method": "vfold"}, "split": {"method": "holdout"}}, replicates=20)
    >>> bool((result.summary_frame()["oracle_ratio"] >= 1).all())
    True
    """

    name: str
    n: int
    settings: Settings
    call: str
    truth: Any = field(default=None, metadata=LIVE)

    def __init__(self, truth: Any, n: int, *, family: Any = "auto", support: Any = None, **unknown: Any) -> None:
        refuse_unknown("OracleStudy", unknown, ("family", "support"))
        if not all(callable(getattr(truth, name, None)) for name in ("pdf", "rvs")):
            raise StatselError(
                "truth must be a continuous distribution with pdf and rvs, such as scipy.stats.norm(0, 1); "
                f"got {truth!r:.60}."
            )
        name, size = _name(truth), integer("n", n, 2, limits.STUDY_ROWS)
        call = describe_call("OracleStudy", name, str(size), family=family, support=support)
        settings = Settings.of(resolve(family), support, 0, None, "raise")
        vars(self).update(truth=truth, name=name, n=size, settings=settings, call=call)

    def run(self, methods: Mapping[Any, Mapping[str, Any]], *, replicates: int = 200, rng: Seed = 0) -> StudyResult:
        """Apply every method to every sample. They share its counts, its candidates and, where alike, its folds.

        Parameters
        ----------
        methods
            The options of `DensitySelection.fit` for each label. An empty dict is a bare fit.
        replicates
            The number of samples.
        rng
            A seed or a NumPy Generator. The samples depend on it alone, not on the methods or the family.
        """
        schemes = _schemes(methods)
        count = integer("replicates", replicates, 2)
        limits.enforce(count * len(schemes), limits.STUDY_FITS, "fits", "Use fewer replicates or methods.")
        if self.truth is None:
            raise StatselError("A saved study does not keep its density. Make a new OracleStudy to run it again.")
        known, random = Truth.of(self.truth), generator(rng)
        (axis,) = self.settings.axes(["x"], [Scale()])
        cuts = np.concatenate([family.cuts(axis) for family in self.settings.families])
        families = [_Shared(family, _is_fixed(family, axis)) for family in self.settings.families]
        outcomes = np.empty((count, len(schemes), 2))
        for row in progress(outcomes, "Simulating", count):
            x = np.asarray(self.truth.rvs(size=self.n, random_state=random), float)
            binned = bin_univariate(ArraySample(("x",), (Scale(),), (x,)), axis, "raise", cuts)
            row[:] = _one_sample(binned, families, schemes, known, int(random.integers(2**63)))
        return StudyResult(
            model=self,
            nobs=self.n,
            n_dropped=0,
            notes=(),
            call=f"{self.call}.{describe_call('run', '<methods>', replicates=count)}",
            seed=describe_seed(rng),
            labels=tuple(methods),
            descriptions=tuple(scheme.describe() for scheme in schemes),
            selected_losses=outcomes[..., 0],
            oracle_losses=outcomes[..., 1].min(axis=1),
        )

    def __repr__(self) -> str:
        return f"<{self.call}>"


def _name(truth: Any) -> str:
    if hasattr(truth, "dist") and hasattr(truth, "kwds"):  # frozen in SciPy
        return describe_call(truth.dist.name, *map(str, truth.args), **truth.kwds)
    return str(getattr(truth, "name", type(truth).__name__))


def _schemes(methods: Any) -> list[Scheme]:
    if not isinstance(methods, Mapping) or not methods or not all(isinstance(o, Mapping) for o in methods.values()):
        raise StatselError(
            f"run takes a dict of fit options by label, such as {{'a': {{'method': 'loo'}}}}; got {methods!r:.60}."
        )
    for options in methods.values():
        for name in options.keys() & {"folds", "rng"}:
            raise StatselError(f"{name} does not apply in a study, which draws the folds from run's rng. Leave it out.")
    return [Scheme.of(**options) for options in methods.values()]


def _is_fixed(family: Family, axis: Axis) -> bool:
    """Whether a family's partitions are the same for every sample."""
    bounded = bool(np.isfinite(axis.support).all())
    return isinstance(family, Partitions) or (isinstance(family, Regular) and family.bins is not None and bounded)


@dataclass(eq=False)
class _Shared(Family):
    """A family that builds each path once for a sample, and the layout of `fixed` partitions once for all.

    `paths` must be cleared for each sample.
    """

    family: Family
    fixed: bool
    layout: SharedCells | None = None
    paths: dict[PathOptions, Path] = field(default_factory=dict)

    def path(self, binned: UnivariateData, request: PathOptions) -> Path:
        key = PathOptions() if self.fixed else request
        if key not in self.paths:
            self.paths[key] = self._build(binned, request)
        return self.paths[key]

    def _build(self, binned: UnivariateData, request: PathOptions) -> Path:
        if self.layout is not None and binned.cells.exact and self.layout.covers(binned):
            return SharedCellsPath(self.layout, binned)
        path = self.family.path(binned, request)
        if self.fixed and self.layout is None and isinstance(path, PartitionPath):
            self.layout = SharedCells.of(path)
        return path


def _one_sample(
    binned: UnivariateData, families: list[_Shared], schemes: list[Scheme], known: Truth, seed: int
) -> Floats:
    """Return, for each scheme, the loss of its winner and the least loss among its candidates."""
    for family in families:
        family.paths.clear()
    losses: dict[Path, Floats] = {}
    draw = _shared_splits(binned, seed)
    outcomes = []
    for scheme in schemes:
        selection, paths, _ = choose(families, binned, Fit(scheme, None, seed, {}), partial(draw, scheme))
        losses |= {path: known.losses(path) for path in paths if path not in losses}
        outcomes.append((losses[paths[selection.owner]][selection.index], min(losses[path].min() for path in paths)))
    return np.array(outcomes)


def _shared_splits(binned: UnivariateData, seed: int) -> Callable[[Scheme], Splits]:
    """Return a function that gives the very same batches to schemes that split alike, while they are small."""
    drawn: dict[tuple[Any, ...], tuple[Splits, list[Floats]]] = {}

    def draw(scheme: Scheme) -> Splits:
        key = (scheme.method, scheme.V, scheme.p, scheme.B, scheme.repeats)
        if key not in drawn:
            splits = draw_splits(scheme, binned, np.random.default_rng(seed))
            if splits.count > SHARED_SPLITS:
                return splits
            drawn[key] = splits, list(splits.batches)
        splits, batches = drawn[key]
        return replace(splits, batches=iter(batches))

    return draw
