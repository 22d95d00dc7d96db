import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import omistrat as om
from omistrat.errors import UserError
from omistrat.panels.claims import concordance_table
from omistrat.panels.elimination import eliminate
from omistrat.panels.filters import FILTERS, Resample
from omistrat.panels.fusion import fit_fusion
from omistrat.panels.selection import pick_features
from omistrat.panels.splits import draw_folds, make_splits, read_folds
from omistrat.panels.voting import Tally
from omistrat.settings import Elimination, Selection
from omistrat.survival.bootstrap import bootstrap_weights
from support import survival_data

SETTINGS = {"folds": 3, "repeats": 1, "max_features": 100, "voting": {"folds": 3, "repeats": 1, "trees": 30}}
SMALL = om.PanelModel(**SETTINGS)
by_either_method = pytest.mark.parametrize(
    "model", [SMALL, om.PanelModel(**SETTINGS, selection={"method": "votes"})], ids=["summary", "votes"]
)


def frames(n=200, effects=(), clinical_effect=0.0, seed=0):
    X, y = survival_data(n, 161, [clinical_effect, *effects], seed)
    values = pd.DataFrame(X, [f"P{number:03d}" for number in range(n)]).add_prefix("F")
    clinical = pd.DataFrame({"OS.time": y["time"] * 1000, "OS": y["event"].astype(int), "score": X[:, 0]}, values.index)
    return {"other": values.iloc[:, 1:81], "protein": values.iloc[:, 81:]}, clinical


def cohort_of(layers, clinical, covariates=("score",)):
    layers = {kind: om.Layer(values, kind, scale="raw") for kind, values in layers.items()}
    return om.Cohort(layers, clinical, covariates=covariates, min_layers=1)


@pytest.mark.parametrize("name", FILTERS)
def test_each_filter_finds_a_planted_feature_and_rejects_most_noise(name):
    X, y = survival_data(200, 40, [1.2])
    chosen = np.mean([FILTERS[name](Resample(X, y, np.arange(200), 100, seed)).selected for seed in range(8)], axis=0)
    assert chosen[0] >= (0.35 if name == "variable_hunting" else 1)  # a hunt sees only a fifth of the features
    assert chosen[1:].mean() < (0.15 if "variate" in name else 0.55)


def test_multivariate_cox_keeps_its_level_with_more_features_than_deaths():
    X, y = survival_data(100, 500, [1])
    assert 0.02 < FILTERS["multivariate"](Resample(X, y, np.arange(100), 1, 0)).selected.mean() < 0.09


def test_elimination_keeps_the_planted_features():
    X, y = survival_data(250, 25, [1, -1, 1])
    kept = eliminate(X, y, Elimination(), 10, 100, 1)
    assert {0, 1, 2} <= set(kept) and len(kept) <= 10


def test_near_copies_are_passed_over_and_top_voted_features_fill_a_small_panel():
    X, _ = survival_data(100, 8)
    X[:, 1] = -X[:, 0]
    tally = Tally(np.arange(8) < 6, np.arange(8) < 3, np.arange(8))
    assert pick_features(X, tally, Selection(min_size=1)).tolist() == [0, 2]
    assert pick_features(X, tally, Selection(min_size=4)).tolist() == [0, 2, 3, 4]
    assert pick_features(X, tally, Selection(min_size=8)).tolist() == [0, 2, 3, 4, 5]


def test_fusion_recovers_true_weights_and_never_inverts_a_score():
    X, y = survival_data(3000, 3, [0.5, 1, -0.3])
    assert fit_fusion(X[:, :1], X[:, 1:2], y).score_weights == pytest.approx([1], abs=0.1)
    assert fit_fusion(X[:, :1], X[:, 1:2], y).covariate_weights == pytest.approx([0.5], abs=0.1)
    assert 0 < fit_fusion(X[:, :1], X[:, 2:], y).score_weights[0] < 0.01


@by_either_method
def test_planted_markers_are_found_and_add_to_the_clinical_model(model):
    cohort = cohort_of(*frames(effects=[1, -1], clinical_effect=0.5))
    panel, performance = model.fit(cohort).panel_, om.evaluate(model, cohort).performance.set_index("model")
    assert {"F1", "F2"} <= set(panel["feature"]) and len(panel) <= 30
    assert (performance.loc[["clinical+panel", "clinical+omics"], "gain_ci_low"] > 0.05).all()


