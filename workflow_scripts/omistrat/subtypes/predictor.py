"""Calling subtypes in new patients: preprocess each layer, project it, and classify."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omistrat.data.features import FeatureTable
from omistrat.data.prediction.inputs import MIN_OVERLAP, LayerInput
from omistrat.data.prediction.new_cohort import NO_SUBTYPE, UNLIKE, NewCohort
from omistrat.data.prediction.residuals import compute_deviations, measure_shift
from omistrat.data.preprocessing import ScaledLayer
from omistrat.settings import Vae
from omistrat.subtypes.classifier import SubtypeClassifier
from omistrat.subtypes.ensemble import Ensemble
from omistrat.subtypes.graph_layer import GraphLayer
from omistrat.subtypes.replication import COLUMNS as REPLICATION
from omistrat.subtypes.replication import SubtypeProfile, replication_in, telling_features, with_gaps
from omistrat.subtypes.resemblance import Resemblance
from omistrat.subtypes.row_space import RowSpace


@dataclass(frozen=True)
class SubtypePredictor:
    inputs: dict[str, LayerInput]
    classifier: SubtypeClassifier
    graph: GraphLayer | None
    resemblance: Resemblance
    profiles: dict[str, SubtypeProfile]
    """By layer, for the test of replication. Format 1 has none."""

    @classmethod
    def of(
        cls,
        layers: Mapping[str, ScaledLayer],
        features: Mapping[str, FeatureTable],
        kinds: Mapping[str, str],
        graph: GraphLayer | None,
        spaces: Sequence[RowSpace],
        ensemble: Ensemble,
        settings: Vae,
        assignments: pd.DataFrame,
    ) -> SubtypePredictor:
        """`spaces` are those that the ensemble was trained on: the layers', and then the graph's."""
        blocks, inputs = [layer.blocks() for layer in layers.values()], {}
        if graph:
            blocks.append([graph.embed_cohort(layers)[:, spaces[-1].present]])
        for name, layer in layers.items():
            training = np.flatnonzero(layer.included)[layer.present]
            inputs[name] = LayerInput.of(
                kinds[name], layer.matrix, features[name], layer.preprocessing, training, layer.batches
            )
        labels, confidence = (
            assignments[column].loc[list(spaces[0].patients)].to_numpy() for column in ("subtype", "confidence")
        )
        classifier = SubtypeClassifier.of(blocks, spaces, ensemble, settings, labels, confidence)
        continuous = {
            name: layer for (name, layer), space in zip(layers.items(), spaces, strict=False) if not space.grain
        }
        profiles = {name: SubtypeProfile.of(*telling_features(layer), labels) for name, layer in layers.items()}
        is_pooled = any(layer.study is not None for layer in layers.values())  # its new patients are never judged
        return cls(inputs, classifier, graph, Resemblance.fit({} if is_pooled else continuous), profiles)

    def predict(self, new: NewCohort) -> pd.DataFrame:
        """`subtype` and `confidence`."""
        coordinates, present, nodes, judged = [], [], [], {}
        for slot, (name, expected) in enumerate(self.inputs.items()):
            values, found = new.values(name, expected, "subtypes")
            measured, z_scores = expected.coverage(~np.isnan(values)), expected.preprocessing.transform(values)
            coverage = float(expected.coverage(found))
            # Features that were not found count as average, which shrinks the projection by their share.
            coordinates.append(self.classifier.project(slot, z_scores) / max(coverage, MIN_OVERLAP))
            present.append((coverage >= MIN_OVERLAP) & (measured >= coverage / 2))
            # Standardising hides where another platform's patients really lie, so they cannot be judged.
            if name in self.resemblance.layers and not new.standardised:
                strangeness, is_noise = self.resemblance.layers[name].judge(values, expected.preprocessing)
                judged[name] = np.where(present[-1], strangeness, np.nan), is_noise & present[-1]
            if self.graph:
                nodes.append(z_scores[self.graph.nodes[name]])
        if self.graph:
            coordinates.append(self.classifier.project(len(coordinates), self.graph.embed(nodes)))
            present.append(np.all(present, axis=0))
        probabilities = self.classifier.probabilities(coordinates, np.transpose(present))
        unlike = self._unlike(new, judged)
        called = ~np.isnan(probabilities[:, 0])
        new.note(~called, "no subtype: under half of any layer's features")
        subtype = pd.Series(probabilities.argmax(axis=1) + 1, new.patients, "Int64")
        return pd.DataFrame({"subtype": subtype, "confidence": probabilities.max(axis=1)}).where(
            pd.Series(called & ~unlike, new.patients), axis=0
        )

    def replication(self, new: NewCohort, subtypes: pd.Series) -> pd.DataFrame:
        """Whether each subtype is there among these patients, whose calls are given."""
        if not self.profiles:
            return pd.DataFrame(columns=REPLICATION[1:])
        z_scores = {}
        for name, profile in self.profiles.items():
            values, fitted = new.values(name, self.inputs[name], "subtypes")[0], self.inputs[name].preprocessing
            z_scores[name] = with_gaps(values[profile.features], fitted.subset(profile.features))
        return replication_in(self.profiles, z_scores, subtypes, new.kinds)

    def measure_shifts(self, new: NewCohort) -> dict[str, float]:
        """Return `measure_shift` for each layer that it can judge."""
        shifts = {}
        for name, likeness in self.resemblance.layers.items():
            values = new.values(name, self.inputs[name], "subtypes")[0][likeness.features]
            deviations = compute_deviations(values, self.inputs[name].preprocessing.subset(likeness.features))
            shifts[name] = measure_shift(deviations, likeness.axes)
        return {name: shift for name, shift in shifts.items() if not np.isnan(shift)}

    def _unlike(self, new: NewCohort, judged: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        """With a note that names the layer that is strangest."""
        if not judged:
            return np.zeros(len(new.patients), bool)
        strangeness, is_noise = map(np.array, zip(*judged.values(), strict=True))
        # In every layer, or the false alarms would add up with the layers.
        only_noise = is_noise.any(axis=0) & (is_noise | np.isnan(strangeness)).all(axis=0)
        unlike = self.resemblance.is_unlike(strangeness) | only_noise
        worst = np.nan_to_num(strangeness, nan=-np.inf).argmax(axis=0)
        for slot, name in enumerate(judged):
            note = f"{UNLIKE} in {name}, but given a subtype" if new.scores_everyone else f"{NO_SUBTYPE} in {name}"
            new.note(unlike & (worst == slot), note)
        return unlike & (not new.scores_everyone)
