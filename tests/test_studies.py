"""Pooling studies and validating in others, through Python."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics import normalized_mutual_info_score

import omistrat as om
from benchmarks.calibration import study_cohorts as drawn
from benchmarks.calibration.studies import QUICK, left_out_once, markers_chosen, pooled_subtypes_once
from benchmarks.calibration.study_cohorts import cohort_of, pooled
from omistrat.config.loading import load_config
from omistrat.subtypes.shared_axes import shared_axes
from omistrat.survival.cox import CoxRegression
from omistrat.survival.forest import SurvivalForest
from omistrat.survival.meta_analysis import random_effects
from omistrat.survival.metrics import harrell_c
from omistrat.survival.outcome import make_outcome, stratified
from omistrat.survival.significance import log_rank
from support import read_real, reference, reference_survival

SMALL = {"voting": {"trees": 20}, **QUICK}
STUDIES = drawn.drawn_studies(4, 1, features={"expression": 300})
FIRST, SECOND, THIRD, LAST = STUDIES.values()
THREE = dict(list(STUDIES.items())[:3])


@pytest.fixture(scope="module")
def training():
    return pooled(THREE, covariates=["age", "stage"])


@pytest.fixture(scope="module")
def model(training, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    om.Model(om.SubtypeModel(**QUICK).fit(training), om.PanelModel(**SMALL).fit(training)).save(folder)
    return om.Model.load(folder)


def test_random_effects_equal_metafor():
    for (_, rows), expected in zip(
        reference("meta_data").groupby("set"), reference("meta_summaries").to_dict("records"), strict=True
    ):
        found = random_effects(rows["estimate"].to_numpy(), rows["error"].to_numpy())._asdict()
        expected |= {} if len(rows) > 2 else dict.fromkeys(["new_study_low", "new_study_high"], np.nan)
        assert_allclose([found[name] for name in expected], list(expected.values()), atol=1e-4)


def test_stratified_models_equal_r():
    (X, y), expected = reference_survival(), reference("stratified")
    y = stratified(y, np.digitize(X[:, 0], [-0.5, 0.5]))
    fit = CoxRegression().fit(X[:, 1:3], y)
    assert_allclose([fit.coef_, fit.standard_errors()], expected[["cox", "cox_se"]].T, rtol=1e-6)
    assert log_rank(y, np.digitize(X[:, 2], [-0.5, 0.5])).statistic == pytest.approx(expected["logrank"][0])


def test_a_forest_learns_nothing_from_a_study_s_own_survival():
    rng, study = np.random.default_rng(0), np.arange(300) % 2
    y, X = make_outcome(rng.exponential(1 + 9 * study), np.ones(300)), np.column_stack([study, rng.normal(size=300)])
    naive, aware = (SurvivalForest(50).fit(X, outcome).predict(X) for outcome in (y, stratified(y, study)))
    assert abs(np.corrcoef(aware, study)[0, 1]) < 0.3 < 0.9 < abs(np.corrcoef(naive, study)[0, 1])


@settings(max_examples=6)
@given(st.floats(0.2, 3), st.floats(-3, 3), st.randoms())
def test_pooling_ignores_a_platform_s_units_and_order(gain, shift, random):
    values = SECOND[0].iloc[:30, :40].loc[:, lambda table: table.std() > 0.1] + 1
    other = (values * gain + shift).sample(frac=1, random_state=random.randrange(99)).iloc[:, ::-1]
    first, second = (
        om.Cohort.pool({"a": cohort_of(FIRST[0].iloc[:30, :40]), "b": cohort_of(table)}).layers["rna"].to_frame()
        for table in (values, other)
    )
    pd.testing.assert_frame_equal(first, second, atol=1e-3)


@given(st.integers(1, 40), st.lists(st.integers(3, 30), min_size=2, max_size=5))
def test_shared_axes_are_those_of_the_covariance_between_studies(rank, sizes):
    study = np.repeat(np.arange(len(sizes)), sizes)
    values = np.random.default_rng(rank).normal(size=(len(study), rank))
    boosted = values / np.sqrt(1 - np.array(sizes)[study, None] / len(study))
    between, (found, weights) = boosted @ boosted.T * (study[:, None] != study), shared_axes(values, study, 64)
    assert_allclose(between @ weights, found, atol=1e-8)
    assert np.square(found[:, 0]).sum() == pytest.approx(np.linalg.eigvalsh(between)[-1])


def test_probes_are_matched_by_gene_and_missing_genes_stay():
    values = SECOND[0]
    probes = pd.concat(
        [values.add_prefix("p_"), values.iloc[::-1].set_axis(values.index).add_prefix("weak_") / 10], axis=1
    )
    genes = pd.DataFrame({"gene": [*values.columns.str.lower()] * 2}, probes.columns)
    array = om.Cohort({"array": om.Layer(probes, "expression", "log", genes)}, SECOND[1])
    cohort = om.Cohort.pool({"a": cohort_of(*FIRST), "b": array})
    pd.testing.assert_frame_equal(
        cohort.layers["rna"].to_frame().rename(columns=str.upper),
        pooled({"a": FIRST, "b": SECOND}).layers["rna"].to_frame(),
    )
    assert len(cohort.layers["rna"].features) == len(
        {name for table in (FIRST[0], values) for name in table.loc[:, table.std() > 0]}
    )
    with pytest.raises(om.UserError, match=r"shares 0 features.*probe_map"):
        om.Cohort.pool({"a": cohort_of(*FIRST), "b": cohort_of(probes, SECOND[1])})


def test_a_marker_that_one_study_lacks_is_found():
    studies = {
        name: [values.assign(KEY=8 - np.log(clinical["OS.time"]) / 2 + values.iloc[:, 9] / 2), clinical]
        for name, (values, clinical) in THREE.items()
    }
    assert "KEY" in om.PanelModel(**SMALL).fit(pooled(studies | {"study4": LAST})).panel_["feature"].tolist()


def test_layers_and_covariates_may_differ_and_ids_may_clash():
    numbered = [
        [table.reset_index(drop=True).rename(index="P{}".format) for table in study] for study in THREE.values()
    ]
    studies = {f"s{slot}": cohort_of(*tables, covariates=["age"] * slot) for slot, tables in enumerate(numbered[:2])}
    values, clinical = numbered[2]
    calls = om.Layer((values > values.quantile(0.8)).astype(int), "mutation")
    studies["s2"] = om.Cohort({"rna": om.Layer(values, "expression"), "snv": calls}, clinical, covariates=["age"])
    result = om.evaluate(om.PanelModel(**SMALL), om.Cohort.pool(studies))
    assert len(result.predictions.query("model == 'panel'").drop_duplicates(["study", "patient"])) == 300
    assert set(result.predictions["patient"]) == set(values.index)
    scores = result.studies.pivot(index="study", columns="model", values="c_index")
    assert scores["clinical"].isna().tolist() == [False, True, False, False] and (scores["panel"] > 0.6).all()


@pytest.mark.parametrize(
    ("one", "other"),
    [([0, 1], [1, 2]), (["pos", "neg"], ["yes", "no"]), ([0, 1], ["a", "b"]), ([50, 70], [18_000, 25_000])],
)
def test_covariates_in_two_codings_are_refused(one, other):
    studies = {"a": [FIRST[0], FIRST[1].assign(x=one * 50)], "b": [SECOND[0], SECOND[1].assign(x=other * 50)]}
    with pytest.raises(om.UserError, match=r"'x' holds .* in study 'a' .* coded differently"):
        pooled(studies, covariates=["x"])


def test_a_tumour_in_two_studies_is_kept_once_with_its_follow_up():
    again = FIRST[0][:3].add_suffix("-again", axis=0) * 1.1 + np.random.default_rng(0).normal(
        0, 0.2, (3, FIRST[0].shape[1])
    )
    values = pd.concat([FIRST[0][50:], again])
    clinical = pd.concat([FIRST[1], FIRST[1][:3].add_suffix("-again", axis=0)])
    clinical.loc[FIRST[0].index[0], "OS.time"] = np.nan
    cohort = pooled({"a": [FIRST[0][:50], clinical[:50]], "b": [values, clinical[50:]]})
    assert sorted(cohort.left_out.index) == [FIRST[0].index[0], *again.index[1:]] and len(cohort) == 100
    assert cohort.left_out.str.contains("same tumour").all()


def test_a_left_out_study_has_no_say_in_its_model(training):
    values, clinical = THIRD
    changed = [values.iloc[:, ::2] ** 2 / 10, clinical.assign(OS=1 - clinical["OS"], age=clinical["age"] + 9)]
    results = [
        om.evaluate(om.PanelModel(**SMALL), cohort)
        for cohort in (training, pooled(THREE | {"study3": changed}, covariates=["age", "stage"]))
    ]
    pd.testing.assert_frame_equal(*(result.fold_panels.query("fold == 3").reset_index(drop=True) for result in results))
    rows = results[0].predictions.query("model == 'panel' and study == 'study3'")
    listed = results[0].studies.query("model == 'panel' and study == 'study3'").iloc[0]
    assert listed["c_index"] == pytest.approx(harrell_c(cohort_of(*THIRD).clinical.y(), rows["risk"]), abs=1e-6)
    assert listed[["patients", "events"]].tolist() == [100, clinical["OS"].sum()]


def test_shuffled_outcomes_score_as_chance_though_the_studies_differ_in_survival():
    runs = pd.DataFrame(left_out_once((5, True), run) for run in range(3))
    assert abs(runs["mean"].mean() - 0.5) < 0.03 and (runs["ci_low"] < 0.5).all()


def test_a_gene_that_holds_in_one_study_alone_is_passed_over():
    chosen = markers_chosen(None, 1)
    assert "LOCAL" not in chosen and len({"HOLDS1", "HOLDS2", "HOLDS3"} & chosen) >= 2


@pytest.mark.parametrize("case", ["four like studies", "one study has one subtype"])
def test_subtypes_are_not_the_studies_and_an_odd_study_is_named(case):
    found = pooled_subtypes_once(case, 0)
    assert found["ari"] > 0.95
    assert (found["nmi"] < 0.05 and all(found["in_last"])) if case == "four like studies" else not any(found["in_last"])


def test_validation_says_yes_to_a_like_study_and_no_to_noise_and_to_another_disease(model, training):
    noise = LAST[0].apply(np.random.default_rng(0).permutation).add_suffix("-noise", axis=0)
    studies = {
        "like": cohort_of(*LAST, covariates=["age"]),
        "noise": cohort_of(noise, LAST[1].set_axis(noise.index)),
        "other": cohort_of(*drawn.drawn_studies(1, 2, features={"expression": 300})["study1"]),
        "sparse": cohort_of(LAST[0].iloc[:, :25].add_suffix("-few", axis=0)),
        "known": cohort_of(*FIRST),
    }
    result = om.validate(model, studies, training)
    replicates = result.replication.groupby("study")["replicates"].mean().to_dict()
    assert replicates == {"like": 1, "noise": 0, "other": 0, "sparse": 0}
    scores = result.studies.query("model == 'panel'").set_index("study")
    assert scores["ci_low"]["like"] > 0.6 and scores["ci_low"]["noise"] < 0.5
    assert result.overview.set_index("study")["copies"].to_dict() == dict.fromkeys(studies, 0) | {"known": 100}
    assert result.coverage.query("study == 'sparse'")["coverage"].max() < 0.5
    assert result.predictions.groupby("study").size().eq(100).all()
    own = result.predictions.query("study == 'like'")
    assert_allclose(own["risk"], model.predict(cohort_of(*LAST))["risk"], atol=1e-5)


def test_a_pooled_model_needs_a_cohort_and_says_that_it_scales_it(model, training):
    with pytest.raises(om.UserError, match=r"pooled studies.*20 patients.*same platform"):
        model.predict({"rna": LAST[0][:1]})
    assert "z-scored within" in model.predict({"rna": LAST[0]}).readings["rna"]
    three = training.patients[:3]
    assert_allclose(model.predict(training[three])["risk"], model.predict({"rna": FIRST[0]})["risk"][three], atol=1e-4)


def test_matching_restricts_training_to_what_validation_measures():
    few = {"few": cohort_of(LAST[0].iloc[:, :60], LAST[1])}
    cohort = cohort_of(*FIRST).measured_in(few)
    fitted = om.Model(panel=om.PanelModel(**SMALL).fit(cohort))
    assert om.validate(fitted, few, cohort).coverage["coverage"].min() > 0.9


ONE = {"layers": {"rna": {"kind": "expression", "path": "x"}}, "clinical": "c"}


@pytest.mark.parametrize(
    ("cohort", "message"),
    [
        ({"studies": {"a": ONE}}, "two or more"),
        ({"studies": {"a": ONE, "b": ONE}} | ONE, "cannot stand beside `studies`"),
        ({"studies": {"a": ONE, "all": ONE}}, "summary of the studies"),
        ({"studies": {"a": ONE, "b": ONE}, "validation": {"a": ONE}}, "Rename one"),
        (
            {"studies": {"a": ONE, "b": ONE | {"clinicl": "c"}}},
            "studies.b.clinicl: unknown key. Did you mean 'clinical'",
        ),
        (ONE | {"match_validation_features": True}, "needs a study under `validation`"),
    ],
)
def test_mistakes_in_the_config_are_explained(cohort, message):
    with pytest.raises(om.UserError, match=message):
        load_config({"cohorts": {"mine": cohort}})


def test_real_ovarian_studies_share_their_subtypes_and_some_tumours(real_data):
    studies = {folder.name: read_real(folder, ["expression"]) for folder in (real_data / "studies/ovarian").iterdir()}
    cohort = om.Cohort.pool({name: study for name, (study, _) in sorted(studies.items())})
    assert 20 <= cohort.left_out.index.str.startswith("GSE32062").sum() <= len(cohort.left_out) <= 28
    calls = om.SubtypeModel(**QUICK).fit(cohort).assignments_
    published = pd.concat(clinical["subtype"] for _, clinical in studies.values())[calls.index]
    assert normalized_mutual_info_score(calls["study"], calls["subtype"]) < 0.05
    assert normalized_mutual_info_score(published, calls["subtype"]) > 0.4
