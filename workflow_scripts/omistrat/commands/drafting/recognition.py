"""What each file of a download is: a layer, a clinical table, a sample sheet or a probe map."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from omistrat.config.clinical_guesses import Table, guess_endpoints
from omistrat.data.sample_sheets import is_gdc_sheet
from omistrat.errors import UserError
from omistrat.formats import geo, text
from omistrat.formats.cbioportal import MutationLists
from omistrat.formats.clinical_tables import read_clinical_cells
from omistrat.formats.files import text_lines
from omistrat.formats.headers import is_patient_header, is_sample_header, squeezed, symbol_column
from omistrat.formats.maf import maf_columns
from omistrat.formats.matrices import MatrixFile
from omistrat.formats.matrix_files import NO_HINTS, Hints, open_matrix
from omistrat.formats.patterns import files_of, is_pattern

MIN_COLUMNS = 10  # of numbers, for a table to be a layer
WIDEST_CLINICAL = 400
LARGEST_CLINICAL_BYTES = 100_000_000
# Tried in this order: on the first features' names, on the format, on GEO's type of series, and on the file's name.
_BY_FEATURE = {"methylation": r"cg\d{8}", "mirna": r"(?i)(hsa|mmu)[-._](mir|let)|MIMAT"}
_BY_WORD = {
    "mutation": r"\bmaf\b|mutation|\bsnv|\bmut\b",
    "methylation": r"methyl|\bbetas?\b|level3betas|\b(hm)?(450|27)k?\b|\bepic\b",
    "mirna": r"mi(cro)?rna|non coding rna",
    "cnv": r"\bseg\b|\bs?cn[av]\b|copy|gistic|genome variation",
    "protein": r"maxquant|protein|proteom|rppa",
    "expression": r"\b(star|salmon|kallisto|rsem|htseq|gex|tpm|[rf]pkm)\b|rna|expr|count",
}


@dataclass(frozen=True)
class FoundLayer:
    file: MatrixFile
    kind: str | None


@dataclass
class Recognised:
    layers: list[FoundLayer] = field(default_factory=list)
    tables: dict[Path, Table] = field(default_factory=dict)
    """Those that could be clinical."""
    sheets: list[Path] = field(default_factory=list)
    probe_maps: list[Path] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)


def recognise(paths: Sequence[Path]) -> Recognised:
    found = Recognised()
    for path in paths:
        try:
            _recognise(path, found)
        except UserError as error:
            found.unreadable.append(str(error))
    return found


def _recognise(path: Path, found: Recognised) -> None:
    if path.suffix.lower() in (".h5ad", ".parquet") and len((file := open_matrix(path)).columns) >= MIN_COLUMNS:
        found.layers.append(FoundLayer(file, _kind(file)))
        return
    layout = text.sniff(files_of(path)[0])
    if is_gdc_sheet(layout.header):
        found.sheets.insert(0, path)
    elif layout.end and not geo.is_series(layout):
        found.probe_maps.append(path)
    elif maf_columns(layout):
        found.layers.append(FoundLayer(open_matrix(path, Hints(mutations=MutationLists())), "mutation"))
    elif is_pattern(path):
        found.layers.append(FoundLayer(file := open_matrix(path), _kind(file)))
    else:
        _recognise_table(layout, found)


def _recognise_table(layout: text.Layout, found: Recognised) -> None:
    path, header, problem = layout.path, layout.header, None
    table = _as_clinical(layout)
    has_endpoint = bool(table and guess_endpoints(table))
    file = None
    try:
        file = open_matrix(path, NO_HINTS)
    except UserError as error:
        problem = error
    is_plain = file is not None and file.format == "table"
    least = WIDEST_CLINICAL // 10 if has_endpoint else MIN_COLUMNS
    is_layer = file is not None and (not is_plain or len(file.columns) >= max(least, 0.8 * len(header)))
    if has_endpoint and not geo.is_series(layout):  # a table of visits or treatments is long too, but no layer
        is_layer &= is_plain
    if file is not None and is_layer:
        found.layers.append(FoundLayer(file, _kind(file)))
    if table and (has_endpoint or geo.is_series(layout)):
        found.tables[path] = table
    elif is_layer:
        return
    elif any(map(is_patient_header, header)) and any(
        is_sample_header(name) and not is_patient_header(name) for name in header
    ):
        found.sheets.append(path)
    elif symbol_column(dict(enumerate(header))) is not None:
        found.probe_maps.append(path)
    elif table:
        found.tables[path] = table
    elif problem:
        raise problem


def _as_clinical(layout: text.Layout) -> Table | None:
    if not geo.is_series(layout) and layout.path.stat().st_size > LARGEST_CLINICAL_BYTES:
        return None
    edges = WIDEST_CLINICAL // 2
    try:
        table = read_clinical_cells(
            layout.path,
            choose=lambda header: [at for at in range(len(header)) if not edges <= at < len(header) - edges],
        )
    except UserError:
        return None
    return {str(name): cells.tolist() for name, cells in table.items()}


def _kind(file: MatrixFile) -> str | None:
    for names in (file.row_names(50), list(islice(file.columns.values(), 50))):
        for kind, pattern in _BY_FEATURE.items():
            if sum(re.match(pattern, name) is not None for name in names) * 2 > len(names):
                return kind
    series_type = ""
    if isinstance(file, geo.SeriesMatrix):
        series_type = next(
            (line for line in islice(text_lines(file.path), 100) if squeezed(line[:12]) == "seriestype"), ""
        )
    for clue in (file.format.partition(",")[0], series_type, file.path.name, file.path.parent.name):
        for kind, pattern in _BY_WORD.items():
            if re.search(pattern, re.sub(r"[\W_]+", " ", clue.lower())):
                return kind
    return None
