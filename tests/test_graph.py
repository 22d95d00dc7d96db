import numpy as np
import torch
from numpy.testing import assert_allclose

from omistrat.settings import Graph
from omistrat.subtypes import feature_graph
from omistrat.subtypes.graph_network import convolve, graph_embedding, train_convolutions

RNG = np.random.default_rng(0)


def pairs(edges):
    return {tuple(sorted(edge)) for edge in edges.T.tolist()}


def test_edges_from_gene_sets_and_lists(tmp_path):
    names = [{"cg1", "TP53"}, {"TP53"}, {"MDM2"}, {"ALONE"}]
    assert pairs(feature_graph.gene_set_edges(names, {"p53": ["TP53", "MDM2"]}, 3)) == {(0, 1), (0, 2), (1, 2)}
    (tmp_path / "edges.csv").write_text("from,to\ncg1,MDM2\nALONE,unknown\n")
    assert pairs(feature_graph.listed_edges(names, tmp_path / "edges.csv")) == {(0, 2)}


def test_convolutions_and_their_gradients_equal_the_dense_formula():
    edges = RNG.integers(8, size=(2, 10))
    linked = np.eye(8)
    linked[tuple(edges)] = linked[tuple(edges[::-1])] = 1
    dense = torch.tensor(linked / np.sqrt(np.outer(linked.sum(0), linked.sum(0))))
    values, weights = (
        torch.tensor(RNG.normal(size=(8, 1))),
        [torch.tensor(RNG.normal(size=s), requires_grad=True) for s in ((1, 4), (4, 3))],
    )
    expected = (dense @ (dense @ values @ weights[0]).relu() @ weights[1]).relu()
    ours = convolve(feature_graph.normalised_adjacency(edges, 8), weights, values)[:, 0]
    assert_allclose(ours.detach(), expected.detach(), rtol=1e-5)
    assert_allclose(*(torch.autograd.grad(states.sum(), weights[0])[0] for states in (ours, expected)), rtol=1e-5)


def test_the_embedding_recovers_what_noisy_neighbours_share():
    modules, activity = np.repeat(np.arange(20), 15), RNG.normal(size=(150, 20))
    values = (activity[:, modules] + RNG.normal(size=(150, 300))).astype(np.float32)
    edges = feature_graph.correlation_edges(values, 8)
    assert (modules[edges[0]] == modules[edges[1]]).mean() > 0.99
    adjacency = feature_graph.normalised_adjacency(edges, 300)
    first_node = graph_embedding(adjacency, train_convolutions(adjacency, values, Graph(steps=60), 1), values)[:2]
    assert (
        abs(np.corrcoef(first_node[0] - first_node[1], activity[:, 0])[0, 1])
        > 0.9
        > np.corrcoef(values[:, 0], activity[:, 0])[0, 1]
    )
