"""Elastic-net Cox regression by coordinate descent, with the penalty chosen by cross-validation."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from omistrat.runtime.compiled import fast_kernel
from omistrat.survival.base import LinearSurvivalEstimator
from omistrat.survival.likelihood import partial_likelihood
from omistrat.survival.resampling import draw_group_folds

PATH_LENGTH = 100
PATIENCE = 10


@dataclass(eq=False)
class CoxElasticNet(LinearSurvivalEstimator):
    """The model of R's `glmnet`, on standardised features.

    Parameters
    ----------
    l1_ratio
        glmnet's alpha: 1 is the lasso.
    penalty
        glmnet's lambda. None picks it by cross-validation, which ends once ten ever smaller penalties have failed to
        beat the best. That spares the path's slow, overfitted end.
    folds, random_state
        The number of folds and their seed; or each patient's fold.
    ties
        "efron" or "breslow".
    tolerance
        Of the coordinate descent.

    Examples
    --------
    >>> int(CoxElasticNet(l1_ratio=1).fit(X, y).coef_.argmax())
    0
    """

    l1_ratio: float = 0.5
    penalty: float | None = None
    folds: int | np.ndarray = 10
    ties: str = "efron"
    tolerance: float = 1e-7
    random_state: int = 0

    def fit(self, X: ArrayLike, y: np.ndarray) -> Self:
        order, values, time, event = self._training_data(X, y, np.float32)
        self.center_ = values.mean(axis=0, dtype=float)
        by_feature = np.ascontiguousarray(values.T - self.center_[:, None].astype(np.float32))
        whole = _Path(self, by_feature, time, event, np.ones(len(time), bool))
        largest = np.abs(whole.gradient).max(initial=1e-12) / max(self.l1_ratio, 1e-3)
        penalties = largest * np.geomspace(1, 1e-2 if values.shape[1] > len(values) else 1e-4, PATH_LENGTH)
        if self.penalty is None:
            rng = np.random.default_rng(self.random_state)
            folds = draw_group_folds(y[order], self.folds, rng) if isinstance(self.folds, int) else self.folds[order]
            paths = [_Path(self, by_feature, time, event, folds != fold) for fold in np.unique(folds)]
            self.penalty_ = _best_penalty(paths, penalties)
        else:
            self.penalty_ = self.penalty
        for penalty in (*penalties[penalties > self.penalty_], self.penalty_):
            whole.advance(penalty)
        self.coef_ = whole.coef / whole.sd
        return self


class _Path:
    """The fit on some of the patients, moved from one penalty to the next smaller."""

    def __init__(
        self, model: CoxElasticNet, by_feature: np.ndarray, time: np.ndarray, event: np.ndarray, training: np.ndarray
    ) -> None:
        self._everyone = by_feature, time, event
        self._efron = {"efron": True, "breslow": False}[model.ties]
        self._model = model
        self._X, self.sd = _standardised(by_feature, np.flatnonzero(training))
        self._time, self._event = time[training], event[training]
        self.coef, self._eta = np.zeros(len(by_feature)), np.zeros(len(self._time))
        self._penalty = 0.0
        self._update_gradient()

    def _update_gradient(self) -> None:
        self._log_likelihood, expected, _ = partial_likelihood(self._eta, self._time, self._event, self._efron)
        self.gradient = self._X @ ((self._event - expected) / len(expected)).astype(np.float32)

    def advance(self, penalty: float) -> None:
        lasso, ridge = penalty * self._model.l1_ratio, penalty * (1 - self._model.l1_ratio)
        # The strong rule guesses which features can enter; the gradient then shows any that it missed.
        threshold = min(lasso, (2 * penalty - self._penalty) * self._model.l1_ratio)
        working = (self.coef != 0) | (np.abs(self.gradient) > threshold)
        while True:
            data = self._X, self._time, self._event, self._efron
            _descend(*data, np.flatnonzero(working), lasso, ridge, self._model.tolerance, self.coef, self._eta)
            self._update_gradient()
            missed = ~working & (np.abs(self.gradient) > lasso)
            if not missed.any():
                break
            working |= missed
        self._penalty = penalty

    def held_out_log_likelihood(self) -> float:
        """What the held-out patients add to the likelihood, which is defined even for a fold without events."""
        by_feature, time, event = self._everyone
        used = np.flatnonzero(self.coef)
        eta = (self.coef[used] / self.sd[used]) @ by_feature[used]
        return partial_likelihood(eta, time, event, self._efron)[0] - self._log_likelihood


def _best_penalty(paths: list[_Path], penalties: np.ndarray) -> float:
    scores: list[float] = []
    for penalty in penalties:
        for path in paths:
            path.advance(penalty)
        scores.append(sum(path.held_out_log_likelihood() for path in paths))
        if len(scores) - np.nanargmax(scores) > PATIENCE:
            break
    return float(penalties[np.nanargmax(scores)])


@fast_kernel
def _standardised(by_feature: np.ndarray, patients: np.ndarray) -> tuple:
    scores, sd = np.empty((len(by_feature), len(patients)), np.float32), np.empty(len(by_feature))
    for j in range(len(by_feature)):
        row, total, squares = scores[j], 0.0, 0.0
        for i in range(len(row)):
            row[i] = by_feature[j, patients[i]] - by_feature[j, patients[0]]
        for i in range(len(row)):
            total += row[i]
            squares += np.float64(row[i]) ** 2
        mean = total / len(row)
        sd[j] = np.sqrt(squares / len(row) - mean**2) if squares > 0 else np.inf
        for i in range(len(row)):
            row[i] = (row[i] - np.float32(mean)) * np.float32(1 / sd[j])
    return scores, sd


@fast_kernel
def _descend(
    X: np.ndarray,
    time: np.ndarray,
    event: np.ndarray,
    efron: bool,
    working: np.ndarray,
    lasso: float,
    ridge: float,
    tolerance: float,
    coef: np.ndarray,
    eta: np.ndarray,
) -> None:
    """Updates `coef` and `eta` in place, refreshing a quadratic approximation of the likelihood between sweeps."""
    n = len(eta)
    curvatures = np.empty(len(working), np.float32)
    for _ in range(1000):
        _, expected, diagonal = partial_likelihood(eta, time, event, efron)
        weight, residual = (diagonal / n).astype(np.float32), ((event - expected) / n).astype(np.float32)
        shift = np.zeros(n, np.float32)
        curvatures[:] = -1
        first_change = 0.0
        for sweep in range(5):
            change = 0.0
            for slot, j in enumerate(working):
                x, slope = X[j], np.float32(0)
                for i in range(n):
                    slope += x[i] * residual[i]
                if coef[j] == 0 and abs(slope) <= lasso:
                    continue
                if curvatures[slot] < 0:
                    total = np.float32(1e-12)
                    for i in range(n):
                        total += weight[i] * x[i] * x[i]
                    curvatures[slot] = total
                target = slope + curvatures[slot] * coef[j]
                updated = np.sign(target) * max(abs(target) - lasso, 0.0) / (curvatures[slot] + ridge)
                step = np.float32(updated - coef[j])
                coef[j] = updated
                change = max(change, curvatures[slot] * step * step)
                for i in range(n):
                    residual[i] -= step * weight[i] * x[i]
                    shift[i] += step * x[i]
            first_change = change if sweep == 0 else first_change
            if change < tolerance:
                break
        eta += shift
        if first_change < tolerance:
            return
