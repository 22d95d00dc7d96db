from pathlib import Path

import pandas as pd

from omistrat.biology.of_subtypes import enrich_subtypes, enrichment_table
from omistrat.biology.resources import Resources
from omistrat.data.tables import write_tsv
from omistrat.settings import Biology
from omistrat.workflow.steps.loading import open_features, read_subtypes, scaled_layers


def run(
    statistics: Path,
    matrices: dict[str, Path],
    zscores: dict[str, Path],
    names: dict[str, Path],
    quality: Path,
    assignments: Path,
    kinds: dict[str, str],
    settings: Biology,
    seed: int,
    enrichment: Path,
    panel_terms: Path | None = None,
    resources: dict[str, Path] | None = None,
) -> None:
    def statistics_of(layer: str) -> pd.DataFrame:
        columns, rows = ["subtype", "gene", "t"], [("layer", "==", layer)]
        return pd.read_parquet(statistics, columns=columns, filters=rows, read_dictionary=["gene"])

    gene_sets = {key: path for key, path in (resources or {}).items() if key.startswith("gene_sets")}
    tables = [pd.read_parquet(panel_terms)] if panel_terms else []
    layers, libraries = scaled_layers(matrices, zscores, quality), Resources.read(gene_sets).gene_sets
    subtypes = read_subtypes(assignments)
    tables.append(
        enrich_subtypes(statistics_of, layers, open_features(names), kinds, subtypes, libraries, settings, seed)
    )
    write_tsv(enrichment_table(tables), enrichment)
