"""The final panel's markers, one by one. These figures use the patients who chose the panel, so they flatter it."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import stats

from omistrat.data.clinical import Clinical
from omistrat.data.covariates import CovariateEncoder
from omistrat.data.matrix import Matrix
from omistrat.data.moments import feature_fingerprints
from omistrat.data.mutations import other_burden
from omistrat.panels.design import Design
from omistrat.panels.marker_contrasts import COPY_NUMBER_STATES, Contrast
from omistrat.survival.cox import CoxRegression
from omistrat.survival.curves import curves_by_group
from omistrat.survival.multiple_testing import benjamini_hochberg
from omistrat.survival.significance import log_rank_p

STANDS_IN = 0.7
HAZARD_COLUMNS = ["hazard_ratio", "hr_ci_low", "hr_ci_high", "adjusted_hazard_ratio", "note"]
CARRIER_COLUMNS = ["carriers", "unaltered", "gains", "losses", "gain_hazard_ratio", "loss_hazard_ratio"]


def identical_rows(matrix: Matrix, rows: np.ndarray, patients: np.ndarray) -> list[np.ndarray]:
    """For each row, all rows with the same values in these patients."""
    fingerprints = pd.Series(feature_fingerprints(matrix, [patients])[0])
    groups = fingerprints.groupby(fingerprints).indices
    return [groups[fingerprint] for fingerprint in fingerprints.to_numpy()[rows]]


def stability(panel: pd.DataFrame, fold_panels: pd.DataFrame) -> np.ndarray:
    """The share of outer folds that chose each marker."""
    counts = fold_panels.value_counts(["layer", "row"])
    counts = counts.reindex(pd.MultiIndex.from_frame(panel[["layer", "row"]]), fill_value=0)
    return counts.to_numpy() / len(fold_panels.groupby(["repeat", "fold"]))


def stand_ins(design: Design, panel: np.ndarray) -> pd.DataFrame:
    """By column, for features that correlate well with a marker: which it `stands_in_for`, and the `correlation`."""
    X, markers = design.X, design.X[:, panel] - design.X[:, panel].mean(axis=0)
    spreads = np.sqrt(np.maximum(np.einsum("ij,ij->j", X, X) - len(X) * X.mean(axis=0) ** 2, 1e-6))
    correlations = pd.DataFrame(X.T @ markers / spreads[:, None] / spreads[panel], columns=panel).drop(panel)
    correlations = correlations[(correlations.abs() >= STANDS_IN).any(axis=1)]
    nearest = correlations.abs().to_numpy().argmax(axis=1)
    found = {"stands_in_for": panel[nearest], "correlation": correlations.to_numpy()[np.arange(len(nearest)), nearest]}
    return pd.DataFrame(found, correlations.index)


def describe_markers(
    values: np.ndarray, contrasts: Sequence[Contrast | None], clinical: Clinical, burdens: Mapping[int, np.ndarray]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each marker's hazard ratios and test against age; and the survival curves by age, where that is known.

    `burdens` has the patients' mutation burden for each column that is a mutated gene.
    """
    spread = np.nanstd(values, axis=0)
    X, y = np.nan_to_num((values - np.nanmean(values, axis=0)) / np.where(spread > 0, spread, 1)), clinical.y()
    encoder = CovariateEncoder.fit_to_outcome(clinical.covariates_with_substages, y)
    covariates, penalties, fits = encoder.transform(clinical.covariates_with_substages), encoder.substage_penalties, []
    for index, contrast in enumerate(contrasts):
        if contrast is None:
            fits.append(_hazards(X[:, index], covariates, penalties, y))
        elif index in burdens:
            others = other_burden(values[:, index][None], burdens[index])[0]
            fits.append(_compare_carriers(contrast, np.column_stack([covariates, others]), np.append(penalties, 0), y))
        else:
            fits.append(_compare_carriers(contrast, covariates, penalties, y))
    hazards = pd.DataFrame(fits).reindex(columns=[*HAZARD_COLUMNS, *CARRIER_COLUMNS])
    if (age := clinical.find_age()) is None or age.nunique() <= 2:
        return hazards, pd.DataFrame(columns=["group"])
    tests, curves = _age_check(X, age.to_numpy(), y)
    return hazards.join(tests), curves


