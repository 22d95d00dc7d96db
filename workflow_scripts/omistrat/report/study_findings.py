"""What batches and other studies say of the results, in plain sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from omistrat.config.files import ALL_STUDIES
from omistrat.data.prediction.inputs import MIN_OVERLAP
from omistrat.errors import counted
from omistrat.panels.claims import GAIN
from omistrat.report.findings import Finding
from omistrat.report.panel_findings import model_findings, with_interval
from omistrat.subtypes.replication import UNCONFIRMED
from omistrat.subtypes.wording import listed
from omistrat.survival.across_studies import LEFT_OUT

Tables = dict[str, pd.DataFrame]
MOST_NAMES = 6


def _some(names: pd.Series | list[str]) -> str:
    names = list(dict.fromkeys(names))
    return listed(
        names if len(names) <= MOST_NAMES else [*names[: MOST_NAMES - 1], f"{len(names) - MOST_NAMES + 1} more"]
    )


def study_findings(tables: Tables, config: dict[str, Any], covariates: list[str]) -> list[Finding]:
    findings: list[Finding] = []
    if "replication" in tables:
        findings += [
            _on_all_replication(tables["replication"]),
            *_on_replication(tables["replication"], list(config["studies"])),
        ]
    else:
        advice = "Results often fail to carry over. List a study under `validation` to find out."
        findings.append(Finding("Nothing here has been tested in another study.", advice, "null", "elsewhere"))
    if len(tables.get("studies", ())):
        findings += _on_left_out_studies(tables["studies"])
    if len(tables.get("validation_performance", ())):
        findings.append(_on_external_validation(tables, covariates))
    if "validation_overview" in tables:
        findings += _on_coverage(tables["validation_coverage"], config["match_validation_features"])
        findings += _on_scales(tables["validation_overview"], has_panel="panel" in tables)
    overviews = [tables[name] for name in ("data_studies", "validation_overview") if name in tables]
    if overviews:
        findings += _on_copies(pd.concat(overviews).drop_duplicates("study"))
    if "batches" in tables:
        findings += _on_batches(tables["batches"])
    return findings


def _on_all_replication(tests: pd.DataFrame) -> Finding:
    held = tests.groupby("study", sort=False)["replicates"].all()
    if held.all():
        return Finding(f"Every subtype replicates in {_some(held.index.tolist())}.", "", "positive", "elsewhere")
    counts = [f"subtype {subtype} in {rows['replicates'].sum()}" for subtype, rows in tests.groupby("subtype")]
    headline = (
        "The subtypes replicate only in part." if tests["replicates"].any() else "No subtype is shown to replicate."
    )
    detail = f"Of {len(held)} {'study' if len(held) == 1 else 'studies'}, they do: {listed(counts)}." * bool(
        tests["replicates"].any()
    )
    return Finding(headline, f"{detail} The further findings say why.".strip(), "null", "elsewhere")


def on_replication_in(study: str, tests: pd.DataFrame) -> Finding:
    """For a study outside training."""
    held, failed = tests[tests["replicates"]], tests[~tests["replicates"]]
    reasons = [
        f"For {'subtype' + 's' * (len(rows) > 1)} {listed(rows['subtype'].tolist())}, {note}."
        for note, rows in failed.groupby("note")
    ]
    if failed.empty:
        return Finding(f"Every subtype replicates in {study}.", "", "positive")
    if (failed["note"] == UNCONFIRMED).any():
        reasons.append("Overall the study agrees too little: its platform is noisy, or its disease another.")
    if held.empty:
        return Finding(f"No subtype is shown to replicate in {study}.", " ".join(reasons), "null")
    names = listed(held["subtype"].tolist())
    headline = f"Subtype {names} replicates" if len(held) == 1 else f"Subtypes {names} replicate"
    return Finding(f"{headline} in {study}.", " ".join(reasons), "null")


def _on_replication(tests: pd.DataFrame, pooled: list[str]) -> Iterator[Finding]:
    inside = tests[tests["study"].isin(pooled)]
    if len(inside):
        count, failed = inside["study"].nunique(), inside[~inside["replicates"]]
        if len(failed):
            misses = (
                f"Subtype {subtype} fails in {_some(rows['study'])}." for subtype, rows in failed.groupby("subtype")
            )
            counts = [f"{subtype} in {rows['replicates'].sum()}" for subtype, rows in inside.groupby("subtype")]
            caveat = "Scaling assumes that all studies hold one mix of tumours, and shifts the calls where they do not."
            yield Finding(
                f"Of the {count} pooled studies, the subtypes replicate: {listed(counts)}.",
                " ".join([*misses, caveat]),
                "null",
            )
        empty = inside.groupby("study")["replicates"].any().loc[lambda some: ~some].index
        if len(empty):
            detail = (
                "Such a study may hold only one kind of tumour. Study and subtype are then confounded: scaling moves "
                "its patients to the middle, and their subtypes mean nothing. Or it is noisy, or of another disease. "
                "Look into it, and run again without it."
            )
            yield Finding(f"No subtype replicates in {_some(list(empty))}.", detail, "warning")
    for study, rows in tests[~tests["study"].isin(pooled)].groupby("study", sort=False):
        if not rows["replicates"].all():
            yield on_replication_in(study, rows)


def _on_left_out_studies(table: pd.DataFrame) -> Iterator[Finding]:
    """How the cross-validation's C-index varies between studies. Its verdict is among the panel's own findings."""
    rows = table[(table["model"] == "panel") & (table["role"] == LEFT_OUT)].dropna(subset="c_index")
    if len(rows):
        headline = (
            f"In leave-one-study-out cross-validation, the panel alone has a C-index of {rows['c_index'].min():.2f}"
        )
        detail = (
            f"It is clearly above chance in {(rows['ci_low'] > 0.5).sum()} of {len(rows)} studies. Each was scored by "
            "a panel that the others chose. The final panel was trained on all, so this is not external validation."
        )
        yield Finding(f"{headline} to {rows['c_index'].max():.2f}.", detail, "null")


def _on_external_validation(tables: Tables, covariates: list[str]) -> Finding:
    """The verdict rests on the gain over the covariates, wherever a validation study records any."""
    performance, within_batches = tables["validation_performance"], tables["validation_within_batches"]
    with_covariates = performance[performance["model"] == "clinical+panel"]
    rows = with_covariates if len(with_covariates) else performance[performance["model"] == "panel"]
    if rows.empty:
        return Finding("The panel could not be scored in any validation study.", "", "null", "elsewhere")
    if len(rows) > 1:
        finding = _on_several_validations(rows, tables["studies"], covariates)
    else:
        study = rows["study"].iloc[0]
        performance, within_batches = (table[table["study"] == study] for table in (performance, within_batches))
        finding = model_findings(performance, within_batches, "panel", covariates)[-1]
        finding = finding._replace(headline=f"In external validation in {study}, t{finding.headline[1:]}")
    if covariates and with_covariates.empty:
        caveat = f" Whether it adds to {listed(covariates)} is not tested, because no validation study lists them."
        finding = finding._replace(detail=finding.detail + caveat, tone="null")
    return finding._replace(answers="elsewhere")


def _on_several_validations(rows: pd.DataFrame, studies: pd.DataFrame, covariates: list[str]) -> Finding:
    """`rows` are the studies' performance of `clinical+panel`, or else of `panel`."""
    if rows["model"].iloc[0] == "panel":
        holds = rows["predicts"].all()
        verdict = "predicts survival" if holds else "does not clearly predict survival in all"
        detail = f"Its C-index is {_some([f'{row.c_index:.2f} in {row.study}' for row in rows.itertuples()])}."
        detail += f" It is clearly above chance in {rows['predicts'].sum()} of them."
    else:
        summary = studies[(studies["study"] == ALL_STUDIES) & (studies["model"] == "clinical+panel")].iloc[0]
        # The summary of two studies is very wide; and a summary cannot show a gain to be more than a missing stage.
        is_confounded = (rows["gain_ci_low"] > 0) & ~rows["adds"] & ~rows["is_borderline"]
        holds = rows["adds"].all() or (summary["gain_ci_low"] > 0 and not is_confounded.any())
        worsens = summary["gain_ci_high"] < 0 or (rows["gain_ci_high"] < 0).all()
        verdict = f"{'adds to' if holds else 'worsens' if worsens else 'does not clearly add to'} {listed(covariates)}"
        detail = f"The random-effects summary of its gain in C-index is {with_interval(summary, GAIN, '+')}."
        detail += f" It adds in {rows['adds'].sum()} of them."
    headline = f"In external validation in {len(rows)} studies, the panel {verdict}."
    return Finding(headline, detail, "positive" if holds else "null")


