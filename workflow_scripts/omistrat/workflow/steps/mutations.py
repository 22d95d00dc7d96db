from pathlib import Path

from omistrat.data.quality import Quality
from omistrat.data.tables import write_tsv
from omistrat.settings import LayerFilter
from omistrat.subtypes.mutation_tests import mutations_by_subtype
from omistrat.workflow.steps.loading import open_features, open_matrices, read_subtypes


def run(
    matrices: dict[str, Path],
    names: dict[str, Path],
    quality: Path,
    assignments: Path,
    filters: dict[str, LayerFilter],
    tests: Path,
    oncoprint: Path,
) -> None:
    """`filters` are those of the layers of mutations."""
    of_mutations = open_matrices({name: matrices[name] for name in filters})
    found = mutations_by_subtype(
        of_mutations, open_features(names), filters, Quality.load(quality), read_subtypes(assignments)
    )
    write_tsv(found.tests, tests)
    write_tsv(found.oncoprint, oncoprint)
