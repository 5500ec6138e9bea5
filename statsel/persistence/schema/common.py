"""The records of calls, input columns, candidates and diagnostics."""

from statsel.persistence.schema.record import RESULT, Record

RECORDS = {
    "scale": Record("data.scale.Scale", "kind origin timezone"),
    "term": Record("data.formula.Term", "text column"),
    "formula": Record("data.formula.Formula", "text left right groups"),
    "array-sample": Record("data.sample.ArraySample", "names scales columns weights repeats labels"),
    "axis": Record("recording.axis.Axis", "name scale support resolution period discrete"),
    "outcomes": Record("recording.outcomes.Outcomes", "values even"),
    "settings": Record("density.common.settings.Settings", "families support resolution period missing discrete"),
    "density-selection": Record("density.model.DensitySelection", "input=problem settings formula call"),
    "scheme": Record("selection.scheme.Scheme", "method V p B repeats labelled target C penalty"),
    "scores": Record("selection.scoring.Scores", "family tuning empirical_risk criterion by_split"),
    "selection": Record("selection.scoring.Selection", "scheme scores owner index description notes covariance"),
    "oracle": Record(
        "selection.diagnostics.oracle.Oracle",
        """selected table source variance bias excess_risk oracle_ratio delta minimal_penalty optimal_penalty
        fold_variance variance_by_folds by_constant jump expected_jump partition true_loss oracle_loss oracle_index
        benchmark warnings advice stale rivals delta_basis penalty_factor""",
    ),
    "grouped-input": Record("density.groups.GroupedProblem", "name inputs=problems unlabelled repeated", rows="codes"),
    "grouped-result": Record("density.grouped_result.GroupedResult", f"{RESULT} name results failures"),
    "oracle-study": Record("studies.study.OracleStudy", "name n settings call"),
    "study-result": Record("studies.result.StudyResult", f"{RESULT} labels descriptions selected_losses oracle_losses"),
}
