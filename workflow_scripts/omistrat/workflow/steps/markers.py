from pathlib import Path

import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.tables import write_tsv
from omistrat.panels.equation import baseline_table, batch_shift_table, equation_table
from omistrat.panels.marker_tables import name_fold_panels, tabulate_markers
from omistrat.panels.stages import FinalFit
from omistrat.settings import LayerFilter
from omistrat.workflow.steps.fold_loading import read_final_preprocessing, read_risk_models
from omistrat.workflow.steps.loading import open_features, open_matrices


def run(
    matrices: dict[str, Path],
    names: dict[str, Path],
    preprocessing: dict[str, Path],
    candidates: Path,
    models: Path,
    picks: Path,
    clinical: Path,
    kinds: dict[str, str],
    filters: dict[str, LayerFilter],
    horizons: list[float],
    votes: Path,
    panel: Path,
    fold_panels: Path,
    curves: Path,
    age_curves: Path,
    equation: Path,
    baseline: Path,
    batch_shifts: Path,
    described: Path,
) -> None:
    by_fold, features = pd.read_parquet(picks), open_features(names)
    final, known = FinalFit(pd.read_parquet(candidates), *read_risk_models(models)), Clinical.load(clinical)
    fitted = read_final_preprocessing(preprocessing)
    opened = open_matrices(matrices)
    tables = tabulate_markers(final.candidates, by_fold, opened, features, fitted, kinds, filters, known)
    write_tsv(equation_table(final, features), equation)
    write_tsv(baseline_table(final, known, horizons), baseline)
    write_tsv(batch_shift_table(final, features, fitted), batch_shifts)
    write_tsv(tables.panel, panel)
    write_tsv(tables.votes, votes)
    write_tsv(tables.marker_curves, curves)
    write_tsv(tables.age_curves, age_curves)
    write_tsv(name_fold_panels(by_fold, features), fold_panels)
    tables.candidates.to_parquet(described)
