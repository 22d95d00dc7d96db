from pathlib import Path

from omistrat.data.clinical import Clinical
from omistrat.data.quality import Quality
from omistrat.data.sample_traits import sample_traits
from omistrat.data.tables import read_json, read_tsv, write_json, write_tsv
from omistrat.subtypes.description import describe_subtypes
from omistrat.workflow.steps.loading import open_matrices, read_subtypes


def run(
    assignments: Path,
    latent: Path,
    choice: Path,
    clinical: Path,
    quality: Path,
    matrices: dict[str, Path],
    summaries: dict[str, Path],
    kinds: dict[str, str],
    seed: int,
    summary: Path,
    characteristics: Path,
    associations: Path,
    survival: Path,
    hazards: Path,
    prognosis: Path,
) -> None:
    axes = read_tsv(latent).set_index("patient")
    verdicts = Quality.load(quality)
    traits = [
        sample_traits(name, kinds[name], matrix, read_json(summaries[name]), verdicts.usable(name))
        for name, matrix in open_matrices(matrices).items()
    ]
    found = describe_subtypes(read_subtypes(assignments), axes, Clinical.load(clinical), verdicts, traits, seed)
    write_tsv(found.characteristics, characteristics)
    write_tsv(found.associations, associations)
    write_tsv(found.survival, survival)
    write_tsv(found.hazards, hazards)
    write_tsv(found.prognosis, prognosis)
    write_json(read_json(choice) | found.findings, summary)
