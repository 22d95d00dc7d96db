from pathlib import Path

from omistrat.data.clinical import Clinical
from omistrat.data.cohort import Cohort
from omistrat.data.tables import write_tsv
from omistrat.model.external import validate
from omistrat.model.model import Model
from omistrat.model.study_scale import Standardise
from omistrat.workflow.steps.study_folders import open_study, stored_layer


def run(
    validation: dict[str, Path],
    model: Path,
    matrices: dict[str, Path],
    names: dict[str, Path],
    summaries: dict[str, Path],
    clinical: Path,
    kinds: dict[str, str],
    horizons: list[float],
    seed: int,
    standardise: dict[str, Standardise],
    tables: dict[str, Path],
    shared: dict[str, Path],
    signatures: dict[str, Path] | None = None,
) -> None:
    """The `shared` tables will be joined to those of the pooled studies."""
    layers = {name: stored_layer(kind, matrices[name], names[name], summaries[name]) for name, kind in kinds.items()}
    studies = {name: open_study(folder) for name, folder in validation.items()}
    for name, study in studies.items():
        study.standardise = standardise[name]
    training = Cohort.of(layers, Clinical.load(clinical), 1)
    found = validate(Model.load(model.parent), studies, training, compare=signatures, horizons=horizons, seed=seed)
    for name, path in tables.items():
        write_tsv(getattr(found, name), path)
    for name, path in shared.items():
        getattr(found, name).to_parquet(path)
