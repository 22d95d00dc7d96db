"""How much of a patient's profile the training cohort's principal axes leave unexplained."""

import numpy as np
from scipy import special

from omistrat.data.prediction.inputs import MIN_OVERLAP
from omistrat.data.preprocessing import Preprocessing

MAX_FEATURES, MAX_PATIENTS, MAX_AXES = 2000, 1000, 64
FARTHEST = 10  # standard deviations, so that one wrong value does not decide


def compute_deviations(values: np.ndarray, preprocessing: Preprocessing, max_z: float = FARTHEST) -> np.ndarray:
    """Patients by features. Halfway to z-scores, since the features that tell organs apart are those that vary much."""
    z_scores = np.clip((values.T - preprocessing.mean) / preprocessing.sd, -max_z, max_z)
    return (z_scores * np.sqrt(preprocessing.sd / preprocessing.sd.mean())).astype(float)


def _principal_axes(deviations: np.ndarray, count: int) -> np.ndarray:
    imputed = np.nan_to_num(deviations)
    return np.linalg.qr(imputed.T @ np.linalg.eigh(imputed @ imputed.T)[1][:, -count:])[0]


def _residual_weights(deviations: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """A feature counts for more if it varies much in the cohort, and the axes still explain it well."""
    imputed = np.nan_to_num(deviations)
    whole, left = imputed.std(axis=0), (imputed - imputed @ axes @ axes.T).std(axis=0)
    return whole / np.sqrt(np.maximum(left, np.median(left) / 10) + 1e-9)


def measure_residuals(deviations: np.ndarray, axes: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The logarithm of the squared size of what is left, and of how many times smaller that is than the whole."""
    measured = ~np.isnan(deviations)
    imputed, counts = np.where(measured, deviations, 0), np.maximum(measured.sum(axis=1), 1)
    scores = imputed @ axes
    for _ in range(0 if measured.all() else 10):  # towards the least-squares fit to what was measured
        scores = np.where(measured, imputed, scores @ axes.T) @ axes
    # The fewer the features, the larger the part of them that the axes fit by chance.
    free = np.maximum(counts - axes.shape[1], 1)
    residuals = np.abs(imputed - scores @ axes.T) * measured * np.sqrt(counts / free)[:, None]
    # Cubes, because another organ differs much in a few features, and a poor sample a little in all.
    left = (np.power(residuals * weights, 3).sum(axis=1) / counts) ** (2 / 3)
    explained = (np.square(imputed).sum(axis=1) + 1e-9) / (np.square(residuals).sum(axis=1) + 1e-9)
    return np.log(left + 1e-12), np.log(explained)


def fit_axes(deviations: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the axes, of shape (features, rank), and each feature's weight in the residual."""
    axes = _principal_axes(deviations, rank)
    return axes, _residual_weights(deviations, axes)


def choose_rank(deviations: np.ndarray) -> int:
    patient_count, feature_count = deviations.shape
    return max(1, min(MAX_AXES, patient_count // 4, feature_count // 3))


def cross_validate_residuals(deviations: np.ndarray, fold_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `measure_residuals` for the training patients, each under axes that were fitted without them."""
    patient_count = len(deviations)
    left, explained = np.empty((2, patient_count))
    for is_test in np.arange(patient_count) % fold_count == np.arange(fold_count)[:, None]:
        axes, weights = fit_axes(deviations[~is_test], choose_rank(deviations))
        left[is_test], explained[is_test] = measure_residuals(deviations[is_test], axes, weights)
    # A new patient took no part in the features' means and SDs either.
    return left + np.log((patient_count + 1) / (patient_count - 3)), explained


def estimate_upper_limit(values: np.ndarray, rate: float) -> float:
    """What this share of such values exceeds. A small cohort does not show so far a tail, so it is also extended."""
    middle, upper = np.quantile(values, [0.5, 0.85])
    extended = middle + (upper - middle) * special.ndtri(1 - rate) / special.ndtri(0.85)
    return float(max(extended, np.quantile(values, 1 - max(rate, 0.005))))


def measure_shift(deviations: np.ndarray, axes: np.ndarray) -> float:
    """Return the fraction of a study's squared residual that all of its patients share, less what chance gives.

    It is NaN unless two patients have half of the features.
    """
    is_measured = ~np.isnan(deviations)
    has_layer = is_measured.mean(axis=1) >= MIN_OVERLAP
    if has_layer.sum() < 2:
        return np.nan
    features = is_measured[has_layer].any(axis=0)
    deviations, basis = np.nan_to_num(deviations[np.ix_(has_layer, features)]), np.linalg.qr(axes[features])[0]
    residual = deviations - deviations @ basis @ basis.T
    shared = np.square(residual.mean(axis=0)).sum() - residual.var(axis=0, ddof=1).sum() / len(residual)
    return shared / max(np.square(residual).mean(axis=0).sum(), 1e-12)
