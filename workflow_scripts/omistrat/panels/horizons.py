"""The times at which predicted survival is reported and judged."""

from collections.abc import Sequence

import numpy as np

from omistrat.survival.curves import risk_table

USUAL_HORIZONS = (365, 1096, 1826)
MIN_TIED_EVENTS, MIN_TIED_FRACTION = 5, 0.03  # of all events, at one time, for follow-up to count as coarse there


def time_grid(y: np.ndarray) -> np.ndarray:
    """From the first tenth of events until a fifth of patients are left."""
    first = np.quantile(y["time"][y["event"]], 0.1)
    return np.linspace(first, max(np.quantile(y["time"], 0.8), first * 1.5), 21)


def choose_horizons(y: np.ndarray, requested: Sequence[float]) -> np.ndarray:
    """The user's; or else the usual ones that the follow-up covers, or its middle."""
    grid, last = time_grid(y), np.quantile(y["time"], 0.9)
    usual = [days for days in USUAL_HORIZONS if grid[0] - 1 < days <= last]
    return np.unique(np.array(requested or usual or [float(f"{np.median(grid):.2g}")], float))


def snap_to_tied_times(y: np.ndarray, horizons: np.ndarray) -> np.ndarray:
    """Return the distinct `horizons`, with each that falls inside an interval of coarse follow-up moved to an end.

    With follow-up in whole years, nobody's status is known at 18 months. A horizon within a day of an end stays.
    """
    times, _, event_counts, _ = risk_table(y)
    is_tied = event_counts >= max(MIN_TIED_EVENTS, MIN_TIED_FRACTION * event_counts.sum())
    ends_at_tied_time = np.append(is_tied, False)[np.searchsorted(times, horizons)]
    nearest_times = times[np.abs(times - horizons[:, None]).argmin(axis=1)]
    return np.unique(np.where(ends_at_tied_time & (np.abs(nearest_times - horizons) >= 1), nearest_times, horizons))


def align_to_horizons(y: np.ndarray, horizons: np.ndarray) -> np.ndarray:
    """Return `y` with each event less than a day after a horizon moved to it, as from 365.25 to day 365."""
    aligned = y.copy()
    for horizon in horizons:
        aligned["time"][y["event"] & (y["time"] > horizon) & (y["time"] < horizon + 1)] = horizon
    return aligned
