#!/usr/bin/env python3
"""Prints `running`, `success` or `failed` for an OpenPBS job."""

import re
import subprocess
import sys
from pathlib import Path


def status(job):
    asked = subprocess.run(["qstat", "-x", "-f", job], errors="replace", capture_output=True)
    if "Unknown Job Id" in asked.stderr or "not configured to maintain job history" in asked.stderr:
        if "Unknown" not in asked.stderr and subprocess.run(["qstat", job], capture_output=True).returncode == 0:
            return "running"
        record = Path(".snakemake/pbs", f"{job}.exit")
        return "success" if record.exists() and record.read_text().strip() == "0" else "failed"
    # Long values go on over lines that start with a tab.
    attributes = dict(re.findall(r"^ +(\S+) = (.*)", asked.stdout.replace("\n\t", ""), re.MULTILINE))
    if attributes.get("job_state") == "F":
        return "success" if attributes.get("Exit_status") == "0" else "failed"
    if attributes.get("job_state") == "H" and "too many failed attempts" in attributes.get("comment", ""):
        subprocess.run(["qdel", job], capture_output=True)  # only an administrator could release it
        return "failed"
    return "running"  # also while the server does not answer


if __name__ == "__main__":
    print(status(sys.argv[1]))
