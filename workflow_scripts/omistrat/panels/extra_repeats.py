"""Further repeats of the outer folds, drawn only while `adds` could depend on the seed."""

from collections.abc import Callable, Sequence

import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.tables import stack_tables
from omistrat.panels.design import Designs
from omistrat.panels.performance import explode_risks, with_covariates_recorded
from omistrat.panels.splits import Split, draw_folds, make_splits
from omistrat.panels.stages import FoldResults, score_folds
from omistrat.panels.verdicts import Conditions, estimate_seed_sd, judge_models
from omistrat.runtime.parallel import Workers
from omistrat.settings import Selection, Voting
from omistrat.survival.bootstrap import bootstrap_weights

SETTLED_Z = 2.0  # SDs between seeds, past which further repeats are unlikely to change a verdict


def add_repeats_until_settled(
    results: FoldResults,
    folds: pd.DataFrame,
    clinical: Clinical,
    build_designs: Callable[[Sequence[Split]], Designs],
    fold_count: int,
    max_repeats: int,
    voting: Voting,
    selection: Selection,
    seed: int,
    workers: Workers,
) -> tuple[FoldResults, pd.DataFrame]:
    """Return `results` and the drawn `folds` with the further repeats, as a larger `repeats` would have given them.

    PRISM's voting costs too much to extend.
    """
    if selection.method == "votes" or folds.shape[1] >= max_repeats or not clinical.covariates.shape[1]:
        return results, folds
    y, conditions = clinical.y(), Conditions.from_clinical(clinical).drop_unassociated_batches()
    weights = bootstrap_weights(y, seed)
    while (repeat_count := folds.shape[1]) < max_repeats:
        predictions = with_covariates_recorded(explode_risks(results.risks), clinical)
        predictions = predictions[predictions["model"].str.startswith("clinical")]
        if predictions.empty:  # no covariate varies
            break
        margins = judge_models(predictions, y, weights, conditions).margins
        if not (margins.abs() <= SETTLED_Z * estimate_seed_sd(repeat_count, are_folds_drawn=True)).any():
            break
        folds = draw_folds(clinical, fold_count, min(max(2 * repeat_count, 3), max_repeats), seed)
        final, *outer = make_splits(folds, clinical)
        splits = [split for split in outer if split.repeat > repeat_count]
        added = score_folds(build_designs([final, *splits]), splits, _get_no_ballots, voting, selection, seed, workers)
        results = FoldResults(*map(stack_tables, zip(results, added, strict=True)))
    return results, folds


def _get_no_ballots(split: Split, scheme: str) -> pd.DataFrame:
    raise AssertionError(f"split {split.index} asked for ballots of scheme {scheme!r}, which only voting needs")
