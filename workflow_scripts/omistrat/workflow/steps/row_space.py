from pathlib import Path

from omistrat.subtypes.row_space import RowSpace
from omistrat.workflow.steps.loading import scaled_layers


def run(layer: str, matrix: Path, zscore: Path, quality: Path, space: Path, threads: int) -> None:
    RowSpace.of(scaled_layers({layer: matrix}, {layer: zscore}, quality)[layer], threads).save(space)
