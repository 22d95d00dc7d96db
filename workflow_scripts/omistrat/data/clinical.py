"""The clinical table: one row for each patient, with its columns sorted by what they may be used for."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from omistrat.config.files import ClinicalColumns
from omistrat.data import covariate_coding, follow_up
from omistrat.data.clinical_sheet import ClinicalSheet, ClinicalSource
from omistrat.data.columns import Column
from omistrat.data.covariates import SUBSTAGE_SUFFIX, require_term_count
from omistrat.data.identifiers import is_from_barcodes
from omistrat.data.leaks import MAX_OUTCOME_LEVELS, OutcomeGuard, names_an_endpoint
from omistrat.data.outcomes import read_outcomes
from omistrat.errors import UserError, examples
from omistrat.survival.outcome import assign_groups, make_outcome, stratified

MIN_GROUP_COUNT = 20


@dataclass(frozen=True)
class Clinical:
    outcome: pd.DataFrame
    """`time` in days and `event`; NaN where unknown."""
    covariates: pd.DataFrame
    batch: pd.DataFrame
    describe: pd.DataFrame
    """For tables only. No model sees these."""
    scores: pd.DataFrame
    subgroups: pd.DataFrame
    correct_for: pd.DataFrame
    """These are among `batch` too."""
    training_batches: pd.DataFrame
    """Of new patients: the columns of `batch` whose levels are training's batches."""
    substages: pd.DataFrame
    """For each covariate that is a stage with substages: labels such as IIIA, or None."""
    linkage: pd.DataFrame
    """The column `group`, where rows are not independent: equal text for rows that must be resampled together."""
    origin: pd.DataFrame
    """The column `study`, where several are pooled."""

    @property
    def covariates_with_substages(self) -> pd.DataFrame:
        """The input of a `CovariateEncoder`."""
        return self.covariates.join(self.substages.add_suffix(SUBSTAGE_SUFFIX))

    @property
    def group_codes(self) -> np.ndarray:
        """An integer per patient, equal within a group. A patient outside any group is one alone."""
        if "group" not in self.linkage:
            return np.arange(len(self.patients))
        codes, groups = self.linkage["group"].factorize()
        return np.where(codes >= 0, codes, len(groups) + np.arange(len(codes)))

    @property
    def all_batches(self) -> pd.DataFrame:
        """The declared batches, and those derived from sample sheets and TCGA barcodes."""
        derived = [name for name in self.describe if is_from_barcodes(name) and name not in self.batch]
        return self.batch.join(self.describe[derived])

    @property
    def study(self) -> pd.Series | None:
        return self.origin.get("study")

    @property
    def patients(self) -> pd.Index:
        return self.outcome.index

    @property
    def followed(self) -> pd.Series:
        return (self.outcome["time"] > 0) & self.outcome["event"].notna()

    @property
    def events(self) -> int:
        return int(self.outcome["event"][self.followed].sum())

    @property
    def has_every_covariate(self) -> np.ndarray:
        return self.covariates.notna().all(axis=1).to_numpy()

    @property
    def by_role(self) -> dict[str, pd.DataFrame]:
        """The columns that users list, other than the outcome."""
        roles = ("covariates", "batch", "describe", "scores", "subgroups", "correct_for", "training_batches")
        return {role: getattr(self, role) for role in roles}

    def y(self, patients: np.ndarray | pd.Series | slice = slice(None)) -> np.ndarray:
        """Outcomes for the survival models, stratified by study. Without follow-up, one is censored at once."""
        known = self.outcome.where(self.followed, 0, axis=0)[patients]
        y = make_outcome(known["time"], known["event"])
        if "group" in self.linkage:
            y = assign_groups(y, self.group_codes[patients])
        return y if self.study is None else stratified(y, self.study.factorize(sort=True)[0][patients])

    def require_estimable_model(self) -> None:
        """Refuse covariates and groups with which the prognostic models cannot be fitted and cross-validated."""
        covariates = self.covariates[self.followed]
        require_term_count(covariates, self.events)
        for name, levels in covariates.select_dtypes(exclude="number").items():
            if levels.nunique() > len(levels) / 2:
                raise UserError(
                    f"The covariate '{name}' has {levels.nunique()} categories in {len(levels)} patients, like a "
                    "column of IDs. Take it out of `clinical.covariates`."
                )
        group_count = len(np.unique(self.group_codes[self.followed]))
        if group_count < min(MIN_GROUP_COUNT, len(covariates)):
            raise UserError(
                f"`clinical.group` leaves {group_count} groups with follow-up, and confidence intervals need "
                f"{MIN_GROUP_COUNT}. List a column of hospitals or plates under `clinical.batch` instead."
            )

    def find_age(self) -> pd.Series | None:
        """Return the first numeric column in use whose name has the word "age"."""
        columns = (column for table in (self.covariates, self.describe, self.subgroups) for _, column in table.items())
        numeric = filter(is_numeric_dtype, columns)
        return next(
            (column for column in numeric if re.search(r"(?<![a-z])age(?![a-z])", str(column.name).lower())), None
        )

    def guard(self) -> OutcomeGuard:
        """For layers of these patients."""
        return OutcomeGuard(self.outcome, pd.concat(self.by_role.values(), axis=1))

    def select(self, patients: pd.Index) -> Clinical:
        return Clinical(*(getattr(self, role.name).reindex(patients) for role in fields(self)))

    def save(self, path: Path) -> None:
        parts = [getattr(self, role.name).add_prefix(f"{role.name}:") for role in fields(self)]
        pd.concat(parts, axis=1).to_parquet(path)

    @classmethod
    def load(cls, path: Path) -> Clinical:
        table = pd.read_parquet(path)
        parts = (table.filter(regex=f"^{role.name}:") for role in fields(cls))
        return cls(*(part.rename(columns=lambda name: name.split(":", 1)[1]) for part in parts))


