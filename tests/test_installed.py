"""A built wheel in an awkward folder, through a killed Snakemake and a full disk, to the tables of a calm run."""

import os
import resource
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

from project import ROOT, Project

pytestmark = pytest.mark.workflow


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The `omistrat` command of a wheel that is installed apart from the clone, and the environment to run it in."""
    folder = tmp_path_factory.mktemp("wheel")
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", folder, ROOT], check=True)
    subprocess.run([*pip, "install", "--no-deps", "--target", folder / "site", *folder.glob("*.whl")], check=True)
    return folder / "site/bin/omistrat", os.environ | {"PYTHONPATH": str(folder / "site")}


def test_init_writes_a_config_that_plans_with_every_profile(installed, tmp_path):
    (omistrat, environment), project = installed, Project(tmp_path)
    project.call(omistrat, "init", env=environment)
    assert "exists already" in project.call(omistrat, "init", env=environment, check=False)
    for profile in ("local", "slurm", "katana"):
        output = project.call(omistrat, "run", "--profile", profile, "-n", env=environment)
        assert f"site/omistrat/workflow/profiles/{profile}" in output and "results/demo/report.html" in output
        assert ("gpu=1" in output) == (profile != "local")


def test_without_gpus_jobs_neither_ask_for_one_nor_see_one(installed, tmp_path):
    (omistrat, environment), project = installed, Project(tmp_path).create()
    project.set("cluster", {"gpus": False})
    output = project.call(omistrat, "run", "--profile", "slurm", "-n", "--printshellcmds", env=environment)
    assert "CUDA_VISIBLE_DEVICES='' " in output and "gpu=1" not in output


def test_faults_batching_and_patient_order_change_no_table(installed, finished, tmp_path):
    (omistrat, environment), project = installed, Project(tmp_path / 'Ann\'s "study" $HOME').create()
    for name, axis in (("expression.tsv.gz", 1), ("mirna.tsv.gz", 1), ("clinical.tsv", 0)):
        table = pd.read_csv(project.folder / name, sep="\t", index_col=0, dtype=str)
        table.sample(frac=1, axis=axis, random_state=0).to_csv(project.folder / name, sep="\t")
    project.set("jobs", {"train_vae": 2, "pfi": 2, "vote": 2, "panel": 2})

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    matrix = "results/small/data/layers/expression/matrix.arrow"
    assert "no room to write" in project.call(
        omistrat, "run", matrix, "-c1", env=environment, preexec_fn=small_disk, check=False
    )
    assert not (project.folder / matrix).exists()

    kept = project.results / "data/layers/mirna/filter.parquet"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [omistrat, "run", "-c2"], cwd=project.folder, env=environment, start_new_session=True, **quiet
    ) as running:
        while not (project.results / "work/row_space/mirna.safetensors").exists() and running.poll() is None:
            time.sleep(0.1)
        os.killpg(running.pid, signal.SIGKILL)
    written = kept.stat().st_mtime
    project.call(omistrat, "run", "--unlock", env=environment)
    assert "report: " in project.call(omistrat, "run", "--rerun-incomplete", "-c3", env=environment)
    assert kept.stat().st_mtime == written
    assert project.differences(finished) == []
