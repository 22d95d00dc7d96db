"""Parsing chosen columns of a large text table, a chunk at a time."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from omistrat.errors import UserError
from omistrat.formats import files
from omistrat.formats.numbers import NumberStyle
from omistrat.formats.text import MAX_LINES, STYLE_COLUMNS, Layout
from omistrat.runtime.parallel import ordered_map

CHUNK_BYTES = 8_000_000
MAX_NAMES, MAX_NAME_BYTES = 2_000_000, 250_000_000
"""Of the distinct names in one column of a table of records."""
COLUMN_LIMIT = files.TextSize(MAX_LINES, 1_000_000_000)
"""Of the columns that are held in memory whole."""


class Chunk(NamedTuple):
    first_line: int
    data: bytes


class Cells(NamedTuple):
    texts: list[pa.Array]
    """One array for each column."""
    numbers: np.ndarray
    """Rows by columns."""


def chunks_of(layout: Layout) -> Iterator[Chunk]:
    """Whole lines, from below the header to the table's end."""
    # Wide files get larger chunks, since Arrow pays for every column of each.
    line, size = layout.body_line, CHUNK_BYTES * min(1 + len(layout.header) // 1500, 6)
    with files.open_bytes(layout.path) as stream:
        stream.read(layout.body_offset)
        while data := stream.read(size):
            rest = stream.readline(files.MAX_LINE_BYTES)
            if len(rest) == files.MAX_LINE_BYTES:
                raise files.line_too_long(layout.path)
            data += rest
            if layout.end and (end := _line_starting(layout.end.encode(), data)) >= 0:
                yield Chunk(line, data[:end])
                return
            yield Chunk(line, data)
            line += files.count_lines(data)
    layout.require_no_end()


def _line_starting(start: bytes, data: bytes) -> int:
    place = data.find(start[:1])  # one byte is found several times faster than a word
    place = data.find(start, place) if place >= 0 else -1
    while place > 0 and data[place - 1] not in b"\r\n":
        place = data.find(start, place + 1)
    return place


def style_of(layout: Layout, columns: Sequence[int]) -> NumberStyle:
    return layout.dialect.style(row[column] for row in layout.first_rows for column in columns[:STYLE_COLUMNS])


def table_values(table: pa.Table, dtype: type = np.float32) -> np.ndarray:
    if not table.num_columns or not table.num_rows:
        return np.empty(table.shape, dtype)
    return np.concatenate([batch.to_tensor(null_to_nan=True).to_numpy() for batch in table.to_batches()], dtype=dtype)


@dataclass(frozen=True)
class ColumnParser:
    """Arrow takes the regular chunks. The others are parsed cell by cell, which also names what is wrong."""

    layout: Layout
    texts: Sequence[int]
    numbers: Sequence[int]
    style: NumberStyle
    dtype: type = np.float32

    @classmethod
    def of(
        cls, layout: Layout, texts: Sequence[int], numbers: Sequence[int] = (), dtype: type = np.float32
    ) -> ColumnParser:
        return cls(layout, texts, numbers, style_of(layout, numbers), dtype)

    def blocks(self, threads: int = 1) -> Iterator[Cells]:
        with files.explained(self.layout.path):
            yield from ordered_map(self.parse, chunks_of(self.layout), threads)

    def whole(self) -> Cells:
        blocks, row_count, byte_count = [], 0, 0
        for block in self.blocks():
            row_count += len(block.numbers)
            byte_count += sum(text.nbytes for text in block.texts)
            files.require_within_limit(self.layout.path, files.TextSize(row_count, byte_count), COLUMN_LIMIT)
            blocks.append(block)
        blocks = blocks or [self.parse(Chunk(self.layout.body_line, b""))]
        texts = [pa.concat_arrays(list(parts)) for parts in zip(*(block.texts for block in blocks), strict=True)]
        return Cells(texts, np.concatenate([block.numbers for block in blocks]))

    def parse(self, chunk: Chunk) -> Cells:
        with suppress(ValueError):
            if not self.numbers and max(self.texts) < len(self.layout.header) / 3 and b'"' not in chunk.data:
                return self._split_starts(chunk.data)
        with suppress(ValueError):
            texts, numbers = list(map(str, self.texts)), list(map(str, self.numbers))
            # In the file's order, columns convert twice as fast: neighbours share cache lines.
            table = self.read_csv(chunk.data, len(self.layout.header), texts, sorted(numbers, key=int))
            cells = Cells(
                [table[name].combine_chunks() for name in texts], table_values(table.select(numbers), self.dtype)
            )
            if _are_data_rows(cells):
                return cells
        return self._parse_by_cell(chunk)

    def _split_starts(self, data: bytes) -> Cells:
        """For a MAF, whose hundred further columns need not be cut apart."""
        separator, codes = self.layout.dialect.separator, np.frombuffer(data, np.uint8)
        offsets = np.append(0, np.flatnonzero(codes == ord("\n")) + 1).astype(np.int32)
        count = len(offsets) - 1
        if offsets[-1] < len(data) or np.count_nonzero(codes == ord(separator)) != count * (
            len(self.layout.header) - 1
        ):
            raise ValueError("an irregular line")
        lines = pa.Array.from_buffers(pa.binary(), count, [None, pa.py_buffer(offsets), pa.py_buffer(data)])
        fields = pc.split_pattern(lines, separator, max_splits=max(self.texts) + 1)
        cells = Cells([pc.list_element(fields, at).cast(pa.string()) for at in self.texts], np.empty((count, 0)))
        if not _are_data_rows(cells):
            raise ValueError("a comment")
        return cells

    def read_csv(self, data: bytes, width: int, texts: list[str], numbers: list[str]) -> pa.Table:
        return pa.csv.read_csv(
            pa.py_buffer(data),
            pa.csv.ReadOptions(column_names=list(map(str, range(width))), use_threads=False, block_size=len(data) + 1),
            pa.csv.ParseOptions(delimiter=self.layout.dialect.separator, ignore_empty_lines=width > 1),
            pa.csv.ConvertOptions(
                column_types=dict.fromkeys(texts, pa.string())
                | dict.fromkeys(numbers, pa.from_numpy_dtype(self.dtype)),
                include_columns=list(dict.fromkeys(texts + numbers)),
                null_values=["", "NA", "null"],
                decimal_point=self.style.decimal,
            ),
        )

    def _parse_by_cell(self, chunk: Chunk) -> Cells:
        texts: list[list[str]] = []
        rows: list[np.ndarray] = []
        for line, cells in self.layout.parse(io.StringIO(chunk.data.decode(), newline=""), chunk.first_line):
            texts.append([cells[column] for column in self.texts])
            with np.errstate(over="ignore"):  # past float32's range is infinite, as in Arrow
                rows.append(np.array([self._number(cells, line, column) for column in self.numbers], self.dtype))
        columns = [pa.array([row[slot] for row in texts], pa.string()) for slot in range(len(self.texts))]
        return Cells(columns, np.array(rows, self.dtype).reshape(len(rows), len(self.numbers)))

    def _number(self, cells: list[str], line: int, column: int) -> float:
        try:
            return self.style.parse(cells[column])
        except ValueError:
            place = f"{self.layout.path}, line {line}, column '{self.layout.header[column]}'"
            raise UserError(f"{place}: {self.style.complaint(cells[column])}") from None


def _are_data_rows(cells: Cells) -> bool:
    """Arrow takes a comment, or a row of bare separators, for data."""
    doubtful = np.isnan(cells.numbers[:, :1]).all(axis=1)
    if doubtful.any():
        for text in cells.texts:
            doubtful &= pc.or_(pc.equal(text, ""), pc.starts_with(text, "#")).to_numpy(zero_copy_only=False)
    return len(doubtful) > 0 and not np.isnan(cells.numbers[doubtful]).all(axis=1).any()


class TooManyNamesError(UserError):
    """A column has more distinct names than `Numbering` holds."""


class Numbering:
    """Numbers the names of a column in the order in which they first appear, chunk after chunk."""

    def __init__(self, path: Path) -> None:
        self._path, self._seen = path, pa.array([], pa.string())

    def __len__(self) -> int:
        return len(self._seen)

    def of(self, cells: pa.Array) -> np.ndarray:
        encoded = cells.dictionary_encode()
        names = pc.utf8_trim_whitespace(encoded.dictionary)
        numbers = pc.index_in(names, self._seen)
        if numbers.null_count:
            self._seen = pa.concat_arrays([self._seen, names.filter(numbers.is_null()).unique()])
            if len(self._seen) > MAX_NAMES or self._seen.nbytes > MAX_NAME_BYTES:
                raise TooManyNamesError(
                    f"{self._path}: a column has more than the limit of {MAX_NAMES:,} distinct names, or of "
                    f"{MAX_NAME_BYTES // 10**6} MB of them. If this is the right file, filter it."
                )
            numbers = pc.index_in(names, self._seen)
        return numbers.take(encoded.indices).to_numpy()

    @property
    def names(self) -> list[str]:
        return self._seen.to_pylist()
