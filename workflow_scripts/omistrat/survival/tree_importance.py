"""A forest's permutation importance: the mean fall of a tree's out-of-bag C-index when a feature is permuted.

Only the patients who pass a split on that feature can move, so only they are dropped down the tree again.
"""

from typing import NamedTuple

import numpy as np

from omistrat.runtime.compiled import bare_kernel
from omistrat.survival.tree_draws import draw_below, shuffle_front
from omistrat.survival.tree_growth import TrainingData
from omistrat.survival.tree_queries import Trees

SCORED_PATIENTS = 500  # by each tree: the cost grows with their square, and other trees score the rest


class _Scored(NamedTuple):
    """A tree's out-of-bag patients, in time order."""

    patient: np.ndarray
    key: np.ndarray
    died_at: np.ndarray
    """A patient is outlived by exactly those whose key is above this."""
    leaf: np.ndarray
    by_leaf: np.ndarray
    """Their slots in the order of the leaves, in which those under any node are one run."""
    donor: np.ndarray
    moved: np.ndarray
    risk: np.ndarray


class _Nodes(NamedTuple):
    """A tree's nodes, counted from its root."""

    first_under: np.ndarray
    past: np.ndarray
    """The first node that is not under this one."""
    next_use: np.ndarray
    """The next node that splits on the same feature, or -1."""


def permutation_importance(trees: Trees, data: TrainingData, in_bag: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    (p, n), most_nodes = data.bins.shape, np.diff(trees.roots).max()
    scored = _Scored(*np.empty((7, n), np.int32), np.empty(n, np.float32))  # type: ignore[call-arg]
    nodes = _Nodes(*np.empty((3, most_nodes + 2), np.int64))
    _add_falls(trees, data, in_bag, seeds, scored, nodes, np.full(p, -1), importance := np.zeros(p))
    return importance / len(seeds)


@bare_kernel
def _add_falls(
    trees: Trees,
    data: TrainingData,
    in_bag: np.ndarray,
    seeds: np.ndarray,
    scored: _Scored,
    nodes: _Nodes,
    first_use: np.ndarray,
    importance: np.ndarray,
) -> None:
    for tree, state in enumerate(seeds):
        root, end = trees.roots[tree], trees.roots[tree + 1]
        state, n, pairs = _choose(data, in_bag[tree], state, scored)
        if pairs == 0:
            continue
        _index(trees, root, end, data.bins, n, scored, nodes, first_use)
        risk, key, died_at = scored.risk[:n], scored.key[:n], scored.died_at[:n]
        for feature in trees.feature[root:end]:
            if feature < 0:
                continue
            node, first_use[feature], moved, covered, drawn = first_use[feature], -1, 0, 0, 0
            while node >= 0:
                if node >= covered:
                    covered = nodes.past[node]
                    under = scored.by_leaf[nodes.first_under[node] : nodes.first_under[covered]]
                    state = shuffle_front(scored.donor[drawn:n], len(under), state)
                    for slot in under:
                        new = trees.value[
                            _leaf(trees, root + node, data.bins, scored.patient[slot], feature, scored.donor[drawn])
                        ]
                        drawn += 1
                        if new != risk[slot]:
                            importance[feature] -= _concordance_change(risk, key, died_at, slot, new) / (2 * pairs)
                            risk[slot], scored.moved[moved] = new, slot
                            moved += 1
                node = nodes.next_use[node]
            for slot in scored.moved[:moved]:
                risk[slot] = trees.value[root + scored.leaf[slot]]


@bare_kernel
def _choose(data: TrainingData, in_bag: np.ndarray, state: np.uint64, scored: _Scored) -> tuple:
    """Fills in the patients to score. Returns their count, and that of their comparable pairs."""
    left, n = 0, 0
    for patient in range(len(in_bag)):
        scored.patient[left] = patient
        left += not in_bag[patient]
    for slot in range(left):
        patient, lot = scored.patient[slot], 0
        if left > SCORED_PATIENTS:
            state, lot = draw_below(state, left - slot)
        if lot < SCORED_PATIENTS - n:
            scored.patient[n], scored.donor[n] = patient, patient
            scored.key[n] = 2 * data.time_rank[patient] + (not data.event[patient])
            scored.died_at[n] = scored.key[n] if data.event[patient] else 2**31 - 1
            n += 1
    pairs, later = 0, 0
    for slot in range(n):
        while later < n and scored.key[later] <= scored.key[slot]:
            later += 1
        pairs += (n - later) * data.event[scored.patient[slot]]
    return state, n, pairs


@bare_kernel
def _index(
    trees: Trees, root: int, end: int, bins: np.ndarray, n: int, scored: _Scored, nodes: _Nodes, first_use: np.ndarray
) -> None:
    """Drops the patients down a tree, sorts them by leaf, and chains the nodes of each feature."""
    for node in range(end - root + 2):
        nodes.first_under[node] = 0
    for slot in range(n):
        leaf = _leaf(trees, root, bins, scored.patient[slot], np.int32(-1), np.int32(0))
        scored.leaf[slot], scored.risk[slot] = leaf - root, trees.value[leaf]
        nodes.first_under[leaf - root + 2] += 1
    for node in range(end - root + 1):
        nodes.first_under[node + 1] += nodes.first_under[node]
    for slot in range(n):
        scored.by_leaf[nodes.first_under[scored.leaf[slot] + 1]] = slot
        nodes.first_under[scored.leaf[slot] + 1] += 1
    for node in range(end - root - 1, -1, -1):
        feature, nodes.past[node] = trees.feature[root + node], node + 1
        if feature >= 0:
            nodes.past[node] = nodes.past[trees.right[root + node] - root]
            nodes.next_use[node], first_use[feature] = first_use[feature], node


@bare_kernel
def _leaf(trees: Trees, node: int, bins: np.ndarray, patient: int, swapped: np.int32, donor: np.int32) -> int:
    """Where the patient ends up from `node`, given the donor's value of the feature `swapped`."""
    features, cuts, rights = trees.feature, trees.cut, trees.right
    while features[node] >= 0:
        source = donor if features[node] == swapped else patient
        node = node + 1 if bins[features[node], source] <= cuts[node] else rights[node]
    return node


@bare_kernel
def _concordance_change(
    risk: np.ndarray, key: np.ndarray, died_at: np.ndarray, moved: int, new: np.float32
) -> np.int32:
    """Twice the change in concordant pairs when one patient's risk becomes `new`."""
    old, own_key, own_death, change = risk[moved], key[moved], died_at[moved], np.int32(0)
    for other in range(len(risk)):
        order = np.int32(np.int32(key[other] > own_death) - np.int32(own_key > died_at[other]))
        before = np.int32(np.int32(old > risk[other]) - np.int32(old < risk[other]))
        after = np.int32(np.int32(new > risk[other]) - np.int32(new < risk[other]))
        change = np.int32(change + np.int32(order * np.int32(after - before)))
    return change
