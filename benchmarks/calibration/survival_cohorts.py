"""Cohorts with follow-up, in which it is known what the omics can tell beyond age and stage."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import omistrat as om

FEATURES, FACTORS, ECHOES = 150, 5, 25
PATIENTS_PER_EVENT = 2


class Truth(NamedTuple):
    """Log hazard ratios are for one SD."""

    factor: float = 0
    """Of something that many features measure."""
    markers: float = 0
    """Of each of four single features."""
    echo: str = ""
    """The covariate whose whole effect some features repeat."""
    bent_age: bool = False
    coded_stage: bool = False
    missing_stage: float = 0
    site_count: int = 0
    """TCGA source sites of unequal size, which differ in survival and in every feature."""


WITHOUT_GAIN = {
    "noise": Truth(),
    "echo of a bent age": Truth(echo="age", bent_age=True),
    "echo of coded categories": Truth(echo="stage", coded_stage=True),
    "echo of a stage that 40% lack": Truth(echo="stage", missing_stage=0.4),
}
WITH_GAIN = {"spread signal": Truth(factor=0.72), "four markers": Truth(markers=0.35)}


def draw(truth, sizes, rng):
    """A cohort of each size, from one population."""
    n = sum(sizes)
    age, stage = rng.normal(size=n), rng.choice(4, n, p=[0.3, 0.3, 0.25, 0.15])
    effects = {
        "age": 0.6 * np.minimum(age**2, 5) if truth.bent_age else 0.55 * age,
        "stage": np.array([0, 1.5, 0.2, 1.1])[stage] if truth.coded_stage else 0.7 * stage,
    }
    factors = rng.normal(size=(n, FACTORS))
    layers = [factors @ rng.normal(0, 0.3, (FACTORS, FEATURES)) + rng.normal(size=(n, FEATURES)) for _ in range(2)]
    if truth.echo:
        layers[0][:, :ECHOES] += effects[truth.echo][:, None] / effects[truth.echo].std()
    layers[1][:, :4] = markers = rng.normal(size=(n, 4))
    log_hazard = sum(effects.values()) + truth.factor * factors[:, 0] + truth.markers * markers.sum(axis=1)
    ids = [f"P{number:04d}" for number in range(n)]
    if truth.site_count:
        site = rng.choice(truth.site_count, n, p=rng.dirichlet(np.full(truth.site_count, 2)))
        log_hazard += rng.normal(0, 0.4, truth.site_count)[site]
        layers = [values + rng.normal(0, 0.3, (truth.site_count, FEATURES))[site] for values in layers]
        ids = [f"TCGA-{code:02d}-{number:04d}" for number, code in enumerate(site)]
    death, lost = rng.exponential(1500 / np.exp(log_hazard - log_hazard.mean())), rng.uniform(0.1, 1.9, n)
    lost *= np.quantile(death / lost, 1 / PATIENTS_PER_EVENT)
    clinical = pd.DataFrame(
        {
            "OS": (death <= lost).astype(int),
            "OS.time": np.ceil(np.minimum(death, lost)),
            "age": (60 + 10 * age).round(),
            "stage": np.where(rng.random(n) < truth.missing_stage, np.nan, stage + 1),
            "arm": rng.choice(["A", "B", "C"], n),
        },
        pd.Index(ids),
    )
    frames = (pd.DataFrame(values, clinical.index).add_prefix("G") for values in layers)
    measured = {name: om.Layer(frame, "other", "raw") for name, frame in zip("ab", frames, strict=True)}
    everyone = om.Cohort(measured, clinical, covariates=["age", "stage"], subgroups=["arm"])
    return [everyone[clinical.index[end - size : end]] for size, end in zip(sizes, np.cumsum(sizes), strict=True)]
