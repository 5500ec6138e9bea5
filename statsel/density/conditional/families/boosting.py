"""Trees grown by LightGBM (Ke and others, 2017), and turned into plain arrays.

LightGBM sees only bin numbers and the gradients that it is handed, and runs on one thread. All the randomness is
drawn here, over rows in an order of their own, so the trees depend on neither units, row order nor threads.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from statsel.arrays import Bools, Floats, Ints
from statsel.density.conditional.data import ConditionalData
from statsel.density.conditional.trees import Trees, ranked

MOST_ROWS = 60_000  # trees are grown on a sample of any more; the additive terms see them all
MANY_ROWS = 5_000  # from here on, three folds leave enough rows to train on, and trees are larger
FEWEST_CUTS, MOST_CUTS, CUTS_IN_ALL = 32, 254, 3000  # a tree's cost grows with the cuts of all its variables
ROWS_PER_RANKED_CATEGORY = 30  # with fewer, an order by the response would let trees see held-out rows
_SETTINGS = {
    "objective": "none",
    "verbose": -1,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "feature_pre_filter": False,
    "min_data_in_bin": 1,
    "bin_construct_sample_cnt": MANY_ROWS,
    "enable_bundle": False,
    "is_enable_sparse": False,
    "min_data_in_leaf": 0,
    "feature_fraction_bynode": 0.5,
}

Slopes = Callable[[Floats], tuple[Floats, Floats]]
"""From the sum of the trees so far at each row, to the gradient and the curvature of the loss there."""


@dataclass(frozen=True, eq=False)
class TreeRows:
    """The `rows` of some `columns` that trees are grown on, with their `weights`, of mean one, and their `folds`.

    Trees do not split on the columns that are `ignored`.
    """

    columns: tuple[Floats, ...]
    ranks: tuple[Floats | None, ...]
    rows: Ints
    weights: Floats
    folds: Ints
    seed: int
    ignored: frozenset[int] = frozenset()

    @classmethod
    def of(
        cls, binned: ConditionalData, x: Sequence[Floats], y: Floats, weights: Floats, times: Ints | None, seed: int
    ) -> "TreeRows":
        """Choose among the rows that have weight. If they have `times`, the folds are blocks of time."""
        rows = weights.nonzero()[0]
        rows = rows[y[rows].argsort()]
        if not np.diff(y[rows]).all():
            rows = rows[np.lexsort([column[rows] for column in (weights, *x, y)])]
        rows = rows[np.random.default_rng(seed).permutation(len(rows))[:MOST_ROWS]]
        count, places = 5 if len(rows) < MANY_ROWS else 3, np.arange(len(rows))
        folds = places % count if times is None else times[rows].argsort().argsort() * count // len(rows)
        ranks = tuple(
            None if each.levels is None else _category_ranks(column[rows], y[rows], len(each.levels))
            for each, column in zip(binned.covariates, x, strict=True)
        )
        return cls(tuple(x), ranks, rows, weights[rows] / weights[rows].mean(), folds, seed)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def large(self) -> bool:
        """Whether there are so many rows that fewer and larger trees do as well."""
        return len(self) >= MANY_ROWS

    def extended(self, column: Floats) -> "TreeRows":
        """Return the same rows with one more column."""
        return replace(self, columns=(*self.columns, column), ranks=(*self.ranks, None))

    def only(self, columns: Collection[int]) -> "TreeRows":
        """Return the same rows with all other columns ignored."""
        ignored = self.ignored | frozenset(range(len(self.columns))).difference(columns)
        return self if ignored == self.ignored else replace(self, ignored=ignored)

    @cached_property
    def held_out(self) -> list[Bools]:
        """Which of the chosen rows are in each fold."""
        return [self.folds == fold for fold in range(self.folds.max() + 1)]

    @cached_property
    def others(self) -> Ints:
        """The rows that were not chosen."""
        return np.delete(np.arange(len(self.columns[0])), self.rows)

    @cached_property
    def _values(self) -> list[Floats]:
        return [ranked(column[self.rows], ranks) for column, ranks in zip(self.columns, self.ranks, strict=True)]

    @cached_property
    def _cuts(self) -> list[Floats]:
        most = max(
            min(len(self) // 4, MOST_CUTS, CUTS_IN_ALL // max(len(self.columns) - len(self.ignored), 1)), FEWEST_CUTS
        )
        return [np.empty(0) if j in self.ignored else _cuts(values, most) for j, values in enumerate(self._values)]

    @property
    def splittable(self) -> bool:
        """Whether any column has two values."""
        return any(map(len, self._cuts))

    @cached_property
    def _dataset(self) -> Any:
        import lightgbm

        bins = np.column_stack([cuts.searchsorted(x) for cuts, x in zip(self._cuts, self._values, strict=True)])
        return lightgbm.Dataset(bins.astype(np.float32), np.zeros(len(self)), params=_SETTINGS).construct()

    def grower(self, number: int, **settings: float) -> "Grower":
        """Return an empty sum of trees. Those with different `number`s try different variables."""
        import lightgbm

        return Grower(lightgbm.Booster(_SETTINGS | settings | {"seed": number}, self._dataset))

    def trees(self, texts: Sequence[str]) -> Trees | None:
        """Return the sum of all the trees in LightGBM's `texts`, if any has a split."""
        text = "\n".join(texts)
        sizes = np.array(re.findall(r"\nnum_leaves=(\d+)", text), np.intp)
        if not (sizes > 1).any():
            return None

        def field(name: str) -> Floats:
            lines = re.findall(f"\n{name}=(.*)", text)
            return np.fromstring(" ".join(line for line, size in zip(lines, sizes, strict=True) if size > 1), sep=" ")

        columns, bins, left, right = (
            field(name).astype(np.intp) for name in ("split_feature", "threshold", "left_child", "right_child")
        )
        roots, spans, places = _in_order(sizes[sizes > 1], left, right)
        values = np.empty(roots[-1])
        values[places] = field("leaf_value")
        starts = np.cumsum([0, *map(len, self._cuts)])
        return Trees(roots, columns, np.concatenate(self._cuts)[starts[columns] + bins], spans, self.ranks, values)


