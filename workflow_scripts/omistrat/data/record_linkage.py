"""Whether two clinical records can belong to one patient."""

import numpy as np
import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.follow_up import DAYS

FOLLOW_UP_TOLERANCE_DAYS = (
    366  # times may be rounded to years, or run from diagnosis in one study and surgery in another
)
AGE_TOLERANCE_YEARS = 2
MIN_OVERLAP_PAIRS = 5  # so many one-to-one matches show that two studies share patients


def find_contradictions(
    first: Clinical, first_patients: pd.Series, second: Clinical, second_patients: pd.Series
) -> np.ndarray:
    """Return, for each candidate pair of patients, the field in which their records disagree, or "".

    Where two studies evidently share patients, one may have longer follow-up, so only an event that the other record
    outlives counts. A field in which most of their one-to-one matches disagree is defined differently, and is ignored.
    """
    one, other = first.select(pd.Index(first_patients)), second.select(pd.Index(second_patients))
    is_one_to_one = ~(first_patients.duplicated(keep=False) | second_patients.duplicated(keep=False)).to_numpy()
    studies_overlap = is_one_to_one.sum() >= MIN_OVERLAP_PAIRS

    (time, event), (other_time, other_event) = (side.outcome[["time", "event"]].to_numpy().T for side in (one, other))
    earlier_is_event = np.where(time < other_time, event, other_event) == 1
    times_differ = np.abs(time - other_time) > FOLLOW_UP_TOLERANCE_DAYS
    disagreements = {"follow-up": times_differ & (earlier_is_event | (not studies_overlap))}
    if (age := one.find_age()) is not None and (other_age := other.find_age()) is not None:
        disagreements["age"] = np.abs(age.to_numpy() - other_age.to_numpy()) > AGE_TOLERANCE_YEARS
    disagreements["sex"] = np.abs(_encode_sex(one) - _encode_sex(other)) == 1

    contradictions = np.full(len(time), "", object)
    for field, disagrees in disagreements.items():
        if not (studies_overlap and disagrees[is_one_to_one].mean() > 0.5):
            contradictions[disagrees] = field
    return contradictions


def find_different_people(one: Clinical, other: Clinical) -> np.ndarray:
    """Mark the pairs of rows of one study that differ in sex, or in age both at the start and at the end of follow-up.

    A later sample of one patient has a higher age and a shorter follow-up, so neither alone tells two people apart.
    """
    is_different = np.abs(_encode_sex(one) - _encode_sex(other)) == 1
    if (age := one.find_age()) is not None and (other_age := other.find_age()) is not None:
        at_start = age.to_numpy() - other_age.to_numpy()
        at_end = at_start + (one.outcome["time"].to_numpy() - other.outcome["time"].to_numpy()) / DAYS["years"]
        is_different |= np.fmin(np.abs(at_start), np.abs(at_end)) > AGE_TOLERANCE_YEARS
    return is_different


def _encode_sex(clinical: Clinical) -> np.ndarray:
    """Return 1 for female, 0 for male, and NaN where no column in use says so in words."""
    for table in clinical.by_role.values():
        for name, column in table.items():
            if str(name).lower() in ("sex", "gender"):
                return column.astype(str).str.lower().map({"f": 1, "female": 1, "m": 0, "male": 0}).to_numpy(float)
    return np.full(len(clinical.patients), np.nan)
