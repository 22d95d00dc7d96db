"""Compiled kernels that read grown trees: risks and minimal depth."""

from typing import NamedTuple

import numpy as np

from omistrat.runtime.compiled import kernel


class Trees(NamedTuple):
    """The nodes of all trees, depth first: a left child follows its parent."""

    feature: np.ndarray
    """-1 at a leaf."""
    cut: np.ndarray
    right: np.ndarray
    value: np.ndarray
    depth: np.ndarray
    roots: np.ndarray
    """Each tree's first node, and one past the last."""


@kernel
def mean_risk(trees: Trees, bins: np.ndarray, skipped: np.ndarray) -> np.ndarray:
    """Each patient's mean leaf value over the trees (rows of `skipped`) that do not skip them.

    All patients go down a tree together, swapped into a run for each node. One at a time, mispredicted branches would
    cost several times as much.
    """
    n = bins.shape[1]
    total, count, patients = np.zeros(n), np.zeros(n), np.empty(n, np.uint32)
    waiting_ends = np.empty(trees.depth.max() + 2, np.uint64)
    for tree in range(len(trees.roots) - 1):
        start, end, waiting = np.uint64(0), np.uint64(0), 0
        for patient in range(n):
            patients[end] = patient
            end += np.uint64(not skipped[tree, patient])
        for node in range(trees.roots[tree], trees.roots[tree + 1]):
            if trees.feature[node] < 0:
                for slot in range(start, end):
                    total[patients[slot]] += trees.value[node]
                    count[patients[slot]] += 1
                start, end, waiting = end, waiting_ends[waiting], waiting - 1
                continue
            row, cut, left = bins[trees.feature[node]], trees.cut[node], start
            for slot in range(start, end):
                moved = patients[slot]
                patients[slot], patients[left] = patients[left], moved
                left += np.uint64(row[moved] <= cut)
            waiting += 1
            waiting_ends[waiting], end = end, left
    for patient in range(n):
        if count[patient] == 0:  # in every tree's bag, which takes very few trees
            total[patient], count[patient] = trees.value[0], 1
        total[patient] /= count[patient]
    return total


@kernel
def minimal_depths(trees: Trees, p: int) -> tuple:
    """Each feature's mean depth of first use, and its mean if splits chose features at random (Ishwaran et al. 2010).

    In a tree that never uses a feature, its depth is that of the tree's deepest leaf.
    """
    saved, first_use = np.zeros(p), np.full(p, -1)
    heights, null = 0, 0.0
    for tree, root in enumerate(trees.roots[:-1]):
        nodes = slice(root, trees.roots[tree + 1])
        features, depths = trees.feature[nodes], trees.depth[nodes]
        height = depths.max()
        splits_at = np.zeros(height + 1, np.int64)
        for feature, depth in zip(features, depths):  # noqa: B905
            if feature >= 0:
                splits_at[depth] += 1
                first_use[feature] = depth if first_use[feature] < 0 else min(depth, first_use[feature])
        for feature in features:
            if feature >= 0 and first_use[feature] >= 0:
                saved[feature] += height - first_use[feature]
                first_use[feature] = -1
        heights += height
        unused = 1.0
        for splits in splits_at[:height]:
            unused *= (1 - 1 / p) ** float(splits)
            null += unused
    for feature in range(p):
        saved[feature] = (heights - saved[feature]) / (len(trees.roots) - 1)
    return saved, null / (len(trees.roots) - 1)
