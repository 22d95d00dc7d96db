from pathlib import Path

from omistrat.data.clinical import Clinical
from omistrat.runtime.parallel import Workers
from omistrat.settings import Pfi
from omistrat.subtypes.pfi_search import search_subtypes
from omistrat.subtypes.ranking import leading_features
from omistrat.workflow.steps.loading import open_features, read_subtypes, read_top_of_ranking, scaled_layers


def run(
    matrices: dict[str, Path],
    zscores: dict[str, Path],
    names: dict[str, Path],
    quality: Path,
    ranking: Path,
    assignments: Path,
    clinical: Path,
    settings: Pfi,
    seed: int,
    batch: int,
    batches: int,
    scores: Path,
    importances: Path,
) -> None:
    layers, workers = scaled_layers(matrices, zscores, quality), Workers(job=batch, jobs=batches)
    top = read_top_of_ranking(ranking, names, settings.candidates)
    candidates = leading_features(top, settings.candidates, open_features(names))
    risks, ranked = search_subtypes(
        layers, candidates, read_subtypes(assignments), Clinical.load(clinical), settings, seed, workers
    )
    risks.to_parquet(scores)
    ranked.to_parquet(importances)
