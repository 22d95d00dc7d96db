"""What the rule files call: how a rule names its inputs, and how it runs its step. Only they import this module."""

import json
import re
import shlex
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import snakemake.workflow
from pydantic_core import to_json
from snakemake.exceptions import WorkflowError
from snakemake.io import ancient, unpack
from snakemake.persistence.file import FilePersistence

from omistrat.config.cohorts import CohortConfig
from omistrat.config.files import NAME_PATTERN
from omistrat.config.loading import load_config
from omistrat.formats.patterns import files_of, is_pattern
from omistrat.workflow.closing import close_run, correct_benchmarks, index_settings, print_errors
from omistrat.workflow.code_hash import PACKAGE
from omistrat.workflow.hand_over import ADDRESS
from omistrat.workflow.inputs import RuleInputs, batches
from omistrat.workflow.job_environment import ALLOCATOR, ONE_THREAD
from omistrat.workflow.lifecycle import RunLifecycle, WorkflowCallbacks, exit_on_user_error
from omistrat.workflow.ownership import require_safe_run
from omistrat.workflow.paths import Paths
from omistrat.workflow.plan import Inputs, Plan, Step, Wildcards
from omistrat.workflow.preflight import list_checked_files
from omistrat.workflow.resources import Requests
from omistrat.workflow.step_server import StepServer
from omistrat.workflow.triggers import SHARED_TRIGGER, Triggers

COMMAND = (
    "{params.python} -P -m omistrat.workflow.steps {params.step} {params.settings:q} {params.files:q} {threads} "
    "2> {log:q} || {{ tail -n 20 {log:q} >&2; exit 1; }}"
)

Settings = Callable[[Wildcards], Any]


