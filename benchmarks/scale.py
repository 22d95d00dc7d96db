"""`python -m benchmarks.scale COHORT FOLDER [EFFORT]` runs a whole cohort, and lists time and memory by rule."""

import resource
import sys
from pathlib import Path

from benchmarks.accuracy import PANEL_COHORTS
from benchmarks.cohorts import SIMULATIONS, cohort_in, real_cohort, simulated_files
from benchmarks.harness import by_rule, run_workflow, store
from omistrat.catalog.xena import TCGA_CODES

COHORTS = [*SIMULATIONS, *PANEL_COHORTS, "tcga"]


def _gigabytes(paths):
    return sum(path.stat().st_size for path in paths if path.is_file()) / 1e9


def dry_runs(folder, effort):
    for codes in (TCGA_CODES[:1], TCGA_CODES[:11], TCGA_CODES):
        seconds = run_workflow(folder, {"effort": effort, "cohorts": {code: {"tcga": code} for code in codes}}, "-n")
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
        print(f"a dry run of {len(codes)} cohorts: {seconds:.1f} s, {peak:.0f} MB")


def described(name):
    if name in SIMULATIONS:
        return cohort_in(simulated_files(name), SIMULATIONS[name].features)
    return real_cohort(name, PANEL_COHORTS[name])


def whole_run(name, folder, effort):
    seconds = run_workflow(folder, {"effort": effort, "cohorts": {name: described(name)}})
    table = by_rule(folder / "results")
    table.loc["(the run)", "wall_s"] = seconds
    store(f"scale_{name}_{effort}", table)
    matrices = _gigabytes(folder.glob("results/*/data/layers/*/matrix.arrow"))
    print(f"matrices {matrices:.2f} GB; other files {_gigabytes(folder.glob('results/**/*')) - matrices:.2f} GB")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4) or sys.argv[1] not in COHORTS:
        sys.exit(f"{__doc__}\nCohorts: {', '.join(COHORTS)}.")
    name, folder, effort = sys.argv[1], Path(sys.argv[2]).resolve(), [*sys.argv, "standard"][3]
    if name == "tcga":
        dry_runs(folder, effort)
    else:
        whole_run(name, folder, effort)
