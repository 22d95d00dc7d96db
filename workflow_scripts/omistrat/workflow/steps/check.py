from pathlib import Path

from omistrat.config.files import LayerReading, Matching
from omistrat.data.matching import SAMPLE_SHEET, match_cohort, require_enough
from omistrat.data.sources import CohortSources
from omistrat.data.tables import write_tsv


def run(
    cohort: str,
    files: dict[str, Path],
    readings: dict[str, LayerReading],
    matching: Matching,
    needs_events: bool,
    table: Path,
    sheet: Path,
    matched: Path,
) -> None:
    found = match_cohort(CohortSources.open(files, readings, matching))
    require_enough(found, needs_events)
    print(f"{cohort}:\n{found.overview()}")
    found.clinical.save(table)
    write_tsv(found.samples[SAMPLE_SHEET], sheet)
    found.patients.to_parquet(matched)
