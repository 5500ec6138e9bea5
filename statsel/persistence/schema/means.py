"""The records of means and of multiple tests."""

from statsel.persistence.schema.record import RESULT, Record

RECORDS = {
    "matrix": Record(
        "data.matrix.Matrix",
        "names scales grouping levels counts rows dropped unlabelled sizes n_clusters weighted weightless reduced",
        rows="values groups clusters weights repeats",
    ),
    "student-margin": Record("subgaussian.margins.StudentMargin", "se df tilt=skewness"),
    "mean-margin": Record("subgaussian.calibration.MeanMargin", "se df skewness up down trials share step exact"),
    "contrast-margin": Record("subgaussian.calibration.ContrastMargin", "se df skewness first second"),
    "betting-margin": Record("subgaussian.betting.BettingMargin", "below above rungs"),
    "mean-summaries": Record(
        "subgaussian.summaries.Summaries",
        "groups independent n size mean sd low high without centre se df skewness n_outliers failure success sparse",
    ),
    "mean-units": Record("subgaussian.weighted.Units", "values groups weights repeats clusters"),
    "reduced-matrix": Record("subgaussian.streamed.Reduced", "summaries digest far products", rows="cells"),
    "test-layout": Record("multitest.contrasts.Layout", "column first second means sizes shares robust"),
    "test-ratios": Record("multitest.ratios.Ratios", "top bottom top_margin bottom_margin paired"),
    "difference-margin": Record("subgaussian.margins.DifferenceMargin", "first second share"),
    "median-bound": Record("subgaussian.radii.MedianBound", "n sigma blocks exact given"),
    "lepski-bound": Record("subgaussian.radii.LepskiBound", "n sigma"),
    "catoni-bound": Record("subgaussian.radii.CatoniBound", "n sigma tuning"),
    "mean-recipe": Record("subgaussian.fit.MeanEstimator", "method level sides blocks exact"),
    "mean-estimates": Record(
        "subgaussian.fit.Estimates",
        "estimate centre margin n mean sd low high without spread tilt=skewness wild=n_outliers binary summaries",
    ),
    "robust-mean": Record("means.model.RobustMean", "call matrix sigma bounds"),
    "robust-mean-result": Record("means.result.RobustMeanResult", f"{RESULT} recipe=estimator found", kept="data_hash"),
    "evidence": Record(
        "multitest.evidence.Evidence",
        "estimate centre null margin n constant short groups root ratios clusters unpaired compared permuted",
    ),
    "basis-facts": Record("multitest.basis.BasisFacts", "name variable support peak known ceiling"),
    "maxima": Record("multitest.maximum.Maxima", "scheme values df scale shape"),
    "test-subject": Record(
        "multitest.hypotheses.HypothesisFamily", "kind title hypotheses effect labels minimax layout"
    ),
    "multiple-test": Record("multitest.model.MultipleTest", "call matrix null sigma basis given bounds control"),
    "multiple-test-result": Record(
        "multitest.result.MultipleTestResult",
        f"{RESULT} subject method test alpha alternative guarantee raw adjusted evidence maxima resampled_steps",
        kept="data_hash",
    ),
}
