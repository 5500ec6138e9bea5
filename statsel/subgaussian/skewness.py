"""How skewed each mean may be, judged from its own values and from the rest of its family.

The samples that mislead Student's t are those that missed their tail, and they look nearly symmetric. The other groups
and columns did not all miss theirs. So each mean is taken to be as skewed as its own values, its column or the whole
family shows, whichever is most, and each source counts only as far as normal data would not explain it.

The constants are about the mildest that hold the error rates of `benchmarks/error_rates.py`.
"""

import numpy as np

from statsel.arrays import Bools, Floats
from statsel.subgaussian.calibration import CORNISH_FISHER

# A series' own skewness starts to count at a + b·ln(n/10) + c·ln(series) standard errors, and at `HIGHEST_BAR` at most.
OWN_BAR = (-1.0, 1.8, 1.0)
FAMILY_BAR, HIGHEST_BAR = 1.0, 2.3
ABNORMAL_FAMILY = 0.7  # the share of the bar that falls away once the family as a whole is plainly not normal
PLAUSIBLE = 3.0  # standard errors by which borrowed skewness may exceed a series' own
MOST_BORROWED = 0.58  # the rate that ten lognormal values need; rare events may borrow more
MIXED_SIGNS, FEWEST_MIXED = 2.3, 4  # the factor on the median size of skewness beyond its noise, and the columns needed
# n values understate their skewness, which adds a·(10/n)^b to Cornish and Fisher's factor.
SMALL_SAMPLE, FADING = 1.35, 0.6
# So do a few values that hold all of the variance, and more so rare events. They add this times the mean's skewness.
FEW_VALUES, FEW_EVENTS = 1.1, 1.6
FEWEST = 10  # values; below it only borrowed skewness gets a larger allowance, since a series' own is mostly noise
FEWEST_ALIKE, LEAST_KEPT = 5, 0.4  # columns that can show groups to be alike, and the share of the allowance then kept
UNLIKE = (0.2, 0.85)  # log ratios of the groups' standard errors, from the one that keeps least to one that keeps all


def growth_rates(skewness: Floats, n: Floats, sparse: Bools, spread: Floats, *, shared: bool) -> tuple[Floats, Floats]:
    """Return the rates at which each standard error grows above and below its mean.

    The last two axes run over columns and groups. `skewness` is that of the mean, or NaN where the values show none,
    and `n` is their effective number. `sparse` marks series that are mostly one value. Unless `shared`, each series is
    judged alone. `spread` has the standard deviations if the groups are to be subtracted, and is NaN otherwise.
    """
    known = ~np.isnan(skewness) & (n > 2)
    n = np.maximum(n, 2.01)
    own = np.where(known, skewness, 0) * np.sqrt(n)
    up, down = (_rates(side * own, n, known, np.where(sparse, FEW_EVENTS, FEW_VALUES), shared) for side in (1, -1))
    kept = np.where(sparse, 1, _uncancelled(skewness, n, np.where(known, spread, np.nan)))
    return up * kept, down * kept


def _uncancelled(skewness: Floats, n: Floats, spread: Floats) -> Floats:
    """Return the share of the allowance that differences keep.

    The skewness of two groups of one size and one spread cancels in their difference. One column cannot show that the
    spreads are alike, but many can show that they are in most columns, and the few others need less protection each.
    """
    usable = (spread > 0).all(axis=-1, keepdims=True)
    columns = usable.sum(axis=-2, keepdims=True)
    if columns.max() < FEWEST_ALIKE:
        return np.ones(1)

    def mean(values: Floats) -> Floats:
        return np.asarray(np.where(usable, values, 0).sum(axis=-2, keepdims=True) / np.maximum(columns, 1))

    logs = np.log(np.where(usable, spread, 1))
    logs -= logs.mean(axis=-1, keepdims=True)
    common, square = mean(logs), mean(logs * logs)
    error = np.sqrt(np.maximum(square - common * common, 0) / np.maximum(columns - 1, 1))
    noise = mean(0.5 / n + np.square(skewness)) * (1 - 1 / logs.shape[-1])  # about the variance of each of the logs
    apart = 2 * np.maximum(np.abs(common) + 2 * error, np.sqrt(np.maximum(square - noise, 0)))
    apart = apart.max(axis=-1, keepdims=True) + np.ptp(mean(np.log(n)), axis=-1, keepdims=True) / 2
    return np.where(columns < FEWEST_ALIKE, 1, np.interp(apart, UNLIKE, (LEAST_KEPT, 1)))


