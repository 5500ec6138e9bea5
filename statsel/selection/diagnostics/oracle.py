"""How far a selection can be trusted."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from statsel.arrays import Floats
from statsel.errors import StatselError
from statsel.options import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TIE_ERRORS = 2.0  # a candidate within this many standard errors of the winner cannot be told from it


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Oracle:
    """The diagnostics of a selection. A figure that does not apply is NaN, and `summary_frame()` leaves it out.

    The loss is the integrated squared error, and the risk its mean over samples. The oracle is the candidate with
    the least loss, which only a known density can name.

    Attributes
    ----------
    selected
        The winner's position in `table`.
    table
        A row for each candidate: `diff`, `diff_se`, `near_tie`, the `probability` that another sample would select
        it, and its estimated `excess_risk` over the best. Linear estimators add their `variance`, `bias` (squared)
        and `risk`; a known density adds the `true_loss`.
    source
        Where the standard errors come from: "closed form", "random blocks", "folds", "observations", or "none".
    variance, bias
        The two terms of the winner's risk, estimated. The bias needs a more complex candidate to measure it by.
        A search has no bias term, and its variance is taken as half the optimal penalty that its folds show,
        or half its criterion's penalty if it is too slow to refit.
    excess_risk, oracle_ratio
        What selecting this way costs on average over samples, estimated: the mean risk of the selected candidate
        less the best risk, and divided by it. They describe the method, not the luck of this sample. For a
        search the excess is a gap in held-out loss, which can be several times too high or too low, and is not printed.
    delta, leading_constant
        The criterion's bias relative to the variance term, and the constant L of the oracle inequality, to first
        order. They apply to fixed linear estimators of independent rows.
    delta_basis
        Whether `delta` is "exact", "estimated" from the data, or "approximate".
    minimal_penalty, optimal_penalty, p1, p2
        At the winner. The optimal penalty is p1 + p2, and the minimal one is p2.
    penalty_factor
        The penalty that a penalised fit gave the winner, over the optimal one.
    fold_variance
        The variance of the differences, as a multiple of leave-one-out's.
    variance_by_folds
        The same for V-fold splits, by V.
    by_constant
        The winner, its complexity and its estimated risk from each factor on the optimal penalty onward.
    jump, expected_jump
        The factor at which the complexity drops most, and the factor that gives the minimal penalty.
    partition
        For a selected partition, the terms of its own risk bound.
    true_loss, oracle_loss, oracle_index, true_ratio
        With a known density: the winner's loss, the least loss among the candidates and the `rivals`, the best of
        the candidates, and the ratio of the two losses.
    rivals
        For the adaptive estimate, a row for the best kernel and for the best histogram on the same folds: what was
        `selected`, its held-out loss above the winner's (`diff`, `diff_se`), and with a known density the least
        `true_loss` of any of its candidates.
    benchmark
        What `rivals` shows, in a sentence.
    warnings, advice
        Plain sentences.
    stale
        Whether the scores were saved by a release whose candidates this one does not give, and so stand undiagnosed.

    Examples
    --------
    >>> from statsel import DensitySelection
    >>> x = np.random.default_rng(1).normal(size=500)
    >>> oracle = DensitySelection(x, family="regular").fit(method="vfold", V=5).oracle
    >>> oracle.delta, oracle.leading_constant, oracle.selected in oracle.near_ties
    (0.25, 1.25, True)
    """

    selected: int
    table: pd.DataFrame
    source: str
    variance: float = np.nan
    bias: float = np.nan
    excess_risk: float = np.nan
    oracle_ratio: float = np.nan
    delta: float = np.nan
    minimal_penalty: float = np.nan
    optimal_penalty: float = np.nan
    fold_variance: float = np.nan
    variance_by_folds: pd.Series | None = None
    by_constant: pd.DataFrame | None = None
    jump: float = np.nan
    expected_jump: float = np.nan
    partition: dict[str, float] = field(default_factory=dict)
    true_loss: float = np.nan
    oracle_loss: float = np.nan
    oracle_index: int | None = None
    benchmark: str = ""
    warnings: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()
    stale: bool = False
    rivals: pd.DataFrame | None = None
    delta_basis: str = "approximate"
    penalty_factor: float = np.nan

    @property
    def searched(self) -> bool:
        """Whether the candidates depend on the data, so that the theory of linear estimators does not apply."""
        return bool(np.isnan(self.minimal_penalty))

    @property
    def near_ties(self) -> pd.Index:
        """The positions of the candidates within two standard errors of the winner, which is one of them."""
        return self.table.index[self.table["near_tie"]]

    @property
    def probabilities(self) -> pd.Series:
        """Each candidate's estimated probability of being selected on another sample."""
        return self.table["probability"].copy()

    @property
    def leading_constant(self) -> float:
        """L = (1 + δ₊)/(1 − δ₋), which is infinite at and below the minimal penalty."""
        return np.inf if self.delta <= -1 else 1 / (1 + self.delta) if self.delta < 0 else 1 + self.delta

    @property
    def p1(self) -> float:
        """How far the winner's loss exceeds that of its mean, on average."""
        return self.optimal_penalty - self.minimal_penalty

    @property
    def p2(self) -> float:
        """How far the winner's empirical risk falls below that of its mean, on average."""
        return self.minimal_penalty

    @property
    def true_ratio(self) -> float:
        """The winner's loss over the oracle's."""
        return float(loss_ratio(self.true_loss, self.oracle_loss))

    def copy(self) -> "Oracle":
        """Return the same diagnostics, with tables of their own."""
        return deepcopy(self)

    def knowing(self, losses: Floats, rival_losses: Sequence[float] = ()) -> "Oracle":
        """Return the diagnostics with true losses added.

        Parameters
        ----------
        losses
            That of every candidate.
        rival_losses
            The least of each row of `rivals`.
        """
        return replace(
            self,
            table=self.table.assign(true_loss=losses),
            rivals=None if self.rivals is None else self.rivals.assign(true_loss=rival_losses),
            true_loss=float(losses[self.selected]),
            oracle_loss=float(np.append(losses, rival_losses).min()),
            oracle_index=int(losses.argmin()),
        )

    def probability_within(self, r: float) -> float:
        """Return the estimated probability of selecting a candidate whose risk is close to the best.

        Parameters
        ----------
        r
            The largest excess risk that counts as close.
        """
        close = self.table["excess_risk"] <= number("r", r, 0, closed=True)
        return float(np.minimum(self.table["probability"].to_numpy() @ close.to_numpy(), 1))

    def summary_frame(self) -> pd.DataFrame:
        """Return the figures that apply, each with its `value` and its `basis`, such as "estimated" or "exact"."""
        from statsel.selection.diagnostics.document import labelled_figures

        return pd.DataFrame(labelled_figures(self), columns=["figure", "value", "basis"]).set_index("figure")

    def plot_penalty(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the winner's complexity and risk against the factor on the optimal penalty, with the jump marked.

        Parameters
        ----------
        ax
            The axes to draw on; by default those of a new figure.
        """
        from statsel.selection.diagnostics.plots import plot_penalty

        return plot_penalty(self, _linear_only(self.by_constant), ax)

    def plot_folds(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the variance of the criterion's differences against the number of folds.

        Parameters
        ----------
        ax
            The axes to draw on; by default those of a new figure.
        """
        from statsel.selection.diagnostics.plots import plot_folds

        return plot_folds(_linear_only(self.variance_by_folds), ax)

    def __repr__(self) -> str:
        from statsel.selection.diagnostics.document import oracle_summary

        return str(oracle_summary(self))

    def _repr_html_(self) -> str:
        from statsel.selection.diagnostics.document import oracle_summary

        return oracle_summary(self).as_html()


def loss_ratio(loss: Floats | float, least: Floats | float) -> Floats:
    """Return losses over the least one, which is zero when a candidate is the true density."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(loss == least, 1.0, np.divide(loss, least))


def _linear_only(found: pd.Series | pd.DataFrame | None) -> pd.Series | pd.DataFrame:
    if found is None:
        raise StatselError(
            "This plot needs several fixed linear estimators. Fit a family such as 'kernel' or 'regular', "
            "or use plot_criterion()."
        )
    return found
