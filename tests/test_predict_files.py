"""New files are read as the training layer was, on a scale that the user states, or not at all."""

import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from made_up import N, Study, follow_up, log_values
from omistrat.commands.main import main
from omistrat.data.tables import read_tsv
from project import SMALL, Project
from support import REFERENCE

pytestmark = pytest.mark.workflow

COUNTS = (2 ** (log_values() + 8) * np.random.default_rng(0).lognormal(0, 0.1, N)).round(2)
CPM = COUNTS / COUNTS.sum() * 1e6
CLINICAL = follow_up(T=np.resize(["T1", "T2", "T3"], N), stage=np.resize([1, 2, 3, 4], N))
COVARIATES = ["stage", "age", "T"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """On counts that, left to themselves, would pass for TPM."""
    study = Study(tmp_path_factory.mktemp("counts")).save("x.tsv", COUNTS).save("clinical.tsv", CLINICAL)
    project = Project(study.folder)
    project.write_config(SMALL | study.config({"scale": "counts"}, {"covariates": COVARIATES}))
    project.run(study.folder / "results/mine/model")
    return study.folder / "results/mine/model"


@pytest.fixture
def predict(trained, study, monkeypatch):
    monkeypatch.chdir(study.folder)

    def call(values, *options, model=trained, layer="x"):
        study.save("x.tsv", values)
        source = [] if "--configfile" in options else ["--layer", f"{layer}=x.tsv"]
        arguments = ["predict", str(model), *source, "--out", "calls.tsv", "--days", "500", *options]
        monkeypatch.setattr(sys, "argv", ["omistrat", *arguments])
        main()
        return read_tsv(study.folder / "calls.tsv").set_index("patient")

    return call


@pytest.fixture
def right(predict):
    return predict(np.log2(CPM + 1), "--scale", "x=log")


def test_the_training_file_is_read_as_in_training(predict, right):
    assert right["risk"].notna().all() and (right["note"] == "").all()
    assert_frame_equal(predict(COUNTS), right, atol=1e-4)


def test_neither_other_patients_nor_further_genes_change_a_result(predict, right):
    mixed = np.rint(COUNTS).assign(P000=COUNTS["P000"], P001=np.log(CPM["P001"] + 1))
    mixed.loc["SPIKE"] = 1e6
    calls = predict(mixed)
    assert_frame_equal(calls[:1].astype(right.dtypes), right[:1], atol=1e-4)
    assert_frame_equal(predict(COUNTS[["P000"]]), right[:1], atol=1e-4)
    assert np.isnan(calls.loc["P001", "risk"]) and "x not used: far outside" in calls.loc["P001", "note"]


def test_counts_of_some_genes_are_refused_and_their_cpm_are_not(predict, right):
    with pytest.raises(SystemExit, match=r"hold only \d+% .* library sizes are unknown"):
        predict(COUNTS[:120])
    with pytest.raises(SystemExit, match="'P001' are missing for many genes"):
        predict(COUNTS.assign(P001=COUNTS["P001"][:120]))
    rarest = COUNTS.mean(axis=1).nsmallest(5).index
    assert predict(COUNTS.drop(rarest))["confidence"].corr(right["confidence"]) > 0.9
    assert predict(CPM[:190], "--scale", "x=tpm")["risk"].notna().all()


@pytest.mark.parametrize("patients", [1, N])
@pytest.mark.parametrize(
    ("values", "wrongly", "scale"),
    [
        (np.log(CPM + 1), [], "ln"),
        (np.log(CPM + 1), ["--scale", "x=log"], "ln"),
        (np.log10(CPM + 1), ["--scale", "x=log"], "log10"),
        (np.log2(CPM + 1), [], "log"),
        (np.log2(CPM + 1), ["--scale", "x=tpm"], "log"),
        (CPM, [], "tpm"),
        (CPM, ["--scale", "x=log"], "tpm"),
    ],
)
def test_another_scale_is_refused_until_it_is_stated(predict, right, values, wrongly, scale, patients):
    with pytest.raises(SystemExit, match="scale"):
        predict(values.iloc[:, :patients], *wrongly)
    assert_frame_equal(predict(values.iloc[:, :patients], "--scale", f"x={scale}"), right[:patients], atol=1e-4)


def test_a_format_1_model_reads_files_as_it_was_trained(predict):
    table = pd.read_parquet(REFERENCE / "model_format_1/patients.parquet").query("table == 'expression'")
    logs, old = table.pivot(index="column", columns="patient", values="value"), REFERENCE / "model_format_1"
    calls = predict(logs, model=old, layer="expression")
    with pytest.raises(SystemExit, match=r"trained on 'log'.*--scale expression=SCALE"):
        predict(2**logs - 1, model=old, layer="expression")
    assert_frame_equal(
        predict(2**logs - 1, "--scale", "expression=tpm", model=old, layer="expression"), calls, atol=1e-4
    )


def test_averaged_covariates_are_said_for_each_patient_and_on_the_page(predict, study):
    clinical = CLINICAL.astype(object).assign(Redaction="")
    clinical.loc["P000", ["age", "stage"]], clinical.loc["P001", "T"], clinical.loc["P002", "T"] = "", "T3a", "t3"
    clinical.loc["P003", COVARIATES], clinical.loc["P004", "Redaction"] = "", "Redacted"
    study.save("clinical.tsv", clinical)
    Project(study.folder).write_config(study.config(clinical={"covariates": COVARIATES}))
    calls = predict(COUNTS, "--configfile", "config.yaml")
    assert calls["note"][:6].tolist() == [
        "stage missing, taken as average; age missing, taken as average",
        "T 'T3a' not seen in training, taken as average",
        "",
        "no clinical risk: no covariate is usable",
        "redacted (column 'Redaction')",
        "",
    ]
    page = (study.folder / "calls.validation.html").read_text()
    assert "Of the 118 patients scored" in page and "stage missing in 1" in page and "not seen in training in 1" in page


@pytest.mark.parametrize("out", ["map.tsv", "link.tsv", "x.tsv", "notes.tsv"])
def test_out_replaces_only_an_earlier_result(predict, study, out):
    COUNTS.index.to_frame().rename_axis("id").to_csv("map.tsv", sep="\t")
    (study.folder / "link.tsv").symlink_to("map.tsv")
    (study.folder / "notes.tsv").write_text("mine\n")
    before = study.save("x.tsv", COUNTS).folder.joinpath(out).read_bytes()
    with pytest.raises(SystemExit, match="would overwrite"):
        predict(COUNTS, "--probe-map", "x=map.tsv", "--out", out)
    assert (study.folder / out).read_bytes() == before
