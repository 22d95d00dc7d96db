"""What readers need of the tests of all features: each subtype's leading ones, and a short row for looking any up."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from omistrat.catalog.kinds import KINDS
from omistrat.data.features import FeatureTable
from omistrat.subtypes.signatures import LEVEL

LEADING = 5
MOST_ROWS = 120_000


class FeatureDigest:
    """Takes one subtype's table of all features at a time, since they are too large to keep."""

    def __init__(self, features: Mapping[str, FeatureTable], statuses: Mapping[str, pd.Series]) -> None:
        self._features, self._statuses = features, statuses
        self._leading: list[pd.DataFrame] = []
        self._smd: dict[str, dict[str, np.ndarray]] = {layer: {} for layer in features}
        self._in_signature = {layer: np.zeros(len(status), bool) for layer, status in statuses.items()}

    def add(self, statistics: pd.DataFrame) -> None:
        for layer, tests in statistics.groupby("layer", observed=True):
            smd = np.full(len(self._statuses[layer]), np.nan, np.float32)
            smd[tests["row"]] = tests["smd"]
            self._smd[layer][f"smd_{tests['subtype'].iloc[0]}"] = smd
            self._in_signature[layer][tests["row"][tests["signature"]]] = True
            clear = tests[tests["q"] < LEVEL].drop_duplicates("position")
            raised, lowered = (
                clear[clear["t"] > 0].nlargest(LEADING, "t"),
                clear[clear["t"] < 0].nsmallest(LEADING, "t"),
            )
            self._leading += [raised.assign(direction="up"), lowered.assign(direction="down")]

    def leading(self) -> pd.DataFrame:
        columns = ["subtype", "layer", "direction", "feature", "gene", "smd", "q"]
        return pd.concat(self._leading or [pd.DataFrame(columns=columns)])[columns]

    def every_feature(self, kinds: Mapping[str, str], kept_out: Mapping[str, Mapping[str, str]]) -> pd.DataFrame:
        """Its `status` and its difference in each subtype. Past `MOST_ROWS`, layers keep only their signatures.

        Probes go first. `attrs["abridged"]` says how many features each such layer lost.
        """
        sizes, abridged, tables = {layer: len(status) for layer, status in self._statuses.items()}, {}, []
        for layer in sorted(sizes, key=lambda layer: (KINDS[kinds[layer]].features != "probes", -sizes[layer])):
            if sum(sizes.values()) > MOST_ROWS:
                abridged[layer], sizes[layer] = int((~self._in_signature[layer]).sum()), 0
        for layer, status in self._statuses.items():
            rows = np.flatnonzero(self._in_signature[layer] | (layer not in abridged))
            table = self._features[layer].names(rows).assign(layer=layer, status=status.to_numpy()[rows])
            tables.append(table.assign(**{name: smd[rows].round(2) for name, smd in self._smd[layer].items()}))
            refused = pd.Series(kept_out[layer], dtype=str)
            tables.append(
                pd.DataFrame({"feature": refused.index, "gene": "", "layer": layer, "status": refused.to_numpy()})
            )
        table = pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)
        table.attrs["abridged"] = abridged
        return table
