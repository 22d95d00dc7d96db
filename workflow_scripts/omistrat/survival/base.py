"""What the survival estimators share."""

import warnings
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from omistrat.errors import examples
from omistrat.survival.curves import on_common_clock
from omistrat.survival.metrics import harrell_c
from omistrat.survival.outcome import in_time_order


@dataclass(eq=False)
class SurvivalEstimator:
    """`fit(X, y)` takes y from `make_outcome`; `predict(X)` gives a risk, where higher is worse.

    It follows scikit-learn's protocol without its base class, whose import would double the start-up of most jobs.
    """

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        vars(self).update(replace(self, **params).get_params())
        return self

    def __sklearn_tags__(self) -> object:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=True))

    def fit(self, X: ArrayLike, y: np.ndarray) -> Self:
        raise NotImplementedError

    def predict(self, X: ArrayLike) -> np.ndarray:
        raise NotImplementedError

    def score(self, X: ArrayLike, y: np.ndarray) -> float:
        return harrell_c(y, self.predict(X))

    def _training_data(self, X: ArrayLike, y: np.ndarray, dtype: DTypeLike) -> tuple[np.ndarray, ...]:
        """The time order, then X, times and events in that order."""
        order, time, event = in_time_order(on_common_clock(y))
        return order, self._training_values(X, order, dtype), time, event

    def _training_values(self, X: ArrayLike, order: np.ndarray, dtype: DTypeLike) -> np.ndarray:
        values = _finite_matrix(X, dtype)
        if len(values) != len(order):
            raise ValueError(f"X has {len(values)} patients and y has {len(order)}")
        self.n_features_in_ = values.shape[1]
        vars(self).pop("feature_names_in_", None)
        if (names := _feature_names(X)) is not None:
            self.feature_names_in_ = names
        return values[order]

    def _new_data(self, X: ArrayLike, dtype: DTypeLike) -> np.ndarray:
        self._check_feature_names(_feature_names(X))
        values = _finite_matrix(X, dtype)
        if values.shape[1] != self.n_features_in_:
            raise ValueError(f"X has {values.shape[1]} features, but the model was fitted on {self.n_features_in_}")
        return values

    def _check_feature_names(self, names: np.ndarray | None) -> None:
        fitted = getattr(self, "feature_names_in_", None)
        if fitted is None or names is None:
            given = names if fitted is None else fitted
            if given is not None and list(given) != list(range(len(given))):
                has, had = ("has", "without") if fitted is None else ("does not have valid", "with")
                warnings.warn(f"X {has} feature names, but {type(self).__name__} was fitted {had} them", stacklevel=4)
            return
        if not np.array_equal(names, fitted):
            unseen, absent = sorted(set(names) - set(fitted), key=str), sorted(set(fitted) - set(names), key=str)
            if unseen or absent:
                problem = f"unseen: {examples(unseen) or 'none'}; missing: {examples(absent) or 'none'}"
            else:
                problem = "they must be in the same order, as in X[model.feature_names_in_]"
            raise ValueError(f"The feature names should match those that were passed during fit: {problem}.")


class LinearSurvivalEstimator(SurvivalEstimator):
    coef_: np.ndarray
    center_: np.ndarray

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The log hazard ratio against the average training patient."""
        return (self._new_data(X, float) - self.center_) @ self.coef_


def _feature_names(X: ArrayLike) -> np.ndarray | None:
    """A frame's labels. Numbers count too, since Entrez IDs are numbers."""
    columns = getattr(X, "columns", None)
    return None if columns is None else np.asarray(columns, object)


def _finite_matrix(X: ArrayLike, dtype: DTypeLike) -> np.ndarray:
    values = np.asarray(X, dtype)
    if values.ndim != 2 or not np.isfinite(values).all():
        raise ValueError("X must be a matrix of finite numbers, patients by features")
    return values
