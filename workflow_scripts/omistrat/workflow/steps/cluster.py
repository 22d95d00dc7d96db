from pathlib import Path

from omistrat.data.tables import write_json, write_tsv
from omistrat.settings import Clustering
from omistrat.subtypes.discovery import discover_subtypes
from omistrat.subtypes.ensemble import Ensemble
from omistrat.subtypes.row_space import RowSpace


def run(
    members: list[Path],
    spaces: dict[str, Path],
    settings: Clustering,
    seed: int,
    assignments: Path,
    every_k: Path,
    scores: Path,
    latent: Path,
    boundaries: Path,
    gaps: Path,
    variance: Path,
    choice: Path,
) -> None:
    found = discover_subtypes(
        Ensemble.load(members), {name: RowSpace.load(path) for name, path in spaces.items()}, settings, seed
    )
    write_tsv(found.assignments().reset_index(), assignments)
    write_tsv(found.assignments_by_k().reset_index(), every_k)
    write_tsv(found.solutions.scores.reset_index(), scores)
    write_tsv(found.latent().reset_index(), latent)
    write_tsv(found.boundary_table(), boundaries)
    write_tsv(found.gap_histograms(), gaps)
    write_tsv(found.variance(), variance)
    write_json(found.choice(), choice)
