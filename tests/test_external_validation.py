"""A saved model in another study, and in patients who are out of distribution."""

import json

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import omistrat as om
from benchmarks.calibration.flawed_cohorts import build_cohort, draw_clinical
from omistrat.report.study_findings import study_findings
from support import REFERENCE

SMALL = {"effort": "quick", "voting": {"trees": 20}, "progress": False}
LOADINGS = np.random.default_rng(0).normal(0, 0.6, 200)
OFFSETS = np.random.default_rng(1).normal(0, 1, 200)


def draw_study(seed, size=300, mean_risk=0.0, offsets=0.0, effect=0.8, edit=lambda clinical: clinical, **keys):
    """One population. `mean_risk` moves the case mix, and `offsets` the laboratory's value of each feature."""
    rng = np.random.default_rng(seed)
    risk, er, grade = rng.normal(mean_risk, 1, size), rng.integers(0, 2, size), rng.integers(1, 4, size)
    values = 9 + np.outer(risk, LOADINGS) + rng.normal(size=(size, 200)) + offsets
    clinical = draw_clinical(rng, effect * risk + 0.5 * grade - 0.5 * er).assign(er=er, grade=grade)
    clinical["OS.time"] = np.ceil(clinical["OS.time"] * np.exp(-effect * mean_risk))
    ids = [f"S{seed}_{index:04d}" for index in range(size)]
    return build_cohort(values, edit(clinical), ids, **{"covariates": ["age", "er", "grade"]} | keys)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    directory = tmp_path_factory.mktemp("model")
    om.Model(panel=om.PanelModel(**SMALL).fit(draw_study(1))).save(directory)
    return om.Model.load(directory)


def test_a_lower_risk_study_of_the_same_platform_keeps_its_case_mix(model):
    study = draw_study(2, mean_risk=-1)
    result, calls = om.validate(model, {"early": study}, horizons=[1500]), model.predict(study, days=[1500])
    assert not result.overview["standardised"].item()
    calibration = result.calibration.query("model == 'panel'")
    assert calibration["predicted"].mean() == pytest.approx(calls["survival_1500d"].mean(), abs=0.01)
    assert calibration["predicted"].mean() == pytest.approx(calibration["observed"].mean(), abs=0.07)
    assert (result.predictions["risk_group"] == "high").mean() < 0.15


@pytest.mark.parametrize(("offsets", "setting"), [(0.6 * OFFSETS, None), (-8, "auto"), (0, True)])
def test_after_z_scoring_only_discrimination_is_reported(model, offsets, setting):
    result = om.validate(model, {"other": draw_study(2, offsets=offsets)}, standardise=setting)
    assert result.overview["standardised"].item()
    assert [len(table) for table in (result.calibration, result.risk_groups, result.decision_curves)] == [0, 0, 0]
    assert result.predictions["risk_group"].isna().all()
    panel = result.performance.set_index("model").loc["panel"]
    assert panel["ci_low"] > 0.6
    assert np.isnan(panel["calibration_slope"])


def test_validation_scores_patients_who_are_out_of_distribution_and_counts_them(model):
    offsets = np.outer(np.arange(300) < 12, 2 * OFFSETS)
    result = om.validate(model, {"mixed": draw_study(2, offsets=offsets)})
    assert not result.overview["standardised"].item()
    assert 12 <= result.overview["out_of_distribution"].item() <= 15
    assert result.predictions["risk"].count() == 300


def describe_validation(result):
    tables = {f"validation_{name}": getattr(result, name) for name in ("performance", "within_batches")}
    findings = study_findings(tables | {"studies": result.studies}, {}, ["age", "er", "grade"])
    return findings[-1].headline, findings[-1].tone


@pytest.mark.parametrize("study_count", [1, 2])
def test_the_headline_follows_the_gain_over_the_covariates(model, study_count):
    def mirror_age(seed):
        """The panel predicts survival here, but only through the covariates."""
        study = draw_study(seed, 500, effect=0)
        prognosis = 0.5 * study.covariates["grade"] - 0.5 * study.covariates["er"] + 0.03 * study.covariates["age"]
        values = study.layers["rna"].usable_frame() + np.outer(1.5 * (prognosis - prognosis.mean()), LOADINGS)
        clinical = study.outcome.set_axis(["OS.time", "OS"], axis=1).join(study.covariates)
        return build_cohort(values.to_numpy(), clinical, list(study.patients), covariates=["age", "er", "grade"])

    harmful = om.validate(model, {f"s{seed}": mirror_age(seed) for seed in range(5, 5 + study_count)})
    assert harmful.performance.query("model == 'panel'")["predicts"].all()
    assert describe_validation(harmful)[1] == "null"
    useful = om.validate(model, {f"s{seed}": draw_study(seed) for seed in range(5, 5 + study_count)})
    scope = "s5" if study_count == 1 else "2 studies"
    assert describe_validation(useful)[0] == f"In external validation in {scope}, the panel adds to age, er and grade."


def test_a_patient_from_another_laboratory_gets_no_risk_from_the_omics(model, caplog):
    calls = model.predict(draw_study(2, 40, offsets=OFFSETS), days=[730])
    assert calls.filter(regex="^(risk|survival_730d)($|_group|_omics|_clinical\\+)").isna().all(axis=None)
    assert calls["risk_clinical"].count() == 40
    assert set(calls["note"]) == {"no risk: unlike the training cohort in rna"}
    assert "100% of these patients are unlike the training cohort" in caplog.text


