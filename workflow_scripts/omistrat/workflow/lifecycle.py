"""What Snakemake's main process does to the results directory before, during and after a run.

In order: `prepare` (when the rules have been read, in every mode), the lock, the restoration of outdated jobs,
Snakemake's planning, `start` (invalidation), the jobs, `finish`, and a last comparison of the inputs with the records.

Snakemake has no handler that precedes planning, nor one for `--unlock`, so `attach_to` wraps the methods of its
`Workflow` that change files. Its other modes, such as `--summary`, `--dag` and `--report`, take no lock.
"""

import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from omistrat.errors import UserError, counted, examples
from omistrat.runtime.checksums import write_whole
from omistrat.workflow.invalidation import Invalidation
from omistrat.workflow.lock import ResultsLock
from omistrat.workflow.plan import INDEX, Plan
from omistrat.workflow.preflight import (
    PreflightRequest,
    compute_fingerprint,
    get_request_path,
    mark_as_checked,
    needs_preflight,
)
from omistrat.workflow.restoration import RestorableJob, add_producer_times, find_restorable_jobs, restore_jobs
from omistrat.workflow.triggers import Triggers


@contextmanager
def exit_on_user_error() -> Iterator[None]:
    """Snakemake would print a traceback."""
    try:
        yield
    except (UserError, PermissionError) as error:
        sys.exit(f"\nomistrat: {error}\n")


class WorkflowCallbacks(NamedTuple):
    forget_outputs: Callable[[list[str]], None]
    """Deletes Snakemake's metadata of the given paths."""
    close_run: Callable[[], None]
    """Does what `onsuccess` does."""


