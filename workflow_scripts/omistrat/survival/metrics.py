"""Discrimination and accuracy of survival predictions. Each is NaN where the outcomes cannot tell."""

import numpy as np

from omistrat.runtime.compiled import kernel
from omistrat.survival.curves import censoring_survival
from omistrat.survival.outcome import in_time_order, make_outcome, strata_of, unpack


def pair_sums(y: np.ndarray, risk: np.ndarray, earlier: np.ndarray, later: np.ndarray) -> np.ndarray:
    """The weight of the concordant pairs, with tied risks counting half; and that of all comparable pairs.

    A pair is a patient with the event and one known to have outlived them. Its weight is the first's in `earlier`
    times the second's in `later`. Both are patients by weightings, and each weighting gets its own sums.
    Patients of different strata make no pair.
    """
    risk = np.asarray(risk)
    if len(strata := strata_of(y)) > 1:
        return np.sum([pair_sums(y[rows], risk[rows], earlier[rows], later[rows]) for rows in strata], axis=0)
    order, time, event = in_time_order(y)
    rank = np.unique(risk[order], return_inverse=True)[1]
    earlier, later = np.ascontiguousarray(earlier[order], float), np.ascontiguousarray(later[order], float)
    return _pair_sums(time, event, rank, earlier, later)


@kernel
def _pair_sums(
    time: np.ndarray, event: np.ndarray, rank: np.ndarray, earlier: np.ndarray, later: np.ndarray
) -> np.ndarray:
    """Goes back in time, keeping the weights of those who lived longer in a Fenwick tree over the ranks of risk."""
    n, width = later.shape
    tree, outlived, sums = np.zeros((n + 1, width)), np.zeros(width), np.zeros((2, width))
    entered = n
    for patient in range(n - 1, -1, -1):
        if not event[patient]:
            continue
        while time[entered - 1] > time[patient] or not event[entered - 1]:
            entered -= 1
            for j in range(width):
                outlived[j] += later[entered, j]
            node = rank[entered] + 1
            while node <= n:
                for j in range(width):
                    tree[node, j] += later[entered, j]
                node += node & -node
        for j in range(width):
            sums[1, j] += earlier[patient, j] * outlived[j]
        for node in (rank[patient], rank[patient] + 1):  # the mean of "lower" and "lower or tied"
            while node:
                for j in range(width):
                    sums[0, j] += 0.5 * earlier[patient, j] * tree[node, j]
                node -= node & -node
    return sums


def _concordance(y: np.ndarray, risk: np.ndarray, weights: np.ndarray) -> float:
    (concordant,), (comparable,) = pair_sums(y, risk, weights[:, None], np.ones((len(y), 1)))
    return float(concordant / comparable) if comparable else np.nan


def harrell_c(y: np.ndarray, risk: np.ndarray) -> float:
    return _concordance(y, risk, np.ones(len(y)))


def _inverse_censoring(y_train: np.ndarray, times: np.ndarray) -> np.ndarray:
    remaining = censoring_survival(y_train, times)
    return np.divide(1, remaining, out=np.zeros_like(remaining), where=remaining > 0)


def uno_c(y_train: np.ndarray, y: np.ndarray, risk: np.ndarray, horizon: float) -> float:
    """Concordance up to `horizon`, weighted so that it does not depend on the censoring pattern."""
    time, _ = unpack(y)
    return _concordance(y, risk, _inverse_censoring(y_train, time) ** 2 * (time < horizon))


def dynamic_auc(y_train: np.ndarray, y: np.ndarray, risk: np.ndarray, horizon: float) -> float:
    """How well the risk tells those with the event by `horizon` from those who pass it."""
    time, event = unpack(y)
    cases, known = event & (time <= horizon), event | (time > horizon)
    at_horizon = make_outcome(np.full(known.sum(), horizon), cases[known])
    return _concordance(at_horizon, risk[known], _inverse_censoring(y_train, time[known]))


def brier_scores(y_train: np.ndarray, y: np.ndarray, survival: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Censoring-weighted squared error of `survival` (patients by times) at each time."""
    time, event = unpack(y)
    passed = time[:, None] > times
    died = (event * _inverse_censoring(y_train, time))[:, None] * ~passed
    return (survival**2 * died + (1 - survival) ** 2 * passed * _inverse_censoring(y_train, times)).mean(axis=0)


def integrated_brier(y_train: np.ndarray, y: np.ndarray, survival: np.ndarray, times: np.ndarray) -> float:
    return float(np.trapezoid(brier_scores(y_train, y, survival, times), times) / (times[-1] - times[0]))
