"""Columns of dates. Whether the day or the month comes first is told from all the dates of a file, or not at all."""

import re
from collections.abc import Sequence
from datetime import date

import pandas as pd

from omistrat.data.columns import Column

_TIME_OF_DAY = r"(?:[ T:]\d\d?:\d\d.*)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.](\d\d?)[-/.](\d\d?){_TIME_OF_DAY}|((?:19|20)\d\d)(\d\d)(\d\d)")
_YEAR_LAST = re.compile(rf"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{{4}}|\d\d){_TIME_OF_DAY}")
_DAY_AND_NAME = re.compile(
    rf"(?P<day>\d\d?)[-/. ]*(?P<month>[A-Za-z]{{3,9}})[-/., ]*(?P<year>\d{{4}}|\d\d){_TIME_OF_DAY}"
)
_NAME_AND_DAY = re.compile(rf"(?P<month>[A-Za-z]{{3,9}})[-/. ]+(?P<day>\d\d?)[-/., ]+(?P<year>\d{{4}}){_TIME_OF_DAY}")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SPREADSHEET_DAYS, _SPSS_SECONDS = re.compile(r"[1-6]\d{4}(\.\d+)?"), re.compile(r"1[1-5]\d{9}(\.\d+)?")
_ORDERS = {"dmy": "day first", "mdy": "month first"}


def looks_like_date(cell: str) -> bool:
    """Written as one, and not as a bare number."""
    forms = (_YEAR_FIRST, _YEAR_LAST, _DAY_AND_NAME, _NAME_AND_DAY)
    return not cell.isdecimal() and any(form.fullmatch(cell) for form in forms)


def read_dates(columns: Sequence[Column], files: pd.Series, stated_order: str | None) -> tuple[list[pd.Series], str]:
    """Each column as numbers of days, and in words how it was read. `files` says where each line is from."""
    orders = {file: stated_order or _order(columns, lines) for file, lines in files.groupby(files).groups.items()}
    days = []
    for column in columns:
        found = {}
        for line, cell in column.known.items():
            try:
                found[line] = _day_number(cell, orders[files[line]])
            except ValueError:
                raise column.error(
                    line, f"{cell[:60]!r} is not a date. Write it as 2011-03-25, or list it under `clinical.missing`."
                ) from None
        days.append(pd.Series(found, dtype=float).reindex(column.text.index))
    return days, " or ".join(sorted({_ORDERS[order] for order in orders.values() if order})) or "as written"


def _order(columns: Sequence[Column], lines: pd.Index) -> str | None:
    """None where no date needs one."""
    shown: dict[str, tuple[Column, object, str]] = {}
    for column in columns:
        for line, cell in column.known[column.known.index.isin(lines)].items():
            if match := _YEAR_LAST.fullmatch(cell):
                first, second = int(match[1]), int(match[2])
                if first != second and min(first, second) <= 12:
                    shown.setdefault("dmy" if first > 12 else "mdy" if second > 12 else "either", (column, line, cell))
    orders = shown.keys() - {"either"}
    if len(orders) == 2:
        column, line, cell = shown["mdy"]
        raise column.error(
            line, f"{cell!r} has the month first, but {shown['dmy'][2]!r} has the day first. Write all as 2011-03-25."
        )
    if shown and not orders:
        column, line, cell = shown["either"]
        raise column.error(
            line,
            f"in {cell!r} the day or the month could come first, and no other date shows which. Set "
            "`clinical.date_order: dmy` or `mdy`.",
        )
    return next(iter(orders), None)


def _day_number(cell: str, order: str | None) -> float:
    if match := _YEAR_FIRST.fullmatch(cell):
        year, month, day = map(int, filter(None, match.groups()))
    elif match := _YEAR_LAST.fullmatch(cell):
        first, second, year = map(int, match.groups())
        day, month = (second, first) if order == "mdy" else (first, second)
    elif match := _DAY_AND_NAME.fullmatch(cell) or _NAME_AND_DAY.fullmatch(cell):
        year, month, day = int(match["year"]), _MONTHS.index(match["month"][:3].lower()) + 1, int(match["day"])
    elif _SPREADSHEET_DAYS.fullmatch(cell):
        return date(1899, 12, 30).toordinal() + float(cell) // 1
    elif _SPSS_SECONDS.fullmatch(cell):
        return date(1582, 10, 14).toordinal() + float(cell) // 86_400
    else:
        raise ValueError(cell)
    if year < 100:
        year += 2000 if year < 50 else 1900
    return date(year, month, day).toordinal()
