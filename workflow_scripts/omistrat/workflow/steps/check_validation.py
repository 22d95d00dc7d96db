from pathlib import Path

from omistrat.data.clinical import Clinical
from omistrat.data.covariate_alignment import require_alignable_covariates
from omistrat.data.pooling import in_study
from omistrat.workflow.steps.study_folders import CLINICAL


def run(validation: dict[str, Path], clinical: Path, has_panels: bool, marker: Path) -> None:
    """Fails before training if the model could not use a validation study's covariates."""
    training = Clinical.load(clinical)
    for name, directory in validation.items() if has_panels else ():
        with in_study(name):
            require_alignable_covariates(training, Clinical.load(directory / CLINICAL))
    marker.touch()
