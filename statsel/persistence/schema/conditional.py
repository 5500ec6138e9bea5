"""The records of conditional and transition densities."""

from statsel.persistence.schema.record import DIAGNOSTICS, SELECTION_RESULT, Record

_HOME = "density.conditional"
_CURVE = "standardiser base ratios bounds"
_RESULT = f"{SELECTION_RESULT} axis covariates reach distribution atom_shares doubtful"
_KEPT = f"{DIAGNOSTICS} overview"

RECORDS = {
    "covariate": Record(
        f"{_HOME}.covariates.Covariate", "name scale levels profile percentiles landmarks few typical near"
    ),
    "reach": Record(f"{_HOME}.exog.Reach", "columns centre whitening"),
    "conditional-overview": Record(f"{_HOME}.overview.Overview", "shares held marks ends"),
    "nodes": Record(f"{_HOME}.mesh.Nodes", "column points categorical breaks"),
    "mesh": Record(f"{_HOME}.mesh.Mesh", "axes"),
    "mesh-surface": Record(f"{_HOME}.mesh.AdditiveFunction", "constant terms trees"),
    "trees": Record(f"{_HOME}.trees.Trees", "roots columns thresholds spans ranks values"),
    "standardiser": Record(f"{_HOME}.standardiser.Standardiser", "location log_scale origin ceiling top"),
    "ratios": Record(f"{_HOME}.shapes.Ratios", "mesh knots heights stepped"),
    "forest-ratios": Record(f"{_HOME}.shapes.ForestRatios", "trees"),
    "class-ratios": Record(f"{_HOME}.shapes.ClassRatios", "borders logits"),
    "conditional-curve": Record(f"{_HOME}.distribution.ConditionalCurve", _CURVE),
    "partitioned-conditional-curve": Record(f"{_HOME}.distribution.PartitionedConditionalCurve", f"{_CURVE} cells"),
    "conditional-distribution": Record(f"{_HOME}.distribution.ConditionalDistribution", "curve atoms logits"),
    "discrete-conditional-distribution": Record(
        f"{_HOME}.discrete.DiscreteConditionalDistribution", "curve atoms logits outcomes borders thresholds"
    ),
    "conditional-input": Record(
        f"{_HOME}.problem.ConditionalProblem", "settings formula series levels", rows="sample index"
    ),
    "conditional-result": Record(f"{_HOME}.result.ConditionalResult", _RESULT, kept=_KEPT),
    "transition-result": Record(f"{_HOME}.transition.TransitionResult", f"{_RESULT} last", kept=_KEPT),
}
