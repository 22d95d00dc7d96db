"""Restricted cubic splines, for covariates whose effect is no straight line."""

import numpy as np

from omistrat.survival.outcome import unpack

EVENTS_PER_KNOT, MOST_KNOTS = 12, 5
FEW_VALUES, COMMON = 7, 0.03
OUTER_QUANTILE = {3: 0.1, 4: 0.05, 5: 0.05}  # Harrell's


def spline_term(values: np.ndarray, knots: list[float]) -> np.ndarray:
    """Zero below the first of three knots, and a straight line past the last."""
    first, second, last = knots
    cubes = [np.maximum(values - knot, 0) ** 3 for knot in knots]
    return cubes[0] - (cubes[1] * (last - first) - cubes[2] * (second - first)) / (last - second)


def knots_of_terms(known: np.ndarray, y: np.ndarray) -> list[list[float]]:
    """As many as the events allow. A few codes, such as stages, get a knot each, which makes them categories."""
    allowed, (codes, counts) = unpack(y)[1].sum() // EVENTS_PER_KNOT, np.unique(known, return_counts=True)
    common = codes[counts >= COMMON * len(known)]
    if len(codes) <= FEW_VALUES and len(common) <= allowed:
        knots = common.tolist()
    elif allowed >= 3:
        count = min(3 + allowed // 7, MOST_KNOTS)
        quantiles = np.quantile(known, np.linspace(OUTER_QUANTILE[count], 1 - OUTER_QUANTILE[count], count))
        step = 10 ** np.floor(np.log10(known.std() / 10))  # rounded, so that a knot is no patient's own value
        knots = np.unique((np.round(quantiles / step) * step).round(12)).tolist()
    else:
        return []
    return [[knot, *knots[-2:]] for knot in knots[:-2]]
