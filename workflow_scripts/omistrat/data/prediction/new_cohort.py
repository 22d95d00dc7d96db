"""Matching new patients' layers to a model's features."""

import logging
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from omistrat.catalog.kinds import holds_mutations
from omistrat.catalog.layer_names import names_in
from omistrat.data.clinical import Clinical
from omistrat.data.cohort import Cohort
from omistrat.data.features import DROPPED
from omistrat.data.layer import Layer
from omistrat.data.matrix import Matrix
from omistrat.data.own_scale import MIN_TO_STANDARDISE, OwnScale
from omistrat.data.prediction.inputs import MIN_OVERLAP, LayerInput, NewLayer
from omistrat.data.prediction.trained_layer import GivenLayer, TrainedLayer
from omistrat.errors import UserError, examples, nearest

OWN_VALUES = "z-scored within these patients"
UNLIKE = "unlike the training cohort"
NO_SUBTYPE, NO_RISK = f"no subtype: {UNLIKE}", f"no risk: {UNLIKE}"
# From this many patients and this fraction of a file on, the rest of it is in doubt too.
MIN_UNLIKE_COUNT, MIN_UNLIKE_FRACTION = 4, 0.2

type NewPatients = Cohort | Mapping[str, pd.DataFrame | Layer | GivenLayer | NewLayer]
"""A bare frame holds patients by features, already on the analysis scale."""


def require_layer(name: str, known: Mapping[str, object]) -> None:
    if name not in known:
        raise UserError(f"The model has no layer '{name}'. {nearest(name, known)}")


class NewBatches(NamedTuple):
    """New patients' batches, by patient."""

    of_training: pd.DataFrame
    """Columns whose levels are training's batches, and get the stored correction."""
    of_study: pd.DataFrame
    """Columns to correct anew, when the patients are z-scored by their own values."""

    @classmethod
    def from_clinical(cls, clinical: Clinical) -> NewBatches:
        """Another laboratory's plate 1 is not training's, so equal names count only under `training_batches`."""
        in_study = clinical.batch.columns.isin([*clinical.correct_for, *clinical.training_batches])
        return cls(clinical.training_batches, clinical.batch.loc[:, in_study])


