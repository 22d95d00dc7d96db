"""The config's keys for the run as a whole."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

from omistrat.config.cohorts import CohortConfig, StudySource
from omistrat.config.files import (
    FilePath,
    Name,
)
from omistrat.settings import Analysis, Section


class Annotation(Section):
    download: bool | None = None
    """Fetch the resources that are not given. Null: only for `tcga` cohorts."""
    gene_sets: dict[Name, FilePath] = {}
    """GMT files or addresses by library name. `go_bp`, `kegg` and `disease` replace the downloads of those names."""
    mirna_targets: FilePath | None = None
    """miRTarBase's table, or any with miRNA and target gene columns."""
    mirna_diseases: FilePath | None = None
    """HMDD's table, or any with miRNA and disease columns."""
    mirna_names: FilePath | None = None
    """miRBase's `hsa.gff3` or `mature.fa`, or a table of mature and precursor names."""


class Cluster(Section):
    account: str | None = None
    """The account or project that jobs are charged to. Null lets the scheduler choose."""
    partition: str | None = None
    """Partition or queue for CPU jobs. Null uses the cluster's default."""
    gpu_partition: str | None = "gpu"
    """SLURM partition for VAE training."""
    gpu_model: str | None = Field(None, pattern=r"^[A-Za-z0-9_.]+$")
    """The kind of card to ask for, by the scheduler's name for it, such as `A100`. Null takes any."""
    gpus: bool = True
    """False trains on CPUs, and asks for no GPU."""


class Run(Section):
    results: FilePath = "results"
    """Output folder."""
    downloads: FilePath = "downloads"
    """Where downloads are kept. Cohorts and result folders share it."""
    hubs: dict[Name, Annotated[str, Field(pattern="^https?://")]] = {}
    """Addresses of mirrors, or of further Xena hubs, by name."""
    cluster: Cluster = Cluster()
    """Used by the `slurm` and `katana` profiles."""
    annotation: Annotation = Annotation()
    cohorts: dict[Name, CohortConfig] = Field(min_length=1)
    """By a name of your choice."""
    only: Annotated[list[str], BeforeValidator(lambda v: v if isinstance(v, list) else re.split(" *, *", str(v)))] = []
    """Run only these cohorts."""


class Config(Analysis, Run):
    @property
    def selected(self) -> list[str]:
        return list(dict.fromkeys(self.only or self.cohorts))

    def source(self, cohort: str, study: str | None) -> StudySource:
        return self.cohorts[cohort].every_study[study] if study else self.cohorts[cohort]
