"""Tables as a page shows them. Its first rows are plain HTML, and a script pages through the rest."""

import io
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omistrat.data.tables import with_study_column, write_tsv

PAGE_ROWS, SHOWN_WHOLE, MOST_ROWS = 12, 60, 150_000
ROUNDED_FROM, ROUNDED_DIGITS = 100_000, 3  # cells, and significant digits
_SPELT = {"c index": "C-index", "logrank": "log-rank", "uno": "Uno", "i squared": "I²", "brier": "Brier"}
_SPELT |= {"schoenfeld": "Schoenfeld"} | {
    word: word.upper() for word in ("ci", "c", "auc", "nmi", "ari", "smd", "nes", "hr")
}


def cell_text(value: object) -> str:
    """`shown` in page.js follows the same rules."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return re.sub(r",(?=[A-Za-z])", ", ", str(value))  # lets a list of genes wrap


def heading(column: object) -> str:
    return re.sub(rf"\b({'|'.join(_SPELT)})\b", lambda match: _SPELT[match[0]], str(column).replace("_", " "))


def as_tsv(table: pd.DataFrame) -> str:
    write_tsv(table, text := io.StringIO(), ROUNDED_DIGITS if table.size > ROUNDED_FROM else 8)
    return text.getvalue()


@dataclass(frozen=True)
class TableView:
    rows: pd.DataFrame
    """Without the columns that are blank."""
    left_out: int

    @classmethod
    def of(cls, table: pd.DataFrame) -> TableView:
        table = with_study_column(table)
        is_blank = (table.isna() | (table == "")).all() & (len(table) > 0)
        return cls(table.loc[:, ~is_blank][:MOST_ROWS], max(len(table) - MOST_ROWS, 0))

    @property
    def numeric(self) -> list[str]:
        return self.rows.select_dtypes("number").columns.drop("subtype", errors="ignore").tolist()

    @property
    def first_page(self) -> list[dict[str, object]]:
        return self.rows[: PAGE_ROWS if len(self.rows) > SHOWN_WHOLE else None].to_dict("records")

    @property
    def is_rounded(self) -> bool:
        return self.rows.size > ROUNDED_FROM

    @property
    def tsv(self) -> str:
        return as_tsv(self.rows)
