"""Keeping out of a panel what predicts survival in one study and not in the others."""

import numpy as np
from scipy import special

from omistrat.panels.fusion import clinical_risk
from omistrat.survival.likelihood import expected_events
from omistrat.survival.outcome import strata_of

DISAGREE, HOLDS = 0.05, 0.01
FEATURES_AT_ONCE = 2048


def disputed_features(X: np.ndarray, covariates: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A mask of those whose effects differ between the strata, and whose random-effects mean is not clear of zero.

    Effects are one-step Cox estimates beside the covariates, combined as by DerSimonian and Laird.
    """
    disputed = np.zeros(X.shape[1], bool)
    if len(studies := strata_of(y)) < 2:
        return disputed
    expected, members = expected_events(y, clinical_risk(covariates, y)), np.zeros((len(studies), len(y)), np.float32)
    for member, rows in zip(members, studies, strict=True):
        member[rows] = 1
    residuals, weights = (members * part.astype(np.float32) for part in (y["event"] - expected, expected))
    for some in (slice(start, start + FEATURES_AT_ONCE) for start in range(0, X.shape[1], FEATURES_AT_ONCE)):
        squares = np.square(X[:, some])
        # A rare mutation's few deaths vary more than the model says, so the larger variance counts.
        information = np.maximum(weights @ squares, np.square(residuals) @ squares).astype(float)
        disputed[some] = _are_disputed(residuals @ X[:, some], information)
    return disputed if not disputed.all() else ~disputed


def _are_disputed(scores: np.ndarray, information: np.ndarray) -> np.ndarray:
    """Both are studies by features. A study that lacks the feature has no information."""
    has, total = information > 1e-6, information.sum(axis=0) + 1e-12
    effects, freedom = scores / np.where(has, information, np.inf), np.maximum(has.sum(axis=0) - 1, 1)
    cochran = (information * (effects - scores.sum(axis=0) / total) ** 2).sum(axis=0)
    between = np.maximum(cochran - freedom, 0) / np.maximum(total - np.square(information).sum(axis=0) / total, 1e-9)
    precision = information / (1 + between * information)
    z = (precision * effects).sum(axis=0) / np.sqrt(precision.sum(axis=0) + 1e-12)
    return (special.chdtrc(freedom, cochran) < DISAGREE) & (special.chdtrc(1, z**2) > HOLDS)
