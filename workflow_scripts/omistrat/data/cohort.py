"""A cohort: layers and a clinical table, matched by patient."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from omistrat.catalog.xena import PRIMARY_TUMOURS
from omistrat.config.files import ClinicalColumns, Matching, study_name
from omistrat.config.loading import read_config, validated
from omistrat.data.clinical import Clinical
from omistrat.data.duplicate_samples import find_duplicate_samples
from omistrat.data.features import FeatureTable
from omistrat.data.identifiers import parse_id
from omistrat.data.intake import LayerSource
from omistrat.data.layer import Layer
from omistrat.data.layer_import import import_layer
from omistrat.data.matching import MatchedCohort, match_cohort, samples_in_use
from omistrat.data.pooling import copy_reasons, in_study, pool_studies, qualified
from omistrat.data.prediction.coverage import counterparts, only_measured
from omistrat.data.samples import match_samples
from omistrat.data.sources import CohortSources
from omistrat.data.storage import Storage
from omistrat.errors import UserError, examples, nearest
from omistrat.runtime.parallel import available_cores


class Cohort:
    """Layers and follow-up of the same patients. They are matched by index, never by position, and sorted by ID.

    Values are read as the workflow reads files: scales, units and event codings are inferred or refused by the same
    rules, and no outcome becomes a feature.

    Parameters
    ----------
    layers
        By a name of your choice.
    clinical
        Indexed by patient. Leave it out for new patients of whom only the layers are known.
    time, event
        Its columns of follow-up. Set both to None where there is none.
    covariates
        Columns of the clinical model.
    batch
        Columns that results are checked against. To correct them too, give `correct_for`.
    min_layers
        Keep patients who have at least this many layers. None demands all, or one where there is no `clinical`.
    sample_types
        Of TCGA barcodes: those that count as the tumour, best first.
    **clinical_keys
        Any other key of the config's `clinical` section, such as `time_unit`, `event_values` or `missing`.

    Attributes
    ----------
    layers
        Each `Layer`, with a row for every patient.
    patients
        The IDs, as text.
    outcome
        By patient: `time` in days, and `event`.
    covariates
        By patient. Stages and grades are numbers. A column such as `stage (substage)` has the substages, if any.
    study
        By patient, where several are pooled; otherwise None.
    left_out
        Why, for each patient who was seen and is not in the cohort.

    Examples
    --------
    >>> cohort = om.Cohort({"rna": om.Layer(rna, kind="expression")}, clinical, covariates=["age", "stage"])
    >>> list(cohort.outcome), len(cohort[cohort.patients[:40]])
    (['time', 'event'], 40)
    """

    layers: dict[str, Layer]
    clinical: Clinical
    min_layers: int
    left_out: pd.Series
    folds: Path | None
    """The config's file of outer folds."""
    standardise: bool | Literal["auto"] = "auto"
    """The config's setting, for a study under `validation`."""

    def __init__(
        self,
        layers: Mapping[str, Layer],
        clinical: pd.DataFrame | None = None,
        time: str | Sequence[str] | None = "OS.time",
        event: str | None = "OS",
        covariates: Sequence[str] = (),
        batch: Sequence[str] = (),
        *,
        min_layers: int | None = None,
        sample_types: Sequence[str] = PRIMARY_TUMOURS,
        **clinical_keys: Any,
    ) -> None:
        if not layers or not all(isinstance(layer, Layer) for layer in layers.values()):
            raise UserError("Give one layer or more, each as in {'rna': Layer(frame, kind='expression')}.")
        sources = {name: layer.source(f"layer '{name}'") for name, layer in sorted(layers.items())}
        if clinical is None:
            clinical, time, min_layers = _everyone_in(sources.values(), sample_types), None, min_layers or 1
        if time is None or event is None:
            time = event = None
        keys = {"time": time, "event": event, "covariates": covariates, "batch": batch} | clinical_keys
        matching = Matching(
            columns=validated(ClinicalColumns, keys),
            sample_types=list(sample_types),
            min_layers=min(min_layers or len(layers), len(layers)),
        )
        sources = {name: source.without(matching.columns.of_outcome) for name, source in sources.items()}
        self._read(CohortSources(sources, clinical, {}, matching))

    @classmethod
    def from_config(cls, path: str | Path, name: str | None = None, study: str | None = None) -> Cohort:
        """A cohort's files, read exactly as the workflow reads them.

        Files that are not there yet are downloaded or simulated. The layers are kept in the temporary folder, and read
        in blocks. A cohort of `studies` comes pooled.

        Parameters
        ----------
        path
            The config. Its relative paths start from the working folder, as in a run.
        name
            One of its cohorts. Needed only where it has several.
        study
            One of that cohort's `studies` or `validation`, to read it alone.

        Examples
        --------
        >>> len(om.Cohort.from_config("config.yaml", "demo"))
        300
        """
        config = read_config(Path(path), name)
        if len(config.selected) > 1:
            raise UserError(f"{path} has several cohorts ({examples(config.selected)}). Name one.")
        name, storage = config.selected[0], Storage.temporary()
        settings = config.cohorts[name]

        def read(study: str | None) -> Cohort:
            cohort = cls.__new__(cls)
            with in_study(study) if study else nullcontext():
                cohort._read(CohortSources.of(config, name, storage.folder, study), storage)
            if study in settings.validation:
                cohort.standardise = settings.validation[study].standardise
            return cohort

        if study is not None:
            if study not in settings.every_study:
                raise UserError(f"Cohort '{name}' has no study '{study}'. {nearest(study, settings.every_study)}")
            return read(study)
        cohort = (
            cls._pool({key: read(key) for key in settings.studies}, settings.kinds) if settings.studies else read(None)
        )
        if settings.match_validation_features:
            cohort = cohort.measured_in({key: read(key) for key in settings.validation})
        cohort.folds = Path(settings.folds).expanduser().absolute() if settings.folds else None
        return cohort

    @classmethod
    def pool(cls, studies: Mapping[str, Cohort]) -> Cohort:
        """Several studies as one cohort, as the config's `studies` gives it.

        Features are matched by gene and z-scored within each study. A tumour that two studies have is kept once, and
        `left_out` says so. If two studies use one ID, every patient is named `study::ID`.

        Parameters
        ----------
        studies
            Two or more, by a name of your choice.

        Examples
        --------
        >>> pooled = om.Cohort.pool({"first": cohort[cohort.patients[:50]], "second": cohort[cohort.patients[50:]]})
        >>> pooled.study.value_counts().to_dict()
        {'second': 70, 'first': 50}
        """
        if (
            not isinstance(studies, Mapping)
            or len(studies) < 2
            or not all(isinstance(one, cls) for one in studies.values())
        ):
            raise UserError("Give two cohorts or more, as in Cohort.pool({'first': one, 'second': another}).")
        require_single_studies(studies)
        return cls._pool(studies, None)

    @classmethod
    def _pool(cls, studies: Mapping[str, Cohort], kinds: Mapping[str, str] | None) -> Cohort:
        ids, storage = [one.patients.append(one.left_out.index) for one in studies.values()], Storage.temporary()
        ids_clash = ids[0].append(ids[1:]).has_duplicates
        pooled = pool_studies(studies, ids_clash, kinds, storage.file)
        layers = {name: Layer.of(replace(read, storage=storage)) for name, read in pooled.layers.items()}
        cohort = cls.of(layers, pooled.clinical, 1)
        for name, study in studies.items():
            own = pd.concat([study.left_out, copy_reasons(pooled.copies.pairs, name)]).astype(object).rename("reason")
            cohort.left_out = pd.concat(
                [cohort.left_out, own.set_axis(qualified(name, own.index)) if ids_clash else own]
            )
        if copies := len(pooled.copies.pairs):
            logging.getLogger("omistrat").warning(f"{copies} tumours are in two studies; `left_out` has the copies.")
        return cohort

    def measured_in(self, studies: Mapping[str, Cohort]) -> Cohort:
        """The same patients, with only the layers and features that these studies measure left to the models.

        It is what `match_validation_features` does.

        Examples
        --------
        >>> few = om.Cohort({"rna": om.Layer(rna.iloc[:, :50], kind="expression")}, clinical)
        >>> cohort.measured_in({"few": few}).layers["rna"].usable_frame().shape
        (120, 50)
        """
        kinds, layers = {name: layer.kind for name, layer in self.layers.items()}, {}
        for name, layer in self.layers.items():
            if theirs := counterparts(name, kinds, studies.values()):
                table = only_measured(name, layer.feature_table.to_frame(), theirs)
                layers[name] = Layer.of(replace(layer.read, features=FeatureTable.from_frame(table)))
        if not layers:
            raise UserError(f"These studies have none of the layers {examples(kinds)}.")
        cohort = Cohort.of(layers, self.clinical, min(self.min_layers, len(layers)))
        cohort.left_out, cohort.folds = self.left_out, self.folds
        return cohort

    @classmethod
    def from_mudata(cls, mdata: Any, kinds: Mapping[str, str] | None = None, **keywords: Any) -> Cohort:
        """From a MuData object. Needs the extra `mudata`.

        Parameters
        ----------
        mdata
            Each modality's `X` is a layer. The clinical table is `mdata.obs`, with the modalities' own columns.
        kinds
            The kind of each modality to use. Not needed for what `to_mudata` made.
        **keywords
            Those of `Cohort`; and `scales`, a scale by modality.

        Examples
        --------
        >>> mdata = cohort.to_mudata()
        >>> om.Cohort.from_mudata(mdata, kinds={"rna": "expression"}, time="time", event="event").layers["rna"]
        Layer(expression, 120 patients x 200 features, scale=log)
        """
        from omistrat.data.mudata_exchange import cohort_arguments

        return cls(**cohort_arguments(mdata, kinds, **keywords))

    def find_duplicate_samples(self) -> pd.DataFrame:
        """The pairs of samples that seem to come from one patient. Prognostic models keep each pair in one fold.

        Examples
        --------
        >>> len(cohort.find_duplicate_samples())
        0
        """
        matrices = {name: layer.matrix for name, layer in self.layers.items()}
        return find_duplicate_samples(
            matrices, {name: layer.kind for name, layer in self.layers.items()}, self.clinical
        )

    def to_mudata(self) -> Any:
        """A modality for each layer, on the analysis scale, with the clinical columns in `obs`."""
        from omistrat.data.mudata_exchange import as_mudata

        return as_mudata(self.layers, self.clinical, self.min_layers)

    @classmethod
    def of(cls, layers: Mapping[str, Layer], clinical: Clinical, min_layers: int) -> Cohort:
        """From parts that already have the same patients."""
        if not all(layer.patients.equals(clinical.patients) for layer in layers.values()):
            raise ValueError("the layers and the clinical table hold different patients")
        cohort = cls.__new__(cls)
        cohort.layers, cohort.clinical, cohort.min_layers = dict(layers), clinical, min_layers
        cohort.left_out, cohort.folds = pd.Series(dtype=object, name="reason"), None
        return cohort

    def _read(self, sources: CohortSources, storage: Storage | None = None) -> None:
        matched = match_cohort(sources)
        self.clinical, self.min_layers, self.folds = matched.clinical, sources.matching.min_layers, None
        self.layers = {name: _read_layer(name, source, matched, storage) for name, source in sources.layers.items()}
        self.left_out = matched.patients["reason"][~matched.patients["matched"]]
        if len(self.left_out):
            counts = f"{len(self.left_out)} of {len(matched.patients)} patients are left out; `left_out` says why."
            logging.getLogger("omistrat").warning("\n".join([counts, *matched.advice_on_sample_types()]))

    @property
    def patients(self) -> pd.Index:
        return self.clinical.patients

    @property
    def outcome(self) -> pd.DataFrame:
        return self.clinical.outcome

    @property
    def covariates(self) -> pd.DataFrame:
        return self.clinical.covariates_with_substages

    @property
    def study(self) -> pd.Series | None:
        return self.clinical.study

    def __len__(self) -> int:
        return len(self.patients)

    def __getitem__(self, patients: Iterable[object] | str) -> Cohort:
        """Some patients, by their IDs or by a boolean Series that is indexed by ID."""
        if isinstance(patients, pd.Series) and patients.dtype == bool:
            patients = patients.index[patients]
        if isinstance(patients, slice | int) or getattr(patients, "dtype", None) == np.dtype(bool):
            raise UserError("Patients are chosen by ID and never by position, as in cohort[cohort.patients[:10]].")
        given = [patients] if isinstance(patients, str) else patients
        wanted = pd.Index([parse_id(str(patient))[0] for patient in given], object)
        if len(unknown := wanted.difference(self.patients)) or wanted.empty:
            raise UserError(f"No such patients: {examples(unknown)}. The cohort has {examples(self.patients)}.")
        positions = np.flatnonzero(self.patients.isin(wanted))
        layers = {name: layer.select(positions) for name, layer in self.layers.items()}
        subset = Cohort.of(layers, self.clinical.select(self.patients[positions]), self.min_layers)
        subset.folds = self.folds
        return subset

    def __repr__(self) -> str:
        followed = self.clinical.followed
        lines = [
            f"Cohort of {len(self):,} patients: {followed.sum():,} with follow-up, {self.clinical.events:,} events"
        ]
        lines += [f"  {name}: {layer!r}" for name, layer in self.layers.items()]
        if self.clinical.covariates.shape[1]:
            lines.append(f"  covariates: {', '.join(self.clinical.covariates)}")
        if self.study is not None:
            lines.append(f"  studies: {', '.join(self.study.unique())}")
        if len(self.left_out):
            lines.append(f"  left out: {len(self.left_out):,} (see left_out)")
        return "\n".join(lines)


def require_single_studies(studies: Mapping[str, Cohort]) -> None:
    for name, study in studies.items():
        try:
            study_name(str(name))
        except ValueError as error:
            raise UserError(f"Study {name!r}: {error}.") from None
        if not isinstance(name, str) or study.study is not None:
            raise UserError(f"Study {name!r}: give each study by itself, not pooled, and under a name that is text.")


def _everyone_in(sources: Iterable[LayerSource], sample_types: Sequence[str]) -> pd.DataFrame:
    patients = {name for source in sources for name in match_samples(source.file, None, None, sample_types)["patient"]}
    return pd.DataFrame(index=pd.Index(sorted(patients), name="patient"))


def _read_layer(name: str, source: LayerSource, matched: MatchedCohort, storage: Storage | None) -> Layer:
    clinical = matched.clinical
    samples = samples_in_use(matched.samples, name, clinical.patients)
    place = storage and storage.within(name)
    return Layer.of(import_layer(source, samples, clinical.patients, clinical.guard(), place, available_cores()))
