"""The panel against random panels, published signatures and the user's scores, on the same patients and folds."""

from collections.abc import Callable, Mapping
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.covariates import COVARIATE_PENALTY, CovariateEncoder
from omistrat.data.fitting import with_batches_corrected
from omistrat.data.matrix import Matrix
from omistrat.data.preprocessing import Preprocessing, standardised
from omistrat.panels.claims import GAIN, REFITTED
from omistrat.panels.design import Design
from omistrat.panels.fusion import fit_fusion
from omistrat.panels.scorers import LinearScorer
from omistrat.panels.selection import fit_panel
from omistrat.panels.signatures import PublishedSignature
from omistrat.panels.verdicts import Conditions, judge_models
from omistrat.runtime.seeds import generator
from omistrat.survival.bootstrap import bootstrap_weights, interval, mean_concordance
from omistrat.survival.cox import CoxRegression
from omistrat.survival.resampling import draw_group_folds

RANDOM = "random panels"
RANDOM_PANELS, INNER_FOLDS, CLIP = 20, 5, 5
COLUMNS = ["comparator", "c_index", "difference", "ci_low", "ci_high", *GAIN, "adds"]
COMBINED_DIFFERENCE = ["clinical_panel_difference", "clinical_panel_ci_low", "clinical_panel_ci_high"]
COLUMNS += ["patients", "found", "listed", "layers", "note", *COMBINED_DIFFERENCE]

Scorer = Callable[[np.ndarray], np.ndarray]
"""From the training patients' rows to every patient's score, with NaN where there is none."""


def random_risks(training: Design, y: np.ndarray, test: Design, panel: LinearScorer, seed: int) -> np.ndarray:
    """Panels by test patients. Each has as many features of each layer as the real one, in a ridge Cox model."""
    rng, risks = generator(seed, "random panels"), []
    counts = {layer: np.isin(panel.columns, columns).sum() for layer, columns in training.columns.items()}
    for _ in range(RANDOM_PANELS):
        drawn = np.concatenate([rng.choice(training.columns[layer], count, False) for layer, count in counts.items()])
        risks.append(fit_panel(training.X[:, drawn], y).predict(test.X[:, drawn]))
    return np.array(risks, float)


def compare_panel(
    rivals: pd.DataFrame,
    signatures: Mapping[str, PublishedSignature],
    clinical: Clinical,
    conditions: Conditions,
    seed_sd: float,
    seed: int,
) -> pd.DataFrame:
    """`rivals` are those of `score_folds`. `gain` is what the panel adds to a comparator and the covariates.

    A user's score may hold clinical variables itself, so `clinical+panel` is compared with it too.
    """
    y, weights, folds = clinical.y(), bootstrap_weights(clinical.y(), seed), rivals.to_dict("records")
    conditions = conditions.drop_unassociated_batches()
    against = partial(_against, folds=folds, clinical=clinical, weights=weights, conditions=conditions, seed_sd=seed_sd)
    random = [(fold["patient"], risk) for fold in folds for risk in fold["random"].reshape(RANDOM_PANELS, -1)]
    rows = [{"comparator": RANDOM} | _difference(folds, random, y, weights, np.ones(len(y), bool))]
    for name, signature in signatures.items():
        row = {"comparator": name, "found": signature.values.shape[1], "listed": signature.listed}
        if not row["found"]:
            rows.append(row | {"note": "none of its features is in the cohort"})
            continue
        row |= {"layers": signature.layers, "note": "" if signature.weights is not None else "weights fitted here"}
        scorer = partial(signature_scores, signature, clinical, seed)
        rows.append(row | against(scorer, signature.patients_with_it))
    for name, column in clinical.scores.items():
        scores = column.to_numpy(float)
        has_score = ~np.isnan(scores)
        row = {"comparator": name} | against(partial(_as_given, scores), has_score)
        if "combined_risk" in rivals:
            combined = [fold | {"risk": fold["combined_risk"]} for fold in folds]
            theirs = [(fold["patient"], np.nan_to_num(scores[fold["patient"]])) for fold in folds]
            difference = _difference(combined, theirs, y, weights, has_score)
            row |= zip(COMBINED_DIFFERENCE, itemgetter("difference", "ci_low", "ci_high")(difference), strict=True)
        rows.append(row)
    table = pd.DataFrame(rows).reindex(columns=COLUMNS).astype({"layers": str, "note": str})
    return table.assign(adds=table["adds"].eq(True)).fillna({"layers": "", "note": ""})


