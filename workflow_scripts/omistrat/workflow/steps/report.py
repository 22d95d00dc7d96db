import shutil
from pathlib import Path

import pandas as pd

from omistrat.data.tables import read_json, read_tsv
from omistrat.report.cohort import write_cohort_report


def run(
    cohort: str,
    tables: dict[str, Path],
    features: Path,
    summary: Path,
    provenance: Path,
    page: Path,
    figures: Path,
    for_snakemake: Path,
    threads: int,
) -> None:
    """`snakemake --report` needs a folder of its own, which it may empty. Users keep things in `figures`."""
    results = {name: read_tsv(path) for name, path in tables.items()} | {"features": pd.read_parquet(features)}
    write_cohort_report(cohort, results, read_json(summary), read_json(provenance), page, figures, threads)
    shutil.copytree(figures, for_snakemake, ignore=shutil.ignore_patterns("*.tsv"))
