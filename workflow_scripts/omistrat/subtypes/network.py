"""STRIVE's attention VAE, as functions of named weights. Every array has a leading axis of ensemble members.

Training runs these functions on torch's tensors. Prediction runs them on NumPy's arrays, and so never waits for torch.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from omistrat.settings import Network

type Array = Any  # of either library
SMALL_START = 0.1  # early outputs then stay near zero, and early attention is even


class Arithmetic(NamedTuple):
    """What the two libraries spell differently."""

    dense: Callable[[Array, Array, Array], Array]
    """Of inputs, weights and biases."""
    relu: Callable[[Array], Array]
    softmax: Callable[[Array], Array]
    stack: Callable[[Sequence[Array], int], Array]


NUMPY = Arithmetic(
    dense=lambda x, weight, bias: x @ weight + bias,
    relu=lambda x: np.maximum(x, 0),
    softmax=lambda x: special.softmax(x, axis=-1),
    stack=np.stack,
)


class DenseShape(NamedTuple):
    inputs: int
    outputs: int
    gain: float = 1.0
    """Times He's initialisation."""


def _stack_shapes(name: str, widths: Sequence[int]) -> dict[str, DenseShape]:
    return {
        f"{name}.layers.{depth}": DenseShape(*sizes, SMALL_START if depth == len(widths) - 2 else 1.0)
        for depth, sizes in enumerate(pairwise(widths))
    }


def encoder_shapes(inputs: Sequence[int], shape: Network) -> dict[str, DenseShape]:
    """Its dense layers by name. Each has a `.weight` and a `.bias`."""
    shapes = {}
    for block, width in enumerate(inputs):
        shapes[f"blocks.{block}.compress"] = DenseShape(width, shape.gate)
        if shape.attention:
            shapes[f"blocks.{block}.score"] = DenseShape(shape.gate, shape.gate, SMALL_START)
        shapes[f"blocks.{block}.project"] = DenseShape(shape.gate, shape.embedding)
    return shapes | _stack_shapes("joint", [shape.embedding * len(inputs), *shape.hidden, 2 * shape.latent])


def decoder_shapes(outputs: Sequence[int], shape: Network) -> dict[str, DenseShape]:
    shapes: dict[str, DenseShape] = {}
    for layer, width in enumerate(outputs):
        shapes |= _stack_shapes(f"decoders.{layer}", [shape.latent, *shape.hidden[::-1], width])
    return shapes


@dataclass(frozen=True)
class Members:
    """The networks of an ensemble. To encode, they need no weights of the decoders."""

    weights: Mapping[str, Array]
    shape: Network
    arithmetic: Arithmetic

    def encode(self, layers: Sequence[Array], shown: Array) -> tuple[Array, Array]:
        """Mean and log variance of the latent. `shown` (members, patients, layers) is 0 for a layer to ignore."""
        return self._posterior(self._embed(layers), shown)

    def decode(self, layer: int, latent: Array) -> Array:
        return self._stack(f"decoders.{layer}", latent)

    def views(self, layers: Sequence[Array], present: Array, cross_layer: bool) -> tuple[Array, Array]:
        """Latent means (members, views, patients, latent), and who has each view.

        A network trained across layers gives one view for each layer; any other gives one view of them all.
        """
        embeddings, stack = self._embed(layers), self.arithmetic.stack
        masks = [_only(layer, present) for layer in range(len(layers))] if cross_layer else [present]
        means = [self._posterior(embeddings, mask)[0] for mask in masks]
        return stack(means, 1), stack(masks, 0).sum(-1).clip(max=1)

    def linear_map(self, layers: int) -> list[Array]:
        """For each layer, the product of the weights from its inputs to the latent mean."""
        *hidden, last = (self.weights[f"joint.layers.{depth}.weight"] for depth in range(len(self.shape.hidden) + 1))
        joint, width = last[..., : self.shape.latent], self.shape.embedding
        for weight in reversed(hidden):
            joint = weight @ joint
        return [
            self.weights[f"blocks.{block}.compress.weight"]
            @ (self.weights[f"blocks.{block}.project.weight"] @ joint[:, block * width : (block + 1) * width])
            for block in range(layers)
        ]

    def _dense(self, name: str, x: Array) -> Array:
        return self.arithmetic.dense(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def _stack(self, name: str, x: Array) -> Array:
        """Dense layers with ReLU between them."""
        for depth in range(len(self.shape.hidden)):
            x = self.arithmetic.relu(self._dense(f"{name}.layers.{depth}", x))
        return self._dense(f"{name}.layers.{len(self.shape.hidden)}", x)

    def _attend(self, block: str, x: Array) -> Array:
        """Compresses one omics layer, gates the compressed units for each patient, and projects them."""
        compressed = self.arithmetic.relu(self._dense(f"{block}.compress", x))
        if self.shape.attention:
            # Softmax weights average 1 / width, which would starve the layers above.
            gates = self.arithmetic.softmax(self._dense(f"{block}.score", compressed)) * self.shape.gate
            compressed = compressed * gates
        return self.arithmetic.relu(self._dense(f"{block}.project", compressed))

    def _embed(self, layers: Sequence[Array]) -> Array:
        return self.arithmetic.stack([self._attend(f"blocks.{block}", x) for block, x in enumerate(layers)], -2)

    def _posterior(self, embeddings: Array, shown: Array) -> tuple[Array, Array]:
        shares = shown * (shown.shape[-1] / shown.sum(-1).clip(min=1)[..., None])
        weighted = embeddings * shares[..., None]
        both = self._stack("joint", weighted.reshape(*weighted.shape[:-2], -1))
        return both[..., : self.shape.latent], both[..., self.shape.latent :].clip(-20, 10)


def _only(layer: int, present: Array) -> Array:
    mask = present * 0
    mask[:, layer] = present[:, layer]
    return mask


def pool_views(views: Array, has_view: Array, centres: Array) -> Array:
    """The mean of each patient's views. Centring each view keeps a missing layer from shifting the patient."""
    return ((views - centres) * has_view[..., None]).sum(1) / has_view.sum(0).clip(min=1)[:, None]
