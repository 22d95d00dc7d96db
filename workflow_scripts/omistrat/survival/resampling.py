"""Splitting patients so that every part gets its share of the events."""

import numpy as np

from omistrat.survival.outcome import get_group_codes


def stratified_folds(event: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """Each patient's fold, from 0. Unlike scikit-learn's splitter, it accepts fewer events than folds."""
    assigned = np.empty(len(event), int)
    assigned[np.lexsort((rng.random(len(event)), ~event))] = np.arange(len(event)) % folds
    return assigned


def stratified_holdout(event: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of `share` of the patients with the event and `share` of the others."""
    held_out = np.zeros(len(event), bool)
    for group in (np.flatnonzero(event), np.flatnonzero(~event)):
        held_out[rng.permutation(group)[: round(len(group) * share)]] = True
    return held_out


def draw_group_folds(y: np.ndarray, fold_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return each row's fold, from 0, stratified by event. The rows of a group of `y` share a fold."""
    group_codes = get_group_codes(y)
    return stratified_folds(np.bincount(group_codes, y["event"]) > 0, fold_count, rng)[group_codes]


def draw_group_holdout(y: np.ndarray, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """Return a test-set mask of `fraction` of the groups of `y`, stratified by event."""
    group_codes = get_group_codes(y)
    return stratified_holdout(np.bincount(group_codes, y["event"]) > 0, fraction, rng)[group_codes]
