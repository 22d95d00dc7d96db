"""Finding the table in a file: its separator, its header line and its rows."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from omistrat.errors import UserError, examples
from omistrat.formats.files import TextSize, require_size, require_within_limit, text_lines
from omistrat.formats.numbers import Dialect, decimal_mark

MAX_COLUMNS = 2_000_000
MAX_LINES, MAX_BYTES, MAX_CELLS = 10_000_000, 2_000_000_000, 30_000_000
HEAD_LINES, HEAD_BYTES = 200, 4_000_000
STYLE_COLUMNS = 200
SEPARATORS = "\t;, "
# GEO and Illumina set their tables between two marks, below a preamble.
_PREAMBLE = re.compile(r'\ufeff?"?(!Series_|!series_|!Sample_|\^(PLATFORM|Annotation)|(\? )?Illumina,|\[Heading\])')
_SECTIONS = {
    "!series_matrix_table_begin": "!series_matrix_table_end",
    "!platform_table_begin": "!platform_table_end",
    "[Assay]": "[Controls]",
    "[Probes]": "[Controls]",
}
PREAMBLE_LIMIT = TextSize(line_count=100_000, byte_count=200_000_000)
LONGEST_COMMENT = 100_000  # within the limit that `csv` sets on a field


@dataclass(frozen=True)
class Layout:
    path: Path
    dialect: Dialect
    header: list[str]
    first_rows: list[list[str]]
    body_line: int
    """Number of the first line after the header, counted from 1."""
    body_offset: int
    """Bytes before that line."""
    end: str = ""
    """What the line after the table starts with, if there is one."""

    def lines(self) -> Iterator[str]:
        for line in islice(text_lines(self.path), self.body_line - 1, None):
            if self.end and line.startswith(self.end):
                return
            yield line
        self.require_no_end()

    def require_no_end(self) -> None:
        """For a reader that has reached the file's end. GEO always closes its tables."""
        if self.end.startswith("!"):
            raise UserError(
                f"{self.path}: the line {self.end} is missing, so the file is cut short. Download it again."
            )

    def _starting_at(self, body_line: int) -> Layout:
        offset = sum(len(line.encode()) for line in islice(text_lines(self.path), body_line - 1))
        moved = replace(self, body_line=body_line, body_offset=offset)
        rows = csv.reader(_head(self.path, moved.lines()), delimiter=self.dialect.separator)
        body = [row for row in rows if len(row) == len(self.header) and _any_filled(row)]
        return replace(moved, first_rows=body, dialect=_dialect(self.dialect.separator, body))

    def without_first(self, lines: int) -> Layout:
        """For a table with further header lines."""
        return self._starting_at(self.body_line + lines) if lines else self

    def headed(self, header: list[str]) -> Layout:
        """For a table without a header: what was taken for it is the first row."""
        return self.renamed(header)._starting_at(self.body_line - 1)

    def renamed(self, header: list[str]) -> Layout:
        return replace(self, header=header)

    def rows(self, optional: int = 0) -> Iterator[tuple[int, list[str]]]:
        return self.parse(self.lines(), self.body_line, optional)

    def parse(self, lines: Iterable[str], first_line: int, optional: int = 0) -> Iterator[tuple[int, list[str]]]:
        """Line number and cells of each row that holds data. A row may leave out `optional` cells at its end."""
        reader = csv.reader(lines, delimiter=self.dialect.separator, strict=False)
        try:
            for cells in reader:
                number = first_line + reader.line_num - 1
                if not _any_filled(cells) or (cells[0].startswith("#") and not _any_filled(cells[1:])):
                    continue
                if len(cells) < len(self.header) - optional or _any_filled(islice(cells, len(self.header), None)):
                    raise UserError(
                        f"{self.path}, line {number}: {len(cells)} fields, but the header has {len(self.header)}. "
                        "The file may be cut short, or a value may hold an unquoted separator."
                    )
                yield number, (cells + [""] * optional)[: len(self.header)]
        except csv.Error as error:
            raise UserError(
                f"{self.path}, line {first_line + reader.line_num - 1}: {error}. Close the quote."
            ) from None


def _filled(cells: list[str]) -> int:
    return sum(map(bool, map(str.strip, cells)))


def _any_filled(cells: Iterable[str]) -> bool:
    return any(map(str.strip, cells))


