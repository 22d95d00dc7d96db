from pathlib import Path

from omistrat.model.format import save_tree
from omistrat.model.structure import to_tree
from omistrat.settings import Graph
from omistrat.subtypes.graph_layer import fit_graph
from omistrat.workflow.steps.loading import open_features, scaled_layers


def run(
    matrices: dict[str, Path],
    zscores: dict[str, Path],
    features: dict[str, Path],
    quality: Path,
    settings: Graph,
    seed: int,
    network: Path,
    space: Path,
    edges: Path | None = None,
) -> None:
    graph, embedding = fit_graph(
        scaled_layers(matrices, zscores, quality), open_features(features), settings, edges, seed
    )
    embedding.save(space)
    save_tree(to_tree(graph), network)
