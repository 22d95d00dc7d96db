"""Whether values on a line thin out between two humps."""

from typing import NamedTuple

import numpy as np

STEPS = 12
HUMP_WIDTH, TROUGH_WIDTH = 0.8, 0.7  # on each side of the centre, in standard deviations
# A small group cannot make a deep trough, so a separation beyond that of a flat density, cut in two, counts as well.
FLAT_SEPARATION, DEPTH_PER_SD = 3.5, 2.75
LEAST_DEPTH, GAP_EVIDENCE = 0.8, 3.0


class Trough(NamedTuple):
    depth: float
    """By how many standard errors the trough is emptier than the thinner hump."""
    separation: float
    """Between the humps, in their mean standard deviation."""
    smaller: float
    """The values in the smaller hump."""

    @property
    def evidence(self) -> float:
        beyond_flat = max(self.separation - FLAT_SEPARATION, 0) if self.depth >= LEAST_DEPTH else 0
        return self.depth + DEPTH_PER_SD * beyond_flat

    @property
    def is_gap(self) -> bool:
        return self.evidence >= GAP_EVIDENCE


NO_TROUGH = Trough(np.nan, np.nan, 0)


def find_trough(values: np.ndarray) -> Trough:
    """The humps are sought on the two sides of zero."""
    membership = np.array([values < 0, values >= 0], float)
    for _ in range(STEPS):
        sizes = membership.sum(axis=1)
        if sizes.min() < 3:
            return NO_TROUGH
        centres = membership @ values / sizes
        spreads = np.sqrt((membership * (values - centres[:, None]) ** 2).sum(axis=1) / (sizes - 1) + 1e-6)
        densities = _densities(values, sizes, centres, spreads) + 1e-300
        membership = densities / densities.sum(axis=0)
    between = np.linspace(centres[0], centres[1], 41)[5:-5]
    bottom = between[_densities(between, sizes, centres, spreads).sum(axis=0).argmin()]
    width = TROUGH_WIDTH * np.sqrt(spreads.prod())
    inside, depths = (np.abs(values - bottom) <= width).sum(), []
    for centre, reach, side in zip(centres, HUMP_WIDTH * spreads, (-1, 1), strict=True):
        outwards, nearest = side * (values - bottom), max(width, side * (centre - bottom) - reach)
        hump, share = ((outwards > nearest) & (outwards <= nearest + 2 * reach)).sum(), reach / (reach + width)
        depths.append((hump - share * (hump + inside)) / np.sqrt(max(hump + inside, 1) * share * (1 - share)))
    return Trough(min(depths), (centres[1] - centres[0]) / spreads.mean(), sizes.min())


def _densities(at: np.ndarray, sizes: np.ndarray, centres: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    return (sizes / spreads)[:, None] * np.exp(-(((at - centres[:, None]) / spreads[:, None]) ** 2) / 2)
