"""The first sheet of an xlsx file that holds a table."""

import csv
import io
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from zipfile import ZipFile

from omistrat.errors import UserError

MAX_UNPACKED_BYTES = 500_000_000
MAX_CELLS = 20_000_000
MIN_CELLS_PER_ROW = 10  # a row costs as much to parse as this many cells
FAR_ROWS = 100
MAX_SHEETS, COVER_SHEET_CELLS = 5, 50  # a sheet with fewer cells is passed over for a later one

Row = tuple[int, dict[int, str]]
"""A row's number, and its filled cells by column."""


def first_sheet_as_tsv(path: Path) -> bytes:
    """Each row stays on the line of its number, so that messages point at it."""
    status = path.stat()
    return _convert(path, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=2)  # a reader opens its file several times, and a workbook is slow to parse
def _convert(path: Path, _version: tuple[int, ...]) -> bytes:
    with ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise _too_large(path)
        if _count_cells(archive) > MAX_CELLS:
            raise _too_large(path)
    rows = _without_far_notes(_filled_rows(path))
    width = _table_width(rows)
    if width * len(rows) > MAX_CELLS:
        raise _too_large(path)
    text, written = io.StringIO(), 0
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    for number, cells in rows:
        text.write("\n" * (number - written - 1))
        writer.writerow([cells.get(column, "") for column in range(width)])
        written = number
    return text.getvalue().encode()


def _count_cells(archive: ZipFile) -> int:
    """Of the largest sheet, from the XML's tags, which is a hundred times faster than parsing it."""
    sheets = (archive.read(name) for name in archive.namelist() if name.startswith("xl/worksheets/"))
    counts = (
        max(sheet.count(b"<c ") + sheet.count(b"<c>"), MIN_CELLS_PER_ROW * sheet.count(b"<row")) for sheet in sheets
    )
    return max(counts, default=0)


def _filled_rows(path: Path) -> list[Row]:
    import openpyxl  # slow to import, and few runs need it

    sheets: list[list[Row]] = []
    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:  # it warns of styles that it skips
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets[:MAX_SHEETS]:
                sheet.reset_dimensions()  # otherwise every row is padded out to the sheet's farthest cell
                sheets.append(list(_rows_with_cells(path, sheet.iter_rows(values_only=True))))
                if sum(len(cells) for _, cells in sheets[-1] if len(cells) > 1) >= COVER_SHEET_CELLS:
                    return sheets[-1]
            return sheets[0]
    except (LookupError, SyntaxError, TypeError, ValueError, RuntimeError) as error:
        raise UserError(f"{path}: not a readable workbook ({error}). Open it and save it again as xlsx.") from None


def _rows_with_cells(path: Path, rows: Iterable[tuple[object, ...]]) -> Iterator[Row]:
    seen = 0
    for number, values in enumerate(rows, 1):
        seen += max(len(values), MIN_CELLS_PER_ROW)
        if seen > MAX_CELLS:
            raise _too_large(path)
        if cells := {column: str(value) for column, value in enumerate(values) if value not in (None, "")}:
            yield number, cells


def _without_far_notes(rows: list[Row]) -> list[Row]:
    """A lone cell far below the table is no row of it."""
    while len(rows) > 1 and len(rows[-1][1]) == 1 and rows[-1][0] - rows[-2][0] > FAR_ROWS:
        rows.pop()
    return rows


def _table_width(rows: list[Row]) -> int:
    """Up to the last column in use, where a lone cell beyond an empty column does not count."""
    filled = Counter(column for _, cells in rows for column in cells)
    return 1 + max((column for column, count in filled.items() if count > 1 or column - 1 in filled), default=0)


def _too_large(path: Path) -> UserError:
    return UserError(
        f"{path}: more than the limit of {MAX_CELLS:,} cells or {MAX_UNPACKED_BYTES // 10**6} MB unpacked. "
        "Delete what lies outside the table, or save it as CSV."
    )
