"""Cohorts from data frames, the fitted models' promises, and the examples in the docs."""

import doctest
import re

import anndata
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.metrics import adjusted_rand_score

import omistrat as om
from made_up import follow_up, log_values
from omistrat.commands.api_reference import PUBLIC
from omistrat.config import Simulation
from omistrat.data.simulate import SimulatedCohort
from omistrat.survival.boosting import CoxBoosting
from omistrat.survival.cox import CoxRegression
from omistrat.survival.elastic_net import CoxElasticNet
from omistrat.survival.forest import SurvivalForest
from project import ROOT
from support import survival_data

ESTIMATORS = [CoxRegression(), CoxElasticNet(penalty=0.01), CoxBoosting(), SurvivalForest(trees=20)]


@pytest.fixture(scope="module")
def example():
    """What the docstrings' examples take as given."""
    settings = Simulation(patients=120, features={"expression": 200}, subtypes=[5, 4, 3], separation=3, prognostic=3)
    simulated = SimulatedCohort(settings)
    rna, clinical = simulated.frame("expression"), simulated.clinical
    cohort = om.Cohort({"rna": om.Layer(rna, kind="expression")}, clinical, covariates=["age", "stage"])
    subtypes = om.SubtypeModel(effort="quick").fit(cohort)
    panel = om.PanelModel(effort="quick", selection={"max_size": 5}).fit(cohort)
    X, y = survival_data(200, 5, [1.5])
    fitted = {"cohort": cohort, "subtypes": subtypes, "panel": panel}
    return {"om": om, "pd": pd, "rna": rna, "clinical": clinical, "X": X, "y": y} | fitted


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)
def test_each_public_name_has_an_example_that_runs(public, example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config.yaml").write_text("cohorts: {demo: {simulate: {features: {expression: 100}}}}")
    tests = doctest.DocTestFinder().find(public, globs=example | {public.__name__: public})
    outcomes = [doctest.DocTestRunner().run(test) for test in tests]
    assert sum(outcome.attempted for outcome in outcomes) and not any(outcome.failed for outcome in outcomes)


def test_the_manual_s_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL):
        exec(code, names)
    assert names["subtypes"].k_ == 4 and len(names["evaluation"].performance) == 5
    called = names["calls"]["subtype"].dropna()
    planted = names["clinical"]["planted_subtype"].rename(lambda sample: sample[:12])
    assert len(names["calls"]) == 30 and len(called) >= 27 and adjusted_rand_score(called, planted[called.index]) > 0.9


def test_patients_are_matched_by_label_and_the_rest_are_accounted_for():
    values, clinical = log_values().T, follow_up()
    second = log_values(1).T.iloc[5:].sample(frac=1, random_state=0)
    layers = {"a": om.Layer(values[::-1], "expression"), "b": om.Layer(second, "protein")}
    cohort = om.Cohort(layers, clinical.sample(frac=1, random_state=1))
    assert cohort.left_out.index.tolist() == values.index[:5].tolist()
    np.testing.assert_allclose(cohort.layers["a"].to_frame(), values.loc[cohort.patients], rtol=1e-6)
    np.testing.assert_allclose(cohort.layers["b"].to_frame(), second.loc[cohort.patients], rtol=1e-6)
    assert cohort.outcome["time"].tolist() == clinical.loc[cohort.patients, "OS.time"].tolist()


def test_an_outcome_among_a_frame_s_columns_is_no_feature():
    values = log_values().T.assign(days=follow_up()["OS.time"])
    assert "days" not in om.Cohort({"a": om.Layer(values, "expression")}, follow_up()).layers["a"].features


def test_filters_follow_the_kind_and_not_the_name(example):
    renamed = om.Cohort({"methylation": om.Layer(example["rna"], "expression")}, example["clinical"])
    assert_frame_equal(om.SubtypeModel(effort="quick").fit(renamed).latent_, example["subtypes"].latent_)


def test_a_prediction_does_not_depend_on_the_order_of_features_or_on_other_patients(example):
    model, rna = om.Model(example["subtypes"], example["panel"]), example["rna"]
    together = model.predict({"rna": om.Layer(rna, "expression")}).calls
    few = model.predict({"rna": om.Layer(rna.iloc[:4, ::-1], "expression")}).calls
    assert_frame_equal(few, together.loc[few.index], atol=1e-5)


def test_a_patient_who_lacks_a_layer_gets_the_same_call_alone(example):
    rna = example["rna"]
    layers = {"a": om.Layer(rna.iloc[:, :100], "expression"), "b": om.Layer(rna.iloc[10:, 100:], "expression")}
    cohort = om.Cohort(layers, example["clinical"], min_layers=1)
    model, alone = om.SubtypeModel(effort="quick").fit(cohort), cohort[rna.index[:1]]
    assert_frame_equal(model.predict(alone), model.predict(cohort).loc[alone.patients], atol=1e-5)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: om.Layer(np.ones((3, 3)), "expression"), "frame"),
        (lambda: om.Layer(log_values().T, "expresion"), "expression"),
        (lambda: om.Cohort({"a": log_values().T}, follow_up()), "Layer"),
        (lambda: om.Cohort({"a": om.Layer(log_values().T, "expression")}, follow_up(), event="OSS"), "'OS'"),
        (lambda: om.SubtypeModel(maxk=3), "max_k"),
        (lambda: om.SubtypeModel().fit(log_values().T), "Cohort"),
        (lambda: om.Model(panel=om.PanelModel()), "fit"),
        (lambda: om.SubtypeModel().assignments_, "fit"),
        (lambda: om.Cohort({"a": om.Layer(log_values().T, "expression")}, follow_up())[:10], "by ID"),
        (lambda: om.evaluate(om.PanelModel(), None, folds=5), r"PanelModel\(folds=5"),
    ],
)
def test_mistakes_name_their_fix(mistake, message):
    with pytest.raises(om.UserError, match=f"(?i){message}"):
        mistake()


def test_an_h5ad_layer_equals_its_text_file(study):
    anndata.AnnData(log_values().T).write_h5ad(study.folder / "x.h5ad")
    assert_frame_equal(study.layer(path="x.h5ad"), study.layer())


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_estimators_refuse_reordered_columns_and_swapped_outcomes(estimator):
    X, y = survival_data(100, 4, [1])
    frame = pd.DataFrame(X, columns=list("abcd"))
    assert estimator.fit(frame, y).score(frame, y) > 0.65
    with pytest.raises(ValueError, match="same order"):
        estimator.predict(frame[list("dcba")])
    with pytest.raises(ValueError, match="make_outcome"):
        estimator.fit(frame, np.rec.fromarrays([y["time"], y["event"]], names=["time", "event"]))
