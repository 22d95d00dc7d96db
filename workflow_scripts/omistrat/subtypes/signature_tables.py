"""Each subtype's signature, by name."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from omistrat.data.features import FeatureTable
from omistrat.data.preprocessing import ScaledLayer
from omistrat.subtypes.signatures import heatmap_features, one_versus_rest, signature_tables

NAMES = ["subtype", "layer", "feature", "gene"]


class Signatures(NamedTuple):
    table: pd.DataFrame
    heatmap: pd.DataFrame
    """The leading features' z-scores, with a column for each patient."""


def find_signatures(
    layers: Mapping[str, ScaledLayer],
    features: Mapping[str, FeatureTable],
    represents: Mapping[str, np.ndarray],
    subtypes: pd.Series,
    threads: int = 1,
    with_all_features: Callable[[pd.DataFrame], object] = lambda statistics: None,
) -> Signatures:
    """`represents` is each filter's column of that name. Each subtype's table of all features is too large to keep,
    so it is handed to `with_all_features`.
    """
    layers, represents = dict(layers), dict(represents)
    for name, layer in layers.items():
        if (is_mutation := features[name].column("is_mutation").to_numpy()).any():  # they have a test of their own
            measured = np.flatnonzero(~is_mutation[layer.preprocessing.rows])
            layers[name] = replace(layer, preprocessing=layer.preprocessing.subset(measured))
            represents[name] = np.where(is_mutation, -1, represents[name])
    tested_features, contrasts = _tested_features(layers, features, represents), {}
    for name, layer in layers.items():
        labels = subtypes.loc[layer.patients[layer.present]].to_numpy()
        contrasts[name] = one_versus_rest(layer.blocks(), labels, subtypes.max(), threads)
    passed = []
    for subtype, tests in enumerate(signature_tables(contrasts), 1):
        statistics = tested_features.join(tests, on="tested").assign(subtype=subtype)
        with_all_features(statistics)
        passed.append(statistics[statistics["signature"]].sort_values(["q", "t"], ascending=[True, False]))
    found = pd.concat(passed, ignore_index=True)
    return Signatures(found[[*NAMES, "smd", "t", "q"]], _heatmap(heatmap_features(found), layers))


def _tested_features(
    layers: Mapping[str, ScaledLayer], features: Mapping[str, FeatureTable], represents: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    """Duplicates are tested once, so each gets the `position` of the feature that stands for it."""
    tables, before = [], 0
    for name, layer in layers.items():
        is_tested = represents[name] >= 0
        names = features[name].read(["feature", "gene"]).filter(is_tested)
        table = names.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
        position = np.searchsorted(layer.preprocessing.rows, represents[name][is_tested])
        tables.append(
            table.assign(layer=name, row=np.flatnonzero(is_tested), position=position, tested=before + position)
        )
        before += len(layer.preprocessing.rows)
    return pd.concat(tables, ignore_index=True).astype({"layer": pd.CategoricalDtype(list(layers))})


def _heatmap(leading: pd.DataFrame, layers: Mapping[str, ScaledLayer]) -> pd.DataFrame:
    values = pd.DataFrame(np.nan, leading.index, next(iter(layers.values())).patients)
    for name, rows in leading.groupby("layer", observed=True):
        z_scores = layers[name].z_scores(rows["position"].to_numpy())
        values.loc[rows.index] = np.where(layers[name].present, z_scores, np.nan)
    return pd.concat([leading[NAMES], values.round(2)], axis=1)
