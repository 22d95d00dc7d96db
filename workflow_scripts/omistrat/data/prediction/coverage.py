"""Restricting training to what other studies measure. Only the names of their features play a part."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from omistrat.catalog.kinds import KINDS, holds_mutations
from omistrat.catalog.layer_names import names_in
from omistrat.data.feature_names import BURDEN, spelling
from omistrat.data.layer import Layer
from omistrat.data.mutations import UNKNOWN
from omistrat.data.pooled_layer import calls_of
from omistrat.data.pooling import Study
from omistrat.data.prediction.inputs import find_features
from omistrat.errors import UserError, examples

NOT_MEASURED = "not measured in every validation study"


def counterparts(name: str, kinds: Mapping[str, str], studies: Iterable[Study]) -> list[Layer]:
    """One of a cohort's layers, whose `kinds` are given, in each study that has it."""
    return [
        study.layers[own]
        for study in studies
        for own, known in names_in(kinds, {key: layer.kind for key, layer in study.layers.items()}).items()
        if known == name
    ]


def coverage_by_layer(training: Study, name: str, study: Study) -> dict[str, tuple[int, int]]:
    """For each layer that a validation study shares: how many of the cohort's features it has, and of how many."""
    kinds, counts = {key: layer.kind for key, layer in training.layers.items()}, {}
    for key, layer in training.layers.items():
        for theirs in counterparts(key, kinds, [study]):
            table = layer.feature_table.to_frame().query("listed_out == ''")
            counts[key] = int(_is_measured(table, theirs).sum()), len(table)
    if not counts:
        raise UserError(f"Study '{name}' has none of the cohort's layers: {examples(kinds, 10)}. Name its own alike.")
    return counts


def only_measured(name: str, table: pd.DataFrame, theirs: Iterable[Layer]) -> pd.DataFrame:
    """A layer's table of features, in which those that one of `theirs` lacks are listed out."""
    for layer in theirs:
        lacking = ~_is_measured(table, layer) & (table["listed_out"] == "")
        table = table.assign(listed_out=table["listed_out"].mask(lacking, NOT_MEASURED))
        if (table["listed_out"] != "").all():
            raise UserError(
                f"No feature of layer '{name}' ({examples(table.index, 3)}) is in every validation study, one of which "
                f"has {examples(layer.features, 3)}. Give a `probe_map` where the IDs differ."
            )
    return table


def _is_measured(table: pd.DataFrame, layer: Layer) -> np.ndarray:
    if holds_mutations(layer.kind):
        return (calls_of(layer).states_of(table.index) != UNKNOWN).any(axis=1) | (table.index == BURDEN)
    usable = layer.feature_table.to_frame().query("listed_out == ''")
    genes = pd.Index(usable["gene"])
    if KINDS[layer.kind].measures != "intensities":  # one probe will stand for its gene
        genes = genes.where(~spelling(genes).duplicated(), "")
    wanted = [] if KINDS[layer.kind].features == "probes" else table["gene"].tolist()
    return find_features(table.index.tolist(), wanted, usable.index, genes) >= 0
