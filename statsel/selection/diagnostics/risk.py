"""The terms of linear estimators' risk, and where a penalty stands between the minimal and the optimal one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statsel.arrays import Floats
from statsel.selection.diagnostics.weights import held_out_share
from statsel.selection.paths import LinearPath
from statsel.selection.penalties import jump, winners_by_factor
from statsel.selection.scheme import RESAMPLING, Scheme
from statsel.selection.scoring import Selection

YARDSTICKS = (1.5, 3.0)  # candidates this many times as complex as the best have little bias, and not much noise
FACTORS = np.append(np.linspace(0, 2, 201), np.geomspace(2, 1e3, 50))  # thin out longer lists of candidates
NEAR_MINIMAL = -0.7  # a δ below this has a leading constant above 3.3


@dataclass(frozen=True, eq=False)
class LinearSums:
    """k and a over all pairs and over the diagonal, for every candidate, from `n` effective observations."""

    k: Floats
    a: Floats
    k_diagonal: Floats
    a_diagonal: Floats
    n: float

    @classmethod
    def of(cls, paths: Sequence[LinearPath]) -> "LinearSums":
        """Join the sums of several paths."""
        k, a, k_diagonal, a_diagonal = np.hstack([[*path.sums, *path.diagonal] for path in paths])
        return cls(k, a, k_diagonal, a_diagonal, paths[0].binned.n_eff)

    def factor(self, selection: Selection) -> float:
        """Return the factor on the optimal penalty's random part. A user's penalty is taken as fixed."""
        scheme, winner = selection.scheme, selection.selected
        if scheme.penalty is not None:
            return 0.0
        if scheme.method in (None, "slope") and self.k_diagonal[winner] > 0:
            return float((selection.criterion - self.a + 2 * self.k)[winner] / (2 * self.k_diagonal[winner]))
        return scheme.C

    def delta(self, selection: Selection, rows: int) -> float:
        """Return the criterion's bias as a share of the variance term, from the simplest to the most complex."""
        scheme = selection.scheme
        if not np.isnan(delta := resampling_delta(scheme, rows)):
            return delta
        if scheme.method in (None, "slope") or scheme.penalty is not None:
            excess: Floats = selection.criterion - self.a + 2 * self.k - 2 * self.k_diagonal
        else:
            excess = 2 * (scheme.C - 1) * self.k_diagonal
        allowed = np.isfinite(excess).nonzero()[0]
        if not allowed.size:
            return np.nan
        low, high = allowed[self.a_diagonal[allowed].argsort()[[0, -1]]]
        if (rise := self.a_diagonal[high] - self.a_diagonal[low]) > 1e-9 * self.a_diagonal[high]:
            return round(float((excess[high] - excess[low]) / rise), 10)  # a constant in a penalty changes nothing
        return float(excess[high] / self.a_diagonal[high]) if scheme.penalty is None else np.nan

    def risks(self) -> dict[str, Floats]:
        """Return each candidate's estimated variance, squared bias, risk, and excess over the least risk.

        The sums off the diagonal give every squared bias up to one constant, the density's own square. That is fixed
        by taking the least bias among moderately complex candidates as zero, and is NaN if there are none.
        """
        n = self.n
        k_off, a_off = (self.k - self.k_diagonal) * n / (n - 1), (self.a - self.a_diagonal) * n / (n - 1)
        variance, shifted = np.maximum(self.a_diagonal - a_off / n, 0), a_off - 2 * k_off
        total = variance + shifted
        complexity = self.a_diagonal / self.a_diagonal[total.argmin()]
        finer = complexity[complexity >= YARDSTICKS[0]]
        zero = shifted[complexity <= max(YARDSTICKS[1], finer.min())].min() if finer.size else np.nan
        bias = np.maximum(shifted - zero, 0)
        return {"variance": variance, "bias": bias, "risk": total - zero, "excess_risk": total - total.min()}

    def penalties(self, winner: int, table: Mapping[str, Floats]) -> dict[str, Any]:
        """Return the minimal and optimal penalties at the winner, and what other factors on the optimal one select."""
        optimal, risk = 2 * self.k_diagonal, self.a - 2 * self.k
        minimal = optimal - self.a_diagonal
        found: dict[str, Any] = {"minimal_penalty": float(minimal[winner]), "optimal_penalty": float(optimal[winner])}
        finest = self.a_diagonal.argmax()
        if len(risk) == 1 or optimal[finest] <= 0:
            return found
        kept = np.arange(len(risk))
        if len(risk) > len(FACTORS):
            kept = np.unique([(risk + factor * optimal).argmin() for factor in FACTORS])
        factors, winners = winners_by_factor(risk[kept], optimal[kept])
        winners = kept[winners]
        path = {"candidate": winners, "complexity": self.n * self.a_diagonal[winners]}
        return found | {
            "by_constant": pd.DataFrame(
                path | {"excess_risk": table["excess_risk"][winners]}, pd.Index(factors, name="C")
            ),
            "jump": jump(risk[winners], optimal[winners], self.a_diagonal[winners]) or np.nan,
            "expected_jump": float(minimal[finest] / optimal[finest]),
        }


def resampling_delta(scheme: Scheme, rows: int) -> float:
    """Return δ = p/(n - p) for a resampled loss, and NaN for any other criterion."""
    if scheme.method not in RESAMPLING or scheme.target != "loss":
        return np.nan
    return 1 / (1 / held_out_share(scheme, rows) - 1)


def penalty_warnings(delta: float) -> tuple[str, ...]:
    """Return a warning if the penalty is near or below the minimal one, where δ is -1."""
    if not delta < NEAR_MINIMAL:
        return ()
    where, outcome = ("at or below", "is bound to") if delta <= -1 else ("close to", "is likely to")
    return (
        f"The penalty is {where} the minimal penalty (δ = {delta:.2f}), so the selection {outcome} overfit. "
        "Raise C, or use the optimal penalty.",
    )
