"""The adaptive estimates of one variable, as candidates."""

from functools import cached_property

import numpy as np

from statsel.arrays import Bools, Floats
from statsel.binning.shape import CLUSTER_SIZE
from statsel.binning.univariate import UnivariateData
from statsel.density.common.curve import Curve
from statsel.density.univariate.families.adaptive.binning import KNEE, Binning
from statsel.density.univariate.families.adaptive.drawing import draw
from statsel.density.univariate.families.adaptive.noise import Noise
from statsel.density.univariate.families.adaptive.smoother import Smoother
from statsel.density.univariate.families.linear import with_far_values
from statsel.recording.agreement import allowance
from statsel.selection.family import PathOptions
from statsel.selection.paths import Path

CAUTIONS = np.array([0.95, 1.1, 1.3])  # the error is nearly level over these, so a chance winner costs little
FORCED_BANDS = (0, 6, 8, 10, 12, 14, 99)  # the broadest so many are kept whole, until a fit agrees with the data
MOST_PARAMETRIC = 250_000  # observations; no formula describes more real data than this, and the bands do the work
WARM_SHARE = 0.75  # a training set with more of the data is fitted by one step from the fits to all of them
CROWDED = 0.05  # the share of a cluster that one bin may hold
REFINEMENT = 4  # of the bins, each time that they prove too wide
MOST_REFINEMENTS = 2


