"""The survival half's results in plain sentences."""

import re
from typing import Any

import pandas as pd

from omistrat.errors import counted
from omistrat.panels.claims import GAIN
from omistrat.panels.comparators import COMBINED_DIFFERENCE
from omistrat.panels.verdicts import COMPLETE_GAIN, LEAST_GAIN
from omistrat.report.findings import LEVEL, Finding, correcting_line
from omistrat.report.style import p_text
from omistrat.subtypes.wording import listed

_ANY_DEATH = re.compile(r"(?<![a-z])os(?![a-z])|overall|vital", re.IGNORECASE)


def may_have_competing_deaths(event: str | None) -> bool:
    """Unless the endpoint's name says that every death is an event."""
    return not _ANY_DEATH.search(event or "")


def with_interval(row: pd.Series, columns: list[str], sign: str = "") -> str:
    estimate, low, high = (f"{row[column]:{sign}.3f}" for column in columns)
    return f"{estimate} (95% interval {low} to {high})"


def model_findings(
    performance: pd.DataFrame, within_batches: pd.DataFrame, subject: str, covariates: list[str]
) -> list[Finding]:
    """`subject` is `panel` or `omics`. The last finding is the verdict."""
    required = within_batches[within_batches["is_required"].eq(True)]
    rows, name = performance.set_index("model"), {"panel": "The panel", "omics": "The model of all features"}[subject]
    if subject not in rows.index:
        return []
    alone, findings = rows.loc[subject], []
    if pd.isna(alone["c_index"]):
        detail = "No test fold holds a pair of patients that can be compared."
        return [Finding(f"{name} could not be scored.", detail, "warning")]
    if subject == "panel" or "clinical" not in rows.index:
        predicts, c_index = alone["predicts"], with_interval(alone, ["c_index", "ci_low", "ci_high"])
        headline = f"{name} alone {'predicts' if predicts else 'does not clearly predict'} survival."
        detail = f"Its C-index in held-out patients is {c_index}; chance is 0.5."
        if alone["ci_low"] > 0.5 and not predicts:
            failed = required[(required["model"] == subject) & ~(required["ci_low"] > 0.5)].iloc[0]
            headline = f"{name} alone does not clearly predict survival within “{failed['batch']}”."
            detail += _describe_batch(failed, ["c_index", "ci_low", "ci_high"])
        findings.append(Finding(headline, detail, "positive" if predicts else "null"))
    if f"clinical+{subject}" in rows.index:
        both, batches = rows.loc[f"clinical+{subject}"], required[required["model"] == f"clinical+{subject}"]
        findings.append(_on_gain(name, both, rows.loc["clinical"], batches, listed(covariates)))
    return findings


def _describe_batch(row: pd.Series, columns: list[str], sign: str = "") -> str:
    within = with_interval(row, columns, sign)
    return f" “{row['batch']}” is associated with the outcome, and among patients of one batch it is {within}."


def _on_gain(name: str, both: pd.Series, clinical: pd.Series, batches: pd.DataFrame, covariates: str) -> Finding:
    """`both` and `clinical` are rows of the performance, and `batches` the required rows of `within_batches`."""
    detail = f"The C-index goes from {clinical['c_index']:.3f} to {both['c_index']:.3f}, a change of "
    detail += f"{with_interval(both, GAIN, '+')}."
    if both["adds"]:
        within = (
            f" It also holds within {listed([f'“{batch}”' for batch in batches['batch']])}." if len(batches) else ""
        )
        return Finding(f"{name} adds to {covariates}.", detail + within, "positive")
    if both["gain_ci_high"] < 0:
        return Finding(f"{name} worsens {covariates}.", detail, "null")
    headline = f"{name} does not clearly add to {covariates}."
    failed_batches = batches[~(batches["gain_ci_low"] > 0)]
    if both["is_borderline"]:
        detail += " This is borderline: another random seed could give the other verdict."
    elif both["gain_ci_low"] > 0 and len(failed_batches):
        headline = f"{name} does not clearly add to {covariates} within “{failed_batches['batch'].iloc[0]}”."
        detail += _describe_batch(failed_batches.iloc[0], GAIN, "+")
    elif both["gain_ci_low"] > 0:
        headline = f"{name} helps, but may only fill in for missing values of {covariates}."
        if pd.notna(both["complete_gain"]):
            complete = with_interval(both, COMPLETE_GAIN, "+")
            detail += f" In the patients who lack none, it is {complete}."
    if pd.notna(both["events_needed"]):
        gain = max(both[["gain", "complete_gain"]].dropna().iloc[-1], LEAST_GAIN)
        detail += f" It would take about {both['events_needed']:,.0f} events to show a gain of {gain:.2f}."
    return Finding(headline, detail, "null")


