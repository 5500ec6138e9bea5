"""Repeated values far from all the others, which are often codes for a missing value, such as -9999."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from statsel.arrays import Array
from statsel.data.findings import Finding, RepeatedFarValue
from statsel.data.scale import Scale
from statsel.numerics.golden import golden_sequence

SAMPLED_ROWS = 4096  # enough that a value with the least share is all but sure to be among them several times
LEAST_SHARE, LEAST_ROWS = 0.005, 3  # a rarer value is an outlier like any other
MOST_CODES = 3  # at one end, as in 97, 98 and 99
LEAST_DISTINCT = 5  # fewer values have no bulk to be far from
FAR = 5  # the gap before a code, in interquartile ranges of the distinct values
MOST_NAMED = 5


def repeated_far_values(names: Sequence[str], values: Array, scales: Mapping[int, Scale]) -> list[Finding]:
    """Return the first few such values in the columns of `values`. `scales` has the columns that are not plain."""
    rows = len(values)
    sample = (
        values if rows <= SAMPLED_ROWS else values[(golden_sequence(np.arange(SAMPLED_ROWS)) * rows).astype(np.intp)]
    )
    found: list[Finding] = []
    for column in _gapped(sample):
        whole = values[:, column]
        known = np.count_nonzero(whole == whole)
        for code in set_apart(sample[:, column]):
            if (count := int(np.count_nonzero(whole == code))) >= max(LEAST_ROWS, LEAST_SHARE * known):
                shown = scales.get(column, Scale()).describe(code)
                found.append(RepeatedFarValue(names[column], shown, count, count / known))
        if len(found) >= MOST_NAMED:
            break
    return found


def _gapped(sample: Array) -> list[int]:
    """Return the columns that have ties, enough distinct values and a wide gap. Only those need a closer look."""
    with np.errstate(all="ignore"):
        gaps = np.nan_to_num(np.diff(np.sort(sample.T.astype(float), axis=1), axis=1), nan=-1, posinf=-1)
        wide = gaps.max(axis=1, initial=0) * (2 * MOST_CODES + 1) > gaps.clip(0).sum(axis=1)
    varied, tied = (gaps > 0).sum(axis=1) >= LEAST_DISTINCT - 1, (gaps == 0).sum(axis=1) >= LEAST_ROWS - 1
    return list(map(int, np.flatnonzero(wide & varied & tied)))


def set_apart(sample: Array) -> Iterator[float]:
    """Yield the few distinct values at either end that a wide gap parts from the rest."""
    distinct = np.unique(sample[np.isfinite(sample)]).astype(float)
    quarter = len(distinct) // 4
    spread = distinct[-1 - quarter] / 2 - distinct[quarter] / 2  # halves cannot overflow
    for inward in (distinct[: MOST_CODES + 1], distinct[: -MOST_CODES - 2 : -1]):
        if (far := np.flatnonzero(np.abs(np.diff(inward / 2)) / FAR > spread)).size:
            yield from inward[: far[-1] + 1].tolist()
