"""The values of the conditioning variables at which a user asks, and whether the data have any near them."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statsel.arrays import Bools, Floats
from statsel.data.formula import Term
from statsel.data.frames import Frame, is_frame
from statsel.density.conditional.covariates import Covariate
from statsel.density.conditional.data import ConditionalData
from statsel.errors import StatselError, StatselWarning, suggestion

BEYOND = 1.5  # times the Mahalanobis distance of the farthest row


def read_exog(exog: Any, terms: Sequence[Term], covariates: Sequence[Covariate]) -> list[Floats]:
    """Return each variable's values as numbers, all in one shape; NaN where they are missing.

    A term is taken from the column that bears its name, such as "lag(y)", or else computed from its own columns.
    """
    names = [term.name for term in terms]
    if isinstance(exog, pd.Series) and any(name in exog.index for term in terms for name in (term.name, *term.columns)):
        exog = exog.to_dict()
    if not is_frame(exog):
        raise StatselError(
            f"exog must be a frame or a dict that gives {', '.join(names)}, as in exog={{{names[0]!r}: ...}}; "
            f"got {type(exog).__name__}."
        )
    frame, shape = _flattened(exog, terms) if isinstance(exog, Mapping) else (Frame(exog), None)
    columns = [_numbers(_values(term, frame, terms, shape), each) for term, each in zip(terms, covariates, strict=True)]
    return [column.reshape(frame.rows if shape is None else shape) for column in columns]


def _flattened(exog: Mapping[Any, Any], terms: Sequence[Term]) -> tuple[Frame, tuple[int, ...]]:
    wanted = {name for term in terms for name in ([term.name] if term.name in exog else term.columns)}
    given = {name: values for name, values in exog.items() if name in wanted} or dict(exog)
    try:
        shape = np.broadcast_shapes(*map(np.shape, given.values()))
    except ValueError:
        shapes = {name: np.shape(values) for name, values in given.items()}
        raise StatselError(f"The values in exog do not broadcast: their shapes are {shapes}.") from None
    flat = {
        name: values if len(shape) == 1 and np.shape(values) == shape else np.broadcast_to(values, shape).ravel()
        for name, values in given.items()
    }
    return Frame(flat), shape


def _values(term: Term, frame: Frame, terms: Sequence[Term], shape: tuple[int, ...] | None) -> pd.Series:
    if term.name in frame:
        return frame[term.name]
    if term.function == "lag" and shape == () and sum(other.function == "lag" for other in terms) == 1:
        return term.arguments[0].evaluate(frame)  # one value is no series, so it can only be the past value
    values = term.evaluate(frame)
    if term.function == "lag" and len(values) and values.isna().all():
        raise StatselError(f"exog is too short a series to have {term.name}. Name it: exog={{{term.name!r}: ...}}.")
    return values


def _numbers(values: pd.Series, covariate: Covariate) -> Floats:
    if covariate.levels is None:
        return covariate.scale.to_number(values, f"{covariate.name!r} in exog")
    seen = covariate.landmarks.astype(np.intp)
    levels = [covariate.levels[code] for code in seen]
    position = pd.Index(levels, dtype=object).get_indexer(values.astype(object))
    if unseen := values[(position < 0) & values.notna().to_numpy()].tolist()[:1]:
        raise StatselError(
            f"{covariate.name!r} has no category {unseen[0]!r} in the fitted rows.{suggestion(unseen[0], levels)} "
            f"Its categories include {', '.join(map(repr, levels[:10]))}."
        )
    return np.where(position < 0, np.nan, seen[position])


@dataclass(frozen=True, eq=False)
class Reach:
    """An ellipsoid that holds the numeric conditioning variables in `columns`, well inside its unit radius."""

    columns: tuple[int, ...]
    centre: Floats
    whitening: Floats

    @classmethod
    def of(cls, binned: ConditionalData) -> "Reach":
        """Return the reach of the data. One variable needs none."""
        numeric = [(j, each) for j, each in enumerate(binned.covariates) if each.levels is None and each.span]
        if len(numeric) < 2:
            return cls((), np.empty(0), np.empty(0))
        values = np.array([binned.x[j].clip(each.profile[0], each.profile[-1]) for j, each in numeric])
        centre, spans = values.mean(axis=1, keepdims=True), np.array([[each.span] for _, each in numeric])
        values = (values - centre) / spans
        sizes, axes = np.linalg.eigh(values @ values.T / values.shape[1])
        whitening = axes.T / np.sqrt(np.maximum(sizes, 1e-8))[:, None]
        radius = BEYOND * np.sqrt(((whitening @ values) ** 2).sum(axis=0).max())
        return cls(tuple(j for j, _ in numeric), centre, whitening / spans.T / radius)

    def beyond(self, columns: Sequence[Floats]) -> Bools:
        """Return which rows lie outside."""
        offsets = np.array([columns[j] for j in self.columns]) - self.centre
        return np.asarray(((self.whitening @ offsets) ** 2).sum(axis=0) > 1)


def warn_if_far(columns: Sequence[Floats], covariates: Sequence[Covariate], reach: Reach | None) -> None:
    """Warn of rows that have no data near them, in one variable or in the combination."""
    for values, each in zip(columns, covariates, strict=True):
        if each.levels is None and (far := values[each.far(values)]).size:
            _warn(
                f"{each.name} = {each.describe(far[0])} is far from the data, which run from "
                f"{each.describe(each.profile[0])} to {each.describe(each.profile[-1])}",
                len(far),
            )
            return
    if reach and reach.columns and (rows := reach.beyond(columns).nonzero()[0]).size:
        listed = ", ".join(
            f"{covariates[j].name} = {covariates[j].describe(columns[j][rows[0]])}" for j in reach.columns
        )
        _warn(f"The combination {listed} is far from the data", len(rows))


def _warn(what: str, count: int) -> None:
    more = f" (as are {count - 1:,} more)" if count > 1 else ""
    message = f"{what}{more}. The estimate there is carried over from the nearest data; do not rely on it."
    warnings.warn(message, StatselWarning, stacklevel=5)
