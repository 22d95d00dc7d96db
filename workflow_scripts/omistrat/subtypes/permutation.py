"""Permutation importance of a fitted classifier, by the fall in AUC."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.stats import rankdata

MAX_CELLS = 4_000_000


def auc(positive: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Along the last axis of `scores`."""
    count = positive.sum()
    rank_sums = rankdata(scores, axis=-1)[..., positive].sum(axis=-1)
    return (rank_sums - count * (count + 1) / 2) / (count * (len(positive) - count))


def permutation_importance(model: Any, X: np.ndarray, positive: np.ndarray, orders: np.ndarray) -> np.ndarray:
    """The mean fall over `orders` (permutations by patients)."""
    if hasattr(model, "estimators_"):
        baseline, permuted = _scores_of_trees([tree.tree_ for tree in np.ravel(model.estimators_)], X, orders)
        return (auc(positive, baseline) - auc(positive, permuted)).mean(axis=1)
    # All permuted copies go through the model in a few calls, and features that it never uses are skipped.
    baseline = auc(positive, model.predict_proba(X)[:, 1])
    used = np.flatnonzero(getattr(model, "feature_importances_", np.ones(X.shape[1])))
    importance, step = np.zeros(X.shape[1]), max(1, MAX_CELLS // (len(orders) * X.size))
    copies = np.tile(X, (min(step, len(used)), len(orders), 1, 1))
    for start in range(0, len(used), step):
        features = used[start : start + step]
        changed = np.arange(len(features)), slice(None), slice(None), features
        copies[changed] = X.T[features][:, orders]
        scores = model.predict_proba(copies[: len(features)].reshape(-1, X.shape[1]))[:, 1]
        importance[features] = (baseline - auc(positive, scores.reshape(-1, *orders.shape))).mean(axis=1)
        copies[changed] = X.T[features, None]
    return importance


def _scores_of_trees(trees: list[Any], X: np.ndarray, orders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Summed leaf values by patient; and by permuted feature, permutation and patient.

    A permutation can move a patient in a tree only if their path tests that feature, so only those walks are repeated.
    """
    (n, p), roots = X.shape, np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    feature, threshold = (np.concatenate([getattr(tree, name) for tree in trees]) for name in ("feature", "threshold"))
    children = np.hstack(
        [root + np.array([t.children_left, t.children_right]) for t, root in zip(trees, roots, strict=True)]
    )
    value = np.concatenate([tree.value[:, 0, -1] for tree in trees])

    def walk(node: np.ndarray, patient: np.ndarray, swapped: np.ndarray, donor: np.ndarray) -> Iterator[np.ndarray]:
        """Moves each `node` to its leaf. Before each step, yields the walks that have yet to arrive."""
        walks = np.arange(len(node))
        while len(walks := walks[feature[node[walks]] >= 0]):
            yield walks
            here = node[walks]
            source = np.where(feature[here] == swapped[walks], donor[walks], patient[walks])
            node[walks] = children[(X[source, feature[here]] > threshold[here]).astype(int), here]

    leaf, patient = np.repeat(roots, n), np.tile(np.arange(n), len(trees))
    visits = [(walks, leaf[walks]) for walks in walk(leaf, patient, np.full(len(leaf), -1), patient)]
    walks, nodes = np.hstack([np.empty((2, 0), int), *visits])
    first = np.unique(walks * p + feature[nodes], return_index=True)[1]
    walks, nodes = walks[first], nodes[first]
    baseline, changes = np.bincount(patient, value[leaf]), []
    for order in orders:
        deque(walk(moved := nodes.copy(), patient[walks], feature[nodes], order[patient[walks]]), 0)
        change = np.bincount(feature[nodes] * n + patient[walks], value[moved] - value[leaf[walks]], p * n)
        changes.append(change.reshape(p, n))
    # Rounding keeps the ties that adding in another order would break.
    return baseline.round(9), (baseline + np.stack(changes, axis=1)).round(9)
