"""Pooled and validation studies, from `omistrat simulate` to the report."""

import contextlib

import pandas as pd
import pytest

import omistrat as om
from omistrat.panels.claims import GAIN
from project import SMALL, Project


def table(project, name):
    return pd.read_csv(project.results / f"{name}.tsv", sep="\t")


@pytest.fixture(scope="module")
def pooled(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("pooled"), "simulated")
    project.omistrat(
        "simulate", ".", "--studies", "3", "--validation", "1", "--patients", "70", "--features", "expression=400"
    )
    (project.folder.parent / "signature.tsv").write_text("feature\n" + "".join(f"GENE{row}\n" for row in range(1, 20)))
    project.write_config(project.config() | SMALL | {"jobs": {}})
    project.set("panels.compare", {"listed": str(project.folder.parent / "signature.tsv")})
    project.set("cohorts.simulated.studies.study1.clinical.correct_for", ["plate"])
    project.set("subtypes.vae", {"members": 10})
    project.run()
    return project


def test_every_study_is_scored_in_a_job_of_its_own(pooled):
    scores = table(pooled, "panels/studies")
    assert scores.query("model == 'panel'")["study"].tolist() == ["study1", "study2", "study3", "study4", "all"]
    assert scores.groupby("model")["c_index"].count()[["clinical+omics", "random panels", "listed"]].eq(5).all()
    assert len(list(pooled.results.glob("logs/panel/*.log"))) == 3
    assert table(pooled, "subtypes/replication").groupby("study")["replicates"].any().all()
    page = (pooled.results / "report.html").read_text()
    assert "z-scored by its own values" in page
    assert "::P0" not in page


def test_cross_validation_is_named_as_such_and_each_gain_has_one_interval(pooled):
    page = (pooled.results / "report.html").read_text()
    assert "This is leave-one-study-out cross-validation." in page
    assert "In external validation in study4, the panel" in page
    assert "did not train it" not in page
    summary, external = table(pooled, "panels/studies").query("study == 'all'"), table(pooled, "validation/performance")
    summary, external = (rows.set_index("model").loc["clinical+panel", GAIN] for rows in (summary, external))
    assert summary.tolist() == pytest.approx(external.tolist())
    assert table(pooled, "validation/calibration").empty


def test_a_validation_study_s_covariates_are_checked_before_training(pooled, tmp_path):
    project = pooled.copied_to(tmp_path / "copy")
    project.set("cohorts.simulated.validation.study4.clinical.rename", {"age": "age_at_diagnosis"})
    for output in (project.omistrat("check", check=False), project.run(check=False)):
        assert "study 'study4': The covariates lack 'age'" in output


def test_every_table_of_patients_names_their_study(pooled):
    tables = {
        path: pd.read_csv(path, sep="\t") for path in pooled.results.rglob("*.tsv") if "benchmarks" not in path.parts
    }
    by_patient = {path: rows for path, rows in tables.items() if "patient" in rows and len(rows)}
    assert len(by_patient) > 8
    for path, rows in by_patient.items():
        assert rows["study"].str.fullmatch(r"study\d").all() and rows["patient"].str.fullmatch(r"P\d+").all(), path


def test_python_and_predict_give_the_workflow_s_answers(pooled):
    with contextlib.chdir(pooled.folder):
        cohort, outside = (om.Cohort.from_config("config.yaml", study=study) for study in (None, "study4"))
    settings = pooled.config()["panels"]
    result = om.evaluate(om.PanelModel("quick", **settings), cohort)
    pd.testing.assert_frame_equal(result.predictions, table(pooled, "panels/predictions"), check_dtype=False, atol=1e-6)
    config = pooled.config()
    config["cohorts"] = config["cohorts"]["simulated"]["validation"]
    other = Project(pooled.folder / "other")
    other.write_config(config)
    printed = pooled.omistrat(
        "predict", pooled.results / "model", "--configfile", "other/config.yaml", "--out", "other/calls.tsv"
    )
    assert "cannot check" in printed and "z-scored within" in printed
    for calls in (
        pd.read_csv(other.folder / "calls.tsv", sep="\t"),
        om.Model.load(pooled.results / "model").predict(outside),
    ):
        assert calls["risk"].tolist() == pytest.approx(
            table(pooled, "validation/predictions")["risk"].tolist(), abs=1e-5
        )


def test_validation_reaches_training_only_when_features_are_matched(pooled, tmp_path):
    project = pooled.copied_to(tmp_path / "copy")
    assert "study4 measures" in project.omistrat("check")
    project.set("cohorts.simulated.match_validation_features", True)
    assert {"pool_simulated", "model"} <= project.planned()
    project.set("cohorts.simulated.match_validation_features", False)
    project.set("cohorts.simulated.validation", None)
    assert project.planned() == {"preflight", "replication", "studies", "provenance", "report", "index"}
