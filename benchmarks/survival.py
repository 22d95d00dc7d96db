"""The survival models and one voting round, on one thread. Each timing includes predicting new patients."""

from typing import NamedTuple

import numpy as np

from benchmarks.cohorts import REAL, read_real
from benchmarks.harness import in_python, in_r, row, timed
from omistrat.panels.filters import FILTERS, VOTERS, Resample
from omistrat.panels.selection import fit_panel
from omistrat.survival.boosting import CoxBoosting
from omistrat.survival.elastic_net import CoxElasticNet
from omistrat.survival.forest import SurvivalForest
from omistrat.survival.likelihood import partial_likelihood
from omistrat.survival.metrics import harrell_c
from omistrat.survival.outcome import in_time_order, make_outcome
from omistrat.survival.resampling import stratified_folds
from omistrat.survival.screen import univariate_cox

TREES = 300


class Task(NamedTuple):
    name: str
    X: np.ndarray
    y: np.ndarray
    new: np.ndarray
    new_y: np.ndarray

    def in_r(self, task, package):
        return in_r(
            task,
            package,
            X=self.X,
            new=self.new,
            outcome=np.column_stack([self.y["time"], self.y["event"]]),
            trees=[TREES],
        )

    def compare(self, name, peer, ours, theirs):
        """Each is seconds and the new patients' risks."""
        scores = [np.nan if risk is None else harrell_c(self.new_y, risk) for _, risk in (ours, theirs)]
        return row(name, self.name, peer, ours[0], theirs[0], "held-out C {:.3f} against {:.3f}".format(*scores))


def _split(name, X, y, train):
    X = (X - X[train].mean(axis=0)) / X[train].std(axis=0)
    return Task(
        f"{name} {train.sum()} x {X.shape[1]}, {y['event'][train].sum()} events",
        X[train],
        y[train],
        X[~train],
        y[~train],
    )


def _simulated(n, p, follow_up):
    rng = np.random.default_rng([n, p])
    factors = rng.normal(size=(n + 600, 10))
    X = rng.normal(size=(n + 600, p)) + factors[:, np.arange(p) % 10]
    death, lost = rng.exponential(np.exp(factors[:, 1] / 2 - factors[:, 0])), rng.exponential(follow_up, n + 600)
    return _split("simulated", X, make_outcome(np.minimum(death, lost), death < lost), np.arange(n + 600) < n)


def tasks():
    yield _simulated(200, 60, 0.5)
    yield _simulated(700, 150, 0.2)
    if REAL is None:
        yield _simulated(270, 2000, 2)
        return
    folds = read_real("OV", "folds.tsv").iloc[:, 0]
    clinical, X = read_real("OV", "clinical.tsv").loc[folds.index], read_real("OV", "expression.tsv.gz")[folds.index].T
    yield _split(
        "OV expression", X.to_numpy(), make_outcome(clinical["OS.time"], clinical["OS"]), (folds != 1).to_numpy()
    )


def forest():
    def rftvc():
        from rftvc import SurvivalForestTV, make_survival_y

        model = SurvivalForestTV(TREES, min_ids_leaf=3, min_events_leaf=1, max_bins=16, n_jobs=1, random_state=0)
        return model.fit(task.X, make_survival_y(task.y["time"], task.y["event"])).predict(task.new)

    def scikit_survival():
        from sksurv.ensemble import RandomSurvivalForest

        return (
            RandomSurvivalForest(TREES, max_samples=0.632, low_memory=True, random_state=0)
            .fit(task.X, task.y)
            .predict(task.new)
        )

    for task in tasks():
        ours = timed(lambda task=task: SurvivalForest(TREES).fit(task.X, task.y).predict(task.new))
        yield task.compare("forest", "randomForestSRC", ours, task.in_r("rfsrc", "randomForestSRC"))
        yield task.compare("forest", "ranger", ours, task.in_r("ranger", "ranger"))
        yield task.compare("forest", "rftvc", ours, in_python(rftvc))
        yield task.compare("forest", "scikit-survival", ours, in_python(scikit_survival))


def vote():
    """Accuracy is that of a ridge model on the features with at least half of the votes."""

    def votes():
        data = Resample(task.X.astype(np.float32), task.y, np.arange(len(task.y)), TREES, 1)
        return sum(FILTERS[name](data).selected.astype(int) for name in VOTERS)

    def scored(seconds, counts):
        return seconds, None if counts is None else fit_panel(task.X[:, counts >= 2], task.y).predict(
            task.new[:, counts >= 2]
        )

    for task in tasks():
        yield task.compare(
            "vote", "randomForestSRC and survival", scored(*timed(votes)), scored(*task.in_r("vote", "randomForestSRC"))
        )


def cox_screen():
    for task in tasks():
        (ours, table), (theirs, coef) = (
            timed(lambda task=task: univariate_cox(task.X, task.y)),
            task.in_r("screen", "survival"),
        )
        note = "" if coef is None else f"coefficients differ by {np.abs(table['coef'] - coef).max():.0e} at most"
        yield row("cox_screen", task.name, "survival::coxph.fit", ours, theirs, note)


def elastic_net():
    def scikit_survival():
        """It has no cross-validation of its own, so it gets ours, with the path that glmnet uses."""
        from sksurv.linear_model import CoxnetSurvivalAnalysis

        def log_likelihoods(eta, y):
            order, time, event = in_time_order(y)
            return np.array([partial_likelihood(column[order], time, event, False)[0] for column in eta.T])

        whole, scores = CoxnetSurvivalAnalysis(l1_ratio=0.5).fit(task.X, task.y), []
        folds = stratified_folds(task.y["event"], 10, np.random.default_rng(0))
        for train in (folds != fold for fold in range(10)):
            eta = (
                task.X
                @ CoxnetSurvivalAnalysis(l1_ratio=0.5, alphas=whole.alphas_).fit(task.X[train], task.y[train]).coef_
            )
            scores.append(log_likelihoods(eta, task.y) - log_likelihoods(eta[train], task.y[train]))
        shortest = min(map(len, scores))
        return task.new @ whole.coef_[:, np.nanargmax(sum(fold[:shortest] for fold in scores))]

    for task in tasks():
        ours = timed(lambda task=task: CoxElasticNet(ties="breslow").fit(task.X, task.y).predict(task.new))
        yield task.compare("elastic_net", "cv.glmnet", ours, task.in_r("glmnet", "glmnet"))
        yield task.compare("elastic_net", "scikit-survival", ours, in_python(scikit_survival))


def boosting():
    def scikit_survival():
        from sksurv.ensemble import ComponentwiseGradientBoostingSurvivalAnalysis

        return ComponentwiseGradientBoostingSurvivalAnalysis().fit(task.X, task.y).predict(task.new)

    for task in tasks():
        ours = timed(lambda task=task: CoxBoosting().fit(task.X, task.y).predict(task.new))
        yield task.compare("boosting", "glmboost", ours, task.in_r("glmboost", "mboost"))
        yield task.compare("boosting", "scikit-survival", ours, in_python(scikit_survival))
