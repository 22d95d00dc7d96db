"""`python -m benchmarks.interfaces FOLDER [PATIENTS [FEATURES]]` times the commands and the Python calls.

Each runs in a new process, on a simulated cohort with FEATURES times the default features. Imports count.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path

import pandas as pd
import yaml

from benchmarks.harness import OMISTRAT, store, timed
from omistrat.config import Simulation
from omistrat.config.simulation import simulated_cohort
from omistrat.data.simulate import SimulatedCohort

OPEN = "import omistrat as om; cohort = om.Cohort.from_config('config.yaml', 'timed'); "
FIT = "om.SubtypeModel(effort='quick').fit(cohort); om.PanelModel(effort='quick').fit(cohort)"
MODEL = "results/timed/model"


def commands(kinds):
    one_patient = [part for kind in kinds for part in ("--layer", f"{kind}=one.{kind}.tsv")]
    return {
        "omistrat run, quick": [OMISTRAT, "run", "--forceall"],
        "omistrat run, nothing to do": [OMISTRAT, "run"],
        "omistrat check": [OMISTRAT, "check"],
        "omistrat predict, one patient": [OMISTRAT, "predict", MODEL, *one_patient, "--out", "one.tsv"],
        "omistrat predict, validation": [OMISTRAT, "predict", MODEL, "--configfile", "config.yaml", "--out", "all.tsv"],
        "Python: read, and fit both models": [sys.executable, "-c", OPEN + FIT],
        "Python: read and evaluate": [
            sys.executable,
            "-c",
            f"{OPEN}om.evaluate(om.PanelModel(effort='quick'), cohort)",
        ],
    }


def write_cohort(folder, patients, times):
    features = {kind: times * count for kind, count in Simulation().features.items()}
    SimulatedCohort(Simulation(patients=patients, features=features)).write(folder)
    config = {"effort": "quick", "cohorts": {"timed": simulated_cohort(features)}}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    for kind in features:
        first = pd.read_csv(folder / f"{kind}.tsv.gz", sep="\t", usecols=[0, 1], dtype=str)
        first.to_csv(folder / f"one.{kind}.tsv", sep="\t", index=False)
    return list(features)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    folder, given = Path(sys.argv[1]), list(map(int, sys.argv[2:]))
    (patients, times), seconds = given + [300, 1][len(given) :], {}
    for name, command in commands(write_cohort(folder, patients, times)).items():
        seconds[name], _ = timed(partial(subprocess.run, command, cwd=folder, check=True, capture_output=True))
    store(f"interfaces_{patients}_patients_{times}x_features", pd.Series(seconds, name="seconds"))
