from pathlib import Path

import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.tables import read_batches, read_tsv, stack_tables, write_tsv
from omistrat.panels import by_study
from omistrat.survival.across_studies import with_overall_hazard_ratios
from omistrat.workflow.steps.loading import open_features, open_matrices


def run(
    matrices: dict[str, Path],
    names: dict[str, Path],
    clinical: Path,
    left_out: Path,
    panel: Path,
    performance: Path,
    studies: Path,
    marker_studies: Path,
    validated: dict[str, Path] | None = None,
) -> None:
    chosen, concordance = read_tsv(panel), [left_out]
    markers = [
        by_study.markers_by_study(chosen, open_matrices(matrices), open_features(names), Clinical.load(clinical))
    ]
    if validated:
        concordance.append(validated["studies"])
        found = pd.read_parquet(validated["marker_studies"]).drop(columns="gene")
        markers.append(chosen[by_study.MARKER_KEYS].merge(found))
    write_tsv(by_study.with_summary_of_studies(read_batches(concordance), read_tsv(performance)), studies)
    write_tsv(with_overall_hazard_ratios(stack_tables(markers), by_study.MARKER_KEYS), marker_studies)
