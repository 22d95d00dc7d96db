"""Error rates of a panel's claims in cohorts with an ordinary flaw, and of statistics on pooled out-of-fold risks."""

import numpy as np
import pandas as pd

import omistrat as om
from benchmarks.calibration.flawed_cohorts import FLAWS, draw_noise
from benchmarks.calibration.panels import WITH_COVARIATES
from benchmarks.calibration.rates import in_parallel, rate
from benchmarks.calibration.survival_cohorts import WITH_GAIN, draw
from omistrat.runtime.seeds import generator


def evaluate_quickly(cohort, run, **settings):
    return om.evaluate(om.PanelModel("quick", run, cores=1, progress=False, **settings), cohort)


def evaluate_flaw(flaw, run):
    return evaluate_quickly(FLAWS[flaw](generator(run, flaw)), run).performance


def false_claims_with_flaws(runs):
    for flaw in FLAWS:
        table = pd.concat(in_parallel(evaluate_flaw, flaw, runs)).set_index("model")
        for model in WITH_COVARIATES:
            yield rate("adds, said falsely", f"{flaw}; {model}", table["adds"][model], at_most=0.05)
        if "substage" not in flaw:  # there the omics alone do predict
            yield rate("predicts, said falsely", f"{flaw}; panel", table["predicts"]["panel"], at_most=0.05)


def evaluate_signal_beside_sites(site_count, run):
    """The signal is that of `true_gains`, at 200 events."""
    (cohort,) = draw(WITH_GAIN["spread signal"]._replace(site_count=site_count), [400], generator(run, "sites"))
    return evaluate_quickly(cohort, run).performance.set_index("model")["adds"]["clinical+panel"]


def true_gains_beside_sites(runs):
    for site_count in (8, 30):
        verdicts = in_parallel(evaluate_signal_beside_sites, site_count, runs // 2)
        yield rate(
            "adds, recognised", f"200 events, {site_count} sites that differ in survival", verdicts, at_least=0.8
        )


def evaluate_noise(_, run):
    """Return each statistic's verdict on the panel, in a cohort whose omics are noise."""
    cohort = draw_noise(generator(run, "noise"))
    result = evaluate_quickly(cohort, run, horizons=[1000])
    true_survival = np.exp(-1000 / 1500 * np.exp(0.3 * np.random.default_rng(0).normal(size=100_000))).mean()
    quartiles, curves = (table.query("model == 'panel'") for table in (result.calibration, result.risk_groups))
    bands = curves[curves["time"] <= 1000].groupby("group").last()
    return {
        "log-rank": curves["logrank_p"].iloc[0] < 0.05,
        "Schoenfeld": result.performance.set_index("model")["schoenfeld_p"]["panel"] < 0.05,
        "calibration": ((quartiles["ci_low"] <= true_survival) & (true_survival <= quartiles["ci_high"])).tolist(),
        "risk groups' bands": ((bands["low"] <= true_survival) & (true_survival <= bands["high"])).tolist(),
    }


def pooled_statistics(runs):
    table = pd.DataFrame(in_parallel(evaluate_noise, None, 2 * runs))
    for test in ("log-rank", "Schoenfeld"):
        yield rate("p < 0.05 by chance", f"out-of-fold risk on noise; {test}", table[test], at_most=0.05)
    for interval in ("calibration", "risk groups' bands"):
        yield rate("interval covers", f"out-of-fold risk on noise; {interval}", table[interval].sum(), at_least=0.95)


MEASURES = [false_claims_with_flaws, true_gains_beside_sites, pooled_statistics]
