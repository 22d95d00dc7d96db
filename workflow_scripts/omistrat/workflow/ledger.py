"""A result folder's own record of what was written in it, and from what. It travels with the folder."""

import json
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from omistrat.runtime.checksums import sha256_of, write_whole

HIDDEN = ".omistrat"


@dataclass(frozen=True)
class Record:
    """One finished job. Its paths start from the result folder."""

    step: str
    wildcards: dict[str, str]
    signature: str
    """Of the step's code, its settings and the names of its inputs."""
    sources: dict[str, str]
    """The checksum of each input that the workflow did not compute, by its name in the rule."""
    needs: list[str]
    """The other inputs."""
    results: dict[str, str]
    """Checksums by path."""
    workings: list[str]
    finished: float
    cpu_seconds: float
    peak_megabytes: float
    source_paths: dict[str, str] = field(default_factory=dict)
    """Where the job read each of `sources`."""
    source_sizes: dict[str, int] = field(default_factory=dict)
    """In bytes."""
    versions: dict[str, str] = field(default_factory=dict)
    """Of omistrat, Python and the libraries that the job loaded."""
    producer_times: dict[str, float] = field(default_factory=dict)
    """Only in a snapshot: for each of `needs`, the `finished` time of the job that had written it."""
    restored: float = 0
    """When the outputs last came back from a snapshot."""

    @property
    def available_since(self) -> float:
        """A job that is older than this has not read these outputs."""
        return max(self.finished, self.restored)

    @property
    def name(self) -> str:
        return job_name(self.step, self.wildcards)

    @property
    def log(self) -> str:
        return "_logs/index.log" if self.step == "index" else f"logs/{self.name}.log"

    @property
    def benchmark(self) -> str:
        """Where Snakemake keeps the job's timing."""
        return "_logs/index.benchmark.tsv" if self.step == "index" else f"benchmarks/{self.name}.tsv"

    @property
    def outputs(self) -> list[str]:
        return [*self.results, *self.workings]


def job_name(step: str, wildcards: dict[str, str]) -> str:
    return "/".join([step, *(value for key, value in wildcards.items() if key != "cohort")])


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._jobs = folder / HIDDEN / "jobs"

    def exists(self) -> bool:
        return self._jobs.is_dir()

    def create(self) -> None:
        self._jobs.mkdir(parents=True, exist_ok=True)

    def read(self, name: str) -> Record | None:
        with suppress(FileNotFoundError, ValueError, TypeError):
            return Record(**json.loads((self._jobs / f"{name}.json").read_bytes()))
        return None

    def records(self) -> dict[str, Record]:
        names = (str(path.relative_to(self._jobs)).removesuffix(".json") for path in self._jobs.rglob("*.json"))
        return {record.name: record for record in map(self.read, names) if record}

    def write(self, record: Record) -> None:
        write_whole(self._jobs / f"{record.name}.json", json.dumps(asdict(record)))

    def is_as_written(self, name: str, checksum: str | None) -> bool:
        path = self.folder / name
        return checksum is not None and path.is_file() and sha256_of(path) == checksum

    def delete_record(self, record: Record) -> None:
        (self._jobs / f"{record.name}.json").unlink(missing_ok=True)

    def has_files_of(self, record: Record) -> bool:
        """Whether this directory holds a record of the same job, or a file at the path of one of its outputs."""
        return self.read(record.name) is not None or any((self.folder / name).exists() for name in record.outputs)

    def move_job(self, record: Record, destination: Ledger) -> None:
        """Move a job's outputs, log and benchmark. At no time is a result without its record."""
        destination.write(record)
        results = [name for name, checksum in record.results.items() if self.is_as_written(name, checksum)]
        others = [name for name in (*record.workings, record.log, record.benchmark) if (self.folder / name).exists()]
        for name in others:
            remove(destination.folder / name)
        self.set_aside([*results, *others], destination.folder)
        self.delete_record(record)

    def set_aside(self, names: Iterable[str], destination: Path) -> None:
        for name in names:
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(self.folder / name, destination / name)
            self._remove_empty_parents(name)

    def _remove_empty_parents(self, name: str) -> None:
        for parent in Path(name).parents[:-1]:
            if parent != Path("benchmarks"):  # Snakemake has created it for the running `preflight` job
                with suppress(OSError):
                    (self.folder / parent).rmdir()


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
