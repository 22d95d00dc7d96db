from pathlib import Path
from typing import Any

import yaml

from omistrat.config.cohorts import MOST_STUDIES
from omistrat.config.loading import load_config
from omistrat.config.simulation import simulated_cohort
from omistrat.data.simulate import SimulatedCohort
from omistrat.data.simulate_studies import SimulatedStudies
from omistrat.errors import UserError


def main(
    folder: Path,
    patients: int | None,
    features: list[tuple[str, str]] | None,
    seed: int | None,
    studies: int,
    validation: int,
) -> None:
    if folder.exists() and any(folder.iterdir()):
        raise UserError(f"{folder} is not empty. Name a new folder.")
    if not (1 <= studies <= MOST_STUDIES and 0 <= validation <= MOST_STUDIES):
        raise UserError(f"--studies is from 1 to {MOST_STUDIES}, and --validation from 0.")
    given = {"patients": patients, "features": features and dict(features), "seed": seed}
    described: dict[str, Any] = {"simulate": {key: value for key, value in given.items() if value is not None}}
    settings = load_config({"cohorts": {"simulated": described}}).cohorts["simulated"].simulate
    assert settings is not None
    if studies + validation == 1:
        SimulatedCohort(settings).write(folder)
        described, written = simulated_cohort(settings.features), ""
    else:
        each = list(SimulatedStudies(settings, studies + validation).write(folder).items())
        described, written = (
            {"studies": dict(each[:studies])} if studies > 1 else each[0][1],
            f"{len(each)} studies of ",
        )
        described |= {"validation": dict(each[studies:])} if validation else {}
    config = {"effort": "quick", "cohorts": {"simulated": described}}
    (folder / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    print(f"Wrote {written}{settings.patients} patients and a config.yaml to {folder}.")
