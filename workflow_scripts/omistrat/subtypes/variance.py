"""How much of each layer the latent space and the subtypes explain."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from omistrat.subtypes.row_space import RowSpace


def variance_explained(spaces: Mapping[str, RowSpace], latent: pd.DataFrame, subtypes: np.ndarray) -> pd.DataFrame:
    """By layer, shares of its z-scores' variance: for the `subtypes`, the `latent` space, and what each axis adds."""
    rows = []
    for name, space in spaces.items():
        values, labels = space.coordinates[space.present].astype(float), subtypes[space.present]
        values -= values.mean(axis=0)
        between = sum(
            np.square(values[labels == label].sum(axis=0)).sum() / (labels == label).sum() for label in set(labels)
        )
        axes = np.linalg.qr(np.column_stack([np.ones(len(values)), latent[space.present]]))[0][:, 1:]
        by_axis = np.square(axes.T @ values).sum(axis=1) / space.total
        row = {"layer": name, "subtypes": between / space.total, "latent": by_axis.sum()}
        rows.append(row | dict(zip(latent.columns, by_axis, strict=False)))
    return pd.DataFrame(rows)
