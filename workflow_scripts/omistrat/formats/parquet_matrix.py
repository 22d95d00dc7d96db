"""A matrix in a Parquet file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from omistrat.errors import UserError
from omistrat.formats import files, text
from omistrat.formats.chunks import table_values
from omistrat.formats.matrices import MAX_ROWS, MatrixFile, Rows


def may_hold_records(path: Path, most_columns: int) -> bool:
    """Whether it could be a long table: narrow, with two columns of names, and small enough to read as text."""
    with files.explained(path):
        file = pq.ParquetFile(path)
    keys = sum(not pa.types.is_floating(kind) for kind in file.schema_arrow.types)
    width = file.metadata.num_columns
    return keys > 1 and width <= most_columns and width * file.metadata.num_rows <= files.MAX_PARQUET_CELLS


class ParquetMatrix(MatrixFile):
    format = "Parquet"

    def __init__(self, path: Path, id_column: str | None) -> None:
        self.path = path
        with files.explained(path):
            self._file = pq.ParquetFile(path)
            schema = self._file.schema_arrow
            if self._file.metadata.num_rows > MAX_ROWS:
                raise UserError(f"{path}: more than the limit of {MAX_ROWS:,} rows. Filter the file first.")
            if not self._file.metadata.num_rows or len(set(schema.names)) < len(schema.names):
                raise UserError(f"{path}: the table has no rows, or two columns of one name. Save it again.")
            index = [name for name in (schema.pandas_metadata or {}).get("index_columns", []) if name in schema.names]
            self.header = index + [name for name in schema.names if name not in index]
            types = dict(zip(schema.names, schema.types, strict=True))
            self._sort_columns(
                (position for position, name in enumerate(self.header) if not pa.types.is_floating(types[name])),
                id_column,
            )

    def _cells(self, position: int, limit: int) -> list[str]:
        batches = self._file.iter_batches(limit, columns=[self.header[position]], use_threads=False)
        return _as_text(next(batches)[0])

    def _first_cells(self, position: int) -> list[str]:
        if pa.types.is_boolean(self._file.schema_arrow.field(self.header[position]).type):
            return []  # they convert to 0 and 1
        return self._cells(position, text.HEAD_LINES)

    def row_names(self, limit: int) -> list[str]:
        with files.explained(self.path):
            columns = [self._cells(position, limit) for position in self.naming.columns]
        return list(map(self.naming.name, zip(*columns, strict=True)))

    def blocks(self, positions: Sequence[int], threads: int = 1) -> Iterator[Rows]:
        names = [self.header[position] for position in self.naming.columns]
        wanted = [self.columns[position] for position in positions]
        floats = pa.schema((name, pa.float32()) for name in wanted)
        with files.explained(self.path):
            for batch in self._file.iter_batches(4096, columns=names + wanted, use_threads=False):
                try:
                    numbers = pa.table(batch).select(wanted).cast(floats, safe=False)
                except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
                    raise UserError(f"{self.path}: a column holds text ({error}). Store numbers only.") from None
                cells = zip(*(_as_text(batch[name]) for name in names), strict=True)
                yield list(map(self.naming.name, cells)), table_values(numbers)


def _as_text(column: pa.Array) -> list[str]:
    return ["" if cell is None else str(cell) for cell in column.to_pylist()]
