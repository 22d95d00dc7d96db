"""False discovery rates."""

import numpy as np


def benjamini_hochberg(p: np.ndarray) -> np.ndarray:
    """Skips NaN. SciPy's version refuses it, and its module takes a second to import."""
    order = np.argsort(-p)[: np.count_nonzero(~np.isnan(p))]
    q = np.full(len(p), np.nan)
    q[order] = np.minimum(np.minimum.accumulate(p[order] * len(order) / np.arange(len(order), 0, -1)), 1)
    return q
