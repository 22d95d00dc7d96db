"""The random survival forest."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from omistrat.survival import tree_queries
from omistrat.survival.base import SurvivalEstimator
from omistrat.survival.outcome import GROUP
from omistrat.survival.tree_bins import bin_edges, to_bins
from omistrat.survival.tree_growth import GrowthRules, TrainingData, grow_trees
from omistrat.survival.tree_importance import permutation_importance
from omistrat.survival.tree_splits import MAX_PATIENTS


@dataclass(eq=False)
class SurvivalForest(SurvivalEstimator):
    """A random survival forest. Risk is the cumulative hazard, summed over event times and averaged over trees.

    Parameters
    ----------
    trees, random_state
        How many trees to grow, and their seed.
    max_features
        Features tried at each node: "sqrt", a share or a count.
    min_leaf, min_split
        The fewest patients in a leaf, and in a node that is split.
    split, alpha
        "logrank"; or "maxstat", which splits a node only while its best cut has an adjusted p-value under `alpha`.
    bag_share
        The share of the patients that each tree sees, drawn without replacement.

    Examples
    --------
    >>> int(SurvivalForest(trees=100).fit(X, y).permutation_importance().argmax())
    0
    """

    trees: int = 1000
    max_features: str | float = "sqrt"
    min_leaf: int = 3
    min_split: int = 2
    split: str = "logrank"
    alpha: float = 0.5
    bag_share: float = 0.632
    random_state: int = 0

    def fit(self, X: ArrayLike, y: np.ndarray, groups: ArrayLike | None = None) -> Self:
        """Rows with the same value in `groups` belong to one patient, and enter a tree's bag together."""
        self._order, values, time, event = self._training_data(X, y, np.float32)
        if not (0 < len(values) <= MAX_PATIENTS and values.shape[1] and self.min_leaf > 0 < self.trees):
            raise ValueError(f"a forest needs features, trees, min_leaf > 0 and 1 to {MAX_PATIENTS} patients")
        by_feature = np.ascontiguousarray(values.T)
        self.edges_ = bin_edges(np.sort(by_feature))
        bins, event_times = to_bins(by_feature, self.edges_), np.unique(time[event])
        if groups is None and GROUP in (y.dtype.names or ()):
            groups = y[GROUP]
        group = np.arange(len(time)) if groups is None else np.unique(groups, return_inverse=True)[1][self._order]
        self._training = TrainingData(
            bins,
            np.unique(time, return_inverse=True)[1],
            event,
            len(event_times) - np.searchsorted(event_times, time),
            group,
            _number_copies(bins, group),
        )
        rules = GrowthRules(
            max(1, round((group.max() + 1) * self.bag_share)),
            self._features_per_split(values.shape[1]),
            self.min_leaf,
            self.min_split,
            {"logrank": 0.0, "maxstat": float(self.alpha)}[self.split],
        )
        self.trees_, self._in_bag = grow_trees(self._training, rules, self._seeds(0))
        return self

    def _seeds(self, stream: int) -> np.ndarray:
        return np.random.SeedSequence([self.random_state, stream]).generate_state(self.trees, np.uint64)

    def _features_per_split(self, p: int) -> int:
        if isinstance(self.max_features, str):
            return math.ceil({"sqrt": math.sqrt(p)}[self.max_features])
        count = self.max_features * p if isinstance(self.max_features, float) else self.max_features
        return min(p, max(1, math.ceil(count)))

    def predict(self, X: ArrayLike) -> np.ndarray:
        return forest_risk(self.trees_, self.edges_, self._new_data(X, np.float32))

    def out_of_bag_risk(self) -> np.ndarray:
        """Each training patient's risk from the trees that never saw them."""
        return next(self.risks_as_permuted((), 0))

    def risks_as_permuted(self, features: Sequence[int] | np.ndarray, first: int) -> Iterator[np.ndarray]:
        """Out-of-bag risks with the `first` so many of the features permuted, and then with one more each time."""
        bins, place = self._training.bins.copy(), np.argsort(self._order)
        for count in range(len(features) + 1):
            if count:
                feature = features[count - 1]
                np.random.default_rng([self.random_state, 2, feature]).shuffle(bins[feature])
            if count >= first:
                yield tree_queries.mean_risk(self.trees_, bins, self._in_bag)[place]

    def permutation_importance(self) -> np.ndarray:
        """The mean fall of a tree's out-of-bag C-index when each feature is permuted."""
        return permutation_importance(self.trees_, self._training, self._in_bag, self._seeds(1))

    def minimal_depth(self) -> tuple[np.ndarray, float]:
        """Each feature's mean minimal depth, and the depth expected of a feature chosen at random."""
        return tree_queries.minimal_depths(self.trees_, self.n_features_in_)


def _number_copies(bins: np.ndarray, group: np.ndarray) -> np.ndarray:
    differs = np.diff(group, prepend=-1) != 0
    repeated = np.flatnonzero(~differs)
    differs[repeated] = (bins.take(repeated, axis=1) != bins.take(repeated - 1, axis=1)).any(axis=0)
    return differs.cumsum()


def forest_risk(trees: tree_queries.Trees, edges: np.ndarray, X: np.ndarray) -> np.ndarray:
    bins = to_bins(np.ascontiguousarray(X.T), edges)
    return tree_queries.mean_risk(trees, bins, np.zeros((len(trees.roots) - 1, len(X)), bool))
