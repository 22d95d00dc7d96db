from pathlib import Path

from omistrat.settings import Vae
from omistrat.subtypes.ensemble import Ensemble
from omistrat.subtypes.ranking import rank_features
from omistrat.subtypes.row_space import RowSpace
from omistrat.workflow.steps.loading import scaled_layers


def run(
    matrices: dict[str, Path],
    zscores: dict[str, Path],
    spaces: dict[str, Path],
    members: list[Path],
    quality: Path,
    settings: Vae,
    ranking: Path,
    threads: int,
) -> None:
    layers = scaled_layers(matrices, zscores, quality)
    row_spaces = {name: RowSpace.load(path) for name, path in spaces.items()}
    rank_features(layers, row_spaces, Ensemble.load(members), settings, threads).to_parquet(ranking, index=False)
