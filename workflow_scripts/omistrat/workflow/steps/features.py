from pathlib import Path

import pandas as pd

from omistrat.data.features import describe_features
from omistrat.data.matrix import Matrix


def run(
    matrix: Path,
    annotation: Path,
    layer: str,
    kinds: dict[str, str],
    features: Path,
    probe_map: Path | None = None,
    keep_features: Path | None = None,
    drop_features: Path | None = None,
    validation: dict[str, Path] | None = None,
) -> None:
    names, in_file = Matrix.open(matrix).features, pd.read_parquet(annotation)
    table = describe_features(names, probe_map, keep_features, drop_features, in_file, kinds[layer])
    if validation:  # these imports would slow every other run
        from omistrat.data.prediction.coverage import counterparts, only_measured
        from omistrat.workflow.steps.study_folders import open_study

        table = only_measured(layer, table, counterparts(layer, kinds, map(open_study, validation.values())))
    table.to_parquet(features)
