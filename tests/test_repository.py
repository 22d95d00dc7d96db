"""What must stay in step across files."""

import re
import subprocess
import sys
import tomllib
from collections import Counter
from importlib.metadata import packages_distributions

import pytest
import yaml

from omistrat.commands.reference import GENERATED
from omistrat.workflow.code_hash import PACKAGE
from project import ROOT

# Each package may import those before it.
LAYERS = [
    "runtime",
    "formats",
    "catalog",
    "config",
    "survival",
    "data",
    "biology",
    "subtypes",
    "panels",
    "model",
    "report",
    "workflow",
    "commands",
]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def imports_of(path):
    """Other packages by their top name, and ours by the subpackage."""
    return set(re.findall(r"^\s*(?:from|import) (?:omistrat\.)?(\w+)[\w.]*(?: import | as |$)", path.read_text(), re.M))


def test_the_environment_pins_what_the_constraints_pin():
    python, _, libraries = yaml.safe_load((ROOT / "envs/jobs.yaml").read_text())["dependencies"]
    assert python == f"python={(ROOT / '.python-version').read_text().strip()}" and len(libraries["pip"]) > 15
    assert set(libraries["pip"]) <= set((ROOT / "constraints.txt").read_text().lower().splitlines())


def test_every_import_is_declared():
    requirements = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["mudata"]
    declared = {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}
    imported = set().union(*map(imports_of, PACKAGE.rglob("*.py")))
    others = imported - sys.stdlib_module_names - {"omistrat", "errors", "settings", *LAYERS}
    providers = packages_distributions()
    assert "yaml" in others
    for module in others:
        assert declared & {name.lower().replace("_", "-") for name in providers[module]}, module


def test_importing_the_package_loads_no_heavy_library():
    loaded = subprocess.check_output([sys.executable, "-c", "import sys, omistrat; print(*sys.modules)"], text=True)
    assert not {"numpy", "pandas", "pydantic", "torch"} & set(loaded.split())


def test_no_two_classes_share_a_name():
    names = [
        name for path in PACKAGE.rglob("*.py") for name in re.findall(r"^class ([A-Z]\w+)", path.read_text(), re.M)
    ]
    assert [name for name, count in Counter(names).items() if count > 1] == []


def test_prediction_starts_without_the_slow_imports():
    code = "import sys, omistrat.commands.predict; print(*sys.modules)"
    assert not {"torch", "sklearn", "matplotlib"} & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )


def test_training_starts_without_the_slow_imports():
    code = "import sys, omistrat.workflow.job_process, omistrat.workflow.steps.train_vae; print(*sys.modules)"
    assert not {"pandas", "sklearn", "numba", "pyarrow"} & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )


@pytest.mark.parametrize("path", GENERATED)
def test_generated_files_are_current(path):
    assert (ROOT / path).read_text() == GENERATED[path](), "run `make reference`"


def test_every_rule_declares_what_a_cluster_needs():
    rules = [
        rule for path in ROOT.glob("rules/*.smk") for rule in re.split(r"\n *rule(?: \w+)?:\n", path.read_text())[1:]
    ]
    rules = [rule for rule in rules if "shell:" in rule]
    assert len(rules) > 30
    assert all(part in rule for rule in rules for part in ("log:", "benchmark:", "threads:", "needs(", "conda:"))


def test_imports_run_one_way():
    for place, package in enumerate(LAYERS):
        for path in (PACKAGE / package).rglob("*.py"):
            assert not imports_of(path) & {*LAYERS[place + 1 :]}, path
            assert "snakemake" not in imports_of(path) or path == PACKAGE / "workflow/rules.py", path
