"""The benchmarks' inputs: real cohorts where they are at hand, and large simulated ones."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import yaml

import omistrat as om
from benchmarks.harness import PEERS
from omistrat.catalog.kinds import KINDS
from omistrat.config import Simulation
from omistrat.config.simulation import simulated_cohort
from omistrat.data.simulate import SimulatedCohort

REAL = Path(os.environ["OMISTRAT_TEST_DATA"]).resolve() if "OMISTRAT_TEST_DATA" in os.environ else None

SIMULATIONS = {
    "brca": Simulation(
        patients=890,
        censored=0.85,
        features={"expression": 60_660, "methylation": 486_427, "cnv": 24_776, "mirna": 2200},
    ),
    "base": Simulation(patients=900, features={"expression": 50_000}),
    "patients": Simulation(patients=9000, features={"expression": 50_000}),
    "features": Simulation(patients=900, features={"expression": 500_000}),
    "layers": Simulation(patients=900, features=dict.fromkeys(sorted(set(KINDS) - {"mutation"}), 50_000)),
    "probes": Simulation(patients=180, features={"methylation": 4_864_270}),
}


def simulated_files(name):
    """The folder of a cohort's gzipped text files, which are written once."""
    folder = PEERS / "cohorts" / name
    if not (folder / "mirna_diseases.tsv").exists():
        SimulatedCohort(SIMULATIONS[name]).write(folder)
    return folder


def cohort_in(folder, kinds):
    """The config of the simulated files in a folder."""
    cohort = simulated_cohort(kinds)
    for source in (cohort["clinical"], *cohort["layers"].values()):
        source |= {key: str(folder / source[key]) for key in source.keys() & {"path", "probe_map"}}
    return cohort


def real_cohort(name, layers):
    folder = REAL / "cohorts" / name
    return {
        "layers": {layer: {"kind": layer, "path": str(folder / f"{layer}.tsv.gz")} for layer in layers},
        "clinical": {"path": str(folder / "clinical.tsv"), "covariates": ["age", "stage"], "batch": ["mirna_platform"]},
        "folds": str(folder / "folds.tsv"),
    }


def layers_of(name):
    every = ("expression", "methylation", "mirna", "cnv", "protein", "mutation")
    return [layer for layer in every if (REAL / "cohorts" / name / f"{layer}.tsv.gz").exists()]


def whole_cohort(name):
    """With all its layers, and the patients who have two."""
    cohort = real_cohort(name, layers_of(name)) | {"min_layers": 2}
    cohort["clinical"]["covariates"] = list(read_real(name, "clinical.tsv").filter(["age", "stage"]))
    return cohort


def load_whole_cohort(name):
    """Return `whole_cohort` as a `Cohort`, without its fixed folds."""
    with TemporaryDirectory() as directory:
        config_path = Path(directory, "config.yaml")
        config_path.write_text(yaml.safe_dump({"cohorts": {name: whole_cohort(name) | {"folds": None}}}))
        return om.Cohort.from_config(config_path)


def real_studies(cancer, covariates=()):
    """As a config describes them, each with those of the covariates that it has."""
    studies = {}
    for folder in sorted((REAL / "studies" / cancer).iterdir()):
        columns = pd.read_csv(folder / "clinical.tsv", sep="\t", nrows=0)
        roles = {
            "covariates": list(columns.filter(covariates)),
            "describe": list(columns.filter(["subtype"])),
        }
        studies[folder.name] = {
            "layers": {"expression": {"kind": "expression", "path": str(folder / "expression.tsv.gz")}},
            "clinical": {"path": str(folder / "clinical.tsv"), **roles},
        }
    return studies


def read_real(cohort, table):
    return pd.read_csv(REAL / "cohorts" / cohort / table, sep="\t", index_col=0)