def _head(path: Path, source: Iterable[str]) -> list[str]:
    lines: list[str] = []
    size = 0
    for line in source:
        if len(line) > MAX_COLUMNS and max(map(line.count, SEPARATORS)) >= MAX_COLUMNS:
            raise UserError(
                f"{path}, line {len(lines) + 1}: more than the limit of {MAX_COLUMNS:,} columns. "
                "If this is a matrix with patients in rows, save it with features in rows."
            )
        lines.append(line)
        size += len(line)
        # The longer the lines, the fewer are needed to see the table's shape.
        if len(lines) >= HEAD_LINES or (size > HEAD_BYTES and len(lines) >= (10 if size < 5 * HEAD_BYTES else 4)):
            break
    return lines


def _split(path: Path, lines: list[str]) -> tuple[str, list[list[str]], int]:
    """The separator that cuts most lines into equally many fields; those lines; that number."""
    lines = [line[:LONGEST_COMMENT] if line.startswith("#") else line for line in lines]
    found: list[tuple[float, tuple[str, list[list[str]], int]]] = []
    for separator in SEPARATORS:
        # Names hold spaces, so those separate only where nothing else does. Nothing beats a perfect split.
        if found and (separator == " " or found[0][0] == 1):
            break
        try:
            rows = [next(csv.reader([line.lstrip("\ufeff")], delimiter=separator), []) for line in lines]
        except csv.Error:  # a wide line is one huge field under the wrong separator
            continue
        widths = Counter(len(row) for row in rows if _any_filled(row) and not row[0].startswith("#"))
        width = max(widths, key=lambda fields: (widths[fields], fields), default=0)
        if width > 1 and widths[width] * 2 >= widths.total():
            found.append((widths[width] / widths.total(), (separator, rows, width)))
    if not found:
        raise UserError(
            f"{path}: no table found. It needs a header line and columns split by tabs, commas or semicolons."
        )
    return max(found, key=lambda candidate: candidate[0])[1]


def _read_preamble(path: Path) -> Iterator[str]:
    """Yield the file's lines, for a caller that stops at the table's start."""
    byte_count = 0
    for line_count, line in enumerate(text_lines(path), 1):
        byte_count += len(line)
        require_within_limit(path, TextSize(line_count, byte_count), PREAMBLE_LIMIT)
        yield line


def _section(path: Path) -> tuple[int, str]:
    """The number of lines above the table, and the mark that ends it."""
    for number, line in enumerate(islice(_read_preamble(path), PREAMBLE_LIMIT.line_count), 1):
        if number == 1 and not _PREAMBLE.match(line):
            break
        if (mark := line[:100].strip('\ufeff"\t,; \r\n')) in _SECTIONS:
            return number, _SECTIONS[mark]
    return 0, ""


def _dialect(separator: str, rows: list[list[str]]) -> Dialect:
    return Dialect(separator, decimal_mark(cell for row in rows for cell in row[1:STYLE_COLUMNS]))


def sniff(path: Path, skip: int = 0) -> Layout:
    """`skip` lines are known to lie above the table."""
    skip, end = (skip, "") if skip else _section(path)
    source = text_lines(path)
    skipped_bytes = sum(len(line.encode()) for line in islice(source, skip))
    lines = _head(path, takewhile(lambda line: not (end and line.startswith(end)), source))
    separator, rows, width = _split(path, lines)
    fullest = max(_filled(row) for row in rows if len(row) in (width, width - 1))
    # Titles and comments have too few fields, or are padded with empty ones. A probe map's header starts with "#id".
    headers = (
        index
        for index, row in enumerate(rows)
        if len(row) >= width - 1
        and (_filled(row) * 2 > fullest or (width == 2 and row[0] == "" and _any_filled(row)))
        and (not row[0].startswith("#") or row[0].lower() in ("#id", "#chr", "#chrom"))
    )
    at = next(headers, None)
    if at is None:
        raise UserError(f"{path}: no header line found in the first {len(lines)} lines.")
    header = [cell.strip() for cell in rows[at]]
    if len(header) == width - 1:  # R's write.table leaves out the name of the first column
        header.insert(0, "")
    while len(header) > width and not header[-1]:
        header.pop()
    body = [row for row in rows[at + 1 :] if len(row) == width and _any_filled(row)]
    if len(header) > width and body:
        raise UserError(
            f"{path}, line {skip + at + 1}: the header has {len(header)} fields, but most lines have {width}. "
            "Give every line as many fields as the header."
        )
    offset = skipped_bytes + sum(len(line.encode()) for line in lines[: at + 1])
    return Layout(path, _dialect(separator, body), header, body, skip + at + 2, offset, end)


