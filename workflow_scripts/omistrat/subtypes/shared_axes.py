"""The axes along which several studies vary alike.

Scaling removes the differences between studies' means, but each still has artefacts and features of its own, along
which only its patients spread. So these axes come from the likeness of patients in different studies alone.
"""

import numpy as np

ROUNDING = 1e-6
ALL_COMPONENTS, FEWEST_COMPONENTS = 2000, 10  # shared out among the studies; and what each keeps at least


def shared_axes(coordinates: np.ndarray, study: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The patients on these axes, largest first; and the weights of the patients whose sums are the axes.

    Each patient is placed by the other studies only, as a patient of a new study will be.
    """
    members = [np.flatnonzero(study == code) for code in np.unique(study)]
    width, scores, loadings = max(FEWEST_COMPONENTS, ALL_COMPONENTS // len(members)), [], []
    for rows in members:
        left, spreads, right = np.linalg.svd(coordinates[rows].astype(float), full_matrices=False)
        boost = (1 - len(rows) / len(study)) ** -0.5  # a large study has fewer others to be like
        scores.append(left[:, :width])
        loadings.append(boost * spreads[:width, None] * right[:width])
    owner, stacked = np.repeat(np.arange(len(members)), list(map(len, loadings))), np.vstack(loadings)
    variances, mixtures = np.linalg.eigh(stacked @ stacked.T * (owner[:, None] != owner))
    kept = np.flatnonzero(variances >= ROUNDING * variances.max())[::-1][: max(1, min(most, len(study) // 4))]
    axes, spreads = np.empty((len(study), len(kept))), np.sqrt(np.maximum(variances[kept], 1e-12))
    for number, rows in enumerate(members):
        axes[rows] = scores[number] @ mixtures[owner == number][:, kept]
    return axes * spreads, axes / spreads
