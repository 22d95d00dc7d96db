"""A report holds no identifier by any route, and says what it could not test."""

import base64
import gzip
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.calibration.flawed_cohorts import draw_clinical
from omistrat.errors import examples
from omistrat.report.privacy import remove_quoted_text
from project import SMALL, Project

pytestmark = pytest.mark.workflow
PATIENTS = [f"TCGA-AA-{7000 + index}" for index in range(60)]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Its genes are named SYMBOL_ENTREZ, its copy numbers have two carriers, and its last sample repeats its first."""
    project, rng = Project(tmp_path_factory.mktemp("identifiers"), "A"), np.random.default_rng(0)
    home = project.folder / "jane_doe"
    home.mkdir()
    rna = rng.normal(8, 1, (100, 60)) + np.outer(np.arange(100) < 30, 3 * (np.arange(60) % 2))
    rna[:, 44] = rna[:, 0]
    layers = {
        "rna": pd.DataFrame(rna, [f"GENE{row}_{1000 + row}" for row in range(100)]),
        "protein": pd.DataFrame(rng.normal(size=(40, 60)), [f"GENE{row}" for row in range(40)]),
        "cnv": pd.DataFrame(rng.permuted(np.tile([2, 2] + [0] * 58, (30, 1)), axis=1)).add_prefix("GENE", axis=0),
    }
    for name, values in layers.items():
        values.set_axis([f"{patient}-01A" for patient in PATIENTS], axis=1).to_csv(home / f"{name}.tsv", sep="\t")
    samples = [f"{patient}-01" for patient in PATIENTS]
    clinical = draw_clinical(rng, np.zeros(60)).assign(sample=samples, mrn=[f"MRN{7000 + row}" for row in range(60)])
    clinical.set_index("sample").to_csv(project.folder / "clinical.tsv", sep="\t")
    (project.folder / "sets.gmt").write_text("set\t-\t" + "\t".join(f"GENE{row}" for row in range(20)) + "\n")
    kinds = {"rna": "expression", "protein": "protein", "cnv": "cnv"}
    columns = {"covariates": ["age"], "subgroups": ["sample", "mrn"], "describe": ["mrn"], "batch": ["mrn"]}
    columns |= {"where": {"sample": samples[:45]}, "recode": {"mrn": {"MRN7001": "MRN7002"}}}
    cohort = {
        "layers": {name: {"kind": kind, "path": f"~/{name}.tsv"} for name, kind in kinds.items()},
        "clinical": {"path": str(project.folder / "clinical.tsv"), **columns},
    }
    project.write_config(SMALL | {"cohorts": {"A": cohort}, "annotation": {"gene_sets": {"mine": "sets.gmt"}}})
    cache = os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))
    project.environment = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": cache}
    project.run(env=project.environment)
    return project


def read_everything_in(page):
    """Return a page's text, its figures and its attached tables."""
    text = page.read_text()
    parts = [base64.b64decode(encoded) for encoded in re.findall(r"(?:H4sI|PD94)[\w+/]{20,}=*", text)]
    assert len(parts) > 30
    decoded = (gzip.decompress(part) if part.startswith(b"\x1f\x8b") else part for part in parts)
    return re.sub(r"[\w+/]{200,}", "", text) + b"".join(decoded).decode()


def test_no_identifier_or_directory_is_in_the_report(project):
    content = read_everything_in(project.results / "report.html")
    assert re.findall(r"AA-7\d{3}|MRN7\d{3}|jane_doe", content) == []
    assert str(project.folder) not in content


def test_a_layer_whose_names_match_no_gene_set_is_said_to_be_untested(project):
    page = (project.results / "report.html").read_text()
    pathways = re.search(r"(?s)<dt>Pathways</dt>.*?</dl>", page)[0]
    assert "Not tested in rna: no gene set holds 10 to 500 of its names" in pathways
    assert "None stands out" not in pathways
    assert "Layer “cnv” had no candidate for the panel." in page


def test_check_and_the_results_list_duplicate_samples(project):
    assert "'TCGA-AA-7000' and 'TCGA-AA-7044': " in project.omistrat("check", env=project.environment)
    assert project.table("panels/duplicate_samples")["patient"].tolist() == ["TCGA-AA-7044"]
    folds = project.table("panels/folds").set_index("patient")
    assert folds.loc["TCGA-AA-7000"].tolist() == folds.loc["TCGA-AA-7044"].tolist()


@given(st.lists(st.text("ab'\"\n ;", max_size=6).map("SECRET{}SECRET".format), min_size=1, max_size=3))
def test_a_quoted_value_is_removed_whatever_it_holds(values):
    sentence = pd.Series([f"the patient's value is {examples(values)} (clinical.where)"])
    assert remove_quoted_text(sentence).item() == "the patient's value is (not shown) (clinical.where)"
