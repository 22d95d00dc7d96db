"""The PFI splits of all subtypes, or one job's share of them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.preprocessing import ScaledLayer
from omistrat.data.tables import stack_tables
from omistrat.runtime.parallel import ALONE, Workers
from omistrat.runtime.seeds import derive_seed
from omistrat.settings import Pfi
from omistrat.subtypes.pfi import SplitResult, run_split
from omistrat.subtypes.pfi_summary import why_not_estimable


def search_subtypes(
    layers: Mapping[str, ScaledLayer],
    candidates: pd.DataFrame,
    subtypes: pd.Series,
    clinical: Clinical,
    settings: Pfi,
    seed: int,
    workers: Workers = ALONE,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each split's test scores, and its importances of the `candidates`, which `leading_features` gives."""
    clinical, values = clinical.select(subtypes.index), []
    for name, rows in candidates.groupby("layer", sort=False)["row"]:
        values.append(layers[name].measured(np.searchsorted(layers[name].preprocessing.rows, rows)))
    followed = clinical.followed.to_numpy()
    X, died, labels = np.concatenate(values).T[followed], clinical.y(followed)["event"], subtypes.to_numpy()[followed]
    estimable = [subtype for subtype in np.unique(labels) if not why_not_estimable(died[labels == subtype])]
    tasks = workers.share([(split, subtype) for split in range(settings.splits) for subtype in estimable])

    def run(task: tuple[int, int]) -> list[SplitResult]:
        split, subtype = task
        members = labels == subtype
        return run_split(X[members], died[members], settings, derive_seed(seed, "pfi", subtype, split))

    scores, importances = [], []
    for (split, subtype), results in zip(tasks, workers.map(run, tasks, "PFI splits"), strict=True):
        patients = np.flatnonzero(labels == subtype)
        for result in results:
            key = {"subtype": subtype, "classifier": result.classifier, "split": split}
            scores.append(pd.DataFrame(key | {"patient": patients[result.test], "risk": result.scores.astype(float)}))
            chosen = np.isin(np.arange(len(candidates)), result.chosen)
            names = candidates[["layer", "feature", "gene"]]
            importances.append(names.assign(**key, importance=result.importance, chosen=chosen))
    return stack_tables(scores), stack_tables(importances)
