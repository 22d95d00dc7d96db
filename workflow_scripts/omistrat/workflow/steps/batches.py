from pathlib import Path

from omistrat.data.clinical import Clinical
from omistrat.data.tables import read_json, write_tsv
from omistrat.subtypes.batch_review import review_batches
from omistrat.workflow.steps.loading import open_features, scaled_layers


def run(
    matrices: dict[str, Path],
    zscores: dict[str, Path],
    names: dict[str, Path],
    summaries: dict[str, Path],
    quality: Path,
    clinical: Path,
    batches: Path,
    views: Path,
) -> None:
    read = {name: read_json(path) for name, path in summaries.items()}
    found = review_batches(
        scaled_layers(matrices, zscores, quality), open_features(names), read, Clinical.load(clinical)
    )
    write_tsv(found.batches, batches)
    write_tsv(found.batch_views, views)
