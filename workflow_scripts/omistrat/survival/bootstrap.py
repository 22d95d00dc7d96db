"""Intervals for a C-index that is averaged over test sets which share patients."""

from collections.abc import Iterable

import numpy as np

from omistrat.runtime.seeds import generator
from omistrat.survival.metrics import pair_sums
from omistrat.survival.outcome import get_group_codes

MIRROR_STEP = 1 / 8  # small enough that the weights stay positive


def bootstrap_weights(y: np.ndarray, seed: int, draws: int = 1000) -> np.ndarray:
    """Return each row's count in each resample of the groups of `y`, of shape (1 + draws, len(y)).

    The first row is the cohort itself.
    """
    group_codes = get_group_codes(y)
    group_count = group_codes.max() + 1
    counts = generator(seed, "bootstrap").multinomial(group_count, np.full(group_count, 1 / group_count), draws)
    return np.vstack([np.ones(group_count), counts]).astype(np.float32)[:, group_codes]


def mean_concordance(y: np.ndarray, parts: Iterable[tuple[np.ndarray, np.ndarray]], weights: np.ndarray) -> np.ndarray:
    """For each row of `weights`, the mean C-index of the `parts`, each some patients and their risks.

    A patient has one weight in all parts, so repeats of a split do not narrow the interval as new patients would.
    Parts without a comparable pair are skipped.
    """
    total, counted = np.zeros(len(weights)), np.zeros(len(weights))
    for patients, risk in parts:
        drawn = weights[:, patients].T
        credit, possible = pair_sums(y[patients], risk, drawn, drawn)
        total += credit / np.maximum(possible, 1e-9)
        counted += possible > 0
    return np.divide(total, counted, out=np.full(len(total), np.nan), where=counted > 0)


def interval(values: np.ndarray, widened: float | tuple[float, float] = 1) -> tuple[float, float, float]:
    """The estimate and its 95% percentile interval, which can be `widened` around the draws' median."""
    draws = values[1:][~np.isnan(values[1:])]
    middle, *ends = np.quantile(draws, [0.5, 0.025, 0.975]) if len(draws) else np.full(3, np.nan)
    low, high = middle + np.multiply(widened, np.subtract(ends, middle))
    return float(values[0]), float(low), float(high)


def mirror_weights(weights: np.ndarray) -> np.ndarray:
    """Return the cohort's row of `weights`, then a small step towards each resample, then the opposite steps."""
    steps = MIRROR_STEP * (weights[1:] - weights[0])
    return np.vstack([weights[0], weights[0] + steps, weights[0] - steps])


def debias_mirrored_draws(values: np.ndarray) -> np.ndarray:
    """Return the estimate and bootstrap draws of a statistic of pairs, from its `values` under `mirror_weights`.

    The bootstrap counts a U-statistic's second-order variance three times: twice in the part of a draw that is linear
    in the weights, and once in the quadratic part (Efron and Stein 1981). That matters when each patient is in few
    pairs, as within small batches. These draws have the linear part's variance less the quadratic part's.
    """
    estimate, (forward, backward) = values[0], np.split(values[1:], 2)
    linear = (forward - backward) / (2 * MIRROR_STEP)
    quadratic = ((forward + backward) / 2 - estimate) / MIRROR_STEP**2
    # Without sampling error the fraction is at least one half.
    retained_fraction = max(1 - quadratic.var() / max(linear.var(), 1e-300), 0.5)  # the theoretical minimum
    return np.append(estimate, estimate + linear * np.sqrt(retained_fraction))
