from pathlib import Path

from omistrat.data.clinical import Clinical
from omistrat.data.duplicate_samples import find_duplicate_samples, link_duplicates
from omistrat.data.tables import write_tsv
from omistrat.panels.splits import draw_folds, folds_table, make_splits, read_folds
from omistrat.workflow.steps.loading import open_matrices


def run(
    matrices: dict[str, Path],
    clinical: Path,
    kinds: dict[str, str],
    count: int,
    repeats: int,
    seed: int,
    folds: Path,
    table: Path,
    linked_clinical: Path,
    duplicates: Path,
    given: Path | None = None,
) -> None:
    """`linked_clinical` has duplicate samples in one group, for the later steps. `table` sizes their jobs."""
    records = Clinical.load(clinical)
    pairs = find_duplicate_samples(open_matrices(matrices), kinds, records)
    records = link_duplicates(records, pairs)
    assigned = read_folds(given, records) if given else draw_folds(records, count, repeats, seed)
    make_splits(assigned, records)  # refuses folds that leave nothing to train on, before any job depends on them
    assigned.rename(columns=str).to_parquet(folds)
    write_tsv(folds_table(assigned), table)
    records.save(linked_clinical)
    write_tsv(pairs, duplicates)
