"""The config's keys for a cohort and for its studies."""

import os
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from omistrat.catalog.kinds import holds_mutations
from omistrat.catalog.layer_names import common_names, names_in
from omistrat.catalog.xena import PRIMARY_TUMOURS, TCGA_CODES
from omistrat.config.files import (
    ClinicalColumns,
    ClinicalTable,
    FilePath,
    LayerConfig,
    LayerReading,
    Matching,
    Name,
    OneOrMore,
    SampleType,
    StudyName,
)
from omistrat.config.simulation import Simulation
from omistrat.settings import Analysis, Count, LayerFilter, Section

MOST_STUDIES = 200


class StudySource(Section):
    tcga: Literal[TCGA_CODES] | None = None  # type: ignore[valid-type]
    """A TCGA code. It fills in the keys below, and those you give override it."""
    cbioportal: FilePath | None = None
    """A cBioPortal study's folder or `.tar.gz`. It fills in the keys below, and those you give override it."""
    layers: dict[Name, LayerConfig] = Field(min_length=1)
    """By a name of your choice. Null removes one that `tcga` or `cbioportal` gives."""
    clinical: ClinicalTable
    """A table with a row for each patient or sample."""
    sample_types: Annotated[list[SampleType], OneOrMore] = list(PRIMARY_TUMOURS)
    """What counts as the tumour, best first: TCGA's sample types, or `primary`, `metastasis` and `recurrence`."""
    several_samples: Literal["stop", "first"] = "stop"
    """Where a patient has several such samples, not named by TCGA barcodes: `stop`, or take the `first` by name."""
    min_layers: Count | None = None
    """Keep patients who have at least this many layers. Null demands all."""

    @property
    def matching(self) -> Matching:
        return Matching(
            columns=self.clinical.model_dump(include=set(ClinicalColumns.model_fields)),
            sample_types=self.sample_types,
            several_samples=self.several_samples,
            min_layers=min(self.min_layers or len(self.layers), len(self.layers)),
        )

    @property
    def kinds(self) -> dict[str, str]:
        return {name: self.layers[name].kind for name in sorted(self.layers)}

    def reading(self, name: str) -> LayerReading:
        layer, clinical = self.layers[name], self.clinical
        own, *tables = (os.path.normpath(source.path or str(source.xena)) for source in (layer, *clinical.sources))
        is_both = own in tables
        return LayerReading(
            kind=layer.kind,
            scale=layer.scale,
            id=layer.id or (clinical.id if is_both else None),
            column=layer.column,
            clinical_columns=tuple(clinical.used) if is_both else clinical.of_outcome,
        )


class ValidationSource(StudySource):
    standardise: Literal["auto"] | bool = "auto"
    """Whether to z-score the study by its own values. `auto` does so only if it is out of distribution."""


class CohortSource(StudySource):
    layers: dict[Name, LayerConfig]
    """By a name of your choice. Null removes one that `tcga` or `cbioportal` gives."""
    clinical: ClinicalTable | None  # type: ignore[assignment]
    """A table with a row for each patient or sample."""
    simulate: Simulation | None = None
    """Simulate the cohort. It fills in `layers` and `clinical`."""
    folds: FilePath | None = None
    """Outer folds: a patient column, then one column for each repeat."""
    studies: dict[StudyName, StudySource] = Field({}, max_length=MOST_STUDIES)
    """[Studies to pool](studies.md), in place of `layers` and `clinical`. Each takes the keys up to `min_layers`."""
    validation: dict[StudyName, ValidationSource] = Field({}, max_length=MOST_STUDIES)
    """Studies that training never sees, in which its results are tested. Each takes the same keys, and:"""
    match_validation_features: bool = False
    """Train only on the layers and features that the `validation` studies measure."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        own = [key for key in ("tcga", "cbioportal", "simulate", "layers", "clinical", "folds") if getattr(self, key)]
        if self.studies and own:
            raise ValueError(f"`{own[0]}` cannot stand beside `studies`: each study has its files, and is one fold")
        if len(self.studies) == 1:
            raise ValueError("`studies` needs two or more. Give a single one as `layers` and `clinical`")
        if not self.studies and not (self.layers and self.clinical):
            raise ValueError("give `clinical` and at least one of `layers`")
        if twice := self.studies.keys() & self.validation.keys():
            raise ValueError(f"'{min(twice)}' names one of the `studies` and one under `validation`. Rename one")
        if self.match_validation_features and not self.validation:
            raise ValueError("`match_validation_features` needs a study under `validation`")
        unscaled = [name for name, study in self.validation.items() if study.standardise is False]
        if self.studies and unscaled and not all(map(holds_mutations, self.kinds.values())):
            raise ValueError(f"pooled `studies` have no one scale, so '{unscaled[0]}' cannot have `standardise: false`")
        if not self.kinds:
            raise ValueError("the `validation` studies have none of this cohort's layers")
        return self

    @property
    def every_study(self) -> dict[str, StudySource]:
        return {**self.studies, **self.validation}

    @property
    def kinds(self) -> dict[str, str]:
        """Of the layers that train the models."""
        kinds = super().kinds
        if self.studies:
            kinds = common_names({name: study.kinds for name, study in self.studies.items()}).kinds
        if self.match_validation_features:
            measured = {name for study in self.validation.values() for name in names_in(kinds, study.kinds).values()}
            return {name: kind for name, kind in kinds.items() if name in measured}
        return kinds

    @property
    def matching(self) -> Matching:
        matching = super().matching
        return matching.model_copy(update={"min_layers": min(matching.min_layers, len(self.kinds))})

    @property
    def least_layers(self) -> int:
        """That a patient needs. Each of several studies has applied its own `min_layers`."""
        return 1 if self.studies else self.matching.min_layers


class CohortConfig(Analysis, CohortSource):
    @property
    def layer_filters(self) -> dict[str, LayerFilter]:
        return {name: self.filters.of(kind) for name, kind in self.kinds.items()}

    @property
    def mutation_filters(self) -> dict[str, LayerFilter]:
        """Of the layers of mutations alone."""
        return {name: self.filters.of(kind) for name, kind in self.kinds.items() if holds_mutations(kind)}