def test_the_panel_s_markers_alone_are_enough_to_tell(model):
    markers = [model.inputs["rna"].features[column] for column in model.risk.models.panel.columns]
    for offsets, low, high in ((0, 0, 0.015), (3 * OFFSETS, 0.8, 1)):
        values = draw_study(2, 600, offsets=offsets).layers["rna"].usable_frame()[markers]
        assert low <= model.predict({"rna": values})["risk"].isna().mean() <= high


def test_at_most_one_in_a_hundred_patients_in_distribution_is_refused(model, caplog):
    study = draw_study(3, 2000)
    calls = model.predict(study)
    assert calls["risk"].isna().mean() <= 0.01
    assert not caplog.text
    assert_frame_equal(model.predict(study[study.patients[:1]]).calls, calls.calls[:1], atol=1e-6)


def rename_and_recode(clinical):
    er = clinical["er"].map({1: "Positive", 0: "Negative"})
    return clinical.assign(er=er).rename(columns={"er": "er_status", "grade": "tumor_grade"})


@pytest.mark.parametrize("listed", [["age"], ["tumor_grade", "er_status", "age"], ["grade", "age", "er"]])
def test_rename_and_recode_give_the_model_s_own_covariates(model, listed):
    keys = {"rename": {"er_status": "er", "tumor_grade": "grade"}, "recode": {"er": {"Positive": 1, "negative": 0}}}
    study = draw_study(2, 50, edit=rename_and_recode, covariates=listed, **keys)
    assert_frame_equal(model.predict(study).calls, model.predict(draw_study(2, 50)).calls)


@pytest.mark.parametrize(
    ("edit", "names", "message"),
    [
        (rename_and_recode, ["age", "er_status", "tumor_grade"], r"lack 'er', 'grade'.*`clinical.rename"),
        (
            lambda table: table.assign(er=table["er"] + 1),
            ["age", "er", "grade"],
            r"'er' holds 0 and 1.*clinical.recode",
        ),
        (lambda table: table.assign(er=table["er"].map({1: "pos", 0: "neg"})), ["er"], "'er' holds 0 and 1"),
        (lambda table: table.assign(age=table["age"] / 10), ["age"], "'age' holds numbers around"),
    ],
)
def test_covariates_under_other_names_or_codes_are_refused(model, edit, names, message):
    with pytest.raises(om.UserError, match=message):
        om.validate(model, {"other": draw_study(2, 50, edit=edit, covariates=names)})


@pytest.mark.parametrize(
    ("records", "is_kept"),
    [
        ({"OS.time": [2690, 408], "OS": [0, 1]}, True),
        ({"OS.time": [900, 900], "OS": [1, 1], "age": [45, 71]}, True),
        ({"OS.time": [900, 913], "OS": [1, 1], "age": [45, 46]}, False),
    ],
)
def test_similar_tumours_of_two_studies_are_one_only_if_their_records_agree(records, is_kept):
    rng, studies = np.random.default_rng(0), {}
    contaminant, axes = rng.normal(0, 0.8, 2000), rng.normal(0, 0.25, (10, 2000))
    for index, (name, size) in enumerate({"a": 77, "b": 50}.items()):
        values = 7 + rng.normal(size=(size, 10)) @ axes + rng.normal(0, 0.6, (size, 2000))
        values[0] += contaminant
        clinical = draw_clinical(rng, np.zeros(size)).assign(age=lambda table: table["age"].mask(table.index == 0, 60))
        clinical.loc[0, list(records)] = [cells[index] for cells in records.values()]
        studies[name] = build_cohort(values, clinical, [f"{name}{number:02d}" for number in range(size)])
    assert len(om.Cohort.pool(studies)) == 126 + is_kept


def test_the_duplicates_of_two_real_colorectal_series_are_found(real_data):
    studies, directory = {}, real_data / "designs/colorectal"
    for name in ("GSE14333", "GSE17536"):
        values, clinical = (
            pd.read_csv(directory / name / file, sep="\t", index_col=0)
            for file in ("expression.tsv.gz", "clinical.tsv")
        )
        layers = {"rna": om.Layer(values.T, "expression")}
        studies[name] = om.Cohort(layers, clinical, "RFS.time", "RFS", ["age", "sex", "stage"]), clinical
    expected = set(studies["GSE14333"][1]["same_as_GSE17536"].dropna())
    excluded = om.Cohort.pool({name: study for name, (study, _) in studies.items()}).left_out.index
    assert len(expected.symmetric_difference(excluded)) <= 3


def test_a_model_saved_in_format_2_still_gives_its_answers(tmp_path):
    directory = REFERENCE / "model_format_2"
    assert json.loads((directory / "model.json").read_text())["format_version"] == 2
    table = pd.read_parquet(directory / "patients.parquet")
    cohort = om.Cohort({"rna": om.Layer(table.filter(regex="^G"), "expression")}, table, covariates=["age", "stage"])
    om.Model.load(directory).save(tmp_path)
    for saved in (directory, tmp_path):
        calls = om.Model.load(saved).predict(cohort, days=[365]).calls
        assert_frame_equal(calls, pd.read_parquet(directory / "calls.parquet"), atol=1e-5)
