"""The results in plain sentences. A null result is said as plainly as a positive one."""

import json
from typing import Any, NamedTuple

import pandas as pd

from omistrat.data.identifiers import is_from_barcodes
from omistrat.report.style import p_text
from omistrat.subtypes.wording import in_words, listed

LEVEL = 0.05


class Finding(NamedTuple):
    headline: str
    detail: str
    tone: str
    """`positive`, `null` or `warning`."""
    answers: str = ""
    """The main question that it answers, if any: `subtypes`, `panel` or `elsewhere`."""


class Findings(NamedTuple):
    answers: list[Finding]
    worries: list[Finding]
    others: list[Finding]

    @classmethod
    def of(cls, found: list[Finding]) -> Findings:
        rest = [finding for finding in found if not finding.answers]
        worries = [finding for finding in rest if finding.tone == "warning"]
        return cls([one for one in found if one.answers], worries, [one for one in rest if one not in worries])


def _on_boundaries(summary: dict[str, Any], boundaries: pd.DataFrame) -> list[Finding]:
    k, sentence = summary["k"], f"{in_words(summary['groups']).capitalize()}."
    count = f"At your k = {k}, the" if summary["k_chosen_by"] == "user" else f"The {k}"
    detail = f"{count} subtypes hold {listed(summary['sizes'])} patients"
    detail += f", and their stability is {summary['stability']:.2f} out of 1."
    if summary["supported"]:
        widest = boundaries.loc[boundaries["separation"].idxmax()] if boundaries["separation"].notna().any() else None
        made_of = (
            f" The widest gap lies in {widest['layers'].replace(';', ',')}."
            if widest is not None and widest["layers"]
            else ""
        )
        findings = [
            Finding(sentence, f"Held-out patients thin out at each gap. {detail}{made_of}", "positive", "subtypes")
        ]
    else:
        advice = "They are parts of one continuum: you can describe and use them, but not call them distinct."
        findings = [
            Finding(f"No gap was found: {sentence[0].lower()}{sentence[1:]}", f"{advice} {detail}", "null", "subtypes")
        ]
    if len(unstable := boundaries[boundaries["verdict"] == "unstable"]):
        pairs = [f"{first} | {second}" for first, second in unstable[["subtype_a", "subtype_b"]].to_numpy()]
        headline = (
            f"The cut {pairs[0]} does"
            if len(pairs) == 1
            else f"The cuts {listed(pairs[:8])}{' and others' * (len(pairs) > 8)} do"
        )
        findings.append(
            Finding(
                f"{headline} not repeat.",
                "Other patients would be cut elsewhere, so draw nothing from the difference.",
                "warning",
            )
        )
    if summary["k_is_max_k"]:
        findings.append(
            Finding(f"{k} was the largest k tried.", "There may be more subtypes. Raise `subtypes.max_k`.", "warning")
        )
    return findings


def correcting_line(followed: list[str], clinical: dict[str, Any]) -> str:
    """The setting for those of these variables that are batches and not yet corrected, as a further sentence."""
    batches = (
        name for name in followed if name in clinical["batch"] or is_from_barcodes(name) or name.endswith("_batch")
    )
    new = [name for name in batches if name not in clinical["correct_for"]]
    line = json.dumps([*clinical["correct_for"], *new], ensure_ascii=False)
    return f" To correct that, put `correct_for: {line}` under `clinical`." if new else ""


def subtype_findings(summary: dict[str, Any], boundaries: pd.DataFrame, clinical: dict[str, Any]) -> list[Finding]:
    findings = _on_boundaries(summary, boundaries)
    if summary["follows"]:
        detail = "Part of the split may be technical and not biological. See the table of associations."
        detail += correcting_line(summary["follows"], clinical)
        findings.append(
            Finding(f"The subtypes follow {listed([f'“{name}”' for name in summary['follows']])}.", detail, "warning")
        )
    p = summary["logrank_p"]
    if p is None:
        findings.append(Finding("Survival could not be compared.", "Too few patients had the event.", "null"))
    else:
        headline = (
            "The subtypes differ in survival." if p < LEVEL else "The subtypes show no clear difference in survival."
        )
        detail = f"Log-rank {p_text(p)}. "
        detail += "Outcomes played no part in forming them."
        findings.append(Finding(headline, detail, "positive" if p < LEVEL else "null"))
    return findings
