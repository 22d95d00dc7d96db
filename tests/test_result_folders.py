"""The workflow changes only what it wrote, and its results belong to the present inputs and settings."""

import json
import os
import shutil

import pytest

from omistrat.config.loading import load_config
from omistrat.errors import UserError
from omistrat.runtime.checksums import sha256_of
from omistrat.workflow.layout import COHORT_LAYOUT, INDEX_LAYOUT
from omistrat.workflow.ownership import require_safe_run
from project import Project, read_files

pytestmark = pytest.mark.workflow

MINE = "the user's own work\n"


def put(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(MINE)
    return path


def require_safe(raw):
    config = load_config(raw)
    require_safe_run(config, config.selected)


def test_the_layout_lists_every_file_that_a_run_writes(finished):
    for folder, layout in ((finished.results, COHORT_LAYOUT), (finished.results.parent, INDEX_LAYOUT)):
        written = {path for path in read_files(folder) if ".omistrat" not in path.parts}
        written -= set(read_files(finished.results)) if layout is INDEX_LAYOUT else set()
        assert written == {*layout.workings_in(folder), *(folder / name for name in layout.results_in(folder))}


@pytest.mark.parametrize(
    "name",
    [
        *("index.html", "_comparison/performance.tsv", "mine/data/samples.tsv", "mine/figures/markers.svg"),
        *("mine/model/model.json", "mine/logs/check.log", "mine/work/notes.txt", "mine/model", "mine"),
    ],
)
def test_another_file_at_one_of_its_paths_is_refused(study, name):
    put(study.folder / "results" / name)
    with pytest.raises(UserError, match=f"(?s)would overwrite.*results/{name}\n"):
        require_safe(study.config())


@pytest.mark.parametrize(
    "spelling", ["results/small/panels/folds.tsv", "results/../results/small/panels/folds.tsv", "link"]
)
def test_an_input_that_is_also_an_output_is_refused(copy, monkeypatch, spelling):
    monkeypatch.chdir(copy.folder)
    (copy.folder / "link").symlink_to(copy.results / "panels/folds.tsv")
    copy.set("cohorts.small.folds", spelling)
    with pytest.raises(UserError, match="reads this file, and the run writes to the same place"):
        require_safe(copy.config())


def test_a_refusal_comes_before_any_job_and_touches_nothing(study):
    put(study.folder / "mine/data/patients.tsv")
    project = Project(study.folder)
    project.write_config(study.config() | {"results": "."})
    before, output = read_files(study.folder), project.run(check=False)
    assert "mine/data/patients.tsv" in output and "Building DAG" not in output and "Traceback" not in output
    assert read_files(study.folder) == before


def test_a_result_that_the_user_edited_is_not_overwritten(copy):
    edited = put(copy.results / "figures/markers.svg")
    assert "results/small/figures/markers.svg" in copy.run("--forcerun", "report", check=False)
    edited.unlink()
    assert copy.planned() == {"report", "index"}


def test_a_rerun_keeps_the_users_files_and_no_result_of_a_half_that_is_off(copy):
    names = ("small/figures/figure1.ai", "small/model/fit.rds", "small/panels/notes.txt", "_comparison/talk.pdf")
    kept = [put(copy.folder / "results" / name) for name in names]
    earlier = (copy.results / "panels/performance.tsv").read_text()
    copy.set("panels.enabled", False)
    output = copy.run()
    assert "small: 3 subtypes (subtypes 1, 2 and 3 each stand apart)\n" in output and "C-index" not in output
    assert all(path.read_text() == MINE for path in kept)
    assert (
        list((copy.results / "panels").iterdir()) == [kept[2]] and not (copy.results / "figures/c_index.svg").exists()
    )
    assert (copy.results / ".omistrat/outdated/panels/performance.tsv").read_text() == earlier
    assert not (copy.results / ".omistrat/outdated/report.html").exists()
    assert copy.planned() == set()


@pytest.mark.parametrize("name", ["clinical.tsv", "mirna.tsv.gz", "gene_sets.gmt"])
def test_reruns_go_by_an_inputs_content_and_not_its_time(copy, name):
    path = copy.folder / name
    written = path.stat().st_mtime
    path.touch()
    assert copy.planned() == set()
    path.write_bytes(path.read_bytes()[:-3] + b"xyz")
    os.utime(path, (0, written - 1000))
    planned = copy.planned()
    assert {"enrichment", "provenance", "report"} <= planned and ("train_vae" in planned) == (name != "gene_sets.gmt")


def test_a_large_file_that_keeps_its_size_and_time_is_hashed_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("omistrat.runtime.checksums.SETTLED_SECONDS", -1)
    path = put(tmp_path / ".snakemake/omistrat/large")
    path.write_bytes(bytes(2_000_000))
    before, status = sha256_of(path), path.stat()
    assert len(list(path.with_name("checksums").iterdir())) == 1
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        path.write_bytes(b"1" * 2_000_000)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert sha256_of(path) != before


@pytest.mark.parametrize("shift", [0, 100_000], ids=["copied", "unzipped in another time zone"])
def test_a_copy_without_snakemakes_metadata_knows_what_it_is_of(copy, shift):
    shutil.rmtree(copy.folder / ".snakemake")
    for path in sorted(read_files(copy.folder / "results"), reverse=True):
        path.touch()
        os.utime(path, (0, path.stat().st_mtime + shift))
    assert copy.planned() == set()
    copy.set("subtypes.k", 2)
    assert {"cluster", "model", "report"} <= copy.planned() and "train_vae" not in copy.planned()


def test_a_run_that_fails_after_check_leaves_no_old_result_in_place_and_loses_none(copy):
    report = (copy.results / "report.html").read_text()
    copy.set("filters.mirna.min_variance", 1000)
    output = copy.run("results/small/work/row_space/mirna.safetensors", check=False)
    assert "small: not finished" in output
    assert "kept in results/small/.omistrat/outdated" in output
    assert not {"report.html", "model/model.json"} & set(COHORT_LAYOUT.results_in(copy.results))
    assert "No results yet for small" in (copy.folder / "results/index.html").read_text()
    assert (copy.results / ".omistrat/outdated/report.html").read_text() == report


def test_a_partial_run_takes_out_the_results_that_it_outdates(copy):
    copy.set("subtypes.k", 2)
    assert "report:" not in copy.run("results/small/subtypes/summary.json")
    assert json.loads((copy.results / "subtypes/summary.json").read_text())["k"] == 2
    assert not (copy.results / "subtypes/signatures.tsv").exists() and not (copy.results / "report.html").exists()
    assert (copy.results / "panels/panel.tsv").exists() and "smd" in copy.planned()


def test_a_missing_input_is_no_reason_to_keep_old_results(copy):
    copy.set("cohorts.small.clinical.path", "clinical2.tsv")
    assert "clinical2.tsv: no such file" in copy.run(check=False)


def test_a_folder_without_records_as_0_2_0_wrote_them_is_its_own_and_is_kept(copy):
    for folder in (copy.results, copy.results.parent):
        shutil.rmtree(folder / ".omistrat")
    mine, model = put(copy.results / "figures/figure1.ai"), (copy.results / "model/model.json").read_text()
    assert "kept in results/small/.omistrat/earlier-1" in copy.run("results/small/data/samples.tsv")
    assert mine.read_text() == MINE and (copy.results / ".omistrat/earlier-1/model/model.json").read_text() == model
    assert {"read", "panel", "train_vae", "report"} <= copy.planned()
