"""Runs `omistrat check` on a cohort that has results of other inputs or settings, and only then invalidates those."""

import subprocess
import sys
from pathlib import Path
from tempfile import NamedTemporaryFile

import yaml

from omistrat.errors import UserError
from omistrat.workflow.preflight import PreflightRequest, get_request_path, mark_as_checked
from omistrat.workflow.triggers import write_trigger


def run(cohort: str, cohort_directory: Path, trigger: Path) -> None:
    request_path = get_request_path(cohort_directory)
    if request_path.exists():  # otherwise an earlier attempt of this job has passed
        request = PreflightRequest.model_validate_json(request_path.read_bytes())
        _run_check(cohort, request)
        mark_as_checked(cohort_directory, request.fingerprint)
        for invalidation in request.invalidations:
            invalidation.apply()
        request_path.unlink()
    write_trigger(trigger)


def _run_check(cohort: str, request: PreflightRequest) -> None:
    with NamedTemporaryFile("w", suffix=".yaml") as config_file:
        yaml.safe_dump(request.config, config_file, sort_keys=False)
        command = [sys.executable, "-P", "-m", "omistrat.commands.main", "check", "--configfile", config_file.name]
        process = subprocess.run([*command, "--only", cohort], capture_output=True, text=True, errors="replace")
    print(process.stdout, file=sys.stderr)  # the job's log
    if process.returncode < 0:
        raise UserError(f"`omistrat check` was killed by signal {-process.returncode}, most likely for lack of memory.")
    if process.returncode:
        raise UserError(process.stderr.strip().replace(f"omistrat: {cohort}: ", "", 1))
