from pathlib import Path

from omistrat.data.clinical import Clinical
from omistrat.data.tables import write_tsv
from omistrat.runtime.parallel import Workers
from omistrat.settings import Vae
from omistrat.subtypes.comparison import run_ablation
from omistrat.subtypes.row_space import RowSpace
from omistrat.workflow.steps.loading import read_subtypes


def run(
    spaces: dict[str, Path],
    graph: Path,
    assignments: Path,
    clinical: Path,
    vae: Vae,
    method: str,
    seed: int,
    scores: Path,
    labels: Path,
    concordance: Path,
) -> None:
    layers, subtypes = {name: RowSpace.load(path) for name, path in spaces.items()}, read_subtypes(assignments)
    found = run_ablation(layers, RowSpace.load(graph), subtypes, Clinical.load(clinical), vae, method, seed, Workers())
    write_tsv(found.scores, scores)
    write_tsv(found.assignments.reset_index(), labels)
    write_tsv(found.layer_concordance, concordance)
