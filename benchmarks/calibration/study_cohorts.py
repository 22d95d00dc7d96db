"""Simulated studies and batches in which the truth is known."""

import numpy as np
import pandas as pd

import omistrat as om
from omistrat.config import Simulation
from omistrat.data.simulate import SimulatedCohort
from omistrat.data.simulate_studies import SimulatedStudies


def cohort_of(values, clinical=None, **keys):
    return om.Cohort({"rna": om.Layer(values, "expression", "log")}, clinical, **keys)


def drawn_studies(count, seed, **settings):
    """By study: its expression and its clinical table. No two have one ID."""
    defaults = {"patients": 100, "features": {"expression": 500}, "subtypes": [4, 3, 3], "separation": 1.5}
    drawn = SimulatedStudies(Simulation(**defaults | settings, seed=seed), count)
    return {
        name: [
            table.add_prefix(f"{name}-", axis=0) for table in (drawn.frame(name, "expression"), drawn.clinical(name))
        ]
        for name in drawn.names
    }


def pooled(studies, **keys):
    return om.Cohort.pool({name: cohort_of(*tables, **keys) for name, tables in studies.items()})


def planted_subtypes(studies):
    return pd.concat(clinical["planted_subtype"] for _, clinical in studies.values())


def with_shuffled_outcomes(studies, rng):
    """Within each study, so that the studies still differ in survival."""
    columns = ["OS", "OS.time"]
    return {
        name: [
            values,
            clinical.assign(**clinical[columns].iloc[rng.permutation(len(clinical))].set_axis(clinical.index)),
        ]
        for name, (values, clinical) in studies.items()
    }


def with_batches(seed, patients=200, shares=(8, 6, 4, 1, 0.4), size=1.0):
    """Expression without and with a batch's shifts and gains, and the clinical table with its `run`."""
    settings = Simulation(
        patients=patients, features={"expression": 500}, subtypes=[4, 3, 3], separation=1.2, seed=seed
    )
    drawn, rng = SimulatedCohort(settings), np.random.default_rng(seed)
    clean, run = drawn.frame("expression") + 8, rng.choice(len(shares), patients, p=np.divide(shares, sum(shares)))
    shift, gain = rng.normal(size=(2, len(shares), clean.shape[1]))
    moved = clean.mean() + (clean - clean.mean()) * np.exp(0.2 * size * gain[run]) + size * shift[run]
    return clean, moved, drawn.clinical.assign(run=[f"run {number}" for number in run])