@dataclass(frozen=True, eq=False)
class Grower:
    """A sum of trees that is growing."""

    booster: Any

    def grow(self, slopes: Slopes) -> None:
        """Add one tree, unless no split gains anything."""
        self.booster.update(fobj=lambda sums, _: slopes(sums))

    def __len__(self) -> int:
        return int(self.booster.current_iteration())

    def text(self, count: int) -> str:
        """Return the first `count` trees in LightGBM's format."""
        return str(self.booster.model_to_string(count)) if count else ""


def silence() -> None:
    """Keep LightGBM from printing in this thread. Each thread has its own verbosity, which any call can set."""
    import lightgbm

    lightgbm.Dataset(np.zeros((1, 1)), params=_SETTINGS).construct()


def _category_ranks(values: Floats, y: Floats, count: int) -> Floats:
    """Rank categories by the mean rank of the response in them or, if they are small, by their size."""
    codes = values.astype(np.intp)
    sizes = np.bincount(codes, minlength=count)
    means = np.bincount(codes, np.sort(y).searchsorted(y) - len(y) / 2, count) / (sizes + 1)
    key = means if len(y) >= ROWS_PER_RANKED_CATEGORY * np.count_nonzero(sizes) else sizes
    return key.argsort(kind="stable").argsort().astype(float)


def _cuts(values: Floats, most: int) -> Floats:
    """Return points half way between neighbouring values: all of them, or `most` at even ranks."""
    distinct, counts = np.unique(values, return_counts=True)
    before = np.arange(len(distinct) - 1)
    if len(before) > most:
        even = counts.cumsum().searchsorted(np.arange(1, most + 1) * len(values) / (most + 1))
        before = np.unique(np.minimum(even, before[-1]))
    middles = distinct[before] + (distinct[before + 1] - distinct[before]) / 2
    return np.where(middles < distinct[before + 1], middles, distinct[before])


def _in_order(sizes: Ints, left: Ints, right: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the roots and the spans of `Trees`, and the new number of each leaf.

    In each tree a split comes after its parent, and a child ~k is leaf k.
    """
    roots = np.r_[0, sizes.cumsum()]
    firsts, tree = roots[:-1] - np.arange(len(sizes)), np.repeat(np.arange(len(sizes)), sizes - 1)
    splits = len(tree)
    left, right = (np.where(child < 0, splits + roots[tree] + ~child, firsts[tree] + child) for child in (left, right))
    by_turn = [firsts[sizes - 1 > turn] + turn for turn in range(sizes.max() - 1)]
    leaves, start = np.ones((2, splits + roots[-1]), np.intp)
    for nodes in reversed(by_turn):
        leaves[nodes] = leaves[left[nodes]] + leaves[right[nodes]]
    start[firsts] = roots[:-1]
    for nodes in by_turn:
        start[left[nodes]], start[right[nodes]] = start[nodes], start[nodes] + leaves[left[nodes]]
    return roots, np.column_stack([start[:splits], start[right], (start + leaves)[:splits]]), start[splits:]
