"""Features with few distinct values, such as copy-number calls and indicators, and their carriers."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from omistrat.data.matrix import Matrix
from omistrat.data.moments import MOST_CALLS, summarize_by_mask
from omistrat.runtime.compiled import kernel
from omistrat.settings import LayerFilter

MIN_PATIENTS_PER_VALUE = 2  # among fewer patients, a continuous feature has few distinct values too
COLUMNS = ["mode", "below_mode", "above_mode", "measured"]


def get_carrier_minimum[Count: (int, np.ndarray, pd.Series)](measured_count: Count, settings: LayerFilter) -> Count:
    return np.maximum(settings.min_carriers, settings.min_carrier_share * measured_count)


def count_discrete_states(matrix: Matrix, masks: Sequence[np.ndarray], threads: int = 1) -> Iterator[pd.DataFrame]:
    """Yield `COLUMNS` by feature for each mask of patients, with NaN for a feature that is continuous in them."""
    return (
        pd.DataFrame(counts, columns=COLUMNS) for counts in summarize_by_mask(_count_states, matrix, masks, threads)
    )


def find_rare_directions(states: pd.DataFrame, settings: LayerFilter) -> tuple[np.ndarray, np.ndarray]:
    """Mark the discrete features with too few patients below their mode, and those with too few above it."""
    minimum = get_carrier_minimum(states["measured"].to_numpy(), settings)
    return states["below_mode"].to_numpy() < minimum, states["above_mode"].to_numpy() < minimum


def is_discrete(values: np.ndarray) -> bool:
    """Return whether one feature's `values` are discrete, by the rule of `count_discrete_states`."""
    block = values[None].astype(np.float32)
    block.flags.writeable = False
    return not np.isnan(_count_states(block, np.ones((1, len(values)), bool))[0, 0, 0])


@kernel
def _count_states(block: np.ndarray, masks: np.ndarray) -> np.ndarray:
    summary = np.full((len(masks), len(block), 4), np.nan, np.float32)
    levels, counts = np.empty(MOST_CALLS + 1, np.float32), np.empty(MOST_CALLS + 1, np.int64)
    for feature in range(len(block)):
        for group in range(len(masks)):
            level_count = measured = 0
            for patient in range(block.shape[1]):
                value = block[feature, patient]
                if masks[group, patient] and not np.isnan(value):
                    index = 0
                    while index < level_count and levels[index] != value:
                        index += 1
                    if index == level_count:
                        levels[index], counts[index] = value, 0
                        level_count += 1
                        if level_count > MOST_CALLS:
                            break
                    counts[index] += 1
                    measured += 1
            if 0 < level_count <= min(MOST_CALLS, measured // MIN_PATIENTS_PER_VALUE):
                mode, below, above = levels[counts[:level_count].argmax()], 0, 0
                for index in range(level_count):
                    below += counts[index] * (levels[index] < mode)
                    above += counts[index] * (levels[index] > mode)
                cells = summary[group, feature]  # in the order of COLUMNS
                cells[0], cells[1], cells[2], cells[3] = mode, below, above, measured
    return summary
