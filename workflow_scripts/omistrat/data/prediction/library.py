"""Library sizes of new counts, measured over the genes that the training counts were divided by."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from omistrat.data.matrix import Matrix
from omistrat.data.prediction.inputs import find_features
from omistrat.data.survey import Survey
from omistrat.errors import UserError, examples

MIN_SHARE = 0.95


@dataclass(frozen=True)
class Library:
    features: list[str]
    genes: list[str]
    shares: np.ndarray
    """Each feature's mean share of the training patients' counts."""
    typical_size: float

    @classmethod
    def of(cls, matrix: Matrix, rows: np.ndarray, names: pd.DataFrame, typical_size: float) -> Library:
        """From the stored log2(counts per million + 1) of the `rows` that were summed, and their `names`."""
        sums = np.concatenate([np.nansum(np.exp2(block) - 1, axis=1) for block in matrix.blocks(rows)])
        return cls(names["feature"].tolist(), names["gene"].tolist(), sums / sums.sum(), float(f"{typical_size:.3g}"))

    def sizes(self, survey: Survey, features: pd.Index, genes: pd.Index) -> np.ndarray:
        """`features` are the distinct names of the surveyed counts. Further genes are ignored."""
        found = find_features(self.features, self.genes, features, genes)
        share = 1 - self.shares[found < 0].sum(dtype=float)
        if share < MIN_SHARE:
            raise too_few_genes(f"the file's genes hold only {max(share, 0):.0%} of a training patient's counts")
        shares = pd.Series(self.shares[found >= 0]).groupby(features[found[found >= 0]]).sum()
        rows = np.flatnonzero(survey.matrix.features.isin(shares.index))
        _require_measured(survey.matrix, rows, shares)
        return survey.totals(rows) / share


def _require_measured(matrix: Matrix, rows: np.ndarray, shares: pd.Series) -> None:
    """A file joined from two sources may lack genes in some patients only. One who lacks the layer needs no size."""
    names = matrix.features[rows]
    weights = (shares[names] / names.value_counts()[names]).to_numpy()
    measured, done = np.zeros(len(matrix.patients)), 0
    for block in matrix.blocks(rows):
        measured += weights[done : done + len(block)] @ ~np.isnan(block)
        done += len(block)
    if (partial := (measured > 0) & (measured < MIN_SHARE)).any():
        raise too_few_genes(f"the counts of {examples(matrix.patients[partial])} are missing for many genes")


def too_few_genes(evidence: str) -> UserError:
    return UserError(
        f"{evidence}, so library sizes are unknown. Give the counts of all genes; or give counts per million of "
        "the whole library, and state the scale `tpm`."
    )
