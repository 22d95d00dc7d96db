"""What a column's header says, however it is spelt."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from omistrat.errors import UserError, examples, in_file, nearest

LARGEST_ROW_NUMBER = 20_000  # of a table of patients; larger numbers are taken for IDs
# What R, readr, pandas and Arrow put above a column that had no name.
_UNNAMED = re.compile(r"|X|Unnamed: \d+|\.\.\.\d+|__index_level_0__")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]")

# The GDC and Firehose put the name of a field's table before it.
_SOURCE = re.compile(r"^(cases|project|demographic|diagnoses|treatments|follow_ups|exposures|patient)\.")
_SAMPLE = re.compile(r"(tumou?r)?(sample|patient|case|subject|(gdc)?aliquot)(id|name|barcode)?|barcode")
_PATIENT = re.compile(r"(patient|subject|donor|participant)(id|identifier|no|number|code)?|(case|pt)id")
# Best first. Some tables head their Ensembl IDs `gene`.
GENE_COLUMNS = (
    *("genesymbol", "symbol", "hgncsymbol", "hugosymbol", "approvedsymbol", "genename", "externalgenename"),
    *("associatedgenename", "mgisymbol", "ucscrefgenename", "genenames", "genesymbols", "generefgene", "gene", "genes"),
)
CHROMOSOME_COLUMNS = (
    *("chrom", "chr", "chromosome", "cpgchrm", "seqnames", "seqname", "contig", "chromosomename"),
    "chromosomescaffoldname",
)
_START = re.compile(r"(loc|chrom|seg|gene|tx)?start(pos|position|bp)?")
_END = re.compile(r"(loc|chrom|seg|gene|tx)?(end|stop)(pos|position|bp)?")


def squeezed(name: str) -> str:
    """`Sample Type`, `sample_type` and `Sample.Type` all become `sampletype`."""
    return re.sub(r"[\W_]", "", name.lower())


def words(name: str) -> list[str]:
    """`OS_5year.Time` gives os, 5, year and time."""
    return [word.lower() for word in _WORD.findall(name)]


def without_source(name: str) -> str:
    """`demographic.vital_status` gives `vital_status`."""
    return _SOURCE.sub("", name)


def is_sample_header(header: str) -> bool:
    return _SAMPLE.fullmatch(squeezed(header)) is not None


def is_patient_header(header: str) -> bool:
    return _PATIENT.fullmatch(squeezed(header)) is not None


def is_remarks_header(header: str) -> bool:
    return re.fullmatch("(remark|comment|note)s?", squeezed(header)) is not None


def symbol_column(headers: Mapping[int, str]) -> int | None:
    """The position of the best column of gene symbols."""
    positions = {squeezed(name): position for position, name in reversed(list(headers.items()))}
    return next((positions[title] for title in GENE_COLUMNS if title in positions), None)


def position_columns(header: Sequence[str]) -> tuple[int, int, int] | None:
    """Those of chromosome, start and end."""
    titles = list(map(squeezed, header))
    tests = (CHROMOSOME_COLUMNS.__contains__, _START.fullmatch, _END.fullmatch)
    chromosome, start, end = ([at for at, title in enumerate(titles) if test(title)] for test in tests)
    return (chromosome[0], start[0], end[0]) if chromosome and start and end else None


def chromosome_name(name: str) -> str:
    name = name.strip().upper().removeprefix("CHR")
    return {"23": "X", "24": "Y"}.get(name, name)


def choose_measure(path: Path, offered: Sequence[str], stated: str | None, best_first: Iterable[str]) -> str:
    """Which of a sample's several kinds of value to read."""
    if stated is not None:
        with in_file(path):
            return offered[find_column(offered, stated)]
    known = [name for name in best_first if name in offered]
    if not known and len(offered) != 1:
        found = f"each sample has several values ({examples(offered, 8)})" if offered else "no column holds numbers"
        raise UserError(f"{path}: {found}. Name the one to read as the layer's `column`.")
    return known[0] if known else offered[0]


def is_unnamed(header: str) -> bool:
    return _UNNAMED.fullmatch(header) is not None


def holds_row_numbers(header: str, cells: Sequence[str], largest: float = LARGEST_ROW_NUMBER) -> bool:
    """R keeps a row's number through sorting and filtering, so the numbers need not run in order."""
    return is_unnamed(header) and all(
        re.fullmatch(r"0|[1-9]\d{0,8}", cell.strip()) and int(cell) <= largest for cell in cells
    )


def _columns_named(header: Sequence[str], name: str) -> list[int]:
    for tidy in (str, str.lower, squeezed):
        wanted = tidy(name)
        if matches := [position for position, other in enumerate(header) if wanted and tidy(other) == wanted]:
            return matches
    return [position for position, other in enumerate(header) if name and without_source(other) == name]


def has_column(header: Sequence[str], name: str) -> bool:
    return bool(_columns_named(header, name))


def find_column(header: Sequence[str], name: str) -> int:
    """By its exact name, or else whatever its case, spaces and punctuation."""
    matches = _columns_named(header, name)
    if len(matches) > 1:
        raise UserError(f"{len(matches)} columns are named '{name}'. Rename all but one.")
    if not matches:
        raise UserError(f"no column '{name}'. {nearest(name, header)}")
    return matches[0]


def find_id_column(header: Sequence[str], name_or_number: str) -> int:
    """A column without a name can be given by its number, from 1."""
    if name_or_number not in header and name_or_number.isdecimal() and 1 <= int(name_or_number) <= len(header):
        return int(name_or_number) - 1
    return find_column(header, name_or_number)
