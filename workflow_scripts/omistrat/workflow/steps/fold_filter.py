from pathlib import Path

import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.features import FeatureTable
from omistrat.data.matrix import Matrix
from omistrat.panels.fold_preprocessing import preprocess_in_splits
from omistrat.panels.splits import make_splits
from omistrat.settings import LayerFilter


def run(
    layer: str,
    matrix: Path,
    features: Path,
    clinical: Path,
    folds: Path,
    settings: LayerFilter,
    cap: int,
    preprocessing: Path,
    threads: int,
) -> None:
    known = Clinical.load(clinical)
    splits = make_splits(pd.read_parquet(folds), known)
    fitted = preprocess_in_splits(
        layer, Matrix.open(matrix), FeatureTable.open(features), known, splits, settings, cap, threads
    )
    frames = [fit.to_frame().assign(split=index) for index, fit in fitted.items()]
    pd.concat(frames or [pd.DataFrame({"split": []})]).to_parquet(preprocessing, index=False)
