"""Whether a new patient resembles the training cohort at all.

Another organ's tumour leaves too much that the cohort's principal axes do not explain. Noise may be of the usual size,
but the axes explain too little of it. The limits come from training patients, each held out of the axes.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omistrat.data.matrix import evenly_spaced
from omistrat.data.prediction import residuals
from omistrat.data.preprocessing import Preprocessing, ScaledLayer

FALSE_ALARMS = 0.045  # among patients of the training cohort's own kind
FALSE_NOISE_ALARMS, MOST_NOISE_ALARMS, NOISE_CAUGHT = 0.001, 0.015, 0.98
FEWEST_FEATURES, FOLDS = 30, 10


@dataclass(frozen=True)
class LayerLikeness:
    features: np.ndarray
    """Positions among the model's."""
    axes: np.ndarray
    weights: np.ndarray
    usual_left: float
    spread_left: float
    least_explained: float

    def judge(self, values: np.ndarray, preprocessing: Preprocessing) -> tuple[np.ndarray, np.ndarray]:
        """How strange each patient is, on a scale where 1 is the limit; and who looks like noise."""
        deviations = residuals.compute_deviations(values[self.features], preprocessing.subset(self.features))
        left, explained = residuals.measure_residuals(deviations, self.axes, self.weights)
        return (left - self.usual_left) / self.spread_left, explained < self.least_explained


@dataclass(frozen=True)
class Resemblance:
    layers: dict[str, LayerLikeness]
    correlation: float
    """Of strangeness, between two layers."""

    @classmethod
    def fit(cls, layers: Mapping[str, ScaledLayer]) -> Resemblance:
        """Of continuous layers."""
        fits = {
            name: _fit_layer(layer)
            for name, layer in layers.items()
            if len(layer.preprocessing.rows) >= FEWEST_FEATURES
        }
        pairs = pd.DataFrame({name: strangeness for name, (_, strangeness) in fits.items()}).corr().to_numpy()
        between = pairs[~np.eye(len(pairs), dtype=bool) & ~np.isnan(pairs)]
        return cls(
            {name: fit for name, (fit, _) in fits.items()},
            round(max(float(between.mean()), 0), 2) if len(between) else 0,
        )

    def is_unlike(self, strangeness: np.ndarray) -> np.ndarray:
        """From layers by patients, with NaN where a patient lacks one. The mean of several layers varies less."""
        count = np.maximum((~np.isnan(strangeness)).sum(axis=0), 1)
        return np.nansum(strangeness, axis=0) / count > np.sqrt((1 + (count - 1) * self.correlation) / count)


def _fit_layer(layer: ScaledLayer) -> tuple[LayerLikeness, pd.Series]:
    features = evenly_spaced(np.arange(len(layer.preprocessing.rows)), residuals.MAX_FEATURES)
    patients = evenly_spaced(np.flatnonzero(layer.present), residuals.MAX_PATIENTS)
    deviations = residuals.compute_deviations(
        layer.measured(features)[:, patients], layer.preprocessing.subset(features)
    )
    left, explained = residuals.cross_validate_residuals(deviations, FOLDS)
    # Rounded, so that the model holds no patient's own value.
    usual = round(float(np.median(left)), 2)
    spread = max(round(residuals.estimate_upper_limit(left, FALSE_ALARMS) - usual, 2), 0.01)
    axes, weights = residuals.fit_axes(deviations, residuals.choose_rank(deviations))
    least = round(_least_explained(explained, deviations, axes), 2)
    likeness = LayerLikeness(features, axes.astype(np.float32), weights.astype(np.float32), usual, spread, least)
    return likeness, pd.Series(left, patients)


def _least_explained(explained: np.ndarray, deviations: np.ndarray, axes: np.ndarray) -> float:
    """Below nearly every patient, but raised as far as a few false alarms allow where noise would pass."""
    noise = np.random.default_rng(0).normal(size=(300, len(axes))) * np.nan_to_num(deviations).std(axis=0)
    above_noise = np.quantile(residuals.measure_residuals(noise, axes, np.ones(len(axes)))[1], NOISE_CAUGHT)
    affordable = np.quantile(explained, MOST_NOISE_ALARMS)
    return max(-residuals.estimate_upper_limit(-explained, FALSE_NOISE_ALARMS), float(min(above_noise, affordable)))
