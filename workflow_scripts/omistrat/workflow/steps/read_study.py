from pathlib import Path

from omistrat.catalog.kinds import holds_mutations
from omistrat.config.files import LayerReading, Matching
from omistrat.data.layer_import import import_layer
from omistrat.data.matching import SAMPLE_SHEET, match_cohort, samples_in_use
from omistrat.data.pooling import in_study, require_scalable
from omistrat.data.sources import CohortSources
from omistrat.data.storage import Storage
from omistrat.data.tables import write_json
from omistrat.workflow.steps import study_folders as names


def run(
    study: str,
    files: dict[str, Path],
    readings: dict[str, LayerReading],
    matching: Matching,
    is_validation: bool,
    folder: Path,
    threads: int,
) -> None:
    with in_study(study):
        sources = CohortSources.open(files, readings, matching)
        matched = match_cohort(sources)
        clinical = matched.clinical
        print(f"{study}:\n{matched.overview()}")
    require_scalable(study, clinical)
    for name, source in sources.layers.items():
        (own := folder / names.LAYERS / name).mkdir(parents=True)
        samples = samples_in_use(matched.samples, name, clinical.patients)
        with in_study(study):
            read = import_layer(source, samples, clinical.patients, clinical.guard(), Storage(own), threads)
        read.features.to_frame().to_parquet(own / names.FEATURES)
        reading = {"kind": source.reading.kind, "stated_scale": read.reading.scale}
        write_json({**read.summary, **reading, "patients": len(clinical.patients)}, own / names.SUMMARY)
        # A model converts a validation study's values, and any mutations, as it did in training.
        if not is_validation and not holds_mutations(source.reading.kind) and read.matrix is not read.given:
            (own / names.GIVEN).unlink()
    clinical.save(folder / names.CLINICAL)
    matched.patients.to_parquet(folder / names.MATCHED)
    matched.samples[SAMPLE_SHEET].to_parquet(folder / names.SAMPLES)
