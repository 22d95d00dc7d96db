"""Finding one tumour in two studies. One of its two samples is then excluded, so a match needs strong evidence."""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from omistrat.data import profile_similarity as similarity
from omistrat.data.clinical import Clinical
from omistrat.data.identifiers import accession
from omistrat.data.own_scale import OwnScale
from omistrat.data.record_linkage import find_contradictions

MIN_RUNNER_UP_RATIO = 2.5
NAMESAKES_Z, ONE_NAMESAKE_Z = 2.5, 3.5
COLUMNS = ["study", "patient", "same_as_study", "same_as_patient", "layer", "features", "correlation", "z"]

Layers = Mapping[str, OwnScale]


class Copies(NamedTuple):
    pairs: pd.DataFrame
    """Each `patient` who is the same as one in an earlier study."""
    unchecked: list[str]
    """The studies that share too few features with every other."""
    contradicted: pd.DataFrame
    """Pairs of similar profiles that are both kept, with the `contradiction` in their clinical data."""


def find_copies(
    studies: Mapping[str, Layers], clinical: Mapping[str, Clinical], settled: frozenset[str] = frozenset()
) -> Copies:
    """`clinical` is by study too. Two `settled` studies are not compared again."""
    comparisons = [
        (first, second, name)
        for first, second in combinations(studies, 2)
        for name in sorted(studies[first].keys() & studies[second].keys())
        if similarity.identifies_samples(studies[first][name].kind) and not {first, second} <= settled
    ]
    tables, checked = [], set(settled)
    for first, second, name in comparisons:
        one, other = studies[first][name], studies[second][name]
        if len(shared := one.matchable.index.intersection(other.matchable.index)) >= similarity.MIN_FEATURES:
            checked |= {first, second}
            if len(pairs := _matches(one, other, shared, len(comparisons))):
                records = clinical[first], pairs["same_as_patient"], clinical[second], pairs["patient"]
                pairs["contradiction"] = np.where(pairs["is_certain"], "", find_contradictions(*records))
                tables.append(pairs.assign(study=second, same_as_study=first, layer=name))
    table = pd.concat(tables or [pd.DataFrame(columns=[*COLUMNS, "contradiction"])], ignore_index=True)
    is_copy = table["contradiction"] == ""
    return Copies(
        table.loc[is_copy, COLUMNS].drop_duplicates(["study", "patient"]),
        [name for name in studies if name not in checked],
        table.loc[~is_copy, [*COLUMNS, "contradiction"]].drop_duplicates(COLUMNS[:4]),
    )


def _matches(one: OwnScale, other: OwnScale, shared: pd.Index, comparison_count: int) -> pd.DataFrame:
    positions = [layer.matchable["position"][shared].to_numpy() for layer in (one, other)]
    # Two platforms agree best on the features that vary most on both.
    ranks = [
        layer.moments["variance"].iloc[rows].rank().to_numpy()
        for layer, rows in zip((one, other), positions, strict=True)
    ]
    chosen = np.argsort(-np.minimum(*ranks), kind="stable")[: similarity.MAX_FEATURES]
    first, second = (layer.z_scores(rows[chosen]).T for layer, rows in zip((one, other), positions, strict=True))
    directions = similarity.compute_residual_directions(np.vstack([first, second]))
    correlation = directions[: len(first)] @ directions[len(first) :].T
    z = similarity.transform_to_fisher_z(correlation) / np.maximum.outer(*similarity.estimate_null_sds(correlation))
    # A lookalike also resembles others of its kind. A copy from a noisy platform resembles no one else.
    runner_up = np.maximum(np.partition(correlation, -2)[:, [-2]], np.partition(correlation, -2, axis=0)[[-2]])
    is_isolated = correlation > np.maximum(MIN_RUNNER_UP_RATIO * runner_up, similarity.CORRELATION_FLOOR)
    is_copy = z > similarity.get_z_threshold(comparison_count * z.size)
    is_copy &= is_isolated | (correlation > similarity.get_lookalike_limit(len(chosen)))
    is_certain = correlation > similarity.SAME_MEASUREMENT_CORRELATION
    names = one.measured.patients, other.measured.patients
    # Two studies may both number their patients from 1. Equal names count only where the values bear them out.
    namesakes = np.equal.outer(*np.split(pd.factorize(names[0].append(names[1]).map(accession))[0], [len(z)]))
    namesakes &= correlation != 0
    if namesakes.any() and np.median(z[namesakes]) > max(NAMESAKES_Z, ONE_NAMESAKE_Z / namesakes.sum() ** 0.5):
        is_copy, is_certain = is_copy | namesakes, is_certain | namesakes
    rows, columns = np.nonzero(is_copy)
    pairs = {"same_as_patient": names[0][rows], "patient": names[1][columns], "features": len(chosen)}
    scores = {"correlation": correlation[is_copy], "z": z[is_copy], "is_certain": is_certain[is_copy]}
    return pd.DataFrame(pairs | scores).sort_values("z", ascending=False)
