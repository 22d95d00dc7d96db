"""Test AUCs of the PFI classifiers over repeated splits."""

import numpy as np
import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.survival.bootstrap import mean_concordance
from omistrat.survival.curves import Z_95
from omistrat.survival.outcome import make_outcome

# Named here, so that summing up need not import them.
CLASSIFIER_NAMES = ("logistic_regression", "random_forest", "gbm", "xgboost")
TEST_SHARE = 0.3
MIN_CLASS = 8  # two for the test part, and two for each inner fold


def why_not_estimable(died: np.ndarray) -> str:
    if min(died.sum(), (~died).sum()) >= MIN_CLASS:
        return ""
    return f"not estimable: {died.sum()} of {len(died)} patients had the event; {MIN_CLASS} with and without are needed"


def auc_interval(auc: float, died: np.ndarray, splits: int) -> tuple[float, float]:
    """Newcombe's (2006) score interval, which holds with a handful of events.

    Splits share their patients and differ in their models, so they count as Nadeau and Bengio (2003) found.
    """
    cases, controls = (max(1, TEST_SHARE * group.sum()) for group in (died, ~died))
    truth, typical = np.linspace(0, 1, 2001), (cases + controls) / 2
    of_one_split = truth * (1 - truth) * (1 + (typical - 1) * ((1 - truth) / (2 - truth) + truth / (1 + truth)))
    variance = of_one_split / cases / controls * (1 / splits + TEST_SHARE / (1 - TEST_SHARE))
    plausible = truth[np.abs(truth - auc) <= Z_95 * np.sqrt(variance) + 5e-4]
    return float(plausible.min()), float(plausible.max())


def summarise_pfi(scores: pd.DataFrame, y: np.ndarray, subtypes: np.ndarray, k: int) -> pd.DataFrame:
    """`scores` has `subtype`, `classifier`, `split`, `patient` (a row of y) and `risk`."""
    # Giving all the same time makes the C-index compare the dead with the living only, which is the AUC.
    status = make_outcome(np.ones(len(y)), y["event"])
    everyone, rows = np.ones((1, len(y)), np.float32), []
    for subtype in range(1, k + 1):
        died = y["event"][subtypes == subtype]
        for classifier in CLASSIFIER_NAMES:
            row = {"subtype": subtype, "classifier": classifier, "auc": np.nan, "ci_low": np.nan, "ci_high": np.nan}
            row |= {"c_index": np.nan, "patients": len(died), "events": died.sum(), "note": why_not_estimable(died)}
            if not row["note"]:
                tested = scores[(scores["subtype"] == subtype) & (scores["classifier"] == classifier)]
                parts = [(part["patient"].to_numpy(), part["risk"].to_numpy()) for _, part in tested.groupby("split")]
                auc, row["c_index"] = (mean_concordance(of, parts, everyone)[0] for of in (status, y))
                row["auc"], (row["ci_low"], row["ci_high"]) = auc, auc_interval(auc, died, len(parts))
            rows.append(row)
    return pd.DataFrame(rows)


def summarise_subtypes(scores: pd.DataFrame, subtypes: pd.Series, clinical: Clinical) -> pd.DataFrame:
    """The same, from `subtypes` by patient."""
    clinical = clinical.select(subtypes.index)
    followed = clinical.followed
    return summarise_pfi(scores, clinical.y(followed), subtypes[followed].to_numpy(), subtypes.max())


def mean_importances(importances: pd.DataFrame) -> pd.DataFrame:
    """Over the splits, with the most important first."""
    keys, measures = ["subtype", "classifier", "layer", "feature", "gene"], ["importance", "chosen"]
    if importances.empty:
        return pd.DataFrame(columns=keys + measures)
    means = importances.groupby(keys, as_index=False)[measures].mean()
    return means.sort_values(["subtype", "classifier", "importance"], ascending=[True, True, False], ignore_index=True)
