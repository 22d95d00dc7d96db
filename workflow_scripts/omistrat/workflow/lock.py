"""An exclusive lock on a results directory, for runs that start from any working directory on any host.

`flock` is often disabled or node-local on NFS and Lustre. This lock is a file that is created exclusively, and whose
modification time the holder renews, so another host can tell a running holder from a killed one.
"""

import getpass
import json
import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import LeaseCompromise, SoftFileLease, Timeout

from omistrat.errors import UserError
from omistrat.runtime.checksums import write_whole
from omistrat.workflow.ledger import HIDDEN

LEASE_SECONDS = 20
"""A holder that has not renewed the lock for this long is taken to be dead, but only by `--unlock`."""
HEARTBEAT_SECONDS = 2


@dataclass(frozen=True)
class LockHolder:
    user: str
    host: str
    process_id: int
    working_directory: str
    start_time: str
    on_cluster: bool

    def __str__(self) -> str:
        return (
            f"the run that {self.user} started at {self.start_time} in {self.working_directory} "
            f"(host {self.host}, process {self.process_id})"
        )


class ResultsLock:
    def __init__(self, results_directory: Path) -> None:
        self._results_directory = results_directory
        self._path = results_directory / HIDDEN / "lock"
        self._holder_path = results_directory / HIDDEN / "lock-holder.json"
        self._lease = SoftFileLease(
            self._path.absolute(),
            lease_duration=LEASE_SECONDS,
            heartbeat_interval=HEARTBEAT_SECONDS,
            on_compromise=_exit_if_lock_was_taken,
        )

    def exists(self) -> bool:
        return self._path.exists()

    @contextmanager
    def hold(self, on_cluster: bool) -> Iterator[None]:
        """Acquire the lock or raise `UserError`. That of a dead local run on this host is reclaimed."""
        if not self._acquire(timeout=0):
            raise UserError(
                f"{self._results_directory} is locked by {self._describe_holder()}. Nothing was changed.\n"
                "Wait for that run to end, or set `results` to another directory. "
                "If it was killed, cancel its cluster jobs and repeat this command with --unlock."
            )
        try:
            if (holder := self._read_holder()) and holder.on_cluster:
                raise UserError(
                    f"{self._results_directory} was left locked by {holder}, which was killed. Nothing was changed.\n"
                    "Its cluster jobs may still write there. Cancel them, and repeat this command with --unlock."
                )
            start_time = time.strftime("%Y-%m-%d %H:%M:%S %Z")
            holder = LockHolder(
                getpass.getuser(), socket.gethostname(), os.getpid(), str(Path.cwd()), start_time, on_cluster
            )
            write_whole(self._holder_path, json.dumps(asdict(holder)))
            try:
                yield
            finally:
                self._holder_path.unlink(missing_ok=True)
        finally:
            self._lease.release()

    def remove_if_abandoned(self) -> None:
        """For `--unlock`. Raises `UserError` if the holder is still running."""
        if not (self.exists() or self._holder_path.exists()):
            return
        if not self._acquire(timeout=0):
            print(f"omistrat: waiting {LEASE_SECONDS} seconds to see whether the lock is still renewed.", flush=True)
            if not self._acquire(timeout=LEASE_SECONDS + HEARTBEAT_SECONDS):
                raise UserError(
                    f"{self._results_directory} stays locked: {self._describe_holder()} is still running. "
                    "Stop it, or wait for it to end."
                )
        self._holder_path.unlink(missing_ok=True)
        self._lease.release()

    def _acquire(self, timeout: float) -> bool:
        try:
            self._lease.acquire(timeout=timeout)
        except Timeout:
            return False
        except OSError as error:
            raise UserError(
                f"Cannot write to {self._results_directory} ({error.strerror}). Set `results` to a writable directory."
            ) from None
        return True

    def _read_holder(self) -> LockHolder | None:
        with suppress(FileNotFoundError):
            return LockHolder(**json.loads(self._holder_path.read_bytes()))
        return None

    def _describe_holder(self) -> str:
        return str(self._read_holder() or "a run that is just starting or ending")


def _exit_if_lock_was_taken(compromise: LeaseCompromise) -> None:
    """A suspended run can lose its lock to `--unlock`. A file server's outage is no reason to stop."""
    if compromise.reason != "refresh-failed":
        print(f"omistrat: {compromise.lock_file} was removed or taken over, so this run stops.", file=sys.stderr)
        os._exit(1)  # Snakemake's own shutdown would delete outputs, which may now be another run's
