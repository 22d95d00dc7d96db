"""Who is whose neighbour, in the networks' latent spaces and in the layers' own components.

In a large cohort, neighbours are sought among evenly spaced anchors, so the cost is linear in the patients.
"""

from collections.abc import Sequence

import numpy as np
from sklearn.preprocessing import normalize

from omistrat.subtypes.row_space import RowSpace, principal_components

ANCHORS = 1500
ROWS = 128  # at a time, to stay in cache
LAYER_COMPONENTS, JOINT_COMPONENTS, SHARED_COMPONENTS = 30, 20, 10
LEAST_SHARED = 0.02


def anchors_of(patients: int) -> np.ndarray:
    return np.unique(np.linspace(0, patients - 1, ANCHORS).round().astype(int))


def nearest_anchors(space: np.ndarray, present: np.ndarray | None = None) -> np.ndarray:
    """For each patient, the other anchors at the smallest angle: as many as the square root of their number."""
    directions, anchors = normalize(space), anchors_of(len(space))
    absent = np.zeros(len(anchors), bool) if present is None else ~present[anchors]
    count, opposite, found = max(1, round(len(anchors) ** 0.5 * (1 - absent.mean()))), -directions[anchors].T, []
    for start in range(0, len(directions), ROWS):
        distance = directions[start : start + ROWS] @ opposite
        among = np.arange(*np.searchsorted(anchors, [start, start + ROWS]))
        distance[anchors[among] - start, among], distance[:, absent] = np.inf, np.inf
        found.append(np.argpartition(distance, count)[:, :count].astype(np.int16))
    return np.concatenate(found)


def mean_links(neighbours: Sequence[np.ndarray], patients: np.ndarray) -> np.ndarray:
    """The patients by all anchors: the share of the spaces in which the two are neighbours."""
    width = len(anchors_of(len(neighbours[0])))
    links = np.empty((len(patients), width), np.float32)
    for start in range(0, len(patients), ROWS):
        rows = patients[start : start + ROWS]
        cells = np.hstack([found[rows] for found in neighbours]) + np.arange(len(rows))[:, None] * width
        links[start : start + ROWS] = np.bincount(cells.ravel(), minlength=len(rows) * width).reshape(len(rows), -1)
    return links / len(neighbours)


def _damped(space: RowSpace) -> np.ndarray:
    """The leading components, with their spreads evened out by half, so that the first few do not decide alone."""
    components = space.coordinates[:, :LAYER_COMPONENTS]
    return components / np.sqrt(components[space.present].std(axis=0))


def joint_components(spaces: Sequence[RowSpace]) -> np.ndarray:
    """Of all layers side by side, each scaled so that its leading direction counts about the same."""
    parts = [(part := _damped(space)) / np.sum(part[space.present].var(axis=0) ** 2) ** 0.25 for space in spaces]
    return principal_components(np.hstack(parts), JOINT_COMPONENTS)


def shared_variance(spaces: Sequence[RowSpace]) -> np.ndarray:
    """For each layer, the adjusted share of its leading components' variance that the other layers predict."""
    leading, shares = [space.coordinates[:, :SHARED_COMPONENTS].astype(float) for space in spaces], []
    for slot, space in enumerate(spaces):
        own = leading[slot][space.present]
        others = np.hstack([own[:, :0], *(part[space.present] for other, part in enumerate(leading) if other != slot)])
        unexplained = np.square(own - others @ np.linalg.lstsq(others, own)[0]).sum() / np.square(own).sum()
        shares.append(1 - unexplained * len(own) / max(len(own) - others.shape[1], 1))
    return np.maximum(shares, LEAST_SHARED)


def layer_links(spaces: Sequence[RowSpace]) -> np.ndarray:
    """The mean over the layers that both patients have. A layer counts by the square of its shared variance."""
    everyone = np.arange(len(spaces[0].present))
    anchors, weights = anchors_of(len(everyone)), shared_variance(spaces).astype(np.float32) ** 2
    links, possible = np.zeros((2, len(everyone), len(anchors)), np.float32)
    for space, weight in zip(spaces, weights, strict=True):
        both = weight * np.outer(space.present, space.present[anchors])
        links += both * mean_links([nearest_anchors(_damped(space), space.present)], everyone)
        possible += both
    return links / np.maximum(possible, 1e-9)


def linear_links(spaces: Sequence[RowSpace]) -> np.ndarray:
    """Patients by anchors, from each layer alone and from all together."""
    joint = joint_components(spaces)
    return (layer_links(spaces) + mean_links([nearest_anchors(joint)], np.arange(len(joint)))) / 2
