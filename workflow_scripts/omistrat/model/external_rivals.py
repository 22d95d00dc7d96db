"""The panel's comparators in a study outside training. Whatever they have to fit, they fit in the training cohort."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.cohort import Cohort
from omistrat.data.layer import Layer
from omistrat.data.prediction.inputs import NewLayer
from omistrat.data.prediction.new_cohort import NewCohort
from omistrat.data.preprocessing import standardised
from omistrat.errors import UserError
from omistrat.model.model import Model
from omistrat.panels.comparators import CLIP, RANDOM, random_risks
from omistrat.panels.design import Design, build_design
from omistrat.panels.selection import fit_panel
from omistrat.panels.signatures import PublishedSignature, locate_signature, read_signature


class Rivals:
    def __init__(self, model: Model, training: Cohort | None, compare: Mapping[str, str | Path], seed: int) -> None:
        self._model, self._training, self._seed = model, training, seed
        self._kinds = {name: layer.kind for name, layer in model.layers.items()}
        self._signatures = {
            name: read_signature(Path(path).expanduser(), self._kinds) for name, path in compare.items()
        }
        if training is None and (
            unweighted := [name for name, table in self._signatures.items() if "weight" not in table]
        ):
            raise UserError(f"The signature '{unweighted[0]}' has no weights. To fit them, give the `training` cohort.")

    def scores(
        self, new: NewCohort, layers: Mapping[str, Layer | NewLayer], clinical: Clinical
    ) -> dict[str, np.ndarray]:
        """By comparator, for the study's patients; NaN for those who lack it."""
        scores = {RANDOM: self._random(new, self._training)} if self._training else {}
        for name, table in self._signatures.items():
            if (found := self._located(table, layers)).values.size:
                scores[name] = np.where(found.patients_with_it, self._weighted(table, found), np.nan)
        return scores | {name: column.to_numpy(float) for name, column in clinical.scores.items()}

    def _random(self, new: NewCohort, training: Cohort) -> np.ndarray:
        assert self._model.risk is not None
        y = training.clinical.y(training.clinical.followed)
        return random_risks(
            self._training_design, y, self._model.risk.design(new), self._model.risk.models.panel, self._seed
        )

    @cached_property
    def _training_design(self) -> Design:
        assert self._training is not None and self._model.risk is not None
        clinical, layers = self._training.clinical, self._training.layers
        followed, fitted = (
            np.flatnonzero(clinical.followed),
            {name: own.preprocessing for name, own in self._model.risk.inputs.items()},
        )
        for name, expected in self._model.risk.inputs.items():
            rows = expected.preprocessing.rows
            if (
                name not in layers
                or rows[-1] >= len(layers[name].features)
                or layers[name].features[rows].tolist() != expected.features
            ):
                raise UserError(f"`training` is not the cohort that the model was fitted on: layer '{name}' differs.")
        values = {name: kept.read(layers[name].matrix, followed, clinical.correct_for) for name, kept in fitted.items()}
        return build_design(values, fitted, np.empty((len(followed), 0)))

    def _located(self, table: pd.DataFrame, layers: Mapping[str, Layer | NewLayer]) -> PublishedSignature:
        genes = {
            name: layer.genes if isinstance(layer, NewLayer) else pd.Index(layer.feature_table.column("gene"))
            for name, layer in layers.items()
        }
        return locate_signature(table, {name: layer.matrix for name, layer in layers.items()}, genes, self._kinds)

    def _weighted(self, table: pd.DataFrame, found: PublishedSignature) -> np.ndarray:
        z_scores = standardised(found.values, np.arange(len(found.values))).clip(-CLIP, CLIP)
        if found.weights is not None:
            return z_scores @ found.weights
        assert self._training is not None
        ours, clinical = self._located(table, self._training.layers), self._training.clinical
        if not (shared := ours.lines.intersection(found.lines)).size:
            return np.full(len(z_scores), np.nan)
        followed = np.flatnonzero(clinical.followed)
        X = standardised(ours.values[:, ours.lines.get_indexer(shared)], followed).clip(-CLIP, CLIP)
        return fit_panel(X[followed], clinical.y()[followed]).predict(z_scores[:, found.lines.get_indexer(shared)])
