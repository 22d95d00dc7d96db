"""Recognising a layer's format, by its own header or name."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from omistrat.errors import UserError
from omistrat.formats import geo, text
from omistrat.formats.cbioportal import MutationLists
from omistrat.formats.coverage import Coverage
from omistrat.formats.firehose import FirehoseMatrix, has_second_header
from omistrat.formats.frames import open_anndata
from omistrat.formats.gct import GctMatrix, is_gct
from omistrat.formats.long_tables import MAX_COLUMNS, open_long_table
from omistrat.formats.maf import MutationCalls, maf_columns
from omistrat.formats.matrices import MatrixFile
from omistrat.formats.maxquant import ProteinGroups, is_protein_groups
from omistrat.formats.numbers import looks_like_number
from omistrat.formats.parquet_matrix import ParquetMatrix, may_hold_records
from omistrat.formats.patterns import existing_files, is_pattern, name_within
from omistrat.formats.sample_files import SampleFiles, tool_of, with_header
from omistrat.formats.seg import Segments, seg_columns
from omistrat.formats.text_matrix import TextMatrix
from omistrat.formats.word_matrix import WordMatrix, holds_call_words


@dataclass(frozen=True)
class Hints:
    """What the config says about a layer's file."""

    id_column: str | None = None
    column: str | None = None
    mutations: MutationLists | None = None
    """Given for a layer of mutations, and only for that."""
    regions: Callable[[], pd.DataFrame] | None = None


NO_HINTS = Hints()


def open_matrix(path: Path, hints: Hints = NO_HINTS) -> MatrixFile:
    found, suffix = existing_files(path), path.suffix.lower()
    if is_pattern(path):
        files = {name_within(path, file): file for file in found}
        records = _open_records(path, files, text.sniff(found[0]), hints)
        return records or SampleFiles(path, files, hints.id_column, hints.column)
    if suffix == ".h5ad":
        return open_anndata(path)
    if suffix == ".parquet":
        is_narrow = may_hold_records(path, MAX_COLUMNS)
        return (is_narrow and _open_narrow(text.sniff(path), hints)) or ParquetMatrix(path, hints.id_column)
    if is_gct(path):
        return GctMatrix(path, hints.id_column)
    layout = text.sniff(path)
    if geo.is_series(layout):
        return geo.SeriesMatrix(layout)
    if has_second_header(layout):
        return FirehoseMatrix(layout, hints.column)
    if is_protein_groups(layout):
        return ProteinGroups(layout, hints.id_column, hints.column)
    if tool_of(with_header(layout).header):
        return SampleFiles(path, {str(Path(*path.absolute().parts[-2:])): path}, hints.id_column, hints.column)
    in_words = hints.mutations is not None and holds_call_words(layout)
    return _open_narrow(layout, hints) or (WordMatrix if in_words else TextMatrix)(layout, hints.id_column)


def _open_narrow(layout: text.Layout, hints: Hints) -> MatrixFile | None:
    """A table with several rows for each sample."""
    path = layout.path
    if records := _open_records(path, {path.name: path}, layout, hints):
        return records
    long = open_long_table(layout, hints.id_column, hints.column)
    if long and hints.mutations is not None:
        long.unlisted_as_wild_type()
    return long


def _open_records(path: Path, files: dict[str, Path], first: text.Layout, hints: Hints) -> MatrixFile | None:
    # With a position, or without any number, a sample and a gene are a call and not a long table's key.
    is_bare = any(name.lower().startswith("chr") for name in first.header[:50])
    is_bare |= not any(looks_like_number(cell) for row in first.first_rows[:5] for cell in row[1:50])
    if maf_columns(first, bare=is_bare and hints.mutations is not None):
        if hints.mutations is None:
            raise UserError(
                f"{path}: this looks like a MAF or another list of mutations. Give the layer `kind: mutation`."
            )
        return MutationCalls(path, files, Coverage.read(hints.mutations))
    if seg_columns(first, hints.column) and not tool_of(first.header):
        return Segments(path, files, hints.column, hints.regions)
    return None
