"""The strongest simple baselines. Layers are frames with patients in rows; outcomes have `OS` and `OS.time`."""

import numpy as np
from lifelines.utils import concordance_index
from scipy.optimize import minimize
from sklearn.model_selection import StratifiedKFold

RIDGE_PENALTY, RIDGE_FEATURES = 5, 5000


def z_scores(values, train, keep=None):
    """Of the features that vary most in the training patients, clipped, with the mean for what is missing."""
    training = values.loc[values.index.intersection(train)]
    spread = training.std().loc[lambda sd: sd > 0]
    spread = spread.nlargest(keep or len(spread))
    return ((values[spread.index] - training[spread.index].mean()) / spread).clip(-5, 5).fillna(0)


def _expected_events(outcome, score):
    """By Breslow's estimate; and the log partial likelihood."""
    time, event, weight = outcome["OS.time"].to_numpy(), outcome["OS"].to_numpy(), np.exp(score)
    at_risk = time[None] >= time[:, None]
    totals = at_risk @ weight
    return weight * ((event / totals) @ at_risk), event @ (score - np.log(totals))


def _cox(outcome, design, non_negative=0):
    """Lightly penalised coefficients, of which the last `non_negative` cannot fall below zero."""

    def loss(coef):
        expected, likelihood = _expected_events(outcome, design @ coef)
        return coef @ coef / 2 - likelihood, coef - design.T @ (outcome["OS"].to_numpy() - expected)

    bounds = [(None, None)] * (design.shape[1] - non_negative) + [(0, None)] * non_negative
    return minimize(loss, np.zeros(design.shape[1]), jac=True, bounds=bounds).x


def _ridge_score(kernel, outcome, offset, fitted, scored):
    """One Newton step of a ridge Cox model, from the clinical model's score."""
    expected, _ = _expected_events(outcome.iloc[fitted], offset[fitted])
    system = expected[:, None] * kernel[np.ix_(fitted, fitted)] + RIDGE_PENALTY * np.eye(len(fitted))
    return kernel[np.ix_(scored, fitted)] @ np.linalg.solve(system, outcome["OS"].to_numpy()[fitted] - expected)


def late_fusion_risk(layers, covariates, outcome, train, test):
    """A ridge score for each layer, weighted beside the covariates by inner out-of-fold scores."""
    everyone = train.append(test)
    outcome, fitted, new = outcome.loc[everyone], np.arange(len(train)), np.arange(len(train), len(everyone))
    clinical = z_scores(covariates.loc[everyone], train).to_numpy()
    offset, scores = clinical @ _cox(outcome.iloc[fitted], clinical[fitted]), []
    for values in layers.values():
        z = z_scores(values.loc[values.index.intersection(everyone)], train, RIDGE_FEATURES)
        z = z.reindex(everyone).fillna(0).to_numpy()
        kernel, score = z @ z.T / z.shape[1], np.zeros(len(everyone))
        for inner, held in StratifiedKFold(10, shuffle=True, random_state=0).split(fitted, outcome["OS"].iloc[fitted]):
            score[held] = _ridge_score(kernel, outcome, offset, inner, held)
        score[new] = _ridge_score(kernel, outcome, offset, fitted, new)
        scores.append(score)
    design = np.column_stack([clinical, np.sum(scores, axis=0), *scores])
    risk = design[new] @ _cox(outcome.iloc[fitted], design[fitted], len(scores) + 1)
    return risk + 1e-6 * np.mean(scores, axis=0)[new]  # breaks the ties of a fit that gave omics no weight


def late_fusion_c_index(layers, clinical, folds):
    """Harrell's C with age and stage, as the mean over the folds."""
    covariates = clinical[["age"]]
    if "stage" in clinical:
        numerals = clinical["stage"].str.extract(r"Stage (IV|I+)")[0]
        covariates = covariates.assign(stage=numerals.map({"I": 1, "II": 2, "III": 3, "IV": 4}))
    scores = []
    for _, fold_of in folds.items():
        for _, test in fold_of.groupby(fold_of).groups.items():
            risk = late_fusion_risk(layers, covariates, clinical, fold_of.index.drop(test), test)
            scores.append(concordance_index(clinical.loc[test, "OS.time"], -risk, clinical.loc[test, "OS"]))
    return np.mean(scores)
