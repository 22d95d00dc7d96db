"""Pre-ranked gene set enrichment analysis."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from omistrat.biology.enrichment import testable_sets
from omistrat.biology.resources import GeneSets, symbols
from omistrat.runtime.compiled import kernel
from omistrat.runtime.seeds import generator
from omistrat.settings import Biology
from omistrat.survival.multiple_testing import benjamini_hochberg

SIZE_STEP = 1.1  # sets within a tenth in size share their null
LEADING_GENES = 15


@kernel
def enrichment_scores(weights: np.ndarray, ranks: np.ndarray, starts: np.ndarray) -> tuple:
    """The running sum's largest deviation for each set of ascending `ranks`, and the hit at which it comes."""
    scores, peaks = np.zeros(len(starts) - 1), np.zeros(len(starts) - 1, np.int64)
    for index in range(len(scores)):
        hits = ranks[starts[index] : starts[index + 1]]
        total, walked, score, peak = 1e-300, 0.0, 0.0, 0
        for rank in hits:
            total += weights[rank]
        per_hit, per_miss = 1 / total, 1 / max(len(weights) - len(hits), 1)
        for slot, rank in enumerate(hits):
            before = walked * per_hit - (rank - slot) * per_miss
            walked += weights[rank]
            after = walked * per_hit - (rank - slot) * per_miss
            if max(after, -before) > abs(score):
                score, peak = (after if after >= -before else before), slot
        scores[index], peaks[index] = score, peak
    return scores, peaks


def mean_by_gene(features: pd.DataFrame) -> pd.DataFrame:
    """Genes by subtypes, from the `t` of features whose `gene` cell may name several."""
    totals = features.groupby(["gene", "subtype"], observed=True)["t"].agg(["sum", "count"]).unstack()
    genes = totals.index.to_series().astype(str).map(symbols).explode().dropna()
    totals = totals.loc[genes.index].groupby(genes.to_numpy()).sum()
    return (totals["sum"] / totals["count"]).dropna(axis=1)


def gsea(statistics: pd.DataFrame, libraries: Mapping[str, GeneSets], settings: Biology, seed: int) -> pd.DataFrame:
    """`statistics` has genes in rows and a column for each `query`. The null is random gene sets of like size."""
    genes, rng = statistics.index, generator(seed, "gsea")
    tested = {name: testable_sets(library, genes, settings) for name, library in libraries.items()}
    tested = {name: sets for name, sets in tested.items() if len(sets[0])}
    if not tested:
        return pd.DataFrame()
    like_size = {name: _like_size(members.sum(axis=1), len(genes)) for name, (_, members) in tested.items()}
    sizes = np.unique(np.concatenate(list(like_size.values())))
    draws = np.array([rng.choice(len(genes), sizes[-1], replace=False) for _ in range(settings.permutations)], np.int32)
    orders = {query: np.argsort(-values.to_numpy(), kind="stable") for query, values in statistics.items()}
    weights = {query: np.abs(statistics[query].to_numpy(float)[order]) for query, order in orders.items()}
    nulls: dict[tuple[str, int], np.ndarray] = {}
    for size in sizes:
        ranks, starts = np.sort(draws[:, :size]).ravel(), np.arange(len(draws) + 1, dtype=np.int64) * size
        nulls |= {
            (query, size): np.sort(enrichment_scores(weight, ranks, starts)[0]) for query, weight in weights.items()
        }

    tables = []
    for query, order in orders.items():
        ranked_genes = genes.to_numpy()[order]
        for name, (terms, members) in tested.items():
            ranked = members[:, order].sorted_indices()
            scores, peaks = enrichment_scores(
                weights[query], ranked.indices.astype(np.int32), ranked.indptr.astype(np.int64)
            )
            p, nes = np.ones(len(terms)), np.zeros(len(terms))
            for size in np.unique(like_size[name]):
                for sign in (1, -1):
                    null, rows = sign * nulls[query, size][::sign], (like_size[name] == size) & (sign * scores > 0)
                    if len(null := null[null > 0]):
                        p[rows] = (1 + len(null) - np.searchsorted(null, sign * scores[rows])) / (1 + len(null))
                        nes[rows] = scores[rows] / null.mean()
            hits = np.split(ranked.indices, ranked.indptr[1:-1])
            edges = [
                places[: peak + 1] if score > 0 else places[peak:][::-1]
                for places, peak, score in zip(hits, peaks, scores, strict=True)
            ]
            table = {"query": query, "library": name, "term": terms, "overlap": [len(edge) for edge in edges], "p": p}
            table |= {"q": benjamini_hochberg(p), "es": scores, "nes": nes, "term_size": members.sum(axis=1)}
            tables.append(
                pd.DataFrame(table).assign(genes=[",".join(ranked_genes[edge[:LEADING_GENES]]) for edge in edges])
            )
    return pd.concat(tables, ignore_index=True)


def _like_size(sizes: np.ndarray, genes: int) -> np.ndarray:
    return np.minimum(np.round(SIZE_STEP ** np.round(np.log(sizes) / np.log(SIZE_STEP))), genes).astype(int)
