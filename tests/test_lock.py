"""One run at a time writes to a results directory, from whichever working directory or host."""

import os
import socket
import subprocess
import sys

import pytest

from omistrat.errors import UserError
from omistrat.workflow import lock
from omistrat.workflow.lock import ResultsLock
from project import Project, read_files

KILLED_HOLDER = """
import os, socket, sys
from pathlib import Path
from omistrat.workflow import lock

directory, host, scheduler = sys.argv[1:]
socket.gethostname = lambda: host
lock.LEASE_SECONDS, lock.HEARTBEAT_SECONDS = 0.5, 0.1
with lock.ResultsLock(Path(directory)).hold(on_cluster=scheduler == "cluster"):
    os._exit(0)
"""


@pytest.fixture
def short_lease(monkeypatch):
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0.5)
    monkeypatch.setattr(lock, "HEARTBEAT_SECONDS", 0.1)


def leave_lock(directory, host, scheduler):
    subprocess.run([sys.executable, "-c", KILLED_HOLDER, directory, host, scheduler], check=True)


@pytest.mark.workflow
def test_a_run_from_another_directory_is_refused_but_a_dry_run_is_not(copy, tmp_path):
    second = Project(tmp_path / "second").create()
    second.set("results", str(copy.results.parent))
    second.set("seed", 2)
    with ResultsLock(copy.results.parent).hold(on_cluster=False):
        expected_files = read_files(copy.results.parent)
        output = second.run(check=False)
        assert f"(host {socket.gethostname()}, process {os.getpid()}). Nothing was changed." in output
        assert "train_vae" in second.planned()
        assert read_files(copy.results.parent) == expected_files


def test_the_lock_of_a_killed_local_run_on_this_host_is_reclaimed(tmp_path, short_lease):
    leave_lock(tmp_path, socket.gethostname(), "local")
    assert ResultsLock(tmp_path).exists()
    with ResultsLock(tmp_path).hold(on_cluster=False):
        pass
    assert read_files(tmp_path) == {}


@pytest.mark.parametrize(
    ("host", "scheduler"), [("login2", "local"), (socket.gethostname(), "cluster")], ids=["host", "cluster"]
)
def test_a_killed_run_on_another_host_or_with_cluster_jobs_needs_unlock(tmp_path, short_lease, host, scheduler):
    leave_lock(tmp_path, host, scheduler)
    for _ in range(2):
        with pytest.raises(UserError, match=f"(?s)host {host}.*--unlock"), ResultsLock(tmp_path).hold(on_cluster=False):
            pass
    ResultsLock(tmp_path).remove_if_abandoned()
    assert read_files(tmp_path) == {}


def test_unlock_leaves_the_lock_of_a_running_holder(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_SECONDS", 2)
    monkeypatch.setattr(lock, "HEARTBEAT_SECONDS", 0.1)
    with ResultsLock(tmp_path).hold(on_cluster=False):
        with pytest.raises(UserError, match="is still running"):
            ResultsLock(tmp_path).remove_if_abandoned()
        assert ResultsLock(tmp_path).exists()
