"""One column of a clinical table: which cells are unknown, and what numbers the others hold."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from omistrat.errors import UserError
from omistrat.formats.numbers import Dialect, NumberStyle, is_redcap_code, is_unknown, looks_like_number

# What SPSS and REDCap users type for unknown: 9, 98, 999, 888, 99.9, and negatives of these.
_CODE = re.compile(r"-?(9+[789]?|88+|777+|9{2,}\.9+)|-[178]")


def plain(value: object) -> str:
    """A cell or a config value, such that `1`, `1.0` and `1E+00` are equal, and so are `Dead` and `DEAD`."""
    text = unicodedata.normalize("NFKC", str(value)).strip().casefold()
    if re.fullmatch(r"-?\d{1,15}([.,]0{1,2}|([.,]\d+)?e[-+]\d\d?)?", text):
        return f"{float(text.replace(',', '.')):.15g}"
    return text


def matches(cells: pd.Series, values: Iterable[object]) -> pd.Series:
    """Which cells are one of the config's values. YAML reads yes and no as true and false."""
    wanted = set()
    for value in values:
        wanted |= {plain(value), *(("yes" if value else "no",) if isinstance(value, bool) else ())}
    return cells.isin([cell for cell in cells.dropna().unique() if plain(cell) in wanted])


@dataclass(frozen=True)
class Column:
    name: str
    text: pd.Series
    """As typed, by line. The user's own codes for unknown already read NA."""
    dialect: Dialect
    codes_stated: bool = False
    """The user has listed this column's codes, so no other value is suspected of being one."""
    categorical: bool = False
    """Its numbers are declared to be categories."""

    @cached_property
    def known(self) -> pd.Series:
        """The cells that hold a value."""
        cells = [cell for cell in self.text.unique() if not is_unknown(cell)]
        uncoded = [cell for cell in cells if not is_redcap_code(cell)]
        are_numbers = uncoded and all(re.match(r"[-+.]?\d", cell) for cell in uncoded)
        return self.text[self.text.isin(uncoded if are_numbers else cells)]

    def without(self, codes: Iterable[object]) -> Column:
        return replace(self, text=self.text.mask(matches(self.text, codes), "NA"))

    def recode(self, new_values: Mapping[Any, object]) -> Column:
        """Replace the cells that match a key of `new_values`, all at once. None means unknown."""
        text = self.text
        for old, new in new_values.items():
            cell = "NA" if new is None else {True: "yes", False: "no"}[new] if isinstance(new, bool) else str(new)
            text = text.mask(matches(self.text, [old]), cell)
        return replace(self, text=text)

    def is_numeric(self) -> pd.Series:
        return self.known.map(looks_like_number).astype(bool)

    def numbers(self) -> pd.Series:
        """By line, with NaN where unknown."""
        style: NumberStyle = self.dialect.style(self.known)
        values = {}
        for line, cell in self.known.drop_duplicates().items():
            try:
                values[cell] = style.parse(cell)
            except ValueError:
                raise self.error(line, style.complaint(cell)) from None
        return self.known.map(values).astype(float).replace([np.inf, -np.inf], np.nan).reindex(self.text.index)

    def error(self, line: object, problem: str) -> UserError:
        return UserError(f"line {line}, column '{self.name}': {problem}")

    def require_no_code(self, values: pd.Series, suspects: pd.Series) -> None:
        if suspects.any() and not self.codes_stated:
            line, others = suspects.idxmax(), values[~suspects]
            beside = f", while the others run from {others.min():g} to {others.max():g}" if others.count() else ""
            raise self.error(
                line,
                f"{values[line]:g} looks like a code for unknown or a slip{beside}. Correct it, or set "
                f"`clinical.missing: [{values[line]:g}]`. If it is a real value, set "
                f"`clinical.missing: {{{self.name!r}: []}}`.",
            )


def isolated_codes(values: pd.Series) -> pd.Series:
    """Values such as 999 or -9 that lie far from all others. Among others, as 999 days are, they are real."""
    codes = [value for value in values.dropna().unique() if _CODE.fullmatch(f"{value:.10g}")]
    others = values[values.notna() & ~values.isin(codes)]
    if others.empty:
        return pd.Series(False, values.index)
    lowest, highest, counts = others.min(), others.max(), values.value_counts()
    extent = max(highest - lowest, abs(highest), 1)

    def is_isolated(code: float) -> bool:
        if code <= -7 and lowest >= 0:
            return True
        gap = max(code - highest, lowest - code)
        heaped = counts[code] >= 3 and code >= 888 and gap > extent / 4
        return code != -1 and (gap > extent or heaped)

    return values.isin(list(filter(is_isolated, codes)))