def _on_scales(overview: pd.DataFrame, has_panel: bool) -> Iterator[Finding]:
    for row in overview.itertuples():
        if row.standardised and has_panel:
            detail = (
                f"Reason: {row.scale_reason}. Z-scoring erases its case mix, so only discrimination is reported: no "
                "calibration, risk groups or net benefit."
            )
            yield Finding(f"{row.study} was z-scored by its own values.", detail, "null")
        elif not row.standardised and row.out_of_distribution > 0:
            headline = (
                f"{row.out_of_distribution:.0f} of the {row.patients} patients of {row.study} are out of distribution."
            )
            yield Finding(headline, "They were scored here, but `predict` would withhold their results.", "null")


def _on_coverage(coverage: pd.DataFrame, matched: bool) -> Iterator[Finding]:
    for study, rows in coverage.groupby("study", sort=False):
        # A whole layer that the study lacks is no fault while the panel can do without it.
        lacks_layer = rows.groupby("layer")["found"].transform("sum") == 0
        panel = rows[rows["use"] == "panel"]
        harmless = lacks_layer & (~lacks_layer).any() & (panel["found"].sum() >= MIN_OVERLAP * panel["needed"].sum())
        low = rows[(rows["coverage"] < MIN_OVERLAP) & ~harmless]
        if len(low := low[~low.assign(use=low["use"] == "panel").duplicated(["layer", "use"])]):
            counts = (
                f"{row.found:,} of {row.needed:,} {row.layer} {'markers' if row.use == 'panel' else 'features'}"
                for row in low.itertuples()
            )
            advice = "" if matched else "To train on what it measures, set `match_validation_features: true`. "
            advice += "If its IDs differ, give it a `probe_map`."
            yield Finding(
                f"{study} measures too little of the model.", f"It has {listed(list(counts))}. {advice}", "warning"
            )


