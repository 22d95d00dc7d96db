"""Where the annotation resources come from. Imports nothing heavy."""

from typing import NamedTuple

from omistrat.catalog.kinds import holds_mirnas
from omistrat.config.cohorts import CohortConfig
from omistrat.config.run import Annotation


class Resource(NamedTuple):
    addresses: tuple[str, ...]
    version: str
    terms: str


def _enrichr(name: str, terms: str) -> Resource:
    return Resource((f"https://maayanlab.cloud/Enrichr/geneSetLibrary?mode=text&libraryName={name}",), name, terms)


DOWNLOADS = {
    "gene_sets.go_bp": _enrichr("GO_Biological_Process_2023", "Gene Ontology, through Enrichr"),
    "gene_sets.kegg": _enrichr("KEGG_2021_Human", "KEGG, through Enrichr; commercial use is restricted"),
    "gene_sets.disease": _enrichr("DisGeNET", "DisGeNET, through Enrichr; commercial use is restricted"),
    "mirna_targets": Resource(
        (
            "https://awi.cuhk.edu.cn/miRTarBase/downloads/files/10.0/miRTarBase_SE_WR.csv",
            "https://awi.cuhk.edu.cn/~miRTarBase/miRTarBase_2025/cache/download/10.0/miRTarBase_SE_WR.csv",
        ),
        "miRTarBase 10, strong evidence",
        "academic use",
    ),
    "mirna_diseases": Resource(("https://www.cuilab.cn/static/hmdd3/data/alldata_v4.txt",), "HMDD 4", "academic use"),
    "mirna_names": Resource(
        ("https://www.mirbase.org/download/hsa.gff3", "https://www.mirbase.org/download/mature.fa"),
        "miRBase, current at the download date",
        "see miRBase",
    ),
}
SIMULATED = {
    "gene_sets.simulated": "gene_sets.gmt",
    "mirna_targets": "mirna_targets.tsv",
    "mirna_diseases": "mirna_diseases.tsv",
}


def resources_for(cohort: CohortConfig, annotation: Annotation) -> dict[str, str | Resource]:
    """A local path or a download for each resource, by its key under `annotation`."""
    from_tcga = any(study.tcga for study in (cohort, *cohort.studies.values()))
    wanted = from_tcga if annotation.download is None else annotation.download
    given = {f"gene_sets.{name}": place for name, place in annotation.gene_sets.items()}
    given |= annotation.model_dump(exclude={"download", "gene_sets"}, exclude_none=True)
    chosen: dict[str, str | Resource] = dict(DOWNLOADS) if wanted else {}
    for key, place in given.items():
        chosen[key] = Resource((place,), "", "") if place.startswith(("http://", "https://")) else place
    has_mirna = any(map(holds_mirnas, cohort.kinds.values()))
    return {key: source for key, source in chosen.items() if has_mirna or not key.startswith("mirna")}
