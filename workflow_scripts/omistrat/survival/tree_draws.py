"""Random draws inside compiled kernels. Each takes a state and returns the next."""

import numpy as np

from omistrat.runtime.compiled import bare_kernel


@bare_kernel
def draw_below(state: np.uint64, bound: int) -> tuple:
    """SplitMix64. NumPy's generators cost more per draw than scoring a feature does."""
    state += np.uint64(0x9E3779B97F4A7C15)
    mixed = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state, np.int64(((mixed >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))


@bare_kernel
def shuffle_front(items: np.ndarray, count: int, state: np.uint64) -> np.uint64:
    """Makes the first `count` items a random sample of all."""
    for slot in range(count):
        state, offset = draw_below(state, len(items) - slot)
        other = np.uint64(slot + offset)
        items[slot], items[other] = items[other], items[slot]
    return state
