#!/usr/bin/env python3
"""Submits a Snakemake job script to OpenPBS, and prints the job's ID."""

import json
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

SERVER_DOWN = ("cannot connect", "Connection refused")


def qsub_options(job, logs):
    resources = job["resources"]
    select = "select=1:ncpus={}:mem={}mb".format(job["threads"], resources["mem_mb"])
    select += ":ngpus={}".format(resources["gpu"]) if resources.get("gpu") else ""
    select += ":gpu_model={}".format(resources["gpu_model"]) if resources.get("gpu_model") else ""
    walltime = "walltime={}:{:02d}:00".format(*divmod(resources["runtime"], 60))
    name = job.get("rule") or job["groupid"]
    options = ["-N", name, "-l", select, "-l", walltime, "-j", "oe", "-o", f"{logs}/", "-V"]
    for flag, resource in (("-P", "pbs_project"), ("-q", "pbs_queue")):
        options += [flag, str(resources[resource])] if resource in resources else []
    return options


def main():
    script, logs = Path(sys.argv[-1]).resolve(), Path(".snakemake/pbs").resolve()
    logs.mkdir(parents=True, exist_ok=True)
    job = json.loads(re.search(r"^# properties = (.*)", script.read_text("utf-8"), re.MULTILINE).group(1))
    # The job records how it ended, because the server may have forgotten it by the time it is asked.
    wrapper = '#!/bin/sh\ncd {} && /bin/sh {}\ncode=$?\necho $code > {}/"$PBS_JOBID".exit\nexit $code\n'.format(
        *(shlex.quote(str(path)) for path in (Path.cwd(), script, logs))
    )
    for wait in (1, 4, 15, 60, 0):
        done = subprocess.run(
            ["qsub", *qsub_options(job, logs)], input=wrapper, errors="surrogateescape", capture_output=True
        )
        if not any(phrase in done.stderr for phrase in SERVER_DOWN):
            break
        time.sleep(wait)
    print(done.stdout.strip())
    sys.exit(done.stderr if done.returncode else 0)


if __name__ == "__main__":
    main()
