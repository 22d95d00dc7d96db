"""How much of a layer, a covariate or the outcome goes with a batch."""

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy import special

from omistrat.data.clinical import Clinical
from omistrat.survival.likelihood import expected_events

TIED_TO_COVARIATE, TIED_TO_OUTCOME, TIED_P = 0.25, 0.15, 0.001  # shares of variance, and a level
OUTCOME = "the outcome"


def share_between(values: pd.DataFrame, batch: pd.Series) -> pd.Series:
    """By column: the share of its variance that lies between the batches, beyond what chance puts there."""
    return _variance_analysis(values, batch)["share"]


def _variance_analysis(values: pd.DataFrame, batch: pd.Series) -> pd.DataFrame:
    values = values[batch.notna().to_numpy()].astype(float)
    groups = values.groupby(batch.dropna().to_numpy())
    freedom = (groups.count() > 0).sum() - 1
    rest = values.count() - 1 - freedom
    left = ((values - groups.transform("mean")) ** 2).sum() / ((values - values.mean()) ** 2).sum().where(
        values.std() > 0
    )
    ratio = (1 - left) / freedom.where(freedom > 0) / (left.clip(lower=1e-12) / rest.where(rest > 0))
    share = 1 - left * (freedom + rest) / rest.where(rest > 0)
    return pd.DataFrame({"share": share, "p": special.fdtrc(freedom, rest, ratio.clip(lower=0))})


def before_and_after(before: np.ndarray, after: np.ndarray, batch: pd.Series) -> dict[str, float]:
    """The mean share of some features (rows), and the number of batches."""
    shares = [share_between(pd.DataFrame(values.T), batch).mean() for values in (before, after)]
    return {"batches": batch.nunique(), "before": max(shares[0], 0), "after": max(shares[1], 0)}


def tied_to(batch: pd.Series, clinical: Clinical, with_outcome: bool = True) -> list[str]:
    """What differs so much between the batches that to remove them also removes much of its mark on the features."""
    traits = {}
    for name, column in [*clinical.covariates.items(), *clinical.subgroups.items()]:
        levels = column.to_frame() if is_numeric_dtype(column) else pd.get_dummies(column, dtype=float)
        traits[name] = levels.where(column.notna(), axis=0), TIED_TO_COVARIATE
    if with_outcome and clinical.events:
        y = clinical.y()
        outcome = {"event": y["event"], "excess": y["event"] - expected_events(y, np.zeros(len(y)))}
        traits[OUTCOME] = (
            pd.DataFrame(outcome, clinical.patients, dtype=float).where(clinical.followed, axis=0),
            TIED_TO_OUTCOME,
        )
    tests = {name: (_variance_analysis(values, batch), least) for name, (values, least) in traits.items()}
    return [
        str(name)
        for name, (test, least) in tests.items()
        if name != batch.name and ((test["share"] >= least) & (test["p"] < TIED_P)).any()
    ]
