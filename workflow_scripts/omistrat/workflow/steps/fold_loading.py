"""Opening the files that the survival half's steps share."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.covariates import CovariateEncoder
from omistrat.data.preprocessing import Preprocessing
from omistrat.data.tables import read_batches
from omistrat.model.format import load_tree
from omistrat.model.structure import from_tree
from omistrat.panels.design import Designs
from omistrat.panels.recipe import RiskModels
from omistrat.panels.splits import Split, make_splits
from omistrat.panels.stages import BallotBox
from omistrat.workflow.steps.loading import open_matrices


def read_fold_preprocessing(path: Path) -> dict[int, Preprocessing]:
    return {split: Preprocessing.from_frame(rows) for split, rows in pd.read_parquet(path).groupby("split")}


def read_final_preprocessing(paths: Mapping[str, Path]) -> dict[str, Preprocessing]:
    """Return the final fit's, for each layer that has a feature in it."""
    by_layer = {layer: read_fold_preprocessing(path) for layer, path in paths.items()}
    return {layer: by_split[0] for layer, by_split in by_layer.items() if 0 in by_split}


def open_splits(
    matrices: Mapping[str, Path], preprocessing: Mapping[str, Path], clinical: Path, folds: Path
) -> tuple[list[Split], Designs]:
    known = Clinical.load(clinical)
    fitted = {layer: read_fold_preprocessing(path) for layer, path in preprocessing.items()}
    return make_splits(pd.read_parquet(folds), known), Designs(open_matrices(matrices), fitted, known)


def read_risk_models(folder: Path) -> tuple[RiskModels, CovariateEncoder]:
    tree, _ = load_tree(folder)
    return from_tree(RiskModels, tree["models"]), from_tree(CovariateEncoder, tree["encoder"])


def stored_ballots(paths: list[Path]) -> BallotBox:
    return lambda split, scheme: read_batches(paths, [("split", "==", split.index), ("scheme", "==", scheme)])
