from pathlib import Path

import pandas as pd

from omistrat.data.pooling import pool_studies, require_events
from omistrat.data.prediction.coverage import counterparts, only_measured
from omistrat.data.tables import write_json, write_tsv
from omistrat.workflow.steps.study_folders import MATCHED, SAMPLES, open_study


def run(
    studies: dict[str, Path],
    kinds: dict[str, str],
    needs_events: bool,
    table: Path,
    sheet: Path,
    matched: Path,
    overview: Path,
    duplicates: Path,
    matrices: dict[str, Path],
    summaries: dict[str, Path],
    features: dict[str, Path],
    validation: dict[str, Path] | None = None,
) -> None:
    pooled = pool_studies({name: open_study(folder) for name, folder in studies.items()}, True, kinds, matrices.get)
    if needs_events:
        require_events(pooled.clinical)
    others = [open_study(folder) for folder in (validation or {}).values()]
    for name, layer in pooled.layers.items():
        write_json(dict(layer.summary), summaries[name])
        only_measured(name, layer.features.to_frame(), counterparts(name, kinds, others)).to_parquet(features[name])
    pooled.clinical.save(table)
    write_tsv(pooled.overview, overview)
    write_tsv(pooled.copies.pairs, duplicates)
    ordered = sorted(studies.items())
    write_tsv(pd.concat(pooled.samples_of(name, pd.read_parquet(path / SAMPLES)) for name, path in ordered), sheet)
    pd.concat(pooled.patients_of(name, pd.read_parquet(path / MATCHED)) for name, path in ordered).to_parquet(matched)
