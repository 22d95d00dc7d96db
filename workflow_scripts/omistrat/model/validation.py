"""A saved model's performance in a new cohort with known outcomes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.errors import UserError
from omistrat.panels import absolute_risk
from omistrat.panels.claims import get_variance_inflation
from omistrat.panels.evaluation import time_dependent
from omistrat.panels.horizons import align_to_horizons, choose_horizons, snap_to_tied_times
from omistrat.panels.predictor import RiskPredictor
from omistrat.panels.recipe import MODELS
from omistrat.panels.verdicts import Conditions, judge_models
from omistrat.survival.bootstrap import bootstrap_weights
from omistrat.survival.cox import CoxRegression
from omistrat.survival.curves import Z_95, curves_by_group
from omistrat.survival.significance import log_rank_p

SLOPE = ["calibration_slope", "slope_ci_low", "slope_ci_high"]


class Scored(NamedTuple):
    performance: pd.DataFrame
    within_batches: pd.DataFrame
    risk_groups: pd.DataFrame
    auc: pd.DataFrame
    calibration: pd.DataFrame
    decision_curves: pd.DataFrame
    patients: int
    events: int
    notes: pd.DataFrame
    """How many `patients` have each `note`, and how many of them were `scored`."""


def risks_by_model(calls: pd.DataFrame) -> pd.DataFrame:
    """Of the models that scored anyone."""
    risks = calls.filter(regex="^risk").dropna(axis=1, how="all")
    return risks.rename(columns=lambda name: name.partition("_")[2] or "panel").filter(MODELS)


def _scored(calls: pd.DataFrame, clinical: Clinical) -> pd.Series:
    return clinical.select(calls.index).followed & risks_by_model(calls).notna().all(axis=1)


def can_be_scored(calls: pd.DataFrame, clinical: Clinical) -> bool:
    events = clinical.outcome["event"].reindex(calls.index)[_scored(calls, clinical)].sum()
    return bool(events >= 2 and not risks_by_model(calls).empty)


def subtype_curves(calls: pd.DataFrame, clinical: Clinical) -> pd.DataFrame:
    clinical = clinical.select(calls.index)
    called = clinical.followed & calls["subtype"].notna()
    y, subtypes = clinical.y(called), calls["subtype"][called].to_numpy(int)
    if not y["event"].any():
        return pd.DataFrame(columns=["group"])
    return curves_by_group(y, subtypes).assign(logrank_p=log_rank_p(y, subtypes))


def score_calls(
    calls: pd.DataFrame,
    clinical: Clinical,
    model: RiskPredictor,
    covariates: pd.DataFrame | None,
    horizons: Sequence[float],
    is_standardised: bool,
    seed: int = 1,
) -> Scored:
    """All models are scored on the same patients: those with follow-up and every risk.

    `covariates` are those that the calls were made from. Z-scoring erases the study's case mix and the scale of its
    risks, so with `is_standardised` there is no calibration, risk group or net benefit.
    """
    if not can_be_scored(calls, clinical):
        raise UserError("No validation report: it needs risks for patients with follow-up, two or more with the event.")
    risks, scored, clinical = risks_by_model(calls), _scored(calls, clinical), clinical.select(calls.index)
    y = clinical.y(scored)
    predictions = risks[scored].reset_index(drop=True).rename_axis("patient").reset_index()
    predictions = predictions.melt("patient", var_name="model", value_name="risk").assign(repeat=1, fold=1)
    complete = np.ones(len(y), bool)
    if covariates is not None:
        complete = model.encoder.usable(covariates.reindex(calls.index)[scored]).all(axis=1).to_numpy()
    conditions = replace(Conditions.from_clinical(clinical.select(calls.index[scored])), has_every_covariate=complete)
    performance, within_batches, _ = judge_models(
        predictions, y, bootstrap_weights(y, seed), conditions, refitted=False
    )
    inflation = get_variance_inflation(y, refitted=False)
    slopes = [_estimate_slope(risks.loc[scored, [name]], y, inflation) for name in performance["model"]]
    is_on_training_scale = (performance["model"] == "clinical") | (not is_standardised)
    performance[SLOPE] = pd.DataFrame(slopes).where(is_on_training_scale, axis=0).to_numpy()

    fusions = {(1, 1, name): fusion for name, fusion in model.models.fusions.items()}
    days = snap_to_tied_times(y, choose_horizons(y, horizons))
    aligned_y = align_to_horizons(y, days)
    over_time, auc = time_dependent(predictions, aligned_y, fusions, days)
    survival = absolute_risk.predicted_survival(predictions, fusions, days)
    absolute = {
        "risk_groups": absolute_risk.risk_groups(predictions, y, fusions, inflation),
        "calibration": absolute_risk.calibration(survival, aligned_y, inflation),
        "decision_curves": absolute_risk.decision_curves(survival, aligned_y),
    }
    return Scored(
        **{name: table[:0] if is_standardised else table for name, table in absolute.items()},
        performance=performance.drop(columns="folds").merge(over_time[["model", "schoenfeld_p"]]),
        within_batches=within_batches,
        auc=auc,
        patients=len(y),
        events=int(y["event"].sum()),
        notes=_count_notes(calls["note"], clinical.followed, scored),
    )


def _estimate_slope(risk: pd.DataFrame, y: np.ndarray, variance_inflation: float) -> np.ndarray:
    """Return the calibration slope and its 95% confidence interval; NaN where it has no finite estimate."""
    fit = CoxRegression().fit(risk, y)
    error = fit.standard_errors()[0] * variance_inflation**0.5
    return np.where(fit.summary()["p"].isna(), np.nan, fit.coef_[0] + np.array([0, -Z_95, Z_95]) * error)


def _count_notes(notes: pd.Series, followed: pd.Series, scored: pd.Series) -> pd.DataFrame:
    each = notes.where(followed, notes + "; no follow-up").str.split("; ").explode().loc[lambda note: note != ""]
    counts = scored[each.index].groupby(each.to_numpy()).agg(patients="size", scored="sum")
    return counts.sort_values("patients", ascending=False, kind="stable").rename_axis("note").reset_index()
