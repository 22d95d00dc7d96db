"""Which results belong to the present inputs, settings and code.

Snakemake goes by modification times and by `.snakemake`, and neither survives copying, `mv` or `rsync -a`. So each job
leaves a record beside its results, and this module judges by those. Snakemake learns of a job that is out of date
through one more input: see `triggers`.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from omistrat.config.run import Config
from omistrat.formats.patterns import files_of, is_pattern, source_checksum
from omistrat.workflow.code_hash import code_hash, list_imported_libraries
from omistrat.workflow.layout import COHORT_LAYOUT, switched_off
from omistrat.workflow.ledger import Ledger, Record, job_name

INDEX = ""  # stands for the cohort of the one job that has none

Inputs = dict[str, str | list[str]]


class Wildcards(dict[str, str]):
    """Read by attribute, as Snakemake's are."""

    def __getattr__(self, name: str) -> str:
        return self[name]


@dataclass
class Step:
    """What a rule declares, as functions of its wildcards."""

    inputs: Callable[[Wildcards], Inputs] = field(default=lambda wildcards: {})
    settings: Callable[[Wildcards], Any] = field(default=lambda wildcards: {})


def each_path(inputs: Inputs) -> list[tuple[str, str]]:
    return [(name, path) for name, paths in inputs.items() for path in ([paths] if isinstance(paths, str) else paths)]


