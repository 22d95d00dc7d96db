"""Tables with a row for each study, and a row `all` for their random-effects summary."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special

from omistrat.config.files import ALL_STUDIES
from omistrat.survival.cox import CoxRegression
from omistrat.survival.curves import Z_95
from omistrat.survival.meta_analysis import random_effects

LEFT_OUT, POOLED, VALIDATION = "left out", "pooled", "validation"
"""A study's `role`."""
SUMMARY = ["new_study_low", "new_study_high", "i_squared", "heterogeneity_p", "studies"]
FEWEST_EVENTS = 3

Scale = tuple[Callable[[np.ndarray], np.ndarray], Callable[[np.ndarray], np.ndarray]]
"""To the scale on which estimates are combined, and back."""
LOGIT: Scale = (special.logit, special.expit)
LOG: Scale = (np.log, np.exp)
PLAIN: Scale = (np.asarray, np.asarray)


def hazard_ratio(values: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """For one unit, in the patients of one study who have a value."""
    known = ~np.isnan(values)
    row = {"patients": int(known.sum()), "events": int(y["event"][known].sum())}
    ratios = dict.fromkeys(["hazard_ratio", "ci_low", "ci_high"], np.nan)
    if row["events"] >= FEWEST_EVENTS and np.ptp(values[known]) > 0:
        ratios = CoxRegression().fit(values[known, None], y[known]).summary().iloc[0][list(ratios)].to_dict()
    return row | ratios


def summary_of(rows: pd.DataFrame, columns: list[str], scale: Scale, widened: float = 1) -> dict[str, float]:
    """`columns` hold an estimate and its 95% interval, which gives its standard error on the `scale`."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        estimate, low, high = scale[0](rows[columns].to_numpy(float).T)
        found = random_effects(estimate, (high - low) / (2 * Z_95), widened)
        ends = scale[1](np.array(found[:5]))
    return dict(zip([*columns, *SUMMARY], [*ends, found.i_squared, found.heterogeneity_p, found.studies], strict=True))


def with_summaries(
    table: pd.DataFrame, keys: list[str], estimate: str, summarise: Callable[[pd.DataFrame], dict[str, float]]
) -> pd.DataFrame:
    """After the rows of each of the `keys`, their summary. It counts the patients of the studies with an `estimate`.

    It replaces any earlier summary.
    """
    parts = []
    for key, rows in table[table["study"] != ALL_STUDIES].groupby(keys, sort=False):
        totals = rows.dropna(subset=estimate)[["patients", "events"]].sum().to_dict()
        summary = dict(zip(keys, key, strict=True)) | {"study": ALL_STUDIES, "role": ""} | totals | summarise(rows)
        parts += [*rows.to_dict("records"), summary]
    return pd.DataFrame(parts, columns=list(dict.fromkeys([*table, *SUMMARY])))


def with_overall_hazard_ratios(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return with_summaries(
        table, keys, "hazard_ratio", lambda rows: summary_of(rows, ["hazard_ratio", "ci_low", "ci_high"], LOG)
    )
