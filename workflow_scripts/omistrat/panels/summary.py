"""The default panel: the few features that best reproduce a score of all features.

That score is far less noisy than the outcome, and has what the covariates explain taken out.
"""

from collections.abc import Sequence

import numpy as np

from omistrat.panels.design import Design
from omistrat.panels.fusion import score_weights
from omistrat.panels.learners import Scores
from omistrat.panels.scorers import LinearScorer
from omistrat.panels.selection import candidate_sizes
from omistrat.settings import Selection

SHORTLIST = 1500
# While features are picked, each explains only part of what it could, so a strong theme gets several of them.
PICKING_PENALTY, FINAL_PENALTY = 4, 0.1
ENOUGH = 0.99  # of what the largest panel explains


def out_of_fold(inner: Sequence[Scores]) -> np.ndarray:
    """Each patient's scores from the inner fold that left them out."""
    values = np.zeros_like(inner[0].values)
    for fit in inner:
        held_out = np.setdiff1d(np.arange(len(values)), fit.rows)
        values[held_out] = fit.values[held_out]
    return values


def target_weights(design: Design, y: np.ndarray, inner: Sequence[Scores]) -> np.ndarray:
    """Of the scores. The layers' are drawn halfway to their mean, since each is estimated poorly."""
    scores = out_of_fold(inner)
    by_layer = score_weights(design.covariates, scores[:, :-1], y)
    by_layer = (by_layer + by_layer.mean()) / 2
    spread, sparse = score_weights(design.covariates, np.column_stack([scores[:, :-1] @ by_layer, scores[:, -1]]), y)
    return np.append(spread * by_layer, min(sparse, 1))  # more would magnify a score that is nearly zero


def likeness_to(design: Design, fit: Scores, weights: np.ndarray) -> np.ndarray:
    """Each eligible feature's covariance with the standardised target, in the training rows."""
    target, everyone = fit.values[fit.rows] @ weights, np.zeros(len(design.X), np.float32)
    everyone[fit.rows] = (target - target.mean()) / max(target.std(), 1e-12)
    return (everyone @ design.X).astype(float) / len(target) * fit.eligible


def summarise(design: Design, fit: Scores, weights: np.ndarray, settings: Selection) -> dict[int, LinearScorer]:
    """The panel cut to each size."""
    likeness = likeness_to(design, fit, weights)
    shortlist = np.argsort(-np.abs(likeness), kind="stable")[:SHORTLIST]
    shortlist = shortlist[: max(1, np.count_nonzero(likeness))]
    values = design.X.T[shortlist].take(fit.rows, axis=1)
    centres = values.mean(axis=1, dtype=float)
    values -= centres[:, None].astype(np.float32)
    picked, covariance = _pick(values, likeness[shortlist], settings)
    panels = {}
    for size in candidate_sizes(settings):
        some = picked[:size]
        coef = _ridge(covariance[:size, :size], likeness[shortlist[some]], FINAL_PENALTY)
        panels[size] = LinearScorer(shortlist[some], coef, centres[some])
    return panels


def _pick(values: np.ndarray, likeness: np.ndarray, settings: Selection) -> tuple[list[int], np.ndarray]:
    """Forward selection among centred features (rows), less a tail that adds nothing; and the covariance."""
    picked: list[int] = []
    spread, allowed = values.std(axis=1), np.ones(len(values), bool)
    explained, unexplained, with_picked = [], likeness, np.empty((0, len(values)))
    while allowed.any() and len(picked) < settings.max_size:
        picked.append(best := int(np.where(allowed, np.abs(unexplained), -1).argmax()))
        with_picked = np.vstack([with_picked, values @ values[best] / values.shape[1]])
        allowed &= np.abs(with_picked[-1]) <= (settings.max_correlation + 1e-5) * spread * spread[best]
        allowed[best], covariance, wanted = False, with_picked[:, picked], likeness[picked]
        explained.append(wanted @ _ridge(covariance, wanted, 1e-3))
        unexplained = likeness - _ridge(covariance, wanted, PICKING_PENALTY) @ with_picked
    size = max(settings.min_size, 1 + int(np.argmax(np.array(explained) >= ENOUGH * explained[-1])))
    return picked[:size], with_picked[:size, picked[:size]]


def _ridge(covariance: np.ndarray, likeness: np.ndarray, penalty: float) -> np.ndarray:
    return np.linalg.solve(covariance + penalty * np.eye(len(likeness)), likeness)
