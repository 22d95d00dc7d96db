"""The survival half's stages, each over all outer splits or one job's share of them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.covariates import CovariateEncoder
from omistrat.data.tables import stack_tables
from omistrat.panels.comparators import random_risks
from omistrat.panels.design import Design, Designs
from omistrat.panels.markers import stand_ins
from omistrat.panels.recipe import Fit, RiskModels, fit_models, panel_by_summary
from omistrat.panels.splits import Split
from omistrat.panels.voting import Round, cast_ballots, rounds
from omistrat.runtime.parallel import Workers
from omistrat.runtime.seeds import generator
from omistrat.settings import Selection, Voting
from omistrat.survival.outcome import strata_of

BALLOT = {"split": int, "scheme": "string", "round": int, "column": np.int32, "votes": np.uint8, "merit": np.float32}

BallotBox = Callable[[Split, str], pd.DataFrame]
"""Gives a split's ballots under a voting scheme."""


def vote(
    designs: Designs, splits: Sequence[Split], schemes: Sequence[str], settings: Voting, seed: int, workers: Workers
) -> pd.DataFrame:
    tasks = [(split, held) for split in splits for scheme in schemes for held in rounds(settings, scheme)]
    tasks = list(workers.share(tasks))

    def with_training_data() -> Iterator[tuple[Split, Round, Design, np.ndarray]]:
        built_for = None
        for split, held in tasks:
            if split is not built_for:
                built_for, (design, y) = split, designs.training(split)
            yield split, held, design, y

    def cast(task: tuple[Split, Round, Design, np.ndarray]) -> pd.DataFrame:
        split, held, design, y = task
        return cast_ballots(design, y, held, settings, split.seed(seed)).assign(split=split.index)

    ballots = list(workers.map(cast, with_training_data(), "voting rounds", len(tasks)))
    return pd.concat(ballots or [pd.DataFrame(columns=list(BALLOT))], ignore_index=True).astype(BALLOT)


def ballot_box(ballots: pd.DataFrame) -> BallotBox:
    return lambda split, scheme: ballots[(ballots["split"] == split.index) & (ballots["scheme"] == scheme)]


class FoldResults(NamedTuple):
    picks: pd.DataFrame
    """Each fold's panel: `layer`, `row` and `coefficient`."""
    risks: pd.DataFrame
    """A row for each fold and model, with arrays of `patient` and `risk`, and the parts of its fusion."""
    sizes: pd.DataFrame
    """The same arrays for the panel cut to each `max_size`."""
    rivals: pd.DataFrame
    """For each fold: the `training` patients with their `inner` panel scores, and the risks of `random` panels.

    `risk` is the panel's, and `combined_risk` that of `clinical+panel`.
    """
    shuffled_picks: pd.DataFrame
    """The first repeat's panels where the outcomes are shuffled."""


def score_folds(
    designs: Designs,
    folds: Sequence[Split],
    ballots: BallotBox,
    voting: Voting,
    selection: Selection,
    seed: int,
    workers: Workers,
) -> FoldResults:
    """Fits every model inside each outer fold, and scores its held-out patients."""

    def fit_and_score(split: Split) -> FoldResults:
        design, y = designs.training(split)
        fit = fit_models(design, y, lambda: ballots(split, "cv"), voting, selection, split.seed(seed))
        shuffled = np.empty(0, int)
        if split.repeat == 1 and selection.method == "summary":  # voting twice would cost too much
            outcomes = _shuffled_outcomes(designs.clinical, seed)[split.train]
            without_covariates = replace(design, covariates=design.covariates[:, :0])
            shuffled = panel_by_summary(without_covariates, outcomes, voting, selection, split.seed(seed))
        return _score(designs, split, design, fit, shuffled, split.seed(seed))

    results = list(workers.map(fit_and_score, workers.share(folds), "outer folds"))
    return FoldResults(*(stack_tables(getattr(result, part) for result in results) for part in FoldResults._fields))


def _shuffled_outcomes(clinical: Clinical, seed: int) -> np.ndarray:
    """One shuffle for all folds, so that they share as much noise as with the true outcomes. It scores no one."""
    y, followed = clinical.y(), clinical.followed.to_numpy()
    rng = generator(seed, "shuffled outcomes")
    for rows in (rows[followed[rows]] for rows in strata_of(y)):
        shuffled = rng.permutation(y[rows])
        y["time"][rows], y["event"][rows] = shuffled["time"], shuffled["event"]
    return y


def _score(designs: Designs, split: Split, training: Design, fit: Fit, shuffled: np.ndarray, seed: int) -> FoldResults:
    key, test, models = {"repeat": split.repeat, "fold": split.fold}, designs.test(split), fit.models
    held_out = key | {"patient": np.flatnonzero(split.test)}
    features, y = designs.features(split).assign(**key), designs.clinical.y(split.train)
    picks = features.iloc[models.panel.columns].assign(coefficient=models.panel.coef)
    by_model = models.risks(test)
    risks = [held_out | {"model": name, "risk": risk} | vars(models.fusions[name]) for name, risk in by_model.items()]
    sizes = [
        held_out | {"max_size": size, "size": len(scorer.columns), "risk": scorer.score(test.X)}
        for size, scorer in fit.choice.by_size.items()
    ]
    rivals = held_out | {"training": np.flatnonzero(split.train), "inner": fit.inner_panel}
    rivals |= {
        "risk": models.panel.score(test.X),
        "random": random_risks(training, y, test, models.panel, seed).ravel(),
    }
    if designs.clinical.covariates.shape[1]:
        rivals["combined_risk"] = by_model.get("clinical+panel", by_model["panel"])
    return FoldResults(picks, pd.DataFrame(risks), pd.DataFrame(sizes), pd.DataFrame([rivals]), features.iloc[shuffled])


class FinalFit(NamedTuple):
    candidates: pd.DataFrame
    """From best to worst: `layer`, `row`, `votes`, `share`, `passed`, and for the panel's a `coefficient`.

    The index is the column of the design. A candidate may name the marker that it `stands_in_for`, by that index.
    """
    models: RiskModels
    encoder: CovariateEncoder


def fit_final(
    designs: Designs, everyone: Split, ballots: BallotBox, voting: Voting, selection: Selection, seed: int
) -> FinalFit:
    """On all patients with follow-up."""
    design, y = designs.training(everyone)
    fit = fit_models(design, y, lambda: ballots(everyone, "cv"), voting, selection, everyone.seed(seed))
    tally, panel, weight = fit.choice.tally, fit.models.panel, fit.models.fusions["panel"].score_weights
    share = tally.votes / fit.choice.possible_votes
    candidates = designs.features(everyone).assign(votes=tally.votes, share=share, passed=tally.passed)
    candidates["coefficient"] = pd.Series(panel.coef * weight, panel.columns)
    candidates = candidates.join(stand_ins(design, panel.columns))
    return FinalFit(candidates.iloc[tally.order], fit.models, designs.encoder(everyone))
