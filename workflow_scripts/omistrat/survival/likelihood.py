"""Cox's partial likelihood. The kernels take the patients of one stratum, in the order of `in_time_order`."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from omistrat.runtime.compiled import fast_kernel, kernel
from omistrat.survival.outcome import in_time_order, stratum_codes


@dataclass(frozen=True)
class RiskSets:
    """Outcomes by stratum and then by time. Its methods take and give arrays in that order."""

    order: np.ndarray
    time: np.ndarray
    event: np.ndarray
    strata: list[slice]
    efron: bool

    @classmethod
    def of(cls, y: np.ndarray, efron: bool = True) -> RiskSets:
        order, time, event = in_time_order(y)
        codes = stratum_codes(y)[order]
        grouped = np.argsort(codes, kind="stable")
        ends = [0, *(np.flatnonzero(np.diff(codes[grouped])) + 1), len(codes)]
        return cls(order[grouped], time[grouped], event[grouped], [slice(*pair) for pair in pairwise(ends)], efron)

    def likelihood(self, eta: np.ndarray) -> tuple[float, np.ndarray]:
        """Its logarithm, and each patient's expected events."""
        parts = [partial_likelihood(eta[rows], self.time[rows], self.event[rows], self.efron) for rows in self.strata]
        return sum(part[0] for part in parts), _joined([part[1] for part in parts])

    def information_root(self, X: np.ndarray, eta: np.ndarray, expected: np.ndarray) -> np.ndarray:
        return _joined(
            [
                information_root(X[rows], eta[rows], expected[rows], self.time[rows], self.event[rows], self.efron)
                for rows in self.strata
            ]
        )

    def means(self, X: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return _joined(
            [risk_set_means(X[rows], eta[rows], self.time[rows], self.event[rows], self.efron) for rows in self.strata]
        )


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def expected_events(y: np.ndarray, eta: np.ndarray, efron: bool = True) -> np.ndarray:
    """For patients in any order, under these log hazard ratios."""
    sets, expected = RiskSets.of(y, efron), np.empty(len(y))
    expected[sets.order] = sets.likelihood(eta[sets.order].astype(float))[1]
    return expected


@kernel
def partial_likelihood(eta: np.ndarray, time: np.ndarray, event: np.ndarray, efron: bool) -> tuple:
    """The log likelihood, each patient's expected events, and the diagonal of the information about `eta`.

    The gradient in `eta` is `event - expected`.
    """
    n = len(eta)
    shift, weight, at_risk, expected, curvature = eta.max(), np.empty(n), np.zeros(n + 1), np.empty(n), np.empty(n)
    for i in range(n - 1, -1, -1):
        weight[i] = np.exp(eta[i] - shift)
        at_risk[i] = at_risk[i + 1] + weight[i]
    log_likelihood, hazard, hazard_squares = 0.0, 0.0, 0.0
    start = 0
    while start < n:
        end, tied, tied_weight = start, 0, 0.0
        while end < n and time[end] == time[start]:
            if event[end]:
                tied += 1
                tied_weight += weight[end]
                log_likelihood += eta[end] - shift
            end += 1
        # Under Efron's rule, those who die together leave the risk set a fraction at a time.
        tied_hazard, tied_squares = hazard, hazard_squares
        for rank in range(tied):
            gone = rank / tied if efron else 0.0
            step = 1 / (at_risk[start] - gone * tied_weight)
            log_likelihood += np.log(step)
            hazard += step
            hazard_squares += step * step
            tied_hazard += (1 - gone) * step
            tied_squares += ((1 - gone) * step) ** 2
        for i in range(start, end):
            expected[i] = weight[i] * (tied_hazard if event[i] else hazard)
            curvature[i] = expected[i] - weight[i] ** 2 * (tied_squares if event[i] else hazard_squares)
        start = end
    return log_likelihood, expected, curvature


@kernel
def risk_set_means(X: np.ndarray, eta: np.ndarray, time: np.ndarray, event: np.ndarray, efron: bool) -> np.ndarray:
    """For each event, the hazard-weighted mean of X among those at risk."""
    weight = np.exp(eta - eta.max())
    means = np.empty((event.sum(), X.shape[1]))
    total, tied_total = np.zeros(X.shape[1]), np.zeros(X.shape[1])
    at_risk, tied_weight, tied, row = 0.0, 0.0, 0, len(means)
    for i in range(len(eta) - 1, -1, -1):
        at_risk += weight[i]
        for j in range(X.shape[1]):
            total[j] += weight[i] * X[i, j]
        if event[i]:
            tied += 1
            tied_weight += weight[i]
            for j in range(X.shape[1]):
                tied_total[j] += weight[i] * X[i, j]
        if tied and (i == 0 or time[i - 1] != time[i]):
            for rank in range(tied):
                gone = rank / tied if efron else 0.0
                row -= 1
                for j in range(X.shape[1]):
                    means[row, j] = (total[j] - gone * tied_total[j]) / (at_risk - gone * tied_weight)
            tied, tied_weight = 0, 0.0
            tied_total[:] = 0
    return means


@fast_kernel
def information_root(
    X: np.ndarray, eta: np.ndarray, expected: np.ndarray, time: np.ndarray, event: np.ndarray, efron: bool
) -> np.ndarray:
    """Z, shaped like X, such that Z'Z is the information about the coefficients.

    The information sums the covariances of nested risk sets. By Welford's update, a patient who joins a set adds one
    square to its scatter, and so to that of every earlier set. Tied events are gathered first, and join as one.
    """
    weight, root = np.exp(eta - eta.max()), np.empty_like(X)
    later_mean, tied_mean = np.zeros(X.shape[1]), np.zeros(X.shape[1])
    later, end = 0.0, len(X)
    while end:
        start = end - 1
        while start and event[end - 1] and time[start - 1] == time[end - 1]:
            start -= 1
        tied, tied_expected = weight[start], expected[start]
        for j in range(X.shape[1]):
            tied_mean[j] = X[start, j]
        for i in range(start + 1, end):
            _join(X[i], weight[i], expected[i], tied_mean, tied, root[i])
            tied, tied_expected = tied + weight[i], tied_expected + expected[i]
        for rank in range(1, end - start if efron else 1):
            left = rank / (end - start)
            tied_expected += left * (1 - left) * (tied / (later + left * tied)) ** 2
        _join(tied_mean, tied, tied_expected, later_mean, later, root[start])
        later, end = later + tied, start
    return root


@fast_kernel
def _join(x: np.ndarray, weight: float, expected: float, mean: np.ndarray, total: float, square: np.ndarray) -> None:
    kept = total / (total + weight) if total > 0 else 0.0
    scale = np.sqrt(expected * kept)
    for j in range(len(x)):
        gap = x[j] - mean[j]
        square[j], mean[j] = scale * gap, x[j] - kept * gap
