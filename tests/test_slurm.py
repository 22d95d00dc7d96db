"""The literal `snakemake --profile slurm` on a real SLURM, through a cancelled job, an outage and a lack of memory."""

import os
import shutil
import subprocess
import time

import pytest

from benchmarks.queue_waits import submissions, waits_in_a_row
from project import BIN, ROOT, Project

pytestmark = [
    pytest.mark.slurm,
    pytest.mark.skipif("OMISTRAT_TEST_SLURM" not in os.environ, reason="OMISTRAT_TEST_SLURM is not set"),
]
# Ten seconds between looks at the queue would make these tests take many minutes.
COMMAND = [BIN / "snakemake", "--profile", "slurm", "--configfile", "config.yaml"]
COMMAND += ["--seconds-between-status-checks", "1", "--slurm-init-seconds-before-status-checks", "1"]
REFUSED_QUERIES = 12  # the plugin gives up after five by default


def as_a_clone(project):
    for name in ("Snakefile", "rules", "envs", "workflow_scripts", "slurm"):
        (project.folder / name).symlink_to(ROOT / name)
    project.set("cluster", {"account": "root", "partition": "cpu", "gpu_partition": "gpu", "gpu_model": "a100"})
    return project


def with_an_outage(folder):
    """An environment whose squeue fails some times in a row, once the file `outage` is there."""
    (squeue := folder / "bin/squeue").parent.mkdir()
    outage = folder / "outage"
    squeue.write_text(
        f'#!/bin/sh\nif [ -e {outage} ] && [ "$(wc -l < {outage})" -lt {REFUSED_QUERIES} ]; then\n'
        f'  echo refused >> {outage}; exit 1\nfi\nexec {shutil.which("squeue")} "$@"\n'
    )
    squeue.chmod(0o755)
    return os.environ | {"PATH": f"{squeue.parent}:{os.environ['PATH']}"}


def test_a_disturbed_cluster_run_gives_the_local_tables(finished, tmp_path):
    project, environment = as_a_clone(Project(tmp_path).create()), with_an_outage(tmp_path)
    command = [*COMMAND, "--set-resources", "pfi:mem_mb=(40 if attempt == 1 else 900)"]
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=log, stderr=log) as snakemake,
    ):
        cancelled, deadline = None, time.monotonic() + 600
        while snakemake.poll() is None and time.monotonic() < deadline:
            queue = [line.split("|") for line in project.call("squeue", "-h", "-t", "R", "-o", "%i|%k|%Z").splitlines()]
            running = {rule.split("_")[1]: job for job, rule, folder in queue if folder == str(tmp_path)}
            if not cancelled and "prepare" in running and (project.results / "work/folds.tsv").exists():
                project.call("scancel", cancelled := running["prepare"])
            if "train" in running:
                (tmp_path / "outage").touch()
            time.sleep(0.2)
        snakemake.kill()
    assert snakemake.returncode == 0, (tmp_path / "log").read_text()[-5000:]
    assert project.differences(finished) == []
    assert len((tmp_path / "outage").read_text().splitlines()) == REFUSED_QUERIES

    jobs = submissions(tmp_path)
    on_gpu = jobs["ReqTRES"].str.contains("gpu=1")
    assert list(jobs.index[jobs["Partition"] == "gpu"]) == list(jobs.index[on_gpu]) == ["train"]
    assert "check" not in jobs.index and jobs["ReqCPUS"].max() == 2
    assert jobs["TimelimitRaw"].between(1, 120).all() and (jobs["Account"] == "root").all()
    assert jobs.loc["prepare", "State"].str[:9].tolist() == ["CANCELLED", "COMPLETED"]
    first, second = jobs.loc["prepare", "ReqMem"].str.rstrip("M").astype(int)
    assert second > 1.9 * first
    assert (jobs.loc["pfi", "State"] == "COMPLETED").tolist() == [False, True]
    # The model is saved while `pfi` has its first try, so it would seem to be what the second waits for.
    assert waits_in_a_row(jobs.query("State == 'COMPLETED' and Comment != 'rule_finish_model'")) <= 5


def test_another_k_needs_no_gpu(copy):
    as_a_clone(copy).set("subtypes.k", 2)
    copy.call(*COMMAND, "--", "results/small/subtypes/assignments.tsv")
    assert submissions(copy.folder)["Partition"].to_dict() == {"cluster": "cpu"}
    assert set(copy.table("subtypes/assignments")["subtype"]) == {1, 2}
