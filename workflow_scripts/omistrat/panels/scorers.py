"""Fitted models reduced to arrays, each giving a centred log-risk score from some columns of a design."""

from dataclasses import dataclass

import numpy as np

from omistrat.panels.design import Design
from omistrat.runtime.seeds import derive_seed
from omistrat.settings import Voting
from omistrat.survival.cox import CoxRegression
from omistrat.survival.forest import SurvivalForest, forest_risk
from omistrat.survival.tree_queries import Trees

FOREST_LEAF = 15


@dataclass(frozen=True)
class LinearScorer:
    columns: np.ndarray
    coef: np.ndarray
    center: np.ndarray

    @classmethod
    def of(cls, model: CoxRegression, columns: np.ndarray) -> LinearScorer:
        return cls(columns, model.coef_, model.center_)

    def score(self, X: np.ndarray) -> np.ndarray:
        # Row by row, so that a patient's score is the same alone and in a batch.
        return (np.subtract(X[:, self.columns], self.center, order="C") * self.coef).sum(axis=1)


@dataclass(frozen=True)
class ForestScorer:
    columns: np.ndarray
    edges: np.ndarray
    trees: Trees
    center: np.ndarray

    def score(self, X: np.ndarray) -> np.ndarray:
        return _log(forest_risk(self.trees, self.edges, X[:, self.columns])) - self.center


def _log(risk: np.ndarray) -> np.ndarray:
    return np.log(risk + 1e-6)


@dataclass(frozen=True)
class LayerModels:
    """A ridge Cox model and a forest of one layer."""

    ridge: LinearScorer
    forest: ForestScorer


def fit_forest(design: Design, y: np.ndarray, layer: str, voting: Voting, seed: int) -> tuple[ForestScorer, np.ndarray]:
    """On the patients who have the layer; and everyone's score from the trees that never saw them."""
    present, columns = design.present[layer], design.most_variable(layer, voting.max_features)
    leaf = min(FOREST_LEAF, max(3, present.sum() // 8))
    forest = SurvivalForest(voting.trees, min_leaf=leaf, random_state=derive_seed(seed, "omics", layer))
    out_of_bag, scores = _log(forest.fit(design.X[:, columns][present], y[present]).out_of_bag_risk()), np.zeros(len(y))
    scores[present] = out_of_bag - out_of_bag.mean()
    return ForestScorer(columns, forest.edges_, forest.trees_, np.array(out_of_bag.mean())), scores


def layer_scores(models: dict[str, LayerModels], design: Design) -> np.ndarray:
    """Two columns for each layer of the design. A patient who lacks a layer scores as its average patient."""
    scores = np.zeros((len(design.X), len(design.columns), 2))
    for slot, layer in enumerate(design.columns):
        if layer in models:
            both = np.column_stack([models[layer].ridge.score(design.X), models[layer].forest.score(design.X)])
            scores[:, slot] = both * design.present[layer][:, None]
    return scores.reshape(len(scores), 2 * len(design.columns))
