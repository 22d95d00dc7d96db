"""What every matrix offers its reader, whatever the format: named columns, and rows in blocks."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from omistrat.errors import UserError, in_file
from omistrat.formats.headers import find_id_column, is_remarks_header
from omistrat.formats.numbers import is_missing, looks_like_number
from omistrat.formats.row_names import RowNaming, are_distinct, choose_naming, describes_rows
from omistrat.formats.sample_names import are_paths, shorter_names

MAX_ROWS = 10_000_000
MAX_ASSEMBLED_CELLS = 1_000_000_000
CELLS_AT_ONCE = 4_000_000

Rows = tuple[list[str], np.ndarray]


class MatrixFile(ABC):
    """A table of numbers with named rows and columns. Either may be the samples."""

    path: Path
    header: list[str]
    naming: RowNaming
    columns: dict[int, str]
    """Name of each numeric column, by position."""
    text_columns: dict[int, str]
    """The columns that describe the rows, as cBioPortal's second ID or GISTIC's cytoband does."""
    rows_are_samples = False
    """What to assume where no list of patients says which side holds them."""
    format = "table"
    scale: str | None = None
    """Where the format says what its values are."""
    remarks: Sequence[str] = ()
    """What was assumed in reading."""
    set_aside: Mapping[str, int] = {}
    """Rows that `blocks` passed over, by cause."""

    def aliases(self) -> dict[str, list[str]]:
        """Other names of the columns, by which a sample may be known. The first serves where none is."""
        names = self.columns.values()
        return shorter_names(names) if not self.rows_are_samples and len(names) <= 50_000 and are_paths(names) else {}

    def annotation(self) -> pd.DataFrame | None:
        """By row name: the `gene`, and perhaps the `chromosome`, where the file gives them."""
        return None

    @abstractmethod
    def row_names(self, limit: int) -> list[str]: ...

    @abstractmethod
    def blocks(self, positions: Sequence[int], threads: int = 1) -> Iterator[Rows]:
        """Row names and float32 values of the given columns."""

    @abstractmethod
    def _first_cells(self, position: int) -> list[str]: ...

    def _sort_columns(self, may_hold_text: Iterable[int], id_column: str | None) -> None:
        described = set(filter(self._holds_text, may_hold_text))
        described |= {len(self.header) - 1} if is_remarks_header(self.header[-1]) else set()
        leading = [] if self._starts_with_values(described) else [0]
        while leading and len(leading) < len(self.header):
            if len(leading) not in described and not describes_rows(self.header[len(leading)]):
                break
            leading.append(len(leading))
        if id_column is not None:
            with in_file(self.path):
                self.naming = RowNaming([find_id_column(self.header, id_column)])
        elif leading:
            self.naming = choose_naming(self.header, {column: self._first_cells(column) for column in leading[:100]})
        else:
            self.naming = RowNaming([self._only_column_of_names(described)])
        described.update(leading, self.naming.columns)
        self.text_columns = {position: self.header[position] for position in sorted(described)}
        self.columns = {
            position: name
            for position, name in enumerate(self.header)
            if position not in described and (name or not all(map(is_missing, self._first_cells(position))))
        }

    def _only_column_of_names(self, text_columns: set[int]) -> int:
        named = [column for column in text_columns if are_distinct(self._first_cells(column))]
        if len(named) != 1:
            raise UserError(
                f"{self.path}: the first column must name the rows, but holds numbers such as "
                f"{self._first_cells(0)[0][:30]}. Put the names first, or give their column as the layer's `id`."
            )
        return named[0]

    def _holds_text(self, position: int) -> bool:
        cells = [cell for cell in self._first_cells(position) if not is_missing(cell)]
        return sum(map(looks_like_number, cells)) * 2 < len(cells)

    def _starts_with_values(self, text_columns: set[int]) -> bool:
        """Whole numbers can be IDs, unless their column is headed like the samples beside it."""
        cells = self._first_cells(0)
        if 0 in text_columns or not cells:
            return False
        fractions = [cell for cell in cells if re.fullmatch(r"-?\d+[.,]\d+", cell.strip())]
        shapes = {re.sub(r"[^\W_]", "x", name) for name in self.header[:3]}
        headed_alike = len(shapes) == 1 and re.search(r"\d", self.header[0]) and all(map(looks_like_number, cells))
        return len(fractions) * 2 > len(cells) or bool(headed_alike)


class AssembledMatrix(MatrixFile):
    """Features by samples, put together from records or from several files."""

    def __init__(self, path: Path, names_from: str, features: list[str], samples: list[str]) -> None:
        self.path, self.header, self._features = path, [names_from, *samples], features
        self.naming, self.text_columns, self.columns = RowNaming([0]), {}, dict(enumerate(samples, 1))

    def _first_cells(self, position: int) -> list[str]:
        return []

    def row_names(self, limit: int) -> list[str]:
        return self._features[:limit]

    def _take(self, rows: slice, samples: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def blocks(self, positions: Sequence[int], threads: int = 1) -> Iterator[Rows]:
        step, samples = max(1, CELLS_AT_ONCE // len(positions)), np.subtract(positions, 1)
        for rows in (slice(start, start + step) for start in range(0, len(self._features), step)):
            yield self._features[rows], self._take(rows, samples)


def require_cells(path: Path, features: int, samples: int) -> None:
    if features * samples > MAX_ASSEMBLED_CELLS:
        raise UserError(
            f"{path}: {features:,} features by {samples:,} samples are more than the limit of "
            f"{MAX_ASSEMBLED_CELLS:,} values for this format. Filter the file, or save it as a matrix."
        )
