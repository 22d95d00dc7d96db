"""GenePattern's GCT, versions 1.2 and 1.3. Its second line gives the table's shape."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from omistrat.errors import UserError
from omistrat.formats import text
from omistrat.formats.files import text_lines
from omistrat.formats.headers import symbol_column
from omistrat.formats.matrices import Rows
from omistrat.formats.row_names import RowNaming
from omistrat.formats.text_matrix import TextMatrix


def is_gct(path: Path) -> bool:
    return re.fullmatch(r'\ufeff?"?#1\.[23]"?[\s,;]*', next(text_lines(path), "")) is not None


class GctMatrix(TextMatrix):
    format = "GCT"

    def __init__(self, path: Path, id_column: str | None) -> None:
        sizes = [int(size) for size in re.findall(r"\d{1,9}", "".join(islice(text_lines(path), 1, 2)))]
        if len(sizes) not in (2, 4):
            raise UserError(f"{path}, line 2: a GCT file gives its numbers of rows and samples here. Restore the line.")
        self._rows, samples, about_rows, about_samples = sizes if len(sizes) == 4 else (*sizes, 1, 0)
        layout = text.sniff(path, skip=2).without_first(about_samples)
        if len(layout.header) != 1 + about_rows + samples:
            raise UserError(
                f"{path}: line 2 promises {samples} samples, but the header has {len(layout.header) - 1 - about_rows}. "
                "Correct line 2."
            )
        super().__init__(layout, id_column)
        if id_column is None:
            self.naming = RowNaming([0])
        self._about_rows = dict(enumerate(self.header[: 1 + about_rows]))
        self._use_columns({place: name for place, name in enumerate(self.header) if place > about_rows})

    def _symbol_column(self) -> int | None:
        """GTEx and CCLE put the symbol under `Description`."""
        titles = {
            place: "symbol" if name.lower() == "description" else name for place, name in self._about_rows.items()
        }
        titled = symbol_column(self._about_rows)
        return symbol_column(titles) if titled is None else titled

    def blocks(self, positions: Sequence[int], threads: int = 1) -> Iterator[Rows]:
        rows = 0
        for names, values in super().blocks(positions, threads):
            rows += len(names)
            yield names, values
        if rows != self._rows:
            raise UserError(
                f"{self.path}: line 2 promises {self._rows:,} rows, but there are {rows:,}. If the file was cut short, "
                "copy it again; if you removed rows, correct line 2."
            )
