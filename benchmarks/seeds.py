"""`python -m benchmarks.seeds MEASURE` shows how `adds` depends on the seed in the twelve TCGA cohorts.

`seed_sd` reproduces the constants of `panels/verdicts.py`. `seed_agreement` counts how often two seeds agree.
"""

import logging
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import combinations

import numpy as np
import pandas as pd

import omistrat as om
from benchmarks.accuracy import TCGA
from benchmarks.cohorts import REAL, load_whole_cohort
from benchmarks.harness import store
from omistrat.panels.splits import draw_folds
from omistrat.panels.verdicts import BOOTSTRAP_SEED_SD
from omistrat.survival.curves import Z_95

MODELS = ["clinical+panel", "clinical+omics"]


def evaluate_seeds(cohort, seeds, folds=None, **settings):
    """Return the rows of `MODELS` in each seed's performance."""
    models = (om.PanelModel(seed=seed, cores=1, progress=False, **settings) for seed in seeds)
    table = pd.concat(om.evaluate(model, cohort, folds).performance for model in models)
    return table[table["model"].isin(MODELS)]


def measure_seed_sd(cohort_name):
    """Return one repeat's SD of the gain's lower limit between seeds, in standard errors, less the bootstrap's."""
    cohort, row = load_whole_cohort(cohort_name), {}
    for label, folds in {"drawn folds": None, "fixed folds": draw_folds(cohort.clinical, 5, 1, seed=0)}.items():
        table = evaluate_seeds(cohort, range(101, 107), folds, effort="quick", max_repeats=1)
        standard_errors = ((table["gain"] - table["gain_ci_low"]) / Z_95).groupby(table["model"]).mean()
        variance = (table.groupby("model")["gain_ci_low"].var() / standard_errors**2).mean()
        row[label] = np.sqrt(max(variance - BOOTSTRAP_SEED_SD**2, 0))
    return row


def measure_seed_agreement(cohort_name):
    cohort, row = load_whole_cohort(cohort_name), {}
    for effort in ("quick", "standard"):
        table = evaluate_seeds(cohort, range(1, 5), effort=effort)
        pairs = [pair for _, verdicts in table.groupby("model")["adds"] for pair in combinations(verdicts, 2)]
        row[f"{effort}: pairs that agree"] = np.mean([first == second for first, second in pairs])
        row |= table[["adds", "is_borderline", "repeats"]].mean().add_prefix(f"{effort}: ").to_dict()
    return row


if __name__ == "__main__":
    measures = {"seed_sd": measure_seed_sd, "seed_agreement": measure_seed_agreement}
    if REAL is None or len(sys.argv) != 2 or sys.argv[1] not in measures:
        sys.exit(f"{__doc__}\nOMISTRAT_TEST_DATA must name their directory.")
    with ProcessPoolExecutor(initializer=logging.disable, initargs=[logging.WARNING]) as pool:
        table = pd.DataFrame(pool.map(measures[sys.argv[1]], TCGA), TCGA).T
    store(sys.argv[1], table.assign(mean=table.mean(axis=1)))
