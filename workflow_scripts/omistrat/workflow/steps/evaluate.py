from pathlib import Path

import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.tables import write_tsv
from omistrat.panels.by_study import left_out_studies
from omistrat.panels.comparators import compare_panel
from omistrat.panels.performance import measure_performance
from omistrat.panels.signatures import find_signature
from omistrat.panels.splits import leaves_studies_out
from omistrat.panels.stages import FoldResults
from omistrat.panels.verdicts import Conditions, estimate_seed_sd
from omistrat.workflow.steps.loading import open_features, open_matrices


def run(
    results: dict[str, Path],
    matrices: dict[str, Path],
    names: dict[str, Path],
    clinical: Path,
    folds: Path,
    kinds: dict[str, str],
    horizons: list[float],
    has_folds_file: bool,
    seed: int,
    tables: dict[str, Path],
    left_out: Path,
    signatures: dict[str, Path] | None = None,
) -> None:
    records, fold_results = (
        Clinical.load(clinical),
        FoldResults(**{part: pd.read_parquet(results[part]) for part in results}),
    )
    published = {
        name: find_signature(path, open_matrices(matrices), open_features(names), kinds)
        for name, path in (signatures or {}).items()
    }
    assigned, conditions = pd.read_parquet(folds), Conditions.from_clinical(records)
    seed_sd = estimate_seed_sd(assigned.shape[1], not has_folds_file and not leaves_studies_out(records))
    performance = measure_performance(fold_results, records, assigned, conditions, seed_sd, horizons, seed)
    comparison = compare_panel(fold_results.rivals, published, records, conditions, seed_sd, seed)
    for name, table in (performance._asdict() | {"comparison": comparison}).items():
        write_tsv(table, tables[name])
    left_out_studies(fold_results.risks, fold_results.rivals, published, records, seed).to_parquet(left_out)
