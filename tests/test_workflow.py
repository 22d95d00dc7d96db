"""The results of a whole run, and what a later run repeats."""

import contextlib
import json
import os
import re
import shutil

import mudata
import numpy as np
import pandas as pd
import pytest
from lifelines.utils import concordance_index
from sklearn.metrics import adjusted_rand_score

import omistrat as om
from omistrat.workflow.job import run_step
from project import BIN, HOSTILE, ROOT, SMALL, Project

pytestmark = pytest.mark.workflow

CONTRACT = {
    "data/patients": "patient included reason",
    "subtypes/assignments": "patient subtype confidence",
    "subtypes/signatures": "subtype layer feature gene smd t q",
    "subtypes/pfi": "subtype classifier auc ci_low ci_high note",
    "panels/votes": "layer feature votes",
    "panels/panel": "layer feature gene importance stability",
    "panels/performance": "model c_index ci_low ci_high",
    "panels/predictions": "patient repeat fold model risk",
    "biology/enrichment": "query library term overlap p q",
}
AFTER_ANY_RESULT = {"model", "enrichment", "provenance", "report", "index"}


def clinical_of(project):
    return pd.read_csv(project.folder / "clinical.tsv", sep="\t", index_col=0).rename(lambda sample: sample[:12])


def test_the_promised_files_hold_the_planted_truth(finished):
    for name, columns in CONTRACT.items():
        assert set(columns.split()) <= set(finished.table(name)) and len(finished.table(name)), name
    summary = json.loads((finished.results / "subtypes/summary.json").read_text())
    assert (
        (summary["k"], summary["supported"]) == (3, True)
        and summary["stability"] > 0.9
        and 0 < summary["logrank_p"] < 1
    )
    called = finished.table("subtypes/assignments")
    assert adjusted_rand_score(called["subtype"], clinical_of(finished)["planted_subtype"][called["patient"]]) == 1
    assert HOSTILE in finished.table("panels/panel")["feature"].tolist()
    assert not list(finished.folder.rglob(".unfinished*"))


def test_the_c_index_follows_from_the_predictions(finished):
    scored = finished.table("panels/predictions").join(clinical_of(finished), on="patient")
    performance = finished.table("panels/performance").set_index("model")
    assert performance.index.tolist() == ["clinical", "panel", "clinical+panel", "omics", "clinical+omics"]
    for model, rows in scored.groupby("model"):
        folds = [
            concordance_index(part["OS.time"], -part["risk"], part["OS"])
            for _, part in rows.groupby(["repeat", "fold"])
        ]
        assert performance.loc[model, "c_index"] == pytest.approx(np.mean(folds), abs=1e-7)


def assert_as_written(frame, project, name):
    written = project.table(name)
    frame = frame.reset_index() if frame.index.name else frame.reset_index(drop=True)
    for table in (frame, written):
        table.mask(table.astype(object).isin([""]), inplace=True)
    pd.testing.assert_frame_equal(frame, written, check_dtype=False, check_categorical=False, atol=1e-5, obj=name)


@pytest.mark.parametrize("cores", [1, 3])
def test_a_notebook_gets_the_answers_of_the_workflow(finished, monkeypatch, tmp_path, cores):
    """The tests for leaks and on noise go through `evaluate`, so they hold for the workflow too."""
    monkeypatch.chdir(finished.folder)
    cohort = om.Cohort.from_config("config.yaml")
    subtypes = om.SubtypeModel(effort="quick", cores=cores, **SMALL["subtypes"]).fit(cohort)
    for name in ("assignments", "latent", "signatures", "contributions", "associations", "pfi", "boundaries"):
        assert_as_written(getattr(subtypes, f"{name}_"), finished, f"subtypes/{name}")
    panel = om.PanelModel(effort="quick", cores=cores, **SMALL["panels"]).fit(cohort)
    assert panel.panel_["feature"].tolist() == finished.table("panels/panel")["feature"].tolist()
    assert_as_written(panel.equation_, finished, "panels/equation")
    evaluation = om.evaluate(panel, cohort, subtypes=subtypes.assignments_["subtype"])
    for name in ("predictions", "performance", "fold_panels", "comparison", "decision_curves", "subgroups"):
        assert_as_written(getattr(evaluation, name), finished, f"panels/{name}")
    om.Model(subtypes, panel).save(tmp_path / "model")
    ours, theirs = (om.Model.load(folder / "model").predict(cohort).calls for folder in (tmp_path, finished.results))
    pd.testing.assert_frame_equal(ours, theirs, atol=1e-5)


