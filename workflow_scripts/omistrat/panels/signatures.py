"""Published signatures, read from the user's files and found among a cohort's features."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from omistrat.data.columns import Column
from omistrat.data.features import FeatureTable
from omistrat.data.matrix import Matrix
from omistrat.data.prediction.inputs import find_features
from omistrat.errors import UserError, examples, in_file, nearest
from omistrat.formats.text import MAX_BYTES, read_cells, read_names, require_size, text_lines

MOST_FEATURES = 5000
HEADINGS = ("feature", "features", "gene", "genes", "symbol", "x")


class PublishedSignature(NamedTuple):
    values: np.ndarray
    """Patients by the features that were found."""
    weights: np.ndarray | None
    listed: int
    layers: str
    lines: pd.Index
    """Which of the listed features were found."""

    @property
    def patients_with_it(self) -> np.ndarray:
        return ~np.isnan(self.values).all(axis=1)


def read_signature(path: Path, layers: Mapping[str, str]) -> pd.DataFrame:
    """`feature`; and `weight` and `layer` where the file has them."""
    require_size(path, MOST_FEATURES + 1, MAX_BYTES)
    if not any(re.search(r"[\t,;]", line) for line in text_lines(path)):  # a plain list
        names = sorted(name for name in read_names(path) if name.lower() not in HEADINGS and not name.startswith("#"))
        if not names:
            raise UserError(f"{path}: the signature has no features. List one on each line.")
        return pd.DataFrame({"feature": names})
    cells = read_cells(path)
    cells = cells.rename(columns=str.lower).loc[:, lambda table: ~table.columns.duplicated()]
    if "feature" not in cells:
        raise UserError(f"{path}: a signature needs the heading `feature` above its genes, not {examples(cells)}.")
    if unknown := [name for name in cells if name.startswith(("coef", "beta", "weight")) and "weight" not in cells]:
        raise UserError(f"{path}: if the column '{unknown[0]}' holds the signature's weights, head it `weight`.")
    table = cells.filter(["feature", "layer"])
    if "weight" in cells:
        with in_file(path):
            table = table.assign(weight=Column("weight", cells["weight"], cells.attrs["dialect"]).numbers())
    if (blank := (table.isna() | (table == "")).any(axis=1)).any():
        raise UserError(f"{path}: line {blank.idxmax()} has an empty cell. Fill it in, or remove the line.")
    if strange := [name for name in table.get("layer", ()) if name not in layers]:
        raise UserError(f"{path}: the cohort has no layer '{strange[0]}'. {nearest(strange[0], layers)}")
    return table.reset_index(drop=True)


def find_signature(
    path: Path, matrices: Mapping[str, Matrix], features: Mapping[str, FeatureTable], kinds: Mapping[str, str]
) -> PublishedSignature:
    genes = {layer: pd.Index(table.column("gene")) for layer, table in features.items()}
    return locate_signature(read_signature(path, kinds), matrices, genes, kinds)


def locate_signature(
    table: pd.DataFrame, matrices: Mapping[str, Matrix], genes: Mapping[str, pd.Index], kinds: Mapping[str, str]
) -> PublishedSignature:
    """Unless the file names layers: in expression if that has any of its features, or else where most are found."""
    table, wanted = table.copy(), table["feature"].tolist()
    rows = {layer: find_features(wanted, wanted, matrix.features, genes[layer]) for layer, matrix in matrices.items()}
    best = max(
        rows, key=lambda layer: (kinds[layer] == "expression" and (rows[layer] >= 0).any(), sum(rows[layer] >= 0))
    )
    table["layer"] = table.get("layer", best)
    table["row"] = [rows[layer][slot] if layer in rows else -1 for slot, layer in enumerate(table["layer"])]
    found = table[table["row"] >= 0]
    values = [matrices[layer].take(np.array([row]))[0] for layer, row in found[["layer", "row"]].to_numpy()]
    return PublishedSignature(
        np.reshape(values, (len(found), len(matrices[best].patients))).T.astype(float),
        found["weight"].to_numpy() if "weight" in found else None,
        len(table),
        ", ".join(found["layer"].unique()),
        found.index,
    )
