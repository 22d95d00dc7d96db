"""Which of a layer's features are worth keeping."""

import numpy as np
import pandas as pd

from omistrat.data.discrete_features import find_rare_directions, get_carrier_minimum
from omistrat.settings import LayerFilter

KEPT, TOO_FEW_CARRIERS = "kept", "too few carriers"


def has_enough_carriers(carriers: pd.Series, counts: pd.DataFrame, settings: LayerFilter) -> pd.Series:
    """`counts` are those of `count_carriers`."""
    least = get_carrier_minimum(counts["carriers"] + counts["wild_type"], settings)
    return (carriers >= least) & (counts["wild_type"] >= least)


def filter_features(
    moments: pd.DataFrame, settings: LayerFilter, excluded: pd.Categorical | None = None
) -> pd.DataFrame:
    """Each feature's `status` (kept, or the first rule it failed) and the row that `represents` it, or -1.

    `excluded` gives a reason for features that are ruled out beforehand, and "" for the rest.
    """
    reasons = pd.Categorical.from_codes(np.zeros(len(moments), np.int8), [""]) if excluded is None else excluded
    labels, codes, alive = [reason or KEPT for reason in reasons.categories], reasons.codes.copy(), reasons == ""

    def reject(failing: np.ndarray | pd.Series, reason: str) -> None:
        failing = np.asarray(failing) & alive
        codes[failing], alive[failing] = len(labels), False
        labels.append(reason)

    variance = moments["variance"].to_numpy()
    reject(moments["missing"] > np.float32(settings.max_missing), "too many missing values")
    reject(variance == 0, "constant")
    if settings.drop_rare:
        reject((moments["detected"] <= 0.5) | (moments["above_one"] <= np.float32(0.1)), "rarely expressed")
    if "carriers" in moments:  # NaN for the burden
        is_gene = moments["carriers"].notna()
        reject(is_gene & ~has_enough_carriers(moments["carriers"], moments, settings), TOO_FEW_CARRIERS)
        ordinary = has_enough_carriers(moments["ordinary_carriers"], moments, settings)
        reject(is_gene & ~ordinary, "too few carriers outside hypermutated tumours")
    elif "mode" in moments:  # gains and losses are counted apart
        reject(np.logical_and(*find_rare_directions(moments, settings)), TOO_FEW_CARRIERS)
    reject(variance < settings.min_variance, "low variance")
    if settings.top_variance < 1 and alive.any():
        reject(variance < np.quantile(variance[alive], 1 - settings.top_variance), "not among the most variable")

    represents = np.where(alive, np.arange(len(moments)), -1)
    if settings.collapse_duplicates:
        rows = np.flatnonzero(alive)
        _, first, group = np.unique(moments["fingerprint"].to_numpy()[rows], return_index=True, return_inverse=True)
        represents[rows] = rows[first][group]
        reject(represents != np.arange(len(moments)), "duplicate")
    return pd.DataFrame({"status": pd.Categorical.from_codes(codes, labels), "represents": represents})
