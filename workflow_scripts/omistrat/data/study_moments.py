"""What each pooled study's own values said of a feature before they were scaled. The filters go by that."""

import numpy as np
import pandas as pd

from omistrat.data.features import FeatureTable

IS_SCALED = "is_scaled"
"""The column of a pooled layer's features that says whether each study was z-scored."""
STORED = ("missing", "mean", "variance", "detected", "above_one")


def column_of(study: str, moment: str) -> str:
    """In a pooled layer's table of features. It is NaN where the study does not measure the feature."""
    return f"{study}:{moment}"


def across_studies(features: FeatureTable, study: pd.Series, is_scaled: bool) -> dict[str, np.ndarray]:
    """By feature: means over the studies that measure it, and the `measured_share` of these patients."""
    sizes = study.value_counts().sort_index()

    def stored(moment: str) -> np.ndarray:
        return features.read([column_of(name, moment) for name in sizes.index]).to_pandas().to_numpy(np.float32)

    missing = stored("missing")
    weights = ~np.isnan(missing) * sizes.to_numpy(np.float32)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.nansum(values * weights, axis=1) / np.maximum(weights.sum(axis=1), 1)

    found = {"missing": 1 - mean(1 - missing), "measured_share": weights.sum(axis=1) / max(sizes.sum(), 1)}
    if is_scaled and len(sizes):
        # Platforms differ in range, so a feature is set against the others of its study.
        typical = pd.DataFrame(variance := stored("variance")).median().to_numpy(np.float32)
        found["variance"] = mean(variance / typical) * np.average(typical, weights=sizes).astype(np.float32)
        found |= {moment: mean(stored(moment)) for moment in ("detected", "above_one")}
    return found
