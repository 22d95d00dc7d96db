"""The graph network's embedding of the patients, as one more layer for the VAE."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from omistrat.biology.resources import read_gmt, symbols
from omistrat.data.features import FeatureTable
from omistrat.data.preprocessing import ScaledLayer
from omistrat.errors import UserError, examples
from omistrat.runtime.seeds import derive_seed
from omistrat.settings import Graph
from omistrat.subtypes import feature_graph
from omistrat.subtypes.row_space import RowSpace, fit_row_space

GRAPH = "(graph)"  # its name among the layers, which no layer can have


@dataclass(frozen=True)
class GraphLayer:
    nodes: dict[str, np.ndarray]
    """Positions among each layer's kept features."""
    edges: np.ndarray
    weights: list[np.ndarray]
    center: np.ndarray

    def embed(self, z_scores: Sequence[np.ndarray]) -> np.ndarray:
        """From each layer's nodes by patients to centred node channels by patients."""
        from omistrat.subtypes.graph_network import graph_embedding  # a model without a graph needs no torch

        values = np.concatenate(z_scores).T
        adjacency = feature_graph.normalised_adjacency(self.edges, values.shape[1])
        return graph_embedding(adjacency, self.weights, values) - self.center

    def embed_cohort(self, layers: Mapping[str, ScaledLayer]) -> np.ndarray:
        return self.embed([layers[name].z_scores(nodes) for name, nodes in self.nodes.items()])


def fit_graph(
    layers: Mapping[str, ScaledLayer],
    features: Mapping[str, FeatureTable],
    settings: Graph,
    edge_file: Path | None,
    seed: int,
) -> tuple[GraphLayer, RowSpace]:
    """The network, and its embedding of the patients who have every layer."""
    graph = _fit_network(layers, features, settings, edge_file, seed)
    complete = np.all([layer.present for layer in layers.values()], axis=0)
    space = fit_row_space([graph.embed_cohort(layers)[:, complete]], complete)
    return graph, replace(space, patients=tuple(next(iter(layers.values())).patients))


def _fit_network(
    layers: Mapping[str, ScaledLayer],
    features: Mapping[str, FeatureTable],
    settings: Graph,
    edge_file: Path | None,
    seed: int,
) -> GraphLayer:
    from omistrat.subtypes.graph_network import graph_embedding, train_convolutions

    nodes, z_scores, names = {}, [], []
    for name, layer in layers.items():
        nodes[name] = np.sort(np.argsort(-layer.preprocessing.sd, kind="stable")[: settings.nodes])
        z_scores.append(layer.z_scores(nodes[name]))
        for feature, genes in features[name].names(layer.preprocessing.rows[nodes[name]]).to_numpy():
            names.append({feature, *symbols(feature), *symbols(genes)})
    values = np.concatenate(z_scores).T
    if edge_file is None:
        edges = feature_graph.correlation_edges(values, settings.neighbours)
    elif ".gmt" in edge_file.suffixes:
        edges = feature_graph.gene_set_edges(names, read_gmt(edge_file), settings.neighbours)
    else:
        edges = feature_graph.listed_edges(names, edge_file)
    if edge_file is not None and not edges.size:
        raise UserError(f"{edge_file}: links none of the graph's nodes, such as {examples(map(min, names))}.")
    adjacency = feature_graph.normalised_adjacency(edges, len(names))
    weights = train_convolutions(adjacency, values, settings, derive_seed(seed, "graph"))
    return GraphLayer(nodes, edges, weights, graph_embedding(adjacency, weights, values).mean(axis=1, keepdims=True))
