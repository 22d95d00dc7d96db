"""Baseline survival, median follow-up and median survival, also under heavy ties."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lifelines import KaplanMeierFitter
from lifelines.utils import median_survival_times
from numpy.testing import assert_allclose
from scipy.optimize import minimize_scalar

import omistrat as om
from benchmarks.calibration.flawed_cohorts import build_cohort
from omistrat.subtypes.prognosis import outlook
from omistrat.survival.baseline import estimate_cumulative_hazard, fit_smooth_baseline
from omistrat.survival.curves import estimate_follow_up_quartiles
from omistrat.survival.outcome import make_outcome
from support import survival_data

pytestmark = pytest.mark.filterwarnings("ignore:::lifelines")
TIED_PATIENTS = st.lists(st.tuples(st.integers(1, 6), st.booleans(), st.floats(-2, 2)), min_size=3, max_size=40)


def add_survivor(patients):
    time, event, log_hazard = np.array([*patients, (7, False, 0)]).T
    return make_outcome(time, event), log_hazard


@given(TIED_PATIENTS)
def test_without_covariates_the_baseline_is_kaplan_meier(patients):
    y = add_survivor(patients)[0]
    times, hazard = estimate_cumulative_hazard(y, np.zeros(len(y)))
    assert_allclose(np.exp(-hazard), KaplanMeierFitter().fit(y["time"], y["event"]).predict(times), rtol=1e-9)


@given(TIED_PATIENTS)
def test_each_increment_maximises_the_grouped_likelihood(patients):
    y, log_hazard = add_survivor(patients)
    times, hazard = estimate_cumulative_hazard(y, log_hazard)
    for time, increment in zip(times, np.diff(hazard, prepend=0), strict=True):
        has_event = y["event"] & (y["time"] == time)
        events, survivors = np.exp(log_hazard[has_event]), np.exp(log_hazard[(y["time"] >= time) & ~has_event])
        best = minimize_scalar(
            lambda h, events=events, survivors=survivors: h * survivors.sum() - np.log(-np.expm1(-h * events)).sum(),
            bounds=(1e-9, 60),
        )
        assert increment == pytest.approx(best.x, abs=1e-4)


def test_the_smoothed_baseline_follows_the_estimate_and_has_no_knot_at_a_patient_s_time():
    y = survival_data(300, 1)[1]
    y["time"] = np.round(1000 * y["time"], 1) + 0.05
    knots, hazard = fit_smooth_baseline(y, np.zeros(300))
    assert not np.isin(knots, y["time"]).any()
    assert np.histogram(y["time"][y["event"]], knots)[0][:-1].min() >= 5
    times = np.quantile(y["time"], np.linspace(0.02, 0.9, 40))
    expected = KaplanMeierFitter().fit(y["time"], y["event"]).predict(times)
    assert_allclose(np.exp(-np.interp(times, knots, hazard)), expected, atol=0.025)


def test_follow_up_in_whole_years_gives_the_true_survival_and_a_calibrated_plot():
    rng, days = np.random.default_rng(0), [365, 1096, 1110, 1826]
    risk = rng.normal(size=1000)
    event_year, last_year = rng.exponential(800 / np.exp(0.8 * risk)) / 365.25, rng.integers(2, 10, 1000)
    clinical = pd.DataFrame(
        {"OS": 1 * (event_year <= last_year), "OS.time": np.ceil(np.minimum(event_year, last_year))}
    )
    values = 9 + np.outer(risk, rng.normal(0, 0.6, 40)) + rng.normal(size=(1000, 40))
    cohort = build_cohort(values, clinical, covariates=[], time_unit="years")
    model = om.PanelModel("quick", folds=3, horizons=[365, 800, 1826], voting={"trees": 10}, progress=False)
    predicted = model.fit(cohort).predict(cohort, days).filter(regex=r"^survival_\d+d$").mean()
    assert_allclose(predicted, [np.exp(-day / 800 * np.exp(0.8 * risk)).mean() for day in days], atol=0.03)
    calibration = om.evaluate(model, cohort).calibration
    assert sorted(set(calibration["time"])) == [365, 730.5, 1826]
    assert_allclose(calibration["predicted"], calibration["observed"], atol=0.08)


def test_follow_up_is_that_of_reverse_kaplan_meier():
    y = survival_data(200, 1)[1]
    reverse = KaplanMeierFitter().fit(y["time"], ~y["event"])
    assert estimate_follow_up_quartiles(y) == [reverse.percentile(survival) for survival in (0.75, 0.5, 0.25)]
    assert estimate_follow_up_quartiles(make_outcome([100] * 60 + [3000] * 20, [1] * 60 + [0] * 20))[1] == 3000


def test_a_median_that_rests_on_the_last_patient_is_not_estimable():
    y = survival_data(100, 1)[1]
    best_subtype = make_outcome(np.linspace(0.01, 0.3, 30), [0] * 29 + [1])
    table = outlook(pd.Series([1] * 100 + [2] * 30), np.concatenate([y, best_subtype])).set_index("subtype")
    fit = KaplanMeierFitter().fit(y["time"], y["event"])
    expected = [fit.median_survival_time_, *median_survival_times(fit.confidence_interval_).iloc[0]]
    assert table.loc[1, ["median_days", "median_ci_low", "median_ci_high"]].tolist() == pytest.approx(expected)
    assert np.isnan(table["median_days"][2])
    assert table["median_note"][2].startswith("not estimable: 1 of 30 still at risk")
