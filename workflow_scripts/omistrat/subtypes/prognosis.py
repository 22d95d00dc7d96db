"""Whether subtypes, and the latent dimensions, differ in survival."""

import numpy as np
import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.covariates import CovariateEncoder
from omistrat.survival.across_studies import POOLED, hazard_ratio
from omistrat.survival.cox import CoxRegression
from omistrat.survival.curves import find_quantile_time, kaplan_meier
from omistrat.survival.significance import proportional_hazards

SUBTYPE_HAZARDS = ["subtype", "study", "role", "patients", "events", "hazard_ratio", "ci_low", "ci_high"]
MEDIAN_COLUMNS = ["median_days", "median_ci_low", "median_ci_high", "median_note"]
# A Kaplan-Meier curve is not read past the time at which fewer are at risk (Pocock, Clayton and Altman 2002).
MIN_AT_RISK, MIN_AT_RISK_FRACTION = 5, 0.1


def against_the_rest(subtypes: pd.Series, y: np.ndarray, k: int) -> pd.DataFrame:
    """In one study: each subtype's hazard ratio against its other patients."""
    called = subtypes.to_numpy(float, na_value=np.nan)
    rows = [hazard_ratio(np.where(np.isnan(called), np.nan, called == subtype), y) for subtype in range(1, k + 1)]
    return pd.DataFrame(rows).assign(subtype=range(1, k + 1)).reindex(columns=SUBTYPE_HAZARDS)


def outlook(subtypes: pd.Series, y: np.ndarray) -> pd.DataFrame:
    """Of each subtype's patients with follow-up: their median survival, and hazard ratio against the rest."""
    rows = []
    for subtype in np.unique(subtypes):
        own = (subtypes == subtype).to_numpy()
        counts = {"subtype": subtype, "patients": own.sum(), "events": y["event"][own].sum()}
        rows.append(hazard_ratio(own.astype(float), y) | counts | _estimate_median(y[own]))
    columns = ["subtype", "patients", "events", "median_days", "hazard_ratio", "ci_low", "ci_high"]
    return pd.DataFrame(rows, columns=[*columns, *MEDIAN_COLUMNS[1:]])


def _estimate_median(y: np.ndarray) -> dict[str, object]:
    """Return `MEDIAN_COLUMNS`, with Brookmeyer and Crowley's interval. A note says why a median is missing."""
    curve = kaplan_meier(y)
    median, low, high = (find_quantile_time(curve, 0.5, column) for column in ("survival", "low", "high"))
    at_risk, note = (y["time"] >= median).sum(), ""
    if np.isnan(median):
        note = "not reached"
    elif at_risk < max(MIN_AT_RISK, MIN_AT_RISK_FRACTION * len(y)):
        median = high = np.nan
        note = f"not estimable: {at_risk} of {len(y)} still at risk where the curve crosses 0.5"
    return dict(zip(MEDIAN_COLUMNS, (median, low, high, note), strict=True))


def hazards_by_study(subtypes: pd.Series, clinical: Clinical) -> pd.DataFrame:
    """The same in each of the pooled studies."""
    known, tables = clinical.select(subtypes.index), []
    for study in () if known.study is None else known.study.unique():
        own = (known.followed & (known.study == study)).to_numpy()
        tables.append(against_the_rest(subtypes[own], known.y(own), subtypes.max()).assign(study=study, role=POOLED))
    return pd.concat(tables or [pd.DataFrame(columns=SUBTYPE_HAZARDS)], ignore_index=True)


def hazard_ratios(y: np.ndarray, subtypes: np.ndarray, axes: np.ndarray, covariates: pd.DataFrame) -> pd.DataFrame:
    """Cox models of the subtypes against the first, alone and adjusted, and of the standardised latent axes."""
    others = np.unique(subtypes)[1:]
    indicators = pd.DataFrame(
        subtypes[:, None] == others, columns=[f"subtype {subtype}" for subtype in others], dtype=float
    )
    latent = pd.DataFrame(axes / np.maximum(axes.std(axis=0), 1e-12)).rename(columns=lambda axis: f"latent {axis + 1}")
    encoder = CovariateEncoder.fit(covariates).add_substages(covariates, y)
    adjustment = encoder.transform(covariates)
    models = {"subtypes": (indicators, adjustment[:, :0]), "latent": (latent, adjustment[:, :0])}
    if 0 < adjustment.shape[1] < len(y) - len(others):
        models["subtypes, adjusted"] = (indicators, adjustment)
    tables = []
    for name, (terms, adjusted_for) in sorted(models.items(), key=lambda item: item[0] == "latent"):
        design = np.hstack([terms, adjusted_for])
        penalty = np.append(np.zeros(terms.shape[1]), encoder.substage_penalties[: adjusted_for.shape[1]])
        model = CoxRegression(penalty).fit(design, y)
        table = model.summary()[: terms.shape[1]].drop(columns="z")
        table["schoenfeld_p"] = (
            proportional_hazards(model, design, y).p if y["event"].sum() > 1 and design.size else np.nan
        )
        table["note"] = np.where(table["p"].isna(), "not estimable: too few events", "")
        tables.append(pd.concat([pd.DataFrame({"model": name, "term": terms.columns}), table], axis=1))
    return pd.concat(tables, ignore_index=True)
