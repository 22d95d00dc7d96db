"""Runs one step: `python -m omistrat.workflow.steps NAME SETTINGS FILES THREADS`, the middle two being JSON."""

import os
import sys

from omistrat.workflow.hand_over import hand_over

if __name__ == "__main__":
    if (status := hand_over(sys.argv[1:])) is None:
        from omistrat.workflow.job_process import run_job

        status = run_job(*sys.argv[1:])
    os._exit(status)  # every output is closed, and unloading the libraries would take as long as a small step
