"""The probability that a patient's subtype is the right one."""

from collections.abc import Sequence

import numpy as np

from omistrat.subtypes.clustering import Reclustering
from omistrat.subtypes.gap_groups import FOLDS, held_out_of
from omistrat.subtypes.mixture import Mixture, one_hot

WHEN_CONTRADICTED, CURVE = 0.35, 1.5
BY_CHANCE, FOUND_AGAIN = 0.48, 0.92
SHRINKAGE = 0.05
CONTRACTIONS = np.linspace(1.04, 0.6, 23)
LEAST_VARIANCE = 0.003


def confidence_in(
    labels: np.ndarray, resamples: Sequence[Reclustering], description: np.ndarray, seed: int
) -> np.ndarray:
    """`labels` run from 0. The constants come from planted clusters; `benchmarks/calibration` checks others.

    The `description` must be linear in the data: a VAE draws clusters together, and every call then looks surer.
    """
    by_discriminants = _membership_probabilities(description, labels, seed)[np.arange(len(labels)), labels]
    # The graph and the discriminants are about equally good, so where they disagree the call is nearly a toss-up.
    if_real = WHEN_CONTRADICTED + (1 - WHEN_CONTRADICTED) * by_discriminants**CURVE
    # A subtype that does not come back in resamples may be none at all, and then only chance is left.
    is_real = np.clip((_jaccard(labels, resamples) - BY_CHANCE) / (FOUND_AGAIN - BY_CHANCE), 0, 1)[labels]
    return is_real * if_real + (1 - is_real) / (labels.max() + 1)


def _jaccard(labels: np.ndarray, resamples: Sequence[Reclustering]) -> np.ndarray:
    """Each subtype's mean overlap with the cluster that resembles it most."""
    best = []
    for held_out, again in resamples:
        shared = one_hot(labels[~held_out], labels.max() + 1) @ one_hot(again, again.max() + 1).T
        either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
        best.append((shared / np.maximum(either, 1)).max(axis=1))
    return np.mean(best, axis=0)


def _membership_probabilities(description: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    """Patients by subtypes.

    Each patient is placed by discriminants that other patients defined. Clusters that were cut apart look further
    apart than they are, so along each discriminant their centres are drawn together, as far as the places suggest.
    """
    places = _held_out_places(description, labels, seed)
    cut = Mixture.of_labels(places, labels, labels.max() + 1)
    between, axes = np.linalg.eigh((cut.centres.T * cut.weights) @ cut.centres)
    places, centres, contraction = places @ axes, cut.centres @ axes, np.ones(len(between))

    def contracted(by: np.ndarray) -> Mixture:
        variances = np.maximum(1 - by**2 * between, LEAST_VARIANCE)
        return Mixture(cut.weights, centres * by[..., None, :], np.eye(len(between)) / variances[..., None])

    for axis in reversed(range(len(between))):
        tried = np.where(np.arange(len(between)) == axis, CONTRACTIONS[:, None], contraction)
        likelihood = contracted(tried).posterior(places)[1] * len(places)
        contraction[axis] = np.average(CONTRACTIONS, weights=np.exp(likelihood - likelihood.max()))
    return contracted(contraction).posterior(places)[0].T


def _held_out_places(description: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    """Patients by one axis fewer than there are subtypes, each with variance 1."""
    count = labels.max() + 1
    places = np.empty((len(labels), count))
    for fold in range(FOLDS):
        held_out = held_out_of(len(labels), fold, seed)
        mixture = Mixture.of_labels(description[~held_out], labels[~held_out], count, SHRINKAGE)
        places[held_out] = mixture.closeness(description[held_out]).T
    places -= places.mean(axis=1, keepdims=True)
    axes = np.linalg.svd(places - places.mean(axis=0), full_matrices=False)[0]
    return axes[:, : min(count - 1, description.shape[1])] * np.sqrt(len(labels))
