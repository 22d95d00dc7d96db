"""Nothing is invalidated before `check` has passed, and a job whose record matches again is restored."""

import pytest

from omistrat.config.loading import load_config
from omistrat.workflow.plan import Plan
from omistrat.workflow.preflight import compute_fingerprint
from project import read_files

pytestmark = pytest.mark.workflow


def read_results(project):
    """Return every result, intermediate file and job record, and the index."""
    files = read_files(project.results.parent)
    return {path: content for path, content in files.items() if "preflight" not in path.name}


def test_a_misspelt_covariate_changes_no_result_and_undoing_it_recomputes_nothing(copy):
    expected_files, config = read_results(copy), copy.config()
    copy.set("cohorts.small.clinical.covariates", ["aeg"])
    output = copy.run(check=False)
    assert "omistrat: small: clinical.tsv: no column 'aeg'" in output
    assert "Its earlier results are untouched" in output
    assert "Traceback" not in output
    assert read_results(copy) == expected_files
    copy.write_config(config)
    assert copy.planned() == set()


@pytest.mark.parametrize(
    ("key", "value", "is_checked"),
    [
        ("cohorts.small.layers.mirna.scale", "counts", True),
        ("cohorts.small.layers.mirna.path", "expression.tsv.gz", True),
        ("cohorts.small.folds", "clinical.tsv", True),
        (
            "cohorts.small.validation.other",
            {"layers": {"mirna": {"kind": "mirna", "path": "x"}}, "clinical": "y"},
            True,
        ),
        ("panels.compare.published", "gene_sets.gmt", True),
        ("panels.enabled", False, True),
        ("filters.mirna.min_variance", 1000, True),
        ("subtypes.k", 2, False),
        ("panels.selection.max_size", 3, False),
    ],
)
def test_the_fingerprint_covers_what_check_reads(copy, monkeypatch, key, value, is_checked):
    monkeypatch.chdir(copy.folder)
    fingerprint = compute_fingerprint(Plan(load_config(copy.config())), "small")
    copy.set(key, value)
    assert (compute_fingerprint(Plan(load_config(copy.config())), "small") != fingerprint) == is_checked


def test_results_return_after_two_unfinished_runs_with_other_settings(copy, finished):
    config, report = copy.config(), (copy.results / "report.html").read_bytes()
    for seed in (2, 3):
        copy.set("seed", seed)
        assert "rule folds" in copy.run("results/small/panels/folds.tsv")
        assert not (copy.results / "report.html").exists()
    copy.write_config(config)
    output = copy.run()
    assert "jobs were restored" in output
    assert "2 of 2 steps (100%) done" in output  # `index` and `all`
    assert (copy.results / "report.html").read_bytes() == report
    assert copy.differences(finished) == []
    assert not list(copy.results.glob(".omistrat/outdated*"))


def test_a_job_is_not_restored_on_top_of_another_run_of_its_producer(copy):
    config = copy.config()
    copy.set("subtypes.k", 2)
    assert "rule cluster" not in copy.run("results/small/data/samples.tsv")
    assert not (copy.results / "subtypes/signatures.tsv").exists()
    copy.write_config(config)
    (copy.results / ".omistrat/outdated/subtypes/assignments.tsv").write_text("edited")
    output = copy.run("--dry-run")
    assert "rule smd" in output
    assert "will be restored" not in output


def test_touch_refuses_outdated_results_and_keeps_them(copy):
    expected_files, clinical = read_results(copy), copy.folder / "clinical.tsv"
    clinical.write_bytes(clinical.read_bytes().replace(b"\n", b"\r\n"))
    assert "--touch cannot make the results of 'small' up to date" in copy.run("--touch", check=False)
    assert read_results(copy) == expected_files
