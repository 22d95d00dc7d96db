from pathlib import Path

import pandas as pd

from omistrat.biology.of_panel import explain_panel, expressed_genes
from omistrat.biology.resources import Resources
from omistrat.catalog.kinds import KINDS
from omistrat.data.tables import read_column, write_tsv
from omistrat.settings import Biology


def run(
    candidates: Path,
    masks: dict[str, Path],
    names: dict[str, Path],
    kinds: dict[str, str],
    settings: Biology,
    terms: Path,
    targets: Path,
    diseases: Path,
    reach: Path,
    resources: dict[str, Path] | None = None,
) -> None:
    expressed = expressed_genes(
        (read_column(names[layer], "gene"), read_column(masks[layer], "detected"))
        for layer, kind in kinds.items()
        if KINDS[kind].shows_expressed_genes
    )
    found = explain_panel(pd.read_parquet(candidates), kinds, Resources.read(resources or {}), expressed, settings)
    write_tsv(found.mirna_targets, targets)
    write_tsv(found.mirna_diseases, diseases)
    found.terms.to_parquet(terms)
    found.reach.to_parquet(reach)
