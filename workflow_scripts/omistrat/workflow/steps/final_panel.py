from pathlib import Path

from omistrat.model.format import save_tree
from omistrat.model.structure import to_tree
from omistrat.panels.stages import fit_final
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
    candidates: Path,
    models: Path,
) -> None:
    splits, designs = open_splits(matrices, preprocessing, clinical, folds)
    final = fit_final(designs, splits[0], stored_ballots(ballots), voting, selection, seed)
    final.candidates.to_parquet(candidates)
    save_tree({"models": to_tree(final.models), "encoder": to_tree(final.encoder)}, models)
