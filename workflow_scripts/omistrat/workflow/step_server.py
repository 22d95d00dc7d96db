"""Pays for the imports once in a local run, where they would be most of a small cohort's time.

One process imports the steps, and forks a copy of itself for each job. The job's own process only hands over its
arguments and streams, and waits. Each step still has a process to itself, which ends when its job does.
"""

import json
import os
import select
import socket
import subprocess
import sys
import threading
import traceback
from collections.abc import Mapping
from contextlib import suppress
from secrets import token_hex
from typing import NoReturn

from omistrat.runtime.imports import import_quickly
from omistrat.workflow.hand_over import STREAMS, abstract, is_same_user

STEPS = "omistrat.workflow.steps"
# Imported while no job waits, in the order in which a run needs them.
AHEAD = [f"{STEPS}.{step}" for step in ("check", "read", "filter")]


class StepServer:
    """It serves until its standard input closes, which it does however this process ends."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self.name = f"omistrat-{token_hex(8)}"
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(abstract(self.name))
            listener.listen(socket.SOMAXCONN)
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(listener.fileno())],
                env={**os.environ, **variables},
                pass_fds=[listener.fileno()],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )

    def stop(self) -> None:
        self._process.communicate()


def serve(listener: socket.socket) -> None:
    ahead = list(AHEAD)
    _load("omistrat.workflow.job_process")
    while True:
        ready = select.select([listener, sys.stdin], [], [], 0 if ahead else None)[0]
        _reap_jobs()
        if sys.stdin in ready:
            return
        if ready:
            _fork_job(listener)
        else:
            _load(ahead.pop(0))


def _reap_jobs() -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _load(module: str) -> None:
    with suppress(Exception):  # the job meets the same error, and reports it in its log
        import_quickly(module)
        if compiled := sys.modules.get("omistrat.runtime.compiled"):
            compiled.prepare_numba()


def _fork_job(listener: socket.socket) -> None:
    with listener.accept()[0] as connection:
        if not is_same_user(connection):
            return
        step, streams, *_ = socket.recv_fds(connection, 100, len(STREAMS))
        _load(f"{STEPS}.{step.decode()}")
        if os.fork() == 0:
            listener.close()
            _become_job(connection, streams)
        for stream in streams:
            os.close(stream)


def _become_job(connection: socket.socket, streams: list[int]) -> NoReturn:
    try:
        for stream, number in zip(streams, STREAMS, strict=True):
            os.dup2(stream, number)
        connection.sendall(b"ready\n")
        request = json.loads(connection.makefile("rb").readline())
        os.chdir(request["folder"])
        os.environ.update(request["environment"])
        threading.Thread(target=_end_with_job, args=[connection], daemon=True).start()
        connection.sendall(b"%d\n" % _exit_status(request["arguments"]))
    finally:
        os._exit(0)


def _end_with_job(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.recv(1)
    os._exit(1)


def _exit_status(arguments: list[str]) -> int:
    try:
        from omistrat.workflow.job_process import run_job

        return run_job(*arguments)
    except BaseException:
        traceback.print_exc()
        return 1


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
    os._exit(0)