def _rates(own: Floats, n: Floats, known: Bools, few: Floats, shared: bool) -> Floats:
    """Return the rates on the side to which the skewness of the values, `own`, is positive."""
    noise = np.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))  # the standard error of the skewness of normal values
    size = np.maximum(n, FEWEST)
    small, bar = (
        SMALL_SAMPLE * (FEWEST / size) ** FADING,
        np.minimum(OWN_BAR[0] + OWN_BAR[1] * np.log(size / FEWEST), HIGHEST_BAR),
    )
    borrowed: Floats | float = 0.0
    if shared:
        series = np.maximum(known.sum(axis=(-2, -1), keepdims=True), 1)
        excess = (np.square(own / noise).sum(axis=(-2, -1), keepdims=True) / series - 1) * np.sqrt(series / 2)
        raised = np.minimum(bar + OWN_BAR[2] * np.log(series), HIGHEST_BAR)
        bar = raised - (raised - OWN_BAR[0]) * ABNORMAL_FAMILY * _believed(excess, HIGHEST_BAR) * (series > 1)
        borrowed = _borrowed(own, noise, n, known, CORNISH_FISHER + small * size / n) * (own.shape[-2:] != (1, 1))
    of_mean = np.minimum(_believed(own / noise, bar) * np.maximum(own, 0) / np.sqrt(n), 1)
    rates: Floats = np.maximum(of_mean * (CORNISH_FISHER + np.maximum(small, few * of_mean)), borrowed)
    return rates


def _believed(evidence: Floats, bar: Floats | float) -> Floats:
    """Return the weight of evidence: none at `bar` standard errors, and all at one more."""
    weight: Floats = np.clip(evidence - bar, 0, 1)
    return weight


def _borrowed(own: Floats, noise: Floats, n: Floats, known: Bools, factor: Floats) -> Floats:
    """Return the rates that the other groups of a column, and the family, suggest for each series."""
    weight = n * known + 1e-100

    def pooled(values: Floats, spread: Floats, axis: int | tuple[int, int], bar: float) -> Floats:
        share = weight / weight.sum(axis=axis, keepdims=True)
        mean = (share * values).sum(axis=axis, keepdims=True)
        error = np.sqrt(np.square(share * spread).sum(axis=axis, keepdims=True))
        return np.asarray(np.maximum(mean, 0) * _believed(mean / error, bar))

    lean, columns = own / noise, own.shape[-2]
    most = MOST_BORROWED * np.maximum(FEWEST / n, 1) + np.where(known, np.square(np.maximum(own, 0)) / n, 1)
    ceiling = factor * np.where(known, own + PLAUSIBLE * noise * (1 + np.square(np.maximum(own, 0))), np.inf)
    own, noise = own * factor, noise * factor
    skewness = np.maximum(
        pooled(own, noise, -1, min(FAMILY_BAR + OWN_BAR[2] * np.log(columns), HIGHEST_BAR)),
        pooled(own, noise, (-2, -1), FAMILY_BAR),
    )
    if columns >= FEWEST_MIXED:
        # Columns skewed opposite ways cancel in the mean. The typical size counts on the side that a series leans to.
        sizes = np.where(known, np.abs(own) - noise, 0).reshape(*own.shape[:-2], 1, -1)
        typical = np.minimum(
            MIXED_SIGNS * np.median(sizes, axis=-1, keepdims=True), pooled(np.abs(own), noise, (-2, -1), 0)
        )
        skewness = np.maximum(skewness, typical * _believed(lean, -1))
    rates: Floats = np.clip(np.minimum(skewness, ceiling) / np.sqrt(n), 0, most)
    return rates
