from functools import partial
from pathlib import Path

import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.tables import read_batches, write_tsv
from omistrat.panels.extra_repeats import add_repeats_until_settled
from omistrat.panels.fold_preprocessing import build_designs
from omistrat.panels.splits import folds_table, leaves_studies_out
from omistrat.panels.stages import FoldResults
from omistrat.runtime.parallel import Workers
from omistrat.settings import LayerFilter, Selection, Voting
from omistrat.workflow.steps.loading import open_features, open_matrices


def run(
    results: dict[str, list[Path]],
    matrices: dict[str, Path],
    features: dict[str, Path],
    clinical: Path,
    folds: Path,
    filters: dict[str, LayerFilter],
    cap: int,
    fold_count: int,
    max_repeats: int,
    has_folds_file: bool,
    voting: Voting,
    selection: Selection,
    seed: int,
    all_results: dict[str, Path],
    all_folds: Path,
    table: Path,
    threads: int,
) -> None:
    """Joins the results of the `panel` jobs, and of any further repeats that the verdicts need."""
    records, assigned = Clinical.load(clinical), pd.read_parquet(folds)
    joined = FoldResults(**{part: read_batches(paths) for part, paths in results.items()})
    if not has_folds_file and not leaves_studies_out(records):
        build = partial(build_designs, open_matrices(matrices), open_features(features), filters, records, cap, threads)
        joined, assigned = add_repeats_until_settled(
            joined, assigned, records, build, fold_count, max_repeats, voting, selection, seed, Workers(threads)
        )
    for part, frame in joined._asdict().items():
        frame.to_parquet(all_results[part])
    assigned.rename(columns=str).to_parquet(all_folds)
    write_tsv(folds_table(assigned), table)
