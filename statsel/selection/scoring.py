"""Scoring all candidates under one criterion, and the record of the choice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from statsel import limits
from statsel.arrays import Array, Floats
from statsel.errors import StatselError
from statsel.selection.paths import LinearPath, Path
from statsel.selection.penalties import overfitting_criteria, search_slope_penalty, slope_penalty
from statsel.selection.resampling import Splits, leave_p_out, split_criteria
from statsel.selection.scheme import RESAMPLING, Scheme

MOST_PROBED = 512  # candidates, whose covariance a selection may keep


@dataclass(frozen=True, eq=False)
class Scores:
    """One path's candidates and their criterion. `by_split` is kept where a search leaves no closed form."""

    family: str
    tuning: dict[str, Array]
    empirical_risk: Floats
    criterion: Floats
    by_split: Floats | None = None


@dataclass(frozen=True, eq=False)
class Selection:
    """The scores of every path. The winner is candidate `index` of path `owner`, and `description` names it.

    Where refits are slow, `covariance` is that of the gaps to the winner, from their spread over the observations.
    """

    scheme: Scheme
    scores: tuple[Scores, ...]
    owner: int
    index: int
    description: str
    notes: tuple[str, ...]
    covariance: Floats | None = None

    @property
    def selected(self) -> int:
        """The winner's position among all candidates."""
        return sum(len(scores.criterion) for scores in self.scores[: self.owner]) + self.index

    @property
    def family(self) -> str:
        """The winner's family."""
        return self.scores[self.owner].family

    @property
    def criterion(self) -> Floats:
        """The criterion of all candidates."""
        return np.concatenate([scores.criterion for scores in self.scores])

    @property
    def tuning(self) -> dict[str, Any]:
        """The winner's tuning."""
        return {name: values[self.index] for name, values in self.scores[self.owner].tuning.items()}

    def matches(self, other: "Selection") -> bool:
        """Whether another selection has the same candidates and, unless the user gave these folds, the same scores."""
        own, others = (np.concatenate([s.empirical_risk for s in each.scores]) for each in (self, other))
        same = own.shape == others.shape and np.allclose(own, others, rtol=1e-9, atol=0)
        return same and (self.scheme.labelled or np.allclose(self.criterion, other.criterion, rtol=1e-9, atol=0))

    def table(self) -> pd.DataFrame:
        """Return a row for each candidate."""
        table = _table(self.scores)
        criterion = self.criterion
        return table.assign(
            penalty=criterion - table["empirical_risk"],
            criterion=criterion,
            diff=criterion - criterion[self.selected],
        )


def _table(parts: Sequence[Scores | Path]) -> pd.DataFrame:
    frames = [pd.DataFrame({"family": part.family, **part.tuning}) for part in parts]
    table = frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)
    return table.assign(empirical_risk=np.concatenate([part.empirical_risk for part in parts]))


def select(paths: Sequence[Path], scheme: Scheme, draw: Callable[[], Splits]) -> Selection:
    """Score `paths` and pick the least criterion. `draw` gives the splits, which all paths share."""
    limits.enforce(sum(map(len, paths)), limits.CANDIDATES, "candidates", "Use a coarser list.")
    notes: list[str] = []
    by_split: dict[Path, Floats] = {}
    if scheme.method not in RESAMPLING:
        criteria, notes = _penalised(paths, scheme)
    elif scheme.method in ("loo", "lpo") and all(isinstance(path, LinearPath) for path in paths):
        criteria = [leave_p_out(path, scheme) for path in _linear(paths, scheme)]
    else:
        splits = draw()
        by_split = dict(zip(paths, split_criteria(paths, scheme, splits), strict=True))
        criteria, notes = [by_split[path].mean(axis=0) for path in paths], list(splits.notes)
    if any(np.isnan(criterion).any() for criterion in criteria):
        raise StatselError(
            "Some candidates have no finite criterion. Check that your functions are finite on the data."
        )
    criteria = [np.where(path.admissible, each, np.inf) for path, each in zip(paths, criteria, strict=True)]
    owner = min(range(len(paths)), key=lambda position: criteria[position].min())
    index = int(criteria[owner].argmin())
    scores = tuple(
        Scores(
            path.family,
            path.tuning,
            path.empirical_risk,
            criterion,
            None if isinstance(path, LinearPath) else by_split.get(path),
        )
        for path, criterion in zip(paths, criteria, strict=True)
    )
    notes += paths[owner].remarks(index, criteria[owner])
    selection = Selection(scheme, scores, owner, index, paths[owner].describe(index), tuple(notes))
    if any(path.slow for path in paths) and len(selection.criterion) <= MOST_PROBED:
        return replace(selection, covariance=_covariance(paths, selection.selected))
    return selection


