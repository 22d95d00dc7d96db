"""GEO's series matrix: its values, and its samples' characteristics as a clinical table."""

import csv
import re
from collections import defaultdict
from itertools import takewhile

import pandas as pd

from omistrat.errors import UserError
from omistrat.formats.files import text_lines
from omistrat.formats.numbers import Dialect, decimal_mark
from omistrat.formats.text import Layout
from omistrat.formats.text_matrix import TextMatrix

_FIELDS = ("title", "source_name_ch1", "description", "platform_id")
_NEXT_PAIR = re.compile(r"[;,] *(?=[^:;,]+: )")


def is_series(layout: Layout) -> bool:
    return layout.end == "!series_matrix_table_end"


def series_fields(layout: Layout) -> dict[str, list[list[str]]]:
    """The lines above the table, by their key. A key may have several."""
    fields = defaultdict(list)
    for line in takewhile(lambda line: "series_matrix_table_begin" not in line[:30], text_lines(layout.path)):
        if line.lstrip('\ufeff"').startswith(("!Sample_", "!Series_platform_id")):
            key, *cells = next(csv.reader([line.lstrip("\ufeff")], delimiter=layout.dialect.separator))
            fields[key.removeprefix("!Sample_")].append([" ".join(cell.split()) for cell in cells])
    return fields


class SeriesMatrix(TextMatrix):
    format = "GEO series matrix"

    def __init__(self, layout: Layout) -> None:
        if not layout.first_rows:
            raise UserError(
                f"{layout.path}: this series matrix has no values, as is usual for sequencing. Give the series' "
                "supplementary file as the layer, and this file as the clinical table."
            )
        super().__init__(layout, None)

    def aliases(self) -> dict[str, list[str]]:
        """A paper's own table often goes by the samples' titles."""
        fields = series_fields(self._layout)
        accessions, titles = ((fields[key] or [[]])[0] for key in ("geo_accession", "title"))
        return {accession: [accession, title] for accession, title in zip(accessions, titles, strict=False)}


def read_characteristics(layout: Layout) -> pd.DataFrame:
    """A row for each sample, indexed by its column. A line may hold another characteristic for each sample."""
    fields, count = series_fields(layout), len(layout.header) - 1
    samples: list[dict[str, str]] = [{"geo_accession": accession} for accession in layout.header[1:]]
    for key in _FIELDS:
        for sample, cell in zip(samples, (fields[key] or [[]])[0], strict=False):
            sample[key] = cell
    # In a two-colour series, either channel may hold the tumour.
    for channel in ("ch1", "ch2"):
        for number, cells in enumerate(fields[f"characteristics_{channel}"], 1):
            for sample, cell in zip(samples, cells[:count], strict=False):
                for name, value in _pairs(cell, f"characteristics_{channel}.{number}"):
                    sample[name if sample.get(name, value) == value else f"{name}:{channel}"] = value
    table = pd.DataFrame(samples, range(2, count + 2)).fillna("")
    table.attrs["dialect"] = Dialect("\t", decimal_mark(table.to_numpy().ravel()))
    return table


def _pairs(cell: str, unnamed: str) -> list[tuple[str, str]]:
    """`age: 61`; older series write `age=61`, or several pairs in one cell."""
    pairs = (re.split(": " if ": " in part else "[=:]", part, maxsplit=1) for part in _NEXT_PAIR.split(cell))
    return [(pair[0].strip(), pair[1].strip()) if len(pair) == 2 else (unnamed, pair[0]) for pair in pairs if pair[0]]
