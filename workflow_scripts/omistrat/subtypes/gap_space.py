"""The coordinates in which gaps are sought: the layers' principal components.

They are linear in the data, because a VAE can bend a single cloud into shapes that look clustered.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from omistrat.subtypes.row_space import RowSpace

COMPONENTS, OF_EACH_LAYER = 24, 64
SEARCHED = 12  # a blind search in more would find too much by chance
PATIENTS_PER_COMPONENT = 12
COMPLETE_SHARE = 2 / 3
FAR_OUT = 3  # robust standard deviations of the patients' distances from the centre


@dataclass(frozen=True)
class GapSpace:
    points: np.ndarray
    """The complete patients by components, each with variance 1."""
    complete: np.ndarray
    """Imputed patients would form clusters of their own, so they are left out; so is a layer that too many lack."""

    @classmethod
    def of(cls, spaces: Sequence[RowSpace], rng: np.random.Generator) -> GapSpace:
        spaces = sorted(spaces, key=lambda space: -space.present.sum())
        while (complete := np.all([space.present for space in spaces], axis=0)).mean() < COMPLETE_SHARE and spaces[1:]:
            spaces.pop()
        parts = [_with_grain(space, complete) for space in spaces]
        joined, blur = (np.hstack(part) for part in zip(*parts, strict=True))
        joined = _drawn_in(joined - joined.mean(axis=0))
        count = max(2, min(COMPONENTS, len(joined) // PATIENTS_PER_COMPONENT))
        axes = np.linalg.eigh(joined.T @ joined)[1][:, ::-1][:, :count]
        scores = (joined + blur * rng.normal(size=joined.shape)) @ axes
        scores = scores[:, scores.std(axis=0) > 1e-4 * scores[:, 0].std()]
        return cls((scores - scores.mean(axis=0)) / scores.std(axis=0), complete)

    def leading(self, max_k: int) -> GapSpace:
        return GapSpace(self.points[:, : max(SEARCHED, max_k + 4)], self.complete)


def _with_grain(space: RowSpace, patients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A layer's coordinates, and for each the noise that hides the step between two values of one discrete feature.

    Any mutation parts its carriers from the rest. Only features that change together make a gap through that noise.
    """
    coordinates = space.balanced[patients, :OF_EACH_LAYER].astype(float)
    variances, grain = coordinates.var(axis=0), space.grain * np.sqrt(space.present.sum() / space.total)
    reliability = variances / np.maximum(variances + grain**2, 1e-300)
    return coordinates * reliability, grain * reliability


def _drawn_in(points: np.ndarray) -> np.ndarray:
    """Outliers are moved towards the centre, or each would take a component for itself."""
    distances = np.linalg.norm(points, axis=1)
    median = np.median(distances)
    limit = max(median + FAR_OUT * 1.48 * np.median(np.abs(distances - median)), 1.5 * median, 1e-9)
    return points * (limit / np.maximum(distances, limit))[:, None]