def _covariance(paths: Sequence[Path], winner: int) -> Floats | None:
    """Return the covariance of the mean contrasts' gaps to the winner, with the candidates held as they are."""
    binned = paths[0].binned
    cells, squares = binned.evaluations()
    known = [contrasts for path in paths if (contrasts := path.contrasts(cells)) is not None]
    if len(known) < len(paths):
        return None
    gaps = np.concatenate(known)
    gaps -= gaps[winner].copy()
    gaps -= np.average(gaps, axis=1, weights=squares * binned.weight[cells] / binned.sum_sq_weights[cells])[:, None]
    return np.asarray(gaps * squares @ gaps.T)


def _linear(paths: Sequence[Path], scheme: Scheme) -> list[LinearPath]:
    for path in paths:
        if not isinstance(path, LinearPath):
            raise StatselError(
                f"method={scheme.method!r} needs fixed linear estimators, and the {path.family!r} family searches the "
                f"data. Use fit() with no method or one of {', '.join(map(repr, RESAMPLING))}, "
                "or a family such as 'kernel' or 'regular'."
            )
    return list(paths)  # type: ignore[arg-type]


def _penalised(paths: Sequence[Path], scheme: Scheme) -> tuple[list[Floats], list[str]]:
    notes = []
    if scheme.method is None:
        return [path.empirical_risk + path.own_penalty for path in paths], []
    if scheme.method == "pco":
        return overfitting_criteria(_linear(paths, scheme), scheme.C), []
    risk = np.concatenate([path.empirical_risk for path in paths])
    if scheme.penalty is not None:
        penalty = _users_penalty(scheme.penalty, _table(paths))
    elif scheme.method == "slope" and (variances := _searched_variances(paths)) is not None:
        penalty, note = search_slope_penalty(risk, variances)
        notes.append(note)
    else:
        k_diagonal, a_diagonal = np.concatenate([path.diagonal for path in _linear(paths, scheme)], axis=1)
        penalty = 2 * k_diagonal
        if scheme.method == "slope":
            penalty, note = slope_penalty(risk, k_diagonal, a_diagonal)
            notes.append(note)
    return np.split(risk + scheme.C * penalty, np.cumsum([len(path) for path in paths])[:-1]), notes


def _searched_variances(paths: Sequence[Path]) -> Floats | None:
    """Return all candidates' variances, if some come from a search and all have one."""
    shapes = [path.diagonal[1] if isinstance(path, LinearPath) else path.searched_variance for path in paths]
    known = [shape for shape in shapes if shape is not None]
    searched = not all(isinstance(path, LinearPath) for path in paths)
    return np.concatenate(known) if searched and len(known) == len(paths) else None


def _users_penalty(function: Callable[[pd.DataFrame], Any], table: pd.DataFrame) -> Floats:
    try:
        penalty = np.broadcast_to(np.asarray(function(table), float), len(table))
    except (KeyError, AttributeError, TypeError, ValueError) as error:
        raise StatselError(
            f"penalty failed with {error!r}. It gets a table with the columns {', '.join(table)}, "
            f"and must return one number for each of its {len(table)} rows."
        ) from error
    if np.isnan(penalty).any():
        raise StatselError(
            f"penalty returned NaN for candidate {np.isnan(penalty).argmax()}. Return a number for each."
        )
    return penalty
