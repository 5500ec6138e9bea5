"""The double-kernel estimator of a conditional density, Σ K(x − Xᵢ) k(y − Yᵢ) / Σ K(x − Xᵢ)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from statsel import limits
from statsel.arrays import Floats
from statsel.binning.base import BinnedData
from statsel.binning.univariate import LEAST_BANDWIDTH
from statsel.density.conditional.covariates import Covariate
from statsel.density.conditional.data import ConditionalData
from statsel.density.conditional.distribution import ConditionalCurve
from statsel.density.conditional.families.grid import ResponseGrid, few_variables
from statsel.density.conditional.families.smoothing import Spectra, cosines, kernel_between
from statsel.density.conditional.families.trends import nodes_along
from statsel.density.conditional.mesh import Mesh, Points
from statsel.density.univariate.families.kernel import Kernel
from statsel.errors import StatselError
from statsel.selection.family import Family, PathOptions, per_axis
from statsel.selection.paths import DEFAULT_FACTOR, Path, ends_note

# By the number of conditioning variables: the nodes on each, its default bandwidths, and the cells of the response.
NODES = {1: 192, 2: 32, 3: 12, 4: 7}
BANDWIDTHS = {1: 14, 2: 7, 3: 4, 4: 3}
CELLS = {1: 512, 2: 256, 3: 128, 4: 128}
RESPONSE_BANDWIDTHS = 20
PRIOR = 1e-3  # observations' worth of the overall density, which is all there is where no row is near


@dataclass(frozen=True, eq=False)
class ConditionalKernel(Family):
    """What a `Kernel` means for a conditional density. Its shape smooths the response; x gets a Gaussian kernel."""

    given: Kernel

    def path(self, binned: BinnedData, request: PathOptions) -> Path:
        return DoubleKernelPath(self.given, few_variables(binned, "kernel"))


def _default_widths(covariate: Covariate, nodes: int, count: int) -> Floats:
    """Return bandwidths from the spacing of the nodes to one that ignores the variable."""
    if covariate.levels is not None:
        return np.geomspace(1e-3 / len(covariate.levels), 1, count)
    least = 0.6 * float(np.quantile(np.diff(covariate.spaced(nodes)), 0.25))
    return np.append(np.geomspace(least, max(covariate.span / 4, 2 * least), count - 1), np.inf)


class DoubleKernelPath(Path):
    """Candidates with one bandwidth for the response and one for each conditioning variable."""

    binned: ConditionalData
    family = "kernel"

    def __init__(self, family: Kernel, binned: ConditionalData) -> None:
        self.binned, self.label, self.given = binned, family.label, family.bandwidths is not None
        count, shape = len(binned.covariates), family.shape
        self.names = [binned.line.axis.name, *(each.name for each in binned.covariates)]
        self.mesh = Mesh(tuple(nodes_along(binned, NODES[count])))
        limits.enforce(self.mesh.size * CELLS[count], limits.CELLS, "cells", "Use family='auto', or fewer categories.")
        self.node = self.mesh.nearest(Points(binned.x))
        given = None
        if self.given:
            given = np.array([per_axis("bandwidths", each, len(self.names)) for each in family.bandwidths], float)
        widest = (
            binned.line.spread * binned.n_eff**-0.2 * 1.5 * shape.equivalent if given is None else given[:, 0].max()
        )
        self.grid = ResponseGrid(binned, CELLS[count], shape.reach * widest)
        step = self.grid.length / self.grid.cells
        if given is not None and given[:, 0].min() < step / 2:
            raise StatselError(
                f"A bandwidth of {given[:, 0].min():g} for {self.names[0]!r} is too fine for its range. "
                f"Pass at least {step:.2g}."
            )
        self.bandwidths = self._defaults(step, widest) if given is None else given
        self.tuning = {"bandwidth": self.bandwidths[:, 0]}
        self.tuning |= {f"bandwidth of {name}": self.bandwidths[:, j] for j, name in enumerate(self.names) if j}
        distinct, self.which = np.unique(self.bandwidths[:, 0], return_inverse=True)
        self.multipliers = shape.multipliers(distinct / step, 2 * self.grid.cells)[:, : self.grid.cells]
        needed = int(np.flatnonzero(np.abs(self.multipliers).max(axis=0) > 1e-3)[-1]) + 1
        self.multipliers = self.multipliers[:, :needed]

    def _defaults(self, step: float, widest: float) -> Floats:
        count = len(self.binned.covariates)
        least = max(step, LEAST_BANDWIDTH * self.binned.unit)
        own = np.geomspace(least, max(widest, 2 * least), RESPONSE_BANDWIDTHS)
        ladders = [_default_widths(each, NODES[count], BANDWIDTHS[count]) for each in self.binned.covariates]
        return np.array([(h, *widths) for widths in product(*ladders) for h in own])

    def _spectra(self, weights: Floats) -> Spectra:
        table, mass = self.grid.table(self.node, self.mesh.size, weights)
        return Spectra(table, mass, np.bincount(self.node, weights**2, self.mesh.size), self.multipliers.shape[1])

    def _regress(self, spectra: Spectra, widths: Floats) -> tuple[Floats, float]:
        kernels = [kernel_between(nodes, nodes.points, h) for nodes, h in zip(self.mesh.axes, widths, strict=True)]
        return spectra.regress(kernels, PRIOR)

    def _fits(self, spectra: Spectra) -> Iterator[tuple[slice, Floats, float]]:
        """Yield each run of candidates that share their bandwidths for x, with its departures and leverage."""
        changes = (self.bandwidths[1:, 1:] != self.bandwidths[:-1, 1:]).any(axis=1).nonzero()[0] + 1
        for start, stop in zip(np.r_[0, changes], np.r_[changes, len(self)], strict=True):
            yield slice(start, stop), *self._regress(spectra, self.bandwidths[start, 1:])

    def _risk(self, run: slice, coefficients: Floats, scored: Spectra) -> Floats:
        overlap = np.einsum("ij,ij->j", scored.excess, coefficients) + scored.mean * (scored.mass @ coefficients)
        risks = self.multipliers**2 @ (scored.mass @ coefficients**2) - 2 * self.multipliers @ overlap
        return np.asarray(risks[self.which[run]] / self.grid.length)

    @cached_property
    def _whole(self) -> Spectra:
        return self._spectra(self.binned.weight)

    @cached_property
    def _scores(self) -> Floats:
        spectra, scores = self._whole, np.empty((2, len(self)))
        for run, departure, leverage in self._fits(spectra):
            fitted = np.einsum("ij,ij->j", 2 * spectra.excess - spectra.mass[:, None] * departure, departure)
            penalties = 2 * DEFAULT_FACTOR * leverage * self.multipliers @ spectra.variance(fitted, leverage)
            scores[0, run] = self._risk(run, departure + spectra.mean, spectra)
            scores[1, run] = penalties[self.which[run]] / self.grid.length
        return scores

    @property
    def empirical_risk(self) -> Floats:
        return np.asarray(self._scores[0])

    @property
    def own_penalty(self) -> Floats:
        return np.asarray(self._scores[1])

    def split_risks(self, held_out: Floats) -> tuple[Floats, Floats]:
        risks = np.empty((2, len(held_out), len(self)))
        for split, part in enumerate(held_out):
            train, test = map(self._spectra, self.binned.split(part))
            for run, departure, _ in self._fits(train):
                risks[:, split, run] = [self._risk(run, departure + train.mean, scored) for scored in (test, train)]
        return risks[0], risks[1]

    def estimate(self, index: int) -> ConditionalCurve:
        coefficients = self._regress(self._whole, self.bandwidths[index, 1:])[0] + self._whole.mean
        cells = self.grid.cells
        heights = coefficients * self.multipliers[self.which[index]] @ cosines(cells, coefficients.shape[1])
        knots = np.r_[0, (np.arange(cells) + 0.5) / cells, 1]
        return self.grid.curve(self.mesh, knots, np.pad(heights, ((0, 0), (1, 1)), mode="edge"))

    def describe(self, index: int) -> str:
        scales = [self.binned.line.axis.scale, *(each.scale for each in self.binned.covariates)]
        listed = zip(self.names, scales, self.bandwidths[index], strict=True)
        words = ", ".join(f"{scale.describe_length(h)} for {name}" for name, scale, h in listed)
        return f"{'an' if self.label[0] == 'E' else 'a'} {self.label} kernel with bandwidths {words}"

    def remarks(self, index: int, criterion: Floats) -> list[str]:
        watched = zip(self.names if self.given else self.names[:1], self.bandwidths.T, strict=False)
        return [
            note
            for name, widths in watched
            if widths.min() < widths.max()
            for note in ends_note(f"bandwidth for {name}", widths, index, given=self.given)
        ]
