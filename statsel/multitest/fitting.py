"""From data and a procedure to the decisions. `MultipleTest` and `pairwise()` both come here."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from statsel.arrays import Floats
from statsel.data.matrix import Matrix
from statsel.errors import StatselError, TooLittleData, present
from statsel.multitest import contrasts, dependence, hypotheses
from statsel.multitest.contrasts import Layout
from statsel.multitest.corrections import CORRECTIONS, adjust
from statsel.multitest.evidence import Evidence
from statsel.multitest.group_moments import GroupMoments
from statsel.multitest.maximum import by_normal_scores, by_permutation, pooled_pvalues
from statsel.multitest.paired import crossed, paired_evidence
from statsel.multitest.permutation import mild_and_small, spreads_alike
from statsel.multitest.procedure import Procedure
from statsel.subgaussian.fit import Estimates
from statsel.subgaussian.summaries import Summaries
from statsel.subgaussian.weighted import Units

# A two-sided test of skewed data spends nearly all of its level on one tail. A one-sided test has no other tail to
# draw on, so its allowance is a + b/columns times as large (benchmarks/error_rates.py).
ONE_SIDED = (1.25, 0.6)


@dataclass(frozen=True, eq=False)
class Family:
    """Hypotheses about the means of a matrix, with a `null` value each.

    `units` are those of `summarise`. `permutable` says that each hypothesis is about all the groups of its column.
    """

    matrix: Matrix
    found: Summaries
    units: Units | None
    layout: Layout
    null: Floats
    permutable: bool = False
    least_variance: float = 0.0

    def studentised(self, how: Procedure, rng: np.random.Generator) -> dict[str, Any]:
        """Return the fields of the result of tests that estimate their standard errors."""
        self._check(how)
        permuted = self._to_permute(how, rng)
        evidence, raw, influence = self._evidence(how, plain=how.test == "t" or permuted is not None)
        tested = evidence.tested
        if permuted is not None and how.B is None:
            raw[tested] = pooled_pvalues(permuted.take(tested), raw[tested], how.alternative, how.alpha, rng)
        evidence = replace(evidence, permuted=permuted is not None)
        fields = {"evidence": self._finished(evidence), "raw": raw, "guarantee": "asymptotic"}
        if how.B is None:
            return fields | {"adjusted": adjust(raw, how.method, how.alpha)}
        adjusted, steps = np.full(len(raw), np.nan), np.zeros(len(raw), np.intp)
        if permuted is not None:
            found = by_permutation(permuted.take(tested), raw[tested], how.alternative, how.alpha, how.B, rng)
        else:
            if influence is None:
                groups = dependence.within_groups(self.matrix, self.units)
                draw = dependence.of_family(groups, self.found, self.layout, tested)
            else:
                draw = dependence.Correlated.of_influence(influence[:, tested].astype(float)).draw
            sides = how.sides if evidence.root is None else 1
            found = by_normal_scores(raw[tested], draw, len(self.found.n), sides, how.alpha, how.B, rng)
        adjusted[tested], steps[tested], maxima = found
        return fields | {"adjusted": adjusted, "resampled_steps": steps, "maxima": maxima}

    def guaranteed(self, found: Estimates, how: Procedure, *, known: bool) -> dict[str, Any]:
        """Return the fields of the result of sub-Gaussian or betting tests. `known` says that a theorem applies."""
        self._check(how)
        if self.layout.first is not None:
            evidence = contrasts.guaranteed_pairs(
                found, self.found.groups, self.layout, self.null, how.alpha, method=str(how.test), ratio=how.ratio
            )
        else:
            short = np.isnan(found.estimate)
            constant = (found.spread == 0) & ~short & (not known)
            evidence = Evidence(found.estimate, found.estimate, self.null, found.margin, found.n, constant, short)
        raw = evidence.pvalues(how.alternative)
        fields = {"evidence": self._finished(evidence), "raw": raw, "adjusted": adjust(raw, how.method, how.alpha)}
        return fields | {"guarantee": hypotheses.guarantee_of(how.method, known)}

    def _check(self, how: Procedure) -> None:
        matrix, k = self.matrix, self.found.groups
        if (self.found.n.reshape(-1, k) > 1).any(axis=0).sum() < min(k, 2):
            what = "clusters" if matrix.n_clusters else "rows"
            raise TooLittleData(f"A test needs two or more {what}{' in each of two groups' * (k > 1)}. Add data.")
        if k > 1 and self.layout.first is None:
            if how.alternative != "two-sided" or self.null.any() or how.ratio:
                raise StatselError(
                    f"alternative, null and effect need one effect, and {matrix.grouping!r} has {k:,} groups. "
                    "Name a control=, or keep two groups with subset=."
                )
            if crossed(matrix, self.units):
                raise StatselError(
                    f"Clusters span the {k:,} groups of {matrix.grouping!r}, and no joint test allows for that. "
                    "Name a control=, or compare all pairs with RobustMean.from_formula(...).fit().pairwise()."
                )
        if how.ratio:
            self._check_ratio()

    def _check_ratio(self) -> None:
        matrix, k = self.matrix, self.found.groups
        if k == 1 or self.null.any():
            raise StatselError("effect='ratio' compares groups, against a ratio of 1. Use 'y ~ group', without null.")
        unusable = np.asarray((self.found.centre < 0).reshape(-1, k).any(axis=1))
        unusable[[column for column, scale in matrix.scales.items() if scale.kind != "duration"]] = True
        if unusable.any():
            raise StatselError(
                f"A ratio needs amounts with positive means, which {matrix.names[unusable.argmax()]!r} does not have. "
                "Leave effect out to compare differences."
            )

    def _to_permute(self, how: Procedure, rng: np.random.Generator) -> GroupMoments | None:
        """Return the rows, if they are to be permuted."""
        matrix = self.matrix
        possible = self.permutable and matrix.independent and matrix.reduced is None and not how.ratio
        if how.test == "permutation" and not possible:
            raise StatselError(
                "test='permutation' needs groups of independent, unweighted rows in memory, and one difference or "
                "one joint test for each column. Leave test out."
            )
        # Pooled p-values have no intervals to match them, which only the false discovery rate does without.
        wanted = how.test == "auto" and (how.B is not None or CORRECTIONS[how.method][1] == "FDR")
        if not (how.test == "permutation" or (possible and wanted and mild_and_small(self.found, matrix.sizes))):
            return None
        values, large = matrix.repeated().by_group(), matrix.sizes > 1
        rows = GroupMoments.of(values if large.all() else values[np.repeat(large, matrix.sizes)], matrix.sizes[large])
        if self.layout.first is not None and self.null.any():
            rows = rows.shifted(self.null)
        return rows if how.test == "permutation" or spreads_alike(rows, rng) else None

    def _evidence(self, how: Procedure, *, plain: bool) -> tuple[Evidence, Floats, Floats | None]:
        """Return the evidence, the p-values, and for groups that share clusters the influence of each cluster."""
        found, influence = self.found, None
        if how.sides == 1:
            found = replace(found, allowance=ONE_SIDED[0] + ONE_SIDED[1] / len(self.matrix.names))
        if found.groups == 1:
            evidence = contrasts.one_sample(found, self.null, plain=plain, least_variance=self.least_variance)
        elif self.layout.first is None:
            return *contrasts.all_groups(found, plain=plain), None
        elif crossed(self.matrix, self.units):
            evidence, influence = paired_evidence(
                present(self.units), found, self.layout, self.null, plain=plain, ratio=how.ratio
            )
        else:
            evidence = contrasts.independent_pairs(found, self.layout, self.null, plain=plain, ratio=how.ratio)
        return evidence, evidence.pvalues(how.alternative), influence

    def _finished(self, evidence: Evidence) -> Evidence:
        """Return the evidence with `n` counting rows, and the independent units beside it if those are clusters."""
        counts = self.matrix.counts.T
        if self.layout.first is None:
            rows = counts.sum(axis=1)
        else:
            rows = sum(counts.ravel()[each] for each in self.layout.series(self.found.groups))
        return replace(evidence, n=rows, clusters=None if self.matrix.n_clusters is None else evidence.n)
