"""A clinical file as a table of text with patients in rows, whichever portal or program wrote it."""

from collections.abc import Callable, Collection
from itertools import islice
from pathlib import Path

import pandas as pd

from omistrat.formats import geo, text
from omistrat.formats.files import text_lines
from omistrat.formats.headers import squeezed, without_source

MAX_LINES = 200_000
SIDEWAYS_ROWS = 5000  # searched for the wanted names
_SIDEWAYS_CORNERS = ("attribname", "hybridizationref")  # LinkedOmics, Firehose


def read_clinical_cells(
    path: Path, wanted: Collection[str] = (), choose: Callable[[list[str]], list[int]] | None = None
) -> pd.DataFrame:
    """As `read_cells`. `attrs["sideways"]` says that the index counts the file's columns, and not its lines.

    A `wanted` name may be a column's other name, and then replaces it.
    """
    layout, names = text.sniff(path), set(map(squeezed, wanted))
    if geo.is_series(layout):
        table = geo.read_characteristics(layout)
    elif _is_sideways(layout, names):
        table = _turned(text.read_cells(layout, MAX_LINES))
    else:
        table = text.read_cells(_with_wanted_names(layout, names), MAX_LINES, choose)
        return _primary_diagnoses(table)
    table.attrs["sideways"] = True
    return table


def _is_sideways(layout: text.Layout, wanted: set[str]) -> bool:
    if squeezed(layout.header[0]) in _SIDEWAYS_CORNERS or layout.header[0].startswith("admin."):
        return True
    if not wanted or any(
        squeezed(without_source(name)) in wanted or squeezed(name) in wanted for name in layout.header
    ):
        return False
    starts = (line.split(layout.dialect.separator, 1)[0] for line in islice(layout.lines(), SIDEWAYS_ROWS))
    return any(squeezed(start) in wanted for start in starts)


def _turned(table: pd.DataFrame) -> pd.DataFrame:
    cells = [list(table.columns), *table.to_numpy().tolist()]
    turned = pd.DataFrame([row[1:] for row in cells], [row[0] for row in cells], range(2, table.shape[1] + 1)).T
    turned.attrs = table.attrs
    return turned


def _with_wanted_names(layout: text.Layout, wanted: set[str]) -> text.Layout:
    """A biotab has a second row of names and a third of IDs. cBioPortal puts display names in a comment above."""
    first_cells = [row[0] for row in layout.first_rows[:2]]
    if extra := next((place for place, cell in enumerate(first_cells, 1) if cell.startswith("CDE_ID:")), 0):
        others, layout = layout.first_rows[0], layout.without_first(extra)
    elif (first := next(text_lines(layout.path))).startswith("#"):
        others = first[1:].rstrip("\r\n").split(layout.dialect.separator)
    else:
        return layout
    if len(others) != len(layout.header):
        return layout
    lacking = wanted - set(map(squeezed, layout.header))
    pairs = zip(layout.header, others, strict=True)
    return layout.renamed(
        [other if squeezed(other) in lacking and squeezed(name) not in wanted else name for name, other in pairs]
    )


def _primary_diagnoses(table: pd.DataFrame) -> pd.DataFrame:
    """The GDC lists a patient's earlier and later tumours too. Their stage and follow-up are not this tumour's."""
    titles = [without_source(name) for name in table.columns]
    if "diagnosis_is_primary_disease" not in titles:
        return table
    case = next((titles.index(name) for name in ("case_id", "case_submitter_id", "submitter_id") if name in titles), 0)
    is_primary = table.iloc[:, titles.index("diagnosis_is_primary_disease")].str.lower() == "true"
    return table[is_primary | ~is_primary.groupby(table.iloc[:, case]).transform("any")]
