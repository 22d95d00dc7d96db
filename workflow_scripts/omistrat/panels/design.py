"""The patients of one side of a split, as every model of the survival half sees them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.covariates import CovariateEncoder
from omistrat.data.matrix import Matrix
from omistrat.data.preprocessing import Preprocessing
from omistrat.errors import UserError
from omistrat.panels.consistency import disputed_features
from omistrat.panels.splits import Split


@dataclass(frozen=True)
class Design:
    X: np.ndarray
    """Z-scores, patients by the features of all layers. Each feature's values lie together in memory."""
    columns: dict[str, np.ndarray]
    """Each layer's columns of X."""
    present: dict[str, np.ndarray]
    covariates: np.ndarray
    with_burden: frozenset[str]
    """The layers whose last column is a mutation burden."""
    spreads: np.ndarray
    """Each feature's standard deviation before scaling."""
    substage_count: int = 0
    """The last so many covariates are substages."""

    def drop_substages(self) -> Design:
        return replace(self, covariates=self.covariates[:, : -self.substage_count or None], substage_count=0)

    def layer(self, name: str) -> np.ndarray:
        return self.X[:, self.columns[name][0] : self.columns[name][-1] + 1]

    def most_variable(self, layer: str, count: int) -> np.ndarray:
        """Some of the layer's columns, in order. A burden is always among them."""
        spreads = self.spreads[self.columns[layer]]
        spreads[-1] = np.inf if layer in self.with_burden else spreads[-1]
        return self.columns[layer][np.sort(np.argsort(-spreads, kind="stable")[:count])]


def build_design(
    values: Mapping[str, Iterable[np.ndarray]], preprocessing: Mapping[str, Preprocessing], covariates: np.ndarray
) -> Design:
    """`values` holds blocks of each layer's kept features (rows), with any batches corrected."""
    spreads = [preprocessing[layer].variability for layer in values]
    X, columns, present, width = np.empty((sum(map(len, spreads)), len(covariates)), np.float32), {}, {}, 0
    for layer, blocks in values.items():
        start, present[layer] = width, np.zeros(len(covariates), bool)
        for block in blocks:
            X[width : width + len(block)] = preprocessing[layer].transform(
                block, slice(width - start, width - start + len(block))
            )
            present[layer] |= ~np.isnan(block).all(axis=0)
            width += len(block)
        columns[layer] = np.arange(start, width)
    with_burden = frozenset(layer for layer in values if preprocessing[layer].ends_with_burden)
    return Design(X.T, columns, present, covariates, with_burden, np.concatenate(spreads))


class Designs:
    """Builds any split's design from one read of the features that some split keeps."""

    def __init__(
        self, matrices: Mapping[str, Matrix], fitted: Mapping[str, Mapping[int, Preprocessing]], clinical: Clinical
    ) -> None:
        """`fitted` holds each layer's preprocessing by the index of its split."""
        self._fitted, self.clinical, self._rows, self._values = fitted, clinical, {}, {}
        self._encoders: dict[int, CovariateEncoder] = {}
        for layer, by_split in fitted.items():
            if not by_split:  # none of its features has enough carriers
                continue
            if not matrices[layer].patients.equals(clinical.patients):
                raise ValueError(f"layer '{layer}' and the clinical table hold different patients")
            self._rows[layer] = np.unique(np.concatenate([preprocessing.rows for preprocessing in by_split.values()]))
            values = matrices[layer].take(self._rows[layer])
            self._values[layer] = Matrix.in_memory(values, pd.Index(self._rows[layer]), clinical.patients)

    def preprocessing(self, split: Split) -> dict[str, Preprocessing]:
        fitted = {layer: by_split[split.index] for layer, by_split in self._fitted.items() if split.index in by_split}
        if not fitted:
            patients = "the cohort" if split.is_final else f"the training patients of fold {split.fold}"
            raise UserError(
                f"No feature passes the filters in {patients}: a discrete one has too few carriers. Add a layer, lower "
                "`min_carriers` and `min_carrier_share` under `filters`, or set `panels: {enabled: false}`."
            )
        return fitted

    def features(self, split: Split) -> pd.DataFrame:
        """The `layer` and matrix `row` of each column, and the `mean`, `sd`, `lower` and `upper` of its values."""
        fitted = self.preprocessing(split)
        parts = [replace(kept, batches=[]).to_frame().assign(layer=layer) for layer, kept in fitted.items()]
        table = pd.concat(parts, ignore_index=True).reindex(
            columns=["layer", "row", "mean", "sd", "clip", "lower", "upper"]
        )
        mean, reach = table["mean"].astype(float), table.pop("clip") * table["sd"].astype(float)
        return table.assign(lower=np.fmax(table["lower"], mean - reach), upper=np.fmin(table["upper"], mean + reach))

    def encoder(self, split: Split) -> CovariateEncoder:
        if split.index not in self._encoders:
            covariates, y = self.clinical.covariates_with_substages[split.train], self.clinical.y(split.train)
            self._encoders[split.index] = CovariateEncoder.fit_to_outcome(covariates, y)
        return self._encoders[split.index]

    def training(self, split: Split) -> tuple[Design, np.ndarray]:
        """The training patients and their outcomes. A feature on which their studies disagree is blanked."""
        design, y = self._build(split, split.train), self.clinical.y(split.train)
        design.X[:, disputed_features(design.X, design.covariates, y)] = 0
        return design, y

    def test(self, split: Split) -> Design:
        """The test patients, transformed as the training patients decide."""
        return self._build(split, split.test)

    def _build(self, split: Split, patients: np.ndarray) -> Design:
        preprocessing, values = self.preprocessing(split), {}
        for layer, kept in preprocessing.items():
            held = replace(kept, rows=np.searchsorted(self._rows[layer], kept.rows))
            values[layer] = held.read(self._values[layer], np.flatnonzero(patients), self.clinical.correct_for)
        covariates = self.encoder(split).transform(self.clinical.covariates_with_substages)
        substage_count = np.count_nonzero(self.encoder(split).substage_penalties)
        return replace(build_design(values, preprocessing, covariates[patients]), substage_count=int(substage_count))
