"""Compiled kernels that reduce each feature to a few quantile bins."""

import numpy as np

from omistrat.runtime.compiled import kernel

BINS = 16
LANES = 16  # features scored together. Bins are stored times LANES, as offsets into their histogram.


@kernel
def bin_edges(ordered: np.ndarray) -> np.ndarray:
    """Cuts at the quantiles of each sorted row, or between all its values where it has few."""
    n = ordered.shape[1]
    edges = np.full((len(ordered), BINS - 1), np.inf, np.float32)
    for feature, values in enumerate(ordered):
        gaps = 0
        for i in range(1, n):
            gaps += values[i] > values[i - 1]
        count = 0
        for i in range(1, n):
            if values[i] > values[i - 1] and count < BINS - 1 and (gaps < BINS or i * BINS >= (count + 1) * n):
                middle = np.float32(values[i - 1] / 2 + values[i] / 2)
                edges[feature, count] = middle if middle < values[i] else values[i - 1]
                count += 1
    return edges


@kernel
def to_bins(by_feature: np.ndarray, edges: np.ndarray) -> np.ndarray:
    bins = np.empty(by_feature.shape, np.uint8)
    for feature in range(len(by_feature)):
        values, cuts, row = by_feature[feature], edges[feature], bins[feature]
        for i in range(len(values)):
            count = np.int32(0)
            for cut in range(BINS - 1):
                count += values[i] > cuts[cut]
            row[i] = count * LANES
    return bins