def _word_difference(low: float, high: float) -> str:
    return "beats" if low > 0 else "is behind" if high < 0 else "does not clearly differ from"


def _on_comparator(row: pd.Series, covariates: list[str]) -> Finding:
    is_random = row["comparator"] == "random panels"
    name = "random panels of its size" if is_random else f"“{row['comparator']}”"
    if pd.isna(row["difference"]):
        return Finding(f"The panel could not be compared with {name}.", f"{row['note'].capitalize()}.", "warning")
    verdict = _word_difference(row["ci_low"], row["ci_high"])
    detail = f"Alone, the difference in C-index is {with_interval(row, ['difference', 'ci_low', 'ci_high'], '+')}."
    if not is_random:
        beside = f"it beside {listed(covariates)}" if covariates else "it"
        detail += f" The panel {'adds' if row['adds'] else 'does not clearly add'} to {beside}."
    if pd.notna(row[COMBINED_DIFFERENCE[0]]):
        detail += f" Covariates and panel together differ from it by {with_interval(row, COMBINED_DIFFERENCE, '+')}."
        combined = _word_difference(*row[COMBINED_DIFFERENCE[1:]])
        if combined != verdict:
            headline = f"The panel alone {verdict} {name}; with the covariates, it {combined} it."
            return Finding(headline, detail, "positive" if combined == "beats" else "null")
    if row["found"] < row["listed"]:
        detail += f" Only {row['found']:.0f} of its {row['listed']:.0f} features were found."
    return Finding(f"The panel {verdict} {name}.", detail, "positive" if verdict == "beats" else "null")


def panel_findings(
    tables: dict[str, pd.DataFrame], clinical: dict[str, Any], by_votes: bool, leaves_studies_out: bool
) -> list[Finding]:
    panel, performance, covariates = tables["panel"], tables["performance"], clinical["covariates"]
    within_batches = tables["within_batches"]
    *alone, verdict = model_findings(performance, within_batches, "panel", covariates)
    if leaves_studies_out:
        verdict = verdict._replace(detail=f"This is leave-one-study-out cross-validation. {verdict.detail}")
    findings = [*alone, verdict._replace(answers="panel")]
    findings += model_findings(performance, within_batches, "omics", covariates)
    if len(pairs := tables["duplicate_samples"]):
        detail = "Each pair shared a fold and a bootstrap unit. `panels/duplicate_samples.tsv` lists them."
        headline = f"{counted(len(pairs), 'pair')} of samples had duplicate or near-duplicate profiles."
        findings.append(Finding(headline, detail, "null"))
    if performance["c_index"].notna().any():
        findings += [_on_comparator(row, covariates) for _, row in tables["comparison"].iterrows()]
    for layer in sorted(set(tables["layers"]["layer"]) - set(tables["votes"]["layer"])):
        detail = "Each of its features has too few carriers to be a marker. See `min_carriers` under `filters`."
        findings.append(Finding(f"Layer “{layer}” had no candidate for the panel.", detail, "warning"))
    if by_votes and not panel["passed"].all():
        detail = f"Only {panel['passed'].sum()} of the panel's {len(panel)} did. The others are the next most voted."
        findings.append(Finding("Too few features passed the vote.", detail, "warning"))
    overall = performance.set_index("model")
    judged_model, limit, null = ("clinical+panel", "gain_ci_low", 0) if covariates else ("panel", "ci_low", 0.5)
    for _, row in within_batches[(within_batches["model"] == judged_model) & within_batches["is_required"]].iterrows():
        if overall.loc[judged_model, limit] > null >= row[limit]:
            detail = "The omics may only reflect that batch, or its patients may be too few to compare."
            headline = f"The panel's result is not clear once “{row['batch']}” is held fixed."
            findings.append(Finding(headline, detail + correcting_line([row["batch"]], clinical), "warning"))
    for model, p in overall["schoenfeld_p"].filter(["panel", "clinical+panel"]).items():
        if p < LEVEL / 2:
            detail = f"Schoenfeld {p_text(p)}. Read its AUC and calibration at each horizon."
            findings.append(Finding(f"The effect of the {model} risk changes over time.", detail, "warning"))
    interactions = tables["subgroups"].groupby("variable")["interaction_p"].first().dropna()
    for variable, p in interactions[interactions < LEVEL / max(len(interactions), 1)].items():
        detail = f"Test of interaction: {p_text(p)}. Confirm it in another study."
        findings.append(Finding(f"The panel's effect differs by “{variable}”.", detail, "warning"))
    return findings
