"""Counting errors, and judging a count against its target."""

import logging
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy.stats import binomtest


def in_parallel(trial, setting, runs):
    with ProcessPoolExecutor(initializer=logging.disable, initargs=[logging.WARNING]) as pool:
        return list(pool.map(partial(trial, setting), range(runs)))


def rate(claim, case, outcomes, at_most=None, at_least=None):
    """A rate fails when its exact 95% interval excludes the target."""
    count, runs = int(np.sum(outcomes)), len(outcomes)
    low, high = binomtest(count, runs).proportion_ci()
    target, holds = "", None
    if at_most or at_least:
        target, holds = (
            (f"at most {at_most}", low <= at_most) if at_most else (f"at least {at_least}", high >= at_least)
        )
    return {
        "claim": claim,
        "case": case,
        "runs": runs,
        "rate": count / runs,
        "low": low,
        "high": high,
        "target": target,
        "holds": holds,
    }
