"""`python -m benchmarks.calibration [NAME...]` measures error rates, and updates results.tsv beside it."""

import os
import sys
from pathlib import Path

from omistrat.workflow.job_environment import ONE_THREAD

os.environ.update(ONE_THREAD)  # before NumPy loads

import pandas as pd

from benchmarks.calibration import flaws, new_patients, panels, studies, subtypes

RUNS = dict.fromkeys([*subtypes.MEASURES, *studies.MEASURES, *new_patients.MEASURES], 40)
RUNS |= dict.fromkeys([*panels.MEASURES, *flaws.MEASURES], 100) | {flaws.false_claims_with_flaws: 30}

if __name__ == "__main__":
    by_name, path = {measure.__name__: measure for measure in RUNS}, Path(__file__).with_name("results.tsv")
    if unknown := set(sys.argv[1:]) - by_name.keys():
        sys.exit(f"No measure {', '.join(unknown)}. There are: {', '.join(by_name)}.")
    for name in sys.argv[1:] or by_name:
        rows = pd.DataFrame({"name": name} | row for row in by_name[name](RUNS[by_name[name]]))
        print(rows.iloc[:, 1:].to_string(index=False, float_format="%.3f", na_rep=""), flush=True)
        table = pd.concat([pd.read_csv(path, sep="\t").query("name != @name"), rows]) if path.exists() else rows
        table = table.sort_values("name", key=lambda names: names.map(list(by_name).index), kind="stable")
        table.to_csv(path, sep="\t", index=False, float_format="%.3g")
