"""The hazard ratios that a reader expects: Cox's, with one for each number and for each category against the first."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.conditional.covariates import Covariate
from statsel.density.survival.cox import VAGUE, cox
from statsel.density.survival.data import SurvivalData

UNKNOWN = VAGUE / 20  # a standard error above this comes from the prior: the data do not fix the ratio
SEPARATED = 80.0  # a spread of log hazards this wide means that the covariates order the times, and no maximum exists
FEWEST_PER_TERM = 2  # effective rows; with fewer, the heavy rows are fitted exactly and show no error


@dataclass(frozen=True, eq=False)
class HazardRatios:
    """Log ratios and their errors, of shape (causes, terms). Each term has its `covariate` and, or else -1, `level`.

    A number's ratio is per unit. It is NaN if the data cannot give it.
    """

    covariate: Ints
    level: Ints
    logs: Floats
    errors: Floats

    @classmethod
    def of(cls, binned: SurvivalData) -> tuple["HazardRatios", Floats | None]:
        """Return the ratios and, if there is one cause, each cell's relative hazard."""
        terms = [
            (j, level)
            for j, each in enumerate(binned.covariates)
            for level in ([-1] if each.levels is None else each.landmarks[1:].astype(int).tolist())
        ]
        X, units = np.empty((len(binned.time), len(terms)), order="F"), np.ones(len(terms))
        for column, (j, level) in enumerate(terms):
            if level < 0:
                units[column] = binned.covariates[j].span / 4 or 1.0
            X[:, column] = (
                (binned.x[j] - binned.covariates[j].typical) / units[column] if level < 0 else binned.x[j] == level
            )
        weights, squares, few = binned.count, None, False
        if binned.survey_squares is not None:
            size = 1 / binned.survey_squares.sum()
            weights, squares = binned.weight * size, binned.survey_squares * size**2
            few = size < FEWEST_PER_TERM * (len(terms) + 1)
        logs, errors = np.full((2, binned.causes, len(terms)), np.nan)
        for cause in range(binned.causes):
            if terms and (event := binned.cause == cause + 1).any():
                logs[cause], covariance = cox(X, binned.time, event, binned.entry, weights, squares, binned.count)
                ordered = np.ptp(np.quantile(X @ logs[cause], [0.05, 0.95])) > SEPARATED
                errors[cause] = VAGUE if ordered or few else np.sqrt(covariance.diagonal())
        risk = np.exp((X @ logs[0]).clip(-30, 30)) if binned.causes == 1 else None
        logs[errors > UNKNOWN] = np.nan
        covariate, levels = np.array(terms, np.intp).reshape(-1, 2).T
        return cls(covariate, levels, logs / units, errors / units), risk

    def names(self, covariates: tuple[Covariate, ...]) -> list[str]:
        """Return the terms' labels."""
        pairs = ((covariates[j], level) for j, level in zip(self.covariate, self.level, strict=True))
        return [
            each.name if level < 0 else f"{each.name}: {each.describe(level)} vs {each.describe(each.landmarks[0])}"
            for each, level in pairs
        ]

    def steps(self, covariates: tuple[Covariate, ...]) -> Floats:
        """Return, for each term, a change worth quoting: one category, or a power of ten near a number's spread."""
        spreads = [
            np.ptp(each.percentiles[[25, 75]]) or each.span or 1 if level < 0 else 1
            for each, level in zip((covariates[j] for j in self.covariate), self.level, strict=True)
        ]
        return np.asarray(10.0 ** np.floor(np.log10(spreads) + 0.2))
