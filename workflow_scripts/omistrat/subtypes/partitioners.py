"""Ways to split the patients into k clusters, from several spaces that each hold them all."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy import linalg
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from omistrat.subtypes.ensemble import Ensemble
from omistrat.subtypes.gap_groups import GapGroups
from omistrat.subtypes.neighbours import anchors_of, mean_links, nearest_anchors

STARTS = 20
SPARE_MODES = 7
NETWORK_SHARE = 0.2  # of the links, beside the linear ones
FEWEST_IN_A_PART = 5


def k_means(points: np.ndarray, k: int, seed: int, starts: int = STARTS) -> KMeans:
    return KMeans(k, n_init=starts, random_state=seed).fit(points)


class Partitioner(Protocol):
    points: np.ndarray
    """Patients in the space where silhouettes are measured."""
    members: int

    def split(self, patients: np.ndarray, members: np.ndarray, ks: Sequence[int], seed: int, starts: int) -> np.ndarray:
        """Labels (ks by patients) from some of the patients and members."""


class KMeansPartitioner:
    """The papers' method: k-means, here on the members' spaces side by side."""

    def __init__(self, spaces: Sequence[np.ndarray]) -> None:
        self._spaces, self.members, self.points = spaces, len(spaces), np.hstack(spaces)

    def split(self, patients: np.ndarray, members: np.ndarray, ks: Sequence[int], seed: int, starts: int) -> np.ndarray:
        points = np.hstack([self._spaces[member][patients] for member in members])
        return np.array([k_means(points, k, seed, starts).labels_ for k in ks])


class GraphPartitioner:
    """Parts the patients at their gaps, and then cuts each group where its neighbour graph is thinnest.

    The graph alone would let strong continuous variation, such as tumour purity, hide a gap along a weaker direction.
    """

    gaps: GapGroups | None = None

    def __init__(
        self, spaces: Sequence[np.ndarray], pooled: Sequence[np.ndarray], linear: np.ndarray | None = None
    ) -> None:
        """The graph comes from the members' `spaces` and the `linear` links; silhouettes are measured in `pooled`."""
        self.members, self.points = len(spaces), np.hstack([normalize(space) for space in pooled])
        self._anchors, self._neighbours = anchors_of(len(self.points)), list(map(nearest_anchors, spaces))
        self._linear = linear

    def _links(self, patients: np.ndarray, members: np.ndarray) -> np.ndarray:
        """The patients by the anchors among them."""
        links = mean_links([self._neighbours[member] for member in members], patients) if len(members) else 0
        if self._linear is not None:
            links = NETWORK_SHARE * links + (1 - NETWORK_SHARE) * self._linear[patients]
        return np.compress(np.isin(self._anchors, patients), links, axis=1)

    def split(self, patients: np.ndarray, members: np.ndarray, ks: Sequence[int], seed: int, starts: int) -> np.ndarray:
        links, is_anchor = self._links(patients, members), np.isin(patients, self._anchors)
        coarse = self._gap_groups(patients, links, is_anchor, seed)
        groups = coarse[max(coarse)]
        parts = [np.flatnonzero(groups == group) for group in np.unique(groups)]
        spectra = [_Spectrum(links[part][:, np.isin(np.flatnonzero(is_anchor), part)], max(ks)) for part in parts]
        # Each further cluster goes to the group that has the slowest mode left.
        turns = sorted((-value, slot) for slot, spectrum in enumerate(spectra) for value in spectrum.cuts())
        labels = np.zeros((len(ks), len(patients)), int)
        for row, k in zip(labels, ks, strict=True):
            if k < len(parts):
                row[:] = coarse[k]
                continue
            counts = 1 + np.bincount([slot for _, slot in turns[: k - len(parts)]], minlength=len(parts)).astype(int)
            for part, spectrum, count, before in zip(parts, spectra, counts, np.cumsum(counts) - counts, strict=True):
                row[part] = before + spectrum.labels(count, seed, starts)
        return labels

    def _gap_groups(
        self, patients: np.ndarray, links: np.ndarray, is_anchor: np.ndarray, seed: int
    ) -> dict[int, np.ndarray]:
        """Labels for each number of groups. A patient who lacks a layer goes with their neighbours."""
        if self.gaps is None:
            return {1: np.zeros(len(patients), int)}
        complete, found = self.gaps.space.complete[patients], {}
        rows = (np.cumsum(self.gaps.space.complete) - 1)[patients[complete]]
        for count, known in self.gaps.found_in(rows, np.random.default_rng(seed)).items():
            found[count] = labels = np.full(len(patients), -1)
            labels[complete] = known
            labels[~complete] = (links[~complete] @ (labels[is_anchor, None] == np.unique(known))).argmax(axis=1)
        return found


class _Spectrum:
    """The leading eigenvalues and eigenvectors of a normalised graph, without the one that every graph has.

    Where the anchors are fewer than the patients, singular values and vectors take their place.
    """

    def __init__(self, links: np.ndarray, most: int) -> None:
        self._most = min(most, links.shape[1], len(links) // FEWEST_IN_A_PART)
        if self._most < 2:
            self._values, self._axes = np.empty(0), np.empty((len(links), 0))
            return
        square = links.shape[0] == links.shape[1]
        graph = links + links.T if square else links
        rows, columns = (np.sqrt(np.maximum(graph.sum(axis=axis), 1e-3)) for axis in (1, 0))
        graph = graph / rows[:, None] / columns - np.outer(
            rows / np.linalg.norm(rows), columns / np.linalg.norm(columns)
        )
        leading = (max(0, len(columns) - most - SPARE_MODES), len(columns) - 1)
        values, axes = linalg.eigh(graph if square else graph.T @ graph, subset_by_index=leading, check_finite=False)
        if not square:
            values = np.sqrt(np.maximum(values, 1e-12))
            axes = graph @ axes / values
        self._values, self._axes = np.clip(values[::-1], 0.01, 0.999), axes[:, ::-1]

    def cuts(self) -> np.ndarray:
        """For each cut that the group has room for, how slowly a random walk crosses it."""
        return self._values[: self._most - 1]

    def labels(self, k: int, seed: int, starts: int) -> np.ndarray:
        if k == 1:
            return np.zeros(len(self._axes), int)
        # k clusters need k - 1 axes. Cutting off there would let two nearly equal eigenvalues swap the result, so
        # the axes fade instead, as in a random walk just long enough to shrink the kth to a quarter.
        steps = np.log(0.25) / np.log(self._values[k - 1])
        faded = (self._axes * (self._values / self._values[0]) ** steps)[:, : k + SPARE_MODES]
        return k_means(normalize(faded), k, seed, starts).labels_


def partitioner(ensemble: Ensemble, method: str, linear: np.ndarray | None = None) -> Partitioner:
    """Without `linear`, from the networks alone."""
    latent = ensemble.latent
    if method == "consensus":
        return GraphPartitioner(list(ensemble.views), list(latent), linear)
    # Standardising a dimension that the VAE has switched off would blow its noise up to full size.
    spread = latent.std(axis=1, keepdims=True)
    return KMeansPartitioner(list(latent / np.maximum(spread, 0.25 * spread.max(axis=2, keepdims=True))))
