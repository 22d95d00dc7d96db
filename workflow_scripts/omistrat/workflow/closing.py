"""What is said of the cohorts that have finished: the index, and the closing lines of a run."""

import csv
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from omistrat.errors import ERROR_MARK
from omistrat.subtypes.wording import in_words
from omistrat.workflow.layout import COMPARISON
from omistrat.workflow.outdated import discard_replaced_outputs, list_snapshots
from omistrat.workflow.plan import INDEX, Plan

_FILES = {"summary": "subtypes/summary.json", "provenance": "provenance.json"}
_PANEL_FILES = {
    "reach": "work/reach.parquet",
    "mirna_diseases": "biology/mirna_diseases.tsv",
    "performance": "panels/performance.tsv",
    "panel": "panels/panel.tsv",
    "marker_curves": "panels/marker_curves.tsv",
}
_SAMPLED = ("max_vms", "max_uss", "max_pss", "io_in", "io_out", "mean_load")
DiseaseLibrary = Callable[[str], str | None]
"""A cohort's file of disease gene sets, by the cohort's name."""


def index_settings(plan: Plan, expected: list[str], disease_library: DiseaseLibrary) -> dict[str, Any]:
    """For an index of the `expected` cohorts, and of the others that are up to date."""
    config, cohorts = plan.config, {}
    # As inputs, the cohorts that `only` leaves out would be rerun.
    others = plan.finished(name for name in config.cohorts if name not in expected)
    for name in (name for name in config.cohorts if name in expected or name in others):
        folder = plan.ledgers[name].folder
        compared = config.cohorts[name].panels.enabled and (
            name in expected or (folder / _PANEL_FILES["reach"]).exists()
        )
        cohorts[name] = {key: folder / path for key, path in (_FILES | _PANEL_FILES if compared else _FILES).items()}
    return {
        "cohorts": cohorts,
        "unfinished": [name for name in config.cohorts if name not in cohorts],
        "disease_library": next(filter(None, map(disease_library, cohorts)), None),
        "finished_at": others,
    }


def close_run(plan: Plan, succeeded: bool, unchecked_cohorts: list[str], disease_library: DiseaseLibrary) -> None:
    """`unchecked_cohorts` are those whose `preflight` job did not pass."""
    finished, results = plan.finished(plan.config.cohorts), plan.ledgers[INDEX].folder
    # After a failure, or a run of some targets only, the index still shows the cohorts that are up to date.
    if not (results / "index.html").exists() and (finished or not succeeded):
        from omistrat.workflow.job import Ticket, run_step

        outputs, comparison = {"page": str(results / "index.html")}, {"folder": str(results / COMPARISON)}
        run_step("index", index_settings(plan, [], disease_library), outputs, comparison, Ticket(folder=results))
    discard_replaced_outputs(plan.ledgers[INDEX])
    for name in plan.config.selected:
        ledger = plan.ledgers[name]
        if name in finished:
            discard_replaced_outputs(ledger)
            print(f"{name}: {_findings(ledger.folder)}\n  report: {(ledger.folder / 'report.html').absolute()}")
        elif name in unchecked_cohorts:
            print(f"{name}: not run, because it has not passed `check`. Its earlier results are untouched.")
        elif not succeeded:
            print(f"{name}: not finished.")
        if directories := [str(snapshot.folder) for snapshot in list_snapshots(ledger)]:
            print(f"{name}: results of earlier inputs or settings are kept in {', '.join(directories)}")


def print_errors(plan: Plan, since: float) -> None:
    """On a cluster they reach only the logs, and Snakemake lists those of a whole group."""
    logs = (log for name in plan.config.selected for log in plan.ledgers[name].folder.glob("logs/**/*.log"))
    found = (log.read_text(errors="replace").partition(ERROR_MARK) for log in logs if log.stat().st_mtime >= since)
    for error in sorted({(mark + message).strip() for _, mark, message in found if mark}):
        print(error)


def correct_benchmarks(plan: Plan, since: float) -> None:
    """Under the step server, Snakemake samples a process that only waits. So each job's own figures replace those."""
    for ledger in plan.ledgers.values():
        for record in ledger.records().values():
            if record.finished >= since and (path := ledger.folder / record.benchmark).is_file():
                dated, (sampled, *_) = path.stat(), csv.DictReader(path.read_text().splitlines(), delimiter="\t")
                row = sampled | dict.fromkeys(_SAMPLED, "NA")
                row |= {"max_rss": f"{record.peak_megabytes:.2f}", "cpu_time": f"{record.cpu_seconds:.2f}"}
                path.write_text("\t".join(row) + "\n" + "\t".join(row.values()) + "\n")
                os.utime(path, ns=(dated.st_atime_ns, dated.st_mtime_ns))  # Snakemake dates the job by it


def _findings(folder: Path) -> str:
    summary = json.loads((folder / "subtypes/summary.json").read_text())
    found = f"{summary['k']} subtypes ({in_words(summary['groups'])})"
    if not (performance := folder / "panels/performance.tsv").exists():
        return found
    rows = csv.DictReader(performance.read_text().splitlines(), delimiter="\t")
    return f"{found}; C-index " + ", ".join(f"{row['model']} {float(row['c_index'] or 'nan'):.3f}" for row in rows)
