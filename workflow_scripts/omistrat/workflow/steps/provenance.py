"""Collects from the jobs' own records what the results were computed from, and with which versions."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from omistrat.data.tables import read_json, write_json
from omistrat.errors import UserError
from omistrat.formats.patterns import files_of, source_checksum
from omistrat.workflow.ledger import Ledger, Record

FINAL_STEPS = ("provenance", "report")  # any records of these are of an earlier run


def run(
    sources: dict[str, Path], records: dict[str, Path], config: dict[str, Any], snakemake: str, provenance: Path
) -> None:
    """`records` are the files that describe the downloaded `sources`, by role."""
    jobs = [job for _, job in sorted(Ledger(provenance.parent).records().items()) if job.step not in FINAL_STEPS]
    files = _describe_files_as_read(set(sources.values()), jobs)
    inputs = [
        {"role": role, "file": str(path)}
        | files[path]
        | _read_download_record(records.get(role), files[path]["sha256"])
        for role, path in sources.items()
    ]
    versions = _merge_versions(jobs) | {"snakemake": snakemake}
    job_descriptions = {job.name: {"versions": job.versions, "sha256": job.sources} for job in jobs}
    write_json({"config": config, "versions": versions, "inputs": inputs, "jobs": job_descriptions}, provenance)


def _describe_files_as_read(paths: set[Path], jobs: list[Record]) -> dict[Path, dict[str, Any]]:
    """Return each file's size and checksum. For a file that has been edited since, they are those in the records."""
    files: dict[Path, dict[str, Any]] = {
        path: {"bytes": sum(file.stat().st_size for file in files_of(path)), "sha256": source_checksum(path)}
        for path in paths
    }
    read_checksums = {checksum for job in jobs for checksum in job.sources.values()}
    for job in jobs:
        for name, checksum in job.sources.items():
            # By checksum and not by path, since a file may have been renamed without putting its job out of date.
            if any(file["sha256"] == checksum for file in files.values()):
                continue
            path = Path(job.source_paths[name])
            if path not in files or files[path]["sha256"] in read_checksums:
                raise UserError(f"{path} changed during the run, and jobs have read different versions. Run again.")
            files[path] = {"bytes": job.source_sizes[name], "sha256": checksum}
    return files


def _read_download_record(path: Path | None, checksum: str) -> dict[str, Any]:
    """A file that was replaced by hand is no longer the one that was downloaded."""
    record = read_json(path) if path and path.exists() else {}
    return record if record.get("sha256") == checksum else {}


def _merge_versions(jobs: list[Record]) -> dict[str, str]:
    """A library that was upgraded between two jobs is listed with both versions."""
    versions = defaultdict(list)
    for job in sorted(jobs, key=lambda job: job.finished):
        for name, version in job.versions.items():
            versions[name].append(version)
    names = sorted(versions, key=lambda name: (name not in ("omistrat", "python"), name))
    return {name: " and ".join(dict.fromkeys(versions[name])) for name in names}
