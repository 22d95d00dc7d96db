"""Batch correction: against sva, against planted batches, and without leaks."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import omistrat as om
from benchmarks.calibration.studies import QUICK, corrected_and_clean
from benchmarks.calibration.study_cohorts import cohort_of, with_batches
from omistrat.data.batch_shares import OUTCOME, tied_to
from omistrat.data.combat import fit_batch_effect, shows
from omistrat.data.preprocessing import Preprocessing
from omistrat.report.findings import correcting_line
from support import reference

SMALL = {"folds": 3, "repeats": 1, "voting": {"trees": 20}, **QUICK}
CLEAN, MOVED, CLINICAL = with_batches(1)


def test_combat_equals_sva():
    data = reference("combat_data")
    values = data.iloc[:, 1:].to_numpy(np.float32).T
    effect = fit_batch_effect(np.array_split(values, 3), data["batch"])
    assert_allclose(effect.removed(values, data).T, reference("combat_corrected"), atol=2e-3)


@given(st.lists(st.sampled_from(["a", "b", '["c', "=d", None]), min_size=12, max_size=30), st.integers(0, 99))
def test_a_correction_survives_storage_and_leaves_unknown_batches_alone(levels, seed):
    batch = pd.Series(["a", "a", "b", "b", *levels], name="plate", dtype=object)
    values = np.random.default_rng(seed).normal(size=(8, len(batch))).astype(np.float32)
    values[0, 5], values[1] = np.nan, 3
    effect = fit_batch_effect([values], batch)
    stored = Preprocessing.from_frame(Preprocessing(np.arange(8), *np.ones((2, 8)), 5, batches=[effect]).to_frame())
    corrected = stored.corrected(values, batch.to_frame())
    assert_allclose(corrected, effect.removed(values, batch.to_frame()), atol=1e-6)
    alone = ~(batch.map(batch.value_counts()) > 1).to_numpy()
    np.testing.assert_array_equal(corrected[:, alone], values[:, alone])
    assert np.isnan(corrected).sum() == 1


def test_a_batch_shows_in_means_or_in_spreads_and_not_by_chance():
    rng, batch = np.random.default_rng(0), pd.Series(["a", "b"] * 40)
    values, second = rng.normal(size=(100, 80)) + rng.normal(size=80), (batch == "b").to_numpy()
    assert not shows(values, batch)
    assert shows(values + np.outer(rng.normal(size=100), second), batch) and shows(values * (1 + second), batch)


@pytest.mark.parametrize("run", [3, 5])  # these have genes that vary between the batches alone
def test_planted_subtypes_come_back_from_under_a_batch(run):
    found = corrected_and_clean(1, run)
    assert found["corrected"] and found["nmi"] < 0.05 and found["lost"] < 0.05 and not found["tied"]


def test_an_uncorrected_batch_is_flagged_with_the_line_that_corrects_it():
    follows = om.SubtypeModel(**QUICK).fit(cohort_of(MOVED, CLINICAL, batch=["run"])).summary_["follows"]
    assert '`correct_for: ["run"]`' in correcting_line(follows, {"batch": ["run"], "correct_for": []})
    assert correcting_line(follows, {"batch": ["run"], "correct_for": ["run"]}) == ""


def test_held_out_patients_and_outcomes_have_no_say_in_a_correction():
    folds, model = pd.Series(np.arange(len(MOVED)) % 3 + 1, MOVED.index), om.PanelModel(**SMALL)
    changed = MOVED.copy()
    changed[(folds == 1) & (np.arange(len(MOVED)) % 2 == 0)] += 3
    first, second = (
        om.evaluate(model, cohort_of(values, CLINICAL, correct_for=["run"]), folds).predictions.set_index("patient")
        for values in (MOVED, changed)
    )
    untouched = folds.index[(folds == 1) & (np.arange(len(MOVED)) % 2 == 1)]
    assert_allclose(first["risk"][untouched], second["risk"][untouched], atol=1e-6)
    reversed_outcomes = CLINICAL.assign(**{"OS.time": CLINICAL["OS.time"].to_numpy()[::-1]})
    one, other = (
        model.fit(cohort_of(MOVED, clinical, correct_for=["run"])).predictor_.inputs["rna"].preprocessing.batches[0]
        for clinical in (CLINICAL, reversed_outcomes)
    )
    np.testing.assert_array_equal(one.shift, other.shift)


def test_a_saved_model_corrects_new_patients_as_its_tables_say(tmp_path):
    cohort = cohort_of(MOVED, CLINICAL, correct_for=["run"])
    panel = om.PanelModel(**SMALL).fit(cohort[cohort.patients[20:]])
    om.Model(panel=panel).save(tmp_path / "model")
    model, new = om.Model.load(tmp_path / "model"), cohort.patients[:20]
    batches = CLINICAL.loc[new, ["run"]].replace({"run": {"run 3": "run 0", "run 4": "run 0"}})
    batches.iloc[:2, 0] = ["later", None]
    calls = model.predict({"rna": MOVED.loc[new]}, batches=batches)
    assert calls["note"][:3].str.split("; ").str[0].tolist() == [
        "rna not corrected: run not seen in training",
        "rna not corrected: run unknown",
        "",
    ]
    equation = panel.equation_.set_index("feature")
    for patient in new[2:]:
        shifts = panel.batch_shifts_[panel.batch_shifts_["level"] == batches["run"][patient]].set_index("feature")
        values = MOVED.loc[patient, equation.index]
        values = (shifts["centre"] + (values - shifts["centre"] - shifts["shift"]) / shifts["scale"]).combine_first(
            values
        )
        terms = (values.clip(equation["lower"], equation["upper"]) - equation["centre"]) / equation["scale"]
        assert terms @ equation["coefficient"] == pytest.approx(calls["risk"][patient], abs=1e-3)
    listed = cohort_of(MOVED, CLINICAL, training_batches=["run"])
    assert model.predict(listed[new[5]])["risk"].item() == pytest.approx(model.predict(listed[new])["risk"][new[5]])


@pytest.mark.parametrize("role", ["batch", "correct_for"])
def test_another_laboratory_s_batch_of_the_same_name_gets_no_stored_correction(role):
    panel = om.PanelModel(**SMALL).fit(cohort_of(MOVED, CLINICAL, correct_for=["run"]))
    expected, named, listed = (
        panel.predict(cohort_of(CLEAN, CLINICAL, **keys))
        for keys in ({}, {role: ["run"]}, {"training_batches": ["run"]})
    )
    pd.testing.assert_frame_equal(named, expected)
    assert named["note"].str.contains("run not listed under `clinical.training_batches`").all()
    assert not np.allclose(listed["risk"], expected["risk"], equal_nan=True)


def test_a_batch_that_is_tied_to_the_outcome_or_a_covariate_is_named():
    clinical = cohort_of(CLEAN, CLINICAL, covariates=["age", "stage"]).clinical
    by_stage, by_death = clinical.covariates["stage"] > 2, clinical.outcome["event"] == 1
    assert tied_to(by_stage.rename("run"), clinical) == ["stage"]
    assert tied_to(by_death.rename("run"), clinical) == [OUTCOME]
    assert tied_to(CLINICAL["run"][clinical.patients], clinical) == []


def test_calls_are_never_corrected_and_barcodes_give_batches():
    calls = (CLEAN.median() < CLEAN).astype(float).mul(CLINICAL["run"] != "run 0", axis=0)
    layers = {"rna": om.Layer(MOVED, "expression", "log"), "cnv": om.Layer(calls, "cnv")}
    review = om.SubtypeModel(**QUICK).fit(om.Cohort(layers, CLINICAL, correct_for=["run", "source_site"])).batches_
    assert review[review["corrected"]][["batch", "layer"]].to_numpy().tolist() == [["run", "rna"]]
    assert review.query("corrected")["after"].item() < 0.05 < 0.4 < review.query("corrected")["before"].item()
    with pytest.raises(om.UserError, match="must never see"):
        om.Cohort(layers, CLINICAL, correct_for=["OS"])
