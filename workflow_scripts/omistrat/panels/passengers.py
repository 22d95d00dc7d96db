"""Keeping passengers off the ballot. Where burden predicts survival, every long gene seems to."""

import numpy as np
from scipy import special

from omistrat.survival.cox import CoxRegression, score_tests
from omistrat.survival.multiple_testing import benjamini_hochberg

BURDEN_LEVEL, GENE_LEVEL = 0.05, 0.1


def eligible_columns(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Of a layer of mutations, whose last column is the burden: it, and the genes that predict survival beyond it."""
    genes, burden = X[:, :-1], X[:, -1].astype(float)
    model = CoxRegression().fit(burden[:, None], y)
    if not model.summary()["p"][0] < BURDEN_LEVEL:
        return np.arange(X.shape[1])
    # With a curve, so that no gene is needed to mark where hypermutation begins.
    q = benjamini_hochberg(special.chdtrc(1, score_tests(genes, np.column_stack([burden, burden**2]), y)))
    return np.flatnonzero(np.append(q < GENE_LEVEL, True))
