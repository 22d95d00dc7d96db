"""A job that is handed to the step server must behave as one that runs by itself."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from omistrat.workflow.hand_over import ADDRESS
from omistrat.workflow.step_server import StepServer

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the server")


@pytest.fixture(scope="module")
def server():
    yield (started := StepServer({}))
    started.stop()


def start_job(address, folder):
    """It reads the folder's `features`, and then its `names`."""
    files = {"wildcards": {}, "input": {"features": "features", "mirna_names": "names"}, "output": {"names": "out"}}
    command = [sys.executable, "-m", "omistrat.workflow.steps", "names", "{}", json.dumps(files), "1"]
    return subprocess.Popen(command, cwd=folder, env=os.environ | {ADDRESS: address}, stderr=subprocess.PIPE, text=True)


def running_steps(server):
    children = Path(f"/proc/{server._process.pid}/task/{server._process.pid}/children").read_text().split()
    return [int(child) for child in children if Path(f"/proc/{child}/cmdline").read_bytes()]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def test_an_error_reaches_the_job_with_or_without_a_server(server, tmp_path):
    pd.DataFrame({"feature": ["a"], "gene": [""]}).to_parquet(tmp_path / "features")
    (tmp_path / "names").write_text("one column\nof text\n")
    endings = []
    for address in (server.name, "no-such-server"):
        with start_job(address, tmp_path) as job:
            endings.append((job.stderr.read(), job.wait()))
    assert endings[0] == endings[1] and endings[0][1] == 1
    assert "omistrat: names: names" in endings[0][0] and "Traceback" not in endings[0][0]


@pytest.mark.parametrize("killed", ["job", "step"])
def test_a_job_and_its_step_end_together(server, tmp_path, killed):
    os.mkfifo(tmp_path / "features")  # the step waits for ever to open it
    with start_job(server.name, tmp_path) as job:
        (step,) = wait_until(lambda: running_steps(server))
        wait_until(lambda: Path(f"/proc/{step}/cwd").resolve() == tmp_path)
        os.kill(job.pid if killed == "job" else step, signal.SIGKILL)
        assert job.wait(60) != 0
        wait_until(lambda: not running_steps(server))
        assert ("was killed" in job.stderr.read()) == (killed == "step")


def test_benchmark_files_hold_the_steps_own_memory(finished):
    benchmark = pd.read_csv(finished.results / "benchmarks/train_vae/0.tsv", sep="\t").iloc[0]
    logged = (finished.results / "logs/train_vae/0.log").read_text().split()[-2]
    assert benchmark["max_rss"] == pytest.approx(int(logged), rel=0.05) and benchmark["max_rss"] > 100
