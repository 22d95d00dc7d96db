"""Which of a matrix file's leading columns name its rows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from omistrat.formats.headers import holds_row_numbers, squeezed
from omistrat.formats.numbers import is_missing, looks_like_number

_CHROMOSOME = {"chr", "chrom", "chromosome", "chromosomename", "seqname", "seqnames"}
_POSITION = {"start", "end", "stop", "chromstart", "chromend", "pos", "position", "mapinfo"}
_ABOUT_THE_ROW = {"strand", "length", "width", "description"}
_COUNTER = {"index", "row", "rownumber", "no", "nr", "n", ""}
_IDENTIFIER = {"entrezgeneid", "entrezid", "geneid", "locusid", "probeid", "idref", "id"}
_IDENTIFIER |= {f"{what}{suffix}" for what in ("patient", "sample", "case", "subject") for suffix in ("", "id")}


def describes_rows(header: str) -> bool:
    """Whether a column is no sample and no feature, even if it holds numbers."""
    return squeezed(header) in _CHROMOSOME | _POSITION | _ABOUT_THE_ROW | _IDENTIFIER


@dataclass(frozen=True)
class RowNaming:
    columns: list[int]
    """The column of names, then those that stand in where it is blank."""
    joined: bool = False
    """The columns are a chromosome and positions, which name a row together."""
    numbered: bool = False
    """There is nothing but row numbers."""

    def name(self, cells: Sequence[str]) -> str:
        """From the cells of `columns`."""
        filled = filter(None, map(str.strip, cells))
        return ":".join(filled) if self.joined else next(filled, "")


def choose_naming(header: Sequence[str], leading: Mapping[int, Sequence[str]]) -> RowNaming:
    """The first column, unless it numbers, places or groups the rows. `leading` holds each column's first cells."""
    titles = {column: squeezed(header[column]) for column in leading}
    chromosomes = [column for column in leading if titles[column] in _CHROMOSOME or _lists_chromosomes(leading[column])]
    positions = [column for column in leading if titles[column] in _POSITION]
    names = [column for column in leading if column not in chromosomes + positions]
    names = [column for column in names if titles[column] not in _ABOUT_THE_ROW]
    # cBioPortal sorts the genes without a symbol to the top, so a first column that starts blank still counts.
    blank_first = 0 in names and all(map(is_missing, leading[0]))
    telling = [column for column in names if are_distinct(leading[column]) or (column == 0 and blank_first)]
    if telling[:1] == [0] and len(telling) > 1 and _counts_rows(header[0], leading[0]):
        return RowNaming(telling[1:])
    if chromosomes and positions and (not telling or (telling == [0] and _counts_rows(header[0], leading[0]))):
        return RowNaming([chromosomes[0], *positions], joined=True)
    columns = telling or names[:1] or [0]
    return RowNaming(columns, numbered=holds_row_numbers(header[columns[0]], leading[columns[0]]))


def _lists_chromosomes(cells: Sequence[str]) -> bool:
    return len(set(cells)) < len(cells) and all(re.fullmatch(r"chr(\d+|[XYM]|MT)", cell) for cell in cells)


def are_distinct(cells: Sequence[str]) -> bool:
    """Enough to name rows. A gene may well have several probes."""
    named = [cell for cell in cells if not is_missing(cell)]
    return len(set(named)) > 0.2 * len(named)


def _counts_rows(header: str, cells: Sequence[str]) -> bool:
    titled_as_counter = squeezed(header) in _COUNTER and all(map(looks_like_number, cells))
    return titled_as_counter or holds_row_numbers(header, cells, largest=float("inf"))
