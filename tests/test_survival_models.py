from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import spearmanr
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from omistrat.survival import cox, tree_growth
from omistrat.survival.boosting import CoxBoosting
from omistrat.survival.cox import CoxRegression
from omistrat.survival.elastic_net import CoxElasticNet
from omistrat.survival.forest import SurvivalForest
from omistrat.survival.likelihood import information_root, partial_likelihood
from omistrat.survival.metrics import harrell_c
from omistrat.survival.outcome import in_time_order, make_outcome
from omistrat.survival.screen import univariate_cox
from support import reference, reference_survival, survival_data

X, Y = reference_survival()
NEW_X, NEW_Y = reference_survival(slice(250, None))
R = reference("survival_coefficients")
ESTIMATORS = [
    CoxRegression(1.0),
    CoxElasticNet(),
    CoxBoosting(),
    SurvivalForest(50),
    SurvivalForest(50, split="maxstat"),
]


def test_cox_equals_r_with_tied_times():
    model = CoxRegression().fit(X, Y)
    assert_allclose(model.coef_, R["cox"], atol=1e-8)
    assert_allclose(model.standard_errors(), R["cox_se"], rtol=1e-5)
    assert_allclose(CoxRegression(ties="breslow").fit(X, Y).coef_, R["breslow"], atol=1e-6)
    assert_allclose(CoxRegression(20).fit(X, Y).coef_, R["ridge"], atol=1e-6)


def test_wide_ridge_equals_the_same_model_fitted_directly():
    wide, y = survival_data(30, 20, [1])
    padded = np.hstack([wide, np.zeros((30, 40))])
    direct, through_patients = CoxRegression(5).fit(wide, y), CoxRegression(5).fit(padded, y)
    assert_allclose(through_patients.coef_[:20], direct.coef_, atol=1e-6)
    assert_allclose(through_patients.standard_errors()[:20], direct.standard_errors(), rtol=1e-4)


@given(st.integers(0, 1000), st.sampled_from([40, 300]), st.sampled_from([0.5, 30, 500]))
def test_conjugate_gradients_find_the_ridge_model_that_direct_steps_find(seed, n, penalty):
    values, y = survival_data(n, 120, [1, -1], seed)
    values *= np.geomspace(0.1, 10, 120, dtype=np.float32)
    y["time"], penalties = y["time"].round(1), penalty * np.linspace(1, 2, 120)
    iterative = CoxRegression(penalties).fit(values, y)
    with patch.object(cox, "DIRECT_FEATURES", 1000):
        direct = CoxRegression(penalties).fit(values, y)
    assert_allclose(iterative.coef_, direct.coef_, atol=1e-5)
    assert_allclose(iterative.standard_errors(), direct.standard_errors(), rtol=1e-3)


@given(st.integers(0, 1000), st.integers(2, 30), st.booleans())
def test_the_information_is_the_slope_of_the_score(seed, n, efron):
    values, y = survival_data(n, 3, [1], seed)
    order, time, event = in_time_order(make_outcome(y["time"].round(), y["event"]))
    values = values[order].astype(float)

    def expected(coef):
        return partial_likelihood(values @ coef, time, event, efron)[1]

    slopes = [(expected(0.5 + step) - expected(0.5 - step)) @ values / 2e-5 for step in 1e-5 * np.eye(3)]
    root = information_root(values, values.sum(axis=1) / 2, expected(np.full(3, 0.5)), time, event, efron)
    assert_allclose(root.T @ root, slopes, atol=1e-6)


def test_a_diverging_coefficient_is_marked_and_gets_no_hazard_ratio():
    model = CoxRegression().fit(np.column_stack([~Y["event"], X[:, 0], np.ones(len(X))]), Y)
    assert model.diverged_.tolist() == [True, False, False]
    assert model.summary()["hazard_ratio"].isna().tolist() == [True, False, True]
    assert np.isfinite(model.coef_).all()


def test_univariate_screen_equals_r():
    screen = univariate_cox(np.column_stack([X, np.ones(len(X))]), Y)
    assert_allclose(screen["coef"][:12], R["alone"], atol=1e-7)
    assert_allclose(screen["se"][:12], R["alone_se"], rtol=1e-5)
    assert_allclose(screen["p"][:12], R["alone_p"], rtol=1e-6)
    assert screen["p"][12] == 1


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_elastic_net_equals_glmnet(ties):
    assert_allclose(
        CoxElasticNet(penalty=0.05, ties=ties, tolerance=1e-12).fit(X, Y).coef_, R[f"net_{ties}"], atol=1e-4
    )


def test_elastic_net_picks_the_penalty_of_cv_glmnet():
    model = CoxElasticNet(folds=np.arange(250) % 10, ties="breslow").fit(X, Y)
    assert model.penalty_ == pytest.approx(
        reference("survival_statistics")["cv_penalty"][0], rel=0.1
    )  # a step of the path


def test_boosting_equals_glmboost():
    assert_allclose(CoxBoosting().fit(X, Y).coef_, R["boosting"], atol=1e-5)


