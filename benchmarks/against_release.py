"""`python -m benchmarks.against_release FOLDER [RUN...]` times whole runs beside those of release 0.2.0.

A run is a cohort of `benchmarks.scale` and an effort, as in CESC:quick. The release needs `python3.11` for its pins.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.harness import HERE, OMISTRAT, PEERS, run_workflow, store
from benchmarks.scale import described

RELEASE, RUNS = "fee0b84", ["CESC:quick", "CESC:standard", "brca:standard"]


def released_command():
    folder = PEERS / RELEASE
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "Makefile").exists():
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=HERE.parent)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    subprocess.run(["make", "--silent", "setup", "PYTHON=python3.11"], cwd=folder, check=True)
    return folder / ".venv/bin/omistrat"


def seconds_for(run, folder, command):
    name, effort = run.split(":")
    return run_workflow(folder, {"effort": effort, "cohorts": {name: described(name)}}, command=command)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    root, commands, rows = Path(sys.argv[1]).resolve(), {"0.2.0": released_command(), "now": OMISTRAT}, {}
    runs = sys.argv[2:] or RUNS
    with TemporaryDirectory() as kernels:
        os.environ["NUMBA_CACHE_DIR"] = kernels  # empty, so that the first run compiles
        for label, run in {f"{runs[0]}, first run": runs[0], **{run: run for run in runs}}.items():
            rows[label] = {
                version: seconds_for(run, root / f"{len(rows)}-{version}", command)
                for version, command in commands.items()
            }
    table = pd.DataFrame(rows).T
    table["ratio"] = table["0.2.0"] / table["now"]
    store(
        "against_release",
        table.combine_first(pd.read_csv(HERE / "measured/against_release.tsv", sep="\t", index_col=0)),
    )
