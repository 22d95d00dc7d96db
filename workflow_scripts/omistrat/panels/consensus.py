"""A panel for pooled studies: features that each follow both the outcome and the score of all features.

Each is weighted by itself. Weights that allow for the other markers depend on how those correlate, and that changes
with the platform.
"""

import numpy as np

from omistrat.panels.design import Design
from omistrat.panels.fusion import clinical_risk
from omistrat.panels.learners import Scores
from omistrat.panels.scorers import LinearScorer
from omistrat.panels.selection import candidate_sizes, pick_features
from omistrat.panels.summary import SHORTLIST, likeness_to
from omistrat.panels.voting import Tally
from omistrat.settings import Selection
from omistrat.survival.likelihood import expected_events


def by_consensus(
    design: Design, y: np.ndarray, fit: Scores, weights: np.ndarray, settings: Selection
) -> dict[int, LinearScorer]:
    """The panel cut to each size. `weights` make the score, as in `summarise`."""
    own, (residual, expected) = y[fit.rows], np.zeros((2, len(y)), np.float32)
    expected[fit.rows] = expected_events(own, clinical_risk(design.covariates[fit.rows], own))
    residual[fit.rows] = own["event"] - expected[fit.rows]
    z = residual @ design.X / np.sqrt(np.einsum("i,ij,ij->j", expected, design.X, design.X) + 1e-9)
    likeness = likeness_to(design, fit, weights)
    agrees, shortlist = likeness * z > 0, np.argsort(-likeness * z, kind="stable")[:SHORTLIST]
    X = design.X[:, shortlist][fit.rows]
    picked = pick_features(X, Tally(agrees[shortlist], agrees[shortlist], np.arange(len(shortlist))), settings)
    panels = {}
    for size in candidate_sizes(settings):
        columns, centres = shortlist[picked[:size]], X[:, picked[:size]].mean(axis=0, dtype=float)
        # The score's regression on the sum, so that panels of different folds share a unit.
        spread = np.var(X[:, picked[:size]] @ likeness[columns])
        panels[size] = LinearScorer(
            columns, likeness[columns] * np.square(likeness[columns]).sum() / max(spread, 1e-12), centres
        )
    return panels
