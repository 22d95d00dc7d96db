"""What a feature's name says: its base ID, or that it is no proper name."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from omistrat.formats.numbers import MISSING

BURDEN = "mutation burden"
"""The feature that a layer of mutations gains."""
OPAQUE_ID = BURDEN + r"$|ENS[A-Z]+\d{6,}|cg\d{7,}|ch\.\w+\.|rs\d{3,}|MIMAT\d|\d+(?:_\w+)?$|\?"
# An Ensembl version, or the suffix that EPIC v2 gives to replicates of one probe.
_SUFFIX = re.compile(r"^(ENS[A-Z]+\d+)\.\d+(?:_PAR_Y)?$|^((?:cg|ch\.|rs|nv)[^_]+)_[TB][CO]\d+$")
# A spreadsheet's totals, and the tallies that HTSeq and STAR put among their counts.
_SUMMARY_ROW = re.compile(
    r"(?i:(grand )?total|sum)|__[a-z_A-Z]+|no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)"
)
_MONTH = "(jan|feb|m(a|ä|ae)r|mrz|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])t?"
_DATE = rf"^(\d\d?[-./ ]+{_MONTH}([-./ ]\d+)?|{_MONTH}[-./ ]+\d\d"
_DATE += r"|\d{4}-\d\d-\d\d([ t][\d:]+)?|\d\d?[/.]\d\d?[/.]\d{2,4})$"
_SERIAL_DATE = r"^(3[6-9]|4[0-9])\d\d\d$"  # as a spreadsheet counts the days of this century
_PLACEHOLDERS = [*MISSING, "---", "unknown", "#name?", "#ref!"]


def base_ids(features: pd.Index) -> pd.Index:
    return features.str.replace(_SUFFIX, r"\1\2", regex=True)


def spelling(names: pd.Index) -> pd.Index:
    """Equal for two ways to write one name: with or without a version, in any case and punctuation."""
    return base_ids(names).str.upper().str.replace(r"[._]", "-", regex=True)


def is_summary_row(name: str) -> bool:
    return _SUMMARY_ROW.fullmatch(name) is not None


def is_date(names: pd.Index) -> np.ndarray:
    """Spreadsheets turn gene symbols such as MARCH1 and SEPT2 into dates."""
    text = pa.array(names, pa.string())
    dates = pc.match_substring_regex(text, _DATE, ignore_case=True).to_numpy(zero_copy_only=False)
    serials = pc.match_substring_regex(text, _SERIAL_DATE).to_numpy(zero_copy_only=False)
    among_symbols = serials.any() and pc.sum(pc.utf8_is_digit(text)).as_py() == serials.sum() < len(names) / 10
    return dates | serials if among_symbols else dates


def names_nothing(names: pd.Index) -> np.ndarray:
    """Blank names, and the repeats of a placeholder or a date: those are different genes, and none can be told."""
    unnamed = np.asarray(names == "")
    if names.has_duplicates:
        repeated = np.flatnonzero(names.duplicated(keep=False))
        unnamed[repeated] |= names[repeated].str.lower().isin(_PLACEHOLDERS) | is_date(names)[repeated]
    return unnamed
