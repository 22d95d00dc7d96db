"""From a patient's z-scores to the probability of each subtype, through the encoders."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy import special

from omistrat.data.matrix import stack_blocks
from omistrat.settings import Network, Vae
from omistrat.subtypes.ensemble import Ensemble, network_inputs
from omistrat.subtypes.network import NUMPY, Members, pool_views
from omistrat.subtypes.row_space import RowSpace

SAVED_RANK = 64  # the full row space would reveal who was in the cohort
DIRECT_COMPONENTS = 16
CLASSIFIER_RANK = 96
CALIBRATION_FOLDS, SHARPNESS = 3, np.geomspace(0.03, 4, 50)
ALL_SUBSETS = 4
PATIENTS_AT_ONCE = 128


@dataclass(frozen=True)
class Softmax:
    inputs: list[int]
    """The layers that it uses."""
    coef: np.ndarray
    intercept: np.ndarray


@dataclass(frozen=True)
class SubtypeClassifier:
    network: Network
    joined: bool
    cross_layer: bool
    widths: list[int]
    """Components of each layer that the encoder was trained on. The projections may give fewer."""
    weights: dict[str, np.ndarray]
    centres: np.ndarray
    projections: list[np.ndarray]
    """Features by components, scaled as the encoder expects."""
    by_layers: list[Softmax]
    """One for each set of layers that a patient may have, fullest first."""

    @classmethod
    def of(
        cls,
        blocks: Sequence[Iterable[np.ndarray]],
        spaces: Sequence[RowSpace],
        ensemble: Ensemble,
        settings: Vae,
        subtypes: np.ndarray,
        confidence: np.ndarray,
    ) -> SubtypeClassifier:
        """`blocks` are the z-scores that each of the `spaces` was fitted on."""
        trained = [space.truncated(settings.rank) for space in spaces]
        inputs = network_inputs(spaces, settings)
        scales = [inputs[0 if settings.joined else slot].scale for slot in range(len(spaces))]
        projections, coordinates = [], []
        for z_scores, space, scale in zip(blocks, trained, scales, strict=True):
            saved = space.truncated(SAVED_RANK)
            dual = saved.dual_axes[saved.present] / np.float32(scale)
            projections.append(stack_blocks((block @ dual for block in z_scores), (saved.features, dual.shape[1])))
            coordinates.append(saved.coordinates.astype(float) / scale)
        untaught = cls(
            network=settings.network,
            joined=settings.joined,
            cross_layer=settings.training.cross_layer,
            widths=[space.coordinates.shape[1] for space in trained],
            weights=_encoder_weights(ensemble.tensors),
            centres=ensemble.tensors["centres"],
            projections=projections,
            by_layers=[],
        )
        return untaught._taught(coordinates, np.transpose([space.present for space in spaces]), subtypes, confidence)

    @property
    def k(self) -> int:
        return len(self.by_layers[0].intercept)

    def project(self, layer: int, z_scores: np.ndarray) -> np.ndarray:
        starts = range(0, len(z_scores), 8192)  # float64 makes a patient's result the same alone and in a batch
        return sum(z_scores[s : s + 8192].T.astype(float) @ self.projections[layer][s : s + 8192] for s in starts)  # type: ignore[return-value]

    def _views(self, coordinates: Sequence[np.ndarray], present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As `Members.views`."""
        padded = [
            np.pad(values * present[:, [layer]], ((0, 0), (0, width - values.shape[1])))
            for layer, (values, width) in enumerate(zip(coordinates, self.widths, strict=True))
        ]
        inputs, has = ([np.hstack(padded)], present.any(axis=1, keepdims=True)) if self.joined else (padded, present)
        networks, parts = Members(self.weights, self.network, NUMPY), []
        for start in range(0, len(has), PATIENTS_AT_ONCE):
            *layers, shown = (x[start : start + PATIENTS_AT_ONCE].astype(float) for x in (*inputs, has))
            parts.append(networks.views(layers, shown, self.cross_layer))
        views, has_view = zip(*parts, strict=True)
        return np.concatenate(views, axis=2), np.concatenate(has_view, axis=1)

    def _describe(
        self, coordinates: Sequence[np.ndarray], present: np.ndarray, layer_views: np.ndarray | None = None
    ) -> np.ndarray:
        """The direction in each member's latent space, beside each layer's leading components."""
        views, has_view = self._views(coordinates, present) if layer_views is None else (layer_views, present.T)
        latent = pool_views(views, has_view, self.centres)
        latent /= np.maximum(np.linalg.norm(latent, axis=-1, keepdims=True), 1e-12)
        direct = [
            values[:, :DIRECT_COMPONENTS] * present[:, [layer]] / np.sqrt(values.shape[1] * len(coordinates))
            for layer, values in enumerate(coordinates)
        ]
        return np.hstack([*(latent / np.sqrt(len(latent))), *direct])

    def probabilities(self, coordinates: Sequence[np.ndarray], present: np.ndarray) -> np.ndarray:
        """Patients by subtypes; NaN for a patient with no layer."""
        result = np.full((len(present), self.k), np.nan)
        for classifier in self.by_layers:
            rows = np.isnan(result[:, 0]) & present[:, classifier.inputs].all(axis=1)
            if rows.any():
                used = present[rows] & np.isin(np.arange(present.shape[1]), classifier.inputs)
                description = self._describe([values[rows] for values in coordinates], used)
                result[rows] = special.softmax(description @ classifier.coef + classifier.intercept, axis=1)
        return result

    def _taught(
        self, coordinates: Sequence[np.ndarray], present: np.ndarray, subtypes: np.ndarray, confidence: np.ndarray
    ) -> SubtypeClassifier:
        """With classifiers that reproduce the cohort's subtypes. The clustering itself would need its patients."""
        layers, classifiers = range(len(coordinates)), []
        counts = [
            count
            for count in range(len(layers), 0, -1)
            if len(layers) <= ALL_SUBSETS or count in (1, len(layers) - 1, len(layers))
        ]
        # Where each view comes from one layer alone, all sets of layers share them.
        views = self._views(coordinates, present)[0] if self.cross_layer and not self.joined else None
        for inputs in (list(subset) for count in counts for subset in combinations(layers, count)):
            used = present & np.isin(layers, inputs)
            rows = used.any(axis=1)
            description = self._describe(coordinates, used, views)[rows]
            classifiers.append(
                Softmax(inputs, *_fit_softmax(description, subtypes[rows], confidence[rows], subtypes.max()))
            )
        return replace(self, by_layers=classifiers)