class Plan:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.steps: dict[str, Step] = {}
        self.ledgers = {name: Ledger(Path(config.results, name)) for name in (INDEX, *config.cohorts)}
        self.refresh()

    def refresh(self) -> None:
        """Forgets all that it has read and judged."""
        self._records: dict[str, dict[str, Record]] = {}
        self._producers: dict[str, dict[str, Record]] = {}
        self._verdicts: dict[tuple[str, str], bool] = {}
        self._checksums: dict[str, str | None] = {}

    def have_records_changed(self) -> bool:
        """Whether those on disk differ from those that were read since `refresh`."""
        return any(self.ledgers[cohort].records() != records for cohort, records in self._records.items())

    def records(self, cohort: str) -> dict[str, Record]:
        if cohort not in self._records:
            self._records[cohort] = records = self.ledgers[cohort].records()
            self._producers[cohort] = {name: record for record in records.values() for name in record.outputs}
        return self._records[cohort]

    def _place(self, path: str) -> tuple[str, str] | None:
        """The cohort whose jobs write this file, and its name in that folder. None for a file from outside."""
        cohort, _, name = os.path.relpath(path, self.config.results).partition(os.sep)
        if cohort not in self.config.cohorts:
            return None
        if name.startswith("simulated/"):
            return (cohort, name) if self.config.cohorts[cohort].simulate and COHORT_LAYOUT.is_result(name) else None
        is_layer_file = name.startswith("data/layers/") and any(map(Path(name).match, COHORT_LAYOUT.workings))
        return (cohort, name) if is_layer_file or name.startswith("work/") or COHORT_LAYOUT.is_result(name) else None

    def is_source(self, path: str) -> bool:
        return self._place(path) is None

    def signature(self, step: str, wildcards: Wildcards) -> str:
        declared = self.steps[step]
        inputs = [(name, self._place(path)) for name, path in each_path(declared.inputs(wildcards))]
        described = [code_hash(step), to_json(declared.settings(wildcards)).decode(), inputs]
        return hashlib.sha256(json.dumps(described).encode()).hexdigest()[:32]

    def is_current(self, step: str, wildcards: Mapping[str, str]) -> bool:
        cohort, name = wildcards.get("cohort", INDEX), job_name(step, dict(wildcards))
        if (cohort, name) not in self._verdicts:
            record = self.records(cohort).get(name)
            self._verdicts[cohort, name] = record is not None and self._still_holds(cohort, record)
        return self._verdicts[cohort, name]

    def is_record_current(self, cohort: str, record: Record) -> bool:
        return self.is_current(record.step, _get_wildcards(cohort, record))

    def list_outdated_records(self, cohort: str) -> list[Record]:
        return [record for record in self.records(cohort).values() if not self.is_record_current(cohort, record)]

    def has_outdated_results(self, cohort: str) -> bool:
        """Results without any record count too."""
        ledger = self.ledgers[cohort]
        return bool(self.list_outdated_records(cohort) if ledger.exists() else COHORT_LAYOUT.results_in(ledger.folder))

    def matches_config_and_sources(self, cohort: str, record: Record) -> bool:
        """Whether the job's own settings, code and sources are unchanged, whatever became of the jobs before it."""
        wildcards = _get_wildcards(cohort, record)
        if not self._is_wanted(cohort, record) or record.signature != self.signature(record.step, wildcards):
            return False
        inputs = each_path(self.steps[record.step].inputs(wildcards))
        # A download may have been deleted to save space. Users' own files must exist.
        return all(
            self.get_checksum(path) in (None, record.sources.get(name)) for name, path in inputs if self.is_source(path)
        )

    def list_changed_sources(self, record: Record) -> list[str]:
        return [path for name, path in record.source_paths.items() if self.get_checksum(path) != record.sources[name]]

    def get_checksum(self, path: str) -> str | None:
        """None for a file that does not exist."""
        if path not in self._checksums:
            self._checksums[path] = source_checksum(Path(path)) if is_pattern(path) or Path(path).is_file() else None
        return self._checksums[path]

    def _still_holds(self, cohort: str, record: Record) -> bool:
        if not self.matches_config_and_sources(cohort, record):
            return False
        if not all((self.ledgers[cohort].folder / name).exists() for name in record.results):
            return False
        inputs = each_path(self.steps[record.step].inputs(_get_wildcards(cohort, record)))
        return all(self._is_unchanged(*place, record) for _, path in inputs if (place := self._place(path)))

    def _is_wanted(self, cohort: str, record: Record) -> bool:
        if cohort == INDEX or record.step not in self.steps:
            return record.step in self.steps
        settings = self.config.cohorts[cohort]
        if record.step == "simulate":
            return settings.simulate is not None
        if record.step in (("check", "read", "features") if settings.studies else ("pool",)):
            return False
        known = {"layer": list(settings.kinds), "study": list(settings.every_study)}
        still_named = all(record.wildcards[key] in names for key, names in known.items() if key in record.wildcards)
        return still_named and switched_off(settings).isdisjoint(record.results)

    def _is_unchanged(self, cohort: str, output: str, consumer: Record) -> bool:
        self.records(cohort)
        producer = self._producers[cohort].get(output)
        if producer is None or producer.available_since > consumer.available_since:
            return False
        return self.is_record_current(cohort, producer)

    def touched_sources(self, step: str, wildcards: Wildcards) -> list[str]:
        """Of a current job: the inputs that Snakemake would take for changed, because they are newer than it."""
        cohort = wildcards.get("cohort", INDEX)
        record = self.records(cohort)[job_name(step, wildcards)]
        written = min(_times(self._timed_files(cohort, record)), default=0)
        sources = (
            (name, Path(path)) for name, path in each_path(self.steps[step].inputs(wildcards)) if name in record.sources
        )
        return [name for name, path in sources if max(_times(files_of(path)), default=0) > written]

    def finished(self, cohorts: Iterable[str]) -> dict[str, float]:
        """When the report was written, of each cohort whose report is up to date."""
        done = (name for name in cohorts if self.is_current("report", {"cohort": name}))
        return {name: self.records(name)["report"].finished for name in done}

    def ticket(self, step: str, wildcards: Wildcards) -> dict[str, Any]:
        """What a job needs to write its record."""
        paths = each_path(self.steps[step].inputs(wildcards))
        return {
            "folder": str(self.ledgers[wildcards.get("cohort", INDEX)].folder),
            "signature": self.signature(step, wildcards),
            "sources": {name: path for name, path in paths if self.is_source(path)},
            "needs": [path for _, path in paths if not self.is_source(path)],
            "libraries": list_imported_libraries(step),
        }

    def repair_file_times(self, now: float) -> None:
        """Put back in order the modification times that a copy has scrambled, all before `now`."""
        jobs = [
            (cohort, record) for cohort in (*self.config.selected, INDEX) for record in self.records(cohort).values()
        ]
        if any(self._is_out_of_order(cohort, record, now) for cohort, record in jobs):
            for cohort, record in jobs:
                for path in self._timed_files(cohort, record):
                    with suppress(OSError):
                        os.utime(path, (now, min(record.finished, now - 1)))

    def _timed_files(self, cohort: str, record: Record) -> list[Path]:
        """Those by whose times Snakemake dates the job."""
        folder = self.ledgers[cohort].folder
        return [_dated(folder / name) for name in (*record.outputs, record.benchmark)]

    def _is_out_of_order(self, cohort: str, record: Record, now: float) -> bool:
        folder = self.ledgers[cohort].folder
        written = _times(self._timed_files(cohort, record))
        needed = _times(_dated(folder / name) for name in record.needs)
        return bool(written) and (max(written) >= now or max(needed, default=0) > min(written))


def _get_wildcards(cohort: str, record: Record) -> Wildcards:
    return Wildcards(record.wildcards | ({"cohort": cohort} if cohort else {}))


def _dated(path: Path) -> Path:
    return path / ".snakemake_timestamp" if path.is_dir() else path


def _times(paths: Iterable[Path]) -> list[float]:
    return [path.stat().st_mtime for path in paths if path.exists()]