def sniff_like(path: Path, model: Layout) -> Layout:
    """For one of a thousand files from one tool, which need not each be examined."""
    offset, header = 0, model.dialect.separator.join(model.header)
    for number, line in enumerate(islice(_read_preamble(path), model.body_line + 10), 1):
        offset += len(line.encode())
        if line.rstrip("\r\n") == header:
            return replace(model, path=path, body_line=number + 1, body_offset=offset)
    return sniff(path)


def headerless_like(path: Path, model: Layout) -> Layout:
    comments = list(takewhile(lambda line: line.startswith("#"), _read_preamble(path)))
    return replace(model, path=path, body_line=len(comments) + 1, body_offset=len("".join(comments).encode()))


def read_cells(
    source: Path | Layout, max_lines: int = MAX_LINES, choose: Callable[[list[str]], list[int]] | None = None
) -> pd.DataFrame:
    """A table as text, indexed by line number, with its `attrs["dialect"]`. `choose` picks columns from the header."""
    layout = sniff(source) if isinstance(source, Path) else source
    path = layout.path
    size = require_size(path, max_lines, MAX_BYTES)
    columns = choose(layout.header) if choose else list(range(len(layout.header)))
    # Blank lines hold no cells, so the bytes are a second upper bound.
    _require_cell_count(path, min((size.line_count - layout.body_line + 1) * len(columns), size.byte_count))
    # Editors strip trailing tabs, so a row may lack as many cells as other rows have empty at their end.
    optional = max((len(list(takewhile("".__eq__, reversed(row)))) for row in layout.first_rows), default=0)
    lines: list[int] = []
    cells: list[str] = []
    for line, row in layout.rows(optional):  # one flat list: a probe map's million rows would each cost a list
        lines.append(line)
        cells += map(" ".join, map(str.split, map(row.__getitem__, columns)))
        _require_cell_count(path, len(cells))
    if not lines:
        raise UserError(f"{path}: the table has a header ({examples(layout.header)}) but no rows.")
    names = [layout.header[column] for column in columns]
    table = pd.DataFrame(np.array(cells, np.object_).reshape(len(lines), -1), lines, names)
    table.attrs["dialect"] = layout.dialect
    return table


def _require_cell_count(path: Path, cell_count: int) -> None:
    if cell_count > MAX_CELLS:
        raise UserError(f"{path}: more than the limit of {MAX_CELLS:,} cells. Delete the columns not needed.")


def as_cells(frame: pd.DataFrame, choose: Callable[[list[str]], list[int]] | None = None) -> pd.DataFrame:
    """A frame as `read_cells` would give its file, with the index as the first column and rows counted from 0."""
    header = [str(frame.index.name or "index"), *map(str, frame.columns)]
    positions = choose(header) if choose else list(range(len(header)))
    columns = [frame.iloc[:, position - 1] if position else frame.index for position in positions]
    cells = [list(map(_as_text, column)) for column in columns]
    table = pd.DataFrame(np.array(cells, np.object_).T, columns=[header[position] for position in positions])
    table.attrs["dialect"] = Dialect("", ".")
    return table


def _as_text(value: object) -> str:
    if isinstance(value, pd.Timedelta):
        value = value / pd.Timedelta(days=1)
    return "" if pd.isna(value) else " ".join(str(value).split())


def read_names(path: Path) -> set[str]:
    """The first field of every line, or the second where R or pandas wrote row numbers before it."""
    require_size(path, MAX_LINES, MAX_BYTES)
    names, numbered = set(), False
    for number, line in enumerate(text_lines(path)):
        first, *rest = (
            cell.strip().strip('"') for cell in re.split(r'[\t,;]|(?<=") ', line.lstrip("\ufeff"), maxsplit=2)
        )
        if number == 0:
            numbered = first in ("", "x")  # R heads a vector with x
        names.add(rest[0] if numbered and rest and first.isdecimal() else first)
    return names - {""}
