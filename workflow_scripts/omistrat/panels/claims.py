"""A model's C-index and its gain over the covariates, with confidence intervals.

Predictions have `repeat`, `fold`, `patient` (a row of y), `model` and `risk`.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from omistrat.errors import counted
from omistrat.survival.bootstrap import debias_mirrored_draws, interval, mean_concordance, mirror_weights
from omistrat.survival.curves import Z_95
from omistrat.survival.metrics import harrell_c
from omistrat.survival.outcome import compute_design_effect

# In cross-validation each patient also trains the models that score the others. On noise every two patients so count
# twice, which doubles the variance that resampling with fixed models shows. The covariates' part of a risk is
# learned almost without error, and a gain's upper end reaches further, since the final model has more patients than a
# fold's. These factors were set on simulations, and `benchmarks/calibration` checks them on others.
REFITTED, BESIDE_COVARIATES, OF_GAIN = 1.42, 1.25, (1.2, 1.45)
GAIN = ["gain", "gain_ci_low", "gain_ci_high"]
CONCORDANCE = ["model", "c_index", "ci_low", "ci_high", *GAIN, "folds", "note"]


def fold_parts(predictions: pd.DataFrame) -> list[tuple[np.ndarray, np.ndarray]]:
    return [
        (part["patient"].to_numpy(), part["risk"].to_numpy()) for _, part in predictions.groupby(["repeat", "fold"])
    ]


def c_interval(draws: np.ndarray, widened: float = REFITTED) -> tuple[float, ...]:
    return tuple(np.clip(interval(draws, widened), 0, 1).tolist())


def _widening(model: str, clinical_draws: np.ndarray) -> float:
    """Less where the covariates' signal is clear."""
    if "clinical" not in model:
        return REFITTED
    estimate, low, high = interval(clinical_draws)
    z = max(estimate - 0.5, 0) * 2 * Z_95 / max(high - low, 1e-9)
    by_noise = 1 + (REFITTED - 1) * min(1, 9 / (1 + z**2))
    return by_noise if model == "clinical" else max(by_noise, BESIDE_COVARIATES)


def concordance_table(
    predictions: pd.DataFrame, y: np.ndarray, weights: np.ndarray, refitted: bool = True, has_small_strata: bool = False
) -> pd.DataFrame:
    """Each model's C-index, and its paired gain over `clinical`. A saved model in a new cohort is not `refitted`.

    Where some folds have no clinical model, gains are over the others.
    """
    get_draws: Callable[[np.ndarray], np.ndarray] = np.asarray
    if has_small_strata:
        weights, get_draws = mirror_weights(weights), debias_mirrored_draws
    parts = {model: fold_parts(risks) for model, risks in predictions.groupby("model", sort=False)}
    draws = {model: mean_concordance(y, folds, weights) for model, folds in parts.items()}
    rows, row_counts = [], predictions["model"].value_counts()
    for model, values in draws.items():
        has_gain = model != "clinical" and "clinical" in draws
        gain = (np.nan,) * 3
        if has_gain:
            paired = values
            if row_counts[model] > row_counts["clinical"]:
                has_clinical = predictions["patient"].isin(predictions["patient"][predictions["model"] == "clinical"])
                paired = mean_concordance(
                    y, fold_parts(predictions[has_clinical & (predictions["model"] == model)]), weights
                )
            gain = interval(get_draws(paired - draws["clinical"]), OF_GAIN if refitted else 1)
        own = c_interval(
            get_draws(values), _widening(model, get_draws(draws.get("clinical", values))) if refitted else 1
        )
        informative = [risk for patients, risk in parts[model] if not np.isnan(harrell_c(y[patients], risk))]
        notes = {
            "without a comparable pair left out": len(parts[model]) - len(informative),
            "with one risk for all patients, counted as 0.5": sum(bool(np.ptp(risk) == 0) for risk in informative),
        }
        note = "; ".join(f"{counted(count, 'fold')} {what}" for what, count in notes.items() if count)
        rows.append((model, *own, *gain, len(informative), note))
    return pd.DataFrame(rows, columns=CONCORDANCE)


def get_variance_inflation(y: np.ndarray, refitted: bool) -> float:
    """Return the factor for a variance that takes the rows of `y` for independent and their risks for fixed.

    It applies to every test and interval on pooled out-of-fold risks that does not resample groups itself.
    """
    return compute_design_effect(y) * (REFITTED**2 if refitted else 1)
