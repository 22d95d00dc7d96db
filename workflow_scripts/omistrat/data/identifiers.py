"""The ways in which one patient's ID is written."""

import re

import pandas as pd

STUDY_MARK = "::"  # between a study's name and the ID that a patient has in it
PLATE = "_tcga_plate"  # after a layer's name
_BARCODE = re.compile(r"(TCGA)[-._](\w\w)[-._]([A-Z0-9]{4})(?:[-._](\d\d).*)?", re.IGNORECASE)


def parse_id(name: str) -> tuple[str, str | None]:
    """The patient and the two-digit sample type of a TCGA barcode in any style. Other IDs are their own patient."""
    match = _BARCODE.fullmatch(name)
    return ("-".join(match.groups()[:3]).upper(), match[4]) if match else (name, None)


def accession(name: str) -> str:
    """What two studies' names for one sample may share: a GEO accession or a TCGA barcode in it, or else all of it."""
    match = re.search(r"GSM\d{4,}|TCGA[-._]\w\w[-._][A-Z0-9]{4}(?![A-Z0-9])", name.upper())
    return parse_id(match[0])[0] if match else name.rpartition(STUDY_MARK)[2]


def source_site(patient: str) -> str | None:
    match = _BARCODE.fullmatch(patient)
    return match[2] if match else None


def plate(sample: str) -> str | None:
    """Of a whole TCGA barcode."""
    match = re.fullmatch(r"TCGA(?:[-._]\w{2,4}){4}[-._](\w{4})[-._]\w\w", sample, re.IGNORECASE)
    return match[1].upper() if match else None


def is_from_barcodes(column: str) -> bool:
    return column == "source_site" or column.endswith(PLATE)


def _as_r_writes_it(name: str) -> str:
    """R's data frames turn the column `007-a` into `X007.a`."""
    return ("" if re.match(r"[^\W\d_]", name) else "X") + re.sub(r"[^\w.]", ".", name)


def loose_key(name: str) -> str:
    """Equal for all spellings of one patient's ID, and at times for two patients: good for counting matches only."""
    return _as_r_writes_it(parse_id(name)[0]).lower()


def spellings(names: pd.Index) -> dict[str, str]:
    """Each name; and its spelling in R, in capitals and in small letters, where that is unambiguous."""
    names = names.unique()
    found: dict[str, str] = {}
    for spelt in (names.map(_as_r_writes_it), names.str.upper(), names.str.lower(), names):
        unambiguous = ~spelt.duplicated(keep=False)
        found.update(zip(spelt[unambiguous], names[unambiguous], strict=True))
    return found
