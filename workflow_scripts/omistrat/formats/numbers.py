"""How a file writes its numbers: the decimal mark, and marks between thousands."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

MISSING = frozenset(
    {"", "na", "n/a", "nan", "<na>", "null", "none", ".", "-", "--", "'--", "?"}
    | {"#n/a", "#div/0!", "#num!", "#value!", "#null!"}
)
# In a clinical table. The short ones are REDCap's.
UNKNOWN = MISSING | {"unknown", "unk", "not reported", "not available", "not applicable", "not evaluated", "missing"}
UNKNOWN |= {"nd", "n.a.", "inf", "-inf", "infinity", "-infinity", "nask", "asku", "nav", "navu"}
_REDCAP_CODES = "ni|inv|unk|nask|asku|nav|msk|na|navu|np|qs|qi|trc|unc|der|pinf|ninf|oth"
# TCGA's [Not Available], and REDCap's labels such as "Not asked (NASK)".
_UNKNOWN_PHRASE = re.compile(
    r"(\[(not [a-z ]+|unknown|discrepancy|completed|pending|error)\]\|?)+"
    r"|(no information|invalid|unknown|not |asked but|temporarily|masked)[a-z ]* "
    rf"\(({_REDCAP_CODES})\)"
)
_OTHER_MARK = {".": ",", ",": "."}
_NUMBER_LIKE = re.compile(r"[-+\u2212]?(inf(inity)?|[.,]?\d[\d.,'\s\uff0e]*(e[-+]?\d+)?)", re.IGNORECASE)
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1.234 is a fraction in one country and thousands in the next
_FRACTION = re.compile(r"[-+]?\d*([.,])\d+(?:e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,'\s])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?")
_UNGROUPED_THOUSANDS = re.compile(r"[-+]?\d{4}")
ENOUGH_FRACTIONS = 20


def looks_like_number(cell: str) -> bool:
    """In any country's style."""
    return _NUMBER_LIKE.fullmatch(cell.strip()) is not None


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_unknown(cell: str) -> bool:
    word = cell.strip().lower()
    return word in UNKNOWN or _UNKNOWN_PHRASE.fullmatch(word) is not None


def is_redcap_code(cell: str) -> bool:
    """Some are also real categories, as INV and MSK are, so they mean unknown only among numbers and dates."""
    return cell.isupper() and re.fullmatch(_REDCAP_CODES, cell.lower()) is not None


@dataclass(frozen=True)
class NumberStyle:
    decimal: str = "."
    grouped: bool = False
    """Whether the other mark stands between thousands."""

    def parse(self, cell: str) -> float:
        """The cell's value, NaN where it is marked missing. Raises ValueError for anything else."""
        cell = cell.strip()
        if not cell.isascii():
            cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
        if cell.lower() in MISSING:
            return float("nan")
        groups = _GROUPED.fullmatch(cell)
        if groups and groups[1] != self.decimal and (self.grouped or not _EITHER.fullmatch(cell)):
            cell = cell.replace(groups[1], "")
        if "_" in cell or _OTHER_MARK[self.decimal] in cell:  # Python would read 1_000
            raise ValueError(cell)
        return float(cell.replace(",", "."))

    def complaint(self, cell: str) -> str:
        """Why `parse` refused the cell."""
        if _EITHER.fullmatch(cell.strip()):
            return (
                f"{cell!r} could be a fraction or thousands. Save the file without marks between thousands, "
                "and with one decimal mark throughout."
            )
        mark = f" (the decimal mark is '{self.decimal}')" if looks_like_number(cell) else ""
        return f"{cell[:60]!r} is not a number{mark}. Correct it, or write NA if it is unknown."


@dataclass(frozen=True)
class Dialect:
    """What a whole file says about its numbers."""

    separator: str
    """Empty for a data frame."""
    decimal: str | None
    """None where no cell shows it."""

    def style(self, cells: Iterable[str]) -> NumberStyle:
        """The style of one column or matrix. Where `1.234` cannot be settled, the style refuses it."""
        if not self.separator:
            return NumberStyle()
        numbers = [cell.strip() for cell in cells if looks_like_number(cell)]
        decimal, doubtful = decimal_mark(numbers), list(filter(_EITHER.fullmatch, numbers))
        if not doubtful:
            return NumberStyle(decimal or self.decimal or ".")
        mark = Counter(cell[-4] for cell in doubtful).most_common(1)[0][0]
        if decimal == mark:
            return NumberStyle(mark)
        if not any(map(_UNGROUPED_THOUSANDS.match, numbers)):
            if (decimal and len(doubtful) > 1) or (not decimal and _whole_numbers_lead_up_to(doubtful, numbers)):
                return NumberStyle(_OTHER_MARK[mark], grouped=True)
            if len(doubtful) == len(numbers) >= ENOUGH_FRACTIONS:  # thousands would come with some smaller numbers
                return NumberStyle(mark)
        return NumberStyle(decimal or self.decimal or ("," if self.separator == ";" else "."))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The commoner mark among the cells that can be read in only one way."""
    marks: Counter[str] = Counter()
    for cell in map(str.strip, cells):
        if _EITHER.fullmatch(cell):
            continue
        if fraction := _FRACTION.fullmatch(cell):
            marks[fraction[1]] += 1
        elif (groups := _GROUPED.fullmatch(cell)) and (mark := groups[2] or _OTHER_MARK.get(groups[1])):
            marks[mark] += 1
    return marks.most_common(1)[0][0] if marks else None


def _whole_numbers_lead_up_to(doubtful: list[str], numbers: list[str]) -> bool:
    """As in 250, 730, 1.234: were the last a fraction, only the large values would be whole."""
    whole = [int(cell) for cell in numbers if cell.isdecimal() and len(cell) < 4 and int(cell)]
    as_fractions = [abs(float(cell.replace(",", "."))) for cell in doubtful]
    return len(whole) * 20 >= len(doubtful) and median(whole) > median(as_fractions)
