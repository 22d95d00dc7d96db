"""A Cox model for each feature alone, thousands at a time."""

import numpy as np
import pandas as pd
from scipy import special

from omistrat.runtime.compiled import fast_kernel
from omistrat.survival.curves import on_common_clock
from omistrat.survival.outcome import in_time_order

LANES = 128
MAX_STEPS = 12
MAX_LOG_HAZARD = 300.0


def univariate_cox(X: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    """`coef`, its standard error `se`, and the likelihood-ratio test (`chi2`, `p`) of each column. Efron's ties."""
    order, time, event = in_time_order(on_common_clock(y))
    results = np.zeros((3, X.shape[1]))
    for start in range(0, X.shape[1], LANES):
        block = np.ascontiguousarray(X[order, start : start + LANES], float)
        results[:, start : start + LANES] = _newton(block - block.mean(axis=0), time, event)
    coef, information, chi2 = results
    se = 1 / np.sqrt(np.where(information > 1e-20, information, np.nan))
    return pd.DataFrame({"coef": coef, "se": se, "chi2": chi2, "p": special.chdtrc(1, chi2)})


def _newton(X: np.ndarray, time: np.ndarray, event: np.ndarray) -> np.ndarray:
    observed = X[event].sum(axis=0)
    limit = MAX_LOG_HAZARD / np.maximum(np.abs(X).max(axis=0), 1e-10)
    coef = np.zeros(X.shape[1])
    null, expected, information = _risk_sums(X, np.ones_like(X), time, event)
    gain, step = np.zeros_like(coef), (observed - expected) / np.where(information > 1e-20, information, np.inf)
    active = np.arange(len(coef))
    for _ in range(MAX_STEPS):
        columns = X if len(active) == len(coef) else X.take(active, axis=1)
        trial = np.clip(coef[active] + step[active], -limit[active], limit[active])
        log_sums, expected, curvature = _risk_sums(columns, np.exp(columns * trial), time, event)
        trial_gain = trial * observed[active] - log_sums + null[active]
        better = trial_gain >= gain[active] - 1e-12
        moved = active[better]
        step[active] /= 2
        coef[moved], gain[moved], information[moved] = trial[better], trial_gain[better], curvature[better]
        step[moved] = ((observed[active] - expected) / np.where(curvature > 1e-20, curvature, np.inf))[better]
        active = active[step[active] ** 2 * information[active] > 1e-9]
        if not len(active):
            break
    # The last step is so small that the likelihood is quadratic over it.
    step[active] = 0
    return np.array([coef + step, information, np.maximum(2 * gain + step**2 * information, 0)])


@fast_kernel
def _risk_sums(X: np.ndarray, weight: np.ndarray, time: np.ndarray, event: np.ndarray) -> tuple:
    """Summed over events, for each column: the log of the weight at risk, and the weighted mean and variance."""
    p = X.shape[1]
    total, leaving = np.zeros((3, p)), np.zeros((3, p))
    log_sums, means, variances = np.zeros(p), np.zeros(p), np.zeros(p)
    tied = 0
    for i in range(len(X) - 1, -1, -1):
        sums = leaving if event[i] else total
        tied += event[i]
        for j in range(p):
            sums[0, j] += weight[i, j]
            sums[1, j] += weight[i, j] * X[i, j]
            sums[2, j] += weight[i, j] * X[i, j] * X[i, j]
        if tied and (i == 0 or time[i - 1] != time[i]):
            for _ in range(tied):
                for j in range(p):
                    for power in range(3):
                        total[power, j] += leaving[power, j] / tied
                    mean = total[1, j] / total[0, j]
                    means[j] += mean
                    variances[j] += total[2, j] / total[0, j] - mean * mean
                for j in range(p):
                    log_sums[j] += np.log(total[0, j])
            tied = 0
            leaving[:] = 0
    return log_sums, means, variances
