"""Cox regression, plain or with a ridge penalty."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg, special
from scipy.sparse.linalg import LinearOperator, cg

from omistrat.survival.base import LinearSurvivalEstimator
from omistrat.survival.curves import Z_95
from omistrat.survival.likelihood import RiskSets

MAX_STEPS = 30
TOLERANCE = 1e-10
WIDEST_LOG_HAZARD = 300  # a fit that runs off to infinity stops here, before squared hazards underflow to zero
DIRECT_FEATURES = 100  # past this, a ridge model's steps come from conjugate gradients, at a cost linear in X


@dataclass(eq=False)
class CoxRegression(LinearSurvivalEstimator):
    """Maximises the log partial likelihood minus `penalty / 2 * coef**2`.

    Parameters
    ----------
    penalty
        One number, or one for each feature. With more features than patients it must be positive.
    ties
        "efron" or "breslow".

    Attributes
    ----------
    coef_
        Log hazard ratios.
    diverged_
        Marks coefficients that have no finite estimate. The risk order stays usable.

    Examples
    --------
    >>> bool(CoxRegression().fit(X, y).score(X, y) > 0.75)
    True
    """

    penalty: ArrayLike = 0.0
    ties: str = "efron"

    def fit(self, X: ArrayLike, y: np.ndarray) -> Self:
        sets = RiskSets.of(y, {"efron": True, "breslow": False}[self.ties])
        values = self._training_values(X, sets.order, float)
        self.center_ = values.mean(axis=0)
        values -= self.center_
        self._penalty = np.broadcast_to(np.asarray(self.penalty, float), values.shape[1])
        self._is_ridge = self._penalty.size > 0 and self._penalty.min() > 0
        if values.shape[1] > len(values) and not self._is_ridge:
            raise ValueError("with more features than patients, penalty must be positive")
        self.coef_, last_step = self._maximise(values, sets)
        # Where the likelihood keeps rising towards infinity, Newton's steps stay large while its gains vanish.
        self.diverged_ = np.abs(last_step) * np.sqrt(np.einsum("ij,ij->j", values, values) / len(values)) > 1e-2
        return self

    def _maximise(self, X: np.ndarray, sets: RiskSets) -> tuple[np.ndarray, np.ndarray]:
        def objective(coef: np.ndarray, eta: np.ndarray) -> float:
            if np.ptp(eta) > WIDEST_LOG_HAZARD:
                return -np.inf
            return sets.likelihood(eta)[0] - self._penalty @ coef**2 / 2

        coef, eta = np.zeros(X.shape[1]), np.zeros(len(X))
        self._objective = best = objective(coef, eta)
        for _ in range(MAX_STEPS):
            expected = sets.likelihood(eta)[1]
            self._root = sets.information_root(X, eta, expected)
            score = (sets.event - expected) @ X - self._penalty * coef
            step = self._newton_step(score)
            move = X @ step
            if score @ step < TOLERANCE * (1 + abs(best)):
                return coef + step * (objective(coef + step, eta + move) >= best - 1e-9), step
            for length in 0.5 ** np.arange(40):
                if (value := objective(coef + length * step, eta + length * move)) > best:
                    coef, eta, best = coef + length * step, eta + length * move, value
                    self._objective = best
                    break
            else:
                break
        return coef, step

    def _newton_step(self, score: np.ndarray) -> np.ndarray:
        root, p = self._root, len(score)
        if self._is_ridge and p > DIRECT_FEATURES:
            curvature = LinearOperator((p, p), lambda step: (root @ step) @ root + self._penalty * step, dtype=float)
            return cg(curvature, score, rtol=3e-3)[0]
        if self._is_ridge:
            return np.linalg.solve(root.T @ root + np.diag(self._penalty), score)
        return self._penalised_inverse(root.T @ root) @ score

    def _penalised_inverse(self, information: np.ndarray) -> np.ndarray:
        matrix = information + np.diag(self._penalty)
        if self._is_ridge:
            return _invert_positive(matrix)
        # Constant or collinear features make the matrix singular. Scaling keeps their units from deciding that.
        size = np.sqrt(np.where(matrix.diagonal() > 1e-20, matrix.diagonal(), np.inf))
        return np.linalg.pinv(matrix / size / size[:, None], 1e-11, hermitian=True) / size / size[:, None]

    def compute_log_evidence(self) -> float:
        """Return the Laplace approximation of the log marginal likelihood, with the penalty as a normal prior."""
        scaled_root = self._root / np.sqrt(self._penalty)
        return self._objective - np.linalg.slogdet(scaled_root.T @ scaled_root + np.eye(len(self._penalty)))[1] / 2

    def standard_errors(self) -> np.ndarray:
        """With a penalty, the sampling error of the shrunken coefficient, so that Wald tests keep their level."""
        n, p = self._root.shape
        if p > n:  # by Woodbury's identity, a matrix of patients by patients is enough
            scaled = self._root / np.sqrt(self._penalty)
            spread = _invert_positive(scaled @ scaled.T + np.eye(n)) @ scaled
            return np.sqrt(np.einsum("ij,ij->j", spread, spread) / self._penalty)
        inverse = self._penalised_inverse(information := self._root.T @ self._root)
        return np.sqrt(np.maximum(np.einsum("ij,ij->i", inverse @ information, inverse), 0))

    def summary(self) -> pd.DataFrame:
        """Hazard ratios with 95% intervals and Wald tests. NaN where a coefficient cannot be estimated."""
        errors = self.standard_errors()
        estimable = (errors > 0) & ~self.diverged_ & (np.abs(self.coef_) < WIDEST_LOG_HAZARD)
        coef, errors = np.where(estimable, self.coef_, np.nan), np.where(estimable, errors, np.nan)
        with np.errstate(over="ignore"):
            low, ratio, high = np.exp(coef + np.outer([-Z_95, 0, Z_95], errors))
        z = coef / errors
        return pd.DataFrame(
            {"hazard_ratio": ratio, "ci_low": low, "ci_high": high, "z": z, "p": 2 * special.ndtr(-abs(z))}
        )


def _invert_positive(matrix: np.ndarray) -> np.ndarray:
    return linalg.cho_solve(linalg.cho_factor(matrix, check_finite=False), np.eye(len(matrix)), check_finite=False)


def _adjusted_scores(X: np.ndarray, adjusted_for: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns' scores in a Cox model of `adjusted_for`, and a root of their covariance."""
    sets, width = RiskSets.of(y), adjusted_for.shape[1]
    order, event = sets.order, sets.event
    eta = CoxRegression(1e-4).fit(adjusted_for, y).predict(adjusted_for)[order]  # also with more columns than patients
    columns = np.column_stack([adjusted_for, X]).astype(float)[order]
    expected = sets.likelihood(eta)[1]
    root = sets.information_root(columns, eta, expected)
    unexplained = root[:, width:] - root[:, :width] @ np.linalg.lstsq(root[:, :width], root[:, width:])[0]
    return (event - expected) @ columns[:, width:], unexplained


def score_tests(X: np.ndarray, adjusted_for: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each column of X, the chi-square of adding it to a Cox model of `adjusted_for`."""
    scores, root = _adjusted_scores(X, adjusted_for, y)
    return scores**2 / np.maximum(np.square(root).sum(axis=0), 1e-9)


def joint_score_p(X: np.ndarray, adjusted_for: np.ndarray, y: np.ndarray) -> float:
    """The p-value of adding all columns of X at once."""
    scores, root = _adjusted_scores(X, adjusted_for, y)
    return float(
        special.chdtrc(len(scores), scores @ np.linalg.solve(root.T @ root + 1e-9 * np.eye(len(scores)), scores))
    )
