"""The records of means and of multiple tests."""

from statsel.persistence.schema.record import RESULT, Record

RECORDS = {
    "matrix": Record(
        "data.matrix.Matrix",
        "names scales grouping levels counts rows dropped unlabelled sizes n_clusters",
        rows="values groups clusters",
    ),
    "student-margin": Record("subgaussian.margins.StudentMargin", "se df tilt=skewness"),
    "difference-margin": Record("subgaussian.margins.DifferenceMargin", "first second share"),
    "median-bound": Record("subgaussian.radii.MedianBound", "n sigma blocks exact given"),
    "lepski-bound": Record("subgaussian.radii.LepskiBound", "n sigma"),
    "catoni-bound": Record("subgaussian.radii.CatoniBound", "n sigma tuning"),
    "mean-recipe": Record("subgaussian.fit.MeanEstimator", "method level sides blocks exact"),
    "mean-estimates": Record(
        "subgaussian.fit.Estimates",
        "estimate centre margin n mean sd low high without spread tilt=skewness wild=n_outliers binary",
    ),
    "robust-mean": Record("means.model.RobustMean", "call matrix sigma"),
    "robust-mean-result": Record("means.result.RobustMeanResult", f"{RESULT} recipe=estimator found", kept="data_hash"),
    "evidence": Record("multitest.evidence.Evidence", "estimate centre null margin n constant short groups root"),
    "basis-facts": Record("multitest.basis.BasisFacts", "name variable support peak known"),
    "maxima": Record("multitest.maximum.Maxima", "scheme values df scale shape"),
    "test-subject": Record("multitest.result.HypothesisFamily", "kind title hypotheses effect labels minimax"),
    "multiple-test": Record("multitest.model.MultipleTest", "call matrix null sigma basis given"),
    "multiple-test-result": Record(
        "multitest.result.MultipleTestResult",
        f"{RESULT} subject method test alpha alternative guarantee raw adjusted evidence maxima resampled_steps",
        kept="data_hash",
    ),
}
