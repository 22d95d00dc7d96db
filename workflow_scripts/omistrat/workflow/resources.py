"""What jobs ask of a cluster. The rates were measured on one core, with `python -m benchmarks.scale`."""

import csv
import json
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from omistrat.config.cohorts import CohortConfig
from omistrat.config.run import Config
from omistrat.workflow.inputs import batches
from omistrat.workflow.paths import STUDY_LAYERS, STUDY_SUMMARY, Paths

LONGEST_JOB = 12 * 60  # minutes; longer jobs wait for few nodes
SLACK = 2.5  # for slower nodes
WRAPPER_MEGABYTES = 250  # the Snakemake processes around a cluster job
CUDA_MEGABYTES = 3000  # an allowance for its libraries; not measured
LARGE_MEGABYTES = 50
START_UP = 3  # minutes, for imports and compiling on a shared file system
USUAL_PATIENTS = 500


class JobSize:
    """What a job works on. It is measured when the job starts; a dry run has no files yet, and shows placeholders."""

    def __init__(self, config: Config, paths: Paths, wildcards: Any, inputs: Iterable[str]) -> None:
        self._paths, self._wildcards, self._inputs = paths, dict(wildcards.items()), inputs
        self._config = config

    @property
    def cohort(self) -> CohortConfig:
        return self._config.cohorts[self._wildcards["cohort"]]

    def _table(self, name: str) -> list[dict[str, str]]:
        path = Path(self._paths.in_results(self._wildcards["cohort"], name))
        return list(csv.DictReader(path.read_text("utf-8").splitlines(), delimiter="\t")) if path.exists() else []

    def _features_of(self, layer: str) -> int:
        summary = Path(self._paths.read.format(cohort=self._wildcards["cohort"], layer=layer))
        return _largest("rows", [summary] if summary.exists() else self._study_layers("*"))

    def _study_layers(self, study: str) -> list[Path]:
        """Their summaries, which size the jobs that are submitted together with the pooling."""
        folder = Path(self._paths.study.format(cohort=self._wildcards["cohort"], study=study))
        return list(folder.parent.glob(f"{folder.name}/{STUDY_LAYERS}/*/{STUDY_SUMMARY}"))

    @cached_property
    def input_mb(self) -> float:
        # Snakemake's `input.size_mb` starts an event loop for each call, which takes a quarter of a large dry run.
        return sum(path.stat().st_size for path in map(Path, self._inputs) if path.exists()) / 1e6

    @cached_property
    def patients(self) -> int:
        by_layer = Counter(row["layer"] for row in self._table("data/samples.tsv"))
        in_studies = (_largest("patients", self._study_layers(study)) for study in self.cohort.studies)
        return max(by_layer.values(), default=0) or sum(in_studies) or USUAL_PATIENTS

    @property
    def studies(self) -> int:
        return len(self.cohort.studies)

    @cached_property
    def features(self) -> float:
        """Millions, in the job's layer or else in all."""
        layers = [self._wildcards["layer"]] if "layer" in self._wildcards else list(self.cohort.kinds)
        return sum(map(self._features_of, layers)) / 1e6

    @cached_property
    def cells(self) -> float:
        """Millions of values in a fold's design, at most."""
        return self.cells_up_to(self.cohort.panels.max_features)

    @cached_property
    def forest_cells(self) -> float:
        return self.cells_up_to(min(self.cohort.panels.max_features, self.cohort.panels.voting.max_features))

    def cells_up_to(self, cap: int) -> float:
        kept = (self._features_of(layer) * filters.top_variance for layer, filters in self.cohort.layer_filters.items())
        return self.patients * sum(min(count, cap) for count in kept) / 1e6

    def splits(self, rule: str) -> float:
        """Outer splits for each of the rule's jobs."""
        cells = (cell for row in self._table("work/folds.tsv") for cell in row.items())
        folds = {(repeat, fold) for repeat, fold in cells if repeat not in ("study", "patient") and fold}
        return (len(folds) + 1) / batches(self.cohort, rule)


def _largest(count: str, summaries: Iterable[Path]) -> int:
    return max((json.loads(summary.read_bytes())[count] for summary in summaries), default=0)


