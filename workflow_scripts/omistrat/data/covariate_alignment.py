"""Matching another study's covariates to a model's: by name, and only where they are coded alike."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from omistrat.data.clinical import Clinical
from omistrat.data.covariate_coding import level_key
from omistrat.data.covariates import SUBSTAGE_SUFFIX, CovariateEncoder
from omistrat.errors import UserError, examples

MIN_STUDY_SIZE = 10  # fewer patients may all have an unseen category, and get a note
PLAUSIBLE_SDS = 6  # of a study's median from the training mean
OTHER_UNIT_RATIO = 8  # of medians: more than between days and weeks, and less than between millimetres and centimetres


def match_covariate_names(model_names: Sequence[str], table: pd.DataFrame, allow_absent: bool) -> dict[str, str]:
    """Return the column of `table` for each of `model_names` that it has, whatever the case.

    With `allow_absent`, some may be absent, unless a column with another name could be meant for one.
    """
    columns = [name for name in table if not str(name).endswith(SUBSTAGE_SUFFIX)]
    by_key = {level_key(name): name for name in columns}
    matches = {name: name if name in columns else by_key.get(level_key(name)) for name in model_names}
    unused = [name for name in columns if name not in matches.values()]
    absent = [name for name, column in matches.items() if column is None]
    if absent and (unused or not allow_absent):
        fix = "Add the columns, or list no covariates."
        if unused:
            fix = (
                f"If yours ({examples(unused, 10)}) hold the same under other names, say which is which, as in "
                f"`clinical.rename: {{YOUR_COLUMN: {absent[0]}}}`. Otherwise take them out of `clinical.covariates`."
            )
        raise UserError(f"The covariates lack {examples(absent, 10)}, which the model needs. {fix}")
    return {name: column for name, column in matches.items() if column is not None}


def align_covariates(
    model_names: Sequence[str], encoder: CovariateEncoder, table: pd.DataFrame, allow_absent: bool = False
) -> pd.DataFrame | None:
    """Return `table` under the model's names and in its spelling; None if either has no covariates."""
    if not model_names or not table.shape[1]:
        return None
    columns = match_covariate_names(model_names, table, allow_absent)
    columns |= {name + SUBSTAGE_SUFFIX: column + SUBSTAGE_SUFFIX for name, column in columns.items()}
    aligned = pd.DataFrame({name: table[column] for name, column in columns.items() if column in table}, table.index)
    aligned = encoder.respelt(aligned.reindex(columns=list(dict.fromkeys([*model_names, *aligned]))))
    for name, levels in encoder.levels().items():
        values = aligned[name].dropna()
        term = next(term for term in encoder.terms if term["column"] == name)
        if len(values) and (expected := _check_levels(values, levels) if levels else _check_numbers(values, term)):
            raise UserError(
                f"The model's covariate '{name}' holds {expected}, but yours holds "
                f"{examples(values.value_counts().index)}. Convert its unit, or map its values, as in "
                f"`clinical.recode: {{{name}: {{YOUR_VALUE: MODEL_VALUE}}}}`."
            )
    return aligned


def _check_levels(values: pd.Series, levels: list[str]) -> str:
    """Return what the model expects, if `values` are coded otherwise. A study may add or lack a category."""
    is_seen = values.isin(levels)
    are_both_binary = len(levels) == values.nunique() == 2
    differs = not is_seen.any() or (are_both_binary and not is_seen.all())
    return f"categories such as {examples(levels)}" if differs and len(values) >= MIN_STUDY_SIZE else ""


def _check_numbers(values: pd.Series, term: dict[str, Any]) -> str:
    """Return what the model expects, if `values` are words, or are in another unit or coding."""
    expected = "0 and 1" if term.get("is_indicator") else f"numbers around {term['mean']:.3g}"
    if not is_numeric_dtype(values) or abs(values.median() - term["mean"]) >= PLAUSIBLE_SDS * term["sd"]:
        return expected
    if len(values) < MIN_STUDY_SIZE or not term.get("quartiles"):
        return ""
    if term["is_indicator"]:  # a few patients may be a step further, as in a performance status
        is_seen = values.isin([0, 1])
        return expected if is_seen.mean() < 0.75 or (values.nunique() == 2 and not is_seen.all()) else ""
    if set(values) == {0, 1} and term["quartiles"][0] >= 1:
        return expected
    low, high = sorted([term["quartiles"], values.quantile([0.25, 0.5, 0.75]).tolist()], key=lambda each: each[1])
    return expected if high[1] > OTHER_UNIT_RATIO * low[1] > 0 and high[0] > 2 * low[2] else ""


def require_alignable_covariates(training: Clinical, study: Clinical) -> None:
    """Raise, before any training, the error that validation in `study` would."""
    encoder = CovariateEncoder.fit(training.covariates[training.followed])
    align_covariates(list(training.covariates), encoder, study.covariates, allow_absent=True)
