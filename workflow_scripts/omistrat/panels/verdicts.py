"""Whether a model predicts the outcome, and whether it adds to the covariates.

Predictions have `repeat`, `fold`, `patient` (a row of y), `model` and `risk`.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.covariates import CovariateEncoder
from omistrat.panels.claims import CONCORDANCE, GAIN, concordance_table
from omistrat.panels.fusion import clinical_risk
from omistrat.runtime.seeds import generator
from omistrat.survival.curves import Z_95
from omistrat.survival.outcome import stratified
from omistrat.survival.significance import compute_association_p

Z_POWER, LEAST_GAIN = 0.8416, 0.03  # for 80% power
BATCH_ALPHA = 0.05
COMPLETE_GAIN = [f"complete_{column}" for column in GAIN]

# The SD between seeds of a gain's lower confidence limit, in standard errors of the gain. The first two are for one
# repeat, of drawn and of fixed folds, as `python -m benchmarks.seeds` measures them. The third is the Monte Carlo
# error of a 2.5% quantile of 1,000 resamples.
DRAWN_FOLDS_SEED_SD, FIXED_FOLDS_SEED_SD, BOOTSTRAP_SEED_SD = 0.44, 0.2, 0.085
BORDERLINE_Z = 1.28  # within this many such SDs of zero, a tenth of seeds or more would give the other verdict


def estimate_seed_sd(repeat_count: int, are_folds_drawn: bool) -> float:
    """Return the SD between seeds of a gain's lower confidence limit, in standard errors of the gain."""
    one_repeat = DRAWN_FOLDS_SEED_SD if are_folds_drawn else FIXED_FOLDS_SEED_SD
    return float(np.hypot(one_repeat / np.sqrt(repeat_count), BOOTSTRAP_SEED_SD))


@dataclass(frozen=True)
class Conditions:
    """The further comparisons in which a claim must hold."""

    has_every_covariate: np.ndarray
    """By patient. Omics can stand in for a stage that is missing, so a gain must also show in these patients."""
    batch_codes: dict[str, np.ndarray]
    """By patient, for each declared or derived batch."""
    outcome_p: dict[str, float]
    """Each batch's association with the outcome. Under `BATCH_ALPHA`, a claim must also hold within its levels."""

    @classmethod
    def from_clinical(cls, clinical: Clinical) -> Conditions:
        """A batch is tested both alone and beside the covariates, and takes the smaller p-value."""
        batch_codes = {name: batch.factorize()[0] for name, batch in clinical.all_batches.items()}
        has_follow_up, outcome_p = clinical.followed.to_numpy(), {}
        if batch_codes:
            y, covariates = clinical.y(has_follow_up), clinical.covariates_with_substages[has_follow_up]
            design = CovariateEncoder.fit_to_outcome(covariates, y).transform(covariates)
            offsets = np.zeros(len(y)), clinical_risk(design, y)
            for name, codes in batch_codes.items():
                rng = generator(0, "batch association")  # the same for every seed, which so cannot change the test
                outcome_p[name] = min(compute_association_p(y, codes[has_follow_up], each, rng) for each in offsets)
        return cls(clinical.has_every_covariate, batch_codes, outcome_p)

    def drop_unassociated_batches(self) -> Conditions:
        associated = {name: codes for name, codes in self.batch_codes.items() if self.outcome_p[name] < BATCH_ALPHA}
        return Conditions(self.has_every_covariate, associated, self.outcome_p)


class Verdicts(NamedTuple):
    performance: pd.DataFrame
    within_batches: pd.DataFrame
    margins: pd.Series
    """For each model with a gain: its lowest lower confidence limit over all conditions, in standard errors."""


def judge_models(
    predictions: pd.DataFrame,
    y: np.ndarray,
    weights: np.ndarray,
    conditions: Conditions,
    seed_sd: float = BOOTSTRAP_SEED_SD,
    refitted: bool = True,
) -> Verdicts:
    """Return each model's C-index and gain, with `predicts`, `adds`, `is_borderline` and `events_needed`.

    `weights` are from `bootstrap_weights`, and `seed_sd` from `estimate_seed_sd`.
    """
    table, scored = concordance_table(predictions, y, weights, refitted), predictions["patient"].unique()
    has_gain, comparisons = table["model"].str.startswith("clinical+"), [table[CONCORDANCE]]
    table[COMPLETE_GAIN] = np.nan
    if has_gain.any() and not conditions.has_every_covariate[scored].all():
        comparisons.append(concordance_table(predictions, y, weights * conditions.has_every_covariate, refitted))
        table[COMPLETE_GAIN] = comparisons[-1][GAIN].where(has_gain, axis=0).to_numpy()

    predicts, by_batch = table["ci_low"] > 0.5, []
    for name, codes in conditions.batch_codes.items():
        # One fold holds few pairs of one batch, so a repeat's folds are joined.
        within = concordance_table(
            predictions.assign(fold=1), stratified(y, codes), weights, refitted, has_small_strata=True
        )
        is_associated = conditions.outcome_p[name] < BATCH_ALPHA
        by_batch.append(within.assign(batch=name, outcome_p=conditions.outcome_p[name], is_required=is_associated))
        if is_associated:
            comparisons.append(within)
            predicts &= within["ci_low"] > 0.5

    gains, lower_limits = (pd.concat([each[column] for each in comparisons], axis=1) for column in GAIN[:2])
    standard_errors = ((gains - lower_limits.to_numpy()) / Z_95).clip(1e-9)
    # A model that orders all patients as the covariates do has a gain of exactly 0, under every seed.
    margins = (lower_limits / standard_errors.to_numpy()).where(gains.to_numpy() != 0, -np.inf)
    margins = margins.min(axis=1, skipna=False).where(has_gain)
    table["adds"] = margins > BORDERLINE_Z * seed_sd
    # Errors fall with the root of the events, and the weakest comparison decides.
    needed_ratios = ((Z_95 + Z_POWER) * standard_errors / gains.clip(LEAST_GAIN)) ** 2
    ratio = needed_ratios.max(axis=1, skipna=False)
    events_needed = np.ceil(y["event"][scored].sum() * ratio / 10) * 10
    table["events_needed"] = events_needed.where(has_gain & ~table["adds"] & (ratio > 1))
    table["is_borderline"], table["predicts"] = margins.abs() <= BORDERLINE_Z * seed_sd, predicts

    columns = ["batch", *CONCORDANCE, "outcome_p", "is_required"]
    within_batches = pd.concat(by_batch or [table[:0]], ignore_index=True).reindex(columns=columns)
    return Verdicts(table, within_batches, margins[has_gain])