class Requests:
    def __init__(self, config: Config, paths: Paths, on_cluster: bool) -> None:
        self._config, self._paths, self._on_cluster = config, paths, on_cluster
        self.uses_gpu = on_cluster and config.cluster.gpus

    def two_if_large(self, wildcards: Any, input: Iterable[str]) -> int:
        """A job on small files is mostly start-up, and would keep a second core idle."""
        return 2 if JobSize(self._config, self._paths, wildcards, input).input_mb > LARGE_MEGABYTES else 1

    def needs(
        self,
        megabytes: float,
        seconds: Callable[[JobSize], float] = lambda size: 0,
        gpu: bool = False,
        joins_training: Callable[[Any], object] | None = None,
        **rates: float,
    ) -> dict[str, Any]:
        """Memory is a base, plus `rates` in megabytes for each unit of a `JobSize` property. Retries ask for more.

        `joins_training` tells by its wildcards whether a job shares the submission, and so the partition, of training.
        """
        gpu = gpu and self.uses_gpu
        megabytes += (WRAPPER_MEGABYTES if self._on_cluster else 0) + (CUDA_MEGABYTES if gpu else 0)

        def memory(wildcards: Any, input: Iterable[str], attempt: int) -> int:
            size = JobSize(self._config, self._paths, wildcards, input)
            return int((megabytes + sum(rate * getattr(size, name) for name, rate in rates.items())) * attempt)

        def runtime(wildcards: Any, input: Iterable[str], attempt: int) -> int:
            size = JobSize(self._config, self._paths, wildcards, input)
            return min(int((START_UP + SLACK * (seconds(size) + size.input_mb / 20) / 60) * attempt), LONGEST_JOB)

        def partition(wildcards: Any) -> str | None:
            on_gpu = gpu or (self.uses_gpu and joins_training and joins_training(wildcards))
            return self._config.cluster.gpu_partition if on_gpu else self._config.cluster.partition

        return {"mem_mb": memory, "runtime": runtime, "slurm_partition": partition} | self._placement(gpu)

    def _placement(self, gpu: bool) -> dict[str, Any]:
        cluster = self._config.cluster
        resources = {
            "slurm_account": cluster.account,
            "pbs_project": cluster.account,
            "pbs_queue": cluster.partition,
            "gpu": int(gpu),
            "gpu_model": gpu and cluster.gpu_model,
        }
        return {name: value for name, value in resources.items() if value}


def vote_seconds(size: JobSize) -> float:
    voting = size.cohort.panels.voting
    rounds = voting.folds * voting.repeats + (0.7 * voting.draws if size.cohort.panels.grid else 0)
    return 1e-3 * size.splits("vote") * rounds * (voting.trees + 250) * size.forest_cells


def final_panel_seconds(size: JobSize) -> float:
    return 0.15 * size.cells + 0.4 * size.forest_cells


def panel_seconds(size: JobSize) -> float:
    return size.splits("panel") * final_panel_seconds(size)


def estimate_extra_repeats_seconds(size: JobSize) -> float:
    """At most: every repeat up to `max_repeats`, on two threads."""
    panels = size.cohort.panels
    if size.cohort.folds or size.cohort.studies or panels.selection.method == "votes":
        return 0
    return max(panels.max_repeats - panels.repeats, 0) * panels.folds * final_panel_seconds(size) / 2


def grid_seconds(size: JobSize) -> float:
    eliminations = 2 ** (len(size.cohort.kinds) + 1) * size.cohort.panels.elimination.splits
    return size.splits("grid") * size.patients * size.cohort.panels.voting.trees * (3e-6 * eliminations + 5e-5)


def train_seconds(size: JobSize) -> float:
    vae, shape = size.cohort.subtypes.vae, size.cohort.subtypes.vae.network
    weights = shape.gate * (2 * (vae.rank or size.patients) + shape.gate + 2 * shape.embedding)
    steps = vae.members * vae.training.epochs * size.patients / batches(size.cohort, "train_vae")
    return 3e-10 * steps * len(size.cohort.kinds) * weights


def ablation_seconds(size: JobSize) -> float:
    return 4 * train_seconds(size) + cluster_seconds(size)


def cluster_seconds(size: JobSize) -> float:
    views = size.cohort.subtypes.vae.members * len(size.cohort.kinds)
    return size.patients * size.cohort.subtypes.resamples * (2e-4 + 1e-6 * views)


def pfi_seconds(size: JobSize) -> float:
    pfi = size.cohort.subtypes.pfi
    return (0.02 * len(size.cohort.kinds) + 5e-5 * size.patients) * pfi.trees * pfi.splits / size.cohort.jobs.pfi