def test_it_runs_as_a_module_of_another_workflow(finished, tmp_path):
    project = Project(tmp_path)
    project.write_config(finished.config())
    for name in ("clinical.tsv", "expression.tsv.gz", "mirna.tsv.gz", "gene_sets.gmt", "mirna_targets.tsv"):
        shutil.copy(finished.folder / name, tmp_path / name.replace("clinical", "upstream"))
    example = re.search(r"(?s)```python\n(configfile.*?)```", (ROOT / "docs/clusters.md").read_text())[1]
    upstream = 'rule clinical:\n    output: "clinical.tsv"\n    shell: "cp upstream.tsv {output}"\n'
    (tmp_path / "Snakefile").write_text(example.replace("path/to/omistrat", str(ROOT)) + upstream)
    command = (BIN / "snakemake", "--cores", "2", "results/small/subtypes/assignments.tsv")
    project.call(*command)
    assert project.table("subtypes/assignments").equals(finished.table("subtypes/assignments"))
    assert "Nothing to be done" in project.call(*command)


@pytest.mark.filterwarnings("ignore::FutureWarning:mudata")
def test_the_export_holds_the_results_and_reads_back_as_the_cohort(finished, tmp_path):
    finished.omistrat("export", "results/small", "--out", tmp_path / "small.h5mu")
    mdata = mudata.read_h5mu(tmp_path / "small.h5mu")
    called = finished.table("subtypes/assignments").set_index("patient")
    assert mdata.obs.loc[called.index, "subtype"].tolist() == called["subtype"].tolist()
    risks = finished.table("panels/predictions").query("model == 'panel'").set_index("patient")["risk"]
    assert mdata.obs.loc[risks.index, "risk"].tolist() == pytest.approx(risks.tolist())
    latent = finished.table("subtypes/latent").set_index("patient")
    np.testing.assert_allclose(mdata.obsm["X_latent"], latent.loc[mdata.obs_names])
    again = om.SubtypeModel(effort="quick", **SMALL["subtypes"]).fit(om.Cohort.from_mudata(mdata))
    assert again.assignments_["subtype"].tolist() == called["subtype"].tolist()


def test_requests_follow_the_size_of_a_file_and_the_count_of_folds(copy):
    def planned(target):
        return copy.run(f"results/small/{target}", "--dry-run", "--force")

    def minutes():
        return int(re.search(r"(?s)rule vote:.*?runtime=(\d+)", planned("work/vote/0.parquet"))[1])

    copy.set("panels.voting.trees", 1_000_000)
    few = minutes()
    copy.set("panels.repeats", 10)
    copy.run("results/small/work/folds.tsv")
    assert minutes() > 4 * few
    assert "threads: 2" not in planned("data/layers/mirna/matrix.arrow")
    os.truncate(copy.folder / "mirna.tsv.gz", 10**8)
    assert "threads: 2" in planned("data/layers/mirna/matrix.arrow")


def test_a_second_run_does_nothing_even_after_the_folder_moved(copy):
    assert copy.planned() == set()


def test_changing_k_retrains_nothing(copy):
    copy.set("subtypes.k", 2)
    assert copy.planned() == {"cluster", "describe", "smd", "pfi", "pfi_summary", "subgroups"} | AFTER_ANY_RESULT


def test_changing_a_panel_setting_leaves_the_subtypes_alone(copy):
    copy.set("panels.selection.max_size", 3)
    rerun = {
        "panel",
        "final_panel",
        "extra_repeats",
        "evaluate",
        "subgroups",
        "markers",
        "enrich_panel",
    } | AFTER_ANY_RESULT
    assert copy.planned() == rerun
    copy.set("panels.selection.method", "votes")
    assert copy.planned() == rerun | {"vote"}


