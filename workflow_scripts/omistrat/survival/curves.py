"""Survival curves."""

import numpy as np
import pandas as pd

from omistrat.survival.outcome import make_outcome, strata_of, unpack

Z_95 = 1.959964


def risk_table(y: np.ndarray, weights: np.ndarray | None = None) -> tuple[np.ndarray, ...]:
    """The distinct times; and at each the (weighted) patients at risk, the events and the censored."""
    time, event = unpack(y)
    times, index = np.unique(time, return_inverse=True)
    at_risk = np.bincount(index, weights)[::-1].cumsum()[::-1]
    return times, at_risk, np.bincount(index, event), np.bincount(index, ~event)


def step_at(times: np.ndarray, values: np.ndarray, at: np.ndarray, start: float) -> np.ndarray:
    """A right-continuous step function that is `start` before its first time."""
    return np.append(start, values)[np.searchsorted(times, at, side="right")]


def censoring_survival(y: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The chance of still being followed. At tied times, events leave first."""
    times, at_risk, events, censored = risk_table(y)
    return step_at(times, np.cumprod(1 - censored / np.maximum(at_risk - events, 1)), at, 1)


def estimate_nelson_aalen(y: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Return the Nelson-Aalen cumulative hazard at the times `at`."""
    times, at_risk, events, _ = risk_table(y)
    return step_at(times, np.cumsum(events / at_risk), at, 0)


def on_common_clock(y: np.ndarray) -> np.ndarray:
    """For models that know no strata: each time becomes its stratum's cumulative hazard, so the baselines agree."""
    time, event = unpack(y)
    if len(strata := strata_of(y)) == 1:
        return y
    for rows in strata:
        time[rows] = estimate_nelson_aalen(y[rows], time[rows])
    return make_outcome(time, event)


def kaplan_meier(y: np.ndarray, variance_inflation: float = 1) -> pd.DataFrame:
    """The curve from time 0, with Greenwood's 95% band on the log-log scale. Its variance is multiplied."""
    times, at_risk, events, censored = risk_table(y)
    survival = np.cumprod(1 - events / at_risk)
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = variance_inflation * np.cumsum(events / (at_risk * (at_risk - events)))
        spread = np.exp(Z_95 * np.sqrt(variance) / -np.log(survival))
        band = {"low": survival**spread, "high": survival ** (1 / spread)}
    curve = {"time": times, "survival": survival, **band, "at_risk": at_risk, "censored": censored.astype(int)}
    start = {"time": 0, "survival": 1, "low": 1, "high": 1, "at_risk": len(y), "censored": 0}
    return pd.DataFrame({name: np.append(start[name], values) for name, values in curve.items()})


def curves_by_group(y: np.ndarray, groups: np.ndarray, variance_inflation: float = 1) -> pd.DataFrame:
    return pd.concat(
        kaplan_meier(y[groups == group], variance_inflation).assign(group=group) for group in np.unique(groups)
    )


def find_quantile_time(curve: pd.DataFrame, survival: float, column: str = "survival") -> float:
    """Return the first time at which a column of a Kaplan-Meier `curve` falls to `survival`, or NaN."""
    return curve["time"][curve[column] <= survival + 1e-12].min()


def estimate_follow_up_quartiles(y: np.ndarray) -> list[float]:
    """Return the three quartiles of follow-up by reverse Kaplan-Meier (Schemper and Smith 1996); NaN if not reached."""
    times = np.unique(unpack(y)[0])
    curve = pd.DataFrame({"time": times, "survival": censoring_survival(y, times)})
    return [find_quantile_time(curve, survival) for survival in (0.75, 0.5, 0.25)]
