"""Opening any table as delimited text, within limits on its size."""

import csv
import errno
import io
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, NamedTuple
from zipfile import BadZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from isal.isal_zlib import error as InflateError
from xopen import xopen

from omistrat.errors import UserError, no_such_file
from omistrat.formats.foreign import START_BYTES, refuse_foreign
from omistrat.formats.workbook import first_sheet_as_tsv

MAX_LINE_BYTES = 50_000_000
MAX_PARQUET_CELLS = 50_000_000  # of a table that is read as text; a matrix streams
MAX_PARQUET_TEXT_BYTES = 1_000_000_000
SCAN_CHUNK_BYTES = 1 << 18  # fits the processor's cache


class TextSize(NamedTuple):
    line_count: int
    byte_count: int


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The file as delimited text."""
    with explained(path), _open(path) as stream:
        yield stream


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Whatever goes wrong in reading the file becomes a message that names it."""
    try:
        yield
    except FileNotFoundError:
        raise no_such_file(path) from None
    except UnicodeDecodeError:
        raise UserError(f"{path}: not UTF-8 text. Save it as 'CSV UTF-8', TSV, xlsx or Parquet.") from None
    except MemoryError:  # Arrow's is an `ArrowException` too, so this comes first
        raise _make_memory_error(path) from None
    except (EOFError, InflateError, zlib.error, BadZipFile, pa.ArrowException) as error:
        raise UserError(f"{path}: the file is damaged or cut short ({error}). Copy or download it again.") from None
    except (OSError, csv.Error) as error:
        if isinstance(error, OSError) and error.errno == errno.ENOMEM:
            raise _make_memory_error(path) from None
        raise UserError(f"{path}: cannot be read ({error}).") from None


def _make_memory_error(path: Path) -> UserError:
    return UserError(f"{path}: out of memory while reading it. Allow more memory, or filter the file.")


def _open(path: Path) -> IO[bytes]:
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        return io.BytesIO(first_sheet_as_tsv(path))
    if suffix == ".parquet":
        return io.BytesIO(_parquet_as_tsv(path, path.stat().st_ctime_ns))
    return xopen(path, "rb", threads=0)


@lru_cache(maxsize=1)  # a reader opens its file several times
def _parquet_as_tsv(path: Path, _changed: int) -> bytes:
    file = pq.ParquetFile(path)
    if file.metadata.num_rows * file.metadata.num_columns > MAX_PARQUET_CELLS:
        raise UserError(f"{path}: more than the limit of {MAX_PARQUET_CELLS:,} cells. Is this the right file?")
    if _count_parquet_text_bytes(path) > MAX_PARQUET_TEXT_BYTES:
        raise UserError(f"{path}: more than the limit of {MAX_PARQUET_TEXT_BYTES // 10**6:,} MB of text. Filter it.")
    table = file.read().to_pandas()
    has_names = any(
        isinstance(name, str) for name in (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    )
    return table.to_csv(sep="\t", index=has_names or table.index.name is not None).encode()


def _count_parquet_text_bytes(path: Path) -> int:
    """Parquet stores a repeated value once, so the values are measured before they are expanded."""
    names = [column.path for column in pq.ParquetFile(path).schema if column.physical_type == "BYTE_ARRAY"]
    batches = pq.ParquetFile(path, read_dictionary=names).iter_batches(columns=names)
    columns = (column for batch in batches for column in batch.columns if pa.types.is_dictionary(column.type))
    return sum(pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0 for column in columns)


def text_lines(path: Path) -> Iterator[str]:
    """The file's lines, with their line ends."""
    with open_bytes(path) as stream:
        refuse_foreign(path, stream.read(START_BYTES))
    with open_bytes(path) as stream, io.TextIOWrapper(stream, encoding="utf-8", newline="") as text:
        while line := text.readline(MAX_LINE_BYTES + 1):
            if len(line) > MAX_LINE_BYTES:
                raise line_too_long(path)
            yield line


def require_annotation_size(path: Path) -> None:
    """The limit for gene sets, miRNA tables and edge lists, which are held in memory as Python objects."""
    require_size(path, max_lines=15_000_000, max_bytes=500_000_000)


def require_size(path: Path, max_lines: int, max_bytes: int) -> TextSize:
    """Counting line ends is a hundred times faster than parsing, so a file past a limit is refused at once."""
    return require_total_size(path, [path], TextSize(max_lines, max_bytes))


def require_total_size(pattern: Path, paths: Iterable[Path], limit: TextSize) -> TextSize:
    """Return the size of the files' text, after decompression. `pattern` names them in the error."""
    line_count = byte_count = 0
    for path in paths:
        with open_bytes(path) as stream:
            while data := stream.read(SCAN_CHUNK_BYTES):
                line_count, byte_count = line_count + count_lines(data), byte_count + len(data)
                require_within_limit(pattern, TextSize(line_count, byte_count), limit)
    return TextSize(line_count, byte_count)


def require_within_limit(path: Path, size: TextSize, limit: TextSize) -> None:
    if size.line_count > limit.line_count:
        exceeded_limit = f"{limit.line_count:,} lines"
    elif size.byte_count > limit.byte_count:
        exceeded_limit = f"{limit.byte_count // 10**6:,} MB of text"
    else:
        return
    raise UserError(
        f"{path}: more than the limit of {exceeded_limit} for such a table. If this is the right file, filter it."
    )


def count_lines(data: bytes) -> int:
    """Unlike `bytes.count`, NumPy is vectorised and releases the GIL."""
    codes = np.frombuffer(data, np.uint8)
    return int(np.count_nonzero(codes == ord("\n")) or np.count_nonzero(codes == ord("\r")))


def line_too_long(path: Path) -> UserError:
    return UserError(
        f"{path}: a line is longer than the limit of {MAX_LINE_BYTES // 10**6} MB. "
        "If this is a matrix with patients in rows, save it with features in rows."
    )
