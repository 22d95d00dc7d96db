"""Feature voting: the filters run on resamples of the training patients, and their ballots are tallied."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from omistrat.panels.design import Design
from omistrat.panels.filters import FILTERS, VOTERS, Resample
from omistrat.panels.passengers import eligible_columns
from omistrat.runtime.seeds import derive_seed, generator
from omistrat.settings import Voting
from omistrat.survival.outcome import get_group_codes, strata_of
from omistrat.survival.resampling import draw_group_folds

DRAW_SHARE = 0.7
BOOTSTRAP_QUANTILE = 0.7
MIN_PATIENTS, MIN_EVENTS = 10, 2


class Round(NamedTuple):
    scheme: str
    """`cv` or `bootstrap`."""
    number: int


def can_learn_from(y: np.ndarray) -> bool:
    """A layer whose patients are fewer abstains."""
    return len(y) >= MIN_PATIENTS and y["event"].sum() >= MIN_EVENTS


def rounds(settings: Voting, scheme: str) -> list[Round]:
    count = settings.folds * settings.repeats if scheme == "cv" else settings.draws
    return [Round(scheme, number) for number in range(count)]


def round_patients(y: np.ndarray, voting_round: Round, settings: Voting, seed: int) -> np.ndarray:
    """The rows that vote in a round. The first `folds` rounds of `cv` leave every patient out once."""
    if voting_round.scheme == "bootstrap":
        return np.sort(generator(seed, *voting_round).integers(len(y), size=round(len(y) * DRAW_SHARE)))
    repeat, fold = divmod(voting_round.number, settings.folds)
    rng, studies = generator(seed, "cv", repeat), strata_of(y)
    if len(studies) < settings.folds:
        return np.flatnonzero(draw_group_folds(y, settings.folds, rng) != fold)
    # Whole studies are held out, so that what is learned there is how a score carries over to another.
    sizes = np.array([y["event"][rows].sum() for rows in studies]) * rng.uniform(0.5, 1, len(studies))
    held_out = [studies[place] for place in np.argsort(-sizes, kind="stable")[fold :: settings.folds]]
    return np.setdiff1d(np.arange(len(y)), np.concatenate(held_out))


def inner_training(y: np.ndarray, settings: Voting, seed: int) -> list[np.ndarray]:
    """The rows of each inner fold's training part."""
    return [round_patients(y, Round("cv", fold), settings, seed) for fold in range(settings.folds)]


def cast_ballots(design: Design, y: np.ndarray, voting_round: Round, settings: Voting, seed: int) -> pd.DataFrame:
    """The `votes` of each `column` that got any, and its `merit`: the size of its multivariate Cox z."""
    drawn, group_codes = round_patients(y, voting_round, settings, seed), get_group_codes(y)
    votes, merit = np.zeros(design.X.shape[1], np.uint8), np.zeros(design.X.shape[1], np.float32)
    for layer in design.columns:
        columns = design.most_variable(layer, settings.max_features)
        patients = drawn[design.present[layer][drawn]]
        if not can_learn_from(y[patients]):
            continue
        if layer in design.with_burden:
            columns = columns[eligible_columns(design.X[np.ix_(patients, columns)], y[patients])]
        layer_seed = derive_seed(seed, *voting_round, layer)
        data = Resample(
            design.X[np.ix_(patients, columns)], y[patients], group_codes[patients], settings.trees, layer_seed
        )
        for name in VOTERS:
            selection = FILTERS[name](data)
            votes[columns] += selection.selected
            if name == "multivariate":
                merit[columns] = selection.score
    voted = np.flatnonzero(votes >= (len(VOTERS) if voting_round.scheme == "bootstrap" else 1))
    return pd.DataFrame({"column": voted.astype(np.int32), "votes": votes[voted], "merit": merit[voted]}).assign(
        scheme=voting_round.scheme, round=voting_round.number
    )


class Tally(NamedTuple):
    votes: np.ndarray
    passed: np.ndarray
    order: np.ndarray
    """Columns from best to worst: those that passed, then the rest, each by votes times merit."""


def _tally(ballots: pd.DataFrame, votes: np.ndarray, passed: np.ndarray) -> Tally:
    merit = np.bincount(ballots["column"], ballots["merit"], len(votes))
    # The forest filters pass about a third of all features, so votes alone barely tell strong markers from lucky ones.
    return Tally(votes, passed, np.lexsort((-votes, -votes * merit, ~passed)))


def tally_cv(ballots: pd.DataFrame, features: int, rounds_held: int, threshold: float) -> Tally:
    votes = np.bincount(ballots["column"], ballots["votes"], features).astype(int)
    return _tally(ballots, votes, votes >= max(1, threshold * rounds_held * len(VOTERS)))


def tally_bootstrap(ballots: pd.DataFrame, design: Design) -> Tally:
    """A draw counts for a feature when all filters agree. Each layer keeps its most often chosen."""
    counts = np.bincount(ballots["column"], minlength=design.X.shape[1])
    passed = np.zeros(len(counts), bool)
    for columns in design.columns.values():
        chosen = counts[columns][counts[columns] > 0]
        passed[columns] = counts[columns] >= (np.quantile(chosen, BOOTSTRAP_QUANTILE) if len(chosen) else 1)
    return _tally(ballots, counts, passed)
