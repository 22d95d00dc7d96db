"""A saved model is `model.json` and `arrays.safetensors`: one tree of values, with its arrays kept apart."""

import hashlib
import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from omistrat import __version__
from omistrat.errors import UserError

FORMAT_VERSION = 3
DESCRIPTION, ARRAYS = "model.json", "arrays.safetensors"
_ARRAY = "$array"


def save_tree(tree: dict[str, Any], folder: Path) -> None:
    arrays: dict[str, np.ndarray] = {}

    def set_aside(value: np.ndarray | np.generic) -> object:
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := str(len(arrays))] = np.asarray(value, order="C")
        return {_ARRAY: name}

    header = {"format_version": FORMAT_VERSION, "omistrat_version": __version__}
    description = json.loads(json.dumps(header | tree, default=set_aside))
    folder.mkdir(parents=True, exist_ok=True)
    try:
        save_file(arrays, folder / ARRAYS)
    except SafetensorError as error:
        raise UserError(f"{folder}: cannot write the model ({error}). Free some space and run again.") from None
    (folder / DESCRIPTION).write_text(json.dumps({"sha256": _checksum(description, folder)} | description) + "\n")
    shutil.copymode(folder / DESCRIPTION, folder / ARRAYS)  # save_file hides it from the rest of the lab


def load_tree(folder: Path) -> tuple[dict[str, Any], int]:
    """As it was saved, and its format's version."""
    try:
        description = json.loads((folder / DESCRIPTION).read_bytes())
        version, recorded = description["format_version"], description.pop("sha256", None)
        if version > FORMAT_VERSION:
            raise UserError(f"{folder}: model format {version} is newer than this omistrat reads. Upgrade omistrat.")
        if (version != 1 or recorded) and recorded != _checksum(description, folder):
            raise damaged(folder, "its files do not match their checksum")
        tree = _with_arrays(description, load_file(folder / ARRAYS))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, SafetensorError) as error:
        raise UserError(f"{folder}: not a whole omistrat model ({error}). Give a cohort's `model` folder.") from None
    del tree["format_version"]
    tree.pop("omistrat_version", None)
    return tree, version


def require_free(folder: Path) -> None:
    description = folder / DESCRIPTION
    if description.exists():
        with description.open("rb") as file:
            is_model = b'"omistrat_version"' in file.read(500)
    else:
        is_model = not (folder / ARRAYS).exists()
    if not is_model:
        raise UserError(f"{folder}: holds a {DESCRIPTION} or {ARRAYS} that is no omistrat model. Name another folder.")


def damaged(folder: Path, problem: str) -> UserError:
    return UserError(f"{folder}: the model is damaged: {problem}. Copy both of its files again, or rerun the workflow.")


def _checksum(description: dict[str, Any], folder: Path) -> str:
    """Of both files, so that halves of two models do not pass for one."""
    with (folder / ARRAYS).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(json.dumps(description).encode())
    return digest.hexdigest()


def _with_arrays(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, dict):
        return arrays[value[_ARRAY]] if _ARRAY in value else {key: _with_arrays(value[key], arrays) for key in value}
    if isinstance(value, list) and value and not isinstance(value[0], str):
        return [_with_arrays(item, arrays) for item in value]
    return value
