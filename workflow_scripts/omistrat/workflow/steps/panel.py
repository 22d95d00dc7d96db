from pathlib import Path

from omistrat.panels.stages import score_folds
from omistrat.runtime.parallel import Workers
from omistrat.settings import Selection, Voting
from omistrat.workflow.steps.fold_loading import open_splits, stored_ballots


def run(
    matrices: dict[str, Path],
    preprocessing: dict[str, Path],
    clinical: Path,
    folds: Path,
    ballots: list[Path],
    voting: Voting,
    selection: Selection,
    seed: int,
    batch: int,
    batches: int,
    results: dict[str, Path],
) -> None:
    splits, designs = open_splits(matrices, preprocessing, clinical, folds)
    workers = Workers(job=batch, jobs=batches)
    found = score_folds(designs, splits[1:], stored_ballots(ballots), voting, selection, seed, workers)
    for part, table in found._asdict().items():
        table.to_parquet(results[part])
