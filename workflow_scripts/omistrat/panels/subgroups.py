"""The panel's out-of-fold risk within subgroups, and whether its effect differs between them."""

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy import special

from omistrat.data.clinical import Clinical
from omistrat.panels.claims import c_interval, fold_parts, get_variance_inflation
from omistrat.survival.bootstrap import bootstrap_weights, mean_concordance
from omistrat.survival.cox import CoxRegression
from omistrat.survival.curves import Z_95

MIN_EVENTS, MOST_LEVELS = 5, 20
SUBTYPE = "discovered subtype"
COLUMNS = ["variable", "level", "patients", "events", "c_index", "ci_low", "ci_high"]
COLUMNS += ["hazard_ratio", "hr_ci_low", "hr_ci_high", "interaction_p", "note"]


def subgroup_table(
    predictions: pd.DataFrame, clinical: Clinical, subtypes: pd.Series | None, seed: int
) -> pd.DataFrame:
    """`predictions` are as in their file. Hazard ratios are for one SD of the risk in all patients."""
    risks = predictions[predictions["model"] == "panel"]
    risks = risks.assign(patient=clinical.patients.get_indexer(risks["patient"]))
    y, weights = clinical.y(), bootstrap_weights(clinical.y(), seed)
    # Folds weigh their panels differently, which says nothing about a patient.
    spread = risks.groupby(["repeat", "fold"])["risk"].transform("std")
    risk = (risks["risk"] / spread.where(spread > 0, np.inf)).groupby(risks["patient"]).mean()
    variables = {name: _levels(values) for name, values in clinical.subgroups.items()}
    if subtypes is not None:
        variables[SUBTYPE] = subtypes.astype(str).reindex(clinical.patients)
    tables = [pd.DataFrame(columns=COLUMNS)]
    for name, levels in variables.items():
        rows, levels = [], levels.iloc[risk.index].fillna("unknown").to_numpy(str)
        for level in sorted(set(levels), key=lambda level: (level == "unknown", level)):
            inside = risk[levels == level] / max(risk.std(), 1e-12)
            row = {"variable": name, "level": level, "patients": len(inside), "events": y["event"][inside.index].sum()}
            rows.append(row | _within(inside, risks, y, weights))
        table = pd.DataFrame(rows)
        tables.append(table.assign(interaction_p=_interaction_p(table[table["level"] != "unknown"])))
    return pd.concat(tables[1:] or tables, ignore_index=True).reindex(columns=COLUMNS)


def _levels(values: pd.Series) -> pd.Series:
    if is_numeric_dtype(values):
        middle = values.median()
        return (values > middle).map({False: f"at most {middle:g}", True: f"over {middle:g}"}).where(values.notna())
    counts = values.value_counts().sort_index().nlargest(MOST_LEVELS)
    common = counts.index[counts >= MIN_EVENTS]  # a smaller level gets no figures, and may be a patient's ID
    return values.where(values.isin(common) | values.isna(), "(others)")


def _within(risk: pd.Series, risks: pd.DataFrame, y: np.ndarray, weights: np.ndarray) -> dict[str, object]:
    unknown = {"log_ratio": np.nan, "error": np.nan}
    if y["event"][risk.index].sum() < MIN_EVENTS:
        return unknown | {"note": f"under {MIN_EVENTS} events"}
    draws = mean_concordance(y, fold_parts(risks[risks["patient"].isin(risk.index)]), weights)
    row = dict(zip(["c_index", "ci_low", "ci_high"], c_interval(draws), strict=True))
    fit = CoxRegression().fit(risk.to_numpy()[:, None], y[risk.index])
    estimate = fit.coef_[0]
    error = fit.standard_errors()[0] * get_variance_inflation(y[risk.index], refitted=True) ** 0.5
    if fit.diverged_[0] or not 0 < error < 10:
        return row | unknown | {"note": "hazard ratio not estimable"}
    low, ratio, high = np.exp(estimate + np.array([-Z_95, 0, Z_95]) * error)
    ratios = {"hazard_ratio": ratio, "hr_ci_low": low, "hr_ci_high": high}
    return row | ratios | {"log_ratio": estimate, "error": error, "note": ""}


def _interaction_p(table: pd.DataFrame) -> float:
    """Wald's test that the log hazard ratios are equal, with a baseline hazard for each subgroup."""
    table = table.dropna(subset="log_ratio")
    if len(table) < 2:
        return np.nan
    precision = table["error"] ** -2
    differences = table["log_ratio"] - np.average(table["log_ratio"], weights=precision)
    return float(special.chdtrc(len(table) - 1, precision @ differences**2))
