"""Several clinical files as one table, joined by patient."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from omistrat.config.files import ClinicalColumns
from omistrat.data.clinical_file import WHERE, ClinicalFile
from omistrat.data.follow_up import is_time_column
from omistrat.data.identifiers import spellings
from omistrat.errors import UserError, examples
from omistrat.formats.headers import find_column


class Joined(NamedTuple):
    table: pd.DataFrame
    """Every file's rows, labelled by line and file. A column that a row's file lacks holds the patient's value."""
    patients: pd.Series
    files: pd.Series
    """Where each row is from."""
    left_out: pd.Series


def identify_together(
    files: Sequence[ClinicalFile], settings: ClinicalColumns, samples: Collection[str], sample_types: Sequence[str]
) -> None:
    """Brings the files' IDs to one spelling. A file that names only patients is linked through one that has both."""
    has_id = settings.id is not None and any(file.has(settings.id) for file in files)
    linked = [(has_id and file.has(settings.id or "")) or any(file.count_matches(samples).values()) for file in files]
    direct = [file for file, is_linked in zip(files, linked, strict=True) if is_linked or not any(linked)]
    for file in direct:
        file.identify(samples, sample_types, id_is_optional=has_id)
        spelt = spellings(pd.Index(direct[0].patients.unique()))
        file.patients = file.patients.map(spelt).astype(str).fillna(file.patients)
    people = next((found for file in direct if (found := file.people()) is not None), pd.Series(dtype=object))
    for file in files:
        if file not in direct:
            if not any(file.count_matches(people.unique()).values()):
                raise UserError(
                    f"{file.label}: none of its columns ({examples(file.header)}) holds the IDs of {direct[0].label} "
                    f"({examples(direct[0].patients.unique())}). Add them, so that the files can be joined."
                )
            file.identify(people.unique(), sample_types, id_is_optional=True)
            file.repeat_for_samples(people)


def join(files: Sequence[ClinicalFile], settings: ClinicalColumns) -> Joined:
    names = [Path(file.label).name for file in files]
    names = names if len(set(names)) == len(names) else [file.label for file in files]
    parts = [_labelled(file, name, settings) for file, name in zip(files, names, strict=True)]
    table = pd.concat(parts)
    patients = pd.Series([patient for file in files for patient in file.patients], table.index)
    origins = pd.Series([name for name, part in zip(names, parts, strict=True) for _ in part.index], table.index)

    reasons = [file.left_out for file in files]
    for name in settings.where:
        passed = {patient for file in files if file.has(name) for patient in file.patients}
        unlisted = pd.Index(patients.unique()).difference(list(passed))
        reasons.append(pd.Series(f"'{name}' is not given {WHERE}", unlisted, object))
    left_out = pd.concat([part.astype(object) for part in reasons]).groupby(level=0).first()

    for name in table.columns:
        if name in settings.used or is_time_column(name):
            from_other_rows = patients.map(_only_values(table[name].dropna(), patients))
            table[name] = table[name].where(table[name].notna(), from_other_rows)
    kept = ~patients.isin(left_out.index)
    return Joined(table.fillna("")[kept], patients[kept], origins[kept], left_out)


def _labelled(file: ClinicalFile, name: str, settings: ClinicalColumns) -> pd.DataFrame:
    """With the config's names for the columns in use, since each file may spell them in its own way."""
    header = list(file.header)
    for wanted in filter(file.has, settings.used):
        header[find_column(file.header, wanted)] = wanted
    labels = pd.Series([f"{line} of {name}" for line in file.table.index])
    copies = labels.groupby(labels).cumcount()  # a patient's row stands once for each sample
    table = file.table.set_axis(header, axis=1).set_axis(labels + copies.map(lambda count: " " * count))
    return table.loc[:, ~table.columns.duplicated()]


def _only_values(cells: pd.Series, patients: pd.Series) -> pd.Series:
    """By patient, of those whose rows agree."""
    filled = cells[cells != ""].groupby(patients)
    return filled.first()[filled.nunique() == 1].astype(object)
