"""The baseline cumulative hazard of a proportional hazards model, as a piecewise linear function of time."""

import numpy as np

from omistrat.survival.curves import risk_table
from omistrat.survival.outcome import unpack

MIN_EVENTS_PER_KNOT = 5
CANDIDATE_KNOTS = 2.0 ** (np.arange(-80, 200) / 8)  # days: a fixed geometric grid, so that none is a patient's time
FOLLOW_UP_QUANTILE = 0.99  # where the curve ends
MAX_NEWTON_STEPS = 50


def estimate_cumulative_hazard(y: np.ndarray, log_hazard: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct times, and -log of the Kalbfleisch-Prentice baseline survival at each, over all strata.

    Unlike Breslow's estimator it is consistent under heavy ties, and without covariates it equals Kaplan-Meier.
    See Kalbfleisch and Prentice (2002), The Statistical Analysis of Failure Time Data, section 4.3.
    """
    time, event = unpack(y)
    relative_hazard = np.exp(log_hazard)
    times, risk_sums, event_counts, _ = risk_table(y, relative_hazard)
    event_rows, event_hazard = np.searchsorted(times, time[event]), relative_hazard[event]

    def sum_by_time(values: np.ndarray) -> np.ndarray:
        return np.bincount(event_rows, values, len(times))

    # Where everyone at risk has the event, the estimate is infinite. Half a survivor keeps it finite.
    if event_counts[-1] == (time == times[-1]).sum():
        risk_sums[-1] *= 1 + 0.5 / event_counts[-1]
    # The increment h at each time solves sum over its events of r / (1 - exp(-h r)) = the risk set's sum of r.
    # The left side is convex and decreasing, so Newton's method rises monotonically from Breslow's increment.
    increments = event_counts / risk_sums
    for _ in range(MAX_NEWTON_STEPS):
        event_probability = -np.expm1(-increments[event_rows] * event_hazard)
        excess = sum_by_time(event_hazard / event_probability) - risk_sums
        slope = sum_by_time(np.square(event_hazard / event_probability) * (1 - event_probability))
        steps = np.divide(excess, slope, out=np.zeros(len(times)), where=(slope > 0) & (excess > 1e-12 * risk_sums))
        if not steps.any():
            break
        increments += steps
    return times, np.cumsum(increments)


def fit_smooth_baseline(y: np.ndarray, log_hazard: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return knots from time 0, and the baseline cumulative hazard at each, for linear interpolation.

    A time is a knot only if `MIN_EVENTS_PER_KNOT` events are tied at it. The other knots come from a fixed grid and
    lie that many events apart, so the curve shows no single patient's event time.
    """
    times, cumulative_hazard = estimate_cumulative_hazard(y, log_hazard)
    event_counts = risk_table(y)[2]
    last_time = np.quantile(unpack(y)[0], FOLLOW_UP_QUANTILE)
    tied_times = times[event_counts >= MIN_EVENTS_PER_KNOT]
    candidates = np.union1d(CANDIDATE_KNOTS, tied_times)
    candidates = candidates[(candidates > 0) & (candidates < last_time)]
    events_until = np.append(0, np.cumsum(event_counts))[np.searchsorted(times, candidates, side="right")]

    knots, events_at_last_knot = [0.0], 0
    for candidate, event_count in zip(candidates, events_until, strict=True):
        if event_count - events_at_last_knot >= MIN_EVENTS_PER_KNOT:
            knots.append(candidate)
            events_at_last_knot = event_count
    knots.append(last_time)
    return np.array(knots), np.interp(knots, np.append(0, times), np.append(0, cumulative_hazard))
