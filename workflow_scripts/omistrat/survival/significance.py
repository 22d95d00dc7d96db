"""The log-rank test, and the test of proportional hazards."""

from typing import NamedTuple

import numpy as np
from scipy import special

from omistrat.runtime.seeds import generator
from omistrat.survival.cox import CoxRegression
from omistrat.survival.curves import risk_table, step_at
from omistrat.survival.likelihood import RiskSets, expected_events
from omistrat.survival.outcome import in_time_order, strata_of

FEW_EVENTS = 10
SMALLEST_P = 1e-300
ASSOCIATION_PERMUTATIONS = 1999


class ChiSquare(NamedTuple):
    statistic: float
    df: int
    p: float


def _quadratic_test(score: np.ndarray, variance: np.ndarray) -> ChiSquare:
    df = int(np.linalg.matrix_rank(variance, hermitian=True, rtol=1e-9))
    statistic = float(score @ np.linalg.pinv(variance, 1e-9, hermitian=True) @ score)
    return ChiSquare(statistic, df, float(special.chdtrc(df, statistic)) if df else np.nan)


def log_rank_p(y: np.ndarray, groups: np.ndarray) -> float:
    """Where a group expects few events the chi-square's p is too small, so that by permutation is its floor."""
    expected = expected_events(y, np.zeros(len(y)), efron=False) @ (groups[:, None] == np.unique(groups))
    p = log_rank(y, groups).p
    if p < 0.5 and expected.min() < FEW_EVENTS:
        p = max(p, log_rank_by_permutation(y, groups, generator(0, "log-rank")))
    return float(np.maximum(p, SMALLEST_P))


def log_rank(y: np.ndarray, groups: np.ndarray) -> ChiSquare:
    member = (groups[:, None] == np.unique(groups)).astype(float)
    scores, variances = zip(*(_log_rank_score(y[rows], member[rows]) for rows in strata_of(y)), strict=True)
    return _quadratic_test(np.sum(scores, axis=0), np.sum(variances, axis=0))


def _log_rank_score(y: np.ndarray, member: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of one stratum, with its variance."""
    order, time, event = in_time_order(y)
    times, at_risk, events, _ = risk_table(y)
    shares = member[order][::-1].cumsum(axis=0)[::-1][np.searchsorted(time, times)] / at_risk[:, None]
    spread = events * (at_risk - events) / np.maximum(at_risk - 1, 1)
    return event @ member[order] - events @ shares, np.diag(spread @ shares) - (shares.T * spread) @ shares


def log_rank_by_permutation(y: np.ndarray, groups: np.ndarray, rng: np.random.Generator, draws: int = 9999) -> float:
    """The p-value from permuting log-rank scores within strata, which holds for groups with few events too."""
    sets = RiskSets.of(y, efron=False)
    scores = sets.event - sets.likelihood(np.zeros(len(y)))[1]
    member = (groups[sets.order, None] == np.unique(groups)).astype(float)
    member /= np.sqrt(member.sum(axis=0))
    observed, beaten = np.square(scores @ member).sum(), 0
    for start in range(0, draws, 500):
        copies = np.tile(scores, (min(500, draws - start), 1))
        shuffled = np.hstack([rng.permuted(copies[:, rows], axis=1) for rows in sets.strata])
        beaten += int((np.square(shuffled @ member).sum(axis=1) >= observed - 1e-12).sum())
    return (1 + beaten) / (1 + draws)


def proportional_hazards(model: CoxRegression, X: np.ndarray, y: np.ndarray) -> ChiSquare:
    """The global Schoenfeld test, as R's `cox.zph`: a score test that the coefficients drift with Kaplan-Meier time."""
    sets = RiskSets.of(y)
    X, time, event = X[sets.order] - model.center_, sets.time, sets.event
    p, eta = X.shape[1], X @ model.coef_
    products = (X[:, :, None] * X[:, None, :]).reshape(len(X), -1)
    moments = sets.means(np.hstack([X, products]), eta)
    means = moments[:, :p]
    variances = moments[:, p:].reshape(-1, p, p) - means[:, :, None] * means[:, None, :]
    times, at_risk, events, _ = risk_table(y)
    drift = 1 - step_at(times, np.cumprod(1 - events / at_risk), np.nextafter(time[event], -np.inf), 1)
    drift -= drift.mean()
    steady, cross, drifting = (np.tensordot(drift**power, variances, 1) for power in range(3))
    return _quadratic_test(
        drift @ (X[event] - means), drifting - cross @ np.linalg.pinv(steady, hermitian=True) @ cross
    )


def correct_p_for_inflation(p: float, df: int, variance_inflation: float) -> float:
    """Return the p-value of a chi-square test on `df` degrees of freedom, with its variance multiplied."""
    if variance_inflation == 1 or df < 1:
        return p
    return float(special.chdtrc(df, special.chdtri(df, p) / variance_inflation))


def compute_association_p(y: np.ndarray, levels: np.ndarray, log_hazard: np.ndarray, rng: np.random.Generator) -> float:
    """Return the p-value that the hazard differs between `levels`, beyond `log_hazard`. It suits many sparse levels.

    The statistic is the score for a random effect of the level (Commenges and Andersen 1995): the sum over levels of
    their summed martingale residuals, squared. Its null distribution comes from permutation within strata.
    """
    residuals = y["event"] - expected_events(y, log_hazard)
    permuted = np.tile(residuals, (ASSOCIATION_PERMUTATIONS, 1))
    for rows in strata_of(y):
        permuted[:, rows] = rng.permuted(permuted[:, rows], axis=1)
    order = np.argsort(levels, kind="stable")
    starts = np.unique(levels[order], return_index=True)[1]
    statistics = np.square(np.add.reduceat(np.vstack([residuals, permuted])[:, order], starts, axis=1)).sum(axis=1)
    return float(np.mean(statistics >= statistics[0] - 1e-9))
