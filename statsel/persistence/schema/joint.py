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
    "categories": Record("density.joint.categories.Categories", "levels ordered"),
    "stretch": Record("density.joint.warps.Stretch", "centre scale bounds knees period inner"),
    "normal-scores": Record("density.joint.warps.Scores", "curve period cut"),
    "chart": Record("density.joint.mixture.Chart", "states warp discrete start"),
    "charted-mixture": Record("density.joint.mixture.ChartedMixture", "charts gaussians chances"),
    "joint-input": Record("density.joint.problem.JointProblem", "settings", rows="sample"),
    "joint-result": Record(
        "density.joint.result.JointResult",
        f"{SELECTION_RESULT} axes density outcomes",
        kept=f"{DIAGNOSTICS} curves correlations=_correlations data_correlations",
    ),
}
