import os

from omistrat.workflow.job_environment import ONE_THREAD

os.environ.update(ONE_THREAD, TQDM_DISABLE="1")  # before NumPy loads

import fcntl
import gc
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from made_up import Study
from project import Project

settings.register_profile(
    "quick", max_examples=25, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def thawed():
    """A command freezes the collector's objects, and Hypothesis then cannot find who holds its generators."""
    gc.unfreeze()


@pytest.fixture(scope="session")
def real_data():
    if not (folder := os.environ.get("OMISTRAT_TEST_DATA")):
        pytest.skip("OMISTRAT_TEST_DATA does not name a folder of real data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A small cohort after one undisturbed local run. Test processes share it, so copy it before changing it."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root
    with (root / "finished.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        project = Project(root / "finished")
        if not (project.folder / "results" / "index.html").exists():
            project.create().run()
    return project


@pytest.fixture
def copy(finished, tmp_path):
    return finished.copied_to(tmp_path / "copy")


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)
