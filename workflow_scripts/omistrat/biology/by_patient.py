"""Gene sets tested across patients. A set's genes move together, so against random genes any labels enrich some."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse, special, stats

from omistrat.biology.resources import symbols


def gene_values(blocks: Iterable[np.ndarray], feature_genes: pd.Series, genes: pd.Index) -> np.ndarray:
    """Genes by patients: the mean z-score of each gene's features, against the patient's mean over all genes."""
    named = feature_genes.reset_index(drop=True).map(symbols).explode().dropna()
    rows = genes.get_indexer(named)
    shape = (len(genes), len(feature_genes))
    members = sparse.csc_array(
        (np.ones((rows >= 0).sum(), np.float32), (rows[rows >= 0], named.index[rows >= 0])), shape
    )
    totals, done = None, 0
    for block in blocks:
        totals = np.zeros((len(genes), block.shape[1]), np.float32) if totals is None else totals
        part = members[:, done : done + len(block)].tocsr()
        touched = np.flatnonzero(np.diff(part.indptr))
        totals[touched] += part[touched] @ block
        done += len(block)
    assert totals is not None  # a layer has features
    totals /= np.maximum(members.sum(axis=1), 1)[:, None]
    return totals - totals.mean(axis=0)


def set_statistics(members: sparse.csr_array, values: np.ndarray, subtypes: np.ndarray) -> pd.DataFrame:
    """Sets by subtypes: Wilcoxon's z for the set's score in a subtype's patients against the others'."""
    ranks, count = stats.rankdata(members.astype(np.float32) @ values, axis=1), len(subtypes)
    ranks -= ranks.mean(axis=1, keepdims=True)
    spread, found = np.maximum(ranks.std(axis=1), 1e-9), {}
    for subtype, size in zip(*np.unique(subtypes, return_counts=True), strict=True):
        error = spread * np.sqrt(max(size * (count - size), 1) / (count - 1))
        found[subtype] = ranks[:, subtypes == subtype].sum(axis=1) / error
    return pd.DataFrame(found)


def p_in_direction(z: np.ndarray, direction: np.ndarray) -> np.ndarray:
    return np.minimum(2 * special.ndtr(-z * np.sign(direction)), 1)
