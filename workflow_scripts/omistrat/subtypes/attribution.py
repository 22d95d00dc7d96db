"""STRIVE's encoder-weight ranking: how much each feature shapes the latent space, to first order."""

from collections.abc import Iterable, Sequence

import numpy as np

from omistrat.runtime.parallel import ordered_map
from omistrat.settings import Vae
from omistrat.subtypes.ensemble import Ensemble, network_inputs
from omistrat.subtypes.row_space import RowSpace

MEMBERS = 20  # the ranking has settled long before; each one costs a pass of patients by features


def coordinate_maps(ensemble: Ensemble, spaces: Sequence[RowSpace], settings: Vae) -> list[np.ndarray]:
    """For each layer, the linear map (members, components, latent) from its unscaled coordinates to the latent."""
    scales = np.concatenate(
        [np.full(space.coordinates.shape[1], space.scale) for space in network_inputs(spaces, settings)]
    )
    widths = [space.truncated(settings.rank).coordinates.shape[1] for space in spaces]
    unscaled = ensemble.tensors["linear_map"] / scales[:, None].astype(np.float32)
    return np.split(unscaled, np.cumsum(widths)[:-1], axis=1)


def contributions(
    blocks: Iterable[np.ndarray], space: RowSpace, coordinate_map: np.ndarray, latent: np.ndarray, threads: int = 1
) -> np.ndarray:
    """Each feature's mean absolute value in the latents projected back through the product of the encoder's weights.

    `blocks` are the z-scores that `space` was fitted on.
    """
    dual = space.dual_axes[space.present, : coordinate_map.shape[1]]
    maps, latent = coordinate_map[:MEMBERS], latent[:MEMBERS, space.present]

    def score(block: np.ndarray) -> np.ndarray:
        axes, total = block @ dual, np.zeros(len(block), np.float32)
        for member_map, member_latent in zip(maps, latent, strict=True):
            weights = axes @ member_map
            for start in range(0, len(block), 128):  # small enough to stay in cache
                projected = weights[start : start + 128] @ member_latent.T
                total[start : start + 128] += np.einsum("ij->i", np.abs(projected, out=projected))
        return total / (len(maps) * latent.shape[1])

    return np.concatenate(list(ordered_map(score, blocks, threads)))
