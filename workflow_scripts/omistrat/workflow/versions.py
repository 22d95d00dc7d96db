"""The versions of the libraries that a job has loaded, which an upgrade during or after the job does not change."""

import platform
import sys
from collections.abc import Iterable

from omistrat import __version__

DISTRIBUTION_BY_MODULE = {
    "imblearn": "imbalanced-learn",
    "numba": "numba",
    "numpy": "numpy",
    "pandas": "pandas",
    "pyarrow": "pyarrow",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "torch": "torch",
    "xgboost": "xgboost" if sys.platform == "darwin" else "xgboost-cpu",
}
"""The libraries that can change a number in the results."""


def get_loaded_versions(imported_modules: Iterable[str]) -> dict[str, str]:
    """Only those among `imported_modules`: a job of the step server also inherits the libraries of other steps."""
    modules = sorted(DISTRIBUTION_BY_MODULE.keys() & sys.modules.keys() & set(imported_modules))
    libraries = {DISTRIBUTION_BY_MODULE[module]: str(sys.modules[module].__version__) for module in modules}
    return {"omistrat": __version__, "python": platform.python_version()} | libraries
