import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import KaplanMeierFitter, NelsonAalenFitter
from lifelines.utils import concordance_index
from lifelines.utils.concordance import _concordance_summary_statistics as concordance_counts
from numpy.testing import assert_allclose

from omistrat.survival import metrics
from omistrat.survival.bootstrap import (
    bootstrap_weights,
    debias_mirrored_draws,
    interval,
    mean_concordance,
    mirror_weights,
)
from omistrat.survival.cox import CoxRegression
from omistrat.survival.curves import estimate_nelson_aalen, kaplan_meier
from omistrat.survival.decision import net_benefit
from omistrat.survival.outcome import make_outcome, stratified
from omistrat.survival.significance import log_rank, log_rank_by_permutation, proportional_hazards
from support import REFERENCE, reference, reference_survival, survival_data

X, Y = reference_survival()
R = reference("survival_statistics").iloc[0]


def test_tests_and_concordance_equal_r():
    assert log_rank(Y, np.digitize(X[:, 2], [-0.5, 0.5])).statistic == pytest.approx(R["logrank"], rel=1e-9)
    assert proportional_hazards(CoxRegression().fit(X, Y), X, Y).statistic == pytest.approx(R["schoenfeld"], rel=1e-6)
    assert metrics.harrell_c(Y, X[:, 0].round()) == pytest.approx(R["concordance"], rel=1e-9)
    within = mean_concordance(stratified(Y, X[:, 3]), [(np.arange(250), X[:, 0])], np.ones((1, 250)))
    assert within[0] == pytest.approx(R["stratified_concordance"], rel=1e-9)


def test_censoring_weighted_measures_equal_scikit_survival_and_dcurves():
    expected, (values, y) = json.loads((REFERENCE / "python_oracles.json").read_text()), reference_survival(slice(None))
    risk, times = values[:, 0].round(1), np.arange(2.0, 15)
    survival = np.exp(-np.outer(np.exp(0.8 * risk), times / 10))
    assert metrics.uno_c(y, y, risk, 15) == pytest.approx(expected["uno_c"], rel=1e-9)
    assert_allclose([metrics.dynamic_auc(y, y, risk, time) for time in times], expected["dynamic_auc"], rtol=1e-9)
    assert_allclose(net_benefit(y, 1 - survival[:, 4], times[4], np.arange(1, 9) / 10), expected["net_benefit"])
    assert metrics.integrated_brier(y, y, survival, times) == pytest.approx(expected["integrated_brier"], rel=1e-9)


@pytest.mark.filterwarnings("ignore")
def test_curves_equal_lifelines():
    ours, theirs = kaplan_meier(Y)[1:-1], KaplanMeierFitter().fit(Y["time"], Y["event"])
    assert_allclose(ours["survival"], theirs.survival_function_.iloc[1:-1, 0])
    assert_allclose(ours[["low", "high"]], theirs.confidence_interval_.iloc[1:-1], rtol=1e-5)
    expected = NelsonAalenFitter(nelson_aalen_smoothing=False).fit(Y["time"], Y["event"]).cumulative_hazard_
    assert_allclose(estimate_nelson_aalen(Y, expected.index.to_numpy()), expected.iloc[:, 0])


@given(st.lists(st.tuples(st.integers(1, 6), st.booleans(), st.integers(0, 3)), min_size=2, max_size=30))
def test_harrell_c_equals_lifelines_under_ties(patients):
    time, event, risk = np.array(patients).T
    ours = metrics.harrell_c(make_outcome(time, event), risk)
    try:
        assert ours == pytest.approx(concordance_index(time, -risk, event))
    except ZeroDivisionError:
        assert np.isnan(ours)


def test_permutation_log_rank_agrees_with_chi_square_in_large_groups():
    groups = X[:, 5] > 0
    assert log_rank_by_permutation(Y, groups, np.random.default_rng(0)) == pytest.approx(
        log_rank(Y, groups).p, abs=0.04
    )


@given(st.integers(0, 1000))
def test_a_weight_counts_as_copies_and_strata_pool_their_own_pairs(seed):
    values, y = survival_data(40, 2, [1], seed)
    y["time"], risk, strata = y["time"].round(1), values[:, 0].round(), values[:, 1] > 0
    weights = bootstrap_weights(y, seed, 1)
    drawn = np.repeat(np.arange(40), weights[1].astype(int))
    counts = [
        concordance_counts(y["time"][stratum], -risk[stratum], y["event"][stratum])
        for stratum in (drawn[strata[drawn]], drawn[~strata[drawn]])
    ]
    correct, tied, pairs = np.sum(counts, axis=0)
    assert mean_concordance(stratified(y, strata), [(np.arange(40), risk)], weights)[1] == pytest.approx(
        (correct + tied / 2) / pairs
    )


def test_repeating_a_split_does_not_narrow_the_interval():
    part, weights = (np.arange(250), X[:, 0]), bootstrap_weights(Y, 1)
    assert_allclose(interval(mean_concordance(Y, [part] * 5, weights)), interval(mean_concordance(Y, [part], weights)))


def test_the_interval_covers_chance_for_a_useless_risk():
    weights, covered = bootstrap_weights(Y[:120], 1), 0
    for seed in range(60):
        noise, y = survival_data(120, 1, seed=seed)
        _, low, high = interval(
            mean_concordance(y, [(rows, noise[rows, 0]) for rows in np.split(np.arange(120), 4)], weights)
        )
        covered += low < 0.5 < high
        assert high - low < 0.25
    assert covered >= 54


def test_within_small_strata_the_debiased_draws_have_the_sampling_variance():
    estimates, plain_sds, debiased_sds = [], [], []
    for seed in range(200):
        values, y = survival_data(120, 1, [0.5], seed)
        y, parts, weights = (
            stratified(y, np.arange(120) // 4),
            [(np.arange(120), values[:, 0])],
            bootstrap_weights(y, 1, 60),
        )
        plain = mean_concordance(y, parts, weights)
        estimates.append(plain[0])
        plain_sds.append(plain[1:].std())
        debiased_sds.append(debias_mirrored_draws(mean_concordance(y, parts, mirror_weights(weights)))[1:].std())
    assert np.mean(debiased_sds) == pytest.approx(np.std(estimates), rel=0.12)
    assert np.mean(plain_sds) > 1.25 * np.std(estimates)
