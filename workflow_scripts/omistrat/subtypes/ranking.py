"""Every feature's contribution to the latent space, by name."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from omistrat.data.features import FeatureTable
from omistrat.data.preprocessing import ScaledLayer
from omistrat.settings import Vae
from omistrat.subtypes.attribution import contributions, coordinate_maps
from omistrat.subtypes.ensemble import Ensemble
from omistrat.subtypes.row_space import RowSpace

LISTED = 100  # of each layer, in contributions.tsv


def rank_features(
    layers: Mapping[str, ScaledLayer], spaces: Mapping[str, RowSpace], ensemble: Ensemble, settings: Vae, threads: int
) -> pd.DataFrame:
    """`layer`, `feature` and `contribution`, each layer's largest first."""
    maps = dict(zip(spaces, coordinate_maps(ensemble, list(spaces.values()), settings), strict=True))
    tables = []
    for name, layer in layers.items():
        scores = contributions(layer.blocks(), spaces[name], maps[name], ensemble.latent, threads)
        order = np.argsort(-scores, kind="stable")
        tables.append(pd.DataFrame({"layer": name, "feature": layer.features[order], "contribution": scores[order]}))
    return pd.concat(tables, ignore_index=True)


def leading_features(ranking: pd.DataFrame, count: int, features: Mapping[str, FeatureTable]) -> pd.DataFrame:
    """Each layer's first rows of the ranking, with their `gene` and matrix `row`."""
    tables = []
    for name, known in features.items():
        leading = ranking[ranking["layer"] == name].head(count)
        rows = known.rows_of(leading["feature"])
        named = leading.merge(known.names(rows).assign(row=rows))
        tables.append(named[["layer", "feature", "gene", "contribution", "row"]])
    return pd.concat(tables, ignore_index=True)
