"""Running one step so that its outputs appear whole or not at all, each with its record."""

import importlib
import inspect
import os
import time
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, validate_call

from omistrat.errors import UserError
from omistrat.formats.patterns import files_of, source_checksum
from omistrat.runtime.checksums import sha256_of
from omistrat.runtime.usage import cpu_seconds, peak_megabytes
from omistrat.workflow.ledger import Ledger, Record, job_name, remove
from omistrat.workflow.versions import get_loaded_versions

WORKINGS = ("work/", "data/layers/")


class Ticket(BaseModel):
    """From `Plan.ticket`."""

    folder: Path
    signature: str = ""
    sources: dict[str, Path] = {}
    needs: list[Path] = []
    libraries: list[str] = []


class SourceState(NamedTuple):
    checksum: str
    byte_count: int
    file_statuses: list[tuple[int, int, int]]
    """Inode, size and modification time, which also reveal an edit that was undone."""

    @classmethod
    def from_path(cls, path: Path) -> SourceState:
        statuses = [(status.st_ino, status.st_size, status.st_mtime_ns) for status in map(Path.stat, files_of(path))]
        return cls(source_checksum(path), sum(size for _, size, _ in statuses), statuses)


def run_step(
    step: str,
    given: dict[str, Any],
    outputs: dict[str, str],
    shared_folders: dict[str, str] | None = None,
    ticket: Ticket | None = None,
    wildcards: dict[str, str] | None = None,
    threads: int = 1,
) -> None:
    """Calls the step's `run` with all that is `given`, and with those of the wildcards and `threads` that it asks for.

    The step fills each of the `shared_folders` as if it were empty. Its files then join whatever users keep there.
    """
    run, shared_folders = importlib.import_module(f"omistrat.workflow.steps.{step}").run, shared_folders or {}
    targets = {key: Path(path) for key, path in shared_folders.items()}
    targets |= {key: Path(path) for key, path in outputs.items() if Path(path).parent not in targets.values()}
    unfinished = {key: path.with_name(f".unfinished.{path.name}") for key, path in targets.items()}
    arguments, wanted = _nest(given | unfinished), inspect.signature(run).parameters
    if unknown := sorted(arguments.keys() - wanted.keys()):
        raise TypeError(f"step '{step}' has no argument {', '.join(unknown)}")
    context = {**(wildcards or {}), "threads": threads}
    arguments |= {key: value for key, value in context.items() if key in wanted}
    source_states = {path: SourceState.from_path(path) for path in ticket.sources.values()} if ticket else {}
    try:
        for path in unfinished.values():
            remove(path)
            path.parent.mkdir(parents=True, exist_ok=True)
        validate_call(run)(**arguments)
        moves = {unfinished[key]: targets[key] for key in targets.keys() - shared_folders.keys()}
        moves |= {file: targets[key] / file.name for key in shared_folders for file in unfinished[key].iterdir()}
        _require_unchanged_sources(source_states)
        if ticket:
            sources = {name: source_states[path] for name, path in ticket.sources.items()}
            _record(step, wildcards or {}, ticket, sources, moves)
        for written, target in moves.items():
            target.parent.mkdir(exist_ok=True)
            written.replace(target)
    finally:
        for path in unfinished.values():
            remove(path)


def _require_unchanged_sources(states_before: dict[Path, SourceState]) -> None:
    """So that the recorded checksums are those of the bytes that the step read."""
    for path, state in states_before.items():
        if not all(map(Path.exists, files_of(path))) or SourceState.from_path(path) != state:
            raise UserError(f"{path} changed during the run, while this job was reading it. Run again.")


def _nest(flat: dict[str, Any]) -> dict[str, Any]:
    """Rules name a dict's files `matrices:rna`, `matrices:cnv`."""
    nested: dict[str, Any] = {}
    for name, value in flat.items():
        group, separator, key = name.partition(":")
        if separator:
            nested.setdefault(group, {})[key] = value
        else:
            nested[name] = value
    return nested


def _record(
    step: str, wildcards: dict[str, str], ticket: Ticket, sources: dict[str, SourceState], moves: dict[Path, Path]
) -> None:
    """Clears the job's last results and records the new ones, so that no result is ever without its record."""
    ledger = Ledger(ticket.folder)
    names = {os.path.relpath(target, ticket.folder): written for written, target in moves.items()}
    workings = [name for name in names if name.startswith(WORKINGS)]
    results = {name: sha256_of(written) for name, written in names.items() if name not in workings}
    earlier = ledger.read(job_name(step, wildcards))
    for name, checksum in earlier.results.items() if earlier else ():
        if ledger.is_as_written(name, checksum):
            (ticket.folder / name).unlink()
    if taken := [ticket.folder / name for name in results if os.path.lexists(ticket.folder / name)]:
        raise UserError(f"{taken[0]}: omistrat did not write this file, and left it as it is. Rename or move it.")
    record = Record(
        step=step,
        wildcards={key: value for key, value in wildcards.items() if key != "cohort"},
        signature=ticket.signature,
        sources={name: state.checksum for name, state in sources.items()},
        needs=[os.path.relpath(path, ticket.folder) for path in ticket.needs],
        results=results,
        workings=workings,
        finished=time.time(),
        cpu_seconds=cpu_seconds(),
        peak_megabytes=peak_megabytes(),
        source_paths={name: str(path) for name, path in ticket.sources.items()},
        source_sizes={name: state.byte_count for name, state in sources.items()},
        versions=get_loaded_versions(ticket.libraries),
    )
    ledger.write(record)
