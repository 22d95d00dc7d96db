"""`--directory`, and a working directory that cannot be written to."""

import os

import pytest

from omistrat.commands.run import snakemake_arguments
from omistrat.errors import UserError
from project import BIN, Project

# Root ignores permissions unless it gives up this capability.
OBEY_PERMISSIONS = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


@pytest.mark.parametrize(
    "options", ["--directory project", "--directory=project", "-d project", "-dproject", "-nd project"]
)
def test_the_config_is_that_of_the_directory(tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    Project(tmp_path).write_config({})
    with pytest.raises(UserError, match=r"no config\.yaml in project"):
        snakemake_arguments(options.split())
    Project(tmp_path / "project").write_config({})
    assert snakemake_arguments(options.split())[:2] == ["--configfile", "project/config.yaml"]


def set_directory_modes(root, mode):
    """Not those of the results: Snakemake refuses to plan a job whose outputs are write-protected."""
    for directory in (root, *(directory for directory, _, _ in (root / ".snakemake").walk())):
        directory.chmod(mode)


@pytest.mark.workflow
def test_a_read_only_project_can_be_planned_but_not_run(copy):
    copy.set("subtypes.k", 2)
    command = (*OBEY_PERMISSIONS, BIN / "omistrat", "run", "--directory", copy.folder.name)
    set_directory_modes(copy.folder, 0o555)
    try:
        plan = Project(copy.folder.parent).call(*command, "--dry-run")
        refusal = Project(copy.folder.parent).call(*command, check=False)
    finally:
        set_directory_modes(copy.folder, 0o755)
    assert "rule cluster" in plan
    assert "rule train_vae" not in plan
    assert "only a dry run works here" in refusal
    assert "Traceback" not in refusal
