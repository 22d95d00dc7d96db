"""The error rates of what is said about panels. Every run has its own fixed seed."""

import numpy as np
import pandas as pd

import omistrat as om
from benchmarks.calibration.rates import in_parallel, rate
from benchmarks.calibration.survival_cohorts import PATIENTS_PER_EVENT, WITH_GAIN, WITHOUT_GAIN, draw
from omistrat.runtime.seeds import generator
from omistrat.survival.curves import Z_95
from omistrat.survival.metrics import harrell_c

EVENTS, NEW_PATIENTS = (40, 80, 150, 300), 2000
INTERVALS = {"C": ("c_index", "ci_low", "ci_high"), "gain": ("gain", "gain_ci_low", "gain_ci_high")}
WITH_COVARIATES = ["clinical+panel", "clinical+omics"]


def claims_and_truth(setting, run):
    """What cross-validation says of each model, beside what the final model achieves in new patients."""
    (kind, events, with_truth), model = setting, om.PanelModel("quick", run, cores=1, progress=False)
    sizes = [PATIENTS_PER_EVENT * (events or EVENTS[run % len(EVENTS)])] + [NEW_PATIENTS] * with_truth
    cohort, *new = draw((WITHOUT_GAIN | WITH_GAIN)[kind], sizes, generator(run, kind))
    result = om.evaluate(model, cohort)
    table = result.performance.set_index("model").assign(
        beats_random=result.comparison["ci_low"][0] > 0, interacts=result.subgroups["interaction_p"][0] < 0.05
    )
    if with_truth:
        risks = model.fit(cohort).predict(new[0]).rename(columns={"risk": "risk_panel"})
        table["true_c_index"] = [
            harrell_c(new[0].clinical.y(), risks[f"risk_{name}"].fillna(0)) for name in table.index
        ]
        table["true_gain"] = table["true_c_index"] - table["true_c_index"]["clinical"]
    return table.reset_index().assign(run=run)


def _runs(kind, runs, events=None, with_truth=True):
    return pd.concat(in_parallel(claims_and_truth, (kind, events, with_truth), runs), ignore_index=True)


def _said_to_add(claim, kind, table, **target):
    for model in WITH_COVARIATES:
        yield rate(claim, f"{kind}; {model}", table["adds"][table["model"] == model], **target)


def panel_intervals(runs):
    """The width is against that which would give the errors in standard errors a root mean square of 1."""
    for kind in ("noise", *WITH_GAIN):
        table = _runs(kind, runs)
        for name, (estimate, low, high) in INTERVALS.items():
            for model, rows in table.groupby("model", sort=False):
                if name == "C" or model in WITH_COVARIATES:
                    truth, case = rows[f"true_{estimate}"], f"{kind}; {name} of {model}"
                    yield rate("interval covers", case, truth.between(rows[low], rows[high]), at_least=0.95)
                    errors = (rows[estimate] - truth) / (rows[high] - rows[low]).clip(1e-3) * 2 * Z_95
                    width = 1 / np.sqrt(np.mean(errors**2))
                    target = {"target": "0.95 to 1.3", "holds": 0.95 <= width <= 1.3}
                    yield {"claim": "width over that needed", "case": case, "runs": runs, "rate": width} | target
        by_run = table.drop_duplicates("run")
        yield rate("interaction by chance", kind, by_run["interacts"], at_most=0.05)
        if kind == "noise":
            yield rate("beats random panels, said falsely", kind, by_run["beats_random"], at_most=0.05)
            yield from _said_to_add("adds, said falsely", kind, table, at_most=0.05)


def false_gains(runs):
    for kind in (kind for kind in WITHOUT_GAIN if kind != "noise"):
        yield from _said_to_add("adds, said falsely", kind, _runs(kind, runs, with_truth=False), at_most=0.05)


def true_gains(runs):
    table = _runs("spread signal", runs, 200)
    truth = table.groupby("model")["true_c_index"].mean()
    case = f"200 events, C from {truth['clinical']:.3f} to {truth['clinical+panel']:.3f}"
    yield from _said_to_add("adds, recognised", case, table, at_least=0.8)


MEASURES = [panel_intervals, false_gains, true_gains]
