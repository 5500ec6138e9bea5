"""The options of `fit`, checked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from statsel import limits
from statsel.errors import StatselError, TooLittleData
from statsel.options import choice, integer, number, refuse_unknown

RESAMPLING = ("vfold", "loo", "lpo", "holdout", "montecarlo")
_OPTIONS = {
    "vfold": ("V", "folds", "repeats", "target", "C"),
    "loo": ("target", "C"),
    "lpo": ("p", "target", "C"),
    "holdout": ("p", "target", "C"),
    "montecarlo": ("p", "B", "target", "C"),
    "penalty": ("penalty", "C"),
    "slope": ("C",),
    "pco": ("C",),
}
_ALL_OPTIONS = ("method", "V", "p", "B", "folds", "repeats", "target", "C", "penalty", "rng")


@dataclass(frozen=True)
class Scheme:
    """A criterion. `method` is None for a bare fit, and `p` counts rows, with None for a fifth of them."""

    method: str | None = None
    V: int = 10
    p: int | None = None
    B: int = 20
    repeats: int = 1
    labelled: bool = False
    target: str = "loss"
    C: float = 1.0
    penalty: Callable[..., Any] | None = None

    @classmethod
    def of(cls, method: str | None = None, **options: Any) -> "Scheme":
        """Check the options of `fit`, of which those that are None were not given."""
        refuse_unknown("fit", {name: v for name, v in options.items() if name not in _ALL_OPTIONS}, _ALL_OPTIONS)
        given = {name: value for name, value in options.items() if value is not None}
        if method is None and not given:
            return cls()
        applicable = () if method is None else _OPTIONS[choice("method", method, _OPTIONS)]
        for name in given.keys() - applicable:
            takers = " or ".join(repr(m) for m, names in _OPTIONS.items() if name in names)
            chosen = "a fit with no method" if method is None else f"method={method!r}"
            raise StatselError(f"{name} does not apply to {chosen}. Leave it out, or pass method={takers}.")
        for name in given.keys() & {"V", "repeats"} if "folds" in given else ():
            raise StatselError(
                f"{name} does not apply when folds are given, since they fix the partition. Leave one out."
            )
        target = choice("target", given.get("target", "loss"), ("loss", "penalty"))
        if "C" in given and method in RESAMPLING and target == "loss" and given["C"] != 1:
            raise StatselError(
                "C multiplies a penalty, and target='loss' has none. Pass target='penalty', or leave C out."
            )
        if not callable(given.get("penalty", cls)):
            raise StatselError(
                "penalty must be a function of the candidates table, such as lambda t: 2 * t['cells'] / n."
            )
        scheme = cls(
            method,
            V=integer("V", given.get("V", 10), 2),
            p=1 if method == "loo" else integer("p", given["p"], 1) if "p" in given else None,
            B=1 if method == "holdout" else integer("B", given.get("B", 20), 1),
            repeats=integer("repeats", given.get("repeats", 1), 1),
            labelled="folds" in given,
            target=target,
            C=number("C", given.get("C", 1.0), 0, closed=True),
            penalty=given.get("penalty"),
        )
        limits.enforce(
            max(scheme.V * scheme.repeats, scheme.B),
            limits.FOLDS,
            "splits",
            "Use fewer, or method='loo' or 'lpo'.",
        )
        return scheme

    @property
    def needs_overfitting(self) -> bool:
        """Whether the method relies on candidates that are far too complex."""
        return self.method in ("slope", "pco")

    def left_out(self, rows: int) -> int:
        """Return `p` for so many rows."""
        if self.p is not None and self.p >= rows:
            raise TooLittleData(
                f"p={self.p:,} leaves none of the {rows:,} rows to train on. Pass a p from 1 to {rows - 1:,}."
            )
        return max(rows // 5, 1) if self.p is None else self.p

    def describe(self) -> str:
        """Return the criterion in words."""
        left_out = "a fifth" if self.p is None else f"{self.p:,}"
        words = {
            None: "penalised least squares",
            "vfold": f"{self.V}-fold" + (f" ({self.repeats} repeats)" if self.repeats > 1 else ""),
            "loo": "leave-one-out",
            "lpo": f"leave-p-out (p = {left_out})",
            "holdout": f"hold-out (p = {left_out})",
            "montecarlo": f"Monte-Carlo ({self.B} splits, p = {left_out})",
            "penalty": "the optimal penalty" if self.penalty is None else "a user's penalty",
            "slope": "the slope heuristic",
            "pco": "penalised comparison to overfitting",
        }[self.method]
        if self.method in RESAMPLING:
            words += " cross-validation" if self.target == "loss" else " penalisation"
        return words + (f", C = {self.C:g}" if self.C != 1 else "")