class Rules:
    def __init__(self, config: Mapping[str, Any], workflow: Any, is_module: bool) -> None:
        """`workflow` is Snakemake's object of that name."""
        self._workflow = workflow
        # False in a cluster job, which reads the workflow again while other jobs write.
        self._plans = plans = workflow.is_main_process
        self._in_conda = in_conda = bool(workflow.deployment_settings.deployment_method)
        # The cluster profiles say so through a default resource, which also reaches the jobs that they submit.
        default_resources = workflow.resource_settings.default_resources or {}
        self._on_cluster = on_cluster = "on_cluster" in dict(default_resources.items())
        dry_run = workflow.output_settings.dryrun
        with exit_on_user_error():
            self.config = load_config(config)
            if plans:
                # Another workflow's rules may still have to write the input files.
                require_safe_run(self.config, self.config.selected, inputs_exist=not is_module)
        self._plan = Plan(self.config)
        self.triggers = Triggers(self.config.results, workflow.snakemake_tmp_dir / "triggers")
        self._lifecycle = RunLifecycle(self._plan, self.triggers, config, on_cluster)
        # Forking without a new program is safe only on Linux, and conda's jobs have another Python.
        serves = plans and not (dry_run or in_conda or on_cluster) and sys.platform == "linux"
        self._server = StepServer(self._variables()) if serves else None
        self.paths = Paths(self.config)
        self.inputs = RuleInputs(self.config, self.paths)
        self.requests = Requests(self.config, self.paths, on_cluster)
        cohorts = "|".join(map(re.escape, self.config.cohorts))
        self.wildcards = {"cohort": cohorts, "layer": NAME_PATTERN, "study": NAME_PATTERN, "batch": r"\d+"}
        unpooled = (name for name, cohort in self.config.cohorts.items() if not cohort.studies)
        self.unpooled = "|".join(map(re.escape, unpooled)) or "(?!)"

    def reads(
        self, step: str, *functions: Callable[[Wildcards], Inputs], **patterns: str | Callable[[Wildcards], Any]
    ) -> Any:
        """A rule's `input`: functions that give dicts of files, and further files by name.

        The step gets all but one named `after`, which only orders the jobs.
        """

        def files(wildcards: Wildcards) -> Inputs:
            found = {key: path for function in functions for key, path in function(wildcards).items()}
            for key, pattern in patterns.items():
                found[key] = pattern(wildcards) if callable(pattern) else pattern.format(**wildcards)
            return found

        def for_snakemake(given: Any) -> Inputs:
            wildcards = Wildcards(given.items())
            trigger = self.triggers.get_path(SHARED_TRIGGER if step in ("simulate", "index") else wildcards.cohort)
            if self._plans and not self._plan.is_current(step, wildcards):
                return _expanded(files(wildcards)) | {"trigger": trigger}
            found = _expanded(files(wildcards))
            touched = self._plan.touched_sources(step, wildcards) if self._plans else []
            return found | {key: ancient(found[key]) for key in touched} | {"trigger": ancient(trigger)}

        self._plan.steps.setdefault(step, Step()).inputs = files
        return unpack(for_snakemake)

    def runs(
        self,
        step: str,
        settings: Callable[[CohortConfig, Wildcards], Any] = lambda cohort, wildcards: {},
        **shared_folders: str,
    ) -> dict[str, Any]:
        """The `params` of a rule that runs a step for a cohort.

        Users may keep their own files in the `shared_folders`, so those are no outputs, which Snakemake would empty.
        """
        return self._recorded(
            step, lambda wildcards: settings(self.config.cohorts[wildcards.cohort], wildcards), shared_folders
        )

    def group(self, name: str) -> str | None:
        """A cohort's jobs of one group share a submission, and so one wait in the queue."""
        return name if self._on_cluster else None

    def with_training(self, wildcards: Any) -> str | None:
        """The group of training and of the short jobs that wait for it, where one job has still to train."""
        cohort = wildcards.cohort
        is_trained = self._plans and self._plan.is_current("train_vae", {"cohort": cohort, "batch": "0"})
        return (
            self.group("train") if batches(self.config.cohorts[cohort], "train_vae") == 1 and not is_trained else None
        )

    def runs_index(self, **shared_folders: str) -> dict[str, Any]:
        selected, library = self.config.selected, self.inputs.disease_library
        return self._recorded("index", lambda _: index_settings(self._plan, selected, library), shared_folders)

    def downloads(self, step: str, settings: Settings) -> dict[str, Any]:
        """Downloads leave no record, since users may put them in place by hand."""
        return self._params(step, settings, lambda wildcards: {})

    def get_preflight_inputs(self, wildcards: Any) -> Inputs:
        """The files to check, which may first have to be downloaded, or written by another workflow's rules."""
        patterns = list_checked_files(self.config, wildcards.cohort).values()
        paths = [str(path) for pattern in patterns for path in files_of(pattern)]
        return {"after": paths, "trigger": self.triggers.get_path(SHARED_TRIGGER)}

    def declare_preflight_params(self) -> dict[str, Any]:
        """It leaves no record, since it is needed only once for each change."""
        return self._params(
            "preflight",
            lambda wildcards: {"cohort_directory": self.paths.in_results(wildcards.cohort)},
            lambda wildcards: {},
        )

    def _recorded(self, step: str, settings: Settings, shared_folders: Mapping[str, str]) -> dict[str, Any]:
        def for_the_job(wildcards: Wildcards) -> dict[str, Any]:
            folders = {key: pattern.format(**wildcards) for key, pattern in shared_folders.items()}
            return {"ticket": self._plan.ticket(step, wildcards), "shared_folders": folders}

        self._plan.steps.setdefault(step, Step()).settings = settings
        return self._params(step, settings, for_the_job)

    def _params(
        self, step: str, settings: Settings, for_the_job: Callable[[Wildcards], dict[str, Any]]
    ) -> dict[str, Any]:
        def files(wildcards: Any, input: Any, output: Any) -> str:
            inputs = {key: paths for key, paths in input.items() if key not in ("trigger", "after")}
            # A thousand file names would not fit on a command line, so the step gets their pattern.
            if step in self._plan.steps:
                inputs |= _patterns(self._plan.steps[step].inputs(Wildcards(wildcards.items())))
            named = {"wildcards": dict(wildcards.items()), "input": inputs, "output": dict(output.items())}
            return json.dumps(named | for_the_job(Wildcards(wildcards.items())))

        return {
            "step": step,
            "settings": lambda wildcards: to_json(settings(Wildcards(wildcards.items()))).decode(),
            "files": files,
            # Snakemake does not track a param that takes `output`, so a moved environment reruns nothing.
            "python": lambda wildcards, output: self._python(),
        }

    def _variables(self) -> dict[str, str]:
        path = _folder_with_package_alone() if self._in_conda else PACKAGE.parent
        variables = {"PYTHONPATH": str(path), **ALLOCATOR, **ONE_THREAD}
        if not self.config.cluster.gpus:
            variables["CUDA_VISIBLE_DEVICES"] = ""
        return variables

    def _python(self) -> str:
        variables = self._variables() | ({ADDRESS: self._server.name} if self._server else {})
        settings = " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items())
        return f"{settings} {'python' if self._in_conda else shlex.quote(sys.executable)}"

    def prepare_run(self) -> list[str]:
        """Call once every step is declared. Return the cohorts that the rule `preflight` applies to."""
        if not self._plans:
            return list(self.config.cohorts)  # a cluster job runs only the rules that it was submitted for
        with exit_on_user_error():
            self._lifecycle.prepare()
        if self.triggers.is_read_only:
            _redirect_snakemake_state(self._workflow.snakemake_tmp_dir / "state")
        callbacks = WorkflowCallbacks(self._forget_outputs, partial(self.close_run, succeeded=True))
        self._lifecycle.attach_to(self._workflow, callbacks)
        return self._lifecycle.preflight_cohorts

    def _forget_outputs(self, paths: list[str]) -> None:
        with suppress(WorkflowError):  # raised at the end, if some paths had no metadata
            self._workflow.cleanup_metadata(paths)

    def start_run(self) -> None:
        """For `onstart`."""
        self._lifecycle.start()

    def close_run(self, succeeded: bool) -> None:
        """For `onsuccess` and `onerror`."""
        if self._lifecycle.is_touch:
            return
        unchecked_cohorts = self._lifecycle.finish()
        if self._server:
            self._server.stop()
            correct_benchmarks(self._plan, self._lifecycle.start_time)
        if self._on_cluster and not succeeded:
            print_errors(self._plan, self._lifecycle.start_time)
        close_run(self._plan, succeeded, unchecked_cohorts, self.inputs.disease_library)


def _redirect_snakemake_state(directory: Path) -> None:
    """Snakemake creates directories under `.snakemake` even for a dry run, and has no option to put them elsewhere."""
    snakemake.workflow.FilePersistence = lambda **options: FilePersistence(**options | {"path": directory})


def _patterns(inputs: Inputs) -> dict[str, str]:
    return {key: path for key, path in inputs.items() if isinstance(path, str) and is_pattern(path)}


def _expanded(inputs: Inputs) -> Inputs:
    return inputs | {key: list(map(str, files_of(pattern))) for key, pattern in _patterns(inputs).items()}


def _folder_with_package_alone() -> Path:
    """The package's parent may be a site-packages, which would break a conda environment."""
    link = Path(".snakemake", "omistrat", sha256(bytes(PACKAGE)).hexdigest()[:12], "omistrat").absolute()
    with suppress(OSError):  # it exists, or this is a dry run in a read-only directory
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(PACKAGE)
    return link.parent