class AdaptivePath(Path):
    """The adaptive estimate at a few levels of caution. Clusters are fitted apart, and far values are not scored."""

    binned: UnivariateData
    family = "adaptive"

    def __init__(self, binned: UnivariateData, request: PathOptions, most_parametric: float = MOST_PARAMETRIC) -> None:
        self.binned, self.request = binned, request
        refinement = REFINEMENT ** max(request.stretch, 0)
        runs = [cluster.cells for cluster in binned.clusters if not cluster.far]
        binnings, self.bin_weights = zip(
            *(part for run in runs for part in _binnings(binned, run, refinement)), strict=True
        )
        self.smoothers = [
            Smoother(c, Noise.of(c, binned, weights), most_parametric)
            for c, weights in zip(binnings, self.bin_weights, strict=True)
        ]
        self.tuning = {"caution": np.append(CAUTIONS, 0.0) if binned.outcomes else CAUTIONS}  # at 0 it is the data
        pairs = zip(self.smoothers, self.bin_weights, strict=True)
        self.starts = [smoother.start(self._filled(smoother.binning, weights)) for smoother, weights in pairs]
        for forced in FORCED_BANDS:
            self.forced = forced
            self.fits = [
                each.fit(start, self.tuning["caution"], forced)
                for each, start in zip(self.smoothers, self.starts, strict=True)
            ]
            self._admissible = self._agreeing()
            if self._admissible.any():
                break

    def _filled(self, binning: Binning, weights: Floats) -> Floats:
        """Return the weights with the holes that point masses left filled in, since those are no dips in the curve."""
        if not (holes := self.binned.recording and self.binned.recording.holes):
            return weights
        passed = (binning.centre + binning.scale * binning.edges[:, None] - holes.left) / (holes.right - holes.left)
        filled = weights + np.diff(passed.clip(0, 1) @ holes.share)
        return np.asarray(filled * (weights.sum(axis=-1, keepdims=True) / filled.sum(axis=-1, keepdims=True)))

    @property
    def admissible(self) -> Bools:
        return self._admissible

    def _agreeing(self) -> Bools:
        masses, binned = np.hstack([fit.masses[0] for fit in self.fits]), self.binned
        below = np.concatenate(self.bin_weights).cumsum()
        lump = (
            binned.recording.recorded.lump if binned.recording and binned.copies > 1 and not binned.spread_from else 0
        )
        allowed = allowance(below, binned.n_eff * binned.copies, lump)
        return np.asarray((np.abs(masses.cumsum(axis=1) - below) <= allowed).all(axis=1))

    @cached_property
    def empirical_risk(self) -> Floats:
        parts = zip(self.smoothers, self.fits, self.bin_weights, strict=True)
        return np.asarray(
            np.add.reduce([_contrast(smoother.binning, fit.masses[0], weights) for smoother, fit, weights in parts])
        )

    @property
    def own_penalty(self) -> Floats:
        return np.asarray(np.add.reduce([fit.optimism for fit in self.fits]))

    def split_risks(self, held_out: Floats) -> tuple[Floats, Floats]:
        tested, trained = np.zeros((2, len(held_out), len(self)))
        shares, cautions = held_out.sum(axis=1)[:, None, None], self.tuning["caution"]
        for smoother, start, whole in zip(self.smoothers, self.starts, self.bin_weights, strict=True):
            test = smoother.binning.binned(held_out)
            train = np.maximum(whole - test, 0)
            kept, filled = train.sum(axis=1) / whole.sum(), self._filled(smoother.binning, train + 1e-100)
            masses = np.zeros((len(test), len(self), len(whole)))
            if (near := kept > WARM_SHARE).any():
                masses[near] = smoother.fit(start, cautions, self.forced, filled[near]).masses
            for split in ((kept > 1e-9) & ~near).nonzero()[0]:
                masses[split] = smoother.fit(smoother.start(filled[split]), cautions, self.forced).masses
            masses /= 1 - shares
            tested += _contrast(smoother.binning, masses, test[:, None] / shares)
            trained += _contrast(smoother.binning, masses, train[:, None] / (1 - shares))
        return tested, trained

    def estimate(self, index: int) -> Curve:
        curves = [
            draw(smoother.binning, fit.masses[0, index], self.binned)
            for smoother, fit in zip(self.smoothers, self.fits, strict=True)
        ]
        shares = np.array([weights.sum() for weights in self.bin_weights])
        runs = [smoother.binning.run for smoother in self.smoothers]
        return with_far_values(Curve.mixture(curves, shares / shares.sum()), self.binned, runs, self.binned.spread)

    def describe(self, index: int) -> str:
        if len(self.fits) > 1:
            return f"an adaptive smooth of each of {len(self.fits)} parts of the data"
        start, corrected = self.fits[0].starts[index], self.fits[0].corrected[index]
        if not start:
            return "an adaptive smooth that keeps detail only where it stands clear of the noise"
        return f"an adaptive smooth {'close to' if corrected < 0.01 else 'that adds local detail to'} {start}"

    def remarks(self, index: int, criterion: Floats) -> list[str]:
        clumping = max(smoother.noise.clumping for smoother in self.smoothers)
        return (
            [
                f"Values come in clumps, which make fine counts {clumping:.1f} times as noisy; "
                "the curve smooths over them."
            ]
            if clumping > 1
            else []
        )

    def stretch(self, index: int) -> int:
        pairs = zip(self.smoothers, self.fits, strict=True)
        finer = any(
            fit.unresolved and not smoother.binning.coarse and smoother.binning.n_eff > 1000 for smoother, fit in pairs
        )
        return int(finer and self.request.stretch < MOST_REFINEMENTS)


def _binnings(binned: UnivariateData, run: slice, refinement: int, splits: int = 3) -> list[tuple[Binning, Floats]]:
    """Return a cluster's binning with its weights, or several if a second dense spot falls within one wide bin."""
    binning = Binning.of(binned, run, refinement)
    weights = binning.binned(binned.weight[None])[0]
    crowded = int(np.where(np.abs(binning.middles) > KNEE, weights, 0).argmax())
    if splits and not binning.circular and weights[crowded] > CROWDED * weights.sum():
        places = binning.centre + binning.scale * np.array([*binning.edges[crowded : crowded + 2], 0])
        first, last, centre = binning.cells.points.searchsorted(places)
        cut = int(centre + (first if first > centre else last)) // 2
        if min(last - first, cut, len(binning.cells) - cut) >= 2 * CLUSTER_SIZE:
            halves = slice(run.start, run.start + cut), slice(run.start + cut, run.stop)
            return [part for half in halves for part in _binnings(binned, half, refinement, splits - 1)]
    return [(binning, weights)]


def _contrast(binning: Binning, masses: Floats, weights: Floats) -> Floats:
    contrast: Floats = (masses * (masses - 2 * weights)) @ (1 / binning.widths) / binning.scale
    return contrast
