"""Restoring outdated jobs whose records match the config, the inputs and the code again.

A record describes only its job's own settings and sources. So an outdated record also notes which runs of other jobs
wrote its inputs, and it is restored only on top of exactly those.
"""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace

from omistrat.workflow.ledger import Ledger, Record
from omistrat.workflow.outdated import list_snapshots, move_to_snapshot
from omistrat.workflow.plan import Plan


@dataclass(frozen=True)
class RestorableJob:
    cohort: str
    snapshot: Ledger
    record: Record


def add_producer_times(plan: Plan, cohort: str, records: Iterable[Record]) -> list[Record]:
    """Return the records with `producer_times`. An input that was rewritten after its job ran gets no entry."""
    producers, linked_records = _index_by_output(plan, only_current=False), []
    for record in records:
        producer_times = {}
        for name in record.needs:
            producer = producers.get(_get_path(plan, cohort, name))
            if producer and producer.available_since <= record.available_since:
                producer_times[name] = producer.finished
        linked_records.append(replace(record, producer_times=producer_times))
    return linked_records


def find_restorable_jobs(plan: Plan) -> list[RestorableJob]:
    """Return them with each job after those that it depends on."""
    candidates = [
        RestorableJob(cohort, snapshot, record)
        for cohort in plan.config.selected
        for snapshot in list_snapshots(plan.ledgers[cohort])
        for record in snapshot.records().values()
    ]
    if not candidates:
        return []
    producers, restorable_jobs = _index_by_output(plan, only_current=True), []
    for job in sorted(candidates, key=lambda job: job.record.finished):
        output_paths = [_get_path(plan, job.cohort, name) for name in job.record.outputs]
        if producers.keys().isdisjoint(output_paths) and _is_restorable(plan, job, producers):
            producers |= dict.fromkeys(output_paths, job.record)
            restorable_jobs.append(job)
    return restorable_jobs


def restore_jobs(plan: Plan, jobs: list[RestorableJob]) -> list[str]:
    """Move the jobs' outputs back, and those that they displace to a snapshot. Return the restored paths."""
    displaced_records = {}
    for cohort in {job.cohort for job in jobs}:
        records = [job.record for job in jobs if job.cohort == cohort]
        names, outputs = {record.name for record in records}, {name for record in records for name in record.outputs}
        displaced = (
            record
            for record in plan.records(cohort).values()
            if record.name in names or not outputs.isdisjoint(record.outputs)
        )
        displaced_records[cohort] = add_producer_times(plan, cohort, displaced)
    for cohort, records in displaced_records.items():
        move_to_snapshot(plan.ledgers[cohort], records)
    restoration_time = time.time()
    for job in jobs:
        record = replace(job.record, restored=restoration_time, producer_times={})
        job.snapshot.move_job(record, plan.ledgers[job.cohort])
    plan.refresh()
    return [_get_path(plan, job.cohort, name) for job in jobs for name in job.record.outputs]


def _is_restorable(plan: Plan, job: RestorableJob, producers: dict[str, Record]) -> bool:
    record = job.record
    for name in record.needs:
        producer = producers.get(_get_path(plan, job.cohort, name))
        if producer is None or producer.finished != record.producer_times.get(name):
            return False
    return plan.matches_config_and_sources(job.cohort, record) and all(
        job.snapshot.is_as_written(name, checksum) for name, checksum in record.results.items()
    )


def _index_by_output(plan: Plan, only_current: bool) -> dict[str, Record]:
    return {
        _get_path(plan, cohort, name): record
        for cohort in plan.config.cohorts
        for record in plan.records(cohort).values()
        if not only_current or plan.is_record_current(cohort, record)
        for name in record.outputs
    }


def _get_path(plan: Plan, cohort: str, name: str) -> str:
    return os.path.normpath(plan.ledgers[cohort].folder / name)
