"""Performance of out-of-fold risks. Predictions have `repeat`, `fold`, `patient` (a row of y), `model` and `risk`."""

import numpy as np
import pandas as pd

from omistrat.panels.absolute_risk import Fusions
from omistrat.panels.claims import c_interval
from omistrat.panels.fusion import Fusion
from omistrat.panels.horizons import snap_to_tied_times, time_grid
from omistrat.survival.bootstrap import bootstrap_weights, mean_concordance
from omistrat.survival.cox import CoxRegression
from omistrat.survival.metrics import dynamic_auc, integrated_brier, uno_c
from omistrat.survival.outcome import STRATUM, compute_design_effect, stratum_codes
from omistrat.survival.significance import correct_p_for_inflation, proportional_hazards


def _mean(values: list[float]) -> float:
    return float(pd.Series(values, dtype=float).mean())


def time_dependent(
    predictions: pd.DataFrame, y: np.ndarray, fusions: Fusions, horizons: np.ndarray
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """By model: Uno's C, the Brier score, the calibration slope and the test of proportional hazards; and the AUCs.

    Censoring weights come from the whole cohort, or study. They belong to the measure and reach no model.
    """
    scored, rows, curves = y[np.unique(predictions["patient"])], [], []
    times = snap_to_tied_times(scored, time_grid(scored))
    shown = np.union1d(times, horizons)
    for model, risks in predictions.groupby("model", sort=False):
        folds = [
            (*_followed_with(scored, y[part["patient"]]), part["risk"].to_numpy(), fusions[repeat, fold, model])
            for (repeat, fold), part in risks.groupby(["repeat", "fold"])
        ]
        slopes = [CoxRegression().fit(part[["risk"]], y[part["patient"]]) for _, part in risks.groupby("repeat")]
        auc = np.array(
            [_mean([dynamic_auc(peers, test, risk, time) for peers, test, risk, _ in folds]) for time in shown]
        )
        curves.append(pd.DataFrame({"model": model, "time": shown, "auc": auc, "is_horizon": np.isin(shown, horizons)}))
        by_patient = risks.groupby("patient")[["risk"]].mean()
        rows.append(
            {
                "model": model,
                "uno_c": _mean([uno_c(peers, test, risk, times[-1]) for peers, test, risk, _ in folds]),
                "mean_auc": _mean(auc[np.isin(shown, times)].tolist()),
                "integrated_brier": _mean([_brier(*fold, times) for fold in folds]),
                "calibration_slope": _mean([np.nan if slope.diverged_[0] else slope.coef_[0] for slope in slopes]),
                "schoenfeld_p": _schoenfeld_p(by_patient.to_numpy(), y[by_patient.index]),
            }
        )
    return pd.DataFrame(rows), pd.concat(curves)


def _followed_with(cohort: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The outcomes of the test patients' studies, which were censored as they were; and their own."""
    return cohort[np.isin(stratum_codes(cohort), stratum_codes(test))], test


def _brier(peers: np.ndarray, test: np.ndarray, risk: np.ndarray, fusion: Fusion, times: np.ndarray) -> float:
    covered = times[times <= peers["time"].max()] if STRATUM in (peers.dtype.names or ()) else times
    return integrated_brier(peers, test, fusion.survival(risk, covered), covered) if len(covered) > 1 else np.nan


def _schoenfeld_p(risk: np.ndarray, y: np.ndarray) -> float:
    fit = CoxRegression().fit(risk, y)
    if fit.diverged_[0]:
        return np.nan
    return correct_p_for_inflation(proportional_hazards(fit, risk, y).p, 1, compute_design_effect(y))


def score_cells(cells: pd.DataFrame, keys: list[str], y: np.ndarray, weights: np.ndarray) -> pd.DataFrame:
    """The C-index of each variant. `cells` has a row for each variant and fold, with `size`, `patient` and `risk`."""
    rows = []
    for key, folds in cells.groupby(keys, sort=False):
        parts = [(patients, risk) for patients, risk in zip(folds["patient"], folds["risk"], strict=True) if len(risk)]
        empty, flat = len(folds) - len(parts), sum(bool(np.ptp(risk) == 0) for _, risk in parts)
        notes = []
        if empty:
            notes.append(f"no feature selected in {empty} of {len(folds)} folds, which are left out")
        if flat:
            notes.append(f"one risk for all patients in {flat} of {len(folds)} folds, counted as 0.5")
        rows.append((*key, folds["size"].mean(), *c_interval(mean_concordance(y, parts, weights)), "; ".join(notes)))
    return pd.DataFrame(rows, columns=[*keys, "features", "c_index", "ci_low", "ci_high", "note"])


def grid_table(cells: pd.DataFrame, y: np.ndarray, seed: int) -> pd.DataFrame:
    return score_cells(cells, ["grid", "layers", "selection", "model"], y, bootstrap_weights(y, seed))
