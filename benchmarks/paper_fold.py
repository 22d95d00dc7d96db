"""`python -m benchmarks.paper_fold FOLDER` runs one outer fold of PRISM's protocol on full-size simulated BRCA."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from benchmarks.cohorts import SIMULATIONS, cohort_in, simulated_files
from benchmarks.harness import HERE, by_rule, run_workflow
from omistrat.data.simulate import NAMES

PROBES_27K = 27_578
SPLITS, VOTE_JOBS = 26, 4  # the final fit and 5 x 5 folds; jobs for each


def prism_config(folder):
    """The paper's settings, with the simulated files in place of Xena's."""
    config = yaml.safe_load((HERE.parent / "config/papers/prism.yaml").read_text())
    features = SIMULATIONS["brca"].features
    probes = np.linspace(1, features["methylation"], PROBES_27K, dtype=int)
    (folder / "27k.txt").write_text("\n".join(map(NAMES["methylation"].format, probes)))
    cohort = cohort_in(simulated_files("brca"), features) | {"filters": config["cohorts"]["BRCA"]["filters"]}
    cohort["layers"]["methylation"]["keep_features"] = "27k.txt"
    jobs = {"vote": SPLITS * VOTE_JOBS, "panel": SPLITS - 1, "grid": SPLITS}
    return config | {"results": "results", "cohorts": {"BRCA": cohort}, "jobs": jobs}


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder, work = Path(sys.argv[1]).resolve(), "results/BRCA/work"
    folder.mkdir(parents=True, exist_ok=True)
    config, jobs = prism_config(folder), range(VOTE_JOBS, 2 * VOTE_JOBS)
    run_workflow(folder, config, *(f"{work}/vote/{job}.parquet" for job in jobs))
    # The next rules ask for every fold's ballots, and read only their own.
    blank = pd.read_parquet(folder / work / f"vote/{jobs[0]}.parquet")[:0]
    for job in set(range(SPLITS * VOTE_JOBS)) - set(jobs):
        blank.to_parquet(folder / work / f"vote/{job}.parquet")
    targets = f"{work}/panel/0.risks.parquet", f"{work}/grid/1.cells.parquet"
    run_workflow(folder, config, *targets, "--allowed-rules", "panel", "grid")
    print(by_rule(folder / "results").to_string(float_format="%.0f"))