def test_changing_code_reruns_its_step_and_those_after(copy, tmp_path):
    clone = tmp_path / "clone"
    for name in ("rules", "envs", "config", "workflow_scripts"):
        shutil.copytree(ROOT / name, clone / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "Snakefile", clone)
    module = clone / "workflow_scripts/omistrat/subtypes/permutation.py"
    module.write_text(module.read_text().replace('"""', '"""Reworded. ', 1) + "\n\n# a comment\n")
    assert copy.planned("--snakefile", clone / "Snakefile") == set()
    module.write_text(module.read_text() + "CHANGED = True\n")
    assert copy.planned("--snakefile", clone / "Snakefile") == {"pfi", "pfi_summary", "provenance", "report", "index"}


def test_a_failing_cohort_stops_early_and_spares_the_others(copy):
    broken = copy.config()["cohorts"]["small"]
    copy.set("cohorts.broken", broken | {"clinical": broken["clinical"] | {"event": "OSS"}})
    assert copy.planned("--config", "only=small") == {"index"}
    (copy.results / "report.html").unlink()
    untouched = (copy.results / "subtypes/assignments.tsv").stat().st_mtime
    output = copy.run(check=False)
    assert "omistrat: broken: clinical.tsv: no column 'OSS'. Did you mean 'OS'?" in output and "Traceback" not in output
    assert (copy.results / "report.html").exists() and not list(copy.folder.glob("results/broken/data/layers/*/*"))
    assert (copy.results / "subtypes/assignments.tsv").stat().st_mtime == untouched
    index = (copy.folder / "results/index.html").read_text()
    assert "small/report.html" in index and "No results yet for broken" in index


def test_a_step_that_fails_while_writing_leaves_no_output(finished, tmp_path, monkeypatch):
    def write_half(_, path, **options):
        path.write_text("half")
        raise OSError("disk full")

    monkeypatch.setattr(pd.DataFrame, "to_parquet", write_half)
    matrix = finished.results / "data/layers/mirna/matrix.arrow"
    given = {
        "matrix": matrix,
        "annotation": finished.results / "work/read/mirna.parquet",
    }
    given |= {"layer": "mirna", "kinds": {"mirna": "mirna"}}
    with pytest.raises(OSError, match="disk full"):
        run_step("features", given, {"features": str(tmp_path / "out")})
    assert not list(tmp_path.iterdir())


def test_an_argument_that_a_step_does_not_know_is_an_error(tmp_path):
    with pytest.raises(TypeError, match="no argument probemap"):
        run_step("features", {"matrix": "x", "probemap": "y"}, {"features": str(tmp_path / "out")})


def test_the_default_config_plans_four_cohorts_offline_and_lightly(tmp_path):
    output = Project(tmp_path).call(
        BIN / "snakemake",
        "-n",
        "-s",
        ROOT / "Snakefile",
        "--config",
        "effort=paper",
        env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
    )
    assert all(f"results/{code}/report.html" in output for code in ("BRCA", "UCEC", "CESC", "OV"))
    assert not {"torch", "numba", "sklearn", "matplotlib", "scipy"} & {
        line.split("|")[-1].strip() for line in output.splitlines()
    }
    assert 400 < output.count("\nrule ") < 1000  # submissions; the others are local rules


def test_a_config_mistake_stops_before_any_job(copy):
    copy.set("panels.votng", {})
    assert "panels.votng: unknown key. Did you mean 'voting'?" in (output := copy.run(check=False))
    assert "Traceback" not in output and "Building DAG" not in output


def test_check_prints_the_overlap(finished):
    assert "matched: 100 of 100 patients\n  with follow-up: 100, of whom 60 had the event" in finished.omistrat("check")


def test_snakemakes_own_report_builds(copy):
    copy.run("--report", "snakemake.zip")
    assert (copy.folder / "snakemake.zip").stat().st_size > 100_000


def test_further_repeats_are_the_same_in_the_workflow_and_in_python(copy):
    copy.set("panels.max_repeats", 3)
    assert "panel" not in copy.planned()
    copy.run("panels")
    with contextlib.chdir(copy.folder):
        result = om.evaluate(om.PanelModel("quick", **copy.config()["panels"]), om.Cohort.from_config("config.yaml"))
    assert copy.table("panels/folds").shape[1] == 1 + 3
    for name in ("predictions", "fold_panels"):
        pd.testing.assert_frame_equal(getattr(result, name), copy.table(f"panels/{name}"), check_dtype=False, atol=1e-6)
