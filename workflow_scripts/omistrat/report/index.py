"""The page that compares the cohorts."""

from pathlib import Path
from typing import Any

import pandas as pd

from omistrat.biology.overlap import MAP_TERMS
from omistrat.report import comparison_figures as draw
from omistrat.report.page import Gallery, render
from omistrat.report.style import short
from omistrat.report.survival_figures import median_splits


def write_index(
    cohorts: pd.DataFrame,
    unfinished: list[str],
    tables: dict[str, pd.DataFrame],
    page: Path,
    folder: Path,
) -> None:
    figures, filled = Gallery(), {name: table for name, table in tables.items() if len(table)}
    if "performance" in filled:
        figures.add("performance", filled["performance"], draw.concordance_by_cohort)
    for name, label in {
        "upset_features": "Panel features",
        "upset_targets": "Target genes",
        "upset_terms": "Terms",
    }.items():
        if name in filled:
            figures.add(name, filled[name], draw.upset, filled[name], label)
    if "term_dots" in filled:
        figures.add("term_dots", filled["term_dots"], draw.term_dots)
    if "target_diseases" in filled:
        leading = filled["target_diseases"].head(MAP_TERMS)
        figures.add("disease_map", leading, draw.enrichment_map, leading, tables["target_disease_links"])
    if "mirna_diseases" in filled:
        figures.add("mirna_diseases", filled["mirna_diseases"], draw.mirna_disease_network)
    if (curves := filled.get("shared_marker_curves")) is not None:
        groups = curves.groupby(["item", "cohort", "layer", "feature"])
        splits = [
            (f"{short(item.partition(': ')[2], 22)} in {cohort}", marker) for (item, cohort, *_), marker in groups
        ]
        figures.add("shared_marker_curves", curves, median_splits, splits)
    context: dict[str, Any] = {"unfinished": unfinished, "compared": len(tables) > 1}
    render(
        "index.html",
        page,
        title="All cohorts",
        tables=filled | ({"cohorts": cohorts} if len(cohorts) else {}),
        figures=figures.drawn(folder),
        **context,
    )
