"""The ablation: other methods, and each layer alone, clustered into the same number of subtypes."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score, silhouette_score

from omistrat.data.clinical import Clinical
from omistrat.data.identifiers import is_from_barcodes
from omistrat.runtime.parallel import Workers
from omistrat.settings import Vae
from omistrat.subtypes.clustering import solve
from omistrat.subtypes.neighbours import joint_components, linear_links
from omistrat.subtypes.partitioners import GraphPartitioner, KMeansPartitioner, Partitioner, partitioner
from omistrat.subtypes.row_space import RowSpace, common_patients, principal_components
from omistrat.subtypes.training import train_ensemble
from omistrat.survival.significance import log_rank_p

PCA_COMPONENTS = 10
MEMBERS, RESAMPLES = 20, 10


class Ablation(NamedTuple):
    scores: pd.DataFrame
    assignments: pd.DataFrame
    layer_concordance: pd.DataFrame


def run_ablation(
    spaces: Mapping[str, RowSpace],
    graph: RowSpace,
    subtypes: pd.Series,
    clinical: Clinical,
    vae: Vae,
    method: str,
    seed: int,
    workers: Workers,
) -> Ablation:
    """Labels listed under `describe`, such as published subtypes, only score the methods."""
    patients = pd.Index(common_patients([*spaces.values(), graph]), name="patient")
    clinical, labels = clinical.select(patients), subtypes.loc[patients].to_numpy()
    described = clinical.describe.select_dtypes(exclude="number").loc[
        :, lambda table: [not is_from_barcodes(name) for name in table]
    ]
    outcome = clinical.followed.to_numpy(), clinical.y(clinical.followed)
    methods = other_methods(spaces, graph, vae, method, seed, workers)
    scores, found = compare_methods(
        methods, spaces, labels, outcome, described.dropna(axis=1, how="all"), RESAMPLES, seed
    )
    return Ablation(scores, found.set_axis(patients), layer_concordance(spaces, labels, seed))


def other_methods(
    spaces: Mapping[str, RowSpace], graph: RowSpace, vae: Vae, method: str, seed: int, workers: Workers
) -> Iterator[tuple[str, Partitioner]]:
    layers = list(spaces.values())
    joined = np.hstack([space.balanced for space in layers])
    yield "raw features", KMeansPartitioner([joined])  # distances are the same in the row space
    components = principal_components(joined, PCA_COMPONENTS)
    yield "PCA", KMeansPartitioner([components])
    yield "PCA in the graph", GraphPartitioner([components], [components])
    linear = linear_links(layers)
    yield "linear views, no network", GraphPartitioner([], [joint_components(layers)], linear)
    yield (
        "kNN spectral",
        GraphPartitioner([space.balanced for space in layers if space.present.all()] or [joined], [joined]),
    )
    strive = vae.model_copy(update={"members": min(vae.members, MEMBERS), "joined": False})
    gated, ungated = (
        strive.model_copy(update={"network": vae.network.model_copy(update={"attention": attention})})
        for attention in (True, False)
    )
    for name, inputs, settings in (
        ("plain VAE", layers, ungated.model_copy(update={"joined": True})),
        ("STRIVE without attention", layers, ungated),
        ("STRIVE", layers, gated),
        ("VAE + graph", [*layers, graph], gated),
    ):
        yield name, partitioner(ensemble := train_ensemble(inputs, settings, seed, workers), method)
        if name == "STRIVE":
            yield "STRIVE + linear views", partitioner(ensemble, "consensus", linear)


def compare_methods(
    methods: Iterator[tuple[str, Partitioner]],
    spaces: Mapping[str, RowSpace],
    subtypes: np.ndarray,
    outcome: tuple[np.ndarray, np.ndarray],
    known_labels: pd.DataFrame,
    resamples: int,
    seed: int,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Scores and labels of each method. `outcome` is the mask of patients with follow-up, and their outcomes.

    `silhouette` is in each method's own space; `common_silhouette` is in the layers' principal components.
    """
    common = principal_components(np.hstack([space.balanced[:, :64] for space in spaces.values()]), PCA_COMPONENTS)
    k, (followed, y), rows, labels = int(subtypes.max()), outcome, [], {}
    for name, method in methods:
        solutions = solve(method, [k], resamples, seed)
        labels[name] = found = solutions.labels[k]
        row = {"method": name, **solutions.scores.loc[k, ["stability", "silhouette"]]}
        row["common_silhouette"] = silhouette_score(common, found, sample_size=3000, random_state=seed)
        row["logrank_p"] = log_rank_p(y, found[followed]) if len(y) else np.nan
        row["ari_with_subtypes"] = adjusted_rand_score(subtypes, found)
        for column, values in known_labels.items():
            row[f"nmi_{column}"] = normalized_mutual_info_score(values.dropna(), found[values.notna()])
        rows.append(row)
    return pd.DataFrame(rows), pd.DataFrame(labels)


def layer_concordance(spaces: Mapping[str, RowSpace], subtypes: np.ndarray, seed: int) -> pd.DataFrame:
    """The adjusted Rand index between the clusters of each layer alone, and with the subtypes."""
    k, labels = int(subtypes.max()), {"(subtypes)": subtypes}
    for name, space in spaces.items():
        alone = KMeansPartitioner([space.coordinates[:, :PCA_COMPONENTS]])
        labels[name] = np.full(len(subtypes), -1)
        if space.present.sum() > k:
            labels[name][space.present] = alone.split(np.flatnonzero(space.present), np.arange(1), [k], seed, 20)[0]
    rows = []
    for (first, a), (second, b) in combinations(labels.items(), 2):
        both = (a >= 0) & (b >= 0)
        rows.append((first, second, both.sum(), adjusted_rand_score(a[both], b[both]) if both.sum() > k else np.nan))
    return pd.DataFrame(rows, columns=["first", "second", "patients", "ari"])
