"""The OpenPBS scripts, against stand-ins that answer as the OpenPBS manual describes."""

import os
import subprocess

import pytest

from project import ROOT, Project

QSUB = """
if [ -e down ]; then rm down; echo "qsub: cannot connect to server (errno=111)" >&2; exit 255; fi
echo "$@" >> qsub.log
export PBS_JOBID=$$.server
(cd / && sh) >> jobs.log 2>&1
echo $PBS_JOBID
"""
FORGOTTEN = 'echo "qstat: Unknown Job Id $3" >&2; exit 153'


@pytest.fixture
def pbs(tmp_path):
    def install(**commands):
        (tmp_path / "bin").mkdir(exist_ok=True)
        for name, body in commands.items():
            (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / "bin" / name).chmod(0o755)
        return os.environ | {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}

    return install


def listing(*attributes):
    return (
        "cat <<'END'\nJob Id: 1.server\n    Job_Name = vote\n" + "".join(f"    {line}\n" for line in attributes) + "END"
    )


@pytest.mark.parametrize(
    ("qstat", "expected"),
    [
        (listing("job_state = Q"), "running"),
        (listing("job_state = E", "Exit_status = 0"), "running"),
        (listing("job_state = H", "Hold_Types = u"), "running"),
        (listing("job_state = H", "comment = job held, too many failed att\n\tempts to run"), "failed"),
        (listing("job_state = F", "Exit_status = 0"), "success"),
        (listing("job_state = F", "Exit_status = 1"), "failed"),
        (listing("job_state = F", "Exit_status = -29", "comment = Job exceeded resource walltime"), "failed"),
        (listing("job_state = F"), "failed"),
        (listing("job_state = F", "Exit_status = 0") + "\nprintf '    Variable_List = NAME=Ren\\351e'", "success"),
        (FORGOTTEN, "failed"),
        ('echo "qstat: cannot connect to server (errno=111)" >&2; exit 255', "running"),
    ],
)
def test_status(pbs, tmp_path, qstat, expected):
    environment = pbs(qstat=qstat, qdel="echo $1 > deleted")
    assert Project(tmp_path).call(ROOT / "katana/status.py", "1.server", env=environment) == f"{expected}\n"
    assert (tmp_path / "deleted").exists() == ("too many" in qstat)


@pytest.mark.parametrize(
    ("complaint", "code"), [("qdel: Job has finished 1.server", 0), ("qdel: Unauthorized Request", 1)]
)
def test_cancel(pbs, complaint, code):
    environment = pbs(qdel=f'[ "$*" = "1.server 2.server" ] && echo "{complaint}" >&2; exit 35')
    assert (
        subprocess.run(
            [ROOT / "katana/cancel.py", "1.server", "2.server"], env=environment, capture_output=True
        ).returncode
        == code
    )


@pytest.mark.workflow
def test_training_runs_through_a_server_that_is_briefly_down_and_forgets_jobs(pbs, copy):
    members = copy.results / "work/train_vae/0.safetensors"
    expected = members.read_bytes()
    members.unlink()
    (copy.folder / "down").touch()
    copy.set("cluster", {"account": "lab", "gpu_model": "A100"})
    options = ["--profile", "katana", "--seconds-between-status-checks", "1"]
    copy.omistrat("run", members.relative_to(copy.folder), *options, env=pbs(qsub=QSUB, qstat=FORGOTTEN, qdel=""))
    assert members.read_bytes() == expected
    (asked,) = (copy.folder / "qsub.log").read_text().splitlines()
    assert (
        "-l select=1:ncpus=1:mem=" in asked
        and "mb:ngpus=1:gpu_model=A100 -l walltime=0:03:00" in asked
        and asked.endswith("-P lab")
    )


@pytest.mark.workflow
def test_an_error_within_a_group_is_said_at_the_end(pbs, copy):
    copy.set("filters", {"mirna": {"min_variance": 1000}})
    options = ["--profile", "katana", "--seconds-between-status-checks", "1", "--retries", "0"]
    environment, target = pbs(qsub=QSUB, qstat=FORGOTTEN, qdel=""), "results/small/work/row_space/mirna.safetensors"
    output = copy.omistrat("run", target, *options, env=environment, check=False)
    assert "omistrat: small: No feature of layer 'mirna' passes" in output
    submissions = (copy.folder / "qsub.log").read_text().splitlines()
    assert [line.split()[1] for line in submissions] == ["preflight", "prepare"]
