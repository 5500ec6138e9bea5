"""The hazard ratios that a reader expects: Cox's, with one for each number and for each category against the first."""

from dataclasses import dataclass

import numpy as np

from statsel.arrays import Floats, Ints
from statsel.density.conditional.covariates import Covariate
from statsel.density.survival.cox import VAGUE, cox
from statsel.density.survival.data import SurvivalData

UNKNOWN = VAGUE / 20  # a standard error above this comes from the prior: the data do not fix the ratio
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
        weights, squares = binned.weight * binned.n_eff, binned.sum_sq_weights * binned.n_eff**2
        logs, errors = np.full((2, binned.causes, len(terms)), np.nan)
        for cause in range(binned.causes):
            if terms and (event := binned.cause == cause + 1).any():
                spread = squares if binned.surveyed else None
                logs[cause], covariance = cox(X, binned.time, event, binned.entry, weights, spread, binned.count)
                errors[cause] = np.sqrt(covariance.diagonal())
        risk = np.exp((X @ logs[0]).clip(-30, 30)) if binned.causes == 1 else None
        logs[(errors > UNKNOWN) | (binned.surveyed and binned.n_eff < FEWEST_PER_TERM * (len(terms) + 1))] = np.nan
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
