"""Judging risk groups and predicted survival, out of fold or in a new cohort.

Predictions have `repeat`, `fold`, `patient` (a row of y), `model` and `risk`.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from omistrat.panels.fusion import RISK_GROUPS, Fusion
from omistrat.survival.curves import curves_by_group, kaplan_meier
from omistrat.survival.decision import net_benefit
from omistrat.survival.significance import correct_p_for_inflation, log_rank_p

CALIBRATION_GROUPS = 4
THRESHOLDS = np.arange(1, 91) / 100

Fusions = Mapping[tuple[int, int, str], Fusion]
"""By repeat, fold and model."""


def _quantile_groups(values: pd.Series, count: int) -> np.ndarray:
    return np.minimum((values.rank() - 0.5) / len(values) * count, count - 1).to_numpy().astype(int)


def _by_fold(risks: pd.DataFrame, fusions: Fusions) -> Iterator[tuple[pd.DataFrame, Fusion]]:
    return ((part, fusions[key]) for key, part in risks.groupby(["repeat", "fold", "model"]))


def risk_groups(predictions: pd.DataFrame, y: np.ndarray, fusions: Fusions, variance_inflation: float) -> pd.DataFrame:
    """Kaplan-Meier curves by the cut-offs of each fold's training. A patient takes their median group over repeats.

    `variance_inflation` is from `get_variance_inflation`, and applies to the bands and to the log-rank test.
    """
    tables = []
    for model, risks in predictions.groupby("model", sort=False):
        levels = []
        for part, fusion in _by_fold(risks, fusions):
            cutoffs = fusion.cutoffs if len(fusion.cutoffs) else part["risk"].quantile([1 / 3, 2 / 3])
            levels.append(pd.Series(np.searchsorted(cutoffs, part["risk"]), part["patient"]))
        level = pd.concat(levels).groupby(level=0).median()
        groups, outcome = RISK_GROUPS[1 + np.trunc(level.to_numpy() - 1).astype(int)], y[level.index]
        p = correct_p_for_inflation(log_rank_p(outcome, groups), len(set(groups)) - 1, variance_inflation)
        tables.append(curves_by_group(outcome, groups, variance_inflation).assign(model=model, logrank_p=p))
    return pd.concat(tables)


def predicted_survival(predictions: pd.DataFrame, fusions: Fusions, horizons: np.ndarray) -> pd.DataFrame:
    """By `model`, `time` and `patient`, as the mean over repeats. Nothing where training's follow-up falls short."""
    parts = [
        pd.DataFrame(fusion.survival(part["risk"].to_numpy(), horizons), part["patient"], horizons).assign(model=model)
        for model, risks in predictions.groupby("model", sort=False)
        for part, fusion in _by_fold(risks, fusions)
    ]
    table = pd.concat(parts).reset_index().melt(["model", "patient"], var_name="time", value_name="survival")
    table = table.groupby(["time", "model", "patient"], sort=False, as_index=False)["survival"].mean()
    return table[table["survival"].notna().groupby(table["time"]).transform("all")].astype({"time": float})


def _followed_until(survival: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
    return survival[survival["time"] <= y["time"][survival["patient"]].max(initial=0)]


def calibration(survival: pd.DataFrame, y: np.ndarray, variance_inflation: float) -> pd.DataFrame:
    """Predicted against Kaplan-Meier survival, by quarter of the prediction."""
    rows = []
    for (model, time), part in _followed_until(survival, y).groupby(["model", "time"], sort=False):
        for _, group in part.groupby(_quantile_groups(part["survival"], CALIBRATION_GROUPS)):
            curve = kaplan_meier(y[group["patient"]], variance_inflation)
            observed = curve[curve["time"] <= time].iloc[-1][["survival", "low", "high"]]
            rows.append((model, time, len(group), group["survival"].mean(), *observed))
    return pd.DataFrame(rows, columns=["model", "time", "patients", "predicted", "observed", "ci_low", "ci_high"])


def decision_curves(survival: pd.DataFrame, y: np.ndarray) -> pd.DataFrame:
    """The net benefit of treating those whose risk by the horizon reaches a threshold; and of treating all."""
    rows = []
    for horizon, at_horizon in _followed_until(survival, y).groupby("time"):
        strategies = dict(list(at_horizon.groupby("model", sort=False)))
        strategies["treat all"] = at_horizon.drop_duplicates("patient").assign(survival=0)
        for model, part in strategies.items():
            benefits = net_benefit(y[part["patient"]], 1 - part["survival"].to_numpy(), horizon, THRESHOLDS)
            rows += [(model, horizon, *point) for point in zip(THRESHOLDS, benefits, strict=True)]
    return pd.DataFrame(rows, columns=["model", "horizon", "threshold", "net_benefit"])
