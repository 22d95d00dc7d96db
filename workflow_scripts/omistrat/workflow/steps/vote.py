from pathlib import Path

from omistrat.panels.stages import vote
from omistrat.runtime.parallel import Workers
from omistrat.settings import Voting
from omistrat.workflow.steps.fold_loading import open_splits


def run(
    matrices: dict[str, Path],
    preprocessing: dict[str, Path],
    clinical: Path,
    folds: Path,
    settings: Voting,
    schemes: list[str],
    seed: int,
    batch: int,
    batches: int,
    ballots: Path,
) -> None:
    splits, designs = open_splits(matrices, preprocessing, clinical, folds)
    vote(designs, splits, schemes, settings, seed, Workers(job=batch, jobs=batches)).to_parquet(ballots, index=False)
