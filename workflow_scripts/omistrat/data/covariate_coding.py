"""What the words and numbers in a covariate mean."""

import re
import unicodedata
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from omistrat.data.columns import Column, isolated_codes, plain
from omistrat.errors import UserError, examples
from omistrat.formats.headers import words

MAX_LEVELS = 30
OLDEST = 120
MEASUREMENT_VALUES = 12  # a described column with more distinct numbers is a measurement

STAGE_NUMERALS = ("0", "I", "II", "III", "IV")
_ROMAN = {"0": 0, "i": 1, "ii": 2, "iii": 3, "iv": 4, "1": 1, "2": 2, "3": 3, "4": 4}
_STAGE = re.compile(
    r"(?:(?:figo |ajcc )?stage[ _]*)?(iv|i{1,3}|[0-4])(?:([a-ds]\d?i*|is)|/ii \(?nos\)?)?|(?:stage )?(?:x|tis)"
)
_GRADE = re.compile(r"(?:g|grade[ _]*)(iv|i{1,3}|[1-4])|g[xb]|(low|high) grade")
# Unknown in a column of numbers, but a finding in a column such as ER (+, -) or residual tumour (None, Microscopic).
_NEGATIVE_OR_UNKNOWN = ("-", "--", "none")
_SAYS_NEGATIVE = {"no", "n", "neg", "negative", "false", "absent", "wt", "wild type", "wildtype"}
_SEXES = {"m", "f", "male", "female"}


def covariate(column: Column) -> pd.Series:
    """Floats for numbers, stages and grades; text for categories."""
    known, numeric = column.known, column.is_numeric()
    if known.empty:
        raise UserError(f"the covariate '{column.name}' has no values. Take it out of `clinical.covariates`.")
    ranks = {cell: rank for cell in known.unique() if (rank := _rank(level_key(cell).lower())) is not None}
    is_ranked = known.isin(ranks)
    ticks_and_dashes = known.nunique() == 1 and _doubtful(column).any()
    if column.categorical or ticks_and_dashes:
        return categories(column)
    if is_ranked[~numeric].mean() > 0.5:
        if not is_ranked.all():
            line = is_ranked.idxmin()
            raise column.error(
                line,
                f"{known[line][:60]!r} is not a stage or grade. Correct it, or if it means unknown, "
                "list it under `clinical.missing`.",
            )
        return known.map(ranks).astype(float).reindex(column.text.index)
    if numeric.mean() > 0.5:
        return _measurement(column)
    levels = categories(column)
    if levels.nunique() > MAX_LEVELS:
        raise UserError(
            f"the covariate '{column.name}' has {levels.nunique()} categories ({examples(levels.dropna().unique())}), "
            f"over the limit of {MAX_LEVELS}. Group them, or list the column under `batch` or `describe`."
        )
    return levels


def read_substages(column: Column) -> pd.Series:
    """Return the substage by line in one spelling, such as IIIA or IB2; None where the cell gives none."""
    is_ordinal = not column.is_numeric().all() and is_numeric_dtype(covariate(column))
    labels = {cell: _parse_substage(cell) for cell in column.known.unique() if is_ordinal}
    return pd.Series([labels.get(cell) for cell in column.text], column.text.index, object)


def _parse_substage(cell: str) -> str | None:
    match = _STAGE.fullmatch(level_key(cell).lower())
    return STAGE_NUMERALS[_ROMAN[match[1]]] + match[2].upper() if match and match[2] else None


def risk_score(column: Column) -> pd.Series:
    if column.known.empty or not is_numeric_dtype(values := covariate(replace(column, categorical=False))):
        raise UserError(
            f"the score '{column.name}' must hold numbers, stages or grades, where higher is worse. "
            "Code it so, or list it under `clinical.subgroups`."
        )
    return values


def words_by_rank(column: Column) -> dict[float, list[str]]:
    """Empty for a covariate that is no stage or grade."""
    values = covariate(column)
    if not is_numeric_dtype(values) or column.is_numeric().all():
        return {}
    return {rank: sorted(cells.unique()) for rank, cells in column.text.groupby(values)}


def description(column: Column) -> pd.Series:
    """Floats for a measurement; text for anything else, numbered categories included."""
    if column.is_numeric().all() and column.known.nunique() > MEASUREMENT_VALUES:
        try:
            return column.numbers()
        except UserError:  # dates and codes that only resemble numbers
            pass
    return categories(column)


def categories(column: Column) -> pd.Series:
    """Each level in its commonest spelling; None where unknown."""
    others = set(map(level_key, column.known.unique()))
    numbered = len(others) > 1 and column.is_numeric().all()
    has_its_negative = numbered or others & _SAYS_NEGATIVE or (others and others <= _SEXES)
    doubtful = _doubtful(column) & (not has_its_negative)
    if any("+" in level for level in others):
        doubtful = _doubtful(column) & (column.text.str.lower() != "none")
    cells = column.text[column.text.index.isin(column.known.index) | doubtful]
    counts = cells.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    commonest = {level_key(cell): unicodedata.normalize("NFC", cell) for cell in counts.index[::-1]}
    levels = cells.map({cell: commonest[level_key(cell)] for cell in counts.index})
    return levels.astype(object).reindex(column.text.index).where(lambda level: level.notna(), None)


def level_key(cell: str) -> str:
    """Equal for two spellings of one category."""
    if len(cell) == 2 and cell[0].lower() == cell[1].lower():  # AA and Aa are two genotypes
        return cell
    return plain(cell).replace("\u2212", "-").replace("\u2013", "-").removesuffix(".")


def _doubtful(column: Column) -> pd.Series:
    return column.text.str.lower().isin(_NEGATIVE_OR_UNKNOWN)


def _rank(word: str) -> float | None:
    """The rank of a stage or grade, NaN where it was not assessed, None for any other word."""
    if match := _STAGE.fullmatch(word):
        return _ROMAN.get(match[1], np.nan)
    if match := _GRADE.fullmatch(word):
        return {"low": 1, "high": 3}.get(match[2]) or _ROMAN.get(match[1], np.nan)
    return None


def _measurement(column: Column) -> pd.Series:
    name = set(words(column.name))
    if "age" in name:  # for privacy, the oldest are given as 90+ or >89
        column = replace(
            column, text=column.text.str.replace(r"^(?:>=? ?|≥ ?)?(89|90)(?: ?\+| or older)?$", r"\1", regex=True)
        )
    values = column.numbers()
    suspects = isolated_codes(values)
    if "age" in name and 0 < values.median() < OLDEST and (values < 0).mean() < 0.25:
        in_years = not name & {"month", "months", "mo", "mos", "day", "days", "week", "weeks"}
        suspects |= (values < 0) | (in_years & (values > max(OLDEST, 1.5 * values.quantile(0.9))))
    elif name & {"stage", "grade"} and values.median() >= 1:
        suspects |= values < 0
    column.require_no_code(values, suspects)
    is_none = column.text.str.lower() == "none"
    counts_from_one = values.min() == 1 and (values.dropna() % 1 == 0).all() and not name & {"stage", "grade", "age"}
    if is_none.any() and counts_from_one and not column.codes_stated:
        raise column.error(
            is_none.idxmax(), "'None' could mean 0 or unknown. Write 0, or set `clinical.missing: [None]`."
        )
    return values
