"""The five models of one split, fitted on its training patients by a recipe that is fixed in advance."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from omistrat.panels import summary
from omistrat.panels.consensus import by_consensus
from omistrat.panels.design import Design
from omistrat.panels.filters import VOTERS
from omistrat.panels.fusion import Fusion, fit_fusion
from omistrat.panels.learners import Scores, fit_scores
from omistrat.panels.scorers import LayerModels, LinearScorer, fit_forest, layer_scores
from omistrat.panels.selection import candidate_sizes, top_voted
from omistrat.panels.voting import Tally, inner_training, tally_cv
from omistrat.settings import Selection, Voting
from omistrat.survival.bootstrap import bootstrap_weights, mean_concordance
from omistrat.survival.outcome import strata_of

MODELS = ("clinical", "panel", "clinical+panel", "omics", "clinical+omics")


@dataclass(frozen=True)
class RiskModels:
    panel: LinearScorer
    layers: dict[str, LayerModels]
    fusions: dict[str, Fusion]

    def risks(self, design: Design) -> dict[str, np.ndarray]:
        scores = _scores_by_model(self.panel.score(design.X), layer_scores(self.layers, design))
        return {name: fusion.risk(design.covariates, scores[name]) for name, fusion in self.fusions.items()}


class Choice(NamedTuple):
    by_size: dict[int, LinearScorer]
    """The panel cut to each size."""
    inner: list[dict[int, LinearScorer]]
    """The same, chosen anew in each inner fold."""
    tally: Tally
    possible_votes: int


@dataclass(frozen=True)
class Fit:
    models: RiskModels
    choice: Choice
    inner_panel: np.ndarray
    """The training patients' out-of-fold panel scores."""


def _scores_by_model(panel: np.ndarray, layers: np.ndarray) -> dict[str, np.ndarray]:
    # Ridge models and forests suit a signal spread over many features; the panel covers one that lies in a few.
    scores = {"clinical": layers[:, :0], "panel": panel[:, None], "omics": np.column_stack([panel, layers])}
    return {name: scores[name.split("+")[-1]] for name in MODELS}


def _held_out_rows(y: np.ndarray, scores: list[Scores]) -> list[np.ndarray]:
    return [np.setdiff1d(np.arange(len(y)), fit.rows) for fit in scores[:-1]]


def _out_of_fold(design: Design, panels: list[LinearScorer], tests: list[np.ndarray]) -> np.ndarray:
    scores = np.zeros(len(design.X))
    for test, panel in zip(tests, panels, strict=False):
        scores[test] = panel.score(design.X)[test]
    return scores


def _by_summary(design: Design, y: np.ndarray, scores: list[Scores], selection: Selection, seed: int) -> Choice:
    """A feature's votes are the inner folds whose panel has it.

    Pooled studies get the consensus panel, unless the summary clearly does better in the inner folds.
    """
    weights = summary.target_weights(design, y, scores[:-1])
    recipes = [[summary.summarise(design, fit, weights, selection) for fit in scores]]
    if len(strata_of(y)) > 1:
        recipes.append([by_consensus(design, y, fit, weights, selection) for fit in scores])
        tests = _held_out_rows(y, scores)
        rivals = [_out_of_fold(design, [panels[selection.max_size] for panels in recipe], tests) for recipe in recipes]
        recipes = [recipes[_last_unless_beaten(y, np.array(rivals), tests, seed)]]
    *inner, by_size = recipes[0]
    chosen = np.concatenate([panels[selection.max_size].columns for panels in inner])
    votes = np.bincount(chosen, minlength=design.X.shape[1])
    order = np.lexsort((-np.abs(summary.likeness_to(design, scores[-1], weights)), -votes))
    return Choice(by_size, inner, Tally(votes, votes >= max(1, selection.threshold * len(inner)), order), len(inner))


def _by_votes(
    design: Design, y: np.ndarray, scores: list[Scores], ballots: pd.DataFrame, voting: Voting, selection: Selection
) -> Choice:
    """Each inner panel is chosen by the one round that left its test patients out, which costs nothing further."""
    features, held, inner = design.X.shape[1], voting.folds * voting.repeats, []
    for fold, fit in enumerate(scores[:-1]):
        tally = tally_cv(ballots[ballots["round"] == fold], features, 1, selection.threshold)
        inner.append(top_voted(design.X[fit.rows], y[fit.rows], tally, selection))
    tally = tally_cv(ballots, features, held, selection.threshold)
    return Choice(top_voted(design.X, y, tally, selection), inner, tally, held * len(VOTERS))


def fit_models(
    design: Design, y: np.ndarray, ballots: Callable[[], pd.DataFrame], voting: Voting, selection: Selection, seed: int
) -> Fit:
    """All weights, and a voted panel's size, come from inner out-of-fold scores.

    `ballots` gives those of all `cv` rounds on these patients. Only the method `votes` asks for them.
    """
    # Sparse substages would absorb signal that the omics estimate better, so they enter only at the fusion.
    covariates, design = design.covariates, design.drop_substages()
    scores, ridges = fit_scores(design, y, inner_training(y, voting, seed))
    if selection.method == "votes":
        choice = _by_votes(design, y, scores, ballots(), voting, selection)
        sizes = [size for size in candidate_sizes(selection) if size >= min(selection.min_size, selection.max_size)]
    else:
        choice, sizes = _by_summary(design, y, scores, selection, seed), [selection.max_size]  # it stops by itself

    tests = _held_out_rows(y, scores)
    panel_scores = np.array([_out_of_fold(design, [panels[size] for panels in choice.inner], tests) for size in sizes])
    best = _last_unless_beaten(y, panel_scores, tests, seed) if len(sizes) > 1 else 0

    layers, by_layer = {}, np.zeros((len(y), len(design.columns), 2))
    by_layer[..., 0] = summary.out_of_fold(scores[:-1])[:, :-1]
    for slot, layer in enumerate(design.columns):
        if layer in ridges:
            forest, by_layer[:, slot, 1] = fit_forest(design, y, layer, voting, seed)
            layers[layer] = LayerModels(ridges[layer], forest)
    fusions = {
        name: fit_fusion(covariates if "clinical" in name else covariates[:, :0], inner, y)
        for name, inner in _scores_by_model(panel_scores[best], by_layer.reshape(len(y), -1)).items()
        if covariates.shape[1] or "clinical" not in name
    }
    return Fit(RiskModels(choice.by_size[sizes[best]], layers, fusions), choice, panel_scores[best])


def panel_by_summary(design: Design, y: np.ndarray, voting: Voting, selection: Selection, seed: int) -> np.ndarray:
    """Only the largest panel's columns."""
    *inner, whole = fit_scores(design, y, inner_training(y, voting, seed))[0]
    if len(strata_of(y)) > 1:
        return _by_summary(design, y, [*inner, whole], selection, seed).by_size[selection.max_size].columns
    panels = summary.summarise(design, whole, summary.target_weights(design, y, inner), selection)
    return panels[selection.max_size].columns


def _last_unless_beaten(y: np.ndarray, scores: np.ndarray, tests: list[np.ndarray], seed: int) -> int:
    """The last row of `scores`, such as the largest panel's, unless another beats it by over a standard error."""
    weights = bootstrap_weights(y, seed, 200)
    concordance = np.nan_to_num([mean_concordance(y, [(test, row[test]) for test in tests], weights) for row in scores])
    gain = concordance - concordance[-1]
    clear_gain = gain[:, 0] - gain[:, 1:].std(axis=1)
    return int(clear_gain.argmax()) if clear_gain.max() > 0 else len(scores) - 1
