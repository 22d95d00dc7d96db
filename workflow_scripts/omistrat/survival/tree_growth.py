"""Growing survival trees.

Trees grow in small teams. Each member finds its next node that may split, and one sweep over the features then serves
them all, so that a feature's bins are fetched from memory once and not once for each tree.
"""

from typing import Any, NamedTuple

import numpy as np

from omistrat.runtime.compiled import bare_kernel
from omistrat.survival.tree_bins import BINS, LANES
from omistrat.survival.tree_draws import shuffle_front
from omistrat.survival.tree_queries import Trees
from omistrat.survival.tree_splits import MAXSTAT_EDGE, best_cut, expect, fill, maxstat_passes, pack, score_cuts

TEAM = 50
CACHE_BYTES = 300_000  # bins that fit need no team

_NODE = np.dtype([("feature", "i4"), ("right", "i4"), ("value", "f4"), ("depth", "i4"), ("cut", "u1")], align=True)
_TASK = np.dtype([(name, "i4") for name in ("start", "end", "depth", "parent")])
_SEARCH = np.dtype(
    [(name, "i8") for name in ("nodes", "waiting", "start", "size", "events", "leaf", "distinct")]
    + [("squares", "f8"), ("state", "u8")]
)


class TrainingData(NamedTuple):
    """Patients in time order."""

    bins: np.ndarray
    time_rank: np.ndarray
    event: np.ndarray
    tail: np.ndarray
    """How many event times come at or after each patient's."""
    group: np.ndarray
    """From 0. A group enters a bag whole."""
    copy_of: np.ndarray
    """Neighbours of one group share a number where all their bins are equal."""


class GrowthRules(NamedTuple):
    bag: int
    """Groups drawn for each tree."""
    mtry: int
    min_leaf: int
    min_split: int
    maxstat_alpha: float
    """0 means log-rank splits."""


class _Team(NamedTuple):
    """A row for each tree."""

    searches: np.ndarray
    tasks: np.ndarray
    nodes: np.ndarray
    patients: np.ndarray
    distinct: np.ndarray
    packed: np.ndarray
    candidates: np.ndarray
    scores: np.ndarray


class _Scratch(NamedTuple):
    groups: np.ndarray
    features: np.ndarray
    marks: np.ndarray
    expected: np.ndarray
    spare: np.ndarray
    histogram: np.ndarray
    cells: np.ndarray


def grow_trees(data: TrainingData, rules: GrowthRules, seeds: np.ndarray) -> tuple[Trees, np.ndarray]:
    """A tree for each seed, and the mask of each one's bag."""
    (p, n), size = data.bins.shape, TEAM if data.bins.size > CACHE_BYTES else 1
    leaves = n // rules.min_leaf + 1
    team = _Team(
        np.zeros(size, _SEARCH),
        np.empty((size, leaves + 1), _TASK),
        np.empty((size, 2 * leaves), _NODE),
        np.empty((size, n), np.uint32),
        np.empty((size, n), np.uint32),
        np.empty((size, n), np.int64),
        np.empty((size, rules.mtry + 1), np.uint32),
        np.empty((size, rules.mtry + LANES), np.float32),
    )
    scratch = _Scratch(
        np.arange(data.group.max() + 1, dtype=np.uint32),
        np.arange(p, dtype=np.uint32),
        np.zeros(max(n, p), bool),
        np.empty(n),
        np.empty(max(n, p + 1), np.uint32),
        np.zeros(BINS * LANES, np.int64),
        np.empty(BINS * LANES, np.int32),
    )
    nodes, roots = np.empty(len(seeds) * 2 * leaves, _NODE), np.zeros(len(seeds) + 1, np.int64)
    _grow(data, rules, seeds, team, scratch, nodes, roots, in_bag := np.empty((len(seeds), n), bool))
    return Trees(**{name: nodes[name][: roots[-1]].copy() for name in Trees._fields[:-1]}, roots=roots), in_bag


@bare_kernel
def _grow(
    data: TrainingData,
    rules: GrowthRules,
    seeds: np.ndarray,
    team: _Team,
    scratch: _Scratch,
    nodes: np.ndarray,
    roots: np.ndarray,
    in_bag: np.ndarray,
) -> None:
    for first in range(0, len(seeds), len(team.searches)):
        size = min(len(team.searches), len(seeds) - first)
        for t in range(size):
            search = team.searches[t]
            search.nodes, search.state = 0, shuffle_front(scratch.groups, rules.bag, seeds[first + t])
            _push(search, team.tasks[t], 0, _fill_bag(data, rules, scratch, in_bag[first + t], team.patients[t]), 0, -1)
        busy = True
        while busy:
            busy = False
            for t in range(size):
                busy |= _next_search(data, rules, team, t, scratch)
            for lane in range(0, rules.mtry, LANES):
                for t in range(size):
                    search, lanes = team.searches[t], team.candidates[t, lane : min(lane + LANES, rules.mtry)]
                    if search.size:
                        fill(scratch.histogram, data.bins, lanes, team.distinct[t, : search.distinct], team.packed[t])
                        score_cuts(
                            scratch.histogram,
                            search.size,
                            search.events,
                            search.leaf,
                            rules.maxstat_alpha > 0,
                            scratch.cells,
                            team.scores[t, lane:],
                        )
            for t in range(size):
                if team.searches[t].size:
                    _split(data, rules, team, t, scratch)
        for t in range(size):
            root = roots[first + t]
            roots[first + t + 1] = root + team.searches[t].nodes
            for node in range(team.searches[t].nodes):
                nodes[root + node] = team.nodes[t, node]
                nodes[root + node].right += root * (team.nodes[t, node].feature >= 0)


