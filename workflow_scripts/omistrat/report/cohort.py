"""A cohort's report."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from omistrat.config.files import ClinicalColumns
from omistrat.data.feature_names import BURDEN
from omistrat.data.scales import TREATMENT
from omistrat.panels.claims import OF_GAIN
from omistrat.report import boundary_figures, panel_figures, study_figures, subtype_figures, survival_figures
from omistrat.report.findings import Finding, Findings, subtype_findings
from omistrat.report.formula import formula_text
from omistrat.report.oncoprint import oncoprint
from omistrat.report.page import Gallery, render
from omistrat.report.panel_findings import may_have_competing_deaths, panel_findings
from omistrat.report.portraits import explain_untested_layers, portraits
from omistrat.report.privacy import Pseudonymizer, remove_data_values, remove_directories, remove_identifying_text
from omistrat.report.study_findings import study_findings
from omistrat.report.style import feature_labels
from omistrat.survival.across_studies import LEFT_OUT


def write_cohort_report(
    cohort: str,
    tables: dict[str, pd.DataFrame],
    summary: dict[str, Any],
    provenance: dict[str, Any],
    page: Path,
    folder: Path,
    cores: int = 1,
) -> None:
    figures, config = Gallery(), provenance["config"]
    clinical = _summarize_clinical_sections([each["clinical"] for each in config["studies"].values() or [config]])
    shows_patients = config["report"]["patients"]
    tables = tables if shows_patients else remove_identifying_text(tables)
    leaves_studies_out = "studies" in tables and (tables["studies"]["role"] == LEFT_OUT).any()
    findings = subtype_findings(summary, tables["boundaries"], clinical)
    by_votes = config["panels"]["selection"]["method"] == "votes"
    _draw_subtypes(figures, tables, summary)
    if "panel" in tables:
        _draw_panels(figures, tables)
        findings += panel_findings(tables, clinical, by_votes, leaves_studies_out)
    _draw_studies(figures, tables)
    findings += study_findings(tables, config, clinical["covariates"])
    if config["effort"] == "quick":
        advice = "It can miss a gap. Use `effort: standard` or `paper` for results that you will publish."
        findings.append(Finding("This was only a quick run.", advice, "warning"))
    annotation = {
        found["role"].removeprefix("annotation."): found["bytes"] > 0
        for found in provenance["inputs"]
        if found["role"].startswith("annotation.")
    }
    conceal = (lambda table: table) if shows_patients else Pseudonymizer(tables["latent"])
    inputs = pd.DataFrame(provenance["inputs"]).query("bytes > 0")
    inputs["file"] = inputs["file"].map(remove_directories)
    tables = tables | _for_look_up(tables, shows_patients) | {"inputs": inputs}
    settings = remove_directories(config if shows_patients else remove_data_values(config))
    untested_layers = explain_untested_layers(tables, config, annotation)
    context = {
        "summary": summary,
        "config": config | {"clinical": clinical},
        "settings": json.dumps(settings, indent=2, ensure_ascii=False),
        "provenance": provenance,
        "annotation": annotation,
        "portraits": list(portraits(tables, summary, untested_layers)),
        "untested_layers": untested_layers,
        "formula": formula_text(tables["equation"], tables["baseline"]) if "panel" in tables else "",
        "by_votes": by_votes,
        "leaves_studies_out": leaves_studies_out,
        "conversions": TREATMENT,
        "widened": max(OF_GAIN),
        "competing_deaths": may_have_competing_deaths(clinical["event"]),
    }
    render(
        "cohort.html",
        page,
        conceal,
        title=cohort,
        findings=Findings.of(findings),
        tables=tables,
        figures=figures.drawn(folder, cores),
        **context,
    )


def _for_look_up(tables: dict[str, pd.DataFrame], shows_patients: bool) -> dict[str, pd.DataFrame]:
    found, features = {}, tables["features"]
    if "votes" in tables:
        votes, names = tables["votes"], ["layer", "feature"]
        is_candidate = pd.MultiIndex.from_frame(features[names]).isin(pd.MultiIndex.from_frame(votes[names]))
        found = {
            "features": features.assign(candidate=is_candidate),
            "votes": votes[(votes["votes"] > 0) | votes["in_panel"]],
        }
    if shows_patients:
        calls = tables["patients"][["patient", "included", "reason"]].merge(tables["assignments"], how="left")
        found["by_patient"] = calls.astype({"subtype": "Int64"})
    return found


def _summarize_clinical_sections(sections: list[dict[str, Any]]) -> dict[str, Any]:
    """Return what the page needs of the `clinical` section of a cohort, or of those of its studies."""
    names: dict[str, list[str]] = {"covariates": [], "batch": [], "correct_for": []}
    for section in sections:
        columns = ClinicalColumns.model_construct(**section)
        names["covariates"] += columns.get_covariate_names()
        names["batch"] += columns.batch
        names["correct_for"] += columns.correct_for
    event = " or ".join(dict.fromkeys(filter(None, (section["event"] for section in sections))))
    return {key: list(dict.fromkeys(listed)) for key, listed in names.items()} | {"event": event}


def _draw_studies(figures: Gallery, tables: dict[str, pd.DataFrame]) -> None:
    drawings = {  # by the figure's name: its table, a column that must have a value, and how it is drawn
        "batches": ("batch_views", "stage", study_figures.batch_views),
        "replication": ("replication", "subtype", study_figures.replication),
        "study_hazards": ("study_hazards", "hazard_ratio", study_figures.subtypes_by_study),
        "studies": ("studies", "c_index", study_figures.concordance_by_study),
        "marker_studies": ("marker_studies", "hazard_ratio", study_figures.markers_by_study),
        "validation_subtypes": ("validation_subtype_curves", "survival", study_figures.curves_by_study),
        "validation_risk_groups": ("validation_risk_groups", "survival", study_figures.curves_by_study),
        "validation_calibration": ("validation_calibration", "observed", study_figures.calibration_by_study),
        "validation_decision_curves": (
            "validation_decision_curves",
            "net_benefit",
            study_figures.decision_curves_by_study,
        ),
    }
    for name, (source, column, draw) in drawings.items():
        table = tables.get(source, pd.DataFrame())
        if name == "validation_risk_groups" and len(table):
            table = table[table["model"].isin(["panel", "clinical+panel"])]
        if column in table and table[column].notna().any():
            figures.add(name, table, draw)


def _draw_subtypes(figures: Gallery, tables: dict[str, pd.DataFrame], summary: dict[str, Any]) -> None:
    latent, by_k = tables["assignments"].merge(tables["latent"]), tables["assignments_by_k"]
    figures.add("latent_space", latent, subtype_figures.latent_space)
    gaps, groups = tables["gaps"], summary["groups"]
    figures.add("boundaries", gaps, boundary_figures.boundaries, tables["boundaries"], gaps, groups, summary["sizes"])
    figures.add("variance", tables["variance"], boundary_figures.variance)
    figures.add("choice_of_k", tables["k_scores"], subtype_figures.choice_of_k, tables["k_scores"], summary["k"])
    if by_k["k"].nunique() > 1:
        figures.add("splitting", by_k, subtype_figures.splitting, by_k, summary["k"])
    if len(curves := tables["survival"]):
        figures.add("subtype_survival", curves, survival_figures.subtype_curves, curves, summary["logrank_p"])
    if len(heatmap := tables["heatmap"]):
        figures.add("signature_heatmap", heatmap, subtype_figures.signature_heatmap, heatmap, tables["assignments"])
    if "oncoprint" in tables and (tables["oncoprint"]["gene"] != BURDEN).any():
        figures.add("oncoprint", tables["oncoprint"], oncoprint, tables["oncoprint"], tables["assignments"])


def _draw_panels(figures: Gallery, tables: dict[str, pd.DataFrame]) -> None:
    figures.add("c_index", tables["performance"], panel_figures.concordance)
    figures.add("markers", tables["panel"], panel_figures.markers)
    figures.add("size_curve", tables["size_curve"], panel_figures.size_curve)
    over_time = pd.concat([tables["auc"], tables["calibration"]])
    figures.add("over_time", over_time, panel_figures.accuracy_over_time, tables["auc"], tables["calibration"])
    if len(curves := tables["decision_curves"]):
        figures.add("decision_curves", curves, panel_figures.decision_curves)
    figures.add("comparison", tables["comparison"], panel_figures.comparison)
    if tables["subgroups"]["hazard_ratio"].notna().any():
        figures.add("subgroups", tables["subgroups"], panel_figures.subgroups)
    for model, curves in tables["risk_groups"].query("model in ('panel', 'clinical+panel')").groupby("model"):
        figures.add(f"risk_groups_{model.replace('+', '_')}", curves, survival_figures.risk_curves)
    if len(curves := tables["age_curves"]):
        figures.add("age_curves", curves, survival_figures.age_curves)
    splits = [
        (feature_labels(marker[:1])[0], marker)
        for _, marker in tables["marker_curves"].groupby(["layer", "feature"], sort=False)
    ]
    figures.add("marker_curves", tables["marker_curves"], survival_figures.median_splits, splits)
    if "grid" in tables:
        single, fused = tables["grid"].query("grid != 'fusion'"), tables["grid"].query("grid == 'fusion'")
        figures.add("filter_grid", single, panel_figures.filter_heatmaps)
        figures.add("fusion_grid", fused, panel_figures.fusion_grid)
