"""Firehose's and MAGE-TAB's matrices, whose second header row says what each column measures."""

from omistrat.formats.headers import choose_measure, squeezed
from omistrat.formats.numbers import is_missing, looks_like_number
from omistrat.formats.row_names import RowNaming
from omistrat.formats.text import Layout
from omistrat.formats.text_matrix import TextMatrix

# Where a sample has several columns: the one to use, with its scale.
MEASURES = {
    "normalized_count": "tpm",
    "raw_count": "counts",
    "raw_counts": "counts",
    "read_count": "counts",
    "Beta_value": "beta",
}
_ABOUT_THE_ROW = {"genesymbol", "chromosome", "genomiccoordinate", "transcriptid", "crossmapped"}


def has_second_header(layout: Layout) -> bool:
    if not squeezed(layout.header[0]).endswith(("hybridizationref", "sampleref", "scanref")) or not layout.first_rows:
        return False
    return not any(looks_like_number(cell) or is_missing(cell) for cell in layout.first_rows[0][1:])


class FirehoseMatrix(TextMatrix):
    format = "Firehose"

    def __init__(self, layout: Layout, column: str | None) -> None:
        self._measures = [cell.strip() for cell in layout.first_rows[0]]
        super().__init__(layout.without_first(1), None)
        offered = [name for name in dict.fromkeys(self._measures[1:]) if squeezed(name) not in _ABOUT_THE_ROW]
        measure = choose_measure(self.path, offered, column, MEASURES)
        self.format, self.scale, self.naming = f"Firehose, '{measure}'", MEASURES.get(measure), RowNaming([0])
        self._use_columns({at: name for at, name in enumerate(self.header) if at and self._measures[at] == measure})

    def _symbol_column(self) -> int | None:
        return self._measures.index("Gene_Symbol") if "Gene_Symbol" in self._measures else None
