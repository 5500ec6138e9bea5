"""The records of comparisons of distributions."""

from statsel.persistence.schema.record import RESULT, Record

SUBJECT = "name scale grouping levels sizes n_dropped n_clusters notes data_hash"

RECORDS = {
    "compared-counts": Record("comparison.counts.Counts", "lower upper sums by_cluster"),
    "compared-values": Record("comparison.values.Values", f"{SUBJECT} counts unit"),
    "compared-with-null": Record(
        "comparison.known.AgainstKnown", f"{SUBJECT} counts unit cells probabilities null_name null_quantiles"
    ),
    "compared-curve": Record("comparison.curves.Curve", "lower upper cdf size df least"),
    "compared-arm": Record("comparison.arms.Arm", "time event entry weights repeats cluster"),
    "compared-lifetimes": Record(
        "comparison.lifetimes.Lifetimes", f"{SUBJECT} curves events last start surveyed", rows="arms"
    ),
    "region": Record("comparison.regions.Region", "lower upper sign z"),
    "distribution-test": Record("comparison.model.DistributionTest", "subject pairs control call"),
    "distribution-test-result": Record(
        "comparison.result.DistributionTestResult",
        f"{RESULT} alpha B pvalue adjusted found",
        kept="regions=region_numbers hazard_ratios=_hazard_ratios restricted_means=_restricted_means",
    ),
}
