"""Which files a cohort gives its rules. Most methods are Snakemake input functions."""

import os
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import Any

from omistrat.catalog.kinds import holds_mirnas
from omistrat.config.annotation import SIMULATED, Resource, resources_for
from omistrat.config.cohorts import CohortConfig
from omistrat.config.files import Source
from omistrat.config.locations import (
    cohort_files,
    download_settings,
    files_with_studies,
    hub_folder,
    side_files,
    source_file,
)
from omistrat.config.run import Config
from omistrat.workflow import layout
from omistrat.workflow.paths import Paths
from omistrat.workflow.plan import Wildcards

Files = dict[str, str]
LayerPattern = str | Callable[[Wildcards, str], str]


def batches(cohort: CohortConfig, job: str) -> int:
    return min(cohort.jobs.train_vae, cohort.subtypes.vae.groups) if job == "train_vae" else getattr(cohort.jobs, job)


class RuleInputs:
    def __init__(self, config: Config, paths: Paths) -> None:
        self._config, self._paths = config, paths
        self._annotation = {name: resources_for(cohort, config.annotation) for name, cohort in config.cohorts.items()}

    def _cohort(self, wildcards: Wildcards) -> CohortConfig:
        return self._config.cohorts[wildcards.cohort]

    def per_layer(self, **patterns: LayerPattern) -> Callable[[Wildcards], Files]:
        """Inputs that reach the step as a dict by layer."""

        def files(wildcards: Wildcards) -> Files:
            found = {}
            for key, pattern in patterns.items():
                for layer in self._cohort(wildcards).kinds:
                    path = pattern(wildcards, layer) if callable(pattern) else pattern.format(**wildcards, layer=layer)
                    found[f"{key}:{layer}"] = path
            return found

        return files

    def per_batch(self, job: str, pattern: str) -> Callable[[Wildcards], list[str]]:
        return lambda wildcards: [
            pattern.format(cohort=wildcards.cohort, batch=batch)
            for batch in range(batches(self._cohort(wildcards), job))
        ]

    def ballots_of_panel(self, wildcards: Wildcards) -> list[str]:
        by_votes = self._cohort(wildcards).panels.selection.method == "votes"
        return self.per_batch("vote", self._paths.ballots)(wildcards) if by_votes else []

    def fold_results(self, wildcards: Wildcards) -> dict[str, list[str]]:
        pattern = f"{self._paths.cohort}/work/panel/{{batch}}"
        return {
            f"results:{part}": self.per_batch("panel", f"{pattern}.{part}.parquet")(wildcards)
            for part in layout.FOLD_RESULTS
        }

    def signatures(self, wildcards: Wildcards) -> Files:
        panels = self._cohort(wildcards).panels
        return {f"signatures:{name}": _local(path) for name, path in panels.compare.items() if panels.enabled}

    def if_panels(self, **patterns: str) -> Callable[[Wildcards], Files]:
        def files(wildcards: Wildcards) -> Files:
            enabled = self._cohort(wildcards).panels.enabled
            return {key: pattern.format(**wildcards) for key, pattern in patterns.items()} if enabled else {}

        return files

    def of_layer(self, **roles: str) -> Callable[[Wildcards], Files]:
        """The layer's own files, each under a key of the rule's choice."""

        def files(wildcards: Wildcards) -> Files:
            found = cohort_files(self._config, wildcards.cohort)
            named = {key: f"{role}:{wildcards.layer}" for key, role in roles.items()}
            return {key: found[name] for key, name in named.items() if name in found}

        return files

    def to_match(self, wildcards: Wildcards) -> Files:
        files = cohort_files(self._config, wildcards.cohort)
        unneeded = ("probe_map:", "keep_features:", "drop_features:")
        return {f"files:{role}": path for role, path in files.items() if not role.startswith(unneeded)}

    def to_read(self, wildcards: Wildcards) -> Files:
        """The layer's files. Only segments need their probe map to be read."""
        files = cohort_files(self._config, wildcards.cohort)
        may_be_segments = self._cohort(wildcards).layers[wildcards.layer].kind in ("cnv", "other")
        unneeded = ("clinical", "samples:") if may_be_segments else ("clinical", "samples:", "probe_map:")
        own = (role for role in files if role.split(":")[1:2] == [wildcards.layer] and not role.startswith(unneeded))
        return {f"files:{role}": files[role] for role in own}

    def study_files(self, wildcards: Wildcards) -> Files:
        files = cohort_files(self._config, wildcards.cohort, wildcards.study)
        return {f"files:{role}": path for role, path in files.items()}

    @staticmethod
    def study_settings(cohort: CohortConfig, wildcards: Wildcards) -> dict[str, Any]:
        study = cohort.every_study[wildcards.study]
        readings = {name: study.reading(name) for name in study.kinds}
        return {"readings": readings, "matching": study.matching, "is_validation": wildcards.study in cohort.validation}

    def _studies(self, wildcards: Wildcards, key: str) -> Files:
        names = getattr(self._cohort(wildcards), key)
        return {f"{key}:{name}": self._paths.study.format(cohort=wildcards.cohort, study=name) for name in names}

    def pooled_studies(self, wildcards: Wildcards) -> Files:
        return self._studies(wildcards, "studies")

    def validation_studies(self, wildcards: Wildcards) -> Files:
        return self._studies(wildcards, "validation")

    def studies_to_match(self, wildcards: Wildcards) -> Files:
        """The only way in which validation reaches a job that trains."""
        return self.validation_studies(wildcards) if self._cohort(wildcards).match_validation_features else {}

    def validated(self, *tables: str) -> Callable[[Wildcards], Files]:
        return lambda wildcards: {
            f"validated:{table}": self._paths.validated(table).format(**wildcards)
            for table in tables
            if self._cohort(wildcards).validation
        }

    def names(self, wildcards: Wildcards, layer: str) -> str:
        """The layer's table of features, with miRBase's names where it has them."""
        is_mirna = holds_mirnas(self._cohort(wildcards).kinds[layer])
        renamed = is_mirna and "mirna_names" in self._annotation[wildcards.cohort]
        return (self._paths.names if renamed else self._paths.features).format(cohort=wildcards.cohort, layer=layer)

    def vae_spaces(self, wildcards: Wildcards) -> Files:
        spaces = self.per_layer(spaces=self._paths.space)(Wildcards(cohort=wildcards.cohort))
        if self._cohort(wildcards).subtypes.graph.enabled:
            spaces["spaces:(graph)"] = self._paths.graph_space.format(**wildcards)
        return spaces

    def graph_edges(self, wildcards: Wildcards) -> Files:
        edges = self._cohort(wildcards).subtypes.graph.edges
        return {} if edges == "correlation" else {"edges": _local(edges)}

    def given_folds(self, wildcards: Wildcards) -> Files:
        folds = self._cohort(wildcards).folds
        return {"given": _local(folds)} if folds else {}

    def model_parts(self, wildcards: Wildcards) -> Files:
        cohort, parts = self._cohort(wildcards), {}
        if cohort.subtypes.graph.enabled:
            parts["graph_network"] = self._paths.graph_network.format(**wildcards)
        if cohort.panels.enabled:
            parts["risk_models"] = self._paths.risk_models.format(**wildcards)
            parts["clinical"] = self._paths.linked_clinical.format(**wildcards)
            parts |= self.per_layer(fold_preprocessing=self._paths.fold_preprocessing)(wildcards)
        return parts

    def report_tables(self, wildcards: Wildcards) -> Files:
        tables = layout.tables_of_report(self._cohort(wildcards))
        return {
            f"tables:{layout.name_in_report(table)}": self._paths.in_results(wildcards.cohort, f"{table}.tsv")
            for table in tables
        }

    def of_selected(self, *names: str) -> list[str]:
        return [self._paths.in_results(cohort, name) for cohort in self._config.selected for name in names]

    def targets(self, tables_of: Callable[[CohortConfig], list[str]]) -> list[str]:
        return [
            self._paths.in_results(name, f"{table}.tsv")
            for name in self._config.selected
            for table in (*layout.DATA_TABLES, *tables_of(self._config.cohorts[name]))
        ]

    def annotation_files(self, cohort: str) -> Files:
        files = {}
        if self._config.cohorts[cohort].simulate:
            files = {key: source_file(self._config, cohort, Source(path=path)) for key, path in SIMULATED.items()}
        for key, source in self._annotation[cohort].items():
            files[key] = self._downloaded(key, source) if isinstance(source, Resource) else _local(source)
        return files

    def annotation(self, wildcards: Wildcards) -> Files:
        return {f"resources:{key}": path for key, path in self.annotation_files(wildcards.cohort).items()}

    def disease_library(self, cohort: str) -> str | None:
        return self.annotation_files(cohort).get("gene_sets.disease")

    def _downloaded(self, key: str, resource: Resource) -> str:
        return f"{self._paths.downloads}/annotation/{key}-{sha256(resource.addresses[0].encode()).hexdigest()[:8]}"

    def sources(self, wildcards: Wildcards) -> Files:
        """Every file that the cohort's results come from."""
        files = files_with_studies(self._config, wildcards.cohort)
        for path in self.given_folds(wildcards).values():
            files["folds"] = path
        files |= self.graph_edges(wildcards) | self.signatures(wildcards)
        files |= {f"annotation.{key}": path for key, path in self.annotation_files(wildcards.cohort).items()}
        return {f"sources:{role}": path for role, path in files.items()}

    def download_records(self, wildcards: Wildcards) -> dict[str, Path]:
        """Where each downloaded source's address and date are kept."""
        sources = self.sources(wildcards)
        downloaded = (role for role, path in sources.items() if Path(path).is_relative_to(self._paths.downloads))
        return {role.removeprefix("sources:"): side_files(sources[role])["record"] for role in downloaded}

    def xena_download(self, wildcards: Wildcards) -> dict[str, Any]:
        hubs = {hub_folder(self._config, hub): hub for hub in self._config.hubs}
        return download_settings(self._config, hubs.get(wildcards.hub, wildcards.hub), wildcards.dataset)

    def annotation_download(self, wildcards: Wildcards) -> dict[str, Any]:
        file = f"{self._paths.downloads}/annotation/{wildcards.resource}"
        key, resource = next(
            (key, source)
            for chosen in self._annotation.values()
            for key, source in chosen.items()
            if isinstance(source, Resource) and self._downloaded(key, source) == file
        )
        about = {"version": resource.version, "terms": resource.terms}
        settings = {"key": key, "addresses": resource.addresses, "about": about, "failures": f"{file}.failures"}
        return settings | side_files(file)

    def failed_tries(self, wildcards: Wildcards) -> int:
        """It changes with every failure, which makes the next run try the download again."""
        failures = Path(self.annotation_download(wildcards)["failures"])
        return failures.stat().st_size if failures.exists() else 0


def _local(path: str) -> str:
    return os.path.normpath(Path(path).expanduser())
