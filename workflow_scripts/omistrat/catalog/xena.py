"""UCSC Xena's addresses, and the data sets that stand for each TCGA cohort. Imports nothing heavy."""

from typing import Any
from urllib.parse import quote

PRIMARY_TUMOURS = ("01", "03")  # TCGA's sample types: solid, and of the blood
SAMPLE_TYPES = {"primary": "01", "recurrence": "02", "metastasis": "06"}
HUBS = {
    "tcga": ("https://tcga-xena-hub.s3.us-east-1.amazonaws.com", "https://tcga.xenahubs.net"),
    "gdc": ("https://gdc-hub.s3.us-east-1.amazonaws.com", "https://gdc.xenahubs.net"),
    "pancanatlas": ("https://tcga-pancan-atlas-hub.s3.us-east-1.amazonaws.com", "https://pancanatlas.xenahubs.net"),
}

TCGA_CODES = (
    *("ACC", "BLCA", "BRCA", "CESC", "CHOL", "COAD", "DLBC", "ESCA", "GBM", "HNSC", "KICH", "KIRC", "KIRP", "LAML"),
    *("LGG", "LIHC", "LUAD", "LUSC", "MESO", "OV", "PAAD", "PCPG", "PRAD", "READ", "SARC", "SKCM", "STAD", "TGCT"),
    *("THCA", "THYM", "UCEC", "UCS", "UVM"),
)
_MOSTLY_27K = {"OV", "GBM"}
_NO_MIRNA = {"GBM"}  # 13 samples
_CLINICAL_STAGE = {"CESC", "DLBC", "OV", "THYM", "UCEC", "UCS"}
_NO_STAGE = {"GBM", "LAML", "LGG", "PCPG", "PRAD", "SARC"}
_FEW_DEATHS = {"DLBC", "KICH", "PCPG", "PRAD", "TGCT", "THCA", "THYM"}  # under 20, so progression is the endpoint


def addresses(hub: str, dataset: str, mirror: str | None = None) -> list[str]:
    """In the order of Xena's own client: storage before host, compressed before plain."""
    bases = [mirror.rstrip("/")] if mirror else HUBS[hub]
    return [f"{base}/download/{quote(dataset, safe='')}{suffix}" for base in bases for suffix in (".gz", "")]


def tcga_mutations(code: str) -> dict[str, Any]:
    """The source of a `tcga` cohort's layer of mutations, where the config gives none."""
    return {"xena": {"hub": "gdc", "dataset": f"TCGA-{code}.somaticmutation_wxs.tsv"}}


def tcga_defaults(code: str) -> dict[str, Any]:
    """The cohort description that `tcga: CODE` stands for."""

    def xena(hub: str, dataset: str) -> dict[str, Any]:
        return {"xena": {"hub": hub, "dataset": dataset}}

    array = "27" if code in _MOSTLY_27K else "450"
    layers = {
        "expression": xena("gdc", f"TCGA-{code}.star_fpkm.tsv")
        | {"scale": "log", "probe_map": xena("gdc", "gencode.v36.annotation.gtf.gene.probemap")},
        "methylation": xena("gdc", f"TCGA-{code}.methylation{array}.tsv")
        | {"scale": "beta", "probe_map": xena("gdc", f"HM{array}.hg38.manifest.gencode.v36.probeMap")},
        "mirna": xena("gdc", f"TCGA-{code}.mirna.tsv") | {"scale": "log"},
        "cnv": xena("tcga", f"TCGA.{code}.sampleMap/Gistic2_CopyNumber_Gistic2_all_thresholded.by_genes"),
    }
    if code in _NO_MIRNA:
        del layers["mirna"]
    endpoint = "PFI" if code in _FEW_DEATHS else "OS"
    stage = (
        [] if code in _NO_STAGE else ["clinical_stage" if code in _CLINICAL_STAGE else "ajcc_pathologic_tumor_stage"]
    )
    return {
        "layers": {kind: layer | {"kind": kind} for kind, layer in layers.items()},
        "clinical": xena("pancanatlas", "Survival_SupplementalTable_S1_20171025_xena_sp")
        | {
            "where": {"cancer type abbreviation": code},
            "time": f"{endpoint}.time",
            "event": endpoint,
            "covariates": ["age_at_initial_pathologic_diagnosis", *stage],
            "describe": ["gender", "race", "histological_type"],
        },
        # Three in four of SKCM's patients gave only a metastasis.
        "sample_types": ["01", "06"] if code == "SKCM" else PRIMARY_TUMOURS,
        "min_layers": 2,
    }