class NewCohort:
    """New patients' layers, with a record of what was found in them."""

    def __init__(
        self,
        patients: NewPatients,
        trained: Mapping[str, TrainedLayer],
        expected: Mapping[str, LayerInput],
        standardise: bool,
        batches: NewBatches | None = None,
        scores_everyone: bool = False,
    ) -> None:
        """A `Cohort` brings its own `batches`. With `scores_everyone`, outliers are flagged but keep results."""
        self.scores_everyone = scores_everyone
        given = _measured_layers(patients) if isinstance(patients, Cohort) else patients
        if not isinstance(given, Mapping) or not given:
            raise UserError(
                f"Give a Cohort, or a dict with at least one of the model's layers: {examples(trained, 10)}."
            )
        if batches is None and isinstance(patients, Cohort):
            batches = NewBatches.from_clinical(patients.clinical)
        tables = batches or (pd.DataFrame(), pd.DataFrame())
        self._batches = NewBatches(*(table.astype(str).rename(index=str) for table in tables))
        self._layers: dict[str, NewLayer] = {}
        self.readings: dict[str, str] = {}
        """How each layer's values were read."""
        for name, known_as in _model_names(given, trained, isinstance(patients, Cohort)).items():
            known = trained[known_as]
            layer, by_own_values = _unwrapped(name, given[name], known.kind), standardise or known.by_study
            if isinstance(layer, GivenLayer):
                if layer.kind != known.kind:
                    raise UserError(f"Layer '{name}' is of kind {layer.kind}, and the model's of {known.kind}.")
                layer, self.readings[name] = known.read(name, layer, expected[known_as], by_own_values)
            if layer.matrix.patients.has_duplicates:
                raise UserError("A patient appears twice in one layer. Keep one row for each.")
            # A mutation is the same on every platform.
            if by_own_values and not layer.is_scaled and not holds_mutations(known.kind):
                layer = self._standardised(name, layer, known)
            self._layers[known_as] = layer
        self.kinds = {name: layer.kind for name, layer in trained.items()}
        indexes = [layer.matrix.patients for layer in self._layers.values()]
        self.patients = indexes[0].append(indexes[1:]).unique().rename("patient")
        self.overlap: list[dict[str, object]] = []
        self._notes = pd.Series("", self.patients)
        self.standardised = any(layer.is_scaled for layer in self._layers.values())
        self.is_out_of_distribution = np.zeros(len(self.patients), bool)
        self._of_use: set[str] = set()
        self._off_scale = {name: np.zeros(len(self.patients), bool) for name in self._layers}

    def _standardised(self, name: str, layer: NewLayer, trained: TrainedLayer) -> NewLayer:
        patients = layer.matrix.patients
        if len(patients) < MIN_TO_STANDARDISE:
            why = "The model was trained on pooled studies, so it scales new patients by their own values. That"
            raise UserError(
                f"{why if trained.by_study else 'Standardising within the new cohort'} needs {MIN_TO_STANDARDISE} "
                f"patients or more, and layer '{name}' has {len(patients)}. Add other tumours of the same cancer "
                "from the same platform, and keep that reference set for every later patient."
            )
        scale = OwnScale.of(trained.kind, layer.matrix, layer.genes, self._batches.of_study.reindex(patients))
        self.readings[name] = "; ".join(filter(None, [self.readings.get(name), OWN_VALUES]))
        return NewLayer.on_own_scale(scale)

    def _corrected(self, name: str, expected: LayerInput, values: np.ndarray) -> np.ndarray:
        batches, has_layer = self._batches.of_training.reindex(self.patients), ~np.isnan(values).all(axis=0)
        for effect in expected.preprocessing.batches:
            known = batches.reindex(columns=[effect.column])[effect.column].notna().to_numpy()
            absence = "unknown" if effect.column in batches else "not listed under `clinical.training_batches`"
            for patients, reason in ((~known, absence), (known & (effect.codes(batches) < 0), "not seen in training")):
                self.note(has_layer & patients, f"{name} not corrected: {effect.column} {reason}")
        return expected.preprocessing.corrected(values, batches)

    def note(self, patients: np.ndarray, text: str) -> None:
        self._notes[patients & ~self._notes.str.contains(f"; {text}", regex=False)] += f"; {text}"

    def flag_out_of_distribution(self, patients: np.ndarray, note: str) -> np.ndarray:
        """Record a mask of `patients`, and return those whose result is to be withheld."""
        self.is_out_of_distribution |= patients
        self.note(patients, "out of distribution, but scored" if self.scores_everyone else note)
        return patients & (not self.scores_everyone)

    def count(self, layer: str, use: str, found: np.ndarray, coverage: float | None = None) -> None:
        if len(found) and not any((row["layer"], row["use"]) == (layer, use) for row in self.overlap):
            share = found.mean() if coverage is None else coverage
            counts = {"found": int(found.sum()), "needed": len(found), "coverage": share}
            self.overlap.append({"layer": layer, "use": use} | counts)
            if share >= MIN_OVERLAP:
                self._of_use.add(layer)

    def values(self, name: str, expected: LayerInput, use: str) -> tuple[np.ndarray, np.ndarray]:
        """The model's features by all patients, and which features were found.

        A patient found to be off the layer's scale goes without the layer, in this use and all later ones.
        """
        values = np.full((len(expected.features), len(self.patients)), np.nan, np.float32)
        found = np.zeros(len(values), bool)
        if name in self._layers:
            aligned, found = expected.align(self._layers[name])
            columns = self.patients.get_indexer(self._layers[name].matrix.patients)
            values[:, columns] = aligned
            if self._layers[name].is_scaled:
                values = expected.from_z_scores(values)
            elif not holds_mutations(self.kinds[name]):
                values = self._corrected(name, expected, values)
                self._off_scale[name] |= _off_scale(name, expected, values, found)
            note = f"{name} not used: far outside the training range"
            values[:, self.flag_out_of_distribution(self._off_scale[name], note)] = np.nan
        self.count(name, use, found, float(expected.coverage(found)))
        return values, found

    def with_notes(self, calls: pd.DataFrame) -> pd.DataFrame:
        return calls.assign(note=self._notes.str.removeprefix("; "))

    def checked(self, calls: pd.DataFrame) -> pd.DataFrame:
        """The same; or an error, if a layer was of no use or no patient got a result. Logs a whole-file warning."""
        useless = sorted(self._layers.keys() - self._of_use)
        none_called = calls.filter(["subtype", "risk", "risk_omics"]).isna().all(axis=None)
        is_unlike = self._notes.str.contains(UNLIKE)
        if useless or (none_called and not is_unlike.any()):
            name = useless[0] if useless else next(iter(self._layers))
            uses = (row for row in self.overlap if row["layer"] == name)
            counts = ", ".join(f"{row['found']} of {row['needed']} for {row['use']}" for row in uses)
            raise UserError(
                f"Too few of the model's features are in layer '{name}': {counts}; half are needed. Yours look "
                f"like {examples(self._layers[name].matrix.features)}. Give a probe map if the IDs differ; for "
                "another platform, train with this study under `validation` and `match_validation_features: true`, "
                "or with `keep_features` set to the features that both have."
            )
        if is_unlike.sum() >= MIN_UNLIKE_COUNT and is_unlike.mean() >= MIN_UNLIKE_FRACTION:
            logging.getLogger("omistrat").warning(
                f"{is_unlike.mean():.0%} of these patients are {UNLIKE}, so doubt the others' subtypes and risks too. "
                "For the same cancer on another platform, add --standardise, or `standardise=True` in Python."
            )
        return self.with_notes(calls)


