from pathlib import Path

import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.tables import stack_tables, write_tsv
from omistrat.subtypes.prognosis import hazards_by_study
from omistrat.subtypes.replication import replication_among_pooled
from omistrat.survival.across_studies import with_overall_hazard_ratios
from omistrat.workflow.steps.loading import read_subtypes, scaled_layers


def run(
    matrices: dict[str, Path],
    zscores: dict[str, Path],
    quality: Path,
    assignments: Path,
    clinical: Path,
    replication: Path,
    study_hazards: Path,
    validated: dict[str, Path] | None = None,
) -> None:
    known, subtypes, tests, hazards = Clinical.load(clinical), read_subtypes(assignments), [], []
    if known.study is not None:
        tests.append(replication_among_pooled(scaled_layers(matrices, zscores, quality), subtypes, known.study))
        hazards.append(hazards_by_study(subtypes, known))
    if validated:
        tests.append(pd.read_parquet(validated["replication"]))
        hazards.append(pd.read_parquet(validated["study_hazards"]))
    write_tsv(stack_tables(tests), replication)
    write_tsv(with_overall_hazard_ratios(stack_tables(hazards), ["subtype"]), study_hazards)
