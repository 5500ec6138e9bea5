"""The functions of the covariates that may act on a hazard: lines, curves and products of pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from statsel import limits
from statsel.arrays import Floats, Ints
from statsel.density.conditional.covariates import Covariate
from statsel.density.survival.newton import Prior

# Typical sizes on the log-hazard, per standard deviation. They were set with benchmarks/survival_brier.py.
LINE, CURVE, PRODUCT = 0.25, 0.08, 0.04
RANK_SHARE = 0.5  # of the scale on which a covariate's curve is smooth; the rest is its plain scale
MARKS = np.array([0, 3, 12, 30, 50, 70, 88, 97, 100])  # the percentiles that trace its ranks
MOST_PRODUCTS = 60
MOST_CURVES = 200  # sines in all
MOST_COLUMNS = 1000
MOST_VALUES = 2**28  # of the matrix of all rows, which then takes half a gigabyte
SAMPLED_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Effects:
    """Columns that are centred, and scaled by `spread`: a line or dummies for each covariate, and then its curve.

    The first of a curve's columns is the covariate's smoothed rank, and the others are `sines` of that. The products
    of `pairs` of columns come last. Outside the data, a covariate counts as at their nearest end.
    """

    covariates: tuple[Covariate, ...]
    sines: int
    centre: Floats
    spread: Floats
    pairs: Ints

    @classmethod
    def of(cls, covariates: tuple[Covariate, ...], x: Sequence[Floats], n_events: int) -> "Effects":
        """Choose as many columns as the events can support, and scale them."""
        bare = cls.unscaled(covariates, len(x[0]), n_events)
        (owner, order), raw = bare._layout, bare._raw([values[:: len(values) // SAMPLED_ROWS + 1] for values in x])
        numeric = np.array([each.levels is None and len(each.landmarks) > 2 for each in covariates])[owner]
        spread = np.where(numeric & (order < 2), np.maximum(raw.std(axis=1), 1e-3), 0.5)
        return replace(bare, centre=raw.mean(axis=1), spread=spread)

    @classmethod
    def unscaled(cls, covariates: tuple[Covariate, ...], rows: int, n_events: int) -> "Effects":
        """Lay out the columns without reading the rows, and refuse too many."""
        sines = min(int(np.clip(n_events**0.2, 2, 8)), MOST_CURVES // len(covariates))
        bare = cls(covariates, sines, np.empty(0), np.empty(0), np.empty((2, 0), np.intp))
        owner = bare._layout[0]
        limits.enforce(len(owner), MOST_COLUMNS, "effects", "Name fewer covariates, or merge rare categories.")
        main = combinations(bare.main.tolist(), 2)
        pairs = [(j, k) for j, k in main if owner[j] != owner[k]]
        pairs = pairs if len(pairs) <= MOST_PRODUCTS else []
        remedy = "Name fewer covariates, merge rare categories, or fit a sample of the rows."
        limits.enforce(rows * (len(owner) + len(pairs)), MOST_VALUES, "rows times effects", remedy)
        return replace(bare, pairs=np.array(pairs, np.intp).reshape(-1, 2).T)

    def _orders(self, each: Covariate) -> list[int]:
        values = len(each.landmarks)
        if each.levels is not None:
            return [0] * (values if values > 2 else 1)
        return [0] if values <= 2 else list(range(min(self.sines + 2, values + 1)))

    @cached_property
    def _layout(self) -> tuple[Ints, Ints]:
        """Each column's covariate, and its order: 0 for a line or a dummy, 1 for the rank, and more for sines."""
        orders = [self._orders(each) for each in self.covariates]
        return np.repeat(np.arange(len(orders)), list(map(len, orders))), np.concatenate(orders)

    @cached_property
    def main(self) -> Ints:
        """The columns that best stand for each covariate on their own: its dummies, or else its rank."""
        owner, order = self._layout
        return np.flatnonzero(order == np.isin(owner, owner[order == 1]))

    @property
    def prior(self) -> Prior:
        """One variance for all lines, one for each curve, and one for all products."""
        (owner, order), products = self._layout, self.pairs.shape[1]
        typical = np.where(order == 0, LINE, CURVE / np.maximum(order - 1, 1) ** 1.5)
        lines_and_curves = Prior(typical, np.where(order == 0, 1, owner + 2))
        return Prior.of(lines_and_curves, Prior(np.full(products, PRODUCT), np.ones(products, np.intp)))

    def _raw(self, x: Sequence[Floats]) -> Floats:
        columns = []
        for each, values in zip(self.covariates, x, strict=True):
            count = len(self._orders(each))
            if each.levels is not None:
                columns += [values == code for code in each.landmarks[-count:]]
                continue
            plain = np.clip((values - each.profile[0]) / (each.span or 1.0), 0, 1)
            columns.append(plain)
            if count > 1:
                marks = np.unique(np.r_[each.profile[[0, -1]], each.percentiles[MARKS]])
                ranks = (each.percentiles.searchsorted(marks) + each.percentiles.searchsorted(marks, "right")) / 202
                u = RANK_SHARE * np.interp(values, marks, ranks) + (1 - RANK_SHARE) * plain
                columns += [u, *(np.sin(np.pi * k * u) for k in range(1, count - 1))]
        return np.array(columns, float)

    def matrix(self, x: Sequence[Floats]) -> Floats:
        """Return the columns at some values of the covariates, with a row for each."""
        columns = (self._raw(x) - self.centre[:, None]) / self.spread[:, None]
        return np.concatenate([columns, columns[self.pairs[0]] * columns[self.pairs[1]]]).T