def test_shuffled_outcomes_score_at_chance():
    layers, clinical = frames(effects=[1, -1])
    shuffles = (clinical.sample(frac=1, random_state=seed).set_axis(clinical.index) for seed in range(10))
    scores = pd.concat(om.evaluate(SMALL, cohort_of(layers, shuffled)).performance for shuffled in shuffles)
    assert scores.groupby("model")["c_index"].mean()[["panel", "omics"]].tolist() == pytest.approx([0.5] * 2, abs=0.04)


def test_noise_layers_do_not_drag_the_clinical_model_down():
    cohorts = (cohort_of(*frames(300, clinical_effect=0.7, seed=seed)) for seed in range(3))
    gains = pd.concat(om.evaluate(SMALL, cohort).performance for cohort in cohorts)
    assert (gains[gains["model"].str.contains("+", regex=False)]["gain"].abs() < 0.015).all()


@by_either_method
def test_nothing_of_a_held_out_fold_reaches_its_models(model):
    layers, clinical = frames(effects=[1], clinical_effect=0.5)
    other_layers, other_clinical = frames(effects=[0, 0, 3], seed=9)
    cohort = cohort_of(layers, clinical)
    folds = draw_folds(cohort.clinical, 3, 1, 1)
    witness = folds[1].eq(1).idxmax()  # the fold's one unchanged patient, who shows the model
    changed = (folds[1] == 1) & (folds.index != witness)
    altered = cohort_of(
        {name: frame.mask(changed, other_layers[name] * 20, axis=0) for name, frame in layers.items()},
        clinical.mask(changed, other_clinical.assign(score=other_clinical["score"] * 3), axis=0),
    )
    before, after = om.evaluate(model, cohort, folds), om.evaluate(model, altered, folds)
    assert before.fold_panels.query("fold == 1").equals(after.fold_panels.query("fold == 1"))
    assert not before.fold_panels.query("fold == 2").equals(after.fold_panels.query("fold == 2"))
    risks = [result.predictions.set_index("patient").loc[witness, "risk"] for result in (before, after)]
    assert_array_equal(*risks)


def test_missing_layers_and_no_covariates_are_fine():
    layers, clinical = frames(effects=[1.5])
    layers["protein"] = layers["protein"].iloc[:120]
    result = om.evaluate(SMALL, cohort_of(layers, clinical, covariates=()))
    assert result.performance["model"].tolist() == ["panel", "omics"]
    assert result.predictions["patient"].nunique() == 200 and (result.performance["c_index"] > 0.7).all()


@pytest.mark.parametrize(
    ("covariates", "message"),
    [(["site", "ward"], r"53 terms, over the limit of 30 for 19 events"), (["site"], "like a column of IDs")],
)
def test_more_categories_than_the_patients_support_are_refused(covariates, message):
    layers, clinical = frames(30)
    clinical = clinical.assign(site=[f"s{n % 28}" for n in range(30)], ward=[f"w{n % 27}" for n in range(30)])
    with pytest.raises(om.UserError, match=message):
        SMALL.fit(cohort_of(layers, clinical, covariates))


def test_folds_without_deaths_are_stated():
    clinical = cohort_of(*frames()).clinical
    died = clinical.outcome["event"] == 1
    folds = pd.DataFrame({1: np.where(died, 1, 2), 2: np.arange(200) % 2})
    assert [(split.repeat, split.fold) for split in make_splits(folds, clinical)] == [(0, 0), (1, 2), (2, 0), (2, 1)]
    predictions = pd.DataFrame({"patient": range(200), "repeat": 1, "fold": folds[1], "model": "panel", "risk": 0.0})
    note = concordance_table(predictions, clinical.y(), bootstrap_weights(clinical.y(), 1))["note"][0]
    assert note == "1 fold without a comparable pair left out; 1 fold with one risk for all patients, counted as 0.5"


def test_a_folds_file_for_other_patients_is_refused(tmp_path):
    (tmp_path / "folds.tsv").write_text("patient\tr1\na\t1\nb\t2\n")
    with pytest.raises(UserError, match="The file lists 'a', 'b'"):
        read_folds(tmp_path / "folds.tsv", cohort_of(*frames()).clinical)
