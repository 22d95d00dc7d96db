"""Ordinary flaws in a cohort give no false claim of added value. `benchmarks/calibration` has the rates."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import omistrat as om
from benchmarks.calibration import flawed_cohorts as flawed
from benchmarks.calibration.survival_cohorts import Truth, draw
from omistrat.data.covariates import CovariateEncoder
from omistrat.panels import verdicts
from omistrat.panels.voting import inner_training
from omistrat.report.panel_findings import model_findings
from omistrat.settings import Voting
from omistrat.survival.bootstrap import bootstrap_weights
from omistrat.survival.forest import SurvivalForest
from omistrat.survival.outcome import assign_groups, make_outcome
from omistrat.survival.significance import compute_association_p, log_rank
from support import survival_data

SMALL = {"effort": "quick", "voting": {"trees": 20}, "cores": 1, "progress": False}


def evaluate(cohort, **settings):
    return om.evaluate(om.PanelModel(**SMALL, **settings), cohort)


@pytest.mark.parametrize("flaw", flawed.FLAWS)
def test_omics_that_only_reflect_a_flaw_do_not_add(flaw):
    table = evaluate(flawed.FLAWS[flaw](np.random.default_rng(3))).performance.set_index("model")
    assert not table["adds"].any()
    assert table["predicts"]["panel"] == ("substage" in flaw)


def test_substages_are_read_in_any_spelling_and_reach_the_formula(tmp_path):
    cohort = flawed.draw_substage_echo(np.random.default_rng(0))
    panel = om.PanelModel(**SMALL).fit(cohort)
    om.Model(panel=panel).save(tmp_path)
    new = pd.DataFrame({"age": 60, "stage": ["IIIA", "stage 3b", "Stage iiic", "III"], "OS": 0, "OS.time": 9})
    values = np.tile(cohort.layers["rna"].usable_frame().mean(), (4, 1))
    calls = om.Model.load(tmp_path).predict(flawed.build_cohort(values, new, covariates=["age", "stage"]))
    risks = calls["risk_clinical"].to_numpy()
    assert_allclose(risks[1:3] - risks[0], np.log([2, 4]), atol=0.35)
    assert risks[0] < risks[3] < risks[2]
    terms = panel.equation_.query("feature == 'stage (substage)'").set_index("level")
    effects = terms["coefficient"] / terms["scale"]
    assert effects["IIIC"] - effects["IIIA"] == pytest.approx(np.diff(calls["risk_clinical+panel"].iloc[[0, 2]])[0])


def test_substages_without_an_effect_are_mostly_left_out_of_the_model():
    term_counts = []
    for seed in range(10):
        cohort = flawed.build_cohort(
            np.random.default_rng(seed).normal(8, 1, (200, 3)),
            flawed.draw_clinical(np.random.default_rng(seed), np.zeros(200)).assign(
                stage=np.resize(flawed.STAGES, 200)
            ),
            covariates=["stage"],
        )
        term_counts.append(len(CovariateEncoder.fit_to_outcome(cohort.covariates, cohort.clinical.y()).terms))
    assert term_counts.count(1) >= 6


@pytest.mark.parametrize(("noise_sd", "is_declared"), [(0, False), (0.4, False), (2, False), (30, True)])
def test_two_samples_of_a_patient_share_every_outer_fold(noise_sd, is_declared):
    cohort = flawed.draw_duplicates(np.random.default_rng(1), noise_sd, is_declared)
    result = evaluate(cohort, folds=3, repeats=2)
    folds = result.folds.set_index("patient").to_numpy()
    assert (folds[:60] == folds[200:]).all()
    assert len(result.duplicate_samples) == (0 if is_declared else 60)


def test_supplied_folds_do_not_part_duplicates(caplog):
    cohort = flawed.draw_duplicates(np.random.default_rng(1))
    supplied = pd.Series(np.arange(260) % 3 + 1, cohort.patients)
    folds = om.evaluate(om.PanelModel(**SMALL), cohort, supplied).folds["repeat_1"].to_numpy()
    assert folds.tolist() == [*supplied[:200], *supplied[:60]]
    assert "moved 60 patients" in caplog.text


def test_duplicates_in_a_layer_of_mutations_are_found_by_their_clinical_records():
    rng, rows = np.random.default_rng(0), np.r_[np.arange(200), np.arange(40)]
    ids = [f"P{index:03d}" for index in range(240)]
    calls = pd.DataFrame(rng.random((200, 80)) < 0.08, dtype=float).add_prefix("G").iloc[rows].set_axis(ids)
    clinical = flawed.draw_clinical(rng, np.zeros(200)).iloc[rows].set_axis(ids)
    pairs = om.Cohort({"snv": om.Layer(calls, "mutation")}, clinical, covariates=["age"]).find_duplicate_samples()
    assert list(zip(pairs["same_as_patient"], pairs["patient"], strict=True)) == list(zip(ids, ids[200:], strict=False))


@given(st.lists(st.integers(0, 14), min_size=40, max_size=60), st.integers(0, 99))
def test_a_group_is_one_unit_in_inner_folds_bags_and_resamples(codes, seed):
    X, y = survival_data(len(codes), 3, seed=seed)
    y, order = assign_groups(y, np.array(codes)), np.lexsort((~y["event"], y["time"]))
    inner = [np.isin(np.arange(len(y)), rows) for rows in inner_training(y, Voting(), seed)]
    bags = SurvivalForest(5, random_state=seed).fit(X, y)._in_bag[:, np.argsort(order)]
    for draws in (np.array(inner), bags, bootstrap_weights(y, seed, 5)):
        assert (pd.DataFrame(draws.T).groupby(codes).nunique() == 1).all(axis=None)


def test_too_few_groups_are_refused():
    rng = np.random.default_rng(0)
    clinical = flawed.draw_clinical(rng, np.zeros(90)).assign(hospital=np.arange(90) % 4)
    with pytest.raises(om.UserError, match=r"`clinical.group` leaves 4 groups"):
        evaluate(flawed.build_cohort(flawed.draw_expression(rng, 90), clinical, group="hospital"))


def test_a_claim_that_fails_within_source_sites_is_explained_and_a_real_one_stands():
    result = evaluate(flawed.draw_site_effect(np.random.default_rng(0), 1000), repeats=1)
    assert result.within_batches.query("batch == 'source_site'")["is_required"].tolist() == [True] * 5
    assert [each.headline for each in model_findings(result.performance, result.within_batches, "panel", ["age"])] == [
        "The panel alone does not clearly predict survival within “source_site”.",
        "The panel does not clearly add to age within “source_site”.",
    ]
    real = evaluate(flawed.draw_site_effect(np.random.default_rng(0), 400, signal=0.7), repeats=1)
    assert real.performance["adds"].tolist() == [False, False, True, False, True]


def test_a_derived_batch_can_be_declared():
    rng, ids = np.random.default_rng(0), [f"TCGA-A{index % 3}-{index:04d}" for index in range(40)]
    clinical = flawed.draw_clinical(rng, np.zeros(40))
    cohort = flawed.build_cohort(flawed.draw_expression(rng, 40), clinical, ids, batch=["source_site"])
    assert cohort.clinical.batch["source_site"].value_counts().to_dict() == {"A0": 14, "A1": 13, "A2": 13}


def test_the_test_of_a_batch_keeps_its_level_with_many_sparse_levels():
    rng, p_values = np.random.default_rng(0), []
    for seed in range(100):
        y = survival_data(80, 1, seed=seed)[1]
        p_values.append(compute_association_p(y, rng.integers(30, size=80), np.zeros(80), rng))
    assert stats.kstest(p_values, "uniform").pvalue > 0.01


def test_the_log_rank_test_of_out_of_fold_groups_allows_for_twice_the_variance():
    cohort = flawed.draw_noise(np.random.default_rng(4))
    curves = evaluate(cohort).risk_groups.query("model == 'panel'")
    rows = curves[curves["time"] > 0]
    leaving = rows["at_risk"] - rows.groupby("group")["at_risk"].shift(-1, fill_value=0)
    counts = np.column_stack([leaving - rows["censored"], rows["censored"]]).ravel()
    time, groups = (np.repeat(np.repeat(rows[name].to_numpy(), 2), counts) for name in ("time", "group"))
    naive = log_rank(make_outcome(time, np.repeat(np.resize([1, 0], len(counts)), counts)), groups)
    assert curves["logrank_p"].iloc[0] == pytest.approx(stats.chi2.sf(naive.statistic / 1.42**2, 2))


@pytest.fixture(scope="module")
def marginal_cohort():
    return draw(Truth(factor=0.62), [300], np.random.default_rng(5))[0]


def test_repeats_are_added_only_near_the_threshold_and_equal_stated_ones(marginal_cohort):
    extended = evaluate(marginal_cohort, folds=3, max_repeats=3)
    assert extended.performance["repeats"].tolist() == [3] * 5
    stated = evaluate(marginal_cohort, folds=3, repeats=3)
    pd.testing.assert_frame_equal(extended.performance, stated.performance)
    assert evaluate(draw(Truth(), [300], np.random.default_rng(0))[0], folds=3).folds.shape[1] == 2


def test_a_verdict_that_could_depend_on_the_seed_is_borderline_and_false(marginal_cohort):
    predictions = evaluate(marginal_cohort, folds=3, repeats=1).predictions
    predictions["patient"] = marginal_cohort.patients.get_indexer(predictions["patient"])
    y, conditions = marginal_cohort.clinical.y(), verdicts.Conditions.from_clinical(marginal_cohort.clinical)
    weights = bootstrap_weights(y, 1)
    margin = verdicts.judge_models(predictions, y, weights, conditions).margins.max()
    assert margin > 0
    for factor, expected in ((0.99, [True, False]), (1.01, [False, True])):
        judged = verdicts.judge_models(predictions, y, weights, conditions, factor * margin / verdicts.BORDERLINE_Z)
        assert judged.performance.loc[judged.margins.idxmax(), ["adds", "is_borderline"]].tolist() == expected


def test_a_score_is_compared_with_covariates_and_panel_together():
    rng = np.random.default_rng(0)
    stage, values = rng.integers(1, 5, 300), flawed.draw_expression(rng, 300, 30)
    clinical = flawed.draw_clinical(rng, 0.9 * stage + 0.6 * values[:, 0]).assign(stage=stage, nomogram=stage)
    cohort = flawed.build_cohort(values, clinical, covariates=["age", "stage"], scores=["nomogram"])
    result = evaluate(cohort, repeats=1)
    row, c_indices = result.comparison.iloc[-1], result.performance.set_index("model")["c_index"]
    assert row["clinical_panel_difference"] == pytest.approx(c_indices["clinical+panel"] - row["c_index"], abs=1e-6)
    assert row["difference"] < 0 < row["clinical_panel_ci_low"]


@pytest.mark.parametrize(("count", "message"), [(80, "80 terms, over the limit of"), (300, "300 columns, over")])
def test_too_many_covariates_are_refused(count, message):
    rng = np.random.default_rng(0)
    covariates = pd.DataFrame(rng.normal(size=(80, count))).add_prefix("v")
    clinical, values = flawed.draw_clinical(rng, np.zeros(80)).join(covariates), flawed.draw_expression(rng, 80)
    with pytest.raises(om.UserError, match=f"`clinical.covariates` .*{message}"):
        om.PanelModel(**SMALL).fit(flawed.build_cohort(values, clinical, covariates=list(covariates)))


@given(st.permutations(range(4)), st.booleans())
def test_an_outcome_with_several_levels_is_no_feature_or_covariate_in_any_coding(codes, has_two_censored_levels):
    rng = np.random.default_rng(0)
    clinical, values = flawed.draw_clinical(rng, np.zeros(200)), flawed.draw_expression(rng, 200, 30)
    levels = np.where(clinical["OS"], rng.choice([2, 3], 200), has_two_censored_levels * rng.choice(2, 200))
    values[:, 0] = np.array(codes)[levels]
    assert "G0" not in flawed.build_cohort(values, clinical).layers["rna"].usable_frame()
    with pytest.raises(om.UserError, match="would know the outcome"):
        flawed.build_cohort(values, clinical.assign(state=values[:, 0]), covariates=["state"])


def test_a_cause_that_survivors_lack_and_a_binned_time_are_no_covariates_but_a_strong_stage_is():
    rng = np.random.default_rng(0)
    stage, values = rng.integers(1, 5, 200), flawed.draw_expression(rng, 200, 30)
    clinical = flawed.draw_clinical(rng, 1.2 * stage).assign(stage=stage)
    clinical["reason"] = pd.Series(rng.choice(["cancer", "other"], 200)).where(clinical["OS"] == 1)
    clinical["band"] = pd.qcut(clinical["OS.time"], 3, labels=["short", "medium", "long"]).astype(str)
    for name in ("reason", "band"):
        with pytest.raises(om.UserError, match="would know the outcome"):
            flawed.build_cohort(values, clinical, covariates=[name])
    assert list(flawed.build_cohort(values, clinical, covariates=["stage"]).covariates) == ["stage"]


@pytest.mark.parametrize(
    ("ages", "times", "pair_count"), [([50, 50], [900, 100], 1), ([50, 55], [2000, 170], 1), ([50, 70], [900, 900], 0)]
)
def test_similar_tumours_are_duplicates_unless_their_patients_differ_in_age(ages, times, pair_count):
    rng = np.random.default_rng(0)
    values, clinical = flawed.draw_expression(rng, 100, 1000), flawed.draw_clinical(rng, np.zeros(100))
    values[1] = values[0] + rng.normal(0, 0.8, 1000)
    clinical.loc[:1, "age"], clinical.loc[:1, "OS.time"] = ages, times
    assert len(flawed.build_cohort(values, clinical).find_duplicate_samples()) == pair_count
