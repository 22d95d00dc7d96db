"""Cancer subtypes and survival marker panels from multi-omics data.

The names below are imported when first used, so that `import omistrat` is quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from omistrat.data.cohort import Cohort
    from omistrat.data.layer import Layer
    from omistrat.errors import UserError
    from omistrat.model.external import Validation, validate
    from omistrat.model.model import Model, Prediction
    from omistrat.panels.model import Evaluation, PanelModel, evaluate
    from omistrat.subtypes.model import SubtypeModel

__version__ = "0.4.0.dev0"
__all__ = [
    "Cohort",
    "Evaluation",
    "Layer",
    "Model",
    "PanelModel",
    "Prediction",
    "SubtypeModel",
    "UserError",
    "Validation",
    "evaluate",
    "validate",
]

_MODULES = {
    "Layer": "data.layer",
    "Cohort": "data.cohort",
    "SubtypeModel": "subtypes.model",
    "PanelModel": "panels.model",
    "evaluate": "panels.model",
    "Evaluation": "panels.model",
    "Model": "model.model",
    "Prediction": "model.model",
    "validate": "model.external",
    "Validation": "model.external",
    "UserError": "errors",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'omistrat' has no attribute '{name}'")
    return getattr(import_module(f"omistrat.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
