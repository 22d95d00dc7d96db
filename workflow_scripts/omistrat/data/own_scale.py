"""A study's layer as z-scores of its own values, by which different platforms become comparable."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from omistrat.catalog.kinds import KINDS
from omistrat.data.feature_names import spelling
from omistrat.data.features import identifying_genes
from omistrat.data.fitting import with_batches_corrected
from omistrat.data.matrix import BLOCK, Matrix
from omistrat.data.moments import feature_moments
from omistrat.data.preprocessing import Preprocessing
from omistrat.data.quality import sample_problems
from omistrat.settings import Filters

MIN_TO_STANDARDISE = 20


@dataclass(frozen=True)
class OwnScale:
    """Of the features that vary in the study. No other study and no outcome has a say in it."""

    kind: str
    measured: Matrix
    preprocessing: Preprocessing
    batches: pd.DataFrame
    moments: pd.DataFrame
    """Of the values as measured, as `feature_moments` gives them; with each `feature` and its `gene`."""
    patients: int
    """How many have a sound sample."""

    @classmethod
    def of(
        cls, kind: str, matrix: Matrix, genes: pd.Index, batches: pd.DataFrame, allowed: np.ndarray | bool = True
    ) -> OwnScale:
        """`batches` are corrected first. Broken samples are scaled too, but shape nothing."""
        sound = (sample_problems(matrix, Filters().of(kind)) == "").to_numpy()
        (moments,) = feature_moments(matrix, [sound], fingerprint=False)
        rows = np.flatnonzero((moments["variance"] > 0) & allowed)
        moments = (
            moments.assign(feature=matrix.features, gene=identifying_genes(kind, matrix.features, genes))
            .iloc[rows]
            .reset_index(drop=True)
        )
        scaling = Preprocessing(rows, moments["mean"].to_numpy(), np.sqrt(moments["variance"].to_numpy()), np.inf)
        return cls(
            kind, matrix, with_batches_corrected(scaling, matrix, sound, batches), batches, moments, int(sound.sum())
        )

    def z_scores(self, positions: np.ndarray) -> np.ndarray:
        """Some of the features, in any order, by patients. Missing values stay so."""
        scaling = self.preprocessing.subset(positions)
        values = scaling.corrected(self.measured.take_in_order(scaling.rows), self.batches)
        return (values - scaling.mean[:, None]) / scaling.sd[:, None]

    @property
    def matrix(self) -> Matrix:
        positions = np.arange(len(self.moments))
        return Matrix(
            len(positions),
            self.measured.patients,
            lambda block: self.z_scores(positions[block * BLOCK :][:BLOCK]),
            lambda: pd.Index(self.moments["feature"]),
        )

    @cached_property
    def genes(self) -> pd.Index:
        """The gene that each feature stands for on other platforms, or "". Of its probes, the most variable does."""
        genes, kind = pd.Index(self.moments["gene"]), KINDS[self.kind]
        if kind.features == "probes":
            return genes.str[:0]
        # Two antibodies against one protein measure different things.
        by_variance = np.argsort(-self.moments["variance"].to_numpy(), kind="stable")
        repeated = spelling(genes)[by_variance].duplicated(keep=False if kind.measures == "intensities" else "first")
        return genes.where(~repeated[np.argsort(by_variance)], "")

    @cached_property
    def matchable(self) -> pd.DataFrame:
        """The `position` and `name` of each feature that other studies may have, by a key that they would give it."""
        features, kind = self.moments["feature"], KINDS[self.kind]
        names = pd.Index(features.where(self.genes == "", self.genes))
        is_spare_probe = (self.genes == "") & (self.moments["gene"] != "")
        keeps_its_id = kind.features == "probes" or kind.measures == "intensities"
        table = pd.DataFrame({"position": features.index, "name": names}, spelling(names))
        return table[~is_spare_probe.to_numpy() | keeps_its_id].loc[lambda rows: ~rows.index.duplicated()]
