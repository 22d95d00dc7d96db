"""Cohorts with one ordinary flaw, in which the omics tell nothing about the outcome beyond the covariates."""

import numpy as np
import pandas as pd

import omistrat as om

STAGES = np.array(["Stage IIB", "Stage IIIA", "Stage IIIB", "Stage IIIC", "Stage IV"])
STAGE_FREQUENCIES = [0.05, 0.3, 0.25, 0.35, 0.05]
SITE_COUNT = 8


def draw_expression(rng, patient_count, feature_count=200):
    factors = rng.normal(size=(patient_count, 5)) @ rng.normal(0, 0.3, (5, feature_count))
    return 8 + factors + rng.normal(size=(patient_count, feature_count))


def draw_clinical(rng, log_hazard):
    """Return OS and an age whose log hazard ratio, 0.3 per SD, adds to `log_hazard`."""
    age = rng.normal(size=len(log_hazard))
    log_hazard = log_hazard - log_hazard.mean() + 0.3 * age
    event_time, censoring_time = rng.exponential(1500 / np.exp(log_hazard)), rng.uniform(200, 3500, len(age))
    time, event = np.ceil(np.minimum(event_time, censoring_time)), (event_time <= censoring_time).astype(int)
    return pd.DataFrame({"OS": event, "OS.time": time, "age": (60 + 10 * age).round()})


def build_cohort(values, clinical, ids=None, **keys):
    ids = ids or [f"P{index:04d}" for index in range(len(values))]
    layer = om.Layer(pd.DataFrame(values, ids).add_prefix("G"), "expression", "log")
    return om.Cohort({"rna": layer}, clinical.set_axis(ids), **{"covariates": ["age"]} | keys)


def draw_substage_echo(rng, hazard_ratios=(1, 1, 2, 4, 6)):
    stage = rng.choice(len(STAGES), 300, p=STAGE_FREQUENCIES)
    log_hazard, values = np.log(hazard_ratios)[stage], draw_expression(rng, 300)
    values[:, :25] += log_hazard[:, None] / log_hazard.std()
    return build_cohort(values, draw_clinical(rng, log_hazard).assign(stage=STAGES[stage]), covariates=["age", "stage"])


def draw_unordered_substage_echo(rng):
    return draw_substage_echo(rng, hazard_ratios=(1, 2.5, 1, 3, 4))


def draw_duplicates(rng, noise_sd=0.4, is_declared=False):
    """Of 200 patients, the first 60 have a second sample under another ID."""
    rows = np.r_[np.arange(200), np.arange(60)]
    values = draw_expression(rng, 200, 1000)[rows] + rng.normal(0, noise_sd, (len(rows), 1000))
    clinical = draw_clinical(rng, np.zeros(200)).iloc[rows]
    return (
        build_cohort(values, clinical.assign(donor=rows), group="donor")
        if is_declared
        else build_cohort(values, clinical)
    )


def draw_distant_duplicates(rng):
    """The two samples share a fifth of their variance."""
    return draw_duplicates(rng, noise_sd=2)


def draw_site_effect(rng, patient_count=300, signal=0.0):
    """The omics encode the hospital of the TCGA barcode, and hospitals differ in survival.

    `signal` is the log hazard ratio per SD of a factor that the omics measure too.
    """
    site, factor = rng.integers(SITE_COUNT, size=patient_count), rng.normal(size=patient_count)
    values = draw_expression(rng, patient_count) + rng.normal(0, 0.5, (SITE_COUNT, 200))[site]
    values += np.outer(factor, rng.normal(0, 0.3, 200))
    clinical = draw_clinical(rng, np.linspace(-0.9, 0.9, SITE_COUNT)[site] + signal * factor)
    return build_cohort(values, clinical, [f"TCGA-A{code}-{index:04d}" for index, code in enumerate(site)])


def draw_noise(rng):
    return build_cohort(draw_expression(rng, 200), draw_clinical(rng, np.zeros(200)), covariates=[])


FLAWS = {
    "echo of the substage": draw_substage_echo,
    "echo of unordered substages": draw_unordered_substage_echo,
    "30% duplicated": draw_duplicates,
    "30% with a distant second sample": draw_distant_duplicates,
    "echo of the source site": draw_site_effect,
}
