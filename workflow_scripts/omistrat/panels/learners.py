"""Linear scores of what the covariates leave unexplained: one that is spread over each layer, and one of few features.

A layer's takes one Newton step from the clinical model. Under so strong a penalty, further steps change little.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, special
from scipy.sparse.linalg import LinearOperator, cg

from omistrat.panels.design import Design
from omistrat.panels.filters import PRIOR_VARIANCE
from omistrat.panels.fusion import clinical_risk
from omistrat.panels.passengers import eligible_columns
from omistrat.panels.scorers import LinearScorer
from omistrat.panels.voting import can_learn_from
from omistrat.survival.likelihood import expected_events

KERNEL_PATIENTS = 1500  # past this, a matrix of patients by patients costs more than passes over the features
EXPECTED_MARKERS, MARKER_VARIANCE = 5, 0.1  # the sparse score's prior: how many, and their log hazard ratios' variance
SHORTLIST, SPARSE_STEPS, SPARSE_PASSES = 300, 15, 3


class Scores(NamedTuple):
    """What one set of training rows gives."""

    rows: np.ndarray
    values: np.ndarray
    """All of the design's patients by scores: one for each layer, and then the sparse one."""
    eligible: np.ndarray
    """A mask of the features that a panel may take."""


def fit_scores(
    design: Design, y: np.ndarray, trainings: Sequence[np.ndarray]
) -> tuple[list[Scores], dict[str, LinearScorer]]:
    """For each of the inner `trainings` and then for all rows; and the ridge models of all rows."""
    trainings, ridges = [*trainings, np.arange(len(y))], {}
    offsets = [clinical_risk(design.covariates[rows], y[rows]) for rows in trainings]
    values = np.zeros((len(trainings), len(y), len(design.columns) + 1))
    eligible = np.zeros((len(trainings), design.X.shape[1]), bool)
    for slot, (layer, columns) in enumerate(design.columns.items()):
        X = design.layer(layer)
        kernel = X @ X.T / X.shape[1] if len(X) <= min(KERNEL_PATIENTS, 3 * X.shape[1]) else None
        for number, (training, offset) in enumerate(zip(trainings, offsets, strict=True)):
            has = design.present[layer][training]
            if not can_learn_from(y[rows := training[has]]):
                continue
            dual = _ridge_dual(X, kernel, rows, y[rows], offset[has])
            values[number, :, slot] = X @ (dual @ X) / X.shape[1] if kernel is None else kernel @ dual
            usable = eligible_columns(X[rows], y[rows]) if layer in design.with_burden else slice(None)
            eligible[number, columns[usable]] = True
            if len(training) == len(y):
                ridges[layer] = LinearScorer(columns, (dual @ X).astype(float) / X.shape[1], np.zeros(X.shape[1]))
    for number, (rows, offset) in enumerate(zip(trainings, offsets, strict=True)):
        values[number, :, -1] = _sparse_score(design, rows, y[rows], offset, eligible[number])
    return [Scores(*parts) for parts in zip(trainings, values, eligible, strict=True)], ridges


def _ridge_dual(
    X: np.ndarray, kernel: np.ndarray | None, rows: np.ndarray, y: np.ndarray, offset: np.ndarray
) -> np.ndarray:
    """A weight for each patient of X, which is zero outside `rows`."""
    expected, dual = expected_events(y, offset), np.zeros(len(X), np.float32)
    root = np.sqrt(expected + 1e-6).astype(np.float32)
    working = ((y["event"] - expected) / root).astype(np.float32)

    def weighted(solution: np.ndarray) -> np.ndarray:
        dual[rows] = root * solution
        return dual

    def curvature(solution: np.ndarray) -> np.ndarray:
        return root * (X @ (weighted(solution) @ X))[rows] / X.shape[1] + solution / PRIOR_VARIANCE

    if kernel is None:
        return weighted(cg(LinearOperator((len(rows),) * 2, curvature, dtype=np.float32), working, rtol=1e-3)[0])
    system = root[:, None] * kernel[rows][:, rows] * root
    system[np.diag_indices(len(rows))] += 1 / PRIOR_VARIANCE
    return weighted(linalg.cho_solve(linalg.cho_factor(system, check_finite=False), working, check_finite=False))


def _sparse_score(
    design: Design, rows: np.ndarray, y: np.ndarray, offset: np.ndarray, eligible: np.ndarray
) -> np.ndarray:
    """Strong markers blur the weaker ones until the model holds them, so this takes several Newton steps."""
    columns, score = np.empty(0, int), np.zeros(len(design.X))
    for _ in range(SPARSE_PASSES if eligible.any() and y["event"].any() else 0):
        expected, residual = expected_events(y, offset + score[rows]), np.zeros(len(design.X), np.float32)
        residual[rows] = y["event"] - expected
        promise = np.where(eligible, np.abs(residual @ design.X), -1)
        shortlist = np.union1d(columns, np.argsort(-promise, kind="stable")[: min(SHORTLIST, eligible.sum())])
        X = design.X[:, shortlist]
        coef = _likely_markers(X[rows], design.covariates[rows], residual[rows], expected, score[rows], eligible.sum())
        columns, score = shortlist[coef != 0], X @ coef
    return score


def _likely_markers(
    X: np.ndarray, covariates: np.ndarray, residual: np.ndarray, expected: np.ndarray, score: np.ndarray, among: int
) -> np.ndarray:
    """Coefficients to replace the `score`: each strongest feature's estimate, times the chance that it is a marker."""
    root = np.sqrt(expected)[:, None]
    known, weighted = root * np.column_stack([np.ones(len(X)), covariates]), root * X
    weighted -= known @ np.linalg.lstsq(known, weighted)[0]
    gradient = residual @ X + (root[:, 0] * score) @ weighted
    # A rare mutation's few deaths vary more than the model says, so the larger variance counts.
    variance = np.maximum(np.square(weighted).sum(axis=0), np.square(residual) @ np.square(X)) + 1e-9
    gain, left, coef = MARKER_VARIANCE * variance, np.ones(len(gradient), bool), np.zeros(len(gradient))
    prior = np.log(min(EXPECTED_MARKERS / among, 1)) - np.log1p(gain) / 2
    for _ in range(min(SPARSE_STEPS, len(gradient))):
        log_odds = prior + gradient**2 / variance * gain / (1 + gain) / 2
        best = np.where(left, log_odds, -np.inf).argmax()
        coef[best] = special.expit(log_odds[best]) * gradient[best] / (variance[best] + 1 / MARKER_VARIANCE)
        gradient, left[best] = gradient - coef[best] * (weighted[:, best] @ weighted), False
    return coef
