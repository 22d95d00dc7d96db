"""Whole downloads: a cBioPortal study in one line, and `omistrat init --from`."""

import tarfile

import numpy as np
import pytest
import yaml
from pandas.testing import assert_frame_equal

import downloads
import omistrat as om
from downloads import CALLS, COUNTS
from made_up import GENES, IDS, follow_up, log_values
from omistrat.commands import check, init
from omistrat.config.loading import load_config
from omistrat.errors import UserError
from project import SMALL, Project


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cohort_of(tmp_path, **keys):
    (tmp_path / "config.yaml").write_text(yaml.safe_dump({"cohorts": {"study": keys}}))
    return om.Cohort.from_config("config.yaml")


def drafted(tmp_path, source):
    init.main(tmp_path, source)
    check.main(tmp_path / "config.yaml", None)
    cohort = om.Cohort.from_config("config.yaml")
    np.testing.assert_allclose(cohort.outcome, follow_up()[["OS.time", "OS"]])
    return cohort


def test_a_cbioportal_study_in_one_line(tmp_path):
    cohort = cohort_of(tmp_path, cbioportal=str(downloads.cbioportal_study(tmp_path / "study")))
    assert list(cohort.layers) == ["cnv", "expression", "mutation"]
    assert list(cohort.covariates) == ["AGE_AT_DIAGNOSIS", "TUMOR_STAGE"]
    np.testing.assert_allclose(cohort.outcome, follow_up()[["OS.time", "OS"]])
    np.testing.assert_allclose(cohort.layers["expression"].to_frame(), log_values().T, atol=1e-5)
    expected = CALLS.T.astype(float)
    expected.iloc[:5], expected.iloc[5], expected.iloc[100:, 10:] = np.nan, 0, np.nan
    calls = cohort.layers["mutation"].to_frame()
    np.testing.assert_array_equal(calls[expected.columns], expected)
    np.testing.assert_allclose(
        calls["mutation burden"], np.log2(1 + expected[GENES[:10]].sum(axis=1, min_count=1)), 1e-6
    )

    (tmp_path / "study/data_gene_panel_ten.txt").unlink()
    downloads.pack(tmp_path / "study", tmp_path / "study.tar.gz")
    layers = {"cnv": None, "expression": {"path": "data_a_zscores.txt"}}
    packed = cohort_of(tmp_path, cbioportal="study.tar.gz", layers=layers, clinical={"covariates": []})
    assert list(packed.layers) == ["expression", "mutation"] and packed.covariates.empty
    assert_frame_equal(packed.layers["mutation"].to_frame(), calls[5:])
    np.testing.assert_allclose(packed.layers["expression"].to_frame(), log_values(1).T[5:] - 5, atol=1e-5)


def test_a_study_without_follow_up_gets_subtypes_alone(tmp_path):
    patients = downloads.cbioportal_study(tmp_path / "study") / "data_clinical_patient.txt"
    patients.write_text(patients.read_text().replace("OS_", "XX_"))
    assert not load_config({"cohorts": {"a": {"cbioportal": "study"}}}).cohorts["a"].panels.enabled
    assert not cohort_of(tmp_path, cbioportal="study").clinical.followed.any()


def test_an_archive_writes_nothing_outside_its_folder(tmp_path):
    (tmp_path / "file").write_text("text")
    with tarfile.open("study.tar.gz", "w:gz") as tar:
        tar.add("file", "../../../escaped")
    with pytest.raises(UserError, match="cannot be unpacked"):
        cohort_of(tmp_path, cbioportal="study.tar.gz")
    assert not list(tmp_path.rglob("escaped")) and not list(tmp_path.glob("downloads/unpacked/*"))


def test_init_from_a_cbioportal_archive(tmp_path):
    downloads.pack(downloads.cbioportal_study(tmp_path / "in/study"), tmp_path / "in/study.tar.gz")
    assert len(drafted(tmp_path, tmp_path / "in").layers) == 3


@pytest.mark.parametrize("sequencing", [False, True])
def test_init_from_geo(tmp_path, sequencing):
    cohort = drafted(tmp_path, downloads.geo_download(tmp_path / "in [1]", sequencing))
    assert cohort.layers["expression"].feature_table.column("gene").tolist() == list(GENES)
    assert list(cohort.covariates) == ["age"]


def test_init_from_loose_files_keeps_their_names_as_text(tmp_path):
    for patient, counts in COUNTS.items():
        downloads.write(tmp_path / f"in/{patient}.tsv", *counts.items(), ["__no_feature", 5])
    downloads.write(tmp_path / "in/a: b #1.tsv", follow_up().rename(columns={"age": "Age (years)"}))
    downloads.write(tmp_path / "in/odd\nresults: elsewhere.txt", "no table")
    assert drafted(tmp_path, tmp_path / "in").patients.equals(IDS)
    assert set(yaml.safe_load((tmp_path / "config.yaml").read_text())) == {"effort", "cohorts"}


@pytest.mark.workflow
def test_a_gdc_download_from_init_to_predictions(tmp_path):
    cohort = drafted(tmp_path, downloads.gdc_download(tmp_path / "in"))
    np.testing.assert_allclose(cohort.layers["expression"].to_frame(), np.log2(COUNTS / COUNTS.sum() * 1e6 + 1).T, 1e-5)
    np.testing.assert_array_equal(cohort.layers["mutation"].to_frame()[CALLS.index], CALLS.assign(P003=0).T)

    project = Project(tmp_path, "in")
    project.write_config(project.config() | SMALL | {"panels": {"enabled": False}})
    project.run()
    assert 'id="oncoprint"' in (project.results / "report.html").read_text()
    model = om.SubtypeModel(effort="quick", **SMALL["subtypes"]).fit(cohort)
    assert_frame_equal(project.table("subtypes/mutations"), model.mutations_, check_dtype=False)

    layers = project.config()["cohorts"]["in"]["layers"]
    project.omistrat(
        "predict", "results/in/model", "--layer", f"mutation={layers['mutation']['path']}", "--out", "a.tsv"
    )
    assert (tmp_path / "a.tsv").read_text().count("TCGA-ZZ") >= len(cohort) - 1
    assert not project.planned()
    first = next(tmp_path.glob(layers["expression"]["path"]))
    first.touch()
    assert not project.planned()
    first.write_text(first.read_text().replace("\t900\t", "\t901\t"))
    assert "read" in project.planned()
