"""The features that a model expects of a layer, and finding them among new patients' measurements."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from omistrat.catalog.kinds import KINDS
from omistrat.data.feature_names import spelling
from omistrat.data.features import FeatureTable, identifying_genes
from omistrat.data.matrix import Matrix, evenly_spaced
from omistrat.data.moments import holds_calls
from omistrat.data.own_scale import OwnScale
from omistrat.data.prediction.profile import PROFILED_FEATURES, Profile
from omistrat.data.preprocessing import Preprocessing

MIN_OVERLAP = 0.5
FAR_Z, FAR_SHARE = 4, 1 / 3


def find_features(features: list[str], genes: list[str], new_features: pd.Index, new_genes: pd.Index) -> np.ndarray:
    """Each feature's position among the new ones, or -1.

    By ID; then by ID without version, case or punctuation; then by gene. An ambiguous name matches nothing.
    """
    wanted = pd.Index(features)
    rows = _positions(wanted, new_features)
    if (rows >= 0).all():
        return rows
    keys = [(spelling(wanted), spelling(new_features))]
    if genes:
        wanted_genes = spelling(pd.Index(genes))
        keys += [(wanted_genes, spelling(new_genes)), (wanted_genes, keys[0][1])]
    for names, offered in keys:
        rows = np.where(rows >= 0, rows, _positions(names, offered))
    return rows


def _positions(names: pd.Index, offered: pd.Index) -> np.ndarray:
    unique = np.flatnonzero(~offered.duplicated(keep=False) & (offered != ""))
    return np.append(unique, -1)[offered[unique].get_indexer(names)]


@dataclass(frozen=True)
class NewLayer:
    matrix: Matrix
    genes: pd.Index
    """Each feature's gene, or "" where that is not known."""
    is_scaled: bool = False
    """Whether the values are z-scores within their own study."""

    @classmethod
    def on_own_scale(cls, scale: OwnScale) -> NewLayer:
        return cls(scale.matrix, scale.genes, is_scaled=True)


@dataclass(frozen=True)
class LayerInput:
    features: list[str]
    genes: list[str]
    """Empty where a gene does not identify a feature, as for methylation probes."""
    preprocessing: Preprocessing
    profile: Profile | None
    shares: np.ndarray | None = None
    """Of a pooled layer: for each feature, the share of the training patients who have it."""
    calls: np.ndarray | None = None
    """Of a layer of calls: the values that training saw."""

    @classmethod
    def of(
        cls,
        kind: str,
        matrix: Matrix,
        features: FeatureTable,
        preprocessing: Preprocessing,
        training: np.ndarray,
        batches: pd.DataFrame,
    ) -> LayerInput:
        """`training` are the patients that the preprocessing was fitted on. `batches` has all of the matrix's."""
        names, profile = features.names(preprocessing.rows), None
        if KINDS[kind].has_levels and preprocessing.spread is None:  # pooled studies have lost their levels
            some = preprocessing.subset(evenly_spaced(np.arange(len(names)), PROFILED_FEATURES))
            profile = Profile.fit(some.corrected(matrix.take(some.rows), batches)[:, training], some)
        shares = None
        if preprocessing.spread is not None:
            measured = (~np.isnan(block[:, training]) for block in matrix.blocks(preprocessing.rows))
            shares = np.concatenate([block.mean(axis=1) for block in measured]).round(2)
        calls = None
        if profile is None:
            sample = matrix.take(evenly_spaced(preprocessing.rows, PROFILED_FEATURES))[:, training]
            calls = np.unique(sample[~np.isnan(sample)]) if holds_calls(sample) else None
        genes = [] if KINDS[kind].features == "probes" else identifying_genes(kind, names["feature"], names["gene"])
        return cls(names["feature"].tolist(), genes, replace(preprocessing, spread=None), profile, shares, calls)

    def coverage(self, found: np.ndarray) -> np.ndarray:
        """The share of the features that are `found`, which may be by patient. A pooled one counts as in training."""
        return np.average(found, axis=0, weights=self.shares)

    def align(self, new: NewLayer) -> tuple[np.ndarray, np.ndarray]:
        """The model's features by the new patients, with NaN for those not found; and which were found."""
        rows = find_features(self.features, self.genes, new.matrix.features, new.genes)
        values = np.full((len(rows), len(new.matrix.patients)), np.nan, np.float32)
        values[rows >= 0] = new.matrix.take_in_order(rows[rows >= 0])
        return values, rows >= 0

    def far_off(self, values: np.ndarray) -> np.ndarray:
        """Patients with over a third of their values more than four standard deviations from the training mean."""
        far = np.abs(values - self.preprocessing.mean[:, None]) > FAR_Z * self.preprocessing.sd[:, None]
        if self.calls is not None:  # a rare lesion is many standard deviations out, and a tumour may have several
            far &= ~np.isin(values, self.calls)
        return far.sum(axis=0) > np.maximum(FAR_SHARE * (~np.isnan(values)).sum(axis=0), 1)

    def from_z_scores(self, scores: np.ndarray) -> np.ndarray:
        """Moves each feature to the training cohort's mean and spread."""
        return scores * self.preprocessing.sd[:, None] + self.preprocessing.mean[:, None]