def _measured_layers(cohort: Cohort) -> dict[str, Layer]:
    """Part of a cohort may have nobody with some layer."""
    return {
        name: layer
        for name, layer in cohort.layers.items()
        if any(not np.isnan(block).all() for block in layer.matrix.blocks())
    }


def _model_names(
    given: Mapping[str, object], trained: Mapping[str, TrainedLayer], may_have_more: bool
) -> dict[str, str]:
    """The model's name for each new layer. A whole cohort `may_have_more` kinds of layer than the model."""
    kinds = {name: layer.kind if isinstance(layer, Layer | GivenLayer) else "" for name, layer in given.items()}
    known = {name: layer.kind for name, layer in trained.items()}
    names = names_in(known, kinds) | {name: name for name in given if name in trained}
    for name in given.keys() - names.keys():
        if not (may_have_more and names) or kinds[name] in (known[other] for other in known.keys() - names.values()):
            require_layer(name, trained)
    return {name: names[name] for name in given if name in names}


def _unwrapped(name: str, layer: pd.DataFrame | Layer | GivenLayer | NewLayer, kind: str) -> GivenLayer | NewLayer:
    if isinstance(layer, pd.DataFrame) and holds_mutations(kind):  # it still lacks its burden
        layer = Layer(layer, kind)
    if isinstance(layer, pd.DataFrame):
        return NewLayer(Matrix.from_frame(layer.rename(columns=str)), pd.Index([""] * layer.shape[1]))
    if not isinstance(layer, Layer):
        return layer
    read, genes = layer.read, pd.Series(layer.feature_table.column("gene").to_numpy(), layer.features)
    if read.given is None:
        return NewLayer(read.matrix, pd.Index(genes), layer.summary.get("by_study", False))
    usable = (layer.feature_table.column("listed_out") != DROPPED).to_numpy()
    return GivenLayer(f"layer '{name}'", layer.kind, read.reading.scale, read.given, genes[usable])


def _off_scale(name: str, expected: LayerInput, values: np.ndarray, found: np.ndarray) -> np.ndarray:
    """The patients who are; an error if most are."""
    patients, whole_cohort = expected.far_off(values), False
    if expected.profile:
        departing, whole_cohort = expected.profile.judge(values, expected.preprocessing)
        patients |= departing
    measured = ~np.isnan(values).all(axis=0)
    if whole_cohort or patients.sum() * 2 > measured.sum():
        new = pd.DataFrame(values[found]).mean(axis=1).quantile([0.1, 0.9]).to_numpy()
        training = np.quantile(expected.preprocessing.mean[found], [0.1, 0.9])
        raise UserError(
            f"Layer '{name}' is on another scale than the model's: once converted, most of its features lie from "
            f"{new[0]:.3g} to {new[1]:.3g}, against {training[0]:.3g} to {training[1]:.3g} in training. State its "
            f"scale (--scale {name}=SCALE, or `scale` in the config or the Layer), or for another platform "
            "standardise within the new cohort (--standardise)."
        )
    return patients
