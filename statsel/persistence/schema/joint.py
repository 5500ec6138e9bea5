"""The records of joint densities."""

from statsel.persistence.schema.record import DIAGNOSTICS, SELECTION_RESULT, Record

RECORDS = {
    "boxes": Record("density.common.multivariate.Boxes", "lower upper counts shares"),
    "blend": Record("density.common.multivariate.Blend", "parts shares cells"),
    "steps": Record("density.common.product.Steps", "knots heights"),
    "surface": Record("density.common.product.Surface", "knots heights"),
    "gaussians": Record("density.joint.gaussians.Gaussians", "shares means covariances"),
    "copula": Record("density.joint.gaussians.Copula", "mixture margins"),
    "bumps": Record("density.joint.gaussians.GaussianKDE", "shares root support", rows="centres"),
    "joint-input": Record("density.joint.problem.JointProblem", "settings", rows="sample"),
    "joint-result": Record(
        "density.joint.result.JointResult",
        f"{SELECTION_RESULT} axes density",
        kept=f"{DIAGNOSTICS} curves correlations=_correlations",
    ),
}
