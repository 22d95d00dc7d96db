"""Signatures, and permutation importance within subtypes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import false_discovery_control
from sklearn.metrics import roc_auc_score

from omistrat.settings import Pfi
from omistrat.subtypes.permutation import permutation_importance
from omistrat.subtypes.pfi import CLASSIFIERS, run_split
from omistrat.subtypes.pfi_summary import CLASSIFIER_NAMES, summarise_pfi
from omistrat.subtypes.signatures import one_versus_rest, signature_tables
from omistrat.survival.multiple_testing import benjamini_hochberg
from omistrat.survival.outcome import make_outcome
from support import reference

RNG = np.random.default_rng(0)
SMALL = Pfi(top=5, trees=20, permutations=2)


@pytest.mark.parametrize("name", ["raw", "scaled"])
def test_moderated_t_equals_limma(name):
    data = reference("limma_data")
    subtypes = data.pop("subtype").to_numpy()
    values = (data if name == "raw" else (data - data.mean()) / data.std()).to_numpy().T
    table, expected = (
        pd.concat(signature_tables({"layer": one_versus_rest([values[:50], values[50:]], subtypes, 3)})),
        reference(f"limma_{name}"),
    )
    assert_allclose(table[list(expected)], expected, rtol=1e-8, atol=1e-14)


def test_a_signature_must_be_above_every_other_subtype():
    subtypes = np.repeat([1, 2, 3], [60, 30, 20])
    values = RNG.normal(size=(50, 110))
    values[0] += np.array([0, 4, 6])[subtypes - 1]
    first = pd.concat(signature_tables({"layer": one_versus_rest([values], subtypes, 3)})).loc[0]
    assert (first["q"] < 0.05).all()
    assert first["signature"].tolist() == [False, False, True]


@given(st.lists(st.floats(0, 1), min_size=1))
def test_false_discovery_rates_equal_scipy_and_skip_missing(p):
    assert_allclose(
        benjamini_hochberg(np.array([np.nan, *p])), [np.nan, *np.atleast_1d(false_discovery_control(p))], atol=1e-300
    )


@pytest.mark.parametrize("name", CLASSIFIER_NAMES)
def test_importance_equals_permuting_one_column_at_a_time(name):
    X = RNG.normal(size=(80, 30)).astype(np.float32)
    died, orders = X[:, 0] + RNG.normal(size=80) > 0, np.array([RNG.permutation(40) for _ in range(2)])
    model, test = CLASSIFIERS[name](12, 0).fit(X[:40], died[:40]), X[40:]

    def score(column, order):
        changed = test.copy()
        changed[:, column] = test[order, column]
        return roc_auc_score(died[40:], model.predict_proba(changed)[:, 1])

    expected = [score(0, slice(None)) - np.mean([score(column, order) for order in orders]) for column in range(30)]
    assert_allclose(permutation_importance(model, test, died[40:], orders), expected, atol=1e-9)


def test_pfi_finds_a_planted_feature_and_never_learns_from_its_test_patients():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(120, 40))
    died = X[:, 7] + 0.5 * rng.normal(size=120) > 0.7
    settings = Pfi(top=5, permutations=2)
    results = run_split(X, died, settings, 1)
    X[results[0].test] = RNG.normal(50, 1, (len(results[0].test), 40))
    for result, again in zip(results, run_split(X, died, settings, 1), strict=True):
        assert result.chosen[0] == 7
        assert roc_auc_score(died[result.test], result.scores) > 0.75
        assert_allclose(again.importance, result.importance)


def test_pfi_is_at_chance_on_noise_and_says_what_it_cannot_estimate():
    X, died, subtypes = RNG.normal(size=(170, 60)), np.arange(170) % 4 == 0, np.repeat([1, 2], [150, 20])
    scores = pd.concat(
        pd.DataFrame(
            {
                "subtype": 1,
                "classifier": result.classifier,
                "split": split,
                "patient": result.test,
                "risk": result.scores,
            }
        )
        for split in range(3)
        for result in run_split(X[:150], died[:150], SMALL, split)
    )
    table = summarise_pfi(scores, make_outcome(RNG.random(170), died), subtypes, 2)
    first = scores[scores["classifier"] == table["classifier"][0]]
    assert table["auc"][0] == pytest.approx(
        np.mean([roc_auc_score(died[rows["patient"]], rows["risk"]) for _, rows in first.groupby("split")])
    )
    assert abs(table["auc"][:4].mean() - 0.5) < 0.1
    assert table["auc"][4:].isna().all() and table["note"][4].startswith("not estimable: 5 of 20")
