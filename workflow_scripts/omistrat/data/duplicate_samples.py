"""Duplicate and near-duplicate samples within a cohort, which must share a fold and a bootstrap unit.

No sample is excluded here, so a false match costs little, while a missed one leaks an outcome across folds.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from omistrat.data import profile_similarity as similarity
from omistrat.data.clinical import Clinical
from omistrat.data.matrix import Matrix, evenly_spaced
from omistrat.data.record_linkage import find_different_people
from omistrat.data.tables import stack_tables
from omistrat.survival.multiple_testing import benjamini_hochberg

COLUMNS = ["patient", "same_as_patient", "evidence", "layer", "correlation"]
BY_PROFILE, BY_RECORD = "profile", "profile and clinical record"
CANDIDATE_FEATURES = 6000  # evenly spaced, of which the most variable are compared
ROW_CHUNK_SIZE = 512
MAX_RECORD_COPIES = 10  # a clinical record that more patients share identifies nobody
RECORD_FDR = 0.05
MIN_RUNNER_UP_RATIO = 1.5


def find_duplicate_samples(
    matrices: Mapping[str, Matrix], kinds: Mapping[str, str], clinical: Clinical
) -> pd.DataFrame:
    """Return a row for each pair of samples of one study that seem to come from one patient.

    A pair matches by its profile alone, in a layer that identifies samples. It also matches when the two have the same
    follow-up and covariates, and are nearer in all layers together than such pairs are by chance. Similar
    tumours of patients who differ in age or sex are no pair.
    """
    study = pd.Series("", clinical.patients) if clinical.study is None else clinical.study
    members_by_study = list(study.groupby(study).indices.values())
    parts_by_study: list[dict[str, np.ndarray]] = [{} for _ in members_by_study]
    for name, matrix in matrices.items():
        values = matrix.take(evenly_spaced(np.arange(matrix.feature_count), CANDIDATE_FEATURES))
        for members, directions in zip(members_by_study, parts_by_study, strict=True):
            if (z_scores := _standardize_top_features(values[:, members])).size:
                directions[name] = similarity.compute_residual_directions(z_scores)

    tables = [pd.DataFrame(columns=COLUMNS)]
    for members, directions in zip(members_by_study, parts_by_study, strict=True):
        patients = clinical.patients[members]
        matches = [
            _match_profiles(layer, len(matrices) * len(members_by_study)).assign(evidence=BY_PROFILE, layer=name)
            for name, layer in directions.items()
            if similarity.identifies_samples(kinds[name]) and layer.shape[1] >= similarity.MIN_FEATURES
        ]
        if directions:
            joined = np.hstack(list(directions.values()))
            matches.append(_match_records(joined, clinical.select(patients)).assign(evidence=BY_RECORD, layer=""))
        tables += [
            pairs.assign(patient=patients[pairs["second"]], same_as_patient=patients[pairs["first"]])[COLUMNS]
            for pairs in matches
        ]
    table = stack_tables(tables)
    records = (clinical.select(pd.Index(table[name])) for name in ("patient", "same_as_patient"))
    is_lookalike = find_different_people(*records) & (table["correlation"] <= similarity.SAME_MEASUREMENT_CORRELATION)
    table = table[~is_lookalike].drop_duplicates(["patient", "same_as_patient"])
    return table.sort_values(["same_as_patient", "patient"], ignore_index=True)


def link_duplicates(clinical: Clinical, pairs: pd.DataFrame) -> Clinical:
    """Return `clinical` with groups that join its own groups and the `pairs` of `find_duplicate_samples`."""
    if pairs.empty:
        return clinical
    codes = clinical.group_codes
    first, second = (codes[clinical.patients.get_indexer(pairs[name])] for name in ("patient", "same_as_patient"))
    graph = sparse.coo_array((np.ones(len(pairs)), (first, second)), (codes.max() + 1,) * 2)
    components = connected_components(graph, directed=False)[1]
    return replace(clinical, linkage=pd.DataFrame({"group": components[codes].astype(str)}, clinical.patients))


def _standardize_top_features(values: np.ndarray) -> np.ndarray:
    """Return z-scores, patients by the most variable features, from `values` of features by patients."""
    measured = ~np.isnan(values)
    counts = np.maximum(measured.sum(axis=1, keepdims=True, dtype=np.float32), 1)
    deviations = np.where(measured, values - np.nansum(values, axis=1, keepdims=True) / counts, 0)
    variances = np.square(deviations).sum(axis=1) / counts[:, 0]
    rows = np.argsort(-variances, kind="stable")[: min(similarity.MAX_FEATURES, (variances > 1e-10).sum())]
    return (deviations[rows] / np.sqrt(variances[rows, None])).T


def _iterate_correlations(directions: np.ndarray, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield chunks of `rows`, each with its inner products with all patients. A patient's own is 0."""
    for start in range(0, len(rows), ROW_CHUNK_SIZE):
        chunk = rows[start : start + ROW_CHUNK_SIZE]
        correlation = directions[chunk] @ directions.T
        correlation[np.arange(len(chunk)), chunk] = 0
        yield chunk, correlation


