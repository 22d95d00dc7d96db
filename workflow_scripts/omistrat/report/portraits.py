"""All that the tables say of one subtype, gathered for its portrait."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from omistrat.catalog.kinds import holds_mirnas, holds_mutations
from omistrat.report.findings import LEVEL
from omistrat.report.style import YEAR, feature_labels
from omistrat.subtypes.wording import listed

TRAIT_LEVEL, TRAIT_POINTS, MOST_LISTED = 0.01, 10, 5
# Outcomes, and what is only technical.
NO_TRAIT = r"event|time to event or censoring \(days\)|has .*|source_site|.*_tcga_plate"
VERDICTS = {
    "distinct": "A gap parts it from",
    "graded": "It shades into",
    "unstable": "Its cut does not repeat against",
}


class Portrait(NamedTuple):
    subtype: int
    patients: int
    share: float
    lines: dict[str, list[str]]
    """By heading."""


def portraits(
    tables: dict[str, pd.DataFrame], summary: dict[str, Any], untested_layers: dict[str, str]
) -> Iterator[Portrait]:
    """`untested_layers` is from `explain_untested_layers`."""
    for subtype, size in enumerate(summary["sizes"], 1):
        lines = {
            "How distinct": _borders(tables["boundaries"], subtype),
            "Survival": _survival(tables["prognosis"], subtype),
            "Clinical traits": _traits(tables["characteristics"], tables["associations"], subtype),
            "Features": _features(tables["leading"], subtype),
        }
        if "mutations" in tables:
            lines["Mutations"] = _mutations(tables["mutations"], subtype)
        terms = tables["enrichment"][tables["enrichment"]["query"] == f"subtype {subtype}"]
        if len(terms) or untested_layers:
            lines["Pathways"] = _pathways(terms, untested_layers)
        if "replication" in tables:
            tests = tables["replication"][tables["replication"]["subtype"] == subtype]
            lines["Other studies"] = iter([f"It replicates in {tests['replicates'].sum()} of {len(tests)}."])
        yield Portrait(
            subtype, size, size / sum(summary["sizes"]), {name: list(found) for name, found in lines.items()}
        )


def _borders(boundaries: pd.DataFrame, subtype: int) -> Iterator[str]:
    own = boundaries[(boundaries["subtype_a"] == subtype) | (boundaries["subtype_b"] == subtype)]
    for verdict, others in (own["subtype_a"] + own["subtype_b"] - subtype).groupby(own["verdict"]):
        yield f"{VERDICTS[verdict]} {listed(others.tolist())}."


def _survival(prognosis: pd.DataFrame, subtype: int) -> Iterator[str]:
    for row in prognosis[prognosis["subtype"] == subtype].itertuples():
        median = row.median_note if pd.isna(row.median_days) else f"{row.median_days / YEAR:.1f} years"
        yield f"{row.events} events in {row.patients} patients with follow-up; median survival {median}."
        if pd.notna(row.hazard_ratio):
            interval = f"95% interval {row.ci_low:.2f} to {row.ci_high:.2f}"
            yield f"Hazard ratio against the rest {row.hazard_ratio:.2f} ({interval})."


def _traits(characteristics: pd.DataFrame, associations: pd.DataFrame, subtype: int) -> Iterator[str]:
    differing = associations[(associations["p"] < TRAIT_LEVEL) & ~associations["variable"].str.fullmatch(NO_TRAIT)]
    for variable in differing.sort_values("effect", ascending=False)["variable"]:
        rows = characteristics[(characteristics["variable"] == variable) & (characteristics["level"] != "unknown")]
        for level, own, everyone in rows[["level", f"subtype {subtype}", "all"]].to_numpy():
            if level != "median (quartiles)":
                percent, usual = (int(re.split("[(%]", cell)[1]) for cell in (own, everyone))
                if percent >= usual + TRAIT_POINTS:
                    yield f"{variable} {level}: {percent}%, against {usual}% in all."
            elif own and (median := own.split()[0]) != (overall := everyone.split()[0]):
                yield f"{variable}: median {median}, against {overall} in all."


def _features(leading: pd.DataFrame, subtype: int) -> Iterator[str]:
    for (layer, direction), rows in leading[leading["subtype"] == subtype].groupby(["layer", "direction"], sort=False):
        yield f"{direction.capitalize()} in {layer}: {', '.join(feature_labels(rows, whole=True))}."


def _mutations(tests: pd.DataFrame, subtype: int) -> Iterator[str]:
    clear = tests[(tests["subtype"] == subtype) & (tests["q"] < LEVEL)].sort_values("q", kind="stable")
    for word, rows in {"More": clear[clear["odds_ratio"] > 1], "Less": clear[clear["odds_ratio"] < 1]}.items():
        if len(rows):
            genes = (f"{row.gene} (odds ratio {_ratio(row.odds_ratio)})" for row in rows[:MOST_LISTED].itertuples())
            yield f"{word} often: {', '.join(genes)}."


def _ratio(odds_ratio: float) -> str:
    return "over 99" if odds_ratio > 99 else "under 0.01" if odds_ratio < 0.01 else f"{odds_ratio:.2g}"


def explain_untested_layers(
    tables: dict[str, pd.DataFrame], config: dict[str, Any], annotation: dict[str, bool]
) -> dict[str, str]:
    """Return the reason for each layer in which no gene set was tested. Empty without a library of gene sets."""
    if not any(is_present for key, is_present in annotation.items() if key.startswith("gene_sets")):
        return {}
    terms, biology = tables["enrichment"], config["biology"]
    tested = set(terms["layer"][terms["query"] != "panel"])
    unnamed_fractions = tables["layers"].set_index("layer")["share_unnamed"]
    reasons = {}
    for layer, kind in config["kinds"].items():
        if layer in tested:
            continue
        if holds_mirnas(kind) or holds_mutations(kind):
            reasons[layer] = f"gene sets are not tested in a layer of kind {kind}"
        elif unnamed_fractions[layer] > 0.5:
            reasons[layer] = "most of its features have no gene name; give it a probe_map"
        else:
            sizes = f"{biology['min_set_size']} to {biology['max_set_size']}"
            reasons[layer] = (
                f"no gene set holds {sizes} of its names; if they are not gene symbols, give it a probe_map"
            )
    return reasons


def _pathways(terms: pd.DataFrame, untested_layers: dict[str, str]) -> Iterator[str]:
    clear = terms[terms["q"] < LEVEL]
    if len(terms) and clear.empty:
        yield f"No gene set is enriched in {listed(sorted(set(terms['layer'])))}."
    for word, rows in {"Up": clear[clear["nes"] > 0], "Down": clear[clear["nes"] < 0]}.items():
        if len(rows := rows.drop_duplicates("term")[:3]):
            yield f"{word}: {'; '.join(rows['term'] + ' (' + rows['layer'] + ')')}."
    for layer, reason in untested_layers.items():
        yield f"Not tested in {layer}: {reason}."
