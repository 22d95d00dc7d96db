"""Technical traits of each sample, which subtypes should not follow."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from omistrat.catalog.kinds import KINDS
from omistrat.data.matrix import Matrix, evenly_spaced
from omistrat.data.quality import PROBE_FEATURES

SAMPLE_MEAN = "sample mean"


def sample_traits(name: str, kind: str, matrix: Matrix, summary: Mapping[str, Any], usable: np.ndarray) -> pd.DataFrame:
    """By patient, those that vary: the mean z-score, the shares of missing values and of zeros, and the depth."""
    values = pd.DataFrame(
        matrix.take(evenly_spaced(np.arange(matrix.feature_count), PROBE_FEATURES)).T, matrix.patients
    )
    values = values[usable].dropna(axis=1, how="all")
    traits = {"missing share": values.isna().mean(axis=1)}
    if KINDS[kind].follows_loading:
        traits[SAMPLE_MEAN] = ((values - values.mean()) / values.std().where(lambda sd: sd > 0)).mean(axis=1)
    if KINDS[kind].measures == "reads":
        traits["share of zeros"] = (values == 0).mean(axis=1)
    if depths := summary.get("depths"):
        traits["depth"] = pd.Series(depths).reindex(values.index)
    table = pd.DataFrame(traits).astype(float)
    return table.loc[:, table.nunique() > 1].add_prefix(f"{name} ").reindex(matrix.patients)
