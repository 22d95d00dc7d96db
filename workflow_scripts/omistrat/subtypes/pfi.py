"""STRIVE's search, within one subtype, for features that predict vital status."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from imblearn.over_sampling import SMOTE
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier

from omistrat.data.preprocessing import standardised
from omistrat.runtime.seeds import derive_seed, generator
from omistrat.settings import Pfi
from omistrat.subtypes.permutation import permutation_importance
from omistrat.subtypes.pfi_summary import TEST_SHARE
from omistrat.survival.resampling import stratified_folds, stratified_holdout

INNER_FOLDS = 3

CLASSIFIERS: dict[str, Callable[[int, int], Any]] = {
    "logistic_regression": lambda trees, seed: LogisticRegression(max_iter=1000),
    "random_forest": lambda trees, seed: RandomForestClassifier(trees, random_state=seed),
    "gbm": lambda trees, seed: GradientBoostingClassifier(n_estimators=trees, max_features="sqrt", random_state=seed),
    "xgboost": lambda trees, seed: XGBClassifier(
        n_estimators=trees,
        max_depth=3,
        learning_rate=0.1,
        colsample_bytree=0.3,
        max_bin=32,
        n_jobs=1,
        random_state=seed,
    ),
}


class SplitResult(NamedTuple):
    classifier: str
    test: np.ndarray
    scores: np.ndarray
    importance: np.ndarray
    chosen: np.ndarray


def _balanced(X: np.ndarray, died: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    fewest = min(died.sum(), (~died).sum())
    return SMOTE(k_neighbors=int(min(5, fewest - 1)), random_state=seed).fit_resample(X, died.astype(int))


def run_split(X: np.ndarray, died: np.ndarray, settings: Pfi, seed: int) -> list[SplitResult]:
    """One 70/30 split of a subtype's patients. X may hold NaN.

    Importance is measured on folds held out within the training part: forests and boosters fit their own training
    rows perfectly, so permuting those changes nothing.
    """
    rng = generator(seed, "split")
    test = stratified_holdout(died, TEST_SHARE, rng)
    training = np.flatnonzero(~test)
    folds = stratified_folds(died[training], INNER_FOLDS, rng)
    importance = {name: np.zeros(X.shape[1]) for name in CLASSIFIERS}
    for fold in range(INNER_FOLDS):
        fitted, held_out = training[folds != fold], training[folds == fold]
        values, fold_seed = standardised(X, fitted).astype(np.float32), derive_seed(seed, "fold", fold)
        balanced = _balanced(values[fitted], died[fitted], fold_seed)
        orders = np.array([rng.permutation(len(held_out)) for _ in range(settings.permutations)])
        for name, make in CLASSIFIERS.items():
            model = make(settings.trees, fold_seed).fit(*balanced)
            importance[name] += permutation_importance(model, values[held_out], died[held_out], orders) / INNER_FOLDS

    values, results, tie_break = standardised(X, training).astype(np.float32), [], rng.permutation(X.shape[1])
    for name, make in CLASSIFIERS.items():
        chosen = np.lexsort((tie_break, -importance[name]))[: settings.top]
        model = make(settings.trees, seed).fit(*_balanced(values[np.ix_(training, chosen)], died[training], seed))
        scores = model.predict_proba(values[np.ix_(test, chosen)])[:, 1]
        results.append(SplitResult(name, np.flatnonzero(test), scores, importance[name], chosen))
    return results
