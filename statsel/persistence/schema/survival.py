"""The records of censored times."""

from statsel.persistence.schema.record import DIAGNOSTICS, SELECTION_RESULT, Record

_RESULT = f"{SELECTION_RESULT} axis follow_up n_events causes"

RECORDS = {
    "hazard-lifetime": Record("density.survival.lifetime.HazardLifetime", "rate atoms jumps"),
    "weighted-lifetime": Record("density.survival.lifetime.WeightedLifetime", "within tail rates"),
    "hazard-table": Record("density.survival.hazard_table.HazardTable", "knots rates atoms jumps"),
    "hazard-counts": Record("density.survival.bands.HazardCounts", "middles events exposure basis typical block"),
    "follow-up": Record(
        "density.survival.follow_up.FollowUp", "times survival error last thin marks at_risk start extent incidence"
    ),
    "hazard-effects": Record("density.survival.effects.Effects", "covariates sines centre spread pairs"),
    "multiplicative-hazard": Record("density.survival.forms.Multiplicative", "offset basis shapes mix"),
    "accelerated-hazard": Record("density.survival.forms.Accelerated", "offset knots shape shift reach sines"),
    "cause-hazard": Record("density.survival.conditional_hazard.CauseHazard", "form theta covariance factors"),
    "conditional-hazard": Record(
        "density.survival.conditional_hazard.ConditionalHazard", "effects knots masses censored causes rivals"
    ),
    "hazard-masses": Record("density.survival.point_masses.PointMasses", "atoms shares theta covariance"),
    "hazard-ratios": Record("density.survival.ratios.HazardRatios", "covariate level logs errors"),
    "survival-input": Record(
        "density.survival.problem.SurvivalProblem", "settings axis coding causes delayed instant levels", rows="sample"
    ),
    "censored-result": Record(
        "density.survival.result.SurvivalResult", f"{_RESULT} lifetime by_cause counts", kept=DIAGNOSTICS
    ),
    "conditional-censored-result": Record(
        "density.survival.conditional_result.ConditionalSurvivalResult",
        f"{_RESULT} estimate reach ratios",
        kept=DIAGNOSTICS,
    ),
}
