"""The report on a saved model's performance in a new cohort."""

from pathlib import Path

import pandas as pd

from omistrat.config.files import ClinicalColumns
from omistrat.model.model import Prediction
from omistrat.model.validation import Scored
from omistrat.report import panel_figures, survival_figures
from omistrat.report.findings import Finding
from omistrat.report.page import Gallery, render
from omistrat.report.panel_findings import may_have_competing_deaths, model_findings
from omistrat.report.privacy import remove_quoted_text
from omistrat.report.study_findings import on_replication_in


def write_validation_report(
    cohort: str,
    result: Scored,
    subtype_curves: pd.DataFrame,
    prediction: Prediction,
    columns: ClinicalColumns,
    page: Path,
) -> None:
    figures, performance, covariates = Gallery(), result.performance, columns.get_covariate_names()
    figures.add("c_index", performance, panel_figures.concordance)
    figures.add("over_time", result.auc, panel_figures.accuracy_over_time, result.auc, result.calibration)
    if len(curves := result.decision_curves):
        figures.add("decision_curves", curves, panel_figures.decision_curves)
    for model, curves in result.risk_groups.groupby("model", sort=False):
        figures.add(model, curves, survival_figures.risk_curves)
    if len(curves := subtype_curves):
        figures.add("subtypes", curves, survival_figures.subtype_curves, curves, curves["logrank_p"].iloc[0])
    findings = [
        finding
        for subject in ("panel", "omics")
        for finding in model_findings(performance, result.within_batches, subject, covariates)
    ]
    notes = (
        result.notes.assign(note=remove_quoted_text(result.notes["note"]))
        .groupby("note", as_index=False, sort=False)
        .sum()
    )
    result = result._replace(notes=notes)
    averaged = result.notes[result.notes["note"].str.endswith("taken as average") & (result.notes["scored"] > 0)]
    if len(averaged):
        counts = [
            f"{note.removesuffix(', taken as average')} in {count}"
            for note, count in averaged[["note", "scored"]].head(5).to_numpy()
        ]
        detail = (
            f"Of the {result.patients} patients scored: {'; '.join(counts)}. "
            "An averaged covariate weakens the clinical model, and so flatters any gain over it."
        )
        findings.append(Finding("Some values were taken as those of the average training patient.", detail, "warning"))
    if len(tests := prediction.replication):
        findings.append(on_replication_in(cohort, tests))
    context = {"result": result, "overlap": prediction.overlap, "replication": tests}
    context["standardised"] = prediction.is_standardised
    context["competing_deaths"] = may_have_competing_deaths(columns.event)
    render(
        "validation.html",
        page,
        title=f"Validation in {cohort}",
        findings=findings,
        figures=figures.drawn(None),
        **context,
    )
