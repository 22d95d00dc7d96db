from collections.abc import Callable
from pathlib import Path

import pandas as pd

from omistrat.biology.overlap import compare_cohorts, shared_markers, with_shared_names
from omistrat.biology.resources import read_gmt
from omistrat.data.tables import read_json, read_tsv, stack_tables, write_tsv
from omistrat.report.index import write_index


def run(
    cohorts: dict[str, dict[str, Path]],
    unfinished: list[str],
    finished_at: dict[str, float],
    disease_library: Path | None,
    page: Path,
    folder: Path,
) -> None:
    """`finished_at` only dates the cohorts that are no inputs, so that the index is redone when they are."""
    with_panels = {name: files for name, files in cohorts.items() if "reach" in files}

    def stacked(name: str, read: Callable[[Path], pd.DataFrame] = read_tsv) -> pd.DataFrame:
        return stack_tables(read(files[name]).assign(cohort=cohort) for cohort, files in with_panels.items())

    tables = {"performance": stacked("performance")}
    if len(with_panels) > 1:
        diseases = read_gmt(disease_library) if disease_library and disease_library.stat().st_size else None
        kinds = {name: _kinds(files["provenance"]) for name, files in with_panels.items()}
        curves = with_shared_names(stacked("marker_curves"), kinds)
        tables |= compare_cohorts(stacked("reach", pd.read_parquet), curves, diseases)
        tables["shared_markers"] = shared_markers(with_shared_names(stacked("panel"), kinds))
        tables["mirna_diseases"] = stacked("mirna_diseases")
    folder.mkdir()
    for name, table in tables.items():
        if len(table):
            write_tsv(table, folder / f"{name}.tsv")
    write_index(
        pd.DataFrame(_overview(name, files) for name, files in cohorts.items()), unfinished, tables, page, folder
    )


def _overview(cohort: str, files: dict[str, Path]) -> dict[str, object]:
    summary, effort = read_json(files["summary"]), read_json(files["provenance"])["config"]["effort"]
    row = {"cohort": cohort, "effort": effort, "patients": sum(summary["sizes"])}
    row |= {key: summary[key] for key in ("k", "supported", "stability", "logrank_p")}
    return row | {"subtypes_follow": ", ".join(summary["follows"])}


def _kinds(provenance: Path) -> dict[str, str]:
    return read_json(provenance)["config"]["kinds"]
