"""Combining several studies' estimates of one quantity."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from omistrat.survival.curves import Z_95


class RandomEffects(NamedTuple):
    estimate: float
    ci_low: float
    ci_high: float
    new_study_low: float = np.nan
    new_study_high: float = np.nan
    """The 95% interval of the true value in a further study. It needs three studies."""
    tau: float = np.nan
    """The standard deviation of the true values between studies."""
    i_squared: float = np.nan
    heterogeneity_p: float = np.nan
    studies: int = 0


def random_effects(estimates: np.ndarray, errors: np.ndarray, widened: float = 1) -> RandomEffects:
    """By REML, with Knapp and Hartung's interval where it is the wider: metafor's `rma(test = "adhoc")`.

    Studies without a finite estimate and a positive error are left out. The estimates of studies that trained each
    other's models err together, so their plain normal interval, `widened`, is a further floor.
    """
    usable = np.isfinite(estimates) & np.isfinite(errors) & (errors > 0)
    estimates, variances, count = estimates[usable], errors[usable] ** 2, int(usable.sum())
    if count < 2:
        estimate, reach = (estimates[0], Z_95 * variances[0] ** 0.5) if count else (np.nan, np.nan)
        return RandomEffects(estimate, estimate - reach, estimate + reach, studies=count)
    between = _between_studies(estimates, variances)
    weights = 1 / (variances + between)
    mean, plain_error = np.average(estimates, weights=weights), weights.sum() ** -0.5
    error = plain_error * max(1, weights @ (estimates - mean) ** 2 / (count - 1)) ** 0.5
    reach = max(special.stdtrit(count - 1, 0.975) * error, Z_95 * widened * plain_error)
    further = max(reach, special.stdtrit(count - 1, 0.975) * (error**2 + between) ** 0.5) if count > 2 else np.nan
    precision = 1 / variances
    typical = (count - 1) * precision.sum() / (precision.sum() ** 2 - precision @ precision)
    cochran = precision @ (estimates - np.average(estimates, weights=precision)) ** 2
    return RandomEffects(
        mean,
        mean - reach,
        mean + reach,
        mean - further,
        mean + further,
        between**0.5,
        between / (between + typical),
        special.chdtrc(count - 1, cochran),
        count,
    )


def _between_studies(estimates: np.ndarray, variances: np.ndarray) -> float:
    def deviance(between: float) -> float:
        weights = 1 / (variances + between)
        spread = weights @ (estimates - np.average(estimates, weights=weights)) ** 2
        return spread + np.log(weights.sum()) - np.log(weights).sum()

    most = np.ptp(estimates) ** 2 + 1e-12
    best = optimize.minimize_scalar(deviance, bounds=(0, most), options={"xatol": 1e-9 * most}).x
    return float(best) if deviance(best) < deviance(0) else 0.0