@pytest.mark.parametrize(
    ("peer", "settings"),
    [("logrank", {}), ("maxstat", {"split": "maxstat", "min_split": 51}), ("rfsrc", {"min_leaf": 5})],
)
def test_forest_predicts_as_r_forests_do(peer, settings):
    theirs = reference("survival_risks")[peer].to_numpy()
    ours = SurvivalForest(max_features=4, **settings).fit(X, Y).predict(NEW_X)
    assert spearmanr(ours, theirs).statistic > 0.95
    assert harrell_c(NEW_Y, ours) > harrell_c(NEW_Y, theirs) - 0.01


def test_forest_ranks_features_as_r_forests_do():
    importance = SurvivalForest(max_features=4).fit(X, Y).permutation_importance()
    assert_allclose(importance, R["ranger_importance"], rtol=0.25, atol=0.005)
    depth, threshold = SurvivalForest(max_features=4, min_leaf=5).fit(X, Y).minimal_depth()
    assert np.corrcoef(depth, R["minimal_depth"])[0, 1] > 0.9
    assert (depth[:2] < threshold).all()


def test_a_team_of_trees_ranks_as_r_does_and_favours_no_column(monkeypatch):
    monkeypatch.setattr(tree_growth, "CACHE_BYTES", 0)
    importance = SurvivalForest(max_features=4).fit(X, Y).permutation_importance()
    assert_allclose(importance, R["ranger_importance"], rtol=0.25, atol=0.005)
    split_on = SurvivalForest(333, max_features=0.5).fit(X[:, [0] * 6], Y).trees_.feature
    assert_allclose(np.bincount(split_on[split_on >= 0]) / (split_on >= 0).sum(), 1 / 6, atol=0.015)


def test_importance_holds_when_each_tree_scores_only_some_patients():
    values, y = survival_data(3000, 3, [1, 0.5])
    forest, (new, new_y) = (
        SurvivalForest(100, max_features=3, min_leaf=200).fit(values, y),
        survival_data(3000, 3, [1, 0.5], 1),
    )
    permuted = (np.where(np.arange(3) == column, new[::-1], new) for column in range(3))
    falls = [forest.score(new, new_y) - forest.score(shuffled, new_y) for shuffled in permuted]
    assert_allclose(forest.permutation_importance(), falls, atol=0.02)


def test_copies_count_as_so_many_patients():
    copies = np.repeat(np.arange(len(X)), np.arange(len(X)) % 3 + 1)
    forest = SurvivalForest(1, max_features=1.0, min_leaf=40, bag_share=1)
    assert_allclose(*(forest.fit(X[copies], Y[copies], groups).predict(NEW_X) for groups in (copies, None)))


def test_rows_of_one_group_that_differ_are_not_taken_for_copies():
    patients, values = np.repeat(np.arange(125), 2), X[:, :1]
    forest = SurvivalForest(1, min_leaf=20, bag_share=1)
    assert_allclose(*(forest.fit(values, Y[patients], groups).predict(values) for groups in (patients, None)))


def test_a_stump_makes_the_best_log_rank_cut():
    dose = np.repeat(np.arange(4.0), 25)
    y = make_outcome(np.random.default_rng(0).exponential(np.where(dose < 3, 10, 1)), np.ones(100))
    risks = SurvivalForest(1, min_split=100, bag_share=1).fit(dose[:, None], y).predict(np.arange(4.0)[:, None])
    assert risks[0] == risks[1] == risks[2] < risks[3]


def test_forest_finds_nothing_in_noise_unless_copies_are_split():
    noise, y = survival_data(150, 30)
    copies = np.repeat(np.arange(150), 3)
    together, apart = (SurvivalForest(300).fit(noise[copies], y[copies], groups) for groups in (copies, None))
    assert abs(harrell_c(y[copies], together.out_of_bag_risk()) - 0.5) < 0.08
    assert abs(together.permutation_importance().mean()) < 0.001 < 0.01 < apart.permutation_importance().mean()


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_estimators_work_in_scikit_learn_and_without_events(estimator):
    assert cross_val_score(estimator, X, Y, cv=3).mean() > 0.68
    assert np.ptp(estimator.fit(X, make_outcome(Y["time"], np.zeros(len(Y)))).predict(NEW_X)) == 0
    with pytest.raises(ValueError, match="finite"):
        estimator.fit(X * np.nan, Y)


def test_an_estimator_can_be_tuned_in_a_pipeline():
    search = GridSearchCV(make_pipeline(StandardScaler(), CoxBoosting()), {"coxboosting__steps": [0, 50]}, cv=3)
    assert search.fit(X, Y).best_params_ == {"coxboosting__steps": 50} and search.score(NEW_X, NEW_Y) > 0.68
    with pytest.raises(TypeError, match="stepz"):
        CoxBoosting().set_params(stepz=1)


@given(st.integers(0, 1000), st.integers(2, 40), st.integers(1, 40), st.sampled_from(["logrank", "maxstat"]))
def test_forest_ignores_units_of_features_and_time(seed, n, p, split):
    values, y = survival_data(n, p, [1], seed)
    y["time"] = y["time"].round(1)
    forest = SurvivalForest(5, min_leaf=1, split=split)
    risks, importance = forest.fit(values, y).predict(values), forest.permutation_importance()
    assert_allclose(forest.fit(values * 4, make_outcome(y["time"] * 365, y["event"])).predict(values * 4), risks)
    assert_allclose(forest.permutation_importance(), importance)