def _on_copies(studies: pd.DataFrame) -> Iterator[Finding]:
    if len(copies := studies[studies["copies"] > 0]):
        counts = [f"{row.copies} from {row.study}" for row in copies.itertuples()]
        detail = f"Each was kept once, and left out again: {_some(counts)}. The pairs are in `duplicates.tsv`."
        yield Finding(f"{counted(copies['copies'].sum(), 'tumour')} turned up in two studies.", detail, "warning")
    if len(unchecked := studies["study"][~studies["copies_sought"]]):
        detail = (
            "That needs 30 shared features of a layer such as expression. Shared patients would flatter every figure."
        )
        yield Finding(f"Copies of tumours could not be sought in {_some(unchecked)}.", detail, "warning")


def _on_batches(batches: pd.DataFrame) -> Iterator[Finding]:
    for (column, study), rows in batches.fillna({"within_study": "", "tied_to": ""}).groupby(
        ["batch", "within_study"], sort=False
    ):
        name, corrected = f"“{column}”" + (f" in {study}" if study else ""), rows[rows["corrected"]]
        is_study = column == "study" and not study
        if (ties := rows["tied_to"].iloc[0]) and (len(corrected) or not is_study):
            detail = (
                "Correction cannot tell them apart. With it, true differences are removed too; without it, any "
                "difference may be technical. Only samples that are spread over the batches can settle that."
            )
            yield Finding(f"{name} is confounded with {listed(ties.split('; '))}.", detail, "warning")
        if is_study:
            continue
        shares = [f"{row.before:.1%} of {row.layer}, and now {row.after:.1%}" for row in corrected.itertuples()]
        if shares:
            yield Finding(f"{name} was corrected.", f"It explained {'; '.join(shares)}.", "null")
        else:
            yield Finding(f"{name} was not corrected.", "It shows in no continuous layer.", "null")
