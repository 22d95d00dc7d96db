"""The ovarian paper's graph convolutions, trained without labels to restore hidden feature values."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from omistrat.settings import Graph
from omistrat.subtypes.adam import Adam

BATCH = 16
HIDDEN_SHARE = 0.3


class _Propagate(torch.autograd.Function):
    """Multiplies by the adjacency matrix, which is symmetric and so is its own gradient."""

    @staticmethod
    def forward(context: torch.autograd.function.FunctionCtx, states: Tensor, adjacency: sparse.csr_array) -> Tensor:
        context.adjacency = adjacency  # type: ignore[attr-defined]
        return torch.from_numpy(adjacency @ states.detach().flatten(1).numpy()).reshape(states.shape)

    @staticmethod
    def backward(context: torch.autograd.function.FunctionCtx, *gradients: Tensor) -> tuple[Tensor, None]:
        return _Propagate.apply(gradients[0], context.adjacency), None  # type: ignore[attr-defined]


def convolve(adjacency: sparse.csr_array, weights: Sequence[Tensor], values: Tensor) -> Tensor:
    """H <- ReLU(A H W) for each W, from nodes by patients to nodes by patients by channels."""
    states = values[..., None]
    for weight in weights:
        states = (_Propagate.apply(states, adjacency) @ weight).relu()
    return states


def train_convolutions(adjacency: sparse.csr_array, values: np.ndarray, settings: Graph, seed: int) -> list[np.ndarray]:
    """`values` are z-scores, patients by nodes."""
    random, by_node = torch.Generator().manual_seed(seed), torch.from_numpy(np.ascontiguousarray(values.T))
    weights = []
    for inputs, outputs in pairwise([1, *settings.channels]):
        # Channels start in pairs of opposite sign, so that ReLU loses neither high values nor low ones.
        signs = (-1.0) ** (torch.arange(inputs)[:, None] + torch.arange(outputs))
        weights.append(nn.Parameter(signs * (0.5 + torch.rand(inputs, outputs, generator=random)) / inputs**0.5))
    readout = nn.Parameter(torch.zeros(settings.channels[-1]))
    optimiser = Adam([*weights, readout], 0.02)
    for _ in range(settings.steps):
        batch = by_node[:, torch.randperm(by_node.shape[1], generator=random)[:BATCH]]
        hidden = torch.rand(batch.shape, generator=random) < HIDDEN_SHARE
        restored = convolve(adjacency, weights, batch * ~hidden) @ readout
        optimiser.zero_grad()
        ((restored - batch).square() * hidden).mean().backward()
        optimiser.step()
    return [weight.detach().numpy() for weight in weights]


def graph_embedding(adjacency: sparse.csr_array, weights: Sequence[np.ndarray], values: np.ndarray) -> np.ndarray:
    """Node channels by patients."""
    states = convolve(adjacency, [torch.tensor(weight) for weight in weights], torch.from_numpy(values.T.copy()))
    return states.permute(0, 2, 1).reshape(-1, len(values)).numpy()