class RunLifecycle:
    def __init__(self, plan: Plan, triggers: Triggers, user_config: Mapping[str, Any], on_cluster: bool) -> None:
        self._plan, self._triggers, self._user_config, self._on_cluster = plan, triggers, user_config, on_cluster
        self._lock = ResultsLock(Path(plan.config.results))
        self.start_time = time.time()
        self.preflight_cohorts: list[str] = []
        """Their results stay in place until their `preflight` job has passed."""
        self.is_touch = False
        self._has_started = False
        self._trigger_time = 0.0

    def prepare(self) -> None:
        """Renew the triggers, and decide which cohorts need `preflight`."""
        self._trigger_time = self._triggers.renew(self._plan.config.cohorts)
        if not self._lock.exists():
            self._plan.repair_file_times(self._trigger_time)
        self.preflight_cohorts = [name for name in self._plan.config.selected if needs_preflight(self._plan, name)]
        for cohort in self.preflight_cohorts:
            self._triggers.backdate(cohort)

    def attach_to(self, workflow: Any, callbacks: WorkflowCallbacks) -> None:
        workflow.execute = partial(self._execute, workflow, workflow.execute, callbacks)
        workflow.unlock = partial(self._unlock, workflow.unlock)
        workflow.delete_output = partial(self._delete_output, workflow.delete_output)

    def start(self) -> None:
        """Invalidate the outdated results of the cohorts that need no `preflight`."""
        if self._has_started or self.is_touch:
            return
        self._has_started = True
        cohorts = self._list_checked_cohorts()
        # The index stays for as long as all that it shows does.
        if not self.preflight_cohorts or len(self._plan.finished(cohorts)) < len(cohorts):
            cohorts.append(INDEX)
        for invalidation in list(map(self._plan_invalidation, cohorts)):
            invalidation.apply()

    def finish(self) -> list[str]:
        """Read the records anew, and return the cohorts whose `preflight` has not passed."""
        self._plan.refresh()
        for cohort in self._plan.finished(self._plan.config.selected):
            mark_as_checked(self._plan.ledgers[cohort].folder, compute_fingerprint(self._plan, cohort))
        return [name for name in self.preflight_cohorts if get_request_path(self._plan.ledgers[name].folder).exists()]

    @exit_on_user_error()
    def _execute(
        self, workflow: Any, execute: Callable[..., Any], callbacks: WorkflowCallbacks, **arguments: Any
    ) -> None:
        mode = arguments["executor_plugin"].common_settings
        if mode.dryrun_exec:
            execute(**arguments)
            _print_restorable_jobs(find_restorable_jobs(self._plan), "will be restored, and not run as listed above")
            return
        self._require_writable_working_directory()
        with self._lock.hold(self._on_cluster):
            if self._plan.have_records_changed():  # another run has ended since `prepare`
                self._plan.refresh()
            self.is_touch = mode.touch_exec
            if self.is_touch:
                self._require_nothing_outdated()
                execute(**arguments)
                return
            if restorable_jobs := find_restorable_jobs(self._plan):
                # Snakemake's metadata of these paths describes the jobs that displaced them.
                callbacks.forget_outputs(restore_jobs(self._plan, restorable_jobs))
                _print_restorable_jobs(restorable_jobs, "were restored")
            self._plan.repair_file_times(self._trigger_time)
            self._write_preflight_requests()
            if workflow.execution_settings.no_hooks:
                self.start()
            execute(**arguments)
            if self._has_started:
                self._require_unchanged_inputs()
            elif restorable_jobs or any(map(self._plan.has_outdated_results, self._list_checked_cohorts())):
                # Snakemake calls no handler when its targets are up to date, even if other results are not.
                self.start()
                callbacks.close_run()

    @exit_on_user_error()
    def _unlock(self, unlock: Callable[[], None]) -> None:
        self._require_writable_working_directory()
        self._lock.remove_if_abandoned()
        unlock()

    @exit_on_user_error()
    def _delete_output(self, delete_output: Callable[..., None], only_temp: bool = False, dryrun: bool = False) -> None:
        with nullcontext() if dryrun else self._lock.hold(on_cluster=False):
            delete_output(only_temp=only_temp, dryrun=dryrun)

    def _list_checked_cohorts(self) -> list[str]:
        return [name for name in self._plan.config.selected if name not in self.preflight_cohorts]

    def _plan_invalidation(self, cohort: str) -> Invalidation:
        records = self._plan.list_outdated_records(cohort)
        return Invalidation(
            directory=self._plan.ledgers[cohort].folder,
            is_index=cohort == INDEX,
            records=add_producer_times(self._plan, cohort, records) if records else [],
        )

    def _write_preflight_requests(self) -> None:
        for cohort in self._plan.config.selected:
            path = get_request_path(self._plan.ledgers[cohort].folder)
            path.unlink(missing_ok=True)
            if cohort in self.preflight_cohorts:
                request = PreflightRequest(
                    config=dict(self._user_config),
                    fingerprint=compute_fingerprint(self._plan, cohort),
                    invalidations=[self._plan_invalidation(cohort), self._plan_invalidation(INDEX)],
                )
                write_whole(path, request.model_dump_json())

    def _require_writable_working_directory(self) -> None:
        if self._triggers.is_read_only:
            raise UserError(
                f"Cannot write to {Path.cwd() / '.snakemake'}, where Snakemake keeps its state, so only a dry run "
                "works here. Copy the project to a writable directory."
            )

    def _require_nothing_outdated(self) -> None:
        if cohorts := list(filter(self._plan.has_outdated_results, self._plan.config.selected)):
            raise UserError(
                f"--touch cannot make the results of {examples(cohorts)} up to date: they are judged by the content "
                "of the inputs, the settings and the code, and not by file times. Nothing was changed.\n"
                "To keep them, undo the change. To recompute them, run without --touch."
            )

    def _require_unchanged_inputs(self) -> None:
        self._plan.refresh()
        for cohort in self._plan.config.selected:
            records = self._plan.list_outdated_records(cohort)
            if any(record.finished >= self.start_time for record in records):
                changed_paths = {path for record in records for path in self._plan.list_changed_sources(record)}
                raise UserError(
                    f"{cohort}: {', '.join(sorted(changed_paths)) or 'the config or the code'} changed during the run, "
                    "so its results are out of date. Run again."
                )


def _print_restorable_jobs(jobs: list[RestorableJob], outcome: str) -> None:
    for cohort in dict.fromkeys(job.cohort for job in jobs):
        steps = [job.record.step for job in jobs if job.cohort == cohort]
        print(f"{cohort}: the outputs of {counted(len(steps), 'job')} {outcome}: {', '.join(dict.fromkeys(steps))}")
