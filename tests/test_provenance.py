"""`provenance.json` describes the bytes and the libraries that the jobs used, and not those that are present later."""

import json
from dataclasses import replace

import pytest
import torch

from omistrat.errors import UserError
from omistrat.runtime.checksums import sha256_of
from omistrat.workflow.job import Ticket, run_step
from omistrat.workflow.ledger import Ledger
from omistrat.workflow.steps import names, provenance
from project import ROOT

pytestmark = pytest.mark.workflow

EDITING_SNAKEFILE = f"""
include: "{ROOT}/Snakefile"

onstart:
    RULES.start_run()
    shell("echo >> clinical.tsv")
"""


def read_provenance(project):
    return json.loads((project.results / "provenance.json").read_text())


def write_provenance(project, **download_records):
    """Run the step alone, on the inputs that the last run listed."""
    sources = {entry["role"]: project.folder / entry["file"] for entry in read_provenance(project)["inputs"]}
    provenance.run(sources, download_records, {}, "9", project.results / "provenance.json")
    return read_provenance(project)


def test_an_input_edited_during_a_run_fails_it_and_is_recorded_as_it_was_read(copy):
    expected_inputs = read_provenance(copy)["inputs"]
    (copy.folder / "Snakefile").write_text(EDITING_SNAKEFILE)
    output = copy.run("results/small/provenance.json", "--force", "--snakefile", "Snakefile", check=False)
    assert "Finished jobid: 0 (Rule: provenance)" in output
    assert "small: clinical.tsv changed during the run" in output
    assert read_provenance(copy)["inputs"] == expected_inputs


def test_two_versions_of_one_input_give_no_provenance(copy):
    ledger, matrix = Ledger(copy.results), copy.folder / "mirna.tsv.gz"
    matrix.write_bytes(b"edited between the jobs `check` and `read`")
    record = ledger.read("read/mirna")
    ledger.write(replace(record, sources=dict.fromkeys(record.sources, sha256_of(matrix))))
    with pytest.raises(UserError, match=r"mirna\.tsv\.gz changed during the run, and jobs have read different"):
        write_provenance(copy)


def test_a_job_whose_source_changes_while_it_reads_leaves_no_output(tmp_path, monkeypatch):
    def edit_source(names):
        source.write_text("second version")
        names.write_text("output")

    source = tmp_path / "source"
    source.write_text("first")
    monkeypatch.setattr(names, "run", edit_source)
    ticket = Ticket(folder=tmp_path, sources={"source": source})
    with pytest.raises(UserError, match="source changed during the run"):
        run_step("names", {}, {"names": str(tmp_path / "output")}, ticket=ticket)
    assert list(tmp_path.iterdir()) == [source]


def test_each_job_lists_the_libraries_that_it_loaded(finished):
    jobs = read_provenance(finished)["jobs"]
    assert jobs["train_vae/0"]["versions"]["torch"] == torch.__version__
    assert "torch" not in jobs["evaluate"]["versions"]
    assert jobs["check"]["sha256"]["files:clinical"] == sha256_of(finished.folder / "clinical.tsv")


def test_a_library_upgraded_since_training_is_listed_with_the_version_that_trained(copy):
    ledger = Ledger(copy.results)
    record = ledger.read("train_vae/0")
    ledger.write(replace(record, versions=record.versions | {"torch": "1.0"}))
    assert write_provenance(copy)["versions"]["torch"] == f"1.0 and {torch.__version__}"  # `model` loads it too


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_download_keeps_its_address_until_it_is_replaced(copy, is_replaced):
    checksum = "0" * 64 if is_replaced else sha256_of(copy.folder / "clinical.tsv")
    (download_record := copy.folder / "record.json").write_text(json.dumps({"sha256": checksum, "address": "a hub"}))
    inputs = {entry["role"]: entry for entry in write_provenance(copy, clinical=download_record)["inputs"]}
    assert inputs["clinical"].get("address") == (None if is_replaced else "a hub")
