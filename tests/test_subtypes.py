import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from omistrat.settings import Clustering, Vae
from omistrat.subtypes import neighbours, partitioners
from omistrat.subtypes.association import associations, characteristics
from omistrat.subtypes.clustering import solve
from omistrat.subtypes.discovery import discover_subtypes
from omistrat.subtypes.training import train_ensemble
from support import build_clinical, row_spaces, simulated_layers


def discover(frames, **settings):
    spaces = row_spaces(frames)
    return discover_subtypes(
        train_ensemble(spaces, Vae(members=4), 1),
        dict(zip(frames, spaces, strict=True)),
        Clustering(resamples=2, **settings),
        1,
    )


@pytest.mark.parametrize(
    "simulation",
    [
        {"subtypes": [5, 3, 4, 2, 2, 2], "nested": True, "patients": 400, "separation": 1.3},
        {"subtypes": [60, 25, 10, 5]},
        {"subtypes": [3, 2, 1], "background": 0.3, "patients": 150},
    ],
    ids=["nested", "unequal", "under strong continuous factors"],
)
def test_the_planted_number_of_subtypes_is_found(simulation):
    frames, cohort = simulated_layers(**simulation, seed=5)
    found = discover(frames)
    assert (found.k, found.supported) == (len(simulation["subtypes"]), True)
    assert adjusted_rand_score(cohort.subtype, found.assignments()["subtype"]) > 0.95
    assert found.assignments()["subtype"].value_counts().sort_index().is_monotonic_decreasing
    assert found.assignments()["confidence"].mean() > 0.95


@pytest.mark.parametrize("n", [40, 250])
@pytest.mark.parametrize("loadings", [[0], [1], [1, 0.5, 0.3]], ids=["noise", "one long axis", "three axes"])
def test_one_gaussian_supports_no_subtypes(n, loadings):
    rng = np.random.default_rng(n)
    factors = rng.normal(size=(n, len(loadings))) * loadings
    frames = {
        kind: factors @ rng.normal(size=(len(loadings), 500)) + rng.normal(size=(n, 500))
        for kind in ("other", "protein")
    }
    assert not discover(frames, max_k=5).supported


def test_the_user_or_the_silhouette_can_choose_k():
    frames, _ = simulated_layers(subtypes=[1, 1, 1, 1], nested=True, patients=120)
    assert discover(frames, k=6, max_k=3).assignments()["subtype"].max() == 6
    found = discover(frames, k_rule="silhouette", method="kmeans", max_k=5)
    assert found.k == found.solutions.scores["silhouette"].idxmax() < 4  # it hides a close pair


@pytest.mark.parametrize("subtypes", [[1], [3, 2, 1]])
def test_subtypes_do_not_follow_missing_layers(subtypes):
    frames, cohort = simulated_layers(subtypes=subtypes)
    lacking = np.random.default_rng(0).random(300) < 0.3
    frames["expression"].loc[lacking] = np.nan
    found = discover(frames, k=3, max_k=3)
    assert stats.chi2_contingency(pd.crosstab(lacking, found.assignments()["subtype"])).pvalue > 0.01
    assert found.supported == (len(subtypes) > 1)
    assert len(subtypes) == 1 or adjusted_rand_score(cohort.subtype, found.assignments()["subtype"]) > 0.95


@pytest.mark.parametrize("gap", [10, 3], ids=["a graph that falls apart", "overlapping"])
def test_anchors_find_the_clusters_that_the_whole_graph_finds(monkeypatch, gap):
    rng, truth = np.random.default_rng(0), np.random.default_rng(1).choice(5, 1000, p=[0.4, 0.25, 0.2, 0.1, 0.05])
    latent = (gap * (np.eye(5)[truth] - 0.2) + rng.normal(size=(12, 1000, 5))).astype(np.float32)
    for anchors in (1000, 300):
        monkeypatch.setattr(neighbours, "ANCHORS", anchors)
        found = solve(partitioners.GraphPartitioner(latent, latent), [5], 2, 1)
        assert adjusted_rand_score(truth, found.labels[5]) > 0.99 and found.scores["stability"][5] > 0.95


def test_each_variable_gets_the_right_test_and_batches_are_flagged():
    rng, subtypes = np.random.default_rng(0), pd.Series(np.repeat([1, 2, 3], 40))
    variables = pd.DataFrame(
        {
            "plate": np.where(rng.random(120) < np.where(subtypes == 1, 0.9, 0.1), "A", "B"),
            "harmless": rng.choice(["A", "B"], 120),
            "site": ["rare1", "rare2", *rng.choice(["a", "b", "c"], 118, p=[0.8, 0.15, 0.05])],
            "age": rng.normal(60, 5, 120),
        }
    )
    table = associations(variables, subtypes, ["plate", "harmless"], 1)
    assert table["test"].tolist() == ["chi-square", "chi-square", "Fisher-Freeman-Halton", "Kruskal-Wallis"]
    assert table["flagged"].tolist() == [True, False, False, False]
    assert table.equals(associations(variables, subtypes, ["plate", "harmless"], 1))
    clinical = build_clinical(pd.DataFrame({"time": np.nan, "event": np.nan}, subtypes.index))
    assert characteristics(variables, subtypes, clinical).query("variable == 'site'")["level"].tolist() == [
        "a",
        "b",
        "c",
        "Other",
    ]
