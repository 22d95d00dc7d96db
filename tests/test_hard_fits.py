"""A fit that has no finite answer says so, and never ends a run."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from omistrat.panels.filters import cox_model
from omistrat.panels.fusion import fit_fusion
from omistrat.panels.markers import describe_markers
from omistrat.subtypes.prognosis import hazard_ratios
from omistrat.survival.boosting import CoxBoosting
from omistrat.survival.elastic_net import CoxElasticNet
from omistrat.survival.outcome import make_outcome
from omistrat.survival.screen import univariate_cox
from support import build_clinical


@st.composite
def hard_cohorts(draw):
    """Features that part the deaths perfectly, have one carrier or a vast outlier, repeat, or never vary."""
    rng, n = np.random.default_rng(draw(st.integers(0, 10_000))), draw(st.sampled_from([30, 80, 400]))
    time = np.sort(np.ceil(rng.exponential(draw(st.sampled_from([3, 1000])), n)))
    event = rng.random(n) < draw(st.sampled_from([0.05, 0.5, 1]))
    event[:3] = True
    order = np.arange(n)
    hard = [
        order == 0,
        order < 3,
        order == n - 1,
        -order,
        event,
        order * 0,
        np.where(order == 0, 1e4, rng.normal(size=n)),
    ]
    hard += [rng.normal(size=n), np.exp(-order / 3)]
    X = np.column_stack([hard[slot] for slot in draw(st.lists(st.integers(0, 8), min_size=2, max_size=4))]).astype(
        float
    )
    return (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 1e-9), make_outcome(time, event)


@settings(max_examples=60)
@given(hard_cohorts())
def test_every_fit_gives_finite_risks(cohort):
    X, y = cohort
    for model in (cox_model(X.shape[1], y), CoxBoosting(), CoxElasticNet()):
        assert np.isfinite(model.fit(X, y).predict(X)).all()
    assert np.isfinite(univariate_cox(X, y)["chi2"]).all()
    fusion = fit_fusion(X[:, :1], X[:, 1:], y)
    survival = fusion.survival(fusion.risk(X[:, :1], X[:, 1:]), fusion.times[1:])
    assert ((survival >= 0) & (survival <= 1)).all()


@settings(max_examples=60)
@given(hard_cohorts())
def test_a_hazard_ratio_is_finite_or_said_to_be_not_estimable(cohort):
    X, y = cohort
    covariates = pd.DataFrame(X[:, 1:]).add_prefix("c")
    clinical = build_clinical(pd.DataFrame(y), covariates=covariates)
    subtypes = 1 + (X[:, 0] > np.median(X[:, 0])) + (np.arange(len(y)) > 20) * 2
    for table in (describe_markers(X, [None] * X.shape[1], clinical, {})[0], hazard_ratios(y, subtypes, X, covariates)):
        assert (np.isfinite(table["hazard_ratio"]) | table["note"].str.contains("not estimable")).all()


def test_a_mutation_carried_only_by_the_first_to_die_is_not_estimable():
    outcome = pd.DataFrame({"time": np.arange(1.0, 401), "event": np.arange(400) % 2 == 0})
    carriers = np.column_stack([np.arange(400) == 0, np.arange(400) % 7 == 0]).astype(float)
    table = describe_markers(carriers, [None, None], build_clinical(outcome), {})[0]
    assert (
        table["note"].str.contains("not estimable").tolist() == table["hazard_ratio"].isna().tolist() == [True, False]
    )
