"""The files that pass between rules, as patterns with Snakemake's wildcards."""

import os
from collections.abc import Iterable

from omistrat.config.run import Config

STUDY_LAYERS, STUDY_SUMMARY = "layers", "read.json"  # within a study's folder, and within each of its layers


class Paths:
    def __init__(self, config: Config) -> None:
        self._results = config.results
        self.downloads = os.path.normpath(config.downloads)
        self.cohort = cohort = self.in_results("{cohort}")
        self.clinical = f"{cohort}/work/clinical.parquet"
        self.linked_clinical = f"{cohort}/work/linked_clinical.parquet"
        self.quality = f"{cohort}/work/quality.parquet"
        self.folds = f"{cohort}/work/folds.parquet"
        self.matrix = f"{cohort}/data/layers/{{layer}}/matrix.arrow"
        self.mask = f"{cohort}/data/layers/{{layer}}/filter.parquet"
        self.zscore = f"{cohort}/data/layers/{{layer}}/zscore.parquet"
        self.features = f"{cohort}/data/layers/{{layer}}/features.parquet"
        self.read = f"{cohort}/data/layers/{{layer}}/read.json"
        self.annotation = f"{cohort}/work/read/{{layer}}.parquet"
        self.names = f"{cohort}/work/names/{{layer}}.parquet"
        self.space = f"{cohort}/work/row_space/{{layer}}.safetensors"
        self.graph_space = f"{cohort}/work/graph/row_space.safetensors"
        self.graph_network = f"{cohort}/work/graph/network"
        self.members = f"{cohort}/work/train_vae/{{batch}}.safetensors"
        self.assignments = f"{cohort}/subtypes/assignments.tsv"
        self.ranking = f"{cohort}/subtypes/contributions.parquet"
        self.fold_preprocessing = f"{cohort}/work/fold_filter/{{layer}}.parquet"
        self.ballots = f"{cohort}/work/vote/{{batch}}.parquet"
        self.risk_models = f"{cohort}/work/final_panel/models"
        self.study = f"{cohort}/work/studies/{{study}}"

    def get_fold_results(self, part: str) -> str:
        """Of all repeats."""
        return f"{self.cohort}/work/extra_repeats/{part}.parquet"

    def validated(self, table: str) -> str:
        return f"{self.cohort}/work/validate/{table}.parquet"

    def layer_files(self, layers: Iterable[str]) -> dict[str, str]:
        """As the outputs of one job that stores all layers."""
        patterns = {"matrices": self.matrix, "summaries": self.read, "features": self.features}
        return {f"{key}:{layer}": path.replace("{layer}", layer) for key, path in patterns.items() for layer in layers}

    def in_results(self, *parts: str) -> str:
        """Without a leading `./`, which Snakemake warns of."""
        return os.path.normpath("/".join([self._results, *parts]))
