"""The tables that say how the outer folds' models did."""

from collections.abc import Sequence
from dataclasses import fields
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.panels import absolute_risk, evaluation
from omistrat.panels.claims import get_variance_inflation
from omistrat.panels.fusion import Fusion
from omistrat.panels.horizons import align_to_horizons, choose_horizons, snap_to_tied_times
from omistrat.panels.stages import FoldResults
from omistrat.panels.verdicts import Conditions, judge_models
from omistrat.survival.bootstrap import bootstrap_weights

KEYS = ["repeat", "fold", "model"]


class Performance(NamedTuple):
    """Each is named as its file."""

    predictions: pd.DataFrame
    performance: pd.DataFrame
    within_batches: pd.DataFrame
    auc: pd.DataFrame
    calibration: pd.DataFrame
    decision_curves: pd.DataFrame
    risk_groups: pd.DataFrame
    size_curve: pd.DataFrame
    overlap: pd.DataFrame


def explode_risks(risks: pd.DataFrame) -> pd.DataFrame:
    """Return the `risks` of `FoldResults` with a row for each patient, repeat and model."""
    scores = risks[["patient", *KEYS, "risk"]].explode(["patient", "risk"], ignore_index=True).astype({"patient": int})
    # Score the risks as they are written, so that anyone can reproduce the figures from the table.
    return scores.assign(risk=scores["risk"].map("{:.8g}".format).astype(float))


def measure_performance(
    results: FoldResults,
    clinical: Clinical,
    folds: pd.DataFrame,
    conditions: Conditions,
    seed_sd: float,
    horizons: Sequence[float],
    seed: int,
) -> Performance:
    y, risks = clinical.y(), results.risks
    scores, weights = explode_risks(risks), bootstrap_weights(y, seed)
    fusions = {tuple(fit[KEYS]): Fusion(*(fit[part.name] for part in fields(Fusion))) for _, fit in risks.iterrows()}
    days = snap_to_tied_times(y[clinical.followed], choose_horizons(y[clinical.followed], horizons))
    aligned_y, inflation = align_to_horizons(y, days), get_variance_inflation(y[clinical.followed], refitted=True)

    judged = with_covariates_recorded(scores, clinical)
    concordance, within_batches, _ = judge_models(judged, y, weights, conditions, seed_sd)
    over_time, auc = evaluation.time_dependent(judged, aligned_y, fusions, days)
    notes, survival = concordance["note"], absolute_risk.predicted_survival(scores, fusions, days)
    if untrained := folds.nunique().sum() - len(risks.groupby(["repeat", "fold"])):
        notes = (notes + f"; {untrained} left out for too few training events").str.removeprefix("; ")
    return Performance(
        predictions=scores.assign(patient=clinical.patients[scores["patient"]]),
        performance=concordance.drop(columns="note").merge(over_time).assign(note=notes, repeats=folds.shape[1]),
        within_batches=within_batches,
        auc=auc,
        calibration=absolute_risk.calibration(survival, aligned_y, inflation),
        decision_curves=absolute_risk.decision_curves(survival, aligned_y),
        risk_groups=absolute_risk.risk_groups(scores, y, fusions, inflation),
        size_curve=evaluation.score_cells(results.sizes, ["max_size"], y, weights),
        overlap=pd.DataFrame([_overlap("true", results.picks), _overlap("shuffled", results.shuffled_picks)]),
    )


def with_covariates_recorded(predictions: pd.DataFrame, clinical: Clinical) -> pd.DataFrame:
    """Without the clinical models of a study that records no covariate. Any panel would seem to add to those."""
    if clinical.study is None:
        return predictions
    recorded = clinical.covariates.notna().any(axis=1).groupby(clinical.study).transform("any").to_numpy()
    return predictions[recorded[predictions["patient"]] | ~predictions["model"].str.contains("clinical")]


def _overlap(outcomes: str, picks: pd.DataFrame) -> dict[str, object]:
    """The mean Jaccard index between two folds of one repeat."""
    indices = []
    for _, repeat in picks.groupby("repeat") if len(picks) else ():
        panels = [set(zip(panel["layer"], panel["row"], strict=True)) for _, panel in repeat.groupby("fold")]
        indices += [len(one & other) / len(one | other) for one, other in combinations(panels, 2)]
    return {"outcomes": outcomes, "jaccard": np.mean(indices) if indices else np.nan, "pairs": len(indices)}
