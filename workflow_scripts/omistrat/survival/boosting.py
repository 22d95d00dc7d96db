"""Componentwise gradient boosting of the Cox likelihood."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from omistrat.survival.base import LinearSurvivalEstimator
from omistrat.survival.likelihood import partial_likelihood


@dataclass(eq=False)
class CoxBoosting(LinearSurvivalEstimator):
    """Each step moves the one coefficient that best fits the residuals, as `glmboost` does in R.

    Parameters
    ----------
    steps
        Fewer steps give a sparser model.
    learning_rate
        The share of each step that is taken.

    Examples
    --------
    >>> CoxBoosting(steps=5).fit(X, y).coef_.nonzero()[0].tolist()
    [0]
    """

    steps: int = 100
    learning_rate: float = 0.1

    def fit(self, X: ArrayLike, y: np.ndarray) -> Self:
        _, values, time, event = self._training_data(X, y, np.float32)
        self.center_ = values.mean(axis=0, dtype=float)
        values -= self.center_.astype(np.float32)
        lengths = np.sqrt(np.einsum("ij,ij->j", values, values))
        lengths[lengths == 0] = np.inf
        self.coef_, eta = np.zeros(values.shape[1]), np.zeros(len(values))
        for _ in range(self.steps if values.size else 0):
            residuals = event - partial_likelihood(eta, time, event, False)[1]
            fits = residuals.astype(np.float32) @ values / lengths
            best = np.abs(fits).argmax()
            step = self.learning_rate * float(fits[best] / lengths[best])
            self.coef_[best] += step
            eta += step * values[:, best]
        return self
