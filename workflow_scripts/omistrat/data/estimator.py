"""What the models that are fitted to a `Cohort` share: settings, cores, and being fitted or not."""

from collections.abc import Callable, Mapping
from functools import cached_property, wraps
from typing import Any, cast

from omistrat.config.loading import load_analysis
from omistrat.data.cohort import Cohort
from omistrat.data.prediction.trained_layer import TrainedLayer
from omistrat.data.quality import MIN_PATIENTS
from omistrat.errors import UserError
from omistrat.runtime.parallel import Workers, available_cores


class NotFittedError(UserError, AttributeError):
    """As scikit-learn's, it is an AttributeError too, so that `hasattr` works."""


def _not_fitted(model: CohortModel) -> NotFittedError:
    return NotFittedError(f"This {type(model).__name__} is not fitted yet. Call fit(cohort) first.")


def requires_fit[Method: Callable[..., Any]](method: Method) -> Method:
    @wraps(method)
    def checked(model: CohortModel, *arguments: Any, **keywords: Any) -> Any:
        if not model._fitted:
            raise _not_fitted(model)
        return method(model, *arguments, **keywords)

    return cast(Method, checked)


class CohortModel:
    SECTION: str
    """Of the config, whose keys are the model's keywords."""

    def __init__(
        self,
        effort: str,
        seed: int,
        filters: Mapping[str, Any] | None,
        cores: int | None,
        progress: bool,
        keywords: Mapping[str, Any],
    ) -> None:
        if cores is not None and cores < 1:
            raise UserError(f"cores must be 1 or more, or None for all, not {cores}.")
        self.settings = load_analysis(
            {"effort": effort, "seed": seed, "filters": filters or {}, self.SECTION: keywords}
        )
        self.workers = Workers(cores or available_cores(), progress)
        self._keywords = {**keywords, "effort": effort, "seed": seed, "filters": filters}
        self._fitted = False

    def _start_fit(self, cohort: Cohort) -> None:
        """Forgets all that an earlier fit learned or cached."""
        require_cohort(cohort)
        for name in vars(self).keys() - {"settings", "workers", "_keywords"}:
            delattr(self, name)
        self._cohort, self._fitted = cohort, False
        self._kinds = {name: layer.kind for name, layer in cohort.layers.items()}
        self._features = {name: layer.feature_table for name, layer in cohort.layers.items()}
        self._filters = {name: self.settings.filters.of(kind) for name, kind in self._kinds.items()}

    @cached_property
    @requires_fit
    def trained_layers_(self) -> dict[str, TrainedLayer]:
        """How each layer was given, so that new patients' are read alike."""
        return {
            name: TrainedLayer.of(layer.kind, layer.summary, layer.matrix, layer.feature_table)
            for name, layer in self._cohort.layers.items()
            if name in self._kinds
        }

    def __getattr__(self, name: str) -> Any:
        if name.endswith("_") and not name.startswith("_") and not vars(self).get("_fitted"):
            raise _not_fitted(self)
        return object.__getattribute__(self, name)

    def _findings(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        keywords = ", ".join(f"{key}={value!r}" for key, value in self._keywords.items() if value is not None)
        return f"{type(self).__name__}({keywords}): {self._findings() if self._fitted else 'not fitted'}"


def require_cohort(cohort: Cohort) -> None:
    if not isinstance(cohort, Cohort):
        raise UserError(f"This needs a Cohort, not {type(cohort).__name__}.")
    if len(cohort) < MIN_PATIENTS:
        raise UserError(f"The cohort has {len(cohort)} patients, and {MIN_PATIENTS} are needed. See its `left_out`.")
