"""The records of the density of one variable, and of the families that users name."""

from statsel.persistence.schema.record import DIAGNOSTICS, SELECTION_RESULT, Record

_FAMILIES = "density.univariate.families"

RECORDS = {
    "auto": Record(f"{_FAMILIES}.auto.Auto"),
    "kernel": Record(f"{_FAMILIES}.kernel.Kernel", "kernel bandwidths"),
    "projection": Record(f"{_FAMILIES}.projection.Projection", "basis dimensions"),
    "pinsker": Record(f"{_FAMILIES}.projection.Pinsker", "tapers"),
    "partitions": Record(f"{_FAMILIES}.partition.Partitions", "edges"),
    "regular": Record(f"{_FAMILIES}.regular.Regular", "bins"),
    "irregular": Record(f"{_FAMILIES}.irregular.Irregular"),
    "dyadic": Record(f"{_FAMILIES}.dyadic.Dyadic", "degree depth form constant"),
    "guided-irregular": Record(f"{_FAMILIES}.histogram.GuidedIrregular"),
    "guided-dyadic": Record(f"{_FAMILIES}.histogram.GuidedDyadic", "degree depth form constant"),
    "linear": Record(f"{_FAMILIES}.custom.Linear", "kernels"),
    "curve": Record("density.common.curve.Curve", "knots heights"),
    "partitioned-curve": Record("density.common.histogram.PartitionedCurve", "knots heights edges counts"),
    "distribution": Record("density.common.distribution.Distribution", "curve atoms shares period outcomes"),
    "band": Record("density.univariate.diagnostics.band.Band", "knots height variance variance_rate slack length size"),
    "empirical-cdf": Record("density.univariate.diagnostics.empirical.EmpiricalCdf", "knots weight squares resolution"),
    "univariate-input": Record("density.univariate.problem.UnivariateProblem", "settings", rows="sample"),
    "density-result": Record(
        "density.univariate.result.DensityResult",
        f"{SELECTION_RESULT} axis distribution",
        kept=f"{DIAGNOSTICS} backdrop band=_band mode_pvalues=_mode_pvalues empirical=_empirical",
    ),
}
