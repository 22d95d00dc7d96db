"""The final panel and its candidates, by name."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.features import FeatureTable, with_names
from omistrat.data.matrix import Matrix
from omistrat.data.mutations import burden_in
from omistrat.data.preprocessing import Preprocessing
from omistrat.panels import markers
from omistrat.panels.marker_contrasts import PER_SD, Contrast, find_contrast
from omistrat.settings import LayerFilter

LISTED_STAND_INS = 5
NAMES = ["layer", "feature", "gene"]


class MarkerTables(NamedTuple):
    panel: pd.DataFrame
    votes: pd.DataFrame
    marker_curves: pd.DataFrame
    age_curves: pd.DataFrame
    candidates: pd.DataFrame
    """With the `genes` of all features that each stands for, and whether it is `in_panel`."""


def name_fold_panels(picks: pd.DataFrame, features: Mapping[str, FeatureTable]) -> pd.DataFrame:
    return _in_own_units(picks, features)[["repeat", "fold", *NAMES, "coefficient"]]


def _in_own_units(table: pd.DataFrame, features: Mapping[str, FeatureTable]) -> pd.DataFrame:
    """With names, and with a mutation's `coefficient` against wild type. Any other is for one SD."""
    table = with_names(table, features, "is_mutation").astype({"is_mutation": bool})
    return table.assign(coefficient=table["coefficient"] / table["sd"].where(table["is_mutation"], 1))


def _name_stand_ins(table: pd.DataFrame) -> pd.Series:
    """By the marker's index: its closest, each with the correlation."""
    closest = table.dropna(subset="stands_in_for").sort_values("correlation", key=abs, ascending=False, kind="stable")
    closest = closest.groupby("stands_in_for").head(LISTED_STAND_INS)
    names = [f"{row.layer} {row.feature} ({row.correlation:.2f})" for row in closest.itertuples()]
    return pd.Series(names, closest["stands_in_for"].astype(int), str).groupby(level=0).agg("; ".join)


def _measure_step(values: np.ndarray, contrast: Contrast, marker: pd.Series) -> float:
    """Return the difference in the model's z-score between the mean carrier and an unaltered patient."""
    carriers = values[contrast.directions == contrast.main_direction]
    clipped = np.clip(np.append(carriers, contrast.unaltered_value), marker["lower"], marker["upper"])
    return (clipped[:-1].mean() - clipped[-1]) / marker["sd"]


def tabulate_markers(
    candidates: pd.DataFrame,
    picks: pd.DataFrame | None,
    matrices: Mapping[str, Matrix],
    features: Mapping[str, FeatureTable],
    preprocessing: Mapping[str, Preprocessing],
    kinds: Mapping[str, str],
    filters: Mapping[str, LayerFilter],
    clinical: Clinical,
) -> MarkerTables:
    """`picks` are the outer folds' panels, if there are any."""
    followed, table = clinical.followed.to_numpy(), _in_own_units(candidates, features)
    table = table.assign(in_panel=table["coefficient"].notna(), members="", genes=table["gene"])
    for name in (name for name in filters if filters[name].collapse_duplicates):
        in_layer = table.index[table["layer"] == name]
        copies = markers.identical_rows(matrices[name], table["row"][in_layer].to_numpy(), followed)
        ids, genes = features[name].names(np.arange(matrices[name].feature_count)).to_numpy().T
        table.loc[in_layer, "members"] = [",".join(ids[rows]) if len(rows) > 1 else "" for rows in copies]
        table.loc[in_layer, "genes"] = [",".join(genes[rows]) for rows in copies]

    chosen = table[table["in_panel"]].assign(stand_ins=_name_stand_ins(table)).fillna({"stand_ins": ""})
    kept = [(name, preprocessing[name].of_row(row)) for name, row in chosen[["layer", "row"]].to_numpy()]
    values = np.vstack(
        [next(one.read(matrices[name], np.flatnonzero(followed), clinical.correct_for)) for name, one in kept]
    )
    importance = chosen["coefficient"].abs() * np.where(chosen["is_mutation"], np.nanstd(values, axis=1), 1)
    order = np.argsort(-importance.to_numpy(), kind="stable")
    chosen, values = chosen.assign(importance=importance).iloc[order].reset_index(drop=True), values[order]
    contrasts = [
        find_contrast(marker_values, matrices[name], kinds[name], is_mutation, filters[name])
        for marker_values, (name, is_mutation) in zip(values, chosen[["layer", "is_mutation"]].to_numpy(), strict=True)
    ]
    chosen["effect"] = [PER_SD if contrast is None else contrast.describe_effect() for contrast in contrasts]
    for index, contrast in enumerate(contrasts):
        if contrast is not None and not chosen["is_mutation"][index]:
            chosen.loc[index, "coefficient"] *= _measure_step(values[index], contrast, chosen.loc[index])
    chosen["stability"] = np.nan if picks is None else markers.stability(chosen, picks)
    burdens = {
        slot: burden_in(matrices[name])[followed] for slot, name in chosen["layer"][chosen["is_mutation"]].items()
    }
    with_follow_up = clinical.select(clinical.patients[followed])
    tests, age_curves = markers.describe_markers(values.T, contrasts, with_follow_up, burdens)
    curves = [
        markers.split_by_marker(values[slot], contrasts[slot], clinical.y(followed)).assign(**names)
        for slot, names in chosen[NAMES].iterrows()
    ]
    listed = chosen[[*NAMES, "importance", "stability", "coefficient", "votes", "passed"]]
    return MarkerTables(
        panel=listed.join(tests.drop(columns=markers.CARRIER_COLUMNS))
        .join(chosen[["members", "effect", "stand_ins"]])
        .join(tests[markers.CARRIER_COLUMNS]),
        votes=table[["layer", "feature", "votes", "gene", "share", "passed", "in_panel"]],
        marker_curves=pd.concat(curves),
        age_curves=age_curves,
        candidates=table[[*NAMES, "genes", "in_panel"]],
    )
