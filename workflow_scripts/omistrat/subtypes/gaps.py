"""Which clusters have a gap between them, judged on patients who did not define the clusters."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from omistrat.subtypes.mixture import Mixture
from omistrat.subtypes.trough import NO_TROUGH, Trough, find_trough

SMALLEST_SHARE, SMALLEST_SIZE = 0.05, 10  # fewer are outliers, and no subtype
OUTLIER_SHARE = 0.035
CUTS_TRIED = 3
ALL_CUTS_UP_TO = 8
MOST_UNJUDGED = 0.25

Side = tuple[int, ...]


class Refit(NamedTuple):
    """The clusters as they are found again without some patients."""

    training: np.ndarray
    held_out: np.ndarray
    """Masks of the points."""
    mixture: Mixture
    labels: np.ndarray
    """Of the training points."""


class Cut(NamedTuple):
    first: Side
    second: Side
    trough: Trough
    patients: np.ndarray
    margins: np.ndarray
    """Each such held-out patient's distance from the boundary, positive on the second side."""
    is_gap: bool

    @property
    def merit(self) -> tuple[bool, float]:
        return self.is_gap, float(np.nan_to_num(self.trough.evidence, nan=-99))


class GapFinder:
    def __init__(self, points: np.ndarray, labels: np.ndarray, refits: Sequence[Refit]) -> None:
        """`labels` run from 0. The refits' held-out patients cover the points once."""
        self._points, self._labels, self._refits, count = points, labels, refits, labels.max() + 1
        self._sizes, self._distances = np.bincount(labels), Mixture.of_labels(points, labels, count).distances()
        self._overlaps = []
        for refit in refits:
            self._overlaps.append(overlap := np.zeros((len(refit.mixture.weights), count)))
            np.add.at(overlap, (refit.labels, labels[refit.training]), 1)

    def search(self) -> tuple[list[Side], list[Cut]]:
        """The groups of clusters that gaps part; and each group's best cut, from the top down.

        A cut is judged on all patients of its group. The patients of two clusters alone can thin out between them
        merely because their neighbours took the middle.
        """
        groups, cuts, pending = [], [], [self.clusters]
        while pending:
            group = pending.pop(0)
            best = self.best_cut(group)
            cuts += [best] if best else []
            if best and best.is_gap:
                pending += [best.first, best.second]
            else:
                groups.append(group)
        return groups, cuts

    @property
    def clusters(self) -> Side:
        return tuple(np.flatnonzero(self._sizes).tolist())

    def best_cut(self, group: Side) -> Cut | None:
        return max((self.judge(*sides) for sides in self._widest_cuts(group)), key=lambda cut: cut.merit, default=None)

    @property
    def _smallest(self) -> float:
        return max(SMALLEST_SIZE, SMALLEST_SHARE * len(self._points))

    def _widest_cuts(self, group: Side) -> list[tuple[Side, Side]]:
        """By the distance between the nearest clusters on the two sides."""
        cuts = [
            sides for sides in _cuts(group) if min(self._sizes[list(side)].sum() for side in sides) >= self._smallest
        ]
        return sorted(cuts, key=lambda sides: -self._distances[np.ix_(*sides)].min())[:CUTS_TRIED]

    def judge(self, first: Side, second: Side) -> Cut:
        patients, margins, unjudged = [np.empty(0, int)], [np.empty(0)], 0
        for refit, overlap in zip(self._refits, self._overlaps, strict=True):
            rows, found = np.flatnonzero(refit.held_out), overlap.sum(axis=1) > 0
            on_first, on_second = (overlap[:, list(side)].sum(axis=1) for side in (first, second))
            sizes = overlap.sum(axis=1)
            in_group = (on_first + on_second > sizes / 2) & (sizes >= OUTLIER_SHARE * sizes.sum())
            sides = [np.flatnonzero(in_group & on_side) for on_side in (on_first >= on_second, on_first < on_second)]
            if (
                min(on[side].sum() / max(on.sum(), 1) for on, side in zip((on_first, on_second), sides, strict=True))
                < 0.5
            ):
                unjudged += len(rows)
                continue
            closeness = refit.mixture.closeness(self._points[rows])
            apart = np.maximum(refit.mixture.distances()[np.ix_(*sides)], 1e-9)
            past_the_middle = (closeness[sides[1]] - closeness[sides[0], None]) / apart[..., None]
            belongs = in_group[np.where(found[:, None], closeness, -np.inf).argmax(axis=0)]
            patients.append(rows[belongs])
            margins.append(past_the_middle.min(axis=0).max(axis=0)[belongs])
        values = np.concatenate(margins)
        trough = find_trough(values) if unjudged <= MOST_UNJUDGED * len(self._points) else NO_TROUGH
        is_gap = trough.is_gap and trough.smaller >= self._smallest * (1 - unjudged / len(self._points))
        return Cut(first, second, trough, np.concatenate(patients), values, bool(is_gap))


def _cuts(group: Side) -> Iterator[tuple[Side, Side]]:
    largest = len(group) // 2 if len(group) <= ALL_CUTS_UP_TO else 2
    for size in range(1, largest + 1):
        for first in combinations(group, size):
            if 2 * size < len(group) or group[0] in first:
                yield first, tuple(cluster for cluster in group if cluster not in first)
