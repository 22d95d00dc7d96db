"""The similarity of two samples' profiles, beyond what tumours of one subtype share.

Tumours of one subtype resemble each other along a few principal axes. With those axes shrunk, only two samples of one
patient still correlate, and they stand clear of every other pair.
"""

import numpy as np
from scipy import special

from omistrat.catalog.kinds import KINDS
from omistrat.data.matrix import evenly_spaced

MIN_FEATURES, MAX_FEATURES = 30, 2000
MAX_AXES, AXIS_PATIENTS = 40, 600
FAMILY_WISE_ERROR_RATE = 0.01  # of matches in a whole run
TAIL_INFLATION = 1.15  # how much further than normal ones real correlations reach
# Two tumours of a rare kind stand out too. In real cohorts their correlation stays under the first, or with few
# features under the second plus the third over the root of their number.
LOOKALIKE_CORRELATION, CORRELATION_FLOOR, SAMPLING_MARGIN = 0.5, 0.38, 2.8
# One measurement deposited twice. Tumours that merely share a contaminant stay far below it.
SAME_MEASUREMENT_CORRELATION = 0.9


def identifies_samples(kind: str) -> bool:
    """Unrelated tumours often have the same few mutations, or the same flat genome."""
    return KINDS[kind].follows_loading


def compute_residual_directions(z_scores: np.ndarray) -> np.ndarray:
    """Return patients (rows) as unit vectors, with the top principal axes shrunk to the SD of the next one."""
    values = np.nan_to_num(z_scores.clip(-3, 3))
    sample = values[evenly_spaced(np.arange(len(values)), AXIS_PATIENTS)]
    # Among few patients, two duplicates make a top axis by themselves.
    axis_count = min(MAX_AXES, len(sample) // 12, sample.shape[1] // 4)
    if axis_count:
        variances, scores = np.linalg.eigh(sample @ sample.T)
        sds = np.sqrt(np.maximum(variances[-axis_count - 1 :], 1e-6))
        axes = sample.T @ scores[:, -axis_count:] / sds[1:]
        values = values - (values @ axes * (1 - sds[0] / sds[1:])) @ axes.T
    # Duplicates agree in all features. Lookalikes share a few extreme ones.
    limit = np.sqrt(np.square(values).mean(axis=1, keepdims=True))
    values = values.clip(-limit, limit)
    return values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-6)


def transform_to_fisher_z(correlation: np.ndarray) -> np.ndarray:
    return np.arctanh(correlation.clip(-0.999, 0.999))


def estimate_null_sds(correlation: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a robust SD of Fisher's z for each row and each column. It is larger for a patient who resembles many."""
    z = transform_to_fisher_z(correlation)
    overall_sd = max(1.4826 * np.median(np.abs(z[z != 0])), 1e-3) if z.any() else 1
    squares = np.square(np.minimum(np.abs(z), 4 * overall_sd))
    row_sds, column_sds = (np.maximum(np.sqrt(squares.mean(axis=axis)), overall_sd) for axis in (1, 0))
    return row_sds, column_sds


def get_z_threshold(comparison_count: int) -> float:
    """Return the Bonferroni threshold for a standardised Fisher's z."""
    return -TAIL_INFLATION * special.ndtri(FAMILY_WISE_ERROR_RATE / comparison_count)


def get_lookalike_limit(feature_count: int) -> float:
    """Return the correlation that tumours of different patients stay under."""
    return max(LOOKALIKE_CORRELATION, CORRELATION_FLOOR + SAMPLING_MARGIN / feature_count**0.5)
