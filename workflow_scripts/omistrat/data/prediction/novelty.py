"""Whether new patients are out of distribution for a risk model.

A healthier or sicker patient moves along the training cohort's principal axes. Another laboratory, platform or organ
shifts features one by one, which leaves a residual that those axes do not explain.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from omistrat.data.matrix import evenly_spaced
from omistrat.data.moments import holds_calls
from omistrat.data.prediction import residuals
from omistrat.data.prediction.inputs import MIN_OVERLAP
from omistrat.data.preprocessing import Preprocessing

FALSE_POSITIVE_RATE = 0.008  # under the 1% that is promised, because the limit is itself estimated
MAX_Z = 3  # another laboratory shifts many features a little, while a tumour may be extreme in a few
MIN_FEATURES, MIN_PATIENTS, FOLD_COUNT = 5, 20, 5


class TrainingLayer(NamedTuple):
    positions: np.ndarray
    """Of some features, among the model's of that layer."""
    deviations: np.ndarray
    """From `compute_deviations`, of shape (patients, features), with NaN for a patient who lacks the layer."""


@dataclass(frozen=True)
class ResidualModel:
    positions: np.ndarray
    axes: np.ndarray
    weights: np.ndarray
    median: float
    scale: float
    """Of the training patients' held-out log residual: the distance from its median to its 85th percentile."""

    def select_deviations(self, values: np.ndarray, preprocessing: Preprocessing) -> np.ndarray:
        return residuals.compute_deviations(values[self.positions], preprocessing.subset(self.positions), MAX_Z)

    def score(self, deviations: np.ndarray) -> np.ndarray:
        """Return each patient's standardised residual; NaN for one who has under half of the features."""
        log_residuals = residuals.measure_residuals(deviations, self.axes, self.weights)[0]
        is_measured = (~np.isnan(deviations)).mean(axis=1) >= MIN_OVERLAP
        return np.where(is_measured, (log_residuals - self.median) / self.scale, np.nan)


@dataclass(frozen=True)
class NoveltyDetector:
    """A patient is out of distribution when their largest standardised residual, over the layers, exceeds `limit`."""

    layers: dict[str, ResidualModel]
    limit: float

    @classmethod
    def fit(cls, layers: Mapping[str, TrainingLayer]) -> NoveltyDetector:
        """All `layers` have the same patients. One with too few features or patients is left out."""
        models, held_out_scores = {}, []
        for name, (positions, deviations) in layers.items():
            is_present = (~np.isnan(deviations)).sum(axis=1) >= max(MIN_FEATURES, MIN_OVERLAP * len(positions))
            if is_present.sum() < MIN_PATIENTS:
                continue
            log_residuals = residuals.cross_validate_residuals(deviations[is_present], FOLD_COUNT)[0]
            median, upper = np.quantile(log_residuals, [0.5, 0.85])
            scale = max(upper - median, 0.01)
            axes, weights = residuals.fit_axes(deviations[is_present], residuals.choose_rank(deviations[is_present]))
            models[name] = ResidualModel(positions, axes.astype(np.float32), weights.astype(np.float32), median, scale)
            held_out_scores.append(np.full(len(deviations), np.nan))
            held_out_scores[-1][is_present] = (log_residuals - median) / scale
        if not models:
            return cls({}, 0)
        largest = np.fmax.reduce(held_out_scores)
        return cls(models, residuals.estimate_upper_limit(largest[~np.isnan(largest)], FALSE_POSITIVE_RATE))


def select_training_layer(
    positions: np.ndarray, read_values: Callable[[np.ndarray], np.ndarray], preprocessing: Preprocessing
) -> TrainingLayer | None:
    """Return up to `MAX_FEATURES` of the features at `positions`; None for calls, which no laboratory shifts.

    `read_values` takes positions, and returns those features by patients.
    """
    positions = evenly_spaced(positions, residuals.MAX_FEATURES)
    if len(positions) < MIN_FEATURES or preprocessing.ends_with_burden or holds_calls(values := read_values(positions)):
        return None
    return TrainingLayer(positions, residuals.compute_deviations(values, preprocessing.subset(positions), MAX_Z))