def _as_given(scores: np.ndarray, training: np.ndarray) -> np.ndarray:
    return scores


def signature_scores(signature: PublishedSignature, clinical: Clinical, seed: int, training: np.ndarray) -> np.ndarray:
    """A weighted sum of z-scores. Without weights they are fitted, and the training patients' are out of fold."""
    y, values = clinical.y(), signature.values.T
    if clinical.correct_for.shape[1]:  # as the panel's markers are
        matrix, rows = Matrix.from_frame(pd.DataFrame(signature.values)), np.arange(len(values))
        plain, is_training = (
            Preprocessing(rows, np.zeros(len(rows)), np.ones(len(rows)), CLIP),
            np.isin(np.arange(len(y)), training),
        )
        values = with_batches_corrected(plain, matrix, is_training, clinical.correct_for).corrected(
            values, clinical.correct_for
        )
    X = standardised(values.T, training).clip(-CLIP, CLIP)
    if signature.weights is not None:
        return X @ signature.weights
    scores = fit_panel(X[training], y[training]).predict(X)
    inner = draw_group_folds(y[training], INNER_FOLDS, generator(seed, "signature"))
    for fold in range(INNER_FOLDS):
        fitted, held_out = training[inner != fold], training[inner == fold]
        scores[held_out] = fit_panel(X[fitted], y[fitted]).predict(X)[held_out]
    return scores


def _difference(
    folds: list[dict[str, Any]], theirs: list[tuple], y: np.ndarray, weights: np.ndarray, has: np.ndarray
) -> dict[str, Any]:
    ours = [(fold["patient"], fold["risk"]) for fold in folds]
    panel, rival = (mean_concordance(y, parts, weights * has) for parts in (ours, theirs))
    difference, low, high = interval(panel - rival, REFITTED)
    patients = has[np.unique(np.concatenate([fold["patient"] for fold in folds]))].sum()
    return {"c_index": rival[0], "difference": difference, "ci_low": low, "ci_high": high, "patients": patients}


def _against(
    scorer: Scorer,
    has: np.ndarray,
    folds: list[dict[str, Any]],
    clinical: Clinical,
    weights: np.ndarray,
    conditions: Conditions,
    seed_sd: float,
) -> dict[str, Any]:
    """In the patients who have the comparator. It joins the covariates, as one more of them."""
    y, alone, joined = clinical.y(), [], []
    for fold in folds:
        training, test = fold["training"][has[fold["training"]]], fold["patient"]
        if y["event"][training].sum() < INNER_FOLDS:
            return {"note": "in some fold, too few of the training patients who have it had the event"}
        scores = np.nan_to_num(scorer(training))
        known = clinical.covariates_with_substages.assign(**{"(comparator)": scores})
        X = CovariateEncoder.fit_to_outcome(known.iloc[training], y[training]).transform(known)
        fusion = fit_fusion(X[training], fold["inner"][has[fold["training"]], None], y[training])
        risks = {
            "clinical": CoxRegression(COVARIATE_PENALTY).fit(X[training], y[training]).predict(X[test]),
            "clinical+panel": fusion.risk(X[test], fold["risk"][:, None]),
        }
        alone.append((test, scores[test]))
        key = {"repeat": fold["repeat"], "fold": fold["fold"], "patient": test}
        joined += [pd.DataFrame(key | {"model": model, "risk": risk}) for model, risk in risks.items()]
    verdict = judge_models(pd.concat(joined), y, weights * has, conditions, seed_sd).performance.iloc[-1]
    return _difference(folds, alone, y, weights, has) | verdict[[*GAIN, "adds"]].to_dict()
