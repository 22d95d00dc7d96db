"""Opening the files that several steps share."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq

from omistrat.data.features import FeatureTable
from omistrat.data.matrix import Matrix
from omistrat.data.preprocessing import Preprocessing, ScaledLayer
from omistrat.data.quality import Quality
from omistrat.data.tables import read_tsv


def open_matrices(paths: Mapping[str, Path]) -> dict[str, Matrix]:
    return {layer: Matrix.open(path) for layer, path in paths.items()}


def open_features(paths: Mapping[str, Path]) -> dict[str, FeatureTable]:
    return {layer: FeatureTable.open(path) for layer, path in paths.items()}


def scaled_layers(matrices: Mapping[str, Path], zscores: Mapping[str, Path], quality: Path) -> dict[str, ScaledLayer]:
    verdicts = Quality.load(quality)
    return {
        layer: verdicts.scaled(layer, matrix, Preprocessing.from_frame(pd.read_parquet(zscores[layer])))
        for layer, matrix in open_matrices(matrices).items()
    }


def read_subtypes(assignments: Path) -> pd.Series:
    return read_tsv(assignments).set_index("patient")["subtype"]


def read_top_of_ranking(ranking: Path, layers: Iterable[str], count: int) -> pd.DataFrame:
    return pd.concat(pq.read_table(ranking, filters=[("layer", "==", layer)])[:count].to_pandas() for layer in layers)
