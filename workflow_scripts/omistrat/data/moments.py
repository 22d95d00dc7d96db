"""Per-feature summaries over chosen patients."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from omistrat.data.matrix import Matrix
from omistrat.runtime.compiled import fast_kernel, kernel
from omistrat.runtime.parallel import ordered_map

COLUMNS = ["missing", "mean", "variance", "detected", "above_one"]
MOST_CALLS = 10
HELD_FEATURES = 8_000_000  # summaries in memory at once; more take further passes over the layer


def holds_calls(values: np.ndarray) -> bool:
    """Whether a sample of a layer takes only a few values, as GISTIC's do. Such calls mean the same everywhere."""
    return len(np.unique(values[~np.isnan(values)])) <= MOST_CALLS


def feature_moments(
    matrix: Matrix, groups: Sequence[np.ndarray], fingerprint: bool, threads: int = 1
) -> Iterator[pd.DataFrame]:
    """One table for each mask of patients; if asked, with the `fingerprint` that `feature_fingerprints` gives."""
    prints = summarize_by_mask(_fingerprints, matrix, groups, threads)
    for summary in summarize_by_mask(_summarise, matrix, groups, threads):
        table = pd.DataFrame(summary, columns=COLUMNS)
        yield table.assign(fingerprint=next(prints)) if fingerprint else table


def feature_fingerprints(matrix: Matrix, groups: Sequence[np.ndarray], threads: int = 1) -> list[np.ndarray]:
    """For each mask of patients, numbers that are equal for features with equal values in those patients."""
    return list(summarize_by_mask(_fingerprints, matrix, groups, threads))


def summarize_by_mask(
    measure: Callable[[np.ndarray, np.ndarray], np.ndarray], matrix: Matrix, groups: Sequence[np.ndarray], threads: int
) -> Iterator[np.ndarray]:
    """Yield each mask's summaries of all features. `measure` takes a block and masks, and returns masks by features."""

    def measure_block(masks: np.ndarray, block: np.ndarray) -> np.ndarray:
        block.flags.writeable = False  # as a stored block is, or the kernels would be compiled twice
        return measure(block, masks)

    step = max(1, HELD_FEATURES // matrix.feature_count)
    for masks in (np.array(groups[first : first + step], bool) for first in range(0, len(groups), step)):
        blocks = list(ordered_map(partial(measure_block, masks), matrix.blocks(), threads))
        yield from (np.concatenate([block[group] for block in blocks]) for group in range(len(masks)))


@fast_kernel
def _summarise(block: np.ndarray, masks: np.ndarray) -> np.ndarray:
    summary, n = np.zeros((len(masks), len(block), 5), np.float32), block.shape[1]
    for feature in range(len(block)):
        for group in range(len(masks)):
            row, mask, first = block[feature], masks[group], 0
            while first < n - 1 and (not mask[first] or np.isnan(row[first])):
                first += 1
            origin, total, squares = np.float64(row[first]), 0.0, 0.0  # it keeps a constant's variance at exactly zero
            size, count, detected, above_one = 0, 0, 0, 0
            for patient in range(n):
                value = row[patient]
                counts = mask[patient] & (value == value)
                shifted = value - origin if counts else 0.0
                total, squares = total + shifted, squares + shifted * shifted
                size, count = size + mask[patient], count + counts
                detected, above_one = detected + (counts & (value != 0)), above_one + (counts & (abs(value) > 1))
            cells = summary[group, feature]  # in the order of COLUMNS
            cells[0] = 1 - count / max(size, 1)
            if count > 1:
                cells[1] = origin + total / count
                cells[2] = max(squares - total * total / count, 0.0) / (count - 1)
                cells[3] = detected / count
                cells[4] = above_one / count
    return summary


@kernel
def _fingerprints(block: np.ndarray, masks: np.ndarray) -> np.ndarray:
    prints, mixed = np.zeros((len(masks), len(block)), np.uint64), np.empty(block.shape[1], np.uint64)
    for feature in range(len(block)):
        for patient, value in enumerate(block[feature]):
            bits = np.uint32(1) if np.isnan(value) else np.float32(value + np.float32(0)).view(np.uint32)
            hashed = (np.uint64(bits) + (np.uint64(patient) << np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
            hashed = (hashed ^ (hashed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
            mixed[patient] = hashed ^ (hashed >> np.uint64(32))
        for group in range(len(masks)):
            total = np.uint64(0)
            for patient in range(len(mixed)):
                total += mixed[patient] if masks[group, patient] else np.uint64(0)
            prints[group, feature] = total
    return prints