@dataclass(frozen=True)
class ClinicalReading:
    """A clinical table, and what was decided in reading it."""

    clinical: Clinical
    files: str
    left_out: pd.Series
    """Why, for each patient of the file who is not in `clinical`."""
    id_column: str
    units: list[follow_up.Unit]
    """Of each time column."""
    event_values: dict[str, bool]
    """Whether each value of the event column means the event."""
    ranks: dict[str, dict[float, list[str]]]
    """For each covariate that is a stage or grade: the words behind each rank."""
    people: pd.Series | None
    """Whom each ID belongs to, where a further column says so."""


def interpret_clinical(
    source: ClinicalSource, columns: ClinicalColumns, sample_types: Sequence[str], samples: Collection[str] = ()
) -> ClinicalReading:
    """`samples` are names from the layers, by which the ID column is found."""
    sheet = ClinicalSheet(source, columns, sample_types, samples)
    with sheet.explained():
        outcome, units, event_values = read_outcomes(sheet, columns)

        def by_patient(names: Sequence[str], read: Callable[[Column], pd.Series]) -> pd.DataFrame:
            values = {columns.get_model_name(name): sheet.by_patient(read(sheet.column(name)), name) for name in names}
            return pd.DataFrame(values, outcome.index)

        covariates, group = columns.all_covariates, [] if columns.group is None else [columns.group]
        clinical = Clinical(
            outcome,
            covariates=by_patient(covariates, covariate_coding.covariate),
            batch=by_patient(columns.batch + columns.correct_for + columns.training_batches, _batches),
            describe=by_patient(columns.describe, covariate_coding.description),
            scores=by_patient(columns.scores, covariate_coding.risk_score),
            subgroups=by_patient(columns.subgroups, covariate_coding.description),
            correct_for=by_patient(columns.correct_for, _batches),
            training_batches=by_patient(columns.training_batches, _batches),
            substages=by_patient(covariates, covariate_coding.read_substages).dropna(axis=1, how="all"),
            linkage=by_patient(group, _batches).set_axis(["group"] * len(group), axis=1),
            origin=outcome[[]],
        )
        require_term_count(clinical.covariates)
        _require_baseline_covariates(clinical)
    ranks = {columns.get_model_name(name): covariate_coding.words_by_rank(sheet.column(name)) for name in covariates}
    return ClinicalReading(
        clinical, sheet.label, sheet.left_out, sheet.id_column, units, event_values, ranks, sheet.people()
    )


def _batches(column: Column) -> pd.Series:
    """As typed, since plates `a1` and `A1` may differ."""
    return column.known.astype(object).reindex(column.text.index).where(lambda batch: batch.notna(), None)


def _require_baseline_covariates(clinical: Clinical) -> None:
    guard = clinical.guard()
    for name, values in clinical.covariates.items():
        codes = values.factorize()[0].astype(float)  # a missing value is a level, as in a survivor's cause of death
        numbers = values.to_numpy(float) if is_numeric_dtype(values) else np.where(codes < 0, np.nan, codes)
        reason = guard.reason_in_values(numbers)
        if values.hasnans and values.nunique() <= MAX_OUTCOME_LEVELS:
            reason = reason or guard.reason_in_values(codes)
        if names_an_endpoint(name):
            reason = "an endpoint by name"
        if reason:
            raise UserError(
                f"the covariate '{name}' ({examples(values.dropna().unique())}) is {reason}, so the clinical model "
                "would know the outcome. Move it from `clinical.covariates` to `clinical.describe`."
            )
