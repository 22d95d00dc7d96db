"""Every path that the workflow may write in a cohort's folder, and in the folder above it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from omistrat.catalog.kinds import KINDS
from omistrat.config.cohorts import CohortConfig
from omistrat.config.locations import simulated_files
from omistrat.config.simulation import Simulation
from omistrat.workflow.code_hash import PACKAGE

COMPARISON = "_comparison"  # no cohort can have this name
MODEL_FILES = ("model/model.json", "model/arrays.safetensors")

DATA_TABLES = ["data/patients", "data/layers"]
SUBTYPE_TABLES = [
    f"subtypes/{name}"
    for name in (
        *("assignments", "assignments_by_k", "k_scores", "latent", "characteristics", "associations", "survival"),
        *("hazards", "signatures", "heatmap", "contributions", "pfi", "pfi_features", "boundaries", "gaps", "variance"),
        *("leading", "prognosis"),
    )
]
MUTATION_TABLES = ["subtypes/mutations", "subtypes/oncoprint"]
ABLATION_TABLES = ["subtypes/ablation", "subtypes/layer_concordance"]
PANEL_TABLES = [
    f"panels/{name}"
    for name in (
        *("panel", "performance", "within_batches", "auc", "calibration", "risk_groups", "size_curve"),
        *("marker_curves", "age_curves", "equation", "baseline", "comparison", "decision_curves", "overlap"),
        *("batch_shifts", "duplicate_samples"),
    )
]
PERFORMANCE_TABLES = (
    *("predictions", "performance", "within_batches", "auc", "calibration", "decision_curves", "risk_groups"),
    *("size_curve", "overlap", "comparison"),
)
FOLD_RESULTS = ("picks", "risks", "sizes", "rivals", "shuffled_picks")
MIRNA_TABLES = ["biology/mirna_targets", "biology/mirna_diseases"]
OF_VALIDATION = (
    *("overview", "predictions", "coverage", "duplicates", "performance", "risk_groups", "auc", "calibration"),
    *("decision_curves", "subtype_curves", "within_batches"),
)
BESIDE_POOLED = ("studies", "marker_studies", "replication", "study_hazards")

_OF_BATCHES, _OF_POOLING = ["data/batches", "data/batch_views"], ["data/studies", "data/duplicates"]
_OF_VALIDATION = [f"validation/{name}" for name in OF_VALIDATION]
_SUBTYPES_BY_STUDY = ["subtypes/replication", "subtypes/study_hazards"]
_PANELS_BY_STUDY = ["panels/studies", "panels/marker_studies"]
_OF_ABLATION = [*ABLATION_TABLES, "subtypes/ablation_assignments"]
_OF_GRID = ["panels/grid", "panels/grid_panels"]
_OF_PANELS = [*PANEL_TABLES, *MIRNA_TABLES, "panels/folds", "panels/votes", "panels/fold_panels", "panels/predictions"]
_OF_PANELS += ["panels/subgroups"]
_TABLES = [*DATA_TABLES, "data/samples", *SUBTYPE_TABLES, *_OF_ABLATION, *_OF_PANELS, *_OF_GRID, "biology/enrichment"]
_TABLES += [*MUTATION_TABLES, *_OF_BATCHES, *_OF_POOLING, *_OF_VALIDATION, *_SUBTYPES_BY_STUDY, *_PANELS_BY_STUDY]
_FIGURES = (
    *("latent_space", "choice_of_k", "splitting", "subtype_survival", "signature_heatmap", "c_index", "markers"),
    *("size_curve", "over_time", "risk_groups_panel", "risk_groups_clinical_panel", "age_curves", "marker_curves"),
    *("filter_grid", "fusion_grid", "oncoprint", "boundaries", "variance", "comparison", "subgroups"),
    *("decision_curves", "batches", "replication", "study_hazards", "studies", "marker_studies"),
    *(f"validation_{name}" for name in ("subtypes", "risk_groups", "calibration", "decision_curves")),
)
_COMPARISONS = (
    *("performance", "term_dots", "shared_marker_curves", "target_diseases", "target_disease_links", "disease_map"),
    *(f"{view}_{item}" for view in ("shared", "upset") for item in ("features", "targets", "terms")),
    *("mirna_diseases", "shared_markers"),
)
_STEPS = sorted(path.stem for path in PACKAGE.glob("workflow/steps/[a-z]*.py"))


@dataclass(frozen=True)
class FolderLayout:
    results: tuple[str, ...]
    """The files that people open. Each is recorded with its checksum."""
    workings: tuple[str, ...]
    """Patterns of intermediate files, logs and timings."""

    @cached_property
    def _results(self) -> frozenset[str]:
        return frozenset(self.results)

    def is_result(self, name: str) -> bool:
        return name in self._results

    def results_in(self, folder: Path) -> list[str]:
        return [name for name in self.results if (folder / name).is_symlink() or (folder / name).exists()]

    def workings_in(self, folder: Path) -> Iterator[Path]:
        return (path for pattern in self.workings for path in folder.glob(pattern) if not path.is_dir())


COHORT_LAYOUT = FolderLayout(
    (
        *("report.html", "provenance.json", *MODEL_FILES),
        *("subtypes/summary.json", "subtypes/statistics.parquet", "subtypes/contributions.parquet"),
        *(f"{table}.tsv" for table in _TABLES),
        *(f"figures/{figure}.{suffix}" for figure in _FIGURES for suffix in ("svg", "tsv")),
        *(f"simulated/{name}" for name in simulated_files(Simulation(features=dict.fromkeys(KINDS, 1)))),
    ),
    (
        "work/**/*",
        *(f"data/layers/*/{name}" for name in ("matrix.arrow", "read.json", "features.parquet", "filter.parquet")),
        "data/layers/*/zscore.parquet",
        *(pattern for step in _STEPS for pattern in (f"logs/{step}.log", f"logs/{step}/*.log")),
        *(pattern for step in _STEPS for pattern in (f"benchmarks/{step}.tsv", f"benchmarks/{step}/*.tsv")),
    ),
)
INDEX_LAYOUT = FolderLayout(
    ("index.html", *(f"{COMPARISON}/{name}.{suffix}" for name in _COMPARISONS for suffix in ("svg", "tsv"))),
    ("_logs/index.log", "_logs/index.benchmark.tsv"),
)


def tables_of_subtypes(cohort: CohortConfig) -> list[str]:
    tables = [*SUBTYPE_TABLES, *MUTATION_TABLES] if cohort.mutation_filters else SUBTYPE_TABLES
    tables = [*tables, *_SUBTYPES_BY_STUDY] if cohort.every_study else tables
    return [*tables, *ABLATION_TABLES] if cohort.subtypes.ablation else tables


def tables_of_panels(cohort: CohortConfig) -> list[str]:
    if not cohort.panels.enabled:
        return []
    tables = [*PANEL_TABLES, *_PANELS_BY_STUDY] if cohort.every_study else PANEL_TABLES
    return [*tables, "panels/grid"] if cohort.panels.grid else tables


def _tables_of_studies(cohort: CohortConfig) -> list[str]:
    if cohort.clinical is None:
        tables = [*_OF_BATCHES, *_OF_POOLING]
    else:
        tables = _OF_BATCHES if cohort.clinical.correct_for else []
    return [*tables, *_OF_VALIDATION] if cohort.validation else tables


def name_in_report(table: str) -> str:
    """Names that two folders have keep their folder."""
    return table.replace("/", "_") if table in (*_OF_POOLING, *_OF_VALIDATION) else Path(table).name


def tables_of_report(cohort: CohortConfig) -> list[str]:
    tables = [*DATA_TABLES, *tables_of_subtypes(cohort), *tables_of_panels(cohort), "biology/enrichment"]
    tables += _tables_of_studies(cohort)
    if cohort.panels.enabled:
        tables += [*MIRNA_TABLES, "panels/subgroups", "panels/votes", *["panels/predictions"] * cohort.report.patients]
    return tables


def switched_off(cohort: CohortConfig) -> set[str]:
    """The results that these settings do not ask for."""
    tables = [] if cohort.subtypes.ablation else list(_OF_ABLATION)
    tables += [] if cohort.mutation_filters else MUTATION_TABLES
    tables += [] if cohort.panels.enabled else _OF_PANELS
    tables += [] if cohort.panels.enabled and cohort.panels.grid else _OF_GRID
    tables += {*_OF_BATCHES, *_OF_POOLING, *_OF_VALIDATION}.difference(_tables_of_studies(cohort))
    tables += [] if cohort.every_study else _SUBTYPES_BY_STUDY
    tables += [] if cohort.every_study and cohort.panels.enabled else _PANELS_BY_STUDY
    return {f"{table}.tsv" for table in tables}
