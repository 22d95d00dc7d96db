"""Subtypes for every k, with their stability."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, silhouette_score

from omistrat.runtime.seeds import derive_seed, generator
from omistrat.subtypes.gap_groups import FOLDS, held_out_of
from omistrat.subtypes.partitioners import STARTS, Partitioner


class Reclustering(NamedTuple):
    held_out: np.ndarray
    """A mask of the patients."""
    labels: np.ndarray
    """Of the others, as the method finds them anew."""


@dataclass(frozen=True)
class Solutions:
    labels: dict[int, np.ndarray]
    """By k. Subtypes run from 1, largest first."""
    resamples: dict[int, list[Reclustering]]
    scores: pd.DataFrame
    """`stability`, `silhouette`, `explained` and the `smallest` subtype's size, by k."""


def largest_first(labels: np.ndarray) -> np.ndarray:
    _, first, index, counts = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return np.argsort(np.lexsort((first, -counts)))[index] + 1


def relabel(labels: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Renames clusters after the reference's that they overlap most, one to one."""
    overlap = np.zeros((max(labels.max(), reference.max()) + 1,) * 2)
    np.add.at(overlap, (labels, reference), 1)
    return linear_sum_assignment(overlap, maximize=True)[1][labels]


def solve(method: Partitioner, ks: Sequence[int], resamples: int, seed: int) -> Solutions:
    n = len(method.points)
    whole = method.split(np.arange(n), np.arange(method.members), ks, derive_seed(seed, "cluster"), STARTS)
    labels = {k: largest_first(row) for k, row in zip(ks, whole, strict=True)}
    found: dict[int, list[Reclustering]] = {k: [] for k in ks}
    for resample in range(max(resamples, FOLDS)):
        rng, held_out = generator(seed, "cluster", resample), held_out_of(n, resample, seed)
        members = rng.permutation(method.members)[: -(-method.members // 2)]
        for k, again in zip(
            ks, method.split(np.flatnonzero(~held_out), members, ks, int(rng.integers(2**31)), 3), strict=True
        ):
            found[k].append(Reclustering(held_out, again))
    scores = pd.DataFrame([_geometry(method.points, labels[k], seed) for k in ks], index=pd.Index(ks, name="k"))
    agreement = [[adjusted_rand_score(again, labels[k][~held_out]) for held_out, again in found[k]] for k in ks]
    scores.insert(0, "stability", np.mean(agreement, axis=1))
    return Solutions(labels, found, scores)


def _geometry(points: np.ndarray, labels: np.ndarray, seed: int) -> dict[str, float]:
    within = sum(points[labels == label].var(axis=0).sum() * np.mean(labels == label) for label in np.unique(labels))
    return {
        "silhouette": silhouette_score(points, labels, sample_size=3000, random_state=seed),
        "explained": 1 - within / points.var(axis=0).sum(),
        "smallest": np.bincount(labels)[1:].min(),
    }
