"""Gaussian mixtures with one covariance for all components, so that variation which runs through all splits none."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

FLOOR = 0.01  # added to every variance of points whose own variance is 1
SHORT_RUN, LONG_RUN, FINALISTS = 6, 25, 3
STARTS = 24
MOST_POINTS = 1000  # in the search


@dataclass(frozen=True)
class Mixture:
    """Any leading axes count several mixtures, which are fitted at once."""

    weights: np.ndarray
    centres: np.ndarray
    precision: np.ndarray

    @classmethod
    def of(cls, points: np.ndarray, membership: np.ndarray, floor: float = FLOOR) -> Mixture:
        """`membership` is components by points."""
        sizes = membership.sum(axis=-1) + 1e-9
        centres, weights = membership @ points / sizes[..., None], sizes / len(points)
        within = points.T @ points / len(points) - (centres * weights[..., None]).swapaxes(-1, -2) @ centres
        return cls(weights, centres, np.linalg.inv(within + floor * np.eye(points.shape[1])))

    @classmethod
    def of_labels(cls, points: np.ndarray, labels: np.ndarray, count: int, floor: float = FLOOR) -> Mixture:
        return cls.of(points, one_hot(labels, count), floor)

    def closeness(self, points: np.ndarray) -> np.ndarray:
        """Components by points: minus half the squared distance, up to a term that all components share."""
        directions = self.centres @ self.precision
        return directions @ points.T - (directions * self.centres).sum(axis=-1, keepdims=True) / 2

    def distances(self) -> np.ndarray:
        """Between the centres, in standard deviations."""
        differences = self.centres[:, None] - self.centres
        return np.sqrt(((differences @ self.precision) * differences).sum(axis=-1))

    def posterior(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's membership; and the mean log likelihood, up to a constant."""
        scores = self.closeness(points) + np.log(self.weights)[..., None]
        largest = scores.max(axis=-2, keepdims=True)
        membership = np.exp((scores - largest).astype(np.float32))
        totals = membership.sum(axis=-2, keepdims=True)
        shared = (self.precision * (points.T @ points / len(points))).sum(axis=(-1, -2))
        likelihood = (np.log(totals) + largest).mean(axis=(-1, -2)) + (
            np.linalg.slogdet(self.precision)[1] - shared
        ) / 2
        return membership / totals, likelihood

    def labels(self, points: np.ndarray) -> np.ndarray:
        return self.posterior(points)[0].argmax(axis=0)


def one_hot(labels: np.ndarray, count: int) -> np.ndarray:
    return (labels[..., None, :] == np.arange(count)[:, None]).astype(np.float32)


def refine(points: np.ndarray, membership: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Steps of expectation and maximisation. Returns what `posterior` does."""
    for _ in range(steps):
        membership, likelihood = Mixture.of(points, membership).posterior(points)
    return membership, likelihood


def search_mixtures(points: np.ndarray, most: int, rng: np.random.Generator) -> Iterator[Mixture]:
    """The likeliest mixture of 2, 3, ... components. Each starts from many ways to split a component of the last."""
    points = points[np.sort(rng.permutation(len(points))[:MOST_POINTS])]
    labels = np.zeros(len(points), int)
    for count in range(2, most + 1):
        starts = np.array([_split(points, labels, count - 1, start, rng) for start in range(STARTS)])
        membership, likelihood = refine(points, one_hot(starts, count), SHORT_RUN)
        membership, likelihood = refine(points, membership[np.argsort(-likelihood)[:FINALISTS]], LONG_RUN)
        labels = membership[likelihood.argmax()].argmax(axis=0)
        yield Mixture.of(points, membership[likelihood.argmax()])


def _split(points: np.ndarray, labels: np.ndarray, count: int, start: int, rng: np.random.Generator) -> np.ndarray:
    """The component of a random point, cut across a direction in which it is flat, or else lopsided."""
    members = np.flatnonzero(labels == labels[rng.integers(len(labels))])
    inside = points[members] - points[members].mean(axis=0)
    variances, axes = np.linalg.eigh(inside.T @ inside / len(inside))
    inside = inside @ (axes / np.sqrt(variances + FLOOR)) @ axes.T
    direction = np.eye(points.shape[1])[start // 2 % points.shape[1]] + 0.1 * rng.normal(size=points.shape[1])
    for _ in range(8):  # as FastICA, towards two equal humps or towards a small one on one side
        along = inside @ direction / np.linalg.norm(direction)
        pull = np.tanh(3 * along) if start % 2 else np.clip(along, 0, 3) ** 2
        direction = inside.T @ pull / len(inside) - (0.6 if start % 2 else 0.7) * direction / np.linalg.norm(direction)
        direction += 1e-9
    labels = labels.copy()
    labels[members[along > (0 if start % 2 else np.quantile(along, 0.85))]] = count
    return labels
