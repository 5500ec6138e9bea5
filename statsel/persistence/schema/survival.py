"""The records of censored times."""

from statsel.persistence.schema.record import DIAGNOSTICS, SELECTION_RESULT, Record

RECORDS = {
    "hazard-lifetime": Record("density.survival.lifetime.HazardLifetime", "rate atoms jumps"),
    "weighted-lifetime": Record("density.survival.lifetime.WeightedLifetime", "within tail rates"),
    "follow-up": Record("density.survival.follow_up.FollowUp", "times survival error last thin marks at_risk"),
    "survival-input": Record("density.survival.problem.SurvivalProblem", "settings axis coding", rows="sample"),
    "censored-result": Record(
        "density.survival.result.SurvivalResult",
        f"{SELECTION_RESULT} axis lifetime follow_up n_events",
        kept=DIAGNOSTICS,
    ),
}
