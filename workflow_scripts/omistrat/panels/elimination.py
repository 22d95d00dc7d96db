"""PRISM's recursive feature elimination."""

import numpy as np

from omistrat.runtime.seeds import derive_seed, generator
from omistrat.settings import Elimination
from omistrat.survival.forest import SurvivalForest
from omistrat.survival.resampling import draw_group_holdout

TEST_SHARE = 0.3


def paper_forest(patients: int, trees: int, seed: int) -> SurvivalForest:
    """Maxstat splits of nodes with over 50 patients; fewer in a small cohort, whose trees could not split at all."""
    return SurvivalForest(trees, split="maxstat", min_split=min(51, patients // 3), random_state=seed)


def eliminate(X: np.ndarray, y: np.ndarray, settings: Elimination, max_size: int, trees: int, seed: int) -> np.ndarray:
    """The columns most often left at the size with the best mean C-index, over splits of these patients."""
    sizes = [X.shape[1]]
    while sizes[-1] > 1:
        sizes.append(sizes[-1] - max(1, int(sizes[-1] * settings.step)))
    concordance, left = np.zeros(len(sizes)), np.zeros((len(sizes), X.shape[1]))
    for split in range(settings.splits):
        test = draw_group_holdout(y, TEST_SHARE, generator(seed, "elimination", split))
        ranked = np.arange(X.shape[1])
        for step, size in enumerate(sizes):
            kept = ranked[:size]
            forest = paper_forest((~test).sum(), trees, derive_seed(seed, split, size)).fit(
                X[np.ix_(~test, kept)], y[~test]
            )
            left[step, kept] += 1
            concordance[step] += (
                np.nan_to_num(forest.score(X[np.ix_(test, kept)], y[test])) if size <= max_size else -np.inf
            )
            ranked = kept[np.argsort(-forest.permutation_importance(), kind="stable")]
    best = int(concordance.argmax())
    return np.lexsort((-left.sum(axis=0), -left[best]))[: sizes[best]]