def _match_profiles(directions: np.ndarray, layer_count: int) -> pd.DataFrame:
    """Return the pairs of rows whose correlation is significant, and very high or clear of both rows' runners-up."""
    present = np.flatnonzero(directions.any(axis=1))
    directions = directions[present]
    sample = evenly_spaced(np.arange(len(present)), similarity.AXIS_PATIENTS)
    with_sample = np.vstack([correlation for _, correlation in _iterate_correlations(directions, sample)])
    null_sds = similarity.estimate_null_sds(with_sample)[1]
    threshold = similarity.get_z_threshold(layer_count * len(present) * max(len(present) - 1, 1) // 2 + 1)
    min_correlations = np.tanh(threshold * null_sds)

    parts, runners_up = [], []
    for chunk, correlation in _iterate_correlations(directions, np.arange(len(present))):
        first, second = np.nonzero(correlation > np.maximum.outer(min_correlations[chunk], min_correlations))
        parts.append(pd.DataFrame({"first": chunk[first], "second": second, "correlation": correlation[first, second]}))
        runners_up.append(np.partition(correlation, -2)[:, -2])
    pairs, runner_up = pd.concat(parts).query("first < second"), np.concatenate(runners_up)
    runner_up = np.maximum(runner_up[pairs["first"]], runner_up[pairs["second"]])
    is_isolated = pairs["correlation"] > MIN_RUNNER_UP_RATIO * runner_up
    pairs = pairs[is_isolated | (pairs["correlation"] > similarity.get_lookalike_limit(directions.shape[1]))]
    return pairs.assign(first=present[pairs["first"]], second=present[pairs["second"]])


def _match_records(directions: np.ndarray, clinical: Clinical) -> pd.DataFrame:
    """Return the pairs of rows with equal clinical records that are also near neighbours.

    For unrelated patients, one's rank among the other's neighbours is uniform, which gives each pair a p-value.
    """
    records = pd.concat([clinical.outcome, clinical.covariates], axis=1, ignore_index=True)
    codes = records.groupby(list(records), dropna=False).ngroup().to_numpy()
    copy_counts = np.bincount(codes)[codes]
    rows = np.flatnonzero(clinical.followed & (copy_counts > 1) & (copy_counts <= MAX_RECORD_COPIES))
    directions = directions / np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-6)
    tests = []
    for chunk, correlations in _iterate_correlations(directions, rows):
        for first, correlation in zip(chunk, correlations, strict=True):
            for second in np.flatnonzero(codes == codes[first]):
                if first < second:
                    rank = (correlation >= correlation[second] - 1e-6).sum()
                    tests.append((first, second, correlation[second], rank / (len(codes) - 1)))
    pairs = pd.DataFrame(tests, columns=["first", "second", "correlation", "p"]).astype({"first": int, "second": int})
    return pairs[benjamini_hochberg(pairs["p"].to_numpy(float)) < RECORD_FDR] if tests else pairs
