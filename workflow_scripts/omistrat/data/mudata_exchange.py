"""Cohorts to and from MuData."""

import warnings
from collections.abc import Mapping
from typing import Any

import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.covariate_coding import STAGE_NUMERALS
from omistrat.data.covariates import SUBSTAGE_SUFFIX
from omistrat.data.layer import Layer
from omistrat.errors import UserError, examples, nearest
from omistrat.formats.frames import anndata_frame, scverse

KEY = "omistrat"  # in `uns`: what reading the object again needs
GROUP_COLUMN = "omistrat_group"


def as_mudata(layers: Mapping[str, Layer], clinical: Clinical, min_layers: int) -> Any:
    anndata, mudata = scverse("anndata"), scverse("mudata")
    modalities = {}
    for name, layer in layers.items():
        values = layer.usable_frame()
        modalities[name] = anndata.AnnData(values, var=layer.feature_table.as_probe_map().loc[values.columns])
    # It warns that two layers share gene names, and of changes that are still to come.
    with warnings.catch_warnings(action="ignore"):
        mdata = mudata.MuData(modalities)
        tables = [clinical.outcome, clinical.origin, clinical.covariates_with_substages, *clinical.by_role.values()]
        columns = pd.concat([*tables, clinical.linkage.rename(columns={"group": GROUP_COLUMN})], axis=1)
        columns = columns.loc[:, ~columns.columns.duplicated()]
        mdata.obs = columns.astype(dict.fromkeys(columns.select_dtypes(exclude="number"), "category")).loc[
            mdata.obs_names
        ]
    mdata.uns[KEY] = {
        "kinds": {name: layer.kind for name, layer in layers.items()},
        "scales": {name: layer.stored_scale for name, layer in layers.items()},
        "columns": {role: list(table) for role, table in clinical.by_role.items()},
        "min_layers": min_layers,
    }
    return mdata


def cohort_arguments(
    mdata: Any, kinds: Mapping[str, str] | None, scales: Mapping[str, str] | None = None, **keywords: Any
) -> dict[str, Any]:
    """For `Cohort`."""
    stored = mdata.uns.get(KEY, {})
    kinds, scales = kinds or stored.get("kinds"), {**stored.get("scales", {}), **(scales or {})}
    if not kinds:
        raise UserError(f"Give `kinds`: the kind of each modality to use, of {examples(mdata.mod)}.")
    layers, clinical = {}, mdata.obs
    for name, kind in kinds.items():
        if name not in mdata.mod:
            raise UserError(f"No modality '{name}'. {nearest(name, mdata.mod)}")
        modality = mdata.mod[name]
        values = anndata_frame(modality.to_df(), f"modality '{name}'")
        probe_map = modality.var if "gene" in modality.var else None
        layers[name] = Layer(values, kind, scales.get(name, "auto"), probe_map)
        clinical = clinical.join(modality.obs.drop(columns=clinical.columns, errors="ignore"))
    if stored:
        roles: dict[str, Any] = {role: list(columns) for role, columns in stored["columns"].items()}
        roles["group"] = GROUP_COLUMN if GROUP_COLUMN in clinical else None
        clinical = _restore_substages(clinical)
        keywords = {"time": "time", "event": "event", "min_layers": int(stored["min_layers"])} | roles | keywords
    return {"layers": layers, "clinical": clinical} | keywords


def _restore_substages(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with each numeric stage that has a column of substages spelt out, as a clinical file has it."""
    stages = {
        name: table[name + SUBSTAGE_SUFFIX].astype(object).fillna(table[name].map(dict(enumerate(STAGE_NUMERALS))))
        for name in table
        if name + SUBSTAGE_SUFFIX in table
    }
    return table.assign(**stages)
