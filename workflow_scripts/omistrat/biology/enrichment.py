"""Over-representation of gene sets in a panel, judged against random panels of the candidate features."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse, special

from omistrat.biology.resources import GeneSets
from omistrat.settings import Biology
from omistrat.survival.multiple_testing import benjamini_hochberg

TOP_SCORE = 12
NOMINAL = 0.05
PRECISION = 1e-12  # of a convolution by Fourier transform


def incidence(sets: Sequence[Collection[str]], genes: pd.Index) -> sparse.csr_array:
    """Sets by genes."""
    rows = np.repeat(np.arange(len(sets)), [len(members) for members in sets])
    columns = genes.get_indexer([gene for members in sets for gene in members])
    known = columns >= 0
    return sparse.csr_array((np.ones(known.sum(), np.int32), (rows[known], columns[known])), (len(sets), len(genes)))


def testable_sets(library: GeneSets, genes: pd.Index, settings: Biology) -> tuple[np.ndarray, sparse.csr_array]:
    """The terms whose size among `genes` is within the limits, and their incidence."""
    members = incidence(list(library.values()), genes)
    sizes = members.sum(axis=1)
    kept = np.flatnonzero((sizes >= settings.min_set_size) & (sizes <= settings.max_set_size))
    return np.array(list(library), object)[kept], members[kept]


def hypergeometric_tail(overlap: ArrayLike, total: ArrayLike, marked: ArrayLike, drawn: ArrayLike) -> np.ndarray:
    """P(X >= overlap). SciPy's takes 100 microseconds a value, and there can be a million."""
    cases, index = np.unique(np.broadcast_arrays(overlap, total, marked, drawn), axis=1, return_inverse=True)
    count, among, hits, draws = cases.astype(float)
    count = np.maximum(count, hits + draws - among)

    def log_choose(n: np.ndarray, k: np.ndarray) -> np.ndarray:
        return special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1)

    tail, active = np.zeros(len(count)), np.arange(len(count))
    while len(active):
        k, n, m, d = count[active], among[active], hits[active], draws[active]
        term = np.exp(log_choose(m, k) + log_choose(n - m, d - k) - log_choose(n, d))
        tail[active] += term
        count[active] += 1
        active = active[(k < np.minimum(m, d)) & (term >= 1e-17 * tail[active])]
    return np.minimum(tail, 1)[index.ravel()]


def panel_enrichment(
    genes_of: Sequence[Collection[str]], layers: np.ndarray, in_panel: np.ndarray, library: GeneSets, settings: Biology
) -> pd.DataFrame:
    """Tests every term. The three sequences describe all candidate features.

    The plain test (`p_hypergeometric`) treats a miRNA's many targets, or a segment's many genes, as separate draws,
    and calls nearly any such panel enriched. For `p`, each feature gets a small whole score for how unlikely its own
    overlap with the term is, and the panel's sum is compared with the exact distribution of that sum in random panels
    with as many features of each layer. `chance` is how often a random panel has p < 0.05.
    """
    background = pd.Index(sorted(set().union(*genes_of)))
    terms, members = testable_sets(library, background, settings)
    features, term_sizes = incidence(genes_of, background), members.sum(axis=1)
    hits = (features @ members.T).tocoo()
    surprise = -2 * np.log10(
        hypergeometric_tail(hits.data, len(background), term_sizes[hits.col], features.sum(axis=1)[hits.row]) + 1e-300
    )
    scores = np.clip(np.ceil(surprise), 1, TOP_SCORE).astype(int)

    length = int(in_panel.sum()) * TOP_SCORE + 1
    spectrum = np.ones((len(terms), length // 2 + 1), complex)
    for layer in np.unique(layers[in_panel]):
        in_layer, counts = layers[hits.row] == layer, np.zeros((len(terms), TOP_SCORE + 1))
        np.add.at(counts, (hits.col[in_layer], scores[in_layer]), 1)
        counts[:, 0] = (layers == layer).sum() - counts.sum(axis=1)
        spectrum *= np.fft.rfft(counts / (layers == layer).sum(), length) ** (layers[in_panel] == layer).sum()
    tails = np.clip(np.fft.irfft(spectrum, length)[:, ::-1].cumsum(axis=1)[:, ::-1], PRECISION, 1)
    chosen = in_panel[hits.row]
    p = tails[np.arange(len(terms)), np.bincount(hits.col[chosen], scores[chosen], len(terms)).astype(int)]

    query = np.flatnonzero(features[np.flatnonzero(in_panel)].sum(axis=0))
    shared = members[:, query].tolil().rows
    overlap = np.array([len(row) for row in shared], int)
    return pd.DataFrame(
        {
            "term": terms,
            "overlap": overlap,
            "p": p,
            "q": benjamini_hochberg(p),
            "features": np.bincount(hits.col[chosen], minlength=len(terms)),
            "term_size": term_sizes,
            "query_size": len(query),
            "background": len(background),
            "p_hypergeometric": hypergeometric_tail(overlap, len(background), term_sizes, len(query)),
            "genes": [",".join(background[query[row]]) for row in shared],
            "chance": np.where(tails < NOMINAL, tails, 0).max(axis=1),
        }
    )
