"""Matrices that are held in memory: a data frame, or an AnnData file."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd

from omistrat.errors import UserError, examples, no_such_file
from omistrat.formats.matrices import CELLS_AT_ONCE, MatrixFile, Rows
from omistrat.formats.row_names import RowNaming


class FrameMatrix(MatrixFile):
    """Patients in rows. `label` stands for the file's name in messages."""

    rows_are_samples = True

    def __init__(self, frame: pd.DataFrame, label: str | Path) -> None:
        require_labelled_rows(frame, str(label))
        self.path, self._frame = Path(label), frame
        self.header, self.naming = ["index", *map(str, frame.columns)], RowNaming([0])
        untyped = (position for position, dtype in enumerate(frame.dtypes, 1) if dtype.kind not in "biuf")
        self.text_columns = {position: self.header[position] for position in (0, *filter(self._holds_text, untyped))}
        self.columns = {place: name for place, name in enumerate(self.header) if place not in self.text_columns}

    def _first_cells(self, position: int) -> list[str]:
        return self._frame.iloc[:200, position - 1].dropna().astype(str).tolist()

    def row_names(self, limit: int) -> list[str]:
        return [str(name) for name in self._frame.index[:limit]]

    def blocks(self, positions: Sequence[int], threads: int = 1) -> Iterator[Rows]:
        step, columns = max(1, CELLS_AT_ONCE // len(positions)), np.subtract(positions, 1)
        for start in range(0, len(self._frame), step):
            part = self._frame.iloc[start : start + step].take(columns, axis=1)
            try:
                with np.errstate(over="ignore"):
                    values = part.to_numpy(np.float32, copy=True, na_value=np.nan)
            except TypeError, ValueError:
                mixed = part.select_dtypes(exclude=["number", "bool"]).columns
                raise UserError(
                    f"{self.path}: text among the numbers of {examples(mixed)}. Use NaN if missing."
                ) from None
            yield [str(name) for name in part.index], values


def require_labelled_rows(frame: pd.DataFrame, label: str) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise UserError(f"{label}: needs a pandas DataFrame with patients in rows, not {type(frame).__name__}.")
    if isinstance(frame.index, pd.RangeIndex) and frame.index.name is None:
        raise UserError(
            f"{label}: the index only counts the rows, and patients are never matched by position. Use "
            "`set_index` on the IDs; or if these numbers are the IDs, name the index with `rename_axis('patient')`."
        )
    if frame.index.nlevels > 1 or frame.index.hasnans:
        raise UserError(f"{label}: the index must hold one ID for each row, with none missing.")


def scverse(package: str) -> ModuleType:
    """anndata or mudata, which are optional."""
    try:
        return import_module(package)
    except ImportError:
        raise UserError(f"This needs {package}. In omistrat's folder, run: pip install '.[mudata]'") from None


def open_anndata(path: Path) -> FrameMatrix:
    """`X`, with observations as samples."""
    if not path.is_file():
        raise no_such_file(path)
    anndata = scverse("anndata")
    try:
        frame = anndata.read_h5ad(path).to_df()
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise UserError(f"{path}: not an AnnData file with values in X ({error}). Save it again.") from None
    return FrameMatrix(anndata_frame(frame, path), path)


def anndata_frame(frame: pd.DataFrame, label: str | Path) -> pd.DataFrame:
    """AnnData numbers the rows as text where it was given no names."""
    if list(frame.index) == list(map(str, range(len(frame)))) and frame.index.name is None:
        raise UserError(f"{label}: `obs_names` only count the rows. Set them to the samples' IDs.")
    return frame