def _compare_carriers(
    contrast: Contrast, covariates: np.ndarray, penalties: np.ndarray, y: np.ndarray
) -> dict[str, object]:
    """Return the counts by state, and each direction's hazard ratios against the unaltered patients alone."""
    by_direction = {
        direction: _hazards(contrast.get_indicator(direction), covariates, penalties, y)
        for direction in filter(contrast.is_estimable, (1, -1))
    }
    row = by_direction.get(contrast.main_direction, {"note": "too few carriers or unaltered patients to compare"})
    row = row | {"carriers": contrast.count(contrast.main_direction), "unaltered": contrast.count(0)}
    if contrast.names == COPY_NUMBER_STATES:
        row |= {"gains": contrast.count(1), "losses": contrast.count(-1)}
        row |= {f"{contrast.names[1 + sign]}_hazard_ratio": fit["hazard_ratio"] for sign, fit in by_direction.items()}
    return row


def _hazards(marker: np.ndarray, covariates: np.ndarray, penalties: np.ndarray, y: np.ndarray) -> dict[str, object]:
    """Hazard ratios for one unit of the marker, alone and adjusted for the covariates, in the patients who have it."""
    is_measured = ~np.isnan(marker)
    varies = np.ptp(covariates[is_measured], axis=0) > 0
    marker, covariates, y = marker[is_measured], covariates[is_measured][:, varies], y[is_measured]
    alone = CoxRegression().fit(marker[:, None], y).summary().iloc[0]
    ratios = {"hazard ratio": alone["hazard_ratio"]}
    if covariates.shape[1] >= len(y):
        ratios["adjusted hazard ratio"] = np.nan
    elif covariates.shape[1]:
        adjusted = CoxRegression(np.append(0, penalties[varies])).fit(np.column_stack([marker, covariates]), y)
        ratios["adjusted hazard ratio"] = adjusted.summary()["hazard_ratio"][0]
    unestimable = " and ".join(name for name, ratio in ratios.items() if np.isnan(ratio))
    return {
        "hazard_ratio": alone["hazard_ratio"],
        "hr_ci_low": alone["ci_low"],
        "hr_ci_high": alone["ci_high"],
        "adjusted_hazard_ratio": ratios.get("adjusted hazard ratio", np.nan),
        "note": unestimable and f"{unestimable} not estimable: the fit has no finite maximum",
    }


def split_by_marker(values: np.ndarray, contrast: Contrast | None, y: np.ndarray) -> pd.DataFrame:
    """Return Kaplan-Meier curves by state, or else above and below the median, whose patients join the smaller side."""
    is_shown = ~np.isnan(values)
    if contrast is None:
        above, below = (values[is_shown] * sign > np.median(values[is_shown]) * sign for sign in (1, -1))
        groups = np.where(above if above.sum() >= below.sum() else ~below, "high", "low")
    else:
        directions = [0, contrast.main_direction, *filter(contrast.is_estimable, (1, -1))]
        is_shown = np.isin(contrast.directions, directions)
        groups = np.array(contrast.names)[1 + contrast.directions[is_shown].astype(int)]
    return curves_by_group(y[is_shown], groups).assign(logrank_p=log_rank_p(y[is_shown], groups))


def _age_check(X: np.ndarray, age: np.ndarray, y: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """PRISM's check for confounding: each marker (Kruskal-Wallis) and survival across the thirds of age."""
    known = ~np.isnan(age)
    X, age, y = X[known], age[known], y[known]
    thirds = np.searchsorted(np.quantile(age, [1 / 3, 2 / 3]), age)
    testable = len(np.unique(thirds)) > 1
    p = np.array(
        [
            stats.kruskal(*(x[thirds == t] for t in np.unique(thirds))).pvalue if testable and np.ptp(x) else np.nan
            for x in X.T
        ]
    )
    names = pd.Series(age).groupby(thirds).transform(lambda ages: f"{ages.min():g} to {ages.max():g}").to_numpy(str)
    return pd.DataFrame({"age_p": p, "age_q": benjamini_hochberg(p)}), curves_by_group(y, names).assign(
        logrank_p=log_rank_p(y, names)
    )
