from pathlib import Path

from omistrat.panels.grid_stage import score_grid
from omistrat.runtime.parallel import Workers
from omistrat.settings import Elimination, Selection, Voting
from omistrat.workflow.steps.fold_loading import open_splits, stored_ballots


def run(
    matrices: dict[str, Path],
    preprocessing: dict[str, Path],
    clinical: Path,
    folds: Path,
    ballots: list[Path],
    voting: Voting,
    selection: Selection,
    elimination: Elimination,
    seed: int,
    batch: int,
    batches: int,
    cells: Path,
    picks: Path,
) -> None:
    splits, designs = open_splits(matrices, preprocessing, clinical, folds)
    workers = Workers(job=batch, jobs=batches)
    scored, picked = score_grid(designs, splits, stored_ballots(ballots), voting, selection, elimination, seed, workers)
    scored.to_parquet(cells)
    picked.to_parquet(picks)
