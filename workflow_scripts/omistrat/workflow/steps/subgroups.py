from pathlib import Path

from omistrat.data.clinical import Clinical
from omistrat.data.tables import read_tsv, write_tsv
from omistrat.panels.subgroups import subgroup_table
from omistrat.workflow.steps.loading import read_subtypes


def run(predictions: Path, assignments: Path, clinical: Path, seed: int, subgroups: Path) -> None:
    table = subgroup_table(read_tsv(predictions), Clinical.load(clinical), read_subtypes(assignments), seed)
    write_tsv(table, subgroups)
