"""The outcome of a simulation study."""

import hashlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from statsel.arrays import Floats
from statsel.report.axes import MAIN, axes_or_new, label, line_style
from statsel.report.document import Facts, Figure, Provenance, Section, Table
from statsel.results.base import Result
from statsel.selection.diagnostics.oracle import TIE_ERRORS, loss_ratio

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from statsel.report.summary import Summary
    from statsel.studies.study import OracleStudy

_METHODS = (
    "On each sample every method selected a candidate, and its integrated squared error from the known density was "
    "computed by quadrature. The oracle is the candidate with the least error on that sample. The oracle ratio is the "
    "mean over samples of a method's error divided by the oracle's, and the risk is its mean error. All methods saw "
    "the same samples, so the gaps between them are paired."
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StudyResult(Result):
    """The true losses of every method on every sample, (replicates, methods), and those of the oracle."""

    model: "OracleStudy"
    labels: tuple[Any, ...]
    descriptions: tuple[str, ...]
    selected_losses: Floats
    oracle_losses: Floats

    @property
    def losses(self) -> pd.DataFrame:
        """The loss of each method's choice, with a row for each sample."""
        return pd.DataFrame(self.selected_losses, columns=list(self.labels), copy=True)

    @property
    def ratios(self) -> pd.DataFrame:
        """The losses over the oracle's."""
        return pd.DataFrame(loss_ratio(self.selected_losses, self.oracle_losses[:, None]), columns=list(self.labels))

    @property
    def params(self) -> pd.Series:
        """The oracle ratio of each method."""
        return self.summary_frame()["oracle_ratio"]

    def summary_frame(self) -> pd.DataFrame:
        """Return a row for each method.

        It has the mean `oracle_ratio`, the mean loss `risk`, and `diff`, the risk above the best method's. Each comes
        with its standard error, which for `diff` is paired.
        """
        losses = self.selected_losses
        gaps = losses - losses[:, [losses.mean(axis=0).argmin()]]
        columns: dict[str, Floats] = {}
        for name, values in (("oracle_ratio", self.ratios.to_numpy()), ("risk", losses), ("diff", gaps)):
            with np.errstate(invalid="ignore"):  # a ratio is infinite if the oracle has no loss
                columns |= {name: values.mean(axis=0), f"{name}_se": values.std(axis=0, ddof=1) / len(values) ** 0.5}
        return pd.DataFrame(columns, pd.Index(list(self.labels), name=None))

    def plot(self, ax: "Axes | None" = None, **style: Any) -> "Axes":
        """Draw each method's oracle ratio, with two standard errors.

        Parameters
        ----------
        ax
            The axes to draw on; by default those of a new figure.
        **style
            `color`, `label` and Matplotlib's other options for the points.
        """
        table = self.summary_frame()
        table = table.where(np.isfinite(table))
        ax, rows = axes_or_new(ax), np.arange(len(table))
        style = line_style(style, marker="o", linestyle="none", color=MAIN)
        (points,) = ax.plot(ratios := table["oracle_ratio"], rows, **style)
        radius = TIE_ERRORS * table["oracle_ratio_se"]
        ax.hlines(rows, ratios - radius, ratios + radius, color=points.get_color())
        return self._named(ax, "mean loss over the oracle's loss")

    def plot_losses(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the spread of each method's loss over the samples: the median, the middle half and the middle 90%.

        Parameters
        ----------
        ax
            The axes to draw on; by default those of a new figure.
        """
        ax, rows = axes_or_new(ax), np.arange(len(self.labels))
        lowest, lower, median, upper, highest = np.quantile(self.selected_losses, [0.05, 0.25, 0.5, 0.75, 0.95], axis=0)
        ax.hlines(rows, lowest, highest, color=MAIN, linewidth=1)
        ax.hlines(rows, lower, upper, color=MAIN, linewidth=5)
        ax.plot(median, rows, "|", color="black", markersize=11)
        ax.axvline(float(np.median(self.oracle_losses)), color="black", linestyle=":", linewidth=1)
        return self._named(ax, "loss (dotted: the oracle's median)")

    def _named(self, ax: "Axes", quantity: str) -> "Axes":
        ax.set_yticks(range(len(self.labels)), list(map(str, self.labels)), parse_math=False)
        ax.set_ylim(len(self.labels) - 0.5, -0.5)
        label(ax, quantity, "")
        return ax

    @property
    def subject(self) -> str:
        """What was simulated."""
        return f"Oracle study of {self.model.name}, n = {self.nobs:,}"

    def _head(self, title: str) -> Facts:
        items = [("Density", self.model.name), ("Sample size", self.nobs), ("Replicates", len(self.oracle_losses))]
        return Facts(title, [*items, ("Oracle's risk", float(self.oracle_losses.mean()))])

    def _table(self) -> Table:
        table = self.summary_frame()
        rows = [[str(name), *row] for name, *row in table.itertuples()]
        note = "All figures are means over the samples; diff is the risk above the best method's."
        return Table("Methods", ["", *(name.replace("_", " ") for name in table)], rows, note)

    def findings(self) -> list[str]:
        """Return which method did best, and which others the simulation cannot tell from it."""
        table = self.summary_frame().set_axis(list(map(str, self.labels)))
        best = int(table["risk"].argmin())
        name, ratio = table.index[best], table["oracle_ratio"].iloc[best]
        cost = f"its loss averages {ratio:.3g} times that of the oracle, the best of the same candidates in each sample"
        if len(table) == 1:
            return [f"For {name}, {cost}."]
        close = (table["diff"] <= TIE_ERRORS * table["diff_se"]) & (np.arange(len(table)) != best)
        rivals = f"The simulation cannot tell it from {'; '.join(table.index[close])}."
        clear = "Every other method is worse by more than two standard errors."
        return [f"The least risk is that of {name}; {cost}.", rivals if close.any() else clear]

    def summary(self) -> "Summary":
        from statsel.report.summary import Summary

        return Summary(self.subject, [self._head(""), self._table()], [" ".join(self.findings()), *self.notes])

    def to_document(self) -> Section:
        findings = self.findings()
        size = (6.4, float(np.clip(0.9 + 0.25 * len(self.labels), 1.8, 8)))
        captions = (
            (self.plot, "Each method's oracle ratio, with two standard errors."),
            (self.plot_losses, "Each method's loss over the samples: the median, the middle half and the middle 90%."),
        )
        ratios, losses = (_figure(plot, caption, findings[0], size) for plot, caption in captions)
        named = "; ".join(f"{name} is {words}" for name, words in zip(self.labels, self.descriptions, strict=True))
        return Section(
            title=self.subject,
            findings=findings,
            data=self._head("Simulation"),
            notes=self.notes,
            figures=[ratios],
            tables=[self._table()],
            diagnostics=[losses],
            methods=f"{_METHODS} The methods: {named}.",
            references=[],
            provenance=Provenance(self.call, self.seed, hashlib.sha256(self.oracle_losses.tobytes()).hexdigest()[:16]),
        )


def _figure(plot: Any, caption: str, alt: str, size: tuple[float, float]) -> Figure:
    return Figure(lambda canvas: plot(canvas.add_subplot()), caption, alt, size)
