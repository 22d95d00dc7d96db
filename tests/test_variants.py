"""Whole runs with the settings that the small cohort leaves off, and from a Xena mirror."""

import json

import numpy as np
import pandas as pd
import pytest

from omistrat.data.tables import read_tsv
from project import HOSTILE, SMALL, Project
from support import serving

pytestmark = pytest.mark.workflow


def test_grid_graph_and_ablation_beside_a_second_cohort(copy, tmp_path):
    small, hub = copy.config()["cohorts"]["small"], tmp_path / "hub"
    hub.mkdir()
    mirna = pd.read_csv(copy.folder / "mirna.tsv.gz", sep="\t", index_col=0)
    mirna.iloc[:, 20:].to_csv(copy.folder / "some_mirna.tsv", sep="\t")
    changes = {
        "min_layers": 1,
        "layers": small["layers"] | {"mirna": {"kind": "mirna", "path": "some_mirna.tsv"}},
        "subtypes": {"ablation": True, "graph": {"enabled": True, "steps": 5}, "vae": {"members": 2}},
        "panels": {
            "grid": True,
            "selection": {"method": "votes"},
            "voting": {"draws": 3},
            "elimination": {"splits": 1, "step": 0.3},
        },
        "jobs": {"grid": 1},
    }
    changes["panels"] |= {"compare": {HOSTILE: "planted_features.tsv"}, "horizons": [400]}
    changes["clinical"] = small["clinical"] | {"scores": ["stage"], "subgroups": ["plate"]}
    copy.set("cohorts.more", small | changes)
    other = Project(copy.folder, "more")
    with serving(hub) as address:
        copy.set("annotation.gene_sets.disease", f"{address}/sets.gmt")
        copy.run("--config", "only=more")
        assert "the download failed" in (other.results / "report.html").read_text()
        (hub / "sets.gmt").write_bytes((copy.folder / "gene_sets.gmt").read_bytes())
        assert "No results yet for small" in (copy.folder / "results/index.html").read_text()  # its gene sets changed
        copy.run()
        assert copy.planned() == set()
    assert "disease" in other.table("biology/enrichment")["library"].tolist()

    assert (
        other.table("data/patients")["in_subtypes"].all()
        and json.loads((other.results / "subtypes/summary.json").read_text())["k"] == 3
    )
    assert other.table("subtypes/ablation").set_index("method")["nmi_planted_subtype"]["VAE + graph"] > 0.8
    compared = other.table("panels/comparison").set_index("comparator")
    assert compared.index.tolist() == ["random panels", HOSTILE, "stage"] and compared["c_index"][HOSTILE] > 0.6
    assert "<img src=x" not in (other.results / "report.html").read_text()
    assert other.table("panels/subgroups")["variable"].unique().tolist() == ["plate", "discovered subtype"]
    grid = other.table("panels/grid")
    assert grid["grid"].value_counts().to_dict() == {"filter": 2 * 6 * 4, "voting": 2 * 2 * 4, "fusion": 4}
    assert (grid.query("layers == 'expression+mirna'")["c_index"] > 0.6).all()
    shared = read_tsv(copy.folder / "results/_comparison/shared_features.tsv").iloc[0]
    assert shared["cohorts"] == "more, small" and shared["shared"] >= 2 > shared["expected"] > 0

    copy.omistrat(
        "predict", other.results / "model", "--configfile", "config.yaml", "--cohort", "more", "--out", "calls.tsv"
    )
    assert (
        np.mean(read_tsv(copy.folder / "calls.tsv")["subtype"] == other.table("subtypes/assignments")["subtype"])
        >= 0.95
    )


def test_brca_comes_through_the_download_rule(real_data, tmp_path):
    def xena(dataset):
        return {"xena": {"hub": "tcga", "dataset": dataset}}

    layers = {"cnv": "Gistic2_CopyNumber_Gistic2_all_thresholded.by_genes", "protein": "RPPA"}
    cohort = {"layers": {kind: {"kind": kind} | xena(f"TCGA.BRCA.sampleMap/{name}") for kind, name in layers.items()}}
    cohort["clinical"], project = xena("survival/BRCA_survival.txt"), Project(tmp_path, "BRCA")
    with serving(real_data / "xena") as address:
        project.write_config(
            SMALL
            | {
                "hubs": {"tcga": f"{address}/tcga"},
                "cohorts": {"BRCA": cohort, "absent": cohort | {"clinical": xena("nothing")}},
            }
        )
        output = project.run(
            "results/BRCA/data/patients.tsv",
            "results/absent/data/samples.tsv",
            check=False,
        )
    assert "HTTP 404" in output and "save it, gzipped or not, as downloads/xena/tcga-" in output
    assert 700 < project.table("data/patients")["included"].sum() < 900
    inputs = [json.loads(path.read_text()) for path in tmp_path.glob("downloads/xena/**/*.json")]
    assert len(inputs) == 3 and all(
        file["address"].startswith(address) and len(file["sha256"]) == 64 for file in inputs
    )
    assert "download" not in project.planned("--config", "results=elsewhere", "only=BRCA")
