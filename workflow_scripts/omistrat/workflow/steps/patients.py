from pathlib import Path

import pandas as pd

from omistrat.data.accounting import feature_counts, patient_accounts
from omistrat.data.clinical import Clinical
from omistrat.data.quality import Quality
from omistrat.data.tables import read_column, read_json, write_tsv


def run(
    matched: Path,
    clinical: Path,
    quality: Path,
    masks: dict[str, Path],
    names: dict[str, Path],
    summaries: dict[str, Path],
    patients: Path,
    layers: Path,
    folds: Path | None = None,
) -> None:
    verdicts = Quality.load(quality)
    scored = None if folds is None else pd.read_parquet(folds).notna().any(axis=1)
    write_tsv(patient_accounts(pd.read_parquet(matched), Clinical.load(clinical), verdicts, scored), patients)
    rows = [
        {"layer": layer, "patients": verdicts.usable(layer).sum()}
        | feature_counts(read_json(summaries[layer]), read_column(mask, "status"), read_column(names[layer], "gene"))
        for layer, mask in masks.items()
    ]
    write_tsv(pd.DataFrame(rows), layers)
