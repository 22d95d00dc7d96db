"""A matrix in delimited text, streamed a block of rows at a time."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa

from omistrat.formats import files, text
from omistrat.formats.chunks import Chunk, ColumnParser, chunks_of, style_of
from omistrat.formats.headers import symbol_column
from omistrat.formats.matrices import MAX_ROWS, MatrixFile, Rows
from omistrat.formats.numbers import NumberStyle, looks_like_number
from omistrat.runtime.parallel import ordered_map

ARROW_COLUMNS = 50_000  # the cells of wider files are parsed as one long column
SHORT_LINE = 100


class TextMatrix(MatrixFile):
    def __init__(self, layout: text.Layout, id_column: str | None) -> None:
        self.path, self.header, self._layout = layout.path, layout.header, layout
        rows = layout.first_rows
        # A file of short lines reaches the limit within seconds. Others are counted as they are read.
        if len(self.header) < SHORT_LINE and all(sum(map(len, row)) < SHORT_LINE for row in rows):
            files.require_size(self.path, MAX_ROWS, text.MAX_BYTES)
        # One row is enough to rule out nearly all columns of a very wide file.
        suspects = (position for position, cell in enumerate(rows[-1] if rows else []) if not looks_like_number(cell))
        self._sort_columns([*range(min(len(self.header), 100)), *suspects], id_column)

    @cached_property
    def _style(self) -> NumberStyle:
        return style_of(self._layout, list(islice(self.columns, text.STYLE_COLUMNS)))

    def _use_columns(self, columns: dict[int, str]) -> None:
        """For a format that says which columns hold the samples, and under what names."""
        self.columns, self.text_columns = columns, dict.fromkeys(self.naming.columns, "")

    def _first_cells(self, position: int) -> list[str]:
        return [row[position] for row in self._layout.first_rows]

    def _name(self, row: Sequence[str]) -> str:
        return self.naming.name([row[position] for position in self.naming.columns])

    def _names(self, columns: Sequence[pa.Array]) -> list[str]:
        return list(map(self.naming.name, zip(*(column.to_pylist() for column in columns), strict=True)))

    def row_names(self, limit: int) -> list[str]:
        return [self._name(row) for _, row in islice(self._layout.rows(), limit)]

    def _symbol_column(self) -> int | None:
        return symbol_column({position: self.header[position] for position in self.text_columns})

    def annotation(self) -> pd.DataFrame | None:
        if (column := self._symbol_column()) in (None, self.naming.columns[0]):
            return None
        *names, symbols = ColumnParser.of(self._layout, [*self.naming.columns, column]).whole().texts
        return pd.DataFrame({"gene": symbols.to_pylist()}, self._names(names))

    def blocks(self, positions: Sequence[int], threads: int = 1) -> Iterator[Rows]:
        parser = ColumnParser(self._layout, self.naming.columns, positions, self._style)
        with files.explained(self.path):
            yield from ordered_map(partial(self._parse, parser), chunks_of(self._layout), threads)

    def _parse(self, parser: ColumnParser, chunk: Chunk) -> Rows:
        if len(self.header) > ARROW_COLUMNS:
            with suppress(ValueError):
                return self._parse_as_one_column(parser, chunk.data)
        cells = parser.parse(chunk)
        return self._names(cells.texts), cells.numbers

    def _parse_as_one_column(self, parser: ColumnParser, data: bytes) -> Rows:
        separator, first = self._layout.dialect.separator, max(self.text_columns) + 1
        if min(parser.numbers) < first or not data:
            raise ValueError("text among the numbers")
        names, rows = [], []
        for line in data.splitlines():
            numbers = line.split(separator.encode(), first)[-1]
            cells = next(csv.reader([line[: len(line) - len(numbers)].decode()], delimiter=separator), [])
            values = parser.read_csv(numbers.replace(separator.encode(), b"\n") + b"\n", 1, [], ["0"])[0].to_numpy()
            if len(cells) != first + 1 or first + len(values) != len(self.header) or np.isnan(values).all():
                raise ValueError("an irregular line")
            names.append(self._name(cells))
            rows.append(values)
        return names, np.array(rows)[:, np.subtract(parser.numbers, first)]
