"""Scoring new patients with the panel and the other risk models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.covariate_alignment import align_covariates
from omistrat.data.covariates import CovariateEncoder
from omistrat.data.features import FeatureTable
from omistrat.data.matrix import Matrix, evenly_spaced
from omistrat.data.prediction.inputs import MIN_OVERLAP, LayerInput
from omistrat.data.prediction.new_cohort import NO_RISK, NewCohort
from omistrat.data.prediction.novelty import NoveltyDetector, TrainingLayer, select_training_layer
from omistrat.data.prediction.residuals import MAX_PATIENTS, measure_shift
from omistrat.data.preprocessing import Preprocessing
from omistrat.data.quality import usable_in
from omistrat.errors import UserError, examples
from omistrat.panels.design import Design, build_design
from omistrat.panels.recipe import RiskModels
from omistrat.settings import LayerFilter


@dataclass(frozen=True)
class RiskPredictor:
    inputs: dict[str, LayerInput]
    covariates: list[str]
    encoder: CovariateEncoder
    models: RiskModels
    novelty: list[NoveltyDetector]
    """In order of preference. A model of pooled studies, or of a format before 3, has none."""

    @classmethod
    def of(
        cls,
        matrices: Mapping[str, Matrix],
        features: Mapping[str, FeatureTable],
        kinds: Mapping[str, str],
        filters: Mapping[str, LayerFilter],
        preprocessing: Mapping[str, Preprocessing],
        clinical: Clinical,
        encoder: CovariateEncoder,
        models: RiskModels,
    ) -> RiskPredictor:
        """From the parts of the final fit."""
        inputs = {}
        for name, fitted in preprocessing.items():
            (training,) = usable_in(matrices[name], [clinical.followed.to_numpy()], filters[name], clinical.study)
            inputs[name] = LayerInput.of(
                kinds[name], matrices[name], features[name], fitted, training, clinical.correct_for
            )
        novelty = []
        if clinical.study is None:  # z-scores within each study hide where a patient really lies
            novelty = _fit_novelty_detectors(matrices, inputs, clinical, models.panel.columns)
        return cls(inputs, list(clinical.covariates), encoder, models, novelty)

    def _values(self, new: NewCohort) -> dict[str, np.ndarray]:
        return {name: new.values(name, expected, "omics")[0] for name, expected in self.inputs.items()}

    def _design(self, values: Mapping[str, np.ndarray], covariates: np.ndarray) -> Design:
        preprocessing = {name: expected.preprocessing for name, expected in self.inputs.items()}
        return build_design({name: [block] for name, block in values.items()}, preprocessing, covariates)

    def design(self, new: NewCohort) -> Design:
        """Without covariates."""
        return self._design(self._values(new), np.empty((len(new.patients), 0)))

    def markers(self, new: NewCohort) -> tuple[pd.DataFrame, np.ndarray]:
        """The `layer`, `feature` and `gene` of each of the panel's markers; and their values by patient."""
        names = pd.concat(
            pd.DataFrame({"layer": name, "feature": layer.features, "gene": layer.genes or ""})
            for name, layer in self.inputs.items()
        )
        columns = self.models.panel.columns
        return names.iloc[columns], np.concatenate(list(self._values(new).values()))[columns]

    def predict(self, new: NewCohort, covariates: pd.DataFrame | None, days: Sequence[float]) -> pd.DataFrame:
        """Risks, survival probabilities and risk groups. NaN for a patient without a model's inputs.

        One who is out of distribution gets the clinical model's alone, unless `new.scores_everyone`.
        """
        values, found = {}, {}
        for name, expected in self.inputs.items():
            values[name], found[name] = new.values(name, expected, "omics")
        known = self._covariates_of(new, covariates)
        design = self._design(values, self.encoder.transform(known))
        for name in self.inputs:
            design.present[name] &= self.inputs[name].coverage(found[name]) >= MIN_OVERLAP
            new.count(name, "panel", found[name][np.isin(design.columns[name], self.models.panel.columns)])
        has_inputs = {
            "panel": self._has_panel(new, values),
            "omics": np.any(list(design.present.values()), axis=0),
            "clinical": self.encoder.usable(known).any(axis=1).to_numpy(),
        }
        is_withheld = np.zeros(len(new.patients), bool)
        for name, is_novel in ({} if new.standardised else self._find_novel_patients(values)).items():
            is_withheld |= new.flag_out_of_distribution(is_novel, f"{NO_RISK} in {name}")
        return pd.DataFrame(self._columns(design, has_inputs, is_withheld, np.atleast_1d(days).tolist()), new.patients)

    def _covariates_of(self, new: NewCohort, covariates: pd.DataFrame | None) -> pd.DataFrame:
        if covariates is None:
            return pd.DataFrame(np.nan, new.patients, self.covariates)
        if absent := [name for name in self.covariates if name not in covariates]:
            raise UserError(f"The covariates lack {examples(absent)}, which the model needs.")
        known = self.encoder.respelt(covariates.reindex(new.patients))
        usable = self.encoder.usable(known)
        has_some = usable.any(axis=1).to_numpy()
        if usable.size:
            new.note(~has_some, "no clinical risk: no covariate is usable")
        for name, is_usable in usable.items():
            new.note(has_some & known[name].isna().to_numpy(), f"{name} missing, taken as average")
            for level in known[name][~is_usable].dropna().unique():
                has_level, unseen = (
                    (known[name] == level).to_numpy(),
                    f"{name} {examples([level])} not seen in training",
                )
                new.note(has_some & has_level, f"{unseen}, taken as average")
                new.note(~has_some & has_level, unseen)
        return known

    def _has_panel(self, new: NewCohort, values: Mapping[str, np.ndarray]) -> np.ndarray:
        weights = np.abs(self.models.panel.coef)
        measured = ~np.isnan(np.concatenate(list(values.values()))[self.models.panel.columns])
        enough = weights @ measured / max(weights.sum(), 1e-300) >= MIN_OVERLAP
        new.note(~enough, "no panel risk: under half of the panel's weight measured")
        new.note(enough & ~measured.all(axis=0), "some panel features missing, taken as average")
        return enough

    def _columns(
        self, design: Design, has_inputs: Mapping[str, np.ndarray], is_withheld: np.ndarray, days: Sequence[float]
    ) -> dict[str, np.ndarray]:
        risks = {"risk": np.full(len(design.X), np.nan)}
        groups = {"risk_group": np.full(len(design.X), None)}
        survivals: dict[str, np.ndarray] = {}
        for model, scores in self.models.risks(design).items():
            possible = np.all([has_inputs[part] for part in model.split("+")], axis=0)
            if possible.any():
                possible &= ~is_withheld | (model == "clinical")
                suffix = "" if model == "panel" else f"_{model}"
                risks[f"risk{suffix}"] = risk = np.where(possible, scores, np.nan)
                if "panel" in model:
                    groups[f"risk_group{suffix}"] = self.models.fusions[model].groups(risk)
                survival = self.models.fusions[model].survival(risk, np.array(days, float))
                survivals |= {f"survival_{day:g}d{suffix}": survival[:, slot] for slot, day in enumerate(days)}
        return risks | survivals | {name: pd.array(named, "str") for name, named in groups.items()}

    def align_covariates(self, table: pd.DataFrame, allow_absent: bool = False) -> pd.DataFrame | None:
        """Return a new cohort's covariates under the model's names, or raise an error that says how they differ."""
        return align_covariates(self.covariates, self.encoder, table, allow_absent)

    def _find_novel_patients(self, values: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Return a mask of patients for each layer. Its panel markers judge those who have too little of the rest."""
        masks: dict[str, np.ndarray] = {}
        is_judged: dict[str, np.ndarray] = {}
        for detector in self.novelty:
            for name, model in detector.layers.items():
                scores = model.score(model.select_deviations(values[name], self.inputs[name].preprocessing))
                masks[name] = np.where(is_judged.get(name, False), masks.get(name, False), scores > detector.limit)
                is_judged[name] = is_judged.get(name, False) | ~np.isnan(scores)
        return masks

    def measure_shifts(self, new: NewCohort) -> dict[str, float]:
        """Return `measure_shift` for each layer that it can judge."""
        values = self._values(new)
        shifts: dict[str, float] = {}
        for detector in reversed(self.novelty):
            for name, model in detector.layers.items():
                shift = measure_shift(
                    model.select_deviations(values[name], self.inputs[name].preprocessing), model.axes
                )
                shifts |= {} if np.isnan(shift) else {name: shift}
        return shifts


def _fit_novelty_detectors(
    matrices: Mapping[str, Matrix], inputs: Mapping[str, LayerInput], clinical: Clinical, panel_columns: np.ndarray
) -> list[NoveltyDetector]:
    """Return a detector for whole layers, and one for the panel's markers alone."""
    # A duplicate in the training folds would explain its held-out twin.
    independent = np.flatnonzero(clinical.followed & ~pd.Index(clinical.group_codes).duplicated())
    patients = evenly_spaced(independent, MAX_PATIENTS)

    def read_values(name: str, positions: np.ndarray) -> np.ndarray:
        subset = inputs[name].preprocessing.subset(positions)
        return np.concatenate(list(subset.read(matrices[name], patients, clinical.correct_for)))

    whole_layers: dict[str, TrainingLayer] = {}
    markers: dict[str, TrainingLayer] = {}
    offset = 0
    for name, layer in inputs.items():
        positions = np.arange(len(layer.features))
        in_panel = positions[np.isin(positions + offset, panel_columns)]
        offset += len(positions)
        for layers, chosen in ((whole_layers, positions), (markers, in_panel)):
            if selected := select_training_layer(chosen, partial(read_values, name), layer.preprocessing):
                layers[name] = selected
    return [NoveltyDetector.fit(whole_layers), NoveltyDetector.fit(markers)]
