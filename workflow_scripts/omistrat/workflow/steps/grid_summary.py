from pathlib import Path

from omistrat.data.clinical import Clinical
from omistrat.data.features import with_names
from omistrat.data.tables import read_batches, write_tsv
from omistrat.panels.evaluation import grid_table
from omistrat.workflow.steps.loading import open_features


def run(
    cells: list[Path], picks: list[Path], clinical: Path, names: dict[str, Path], seed: int, grid: Path, panels: Path
) -> None:
    write_tsv(grid_table(read_batches(cells), Clinical.load(clinical).y(), seed), grid)
    named = with_names(read_batches(picks), open_features(names))
    write_tsv(named[["layers", "selection", "layer", "feature", "gene"]], panels)
