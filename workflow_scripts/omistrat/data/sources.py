"""Everything that a cohort is read from, opened but not yet read."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from omistrat.catalog.kinds import holds_mutations
from omistrat.config.files import LayerReading, Matching
from omistrat.config.locations import by_layer, cohort_files, cohort_sources, download_settings, mutation_lists
from omistrat.config.run import Config
from omistrat.data.intake import LayerSource
from omistrat.data.probe_maps import read_regions
from omistrat.formats.matrix_files import Hints, open_matrix
from omistrat.formats.patterns import existing_files


@dataclass(frozen=True)
class CohortSources:
    layers: Mapping[str, LayerSource]
    clinical: list[Path] | pd.DataFrame
    sheets: Mapping[str, Path]
    matching: Matching

    @classmethod
    def of(cls, config: Config, name: str, scratch: Path | None = None, study: str | None = None) -> CohortSources:
        """With a `scratch` folder, it first downloads or simulates what a run would."""
        cohort = config.source(name, study)
        files = _provided(config, name, study, scratch) if scratch else cohort_files(config, name, study)
        return cls.open(files, {layer: cohort.reading(layer) for layer in cohort.kinds}, cohort.matching)

    @classmethod
    def open(
        cls, files: Mapping[str, str | Path], readings: Mapping[str, LayerReading], matching: Matching
    ) -> CohortSources:
        """`files` are by role, as `cohort_files` gives them."""
        layers = {name: open_layer(files, name, reading) for name, reading in readings.items()}
        clinical = [
            file for role, path in files.items() if role.startswith("clinical") for file in existing_files(path)
        ]
        return cls(layers, clinical, by_layer(files, "samples"), matching)


def open_layer(files: Mapping[str, str | Path], name: str, reading: LayerReading) -> LayerSource:
    path, probe_map, keep, drop = (
        by_layer(files, role).get(name) for role in ("matrix", "probe_map", "keep_features", "drop_features")
    )
    assert path is not None
    hints = Hints(
        reading.id,
        reading.column,
        mutation_lists(files, name) if holds_mutations(reading.kind) else None,
        partial(read_regions, probe_map) if probe_map else None,
    )
    return LayerSource(open_matrix(path, hints), reading, probe_map, keep, drop)


def _provided(config: Config, name: str, study: str | None, scratch: Path) -> dict[str, str]:
    """Simulated files go to the scratch folder, since the results are the workflow's."""
    if study is None and (simulation := config.cohorts[name].simulate):
        from omistrat.data.simulate import SimulatedCohort

        config = config.model_copy(update={"results": str(scratch)})
        SimulatedCohort(simulation).write(scratch / name / "simulated")
    files = cohort_files(config, name, study)
    for role, source in cohort_sources(config, name, study).items():
        if source.xena and not Path(files[role]).exists():
            from omistrat.data.download import download_data_set

            download_data_set(Path(files[role]), **download_settings(config, source.xena.hub, source.xena.dataset))
    return files
