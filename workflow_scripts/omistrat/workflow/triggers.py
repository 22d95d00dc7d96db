"""The trigger files, through which Snakemake learns that a job is out of date.

Every job has a trigger among its inputs. A trigger is newer than any result, and it is marked `ancient` for the jobs
that are up to date. Each cohort has its own, so that `preflight` can be made its producer, and so precede all its jobs.
"""

import os
import time
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path

from omistrat.runtime.checksums import write_whole

SHARED_TRIGGER = "_shared"
"""For the jobs that do not wait for `preflight`. No cohort can have this name."""


class Triggers:
    def __init__(self, results: str, temporary_directory: Path) -> None:
        # Runs into different results directories may share a working directory.
        self._directory = Path(".snakemake", "omistrat", "triggers", sha256(results.encode()).hexdigest()[:8])
        self._temporary_directory = temporary_directory

    @property
    def is_read_only(self) -> bool:
        """Whether `renew` found that the working directory cannot be written to."""
        return self._directory == self._temporary_directory

    def renew(self, cohorts: Iterable[str]) -> float:
        """Write every trigger, and return the file system's present time."""
        try:
            self._write(SHARED_TRIGGER)
        except OSError:
            self._directory = self._temporary_directory
            self._write(SHARED_TRIGGER)
        for cohort in cohorts:
            self._write(cohort)
        return Path(self.get_path(SHARED_TRIGGER)).stat().st_mtime

    def backdate(self, cohort: str) -> None:
        """Make the cohort's trigger older than the shared one, so that Snakemake runs its producer."""
        os.utime(self.get_path(cohort), (1, 1))

    def get_path(self, name: str) -> str:
        return str(self._directory / name)

    def _write(self, name: str) -> None:
        write_trigger(Path(self.get_path(name)))


def write_trigger(path: Path) -> None:
    """Snakemake ignores a newer input whose checksum is unchanged, so the content differs every time."""
    write_whole(path, f"{time.time_ns()}\n")
