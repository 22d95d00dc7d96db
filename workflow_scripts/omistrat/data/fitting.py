"""Fitting a layer's preprocessing on chosen patients."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from omistrat.data.combat import fit_batch_effect, shows
from omistrat.data.discrete_features import count_discrete_states, find_rare_directions
from omistrat.data.features import FeatureTable
from omistrat.data.filters import KEPT, TOO_FEW_CARRIERS, filter_features
from omistrat.data.matrix import Matrix, evenly_spaced
from omistrat.data.moments import feature_moments, holds_calls
from omistrat.data.mutations import count_carriers
from omistrat.data.preprocessing import Preprocessing
from omistrat.data.study_moments import IS_SCALED, across_studies
from omistrat.errors import UserError
from omistrat.settings import LayerFilter

NO_CLIP = 1e6
TESTED_FEATURES = 500  # for whether a batch shows


class Fitted(NamedTuple):
    preprocessing: Preprocessing
    verdicts: pd.DataFrame
    """For every feature: its `status`, the row that `represents` it, and its `mean`, `variance` and `detected`."""


def fit_preprocessing(
    name: str,
    matrix: Matrix,
    features: FeatureTable,
    training: Sequence[np.ndarray],
    settings: LayerFilter,
    *,
    keep_sex_chromosomes: bool = True,
    cap: int | None = None,
    requires_carriers: bool = False,
    threads: int = 1,
    study: pd.Series | None = None,
    batches: pd.DataFrame | None = None,
) -> Iterator[Fitted]:
    """One fit for each mask of training patients, which sees no other patient. `cap` keeps the most variable features.

    The first mask must leave a feature. A later one, a fold's, may leave none. `study` and the `batches` to correct
    are those of the matrix's patients. With `requires_carriers`, every discrete feature needs the carriers that a
    mutation does, and a layer may be left without features for that reason.
    """
    reasons = features.column("listed_out")
    if not keep_sex_chromosomes:
        reasons = reasons.mask(features.column("sex_chromosome") & (reasons == ""), "on a sex chromosome")
    excluded, is_mutation = pd.Categorical(reasons), features.column("is_mutation").to_numpy()
    is_scaled = study is not None and features.column(IS_SCALED).any()
    states = count_discrete_states(matrix, training, threads)
    for number, moments in enumerate(feature_moments(matrix, training, settings.collapse_duplicates, threads)):
        if is_mutation.any():
            moments = moments.join(count_carriers(matrix, training[number])[is_mutation])
        elif requires_carriers:
            moments = moments.join(next(states))
        if study is not None:
            moments = moments.assign(**across_studies(features, study[training[number]], is_scaled))
        verdicts = filter_features(moments, settings, excluded)
        rows, variance = np.flatnonzero(verdicts["status"] == KEPT), moments["variance"].to_numpy()
        lacks_carriers = "mode" in moments and (verdicts["status"] == TOO_FEW_CARRIERS).any()
        if number == 0 and not len(rows) and not lacks_carriers:
            raise _nothing_passes(name, verdicts["status"])
        promise = variance * moments["measured_share"].to_numpy() if study is not None else variance
        if cap is not None:
            rows = np.sort(rows[np.argsort(-promise[rows], kind="stable")[:cap]])
        sd = np.sqrt(variance[rows])
        sd[sd == 0] = 1
        if (genes := is_mutation[rows]).any():
            # One scale for all genes. By its own spread, a rare gene's carrier would count as far out.
            sd[genes] = np.sqrt(variance[rows][genes].mean())
        clip = NO_CLIP if is_mutation.any() else settings.outlier_z
        preprocessing = Preprocessing(
            rows, moments["mean"].to_numpy()[rows], sd, clip, bool(genes.any() and not genes[-1])
        )
        if "mode" in moments:
            preprocessing = replace(preprocessing, bounds=_bound_rare_directions(moments.iloc[rows], settings))
        if is_scaled:
            zeros = np.zeros(len(rows), np.float32)
            preprocessing = replace(preprocessing, mean=zeros, sd=zeros + 1, spread=np.sqrt(promise[rows]))
        elif batches is not None and not is_mutation.any():
            preprocessing = with_batches_corrected(preprocessing, matrix, training[number], batches)
        yield Fitted(preprocessing, verdicts.join(moments[["mean", "variance", "detected"]]))


def _bound_rare_directions(states: pd.DataFrame, settings: LayerFilter) -> np.ndarray | None:
    """Return bounds under which a discrete feature's few losses, or few gains, count as its mode; or None."""
    has_carriers = np.column_stack([states["below_mode"], states["above_mode"]]) > 0
    is_rare = np.column_stack(find_rare_directions(states, settings)) & has_carriers
    bounds = np.where(is_rare, states["mode"].to_numpy()[:, None], [-np.inf, np.inf]).astype(np.float32)
    return bounds if is_rare.any() else None


def with_batches_corrected(
    preprocessing: Preprocessing, matrix: Matrix, training: np.ndarray, batches: pd.DataFrame
) -> Preprocessing:
    """Adds the effect of each column of `batches` that shows in the training patients, if the layer is continuous."""
    patients, tested = np.flatnonzero(training), evenly_spaced(np.arange(len(preprocessing.rows)), TESTED_FEATURES)
    for _, batch in batches.iloc[patients].items() if len(tested) else ():
        some = np.concatenate(list(preprocessing.subset(tested).read(matrix, patients, batches)))
        if not holds_calls(some) and shows(some, batch):
            effect = fit_batch_effect(preprocessing.read(matrix, patients, batches), batch)
            preprocessing = replace(preprocessing, batches=[*preprocessing.batches, effect])
    if not preprocessing.batches:
        return preprocessing
    blocks = (pd.DataFrame(block.T) for block in preprocessing.read(matrix, patients, batches))
    mean, sd = np.hstack([[block.mean(), block.std()] for block in blocks]).astype(np.float32)
    # Of a feature that varied between the batches alone, only rounding is left.
    return replace(
        preprocessing, mean=mean, sd=np.where(sd > 1e-3 * preprocessing.sd, sd, preprocessing.sd), bounds=None
    )


def _nothing_passes(name: str, status: pd.Series) -> UserError:
    counts = ", ".join(f"{count} {why}" for why, count in status.value_counts().items() if count)
    return UserError(
        f"No feature of layer '{name}' passes the filters ({counts}). Check its `kind` and `scale`, or `filters`."
    )
