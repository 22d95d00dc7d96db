"""Which samples are fit to use: not empty, not mostly missing, and not outliers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.matrix import Matrix, evenly_spaced
from omistrat.data.preprocessing import Preprocessing, ScaledLayer
from omistrat.errors import UserError
from omistrat.settings import LayerFilter

MIN_PATIENTS, MIN_EVENTS = 30, 10
PROBE_FEATURES = 2000
MIN_LAYER_PATIENTS = 10
_KEPT, _STUDY, _BATCH = "(in subtypes)", "(study)", "(batch) "


def patient_problems(
    matrix: Matrix, groups: Sequence[np.ndarray], settings: LayerFilter, study: pd.Series | None = None
) -> list[np.ndarray]:
    """For each mask of patients, why each of them should not shape the layer's filters and scaling, or "".

    Patients are judged against their own `study`, since another may measure other features.
    """
    studies = [True] if study is None else [(study == name).to_numpy() for name in study.unique()]
    probe = matrix.take(evenly_spaced(np.arange(matrix.feature_count), PROBE_FEATURES))
    problems = []
    for group in groups:
        problems.append(np.full(len(group), "", object))
        for peers in (group & members for members in studies):
            problems[-1][peers] = _problems(probe[:, peers], settings)
    return problems


def usable_in(
    matrix: Matrix, groups: Sequence[np.ndarray], settings: LayerFilter, study: pd.Series | None = None
) -> list[np.ndarray]:
    """Each mask of patients, without those whom that group by itself finds unfit."""
    problems = patient_problems(matrix, groups, settings, study)
    return [group & (problem == "") for group, problem in zip(groups, problems, strict=True)]


def sample_problems(matrix: Matrix, settings: LayerFilter, study: pd.Series | None = None) -> pd.Series:
    """The same for the whole cohort, by patient."""
    everyone = np.ones(len(matrix.patients), bool)
    return pd.Series(patient_problems(matrix, [everyone], settings, study)[0], matrix.patients)


def _problems(values: np.ndarray, settings: LayerFilter) -> np.ndarray:
    observed = ~np.isnan(values)
    measured = observed.any(axis=0)
    common = observed.sum(axis=1) > max(1, measured.sum() / 2)
    problems = np.where(measured, "", "no values").astype(object)
    if common.any():
        values, observed = values[common], observed[common]
        spread = np.nanstd(values, axis=1, keepdims=True)
        extreme = np.abs(values - np.nanmean(values, axis=1, keepdims=True)) > settings.outlier_z * spread + 1e-6
        problems[extreme.mean(axis=0) > settings.max_patient_outliers] = "outlier"
        problems[measured & (1 - observed.mean(axis=0) > settings.max_patient_missing)] = "mostly missing values"
    return problems


@dataclass(frozen=True)
class Quality:
    """The whole cohort's verdicts. They serve the subtypes only: each fold of the survival half reaches its own."""

    problems: pd.DataFrame
    """Patients by layers."""
    in_subtypes: pd.Series
    batches: pd.DataFrame
    """Those to correct."""
    study: pd.Series | None

    @classmethod
    def assess(cls, problems: pd.DataFrame, min_layers: int, clinical: Clinical) -> Quality:
        """From each layer's `sample_problems`."""
        kept = (problems == "").sum(axis=1) >= min_layers
        if kept.sum() < MIN_PATIENTS or (problems[kept] == "").sum().min() < MIN_LAYER_PATIENTS:
            worst = (problems == "").sum().idxmin()
            counts = ", ".join(
                f"{count} {problem or 'usable'}" for problem, count in problems[worst].value_counts().items()
            )
            raise UserError(
                f"Too few patients have a usable sample of layer '{worst}' ({counts}). Check its file, or drop it."
            )
        return cls(problems, kept, clinical.correct_for, clinical.study)

    @classmethod
    def of(
        cls, matrices: Mapping[str, Matrix], filters: Mapping[str, LayerFilter], min_layers: int, clinical: Clinical
    ) -> Quality:
        problems = {name: sample_problems(matrix, filters[name], clinical.study) for name, matrix in matrices.items()}
        return cls.assess(pd.DataFrame(problems), min_layers, clinical)

    @property
    def patients(self) -> pd.Index:
        return self.problems.index[self.in_subtypes]

    def usable(self, layer: str) -> np.ndarray:
        return (self.in_subtypes & (self.problems[layer] == "")).to_numpy()

    def scaled(self, name: str, matrix: Matrix, preprocessing: Preprocessing) -> ScaledLayer:
        included = self.in_subtypes.to_numpy()
        return ScaledLayer(matrix, preprocessing, included, self.usable(name)[included], self.batches, self.study)

    def save(self, path: Path) -> None:
        verdicts = {_KEPT: self.in_subtypes} | ({} if self.study is None else {_STUDY: self.study})
        self.problems.assign(**verdicts).join(self.batches.add_prefix(_BATCH)).to_parquet(path)

    @classmethod
    def load(cls, path: Path) -> Quality:
        table = pd.read_parquet(path)
        batches = table.loc[:, table.columns.str.startswith(_BATCH)]
        named = batches.rename(columns=lambda name: name.removeprefix(_BATCH))
        problems = table.drop(columns=[_KEPT, _STUDY, *batches], errors="ignore")
        return cls(problems, table[_KEPT], named, table.get(_STUDY))
