"""A folder with a small simulated cohort, and the workflow run in it as a user runs it."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

from omistrat.config import Simulation
from omistrat.config.simulation import simulated_cohort
from omistrat.data.simulate import SimulatedCohort
from omistrat.data.tables import read_tsv

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
SIMULATION = Simulation(
    patients=100,
    features={"expression": 150, "mirna": 60},
    subtypes=[5, 3, 2],
    separation=2.5,
    prognostic=2,
    effect=1.2,
)
HOSTILE = "=<img src=x onerror=console.error(1)>$a_$'&"
SMALL = {
    "effort": "quick",
    "subtypes": {
        "max_k": 4,
        "resamples": 2,
        "vae": {"members": 4, "group": 2},
        "pfi": {"splits": 2, "trees": 5, "candidates": 10},
    },
    "panels": {"folds": 3, "repeats": 1, "voting": {"folds": 3, "trees": 30}, "selection": {"max_size": 5}},
    "biology": {"permutations": 200},
    "jobs": {"vote": 1},
}


def read_files(directory):
    """Return the content of every file by its path, apart from Snakemake's own state."""
    paths = (path for path in directory.rglob("*") if path.is_file() and ".snakemake" not in path.parts)
    return {path: path.read_bytes() for path in paths}


class Project:
    def __init__(self, folder, name="small"):
        self.folder, self.results = folder, folder / "results" / name

    def create(self):
        """The first planted marker gets a name that would run as HTML, as a formula or as TeX."""
        cohort = SimulatedCohort(SIMULATION)
        cohort.write(self.folder)
        expression = cohort.frame("expression").rename(columns={cohort.prognostic["feature"][0]: HOSTILE})
        expression.T.to_csv(self.folder / "expression.tsv.gz", sep="\t")
        annotation = {"gene_sets": {"sets": "gene_sets.gmt"}, "mirna_targets": "mirna_targets.tsv"}
        self.write_config(
            SMALL | {"cohorts": {"small": simulated_cohort(SIMULATION.features)}, "annotation": annotation}
        )
        return self

    def copied_to(self, folder):
        shutil.copytree(self.folder, folder, symlinks=True)
        return Project(folder)

    def config(self):
        return yaml.safe_load((self.folder / "config.yaml").read_text())

    def write_config(self, config):
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "config.yaml").write_text(yaml.safe_dump(config))

    def set(self, key, value):
        config = section = self.config()
        *parents, last = key.split(".")
        for parent in parents:
            section = section.setdefault(parent, {})
        section[last] = value
        self.write_config(config)

    def call(self, *command, check=True, **options):
        done = subprocess.run(
            command,
            cwd=self.folder,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=900,
            **options,
        )
        assert (done.returncode == 0) == check, done.stdout[-6000:]
        return done.stdout

    def omistrat(self, *arguments, **options):
        return self.call(BIN / "omistrat", *arguments, **options)

    def run(self, *arguments, **options):
        return self.omistrat("run", *arguments, "--cores", "2", **options)

    def planned(self, *arguments):
        """The rules that a run would execute."""
        return set(re.findall(r"^(?:local)?rule (\w+):", self.run(*arguments, "--dry-run"), re.MULTILINE)) - {"all"}

    def table(self, name):
        return read_tsv(self.results / f"{name}.tsv")

    def tables(self):
        """The text of every result table. `samples.tsv` records where each sample stood in its file."""
        folders = ("data", "subtypes", "panels", "biology")
        files = [
            path
            for folder in folders
            for path in (self.results / folder).glob("*.*")
            if path.suffix in (".tsv", ".json")
        ]
        return {f"{path.parent.name}/{path.name}": path.read_text() for path in files if path.name != "samples.tsv"}

    def differences(self, other):
        mine, theirs = self.tables(), other.tables()
        assert len(mine) > 25
        return sorted(name for name in mine.keys() | theirs.keys() if mine.get(name) != theirs.get(name))
