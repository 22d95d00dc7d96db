"""PRISM's panel: the top-voted features, without near-copies, in a ridge Cox model."""

import numpy as np

from omistrat.panels.scorers import LinearScorer
from omistrat.panels.voting import Tally
from omistrat.settings import Selection
from omistrat.survival.cox import CoxRegression

# Features picked for looking prognostic look more so than they are, so the panel shrinks harder than a whole layer.
PRIOR_VARIANCE = 0.1


def pick_features(X: np.ndarray, tally: Tally, settings: Selection) -> np.ndarray:
    """Columns in the tally's order. Those that missed the threshold but got a vote fill a panel that is too small."""
    picked: list[int] = []
    directions = np.empty((0, len(X)))
    for column in tally.order:
        if len(picked) >= (settings.max_size if tally.passed[column] else min(settings.min_size, settings.max_size)):
            break
        if picked and tally.votes[column] == 0:
            break
        centred = X[:, column] - X[:, column].mean(dtype=float)
        length = np.linalg.norm(centred)
        if length > 0 and (np.abs(directions @ centred) <= settings.max_correlation * length + 1e-9).all():
            picked.append(column)
            directions = np.vstack([directions, centred / length])
    return np.array(picked, int)


def fit_panel(X: np.ndarray, y: np.ndarray) -> CoxRegression:
    return CoxRegression(max(X.shape[1], 1) / PRIOR_VARIANCE).fit(X, y)


def top_voted(X: np.ndarray, y: np.ndarray, tally: Tally, settings: Selection) -> dict[int, LinearScorer]:
    """The panel cut to each size."""
    picked = pick_features(X, tally, settings)
    return {
        size: LinearScorer.of(fit_panel(X[:, picked[:size]], y), picked[:size]) for size in candidate_sizes(settings)
    }


def candidate_sizes(settings: Selection) -> list[int]:
    steps = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 75, 100)
    return sorted({*(size for size in steps if size < settings.max_size), settings.max_size})
