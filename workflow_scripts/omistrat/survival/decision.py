"""Decision curves for censored outcomes."""

import numpy as np

from omistrat.survival.curves import risk_table


def net_benefit(y: np.ndarray, risk: np.ndarray, horizon: float, thresholds: np.ndarray) -> np.ndarray:
    """True positives less false ones, weighted by each threshold's odds. `risk` is the chance of an event by then.

    The events among the treated are Kaplan-Meier's, and are NaN where their follow-up ends too early to tell.
    """
    benefits = np.zeros(len(thresholds))
    for slot, threshold in enumerate(thresholds):
        if (treated := risk >= threshold).any():
            times, at_risk, events, _ = risk_table(y[treated])
            survival = np.prod((1 - events / at_risk)[times <= horizon])
            benefit = treated.mean() * (1 - survival - survival * threshold / (1 - threshold))
            benefits[slot] = benefit if times[-1] >= horizon or survival == 0 else np.nan
    return benefits
