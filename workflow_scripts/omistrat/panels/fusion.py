"""Late fusion: out-of-fold scores are weighed against each other and added to the clinical model."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from omistrat.data.covariates import COVARIATE_PENALTY
from omistrat.survival.baseline import fit_smooth_baseline
from omistrat.survival.cox import CoxRegression, score_tests

RISK_GROUPS = np.array(["low", "middle", "high"])
CLEARLY = 6  # chi-square


@dataclass(frozen=True)
class Fusion:
    """A log hazard ratio that is linear in the covariates and in some scores."""

    covariate_weights: np.ndarray
    score_weights: np.ndarray
    times: np.ndarray
    hazard: np.ndarray
    """The baseline cumulative hazard at `times`."""
    cutoffs: np.ndarray
    """Between the low, middle and high thirds of the training patients' out-of-fold risk. Format 1 has none."""

    def risk(self, covariates: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """A fusion without covariate weights ignores the covariates."""
        return covariates[:, : len(self.covariate_weights)] @ self.covariate_weights + scores @ self.score_weights

    def survival(self, risk: np.ndarray, at: np.ndarray) -> np.ndarray:
        """Patients by times. NaN past the follow-up of 99% of the training patients."""
        return np.exp(-np.outer(np.exp(risk), np.interp(at, self.times, self.hazard, right=np.nan)))

    def groups(self, risk: np.ndarray) -> np.ndarray:
        """None without a risk, or without cut-offs."""
        named = RISK_GROUPS[np.searchsorted(self.cutoffs, risk)]
        return np.where(np.isnan(risk) | (len(self.cutoffs) == 0), None, named)  # type: ignore[call-overload]


def clinical_risk(covariates: np.ndarray, y: np.ndarray) -> np.ndarray:
    return covariates @ CoxRegression(COVARIATE_PENALTY).fit(covariates, y).coef_


def _slope(covariates: np.ndarray, score: np.ndarray, y: np.ndarray) -> float:
    """The mean of the score's Cox coefficient, given the data and that it is not negative.

    A useless score gets a small weight and a good one its own estimate, with nothing to tune.
    """
    spread = score.std()
    if spread < 1e-12:
        return 0.0
    model = CoxRegression(COVARIATE_PENALTY).fit(np.column_stack([covariates, score / spread]), y)
    estimate, error = model.coef_[-1], max(model.standard_errors()[-1], 1e-6)
    return (estimate + error * np.sqrt(2 / np.pi) / special.erfcx(-estimate / error / np.sqrt(2))) / spread


def score_weights(covariates: np.ndarray, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """`scores` must be out of fold: in-sample scores look so good that they swamp the covariates."""
    weights = np.array([_slope(covariates, score, y) for score in scores.T])
    return weights * _slope(covariates, scores @ weights, y) if len(weights) > 1 else weights


def _weights_beside_the_first(covariates: np.ndarray, scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Where the first score clearly adds to the others, each side counts for what it adds, lest they drown it."""
    others = score_weights(covariates, scores[:, 1:], y)
    first, rest = scores[:, 0], scores[:, 1:] @ others
    known = np.column_stack([covariates, rest])
    of_first, clearly_adds = _slope(known, first, y), score_tests(first[:, None], known, y)[0] >= CLEARLY
    if not clearly_adds or of_first < _slope(covariates, first, y) / 2:
        return score_weights(covariates, scores, y)
    of_rest = _slope(np.column_stack([covariates, first]), rest, y)
    weights = np.append(of_first, of_rest * others)
    return weights * _slope(covariates, scores @ weights, y)


def fit_fusion(covariates: np.ndarray, scores: np.ndarray, y: np.ndarray) -> Fusion:
    """From out-of-fold `scores`, of which the first is the panel's."""
    weights = (_weights_beside_the_first if scores.shape[1] > 1 else score_weights)(covariates, scores, y)
    fused = scores @ weights
    design = np.column_stack([covariates, fused / max(fused.std(), 1e-12)])
    covariate_weights = CoxRegression(COVARIATE_PENALTY).fit(design, y).coef_[:-1]
    risk = covariates @ covariate_weights + fused
    # Rounded, so that a cut-off is no patient's own risk.
    cutoffs = np.array([float(f"{cutoff:.3g}") for cutoff in np.quantile(risk, [1 / 3, 2 / 3])])
    return Fusion(covariate_weights, weights, *fit_smooth_baseline(y, risk), cutoffs)