def _fit_softmax(
    description: np.ndarray, subtypes: np.ndarray, confidence: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Fitted to the labels, and then softened until it is as sure of held-out patients as their `confidence` says."""
    from sklearn.utils.extmath import randomized_svd  # predicting needs no scikit-learn, which is slow to import

    axes = randomized_svd(description, min(CLASSIFIER_RANK, len(description) // 2), random_state=0)[2].T
    points, scores = description @ axes, np.empty((len(subtypes), k))
    for fold in range(CALIBRATION_FOLDS):
        held_out = np.arange(len(points)) % CALIBRATION_FOLDS == fold
        coef, intercept = _logistic(points[~held_out], subtypes[~held_out], k)
        scores[held_out] = points[held_out] @ coef + intercept
    own = special.softmax(SHARPNESS[:, None, None] * scores, axis=2)[:, np.arange(len(subtypes)), subtypes - 1]
    own = np.clip(own, 1e-4, 1 - 1e-4)
    sharpness = SHARPNESS[(np.log(own) @ confidence + np.log1p(-own) @ (1 - confidence)).argmax()]
    coef, intercept = _logistic(points, subtypes, k)
    return sharpness * axes @ coef, sharpness * intercept


def _logistic(points: np.ndarray, subtypes: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.linear_model import LogisticRegression

    coef, intercept, seen = np.zeros((points.shape[1], k)), np.full(k, -1e3), np.unique(subtypes) - 1
    intercept[seen] = 0
    if len(seen) > 1:
        fit = LogisticRegression(C=30, max_iter=500).fit(points, subtypes)
        fitted = seen[-len(fit.coef_) :]  # two classes share one row
        coef[:, fitted], intercept[fitted] = fit.coef_.T, fit.intercept_
    return coef, intercept


def _encoder_weights(tensors: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.removeprefix("encoder."): values for name, values in tensors.items() if name.startswith("encoder.")}
