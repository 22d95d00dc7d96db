"""What is said about subtypes is true. These are a few runs of `benchmarks/calibration`, with other seeds."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

import omistrat as om
from benchmarks.calibration import cohorts
from benchmarks.calibration import subtypes as trials
from omistrat.subtypes.pfi_summary import TEST_SHARE, auc_interval
from omistrat.subtypes.trough import find_trough
from omistrat.subtypes.wording import in_words
from omistrat.survival.outcome import make_outcome
from omistrat.survival.significance import log_rank, log_rank_p
from support import read_real


def fitted(cohort, k=None, **settings):
    return om.SubtypeModel(k, "quick", progress=False, cores=1, **settings).fit(cohort)


@pytest.mark.parametrize("kind", [kind for kind in cohorts.WITHOUT_CLUSTERS if kind != "gaussian"])
def test_without_clusters_nothing_is_distinct(kind):
    model = fitted(cohorts.as_cohort(cohorts.WITHOUT_CLUSTERS[kind](200, np.random.default_rng(0))), max_k=4)
    assert not model.supported_ and "distinct" not in set(model.boundaries_["verdict"])


def test_planted_clusters_are_mostly_found_and_distinct():
    found = np.array([[trials.is_found(kind, run) for run in (100, 101)] for kind in cohorts.WITH_CLUSTERS])
    assert found.mean() >= 0.75 and found.any(axis=1).all()


def test_a_gap_and_a_gradient_in_one_cohort_get_their_own_verdicts():
    rng, apart = np.random.default_rng(0), np.arange(300) < 60
    latent = np.column_stack([8 * apart + rng.normal(size=300), np.where(apart, 0, rng.uniform(-6, 6, 300))])
    model = fitted(cohorts.as_cohort({"a": latent @ rng.normal(size=(2, 200)) + rng.normal(size=(300, 200))}), 3)
    assert model.boundaries_["verdict"].tolist() == ["graded", "distinct", "distinct"]
    assert "subtype 3 stands apart; 1 and 2 shade into each other" in repr(model)
    assert (model.assignments_["subtype"].to_numpy() == 3).tolist() == apart.tolist()


def test_cuts_through_noise_are_unstable_and_get_little_confidence():
    model = fitted(cohorts.as_cohort({"a": np.random.default_rng(0).normal(size=(150, 300))}), 3)
    assert set(model.boundaries_["verdict"]) == {"unstable"} and model.assignments_["confidence"].mean() < 0.5


@pytest.mark.parametrize("draw", ["normal", "random", "exponential", "laplace"])
def test_one_hump_seldom_has_a_trough_wherever_it_is_cut(draw):
    rng = np.random.default_rng(0)
    samples = (getattr(rng, draw)(size=300) for _ in range(200))
    assert np.mean([find_trough(x - np.quantile(x, rng.uniform(0.1, 0.9))).is_gap for x in samples]) <= 0.05


@given(st.integers(0, 1000), st.floats(0.01, 100))
def test_two_humps_have_their_separation_at_any_scale(seed, scale):
    trough = find_trough(scale * (np.random.default_rng(seed).normal(size=600) + np.repeat([-2.5, 2.5], 300)))
    assert trough.is_gap and trough.separation == pytest.approx(5, abs=0.6)


def test_the_verdicts_in_words():
    assert in_words([[1], [2]]) == "subtypes 1 and 2 each stand apart"
    assert in_words([[1, 2, 4], [3]]) == "subtype 3 stands apart; 1, 2 and 4 shade into each other"
    assert in_words([[1, 2], [3, 4]]).endswith("3 and 4 shade into each other, with a gap between these sets")


def test_confidence_is_the_share_of_calls_that_are_right():
    calls = pd.concat(trials.calls_against_truth("two, 2.5 SD apart", run) for run in (101, 102))
    for _, part in calls.groupby("new"):
        assert part["confidence"].mean() == pytest.approx(part["right"].mean(), abs=0.05)
        assert part["right"][part["confidence"] < 0.8].mean() < part["right"][part["confidence"] >= 0.8].mean() < 1


def test_strangers_and_noise_get_no_subtype_and_a_note():
    rng = np.random.default_rng(0)
    (own, _), (other, _) = (cohorts.two_clusters(5)(300, rng) for _ in range(2))
    everyone = cohorts.as_cohort(own)
    model = fitted(everyone[everyone.patients[:200]], 2)
    assert model.predict(everyone[everyone.patients[200:]])["subtype"].isna().mean() <= 0.08
    noise = {name: rng.normal(values.mean(axis=0), values.std(axis=0), values.shape) for name, values in own.items()}
    for layers in (other, noise):
        calls = model.predict(cohorts.as_cohort(layers))
        assert calls["subtype"].isna().mean() >= 0.9
        assert calls["note"][calls["subtype"].isna()].str.contains("unlike the training cohort").all()


@pytest.mark.parametrize("shift", [0, 2])
def test_subtypes_that_follow_the_samples_means_are_flagged(shift):
    rng = np.random.default_rng(0)
    values = cohorts.two_clusters(5)(150, rng)[0]["a"] + 8 + shift * (rng.random((150, 1)) < 0.5)
    frame = pd.DataFrame(values).add_prefix("G").add_prefix("P", axis=0)
    follows = fitted(om.Cohort({"rna": om.Layer(frame, "expression", "log")}), max_k=4).summary_["follows"]
    assert follows == (["rna sample mean"] if shift else [])


def test_the_variance_explained_is_that_of_a_regression():
    layers, _ = cohorts.two_clusters(5)(100, np.random.default_rng(0))
    model, z_scores = fitted(cohorts.as_cohort(layers), 2), stats.zscore(layers["b"])
    for column, design in (("latent", model.latent_), ("subtypes", model.assignments_[["subtype"]])):
        expected = LinearRegression().fit(design, z_scores).score(design, z_scores)
        assert model.variance_.set_index("layer").loc["b", column] == pytest.approx(expected, abs=0.002)


def test_correlated_gene_sets_are_enriched_by_real_labels_alone():
    rng = np.random.default_rng(0)
    pathways = rng.normal(size=(120, 20))
    values = 8 + np.repeat(pathways, 25, axis=1) + rng.normal(size=(120, 500))
    frame = pd.DataFrame(values).add_prefix("G").add_prefix("P", axis=0)
    cohort = om.Cohort({"rna": om.Layer(frame, "expression", "log")})
    libraries = {"made up": {f"set {n}": set(frame.columns[25 * n : 25 * n + 25]) for n in range(20)}}
    by_chance = [len(trials.enriched_terms(cohort, libraries, rng.integers(1, 4, 120), run)) for run in range(10)]
    assert np.count_nonzero(by_chance) <= 1
    real = pd.Series(1 + (pathways[:, 7] > 0), frame.index)[cohort.patients].to_numpy()
    assert set(trials.enriched_terms(cohort, libraries, real, 0)["term"]) == {"set 7"}


@pytest.mark.parametrize(("patients", "shift"), [(30, 0), (30, 1.5), (200, 0.7)])
def test_the_auc_s_interval_covers_the_closed_form(patients, shift):
    rng, died, truth = np.random.default_rng(0), np.arange(patients) % 10 < 3, stats.norm.cdf(shift / np.sqrt(2))
    tested, covered = died[: max(10, round(TEST_SHARE * patients))], []
    for _ in range(150):
        low, high = auc_interval(roc_auc_score(tested, shift * tested + rng.normal(size=len(tested))), died, 1)
        covered.append(low <= truth <= high)
    assert np.mean(covered) >= 0.95 and high - low < (0.75 if patients < 100 else 0.4)


def test_a_tiny_group_s_log_rank_p_is_no_smaller_than_chance_allows():
    y, groups = make_outcome(np.arange(1.0, 101), np.arange(100) % 5 == 0), np.arange(100) == 0
    assert log_rank(y, groups).p < 1e-10
    assert log_rank_p(y, groups) == pytest.approx(1 / 100, abs=0.004)  # one patient in a hundred dies first


def test_a_huge_difference_in_survival_has_a_p_above_zero():
    assert 0 < log_rank_p(make_outcome(np.arange(1.0, 4001), np.ones(4000, bool)), np.arange(4000) < 2000) < 1e-200


@pytest.mark.parametrize(
    ("name", "layers", "known"),
    [("BRCA", ["expression", "methylation"], "BRCA.Basal"), ("ACC", ["mirna", "cnv", "protein"], None)],
)
def test_well_known_gaps_are_found(real_data, name, layers, known):
    cohort, clinical = read_real(real_data / "cohorts" / name, layers, min_layers=2)
    model = fitted(cohort)
    assert model.supported_
    if known:
        subtype = model.assignments_["subtype"][clinical["subtype"] == known].mode()[0]
        assert [subtype] in model.summary_["groups"]
