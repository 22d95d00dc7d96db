"""Sparse graphs over features. No step holds a dense nodes-by-nodes matrix."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from omistrat.formats.files import require_annotation_size
from omistrat.formats.text import sniff

ROWS = 256


def _strongest(profiles: np.ndarray | sparse.csr_array, neighbours: int) -> np.ndarray:
    """Edges (2 by many) from each node to those whose profile is most alike."""
    from sklearn.preprocessing import normalize  # slow to import, and prediction does not need it

    profiles, edges = normalize(profiles), []
    for start in range(0, profiles.shape[0], ROWS):
        similarity = profiles[start : start + ROWS] @ profiles.T
        similarity = similarity.toarray() if sparse.issparse(similarity) else similarity
        np.fill_diagonal(similarity[:, start:], 0)
        best = np.argpartition(-similarity, min(neighbours, similarity.shape[1] - 1))[:, :neighbours]
        rows, slots = np.nonzero(np.take_along_axis(similarity, best, axis=1) > 0)
        edges.append([rows + start, best[rows, slots]])
    return np.hstack(edges)


def correlation_edges(values: np.ndarray, neighbours: int) -> np.ndarray:
    """`values` are z-scores, patients by nodes. Only positive correlations count, since convolutions average."""
    return _strongest(np.ascontiguousarray(values.T), neighbours)


def _nodes_by_name(names: Sequence[Iterable[str]]) -> pd.DataFrame:
    return pd.DataFrame(
        [(node, name) for node, aliases in enumerate(names) for name in set(aliases)], columns=["node", "name"]
    )


def gene_set_edges(
    names: Sequence[Iterable[str]], gene_sets: Mapping[str, Iterable[str]], neighbours: int
) -> np.ndarray:
    """Links nodes that share the most sets. `names` holds each node's ID and genes."""
    members = _nodes_by_name(list(gene_sets.values())).rename(columns={"node": "set"})
    pairs = _nodes_by_name(names).merge(members)[["node", "set"]].drop_duplicates()
    shape = (len(names), len(gene_sets))
    return _strongest(sparse.csr_array((np.ones(len(pairs)), (pairs["node"], pairs["set"])), shape), neighbours)


def listed_edges(names: Sequence[Iterable[str]], path: Path) -> np.ndarray:
    """The first two columns name features or genes. A header line names no node, so it does no harm."""
    require_annotation_size(path)
    layout, nodes = sniff(path), _nodes_by_name(names)
    listed = [layout.header[:2], *([cell.strip() for cell in cells[:2]] for _, cells in layout.rows())]
    pairs = pd.DataFrame(listed, columns=["name", "other"]).merge(nodes).merge(nodes, left_on="other", right_on="name")
    return pairs[["node_x", "node_y"]].to_numpy().T


def normalised_adjacency(edges: np.ndarray, nodes: int) -> sparse.csr_array:
    """D^-1/2 (A + I) D^-1/2 of the undirected graph."""
    directed = sparse.csr_array((np.ones(edges.shape[1]), tuple(edges)), (nodes, nodes))
    linked = ((directed + directed.T + sparse.eye_array(nodes)) > 0).astype(np.float32)
    scale = 1 / np.sqrt(linked.sum(axis=1))
    return (linked * scale * scale[:, None]).tocsr()
