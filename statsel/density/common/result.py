"""What every density result has as the record of a choice."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import pandas as pd

from statsel.arrays import Floats
from statsel.errors import StatselError, present
from statsel.report.document import Facts, Figure, Provenance, Section
from statsel.results.base import Result
from statsel.selection.diagnostics.oracle import Oracle
from statsel.selection.family import PathOptions
from statsel.selection.loop import Fit
from statsel.selection.paths import Path
from statsel.selection.resampling import Splits, draw_splits
from statsel.selection.scheme import Scheme
from statsel.selection.scoring import Selection

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from statsel.density.common.problem import ModelProblem
    from statsel.density.model import DensitySelection
    from statsel.report.summary import Summary
    from statsel.selection.diagnostics.rivals import Rivals

AFRESH = (
    "This result was saved by a release with other candidates, so its diagnostics were computed afresh, "
    "from a new fit of the saved rows."
)
OVERFITTED = "The estimate was smoothed too little, so much of its detail is likely to be chance."


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SelectionResult(Result):
    """A selected estimate.

    `size` is the effective number of observations. `requests` would rebuild the candidates, and are not saved.
    """

    model: "DensitySelection"
    selection: Selection
    fold_seed: int
    size: float
    requests: tuple[PathOptions, ...] | None = None

    DRAWN_GROUPS: ClassVar[int] = 10  # more lines than colours cannot be told apart

    @property
    def problem(self) -> "ModelProblem":
        """The input that gave this result."""
        return cast("ModelProblem", self.model.problem)

    @property
    def scored_on(self) -> str:
        """The function whose error the criterion measures."""
        return "the density"

    @property
    def criterion_name(self) -> str:
        """The criterion, in words."""
        return self.selection.scheme.describe()

    @property
    def loss_name(self) -> str:
        """The loss that the criterion estimates."""
        return "integrated squared error"

    @cached_property
    def _refit(self) -> Self:
        """A loaded result with its candidates rebuilt or, if this release has other ones, a new fit of its rows."""
        record = {"model": self.model, "call": self.call, "seed": self.seed}
        refit = self.problem.solve(Fit(replace(self.selection.scheme, labelled=False), None, self.fold_seed, record))
        return replace(self, requests=refit.requests) if self.selection.matches(refit.selection) else cast(Self, refit)

    @property
    def _current(self) -> Self:
        """The result to compute with, whose scores are those of this release's candidates."""
        return self._refit if self.requests is None else self

    @property
    def _diagnosed(self) -> Self:
        """The result that the diagnostics describe."""
        return self._current if self._oracle.stale and self.problem.sample is not None else self

    @property
    @abstractmethod
    def subject(self) -> str:
        """What was estimated, such as "Density of price"."""

    @abstractmethod
    def data_facts(self) -> list[tuple[str, Any]]:
        """Return what the head of the summary says of the data, after their number."""

    @abstractmethod
    def findings(self) -> list[str]:
        """Return what the estimate shows, in plain sentences."""

    @abstractmethod
    def figures(self) -> list[Figure]:
        """Return the report's pictures of the estimate."""

    @abstractmethod
    def key_figures(self) -> dict[str, Any]:
        """Return the few figures that a table of groups shows for this one."""

    @classmethod
    @abstractmethod
    def plot_together(cls, results: Mapping[str, Self], title: str, ax: "Axes | None") -> Any:
        """Draw several groups' estimates in one picture, with `title` over their names."""

    def method_details(self) -> tuple[str, list[str]]:
        """Return the end of the methods paragraph, and the references that it cites."""
        return "The estimate shown is that estimator, made non-negative with unit mass.", []

    def estimate_tables(self) -> list[Any]:
        """Return tables that describe the estimate."""
        return []

    @property
    def selected(self) -> int:
        """The winner's position in `candidates`."""
        return self.selection.selected

    @property
    def params(self) -> pd.Series:
        """The winner's tuning."""
        tuning = self.selection.tuning
        return pd.Series(
            tuning,
            dtype=None if len(tuning) == 1 else object,
            name=self.selection.scores[self.selection.owner].family,
        )

    @property
    def candidates(self) -> pd.DataFrame:
        """A row for each candidate: its family, tuning, empirical risk, penalty and criterion.

        `diff` is the criterion's gap to the winner, and `diff_se` the standard error of that gap.
        """
        return self.selection.table().assign(diff_se=self._oracle.table["diff_se"].to_numpy(copy=True))

    @property
    def oracle(self) -> Oracle:
        """How far the selection can be trusted: near-ties, the terms of the risk, and the penalty's standing."""
        return self._diagnosed._oracle_for(self)

    def _oracle_for(self, asker: "SelectionResult") -> Oracle:
        oracle = self._oracle.copy()
        return oracle if asker.selection is self.selection else replace(oracle, warnings=(*oracle.warnings, AFRESH))

    @cached_property
    def _oracle(self) -> Oracle:
        from statsel.selection.diagnostics.assess import assess, assess_slow_search, partition_terms, unassessed

        if self.selection.covariance is None:
            if self._current.selection is not self.selection:
                return unassessed(self.selection)
            paths, rivals = self._current.paths(), self._rivals()
            oracle = assess(self.selection, paths, self.splits, self.fold_seed, rivals, independent=self._independent)
        else:
            oracle = assess_slow_search(self.selection, self.selection.covariance, self.nobs)
        cells = getattr(self, "cells", None)
        return oracle if cells is None else replace(oracle, partition=partition_terms(cells, self.size))

    @property
    def _independent(self) -> bool:
        """Whether nothing says that rows depend on each other: no past values, and no folds of the user's own."""
        formula = self.model.formula
        lagged = formula is not None and any(term.lagged for term in (*formula.left, *formula.right))
        return not lagged and not self.selection.scheme.labelled

    def _rivals(self) -> "Rivals":
        """Return the other families that the diagnostics set beside this fit."""
        return {}

    def true_losses(self, truth: Any, paths: Sequence[Path] | None = None) -> Floats:
        """Return each candidate's integrated squared error from a known density.

        Parameters
        ----------
        truth
            A distribution of one variable, such as `scipy.stats.norm()`.
        paths
            Other candidates to measure in place of the fit's own.
        """
        raise StatselError("truth= applies to the density of one uncensored variable. Leave it out.")

    def _knowing(self, oracle: Oracle, truth: Any) -> Oracle:
        from statsel.selection.diagnostics.rivals import rival_paths

        losses = self.true_losses(truth)
        rivals = {} if oracle.rivals is None else rival_paths(self._rivals(), self.problem.binned)
        return oracle.knowing(losses, [float(self.true_losses(truth, paths).min()) for paths in rivals.values()])

    def compare(self, others: Sequence[Any] | Mapping[Any, Any]) -> pd.DataFrame:
        """Set other methods or families beside this fit, scored on the same held-out folds.

        Parameters
        ----------
        others
            A list, or a dict by label. Each is a method's name, a family, a dict of `fit` options that may also hold
            a `family`, or another result on the same data. What an entry leaves open is as in this fit.

        Returns
        -------
        A row for this fit and for each entry: what it `selected`, its `held_out_loss` (the loss up to a constant, so
        lower is better), the gap `diff` to the best with its standard error, and whether that is a `near_tie`.

        Examples
        --------
        >>> from statsel import DensitySelection, densities
        >>> result = DensitySelection(densities.claw.rvs(300), family="kernel").fit()
        >>> list(result.compare(["regular", "loo", {"method": "vfold", "V": 5}]).index)
        ['this fit', 'regular', 'loo', 'method=vfold, V=5']
        """
        return self.model._compare(self._current, others)

    @cached_property
    def data_hash(self) -> str:
        """A hash of the data that depends neither on row order nor on chunking."""
        return str(present(self.problem.sample).digest())

    def paths(self) -> list[Path]:
        """Return the candidates again, rebuilt from the binned sample."""
        problem = self.problem
        pairs = zip(problem.families, present(self.requests), strict=True)
        return [family.path(problem.binned, request) for family, request in pairs]

    def splits(self, scheme: Scheme) -> Splits:
        """Return the random splits of a scheme, drawn from the fit's seed."""
        binned = self.problem.binned
        return draw_splits(scheme, binned, binned.generator(self.fold_seed))

    def plot_criterion(self, ax: "Axes | None" = None) -> "Axes":
        """Draw every candidate's criterion against its tuning, with error bars, the winner and its near-ties.

        Parameters
        ----------
        ax
            The axes to draw on; by default those of a new figure.
        """
        from statsel.density.common.criterion_plot import plot_criterion

        return plot_criterion(self._diagnosed, ax)

    def summary(self, *, truth: Any = None) -> "Summary":
        """Return the tables and notes, which print as text and show as HTML in a notebook.

        Parameters
        ----------
        truth
            The density that the data were drawn from, if it is known. The diagnostics then add the true losses.
        """
        from statsel.density.common.document import candidates_table, data_facts, selection_facts, verdict
        from statsel.report.summary import Summary
        from statsel.selection.diagnostics.document import coverage, oracle_table, rivals_table

        diagnosed = self._diagnosed if truth is None else self._current
        oracle = diagnosed._oracle_for(self)
        oracle = oracle if truth is None else diagnosed._knowing(oracle, truth)
        head = Facts("", [*data_facts(self), *selection_facts(self)])
        blocks = [head, *self.estimate_tables(), candidates_table(self), oracle_table(oracle), *rivals_table(oracle)]
        said = [f"Selected: {self.selection.description}.", *verdict(diagnosed), coverage(oracle), oracle.benchmark]
        notes = [" ".join(filter(None, said)), *self.notes, *oracle.warnings, *oracle.advice]
        return Summary(self.subject, blocks, notes, oracle)

    def to_document(self) -> Section:
        from statsel.density.common.document import data_facts, diagnostics, methods

        paragraph, references = methods([self])
        return Section(
            title=self.subject,
            findings=[*self.findings(), *(AFRESH if each == AFRESH else OVERFITTED for each in self.oracle.warnings)],
            data=Facts("The rows that were used", data_facts(self)),
            notes=self.notes,
            figures=self.figures(),
            tables=self.estimate_tables(),
            diagnostics=diagnostics(self),
            methods=paragraph,
            references=references,
            provenance=Provenance(self.call, self.seed, self.data_hash),
        )


class NoCells(StatselError, AttributeError):
    """Cells were asked of a smooth estimate. As an AttributeError, it lets `hasattr` answer."""
