"""PRISM's five filters. Each says which features of one layer it selects, and scores them all."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import NamedTuple

import numpy as np

from omistrat.runtime.seeds import derive_seed, generator
from omistrat.survival.cox import CoxRegression
from omistrat.survival.forest import SurvivalForest
from omistrat.survival.metrics import harrell_c
from omistrat.survival.multiple_testing import benjamini_hochberg
from omistrat.survival.screen import univariate_cox

LEVEL = 0.05
EVENTS_PER_FEATURE = 10
PRIOR_VARIANCE = 0.3  # of the log hazard ratio, shared evenly among standardised features
HUNTS = 3


@dataclass(frozen=True)
class Resample:
    X: np.ndarray
    y: np.ndarray
    patients: np.ndarray
    """The patient in each row. A bootstrap draw repeats some."""
    trees: int
    seed: int


class FilterResult(NamedTuple):
    selected: np.ndarray
    score: np.ndarray
    """Higher is better."""


def univariate(data: Resample) -> FilterResult:
    tests = univariate_cox(data.X, data.y)
    return FilterResult(benjamini_hochberg(tests["p"].to_numpy()) < LEVEL, tests["chi2"].to_numpy())


def cox_model(features: int, y: np.ndarray) -> CoxRegression:
    """Plain Cox regression where there are events enough for it, and ridge regression elsewhere."""
    return CoxRegression(0 if features * EVENTS_PER_FEATURE <= y["event"].sum() else features / PRIOR_VARIANCE)


def multivariate(data: Resample) -> FilterResult:
    tests = cox_model(data.X.shape[1], data.y).fit(data.X, data.y).summary()
    return FilterResult((tests["p"] < LEVEL).to_numpy(), tests["z"].abs().fillna(0).to_numpy())


def importance(data: Resample) -> FilterResult:
    forest = SurvivalForest(data.trees, random_state=derive_seed(data.seed, "importance"))
    scores = forest.fit(data.X, data.y, data.patients).permutation_importance()
    return FilterResult(scores > 0, scores)


def _deep_forest(data: Resample, *identity: str | int) -> SurvivalForest:
    return SurvivalForest(data.trees, max_features=1 / 3, min_leaf=5, random_state=derive_seed(data.seed, *identity))


def minimal_depth(data: Resample) -> FilterResult:
    depth, threshold = _deep_forest(data, "depth").fit(data.X, data.y, data.patients).minimal_depth()
    return FilterResult(depth < threshold, threshold - depth)


def variable_hunting(data: Resample) -> FilterResult:
    p = data.X.shape[1]
    found, shallowness = np.zeros(p), np.zeros(p)
    for hunt in range(HUNTS):
        rng = generator(data.seed, "hunt", hunt)
        everyone = np.unique(data.patients)
        rows = np.flatnonzero(~np.isin(data.patients, rng.permutation(everyone)[: len(everyone) // 10]))
        drawn = rng.permutation(p)[: max(p // 5, min(p, 10))]
        forest = _deep_forest(data, "hunting", hunt).fit(data.X[np.ix_(rows, drawn)], data.y[rows], data.patients[rows])
        depth, threshold = forest.minimal_depth()
        order, size = np.argsort(depth, kind="stable"), int((depth < threshold).sum())
        # The joint importance of a set rises as the C-index with that set permuted falls.
        left = (harrell_c(data.y[rows], risk) for risk in forest.risks_as_permuted(order, size))
        size += len(list(takewhile(lambda pair: pair[1] < pair[0], pairwise(left))))
        found[drawn[order[:size]]] += 1
        shallowness[drawn] += threshold - depth
    selected = np.zeros(p, bool)
    selected[np.lexsort((-shallowness, -found))[: round(found.sum() / HUNTS)]] = True
    return FilterResult(selected, shallowness)


FILTERS: dict[str, Callable[[Resample], FilterResult]] = {
    function.__name__: function for function in (univariate, multivariate, importance, minimal_depth, variable_hunting)
}
VOTERS = tuple(name for name in FILTERS if name != "univariate")
