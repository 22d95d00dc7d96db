from pathlib import Path

from omistrat.data.clinical import Clinical
from omistrat.data.tables import read_batches, write_tsv
from omistrat.subtypes.pfi_summary import mean_importances, summarise_subtypes
from omistrat.subtypes.ranking import LISTED, leading_features
from omistrat.workflow.steps.loading import open_features, read_subtypes, read_top_of_ranking


def run(
    scores: list[Path],
    importances: list[Path],
    ranking: Path,
    assignments: Path,
    clinical: Path,
    names: dict[str, Path],
    pfi: Path,
    features: Path,
    contributions: Path,
) -> None:
    write_tsv(summarise_subtypes(read_batches(scores), read_subtypes(assignments), Clinical.load(clinical)), pfi)
    write_tsv(mean_importances(read_batches(importances)), features)
    leading = leading_features(read_top_of_ranking(ranking, names, LISTED), LISTED, open_features(names))
    write_tsv(leading.drop(columns="row"), contributions)
