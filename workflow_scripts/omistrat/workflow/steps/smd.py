from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from omistrat.data.tables import read_column, read_json, write_tsv
from omistrat.subtypes.feature_digest import FeatureDigest
from omistrat.subtypes.signature_tables import find_signatures
from omistrat.workflow.steps.loading import open_features, read_subtypes, scaled_layers

STATISTICS = pa.schema(
    {"subtype": "int8", "layer": pa.dictionary(pa.int16(), pa.string()), "feature": "string", "gene": "string"}
    | {"smd": "float32", "t": "float32", "q": "float64", "p": "float64"}
)


def run(
    matrices: dict[str, Path],
    zscores: dict[str, Path],
    masks: dict[str, Path],
    names: dict[str, Path],
    summaries: dict[str, Path],
    quality: Path,
    assignments: Path,
    kinds: dict[str, str],
    leading: Path,
    every_feature: Path,
    signatures: Path,
    statistics: Path,
    heatmap: Path,
    threads: int,
) -> None:
    layers = scaled_layers(matrices, zscores, quality)
    represents = {layer: read_column(path, "represents").to_numpy() for layer, path in masks.items()}
    features = open_features(names)
    digest = FeatureDigest(features, {layer: read_column(path, "status") for layer, path in masks.items()})
    with pq.ParquetWriter(statistics, STATISTICS) as file:

        def keep(table: pd.DataFrame) -> None:
            file.write(pa.Table.from_pandas(table, STATISTICS, nthreads=1))
            digest.add(table)

        found = find_signatures(layers, features, represents, read_subtypes(assignments), threads, keep)
    kept_out = {layer: read_json(path)["kept_out"] for layer, path in summaries.items()}
    digest.every_feature(kinds, kept_out).to_parquet(every_feature)
    write_tsv(digest.leading(), leading)
    write_tsv(found.table, signatures)
    write_tsv(found.heatmap, heatmap)
