"""Right-censored outcomes, in the structured array that scikit-survival also uses."""

import numpy as np
from numpy.typing import ArrayLike

STRATUM, GROUP = "stratum", "group"


def make_outcome(time: ArrayLike, event: ArrayLike) -> np.ndarray:
    """The `y` that the survival estimators take.

    Parameters
    ----------
    time
        Each patient's follow-up, zero or more.
    event
        1 or True where follow-up ended with the event, and 0 or False where it was censored.

    Examples
    --------
    >>> make_outcome(time=[420, 90], event=[0, 1])["event"].tolist()
    [False, True]
    """
    time, event = np.asarray(time), np.asarray(event, float)
    if time.ndim != 1 or time.shape != event.shape:
        raise ValueError(f"time and event need one value for each patient, but have shapes {time.shape}, {event.shape}")
    if time.dtype == bool or not np.isin(event, (0, 1)).all():
        raise ValueError("events must be 0 or 1, and follow the times: make_outcome(time, event)")
    _require_times(time := time.astype(float))
    outcome = np.empty(len(time), [("event", bool), ("time", float)])
    outcome["event"], outcome["time"] = event, time
    return outcome


def stratified(y: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """The same outcomes, of which only those in one stratum are compared. Strata that `y` has already are divided."""
    codes = np.unique(np.column_stack([stratum_codes(y), strata]), axis=0, return_inverse=True)[1].ravel()
    return _set_field(y, STRATUM, codes)


def assign_groups(y: np.ndarray, group_codes: np.ndarray) -> np.ndarray:
    """Return `y` with an integer code per row. Rows with one code share a fold, a tree's bag and a bootstrap unit."""
    return _set_field(y, GROUP, group_codes)


def _set_field(y: np.ndarray, name: str, codes: np.ndarray) -> np.ndarray:
    time, event = unpack(y)
    code_fields = {field: y[field] for field in (y.dtype.names or ())[2:]} | {name: codes}
    outcome = np.empty(len(y), [("event", bool), ("time", float), *((field, int) for field in code_fields)])
    for field, values in ({"event": event, "time": time} | code_fields).items():
        outcome[field] = values
    return outcome


def get_group_codes(y: np.ndarray) -> np.ndarray:
    """Return each row's group, numbered from 0 in order of first appearance. Ungrouped rows are one group each."""
    if GROUP not in (y.dtype.names or ()):
        return np.arange(len(y))
    _, first_rows, codes = np.unique(y[GROUP], return_index=True, return_inverse=True)
    return first_rows.argsort().argsort()[codes]


def compute_design_effect(y: np.ndarray) -> float:
    """Return Kish's design effect at an intra-group correlation of 1: the most that groups can inflate a variance."""
    return float(np.square(np.bincount(get_group_codes(y))).sum() / len(y)) if len(y) else 1.0


def stratum_codes(y: np.ndarray) -> np.ndarray:
    return y[STRATUM] if STRATUM in (y.dtype.names or ()) else np.zeros(len(y), int)


def strata_of(y: np.ndarray) -> list[np.ndarray]:
    """The rows of each stratum. Plain outcomes are one."""
    if STRATUM not in (y.dtype.names or ()) or not len(y):
        return [np.arange(len(y))]
    return [np.flatnonzero(y[STRATUM] == code) for code in np.unique(y[STRATUM])]


def unpack(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Times and events, from a first field of booleans and a second of numbers, whatever the two are called."""
    names = getattr(getattr(y, "dtype", None), "names", None)
    if names is None or len(names) < 2 or not set(names[2:]) <= {STRATUM, GROUP}:
        raise ValueError("y must come from make_outcome(time, event)")
    event, time = (y[name] for name in names[:2])
    if event.dtype != bool or time.dtype.kind not in "fiu":
        raise ValueError(
            f"y must hold the event as a boolean and then the time, not {y.dtype}. Use make_outcome(time, event)"
        )
    _require_times(time := time.astype(float))
    return time, event.copy()


def _require_times(time: np.ndarray) -> None:
    if not ((time >= 0) & (time < np.inf)).all():
        raise ValueError("times must be finite numbers, zero or more")


def in_time_order(y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The order by time, with events before censoring at tied times; then times and events in that order.

    Strata play no part.
    """
    time, event = unpack(y)
    order = np.lexsort((~event, time))
    return order, time[order], event[order]
