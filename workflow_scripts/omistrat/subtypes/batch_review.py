"""Each layer before and after its batches, or its studies, were evened out."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from omistrat.data.batch_shares import before_and_after, tied_to
from omistrat.data.clinical import Clinical
from omistrat.data.combat import FEWEST
from omistrat.data.features import FeatureTable
from omistrat.data.fitting import TESTED_FEATURES
from omistrat.data.matrix import evenly_spaced
from omistrat.data.preprocessing import ScaledLayer, standardised
from omistrat.data.study_moments import column_of
from omistrat.data.tables import stack_tables
from omistrat.subtypes.row_space import principal_components

COLUMNS = ["batch", "layer", "within_study", "batches", "corrected", "before", "after", "left_as_measured", "tied_to"]


class BatchReview(NamedTuple):
    batches: pd.DataFrame
    batch_views: pd.DataFrame
    """The patients on two principal components, at each `stage`."""


def review_batches(
    layers: Mapping[str, ScaledLayer],
    features: Mapping[str, FeatureTable],
    summaries: Mapping[str, Mapping[str, Any]],
    clinical: Clinical,
) -> BatchReview:
    rows, views = [], []
    columns = pd.concat([clinical.origin, clinical.correct_for], axis=1)
    # Survival is compared within studies, so a study's own prognosis is lost to no model.
    ties = {name: "; ".join(tied_to(batch, clinical, clinical.study is None)) for name, batch in columns.items()}
    for name, layer in layers.items():
        is_scaled, fitted = summaries[name].get("by_study", False), layer.preprocessing
        positions = evenly_spaced(np.arange(len(fitted.rows)), TESTED_FEATURES)
        before = layer.matrix.take(fitted.rows[positions])[:, layer.included][:, layer.present]
        after, known = layer.measured(positions)[:, layer.present], columns[layer.included][layer.present]
        if is_scaled:
            before = _as_measured(before, features[name], fitted.rows[positions], known["study"])
        for column, batch in known.items():
            corrected = is_scaled or any(effect.column == column for effect in fitted.batches)
            alone = (~(batch.map(batch.value_counts()) >= FEWEST)).sum() if corrected else 0
            row = {"batch": column, "layer": name, "corrected": corrected, "left_as_measured": alone}
            rows.append(row | before_and_after(before, after, batch) | {"tied_to": ties[column]})
            for stage, values in {"before": before, "after": after}.items() if corrected else ():
                scores = principal_components(standardised(values.T, np.arange(len(batch))), 2)
                view = {"batch": column, "layer": name, "stage": stage, "level": batch.to_numpy()}
                views.append(pd.DataFrame(view | {"first_axis": scores[:, 0], "second_axis": scores[:, -1]}))
        for row in summaries[name].get("corrections", ()):
            own = clinical.select(clinical.patients[clinical.study == row["within_study"]])
            (batch,) = (cells for title, cells in own.batch.items() if str(title).lower() == row["batch"].lower())
            rows.append(row | {"layer": name, "tied_to": "; ".join(tied_to(batch, own))})
    table = pd.DataFrame(rows, columns=COLUMNS).astype({"within_study": str}).fillna({"within_study": ""})
    return BatchReview(table, stack_tables(views or [pd.DataFrame(columns=["batch"])]))


def _as_measured(z_scores: np.ndarray, features: FeatureTable, rows: np.ndarray, study: pd.Series) -> np.ndarray:
    codes, names = study.factorize()
    mean, variance = (
        features.read([column_of(name, moment) for name in names]).take(rows).to_pandas().to_numpy()[:, codes]
        for moment in ("mean", "variance")
    )
    return mean + z_scores * np.sqrt(variance)
