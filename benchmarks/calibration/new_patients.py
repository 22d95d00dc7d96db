"""How often a risk is withheld, and a validation study is z-scored, in real cohorts."""

import numpy as np
import pandas as pd

import omistrat as om
from benchmarks.accuracy import TCGA
from benchmarks.calibration.rates import in_parallel, rate
from benchmarks.cohorts import REAL, layers_of, read_real
from omistrat.runtime.seeds import generator

OFFSET_SDS = (0.5, 1)  # of a laboratory's feature-specific offsets, in each feature's own SD
SMALL = {"effort": "quick", "cores": 1, "progress": False, "voting": {"trees": 10}}


def score_held_out_patients(_, run):
    """Fit two thirds of a cohort, in one continuous layer or in all, and return what happens to the other third."""
    name, rng = TCGA[run % len(TCGA)], generator(run, "held out")
    clinical = read_real(name, "clinical.tsv")
    frames = {kind: read_real(name, f"{kind}.tsv.gz").T for kind in layers_of(name) if kind not in ("mutation", "cnv")}
    kinds = [kind for kind, frame in frames.items() if len(frame) > 0.6 * len(clinical)]
    kinds = kinds if run // len(TCGA) % 2 else [rng.choice(kinds)]
    layers = {kind: om.Layer(frames[kind], kind) for kind in kinds}
    cohort = om.Cohort(layers, clinical, min_layers=1)
    is_test = pd.Series(rng.random(len(cohort)) < 1 / 3, cohort.patients)
    model, test = om.Model(panel=om.PanelModel(**SMALL).fit(cohort[~is_test])), cohort[is_test]
    outcomes = {}
    for offset_sd in (0, *OFFSET_SDS):
        frames = {kind: layer.usable_frame().dropna(how="all") for kind, layer in test.layers.items()}
        shifted = {
            kind: om.Layer(frame + offset_sd * frame.std() * rng.normal(size=frame.shape[1]), kind, "raw")
            for kind, frame in frames.items()
        }
        study = om.Cohort(shifted, test.outcome, time="time", event="event", time_unit="days", min_layers=1)
        is_z_scored = om.validate(model, {"test": study}).overview["standardised"].item()
        try:
            is_withheld = model.predict(study)["note"].str.contains("unlike|far outside").tolist()
        except om.UserError:  # the whole file is refused
            is_withheld = [True] * len(study)
        outcomes[offset_sd] = is_withheld, is_z_scored
    return outcomes


def out_of_distribution(runs):
    if REAL is None:
        return
    results = in_parallel(score_held_out_patients, None, runs // len(TCGA) * len(TCGA))
    for offset_sd in (0, *OFFSET_SDS):
        is_withheld, is_z_scored = zip(*(result[offset_sd] for result in results), strict=True)
        case = f"offsets of {offset_sd} SD" if offset_sd else "held-out patients of the same cohort"
        targets = [{"at_most": 0.01}, {"at_most": 0.05}] if not offset_sd else [{}, {}]
        yield rate("risk withheld", case, np.concatenate(is_withheld), **targets[0])
        yield rate("validation study z-scored", case, is_z_scored, **targets[1])


MEASURES = [out_of_distribution]
