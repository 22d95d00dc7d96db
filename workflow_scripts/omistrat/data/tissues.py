"""Telling primary tumours from other samples by the words that describe them."""

import re

import pandas as pd

from omistrat.catalog.xena import SAMPLE_TYPES
from omistrat.formats.headers import squeezed

TUMOUR, NORMAL, OTHER, UNCLEAR = "tumour", "normal", "other", ""
_HEADERS = {"tissue", "tissuetype", "sampletype", "specimentype", "sampleclass", "tumornormal", "tumournormal"}
_HEADERS |= {"tumordescriptor"}

_CANCER = r"(tumou?r|cancer|carcinoma|neoplas|malignan|lesion)"
# Kinds of tumour whose names hold a word of the patterns below.
_HARMLESS = re.compile(r"\bnon ?(metasta|recurr|relaps)\w*|\b(normal like|stromal|blood derived cancer)\b")
_NORMAL = re.compile(
    rf"^(n|nt|nat|nb|ctrl|ctr)$|\b(normal|adjacent|adj|control|healthy|benign|germline|margin|uninvolved|surrounding)\b"
    rf"|\b(non|no|not|peri|para|juxta|extra|near|pre|from|around|beside|next to) ?{_CANCER}"
    rf"|{_CANCER}\w* (free|bed|distant|negative)\b"
)
_OTHER = re.compile(r"metasta|^mets?$|recurr|relaps|cell ?line|xenograft|organoid|\bpdx\b|\bstroma\b")
_TUMOUR = re.compile(rf"^(t|tp|n?sclc)$|{_CANCER}|primary|leuka?emia|[a-z]{{3}}oma\b")


def classify(description: str) -> str:
    text = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", description).lower()))
    telling = _HARMLESS.sub("", text).strip()
    if _NORMAL.search(telling):
        return NORMAL
    if _OTHER.search(telling):
        return OTHER
    return TUMOUR if _TUMOUR.search(text) else UNCLEAR


def sample_type(description: str) -> str | None:
    """TCGA's code for a metastasis or a recurrence, by which `sample_types` can admit it."""
    text = description.lower()
    if classify(description) != OTHER or re.search("cell ?line|xenograft|organoid|pdx|stroma", text):
        return None
    return SAMPLE_TYPES["metastasis" if "met" in text else "recurrence"]


def is_tissue_header(header: str) -> bool:
    return squeezed(header) in _HEADERS


def classify_column(cells: pd.Series) -> pd.Series:
    return cells.map({cell: classify(cell) for cell in cells.unique()})
