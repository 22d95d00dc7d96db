"""`python -m benchmarks.queue_waits FOLDER [SECONDS]` runs a small cohort on SLURM, now and as release 0.2.0.

Every submission is held in the queue for SECONDS. Start the SLURM of tests/local-slurm.sh first.
"""

import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd

from benchmarks.against_release import released_command
from benchmarks.harness import OMISTRAT, run_workflow, store

CONFIG = {
    "effort": "quick",
    "cluster": {"account": "root", "partition": "cpu"},
    "cohorts": {"small": {"simulate": {"features": {"expression": 2000}}}},
}


def submissions(folder):
    """Those made from the folder, in order, and each one's name."""
    fields = "Comment,Submit,End,Partition,ReqCPUS,ReqMem,TimelimitRaw,ReqTRES,State,Account,WorkDir"
    listed = subprocess.check_output(["sacct", "-X", "-P", "-S", "now-1days", "-o", fields], text=True)
    jobs = pd.read_csv(io.StringIO(listed), sep="|")
    jobs = jobs[jobs["WorkDir"] == str(folder)]
    return jobs.set_index(jobs["Comment"].str.split("_").str[1])


def waits_in_a_row(jobs):
    """The longest chain in which each job was submitted after the last had ended."""
    chains = []
    for submitted, ended in jobs[["Submit", "End"]].to_numpy():
        chains.append((ended, 1 + max((length for end, length in chains if end <= submitted), default=0)))
    return max(length for _, length in chains)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    root, delay = Path(sys.argv[1]).resolve(), int([*sys.argv, 60][2])
    (sbatch := root / "bin/sbatch").parent.mkdir(parents=True, exist_ok=True)
    sbatch.write_text(f'#!/bin/sh\nexec {shutil.which("sbatch")} --begin=now+{delay} "$@"\n')
    sbatch.chmod(0o755)
    os.environ["PATH"] = f"{sbatch.parent}:{os.environ['PATH']}"
    found = {}
    for version, command in {"now": OMISTRAT, "0.2.0": released_command()}.items():
        seconds = run_workflow(root / version, CONFIG, "--profile", "slurm", command=command)
        jobs = submissions(root / version)
        found[version] = {"submissions": len(jobs), "waits in a row": waits_in_a_row(jobs), "seconds": seconds}
    store(f"queue_waits_{delay}_s", pd.DataFrame(found))
