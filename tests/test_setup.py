"""`make setup`, with stand-ins for Python and the installers; and the jobs' conda environment."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from envs.check_platform import PYTHON, refusal
from project import ROOT, Project

FAKE_PYTHON = """#!/bin/sh
[ "$1" = -m ] || exit 0
mkdir -p .venv/bin
printf '#!/bin/sh\\necho "$0 $*" >> calls\\ncase $0 in *uv) exit %s;; esac\\n' "$UV_STATUS" > .venv/bin/pip
chmod +x .venv/bin/pip && cp .venv/bin/pip .venv/bin/uv
"""


@pytest.mark.parametrize(
    ("machine", "cause"),
    [
        ((PYTHON, "Linux", "x86_64", "2.28"), None),
        ((PYTHON, "Linux", "aarch64", "2.100"), None),
        ((PYTHON, "Darwin", "arm64", ""), None),
        ((PYTHON, "Darwin", "x86_64", ""), "Apple silicon"),
        ((PYTHON, "Linux", "x86_64", "2.17"), "glibc 2.28"),
        ((PYTHON, "Linux", "x86_64", ""), "this has none"),
        (("3.11", "Linux", "x86_64", "2.36"), f"PYTHON=python{PYTHON}"),
        (("3.99", "Linux", "x86_64", "2.36"), f"PYTHON=python{PYTHON}"),
    ],
)
def test_machines_without_builds_are_refused(machine, cause):
    assert cause in refusal(*machine) if cause else refusal(*machine) is None


@pytest.mark.parametrize(
    ("tool", "uv_status", "tries_small"), [("", 0, True), ("", 2, True), ("nvidia-smi", 0, False), ("qsub", 0, False)]
)
def test_the_small_torch_is_tried_where_no_gpu_is_near_and_never_stops_the_setup(
    tmp_path, tool, uv_status, tries_small
):
    for name in ("Makefile", "pyproject.toml", "constraints.txt", ".python-version"):
        shutil.copy(ROOT / name, tmp_path)
    (tools := tmp_path / "bin").mkdir()
    for name in ("make", "cat", "mkdir", "chmod", "cp", "touch"):
        (tools / name).symlink_to(shutil.which(name))
    for name in filter(None, (f"python{PYTHON}", tool)):
        (tools / name).write_text(FAKE_PYTHON)
        (tools / name).chmod(0o755)
    environment = {"PATH": str(tools), "UV_STATUS": str(uv_status)}
    subprocess.run(["make", "setup"], cwd=tmp_path, env=environment, check=True, capture_output=True)
    calls = (tmp_path / "calls").read_text()
    assert ("--torch-backend cpu" in calls) == tries_small and "--editable" in calls


@pytest.mark.conda
@pytest.mark.skipif("OMISTRAT_TEST_CONDA" not in os.environ, reason="OMISTRAT_TEST_CONDA does not name a conda")
def test_a_run_under_conda_gives_the_same_tables(finished, tmp_path):
    project, conda = Project(tmp_path).create(), Path(os.environ["OMISTRAT_TEST_CONDA"], "condabin")
    output = project.run("--sdm", "conda", env=os.environ | {"PATH": f"{conda}:{os.environ['PATH']}"})
    assert "Activating conda environment" in output
    assert project.differences(finished) == []
    shutil.rmtree(tmp_path / ".snakemake/conda")
