"""Several studies of one simulated disease, each on a platform of its own."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from omistrat.catalog.kinds import KINDS
from omistrat.config.simulation import Simulation
from omistrat.data.simulate import SimulatedCohort
from omistrat.runtime.seeds import generator

UNMEASURED = 0.15  # of the features, in each study
SHIFT, GAIN, OWN_FACTOR, BASELINE = 1.0, 0.25, 0.25, 0.5
"""Spreads: of the features' shifts and log gains, of the loadings on a study's own artefact, and of its log hazard."""


class SimulatedStudies:
    """Each has `settings.patients` patients, numbered from 1, as two real studies' may be."""

    def __init__(self, settings: Simulation, count: int) -> None:
        self.settings, self.names = settings, [f"study{number}" for number in range(1, count + 1)]
        self.whole = SimulatedCohort(settings.model_copy(update={"patients": settings.patients * count}))
        self._frames = {kind: self.whole.frame(kind) for kind in settings.features}
        self._ids = pd.Index([f"P{number:04d}" for number in range(1, settings.patients + 1)], name="patient")

    def _own(self, table: pd.DataFrame, study: str) -> pd.DataFrame:
        return table.iloc[self.names.index(study) :: len(self.names)].set_axis(self._ids)

    def clinical(self, study: str) -> pd.DataFrame:
        table = self._own(self.whole.clinical, study)
        pace = np.exp(BASELINE * generator(self.settings.seed, study, "baseline").normal())
        return table.assign(**{"OS.time": np.ceil(table["OS.time"] * pace).astype(int)})

    def frame(self, study: str, kind: str) -> pd.DataFrame:
        """Patients by the features that the study measures."""
        rng, values = generator(self.settings.seed, study, kind), self._own(self._frames[kind], study)
        values = values.loc[:, rng.random(values.shape[1]) >= UNMEASURED]
        if not KINDS[kind].has_levels:
            return values
        shift, gain, loading = rng.normal(size=(3, values.shape[1]))
        artefact = OWN_FACTOR * np.outer(rng.normal(size=len(values)), loading)
        mean = values.mean()
        moved = mean + (values - mean) * np.exp(GAIN * gain) + (SHIFT * shift + artefact) * values.std().to_numpy()
        return moved.clip(0, 1 if KINDS[kind].analysis_scale == "beta" else None).round(4).astype(np.float32)

    def write(self, folder: Path) -> dict[str, Any]:
        """Returns the studies' descriptions, with paths from that folder."""
        described = {}
        for study in self.names:
            (folder / study).mkdir(parents=True)
            self.clinical(study).to_csv(folder / study / "clinical.tsv", sep="\t")
            for kind in self.settings.features:
                self.frame(study, kind).T.to_csv(folder / study / f"{kind}.tsv", sep="\t", index_label="feature")
            described[study] = {
                "layers": {kind: {"kind": kind, "path": f"{study}/{kind}.tsv"} for kind in self.settings.features},
                "clinical": {
                    "path": f"{study}/clinical.tsv",
                    "covariates": ["age", "stage"],
                    "describe": ["planted_subtype"],
                },
            }
        self.whole.prognostic.drop(columns="row").to_csv(folder / "planted_features.tsv", sep="\t", index=False)
        return described