@bare_kernel
def _fill_bag(
    data: TrainingData, rules: GrowthRules, scratch: _Scratch, in_bag: np.ndarray, patients: np.ndarray
) -> int:
    size = 0
    for group in scratch.groups[: rules.bag]:
        scratch.marks[group] = True
    for patient, group in enumerate(data.group):
        in_bag[patient], patients[size] = scratch.marks[group], patient
        size += in_bag[patient]
    for group in scratch.groups[: rules.bag]:
        scratch.marks[group] = False
    return size


@bare_kernel
def _push(search: Any, tasks: np.ndarray, start: int, end: int, depth: int, parent: int) -> None:
    task = tasks[search.waiting]
    task.start, task.end, task.depth, task.parent = start, end, depth, parent
    search.waiting += 1


@bare_kernel
def _next_search(data: TrainingData, rules: GrowthRules, team: _Team, t: int, scratch: _Scratch) -> bool:
    """Records a tree's nodes, depth first, up to one that may split. Without one, the search's size is 0."""
    search = team.searches[t]
    search.size = 0
    while search.waiting:
        search.waiting -= 1
        task, node = team.tasks[t, search.waiting], team.nodes[t, search.nodes]
        if task.parent >= 0:
            team.nodes[t, task.parent].right = search.nodes
        search.nodes += 1
        patients = team.patients[t, task.start : task.end]
        search.events, node.value = expect(patients, data.time_rank, data.event, data.tail, scratch.expected)
        node.feature, node.right, node.cut, node.depth = -1, -1, 0, task.depth
        search.leaf = max(rules.min_leaf, int(len(patients) * MAXSTAT_EDGE) if rules.maxstat_alpha > 0 else 0)
        if search.events and len(patients) >= max(rules.min_split, 2 * search.leaf):
            search.start, search.size = task.start, len(patients)
            search.squares = 0.0
            for slot in range(len(patients) if rules.maxstat_alpha > 0 else 0):
                search.squares += (data.event[patients[slot]] - scratch.expected[slot]) ** 2
            search.distinct = pack(
                patients, data.event, data.copy_of, scratch.expected, search.events, team.distinct[t], team.packed[t]
            )
            search.state = shuffle_front(scratch.features, rules.mtry, search.state)
            _copy_candidates(scratch, team.candidates[t], len(team.searches) > 1)
            return True
    return False


@bare_kernel
def _copy_candidates(scratch: _Scratch, candidates: np.ndarray, in_team: bool) -> None:
    """A large sample is put in order, so that a team's trees pass the same features at the same time."""
    count, p = len(candidates) - 1, len(scratch.features)
    in_order = in_team and 8 * count > p
    for slot in range(count):
        candidates[slot], scratch.marks[scratch.features[slot]] = scratch.features[slot], in_order
    filled = np.uint64(0)
    for feature in range(p * in_order):
        candidates[filled] = feature
        filled += np.uint64(scratch.marks[feature])
        scratch.marks[feature] = False


@bare_kernel
def _split(data: TrainingData, rules: GrowthRules, team: _Team, t: int, scratch: _Scratch) -> None:
    search, scores = team.searches[t], team.scores[t, : rules.mtry]
    search.state, winner, cut = best_cut(scores, search.state)
    scale = search.size * (search.size - 1) / search.squares
    if scores[winner] < 1e-9 or (
        rules.maxstat_alpha and not maxstat_passes(scores, scale, rules.maxstat_alpha, scratch.spare)
    ):
        return
    node, start, end = team.nodes[t, search.nodes - 1], search.start, search.start + search.size
    node.feature = team.candidates[t, winner]
    left, node.cut = _partition(team.patients[t, start:end], data.bins[node.feature], cut, scratch.spare)
    _push(search, team.tasks[t], start + left, end, node.depth + 1, search.nodes - 1)
    _push(search, team.tasks[t], start, start + left, node.depth + 1, -1)


@bare_kernel
def _partition(patients: np.ndarray, row: np.ndarray, cut: int, spare: np.ndarray) -> tuple:
    """Moves the patients at or under the cut to the front, in order. Returns their count and the middle of the gap."""
    left, right, next_bin = 0, 0, 255
    for slot in range(len(patients)):
        patient = patients[slot]
        goes_left = row[patient] <= cut
        patients[left], spare[right] = patient, patient
        next_bin = min(next_bin, 255 if goes_left else row[patient])
        left += goes_left
        right += not goes_left
    for slot in range(right):
        patients[left + slot] = spare[slot]
    return left, (cut + next_bin - 1) // 2
