"""The models, their comparators and the panel's markers in each study."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from scipy import special

from omistrat.data.clinical import Clinical
from omistrat.data.discrete_features import is_discrete
from omistrat.data.features import FeatureTable
from omistrat.data.matrix import Matrix
from omistrat.panels.claims import GAIN, REFITTED
from omistrat.panels.comparators import COMBINED_DIFFERENCE, RANDOM, RANDOM_PANELS, signature_scores
from omistrat.panels.performance import with_covariates_recorded
from omistrat.panels.signatures import PublishedSignature
from omistrat.survival import across_studies
from omistrat.survival.across_studies import LEFT_OUT, LOGIT, PLAIN, POOLED, VALIDATION, summary_of
from omistrat.survival.bootstrap import bootstrap_weights, mean_concordance
from omistrat.survival.curves import Z_95

C_INDEX = ["c_index", "ci_low", "ci_high"]
DIFFERENCE = ["difference", "difference_ci_low", "difference_ci_high"]
COLUMNS = ["study", "model", "patients", "events", *C_INDEX, "role", *GAIN, *DIFFERENCE, *COMBINED_DIFFERENCE]
MARKER_KEYS = ["layer", "feature", "gene"]
MARKER_COLUMNS = [*MARKER_KEYS, "study", "role", "patients", "events", "hazard_ratio", "ci_low", "ci_high"]


def concordance_in_study(
    models: Mapping[str, np.ndarray],
    comparators: Mapping[str, np.ndarray],
    y: np.ndarray,
    seed: int,
    score_names: Collection[str],
) -> pd.DataFrame:
    """From risks by patient, with NaN where there is none. A comparator may be several, in rows, and gets their mean.

    `gain` is a model's over `clinical`, and `difference` the panel's over a comparator, in the patients with both.
    The comparators in `score_names` are the user's scores, with which `clinical+panel` is compared too.
    """
    weights, rows = bootstrap_weights(y, seed), []

    def draws(risks: np.ndarray, has: np.ndarray) -> np.ndarray:
        patients = np.flatnonzero(has)
        # One risk for all says that the study lacks the inputs, and nothing of the model.
        parts = [(patients, risk[has]) for risk in np.atleast_2d(risks) if has.any() and np.ptp(risk[has]) > 0]
        return mean_concordance(y, parts, weights)

    def paired(risks: np.ndarray, others: np.ndarray, names: list[str]) -> dict[str, float]:
        has = _has(risks) & _has(others)
        return dict(zip(names, _normal_interval(draws(risks, has) - draws(others, has)), strict=True))

    for name, risks in [*models.items(), *comparators.items()]:
        has = _has(risks)
        own = draws(risks, has)
        ends = special.expit(_normal_interval(special.logit(np.clip(own, 0.01, 0.99))))[1:]
        row = {"model": name, "patients": has.sum(), "events": y["event"][has].sum()}
        row |= {"c_index": own[0], "ci_low": np.minimum(ends[0], own[0]), "ci_high": np.maximum(ends[1], own[0])}
        if name in comparators and "panel" in models:
            row |= paired(models["panel"], risks, DIFFERENCE)
            if name in score_names and "clinical+panel" in models:
                row |= paired(models["clinical+panel"], risks, COMBINED_DIFFERENCE)
        elif name != "clinical" and "clinical" in models:
            row |= paired(risks, models["clinical"], GAIN)
        rows.append(row)
    return pd.DataFrame(rows).reindex(columns=COLUMNS)


def _has(risks: np.ndarray) -> np.ndarray:
    return ~np.isnan(np.atleast_2d(risks)).all(axis=0)


def _normal_interval(draws: np.ndarray) -> np.ndarray:
    """Symmetric, so that the summary can be computed again from the table."""
    error = pd.Series(draws[1:]).std()
    return draws[0] + np.array([0, -Z_95, Z_95]) * error


def left_out_studies(
    risks: pd.DataFrame,
    rivals: pd.DataFrame,
    signatures: Mapping[str, PublishedSignature],
    clinical: Clinical,
    seed: int,
) -> pd.DataFrame:
    """From the `risks` and `rivals` of `score_folds`. Empty unless each fold is a study."""
    y, tables, folds = clinical.y(), [], rivals.to_dict("records")
    studies = [clinical.origin.iloc[fold["patient"]].drop_duplicates() for fold in folds]
    if clinical.study is None or pd.concat(studies).duplicated().any() or any(len(own) > 1 for own in studies):
        return pd.DataFrame(columns=COLUMNS)
    for fold, own in zip(folds, studies, strict=True):
        test, in_fold = fold["patient"], risks[risks["fold"] == fold["fold"]]
        recorded = with_covariates_recorded(in_fold.assign(patient=test[0]), clinical)["model"].tolist()
        models = {
            model: risk if model in recorded else risk * np.nan for model, risk in in_fold[["model", "risk"]].to_numpy()
        }
        comparators = {RANDOM: fold["random"].reshape(RANDOM_PANELS, -1)}
        comparators |= {
            name: np.where(
                signature.patients_with_it, signature_scores(signature, clinical, seed, fold["training"]), np.nan
            )[test]
            for name, signature in signatures.items()
            if signature.values.size
        }
        comparators |= {name: column.to_numpy(float)[test] for name, column in clinical.scores.items()}
        table = concordance_in_study(models, comparators, y[test], seed, clinical.scores.columns)
        tables.append(table.assign(study=own["study"].iloc[0], role=LEFT_OUT))
    return pd.concat(tables, ignore_index=True)


def with_summary_of_studies(table: pd.DataFrame, performance: pd.DataFrame | None = None) -> pd.DataFrame:
    """As `studies.tsv`. `performance` is the cross-validation's, where studies were left out.

    The summary's gain is that of the validation studies. Without any, it is the cross-validation's own, so that one
    gain never has two intervals.
    """

    def summarise(rows: pd.DataFrame) -> dict[str, float]:
        # Each study that is left out has trained the models of the others, as in any cross-validation.
        widening = 1 + (rows["role"] == LEFT_OUT).mean() * (REFITTED - 1)
        external = rows[rows["role"] == VALIDATION]
        with_gain = external.dropna(subset="gain")
        if external.empty and performance is not None:
            with_gain = performance[performance["model"] == rows["model"].iloc[0]]
        summary = with_gain[GAIN].iloc[0].to_dict() if len(with_gain) == 1 else summary_of(with_gain, GAIN, PLAIN)
        for columns in (DIFFERENCE, COMBINED_DIFFERENCE):
            summary |= summary_of(rows, columns, PLAIN, widening)
        return summary | summary_of(rows, C_INDEX, LOGIT, widening)

    return across_studies.with_summaries(table, ["model"], "c_index", summarise)


def markers_by_study(
    panel: pd.DataFrame, matrices: Mapping[str, Matrix], features: Mapping[str, FeatureTable], clinical: Clinical
) -> pd.DataFrame:
    """In each pooled study, if there are any. `panel` is as its file."""
    if clinical.study is None:
        return pd.DataFrame(columns=MARKER_COLUMNS)
    names = panel[["layer", "feature"]].to_numpy()
    values = np.vstack(
        [matrices[layer].take(features[layer].rows_of(pd.Series([feature]))) for layer, feature in names]
    )
    tables = []
    for study in clinical.study[clinical.followed].unique():
        own = (clinical.followed & (clinical.study == study)).to_numpy()
        tables.append(markers_in_study(panel, values[:, own], clinical.y(own)).assign(study=study, role=POOLED))
    return pd.concat(tables, ignore_index=True)


def _get_unit(values: np.ndarray) -> float:
    """Return one SD; or for a discrete marker the step between two calls, such as from wild type to mutated."""
    steps = np.diff(np.unique(values[~np.isnan(values)]))
    if not len(steps):
        return np.nan
    return steps.min() if is_discrete(values) else np.nanstd(values, ddof=1)


def markers_in_study(markers: pd.DataFrame, values: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    """Hazard ratios for one SD within the study, or for one step of a call. `values` are markers by its patients."""
    ratios = pd.DataFrame([across_studies.hazard_ratio(marker / _get_unit(marker), y) for marker in values])
    return markers[MARKER_KEYS].reset_index(drop=True).join(ratios).reindex(columns=MARKER_COLUMNS)
