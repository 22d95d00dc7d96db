"""One clinical file: whose each row is, and which rows count."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from omistrat.config.files import ClinicalColumns
from omistrat.data import tissues
from omistrat.data.columns import Column, matches
from omistrat.data.follow_up import is_time_column
from omistrat.data.identifiers import loose_key, parse_id
from omistrat.errors import UserError, examples, nearest
from omistrat.formats.clinical_tables import read_clinical_cells
from omistrat.formats.frames import require_labelled_rows
from omistrat.formats.headers import (
    find_column,
    find_id_column,
    has_column,
    holds_row_numbers,
    is_patient_header,
    squeezed,
    without_source,
)
from omistrat.formats.numbers import looks_like_number
from omistrat.formats.text import as_cells

EDGE_COLUMNS = 150  # a sheet that also holds a layer has its clinical columns at one end
_ALWAYS_READ = {"redaction", "diagnosisisprimarydisease", "bcrpatientbarcode"}
_NOT_REDACTED = ["no", "false", "0", "not redacted"]
WHERE = "(clinical.where)"


class ClinicalFile:
    table: pd.DataFrame
    """As text, by line. After `identify`, the rows that count."""
    patients: pd.Series
    """Whose each of those rows is."""
    left_out: pd.Series
    """Why, for each patient with no such row."""

    def __init__(self, source: Path | pd.DataFrame, settings: ClinicalColumns) -> None:
        self._settings, self.categorical = settings, set[str]()
        if isinstance(source, Path):
            self.label, self._stated_id = str(source), settings.id
            self.table = read_clinical_cells(source, [*settings.used, settings.id or ""], self._worth_reading)
            self._line = "column" if self.table.attrs.pop("sideways", False) else "line"
        else:
            if settings.id is None:
                require_labelled_rows(source, "clinical")
            self.label, self._stated_id, self._line = "clinical", settings.id or "1", "row"
            self.table = as_cells(source, self._worth_reading)
            self.categorical = {str(name) for name, cells in source.items() if _has_numbered_categories(cells)}
        self.dialect = self.table.attrs.pop("dialect")
        self.header = list(self.table.columns)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Names the table in an error. A frame's rows are counted as `iloc` does, and a sideways file's are columns."""
        try:
            yield
        except UserError as error:
            message = str(error).replace("column '", "row '") if self._line == "column" else str(error)
            message = re.sub(r"\bline(s? \d)", rf"{self._line}\1", message)
            raise UserError(f"{self.label}: {message}") from None

    def _worth_reading(self, header: list[str]) -> list[int]:
        named = [*self._settings.used, self._settings.id or "", *map(str, self._settings.missing)]
        wanted, last = {squeezed(without_source(name)) for name in named} | _ALWAYS_READ, len(header) - EDGE_COLUMNS
        return [
            position
            for position, name in enumerate(header)
            if not EDGE_COLUMNS <= position < last or squeezed(without_source(name)) in wanted or is_time_column(name)
        ]

    def has(self, name: str) -> bool:
        return has_column(self.header, name)

    def column(self, position: int) -> Column:
        return Column(self.header[position], self.table.iloc[:, position], self.dialect)

    def identify(self, samples: Collection[str], sample_types: Sequence[str], id_is_optional: bool = False) -> None:
        """Finds the column that matches the layers' `samples`, and keeps the rows that count."""
        with self.explained():
            self.used = [find_column(self.header, name) for name in self._settings.used if self.has(name)]
            if self._stated_id is not None and (not id_is_optional or self.has(self._stated_id)):
                self.id_position = find_id_column(self.header, self._stated_id)
            else:
                self.id_position = self._matching_column(samples)
            self.id_column = self.header[self.id_position] or f"number {self.id_position + 1}"
            self.patients, self.left_out = self._rows_that_count(sample_types)
        self.table = self.table.loc[self.patients.index]

    def count_matches(self, samples: Collection[str]) -> dict[int, int]:
        """How many of the names each column holds."""
        keys = set(map(loose_key, samples))
        return {position: self._matches(position, keys) for position in range(len(self.header))} if keys else {}

    def _matching_column(self, samples: Collection[str]) -> int:
        """The first column, unless it holds row numbers or another matches the layers' samples far better."""
        numbered = holds_row_numbers(self.header[0], self.table.iloc[:, 0].tolist())
        candidates = [place for place in range(numbered, len(self.header)) if place == 0 or place not in self.used]
        counts = {place: count for place, count in self.count_matches(samples).items() if place in candidates}
        best = max(counts.values(), default=0)
        if not numbered and counts.get(0, 0) * 2 >= best:
            return 0
        if not best:
            texts = [position for position in candidates[:1] if self._could_be_ids(position, text_only=True)]
            if texts:
                return texts[0]
            raise UserError(
                f"the first column has no name and holds row numbers ({examples(self.table.iloc[:, 0])}), and no "
                "other column matches the layers' samples. Name the IDs' column as `clinical.id`; if these numbers "
                "are the IDs, set `clinical.id: 1`."
            )
        first, *tied = (position for position, count in counts.items() if count == best)
        for other in tied:
            if not self.table.iloc[:, first].map(loose_key).equals(self.table.iloc[:, other].map(loose_key)):
                raise UserError(
                    f"the columns '{self.header[first]}' and '{self.header[other]}' both match the layers' samples. "
                    "Name the right one as `clinical.id`."
                )
        # Of a patient's barcode and a sample's, the second says which rows are the tumour's.
        return next((place for place in (first, *tied) if parse_id(self.table.iat[0, place])[1]), first)

    def _could_be_ids(self, position: int, text_only: bool = False) -> bool:
        """Ages or times can match numbered patients by accident, so numbers must be distinct and headed as IDs."""
        cells = self.table.iloc[:, position]
        if not all(map(looks_like_number, cells[:20])):
            return not text_only or cells.nunique() * 4 > len(cells)
        title = squeezed(self.header[position])
        return any(word in title for word in ("id", "patient", "sample", "case", "subject", "record"))

    def _matches(self, position: int, keys: set[str]) -> int:
        if position and not self._could_be_ids(position):
            return 0
        return len(keys.intersection(map(loose_key, self.table.iloc[:, position].unique())))

    def _rows_that_count(self, sample_types: Sequence[str]) -> tuple[pd.Series, pd.Series]:
        ids, reasons = self.table.iloc[:, self.id_position], self._outside_where()
        if (blank := (ids == "") & (reasons == "")).any():
            raise UserError(f"line {blank.idxmax()}: the column of IDs ('{self.id_column}') is empty. Fill it in.")
        rows = pd.DataFrame(map(parse_id, ids), index=ids.index, columns=["patient", "type"])
        for column in map(self.column, range(len(self.header))):
            if squeezed(column.name) in ("redaction", "redacted"):
                redacted = rows["patient"][column.known.index[~matches(column.known, _NOT_REDACTED)]]
                reasons[(reasons == "") & rows["patient"].isin(redacted)] = f"redacted (column '{column.name}')"
            elif tissues.is_tissue_header(column.name):  # a barcode says this itself, for each layer's own sample
                classes = tissues.classify_column(column.text).where(rows["type"].isna())
                reasons[(reasons == "") & (classes == tissues.NORMAL)] = f"not a tumour (column '{column.name}')"
                owners = self._owners().fillna(rows["patient"])
                has_primary = ((classes == tissues.TUMOUR) & (reasons == "")).groupby(owners).transform("any")
                spare = (classes == tissues.OTHER) & has_primary & (reasons == "")
                reasons[spare] = f"the patient's primary tumour is used (column '{column.name}')"
        counted = rows[reasons == ""]
        if counted.empty:
            raise UserError(f"no patient is left: {examples(reasons.unique())}.")
        # Where a patient has a row for each sample, only the tumour's rows count.
        tumour = counted["type"].isin(sample_types)
        patients = counted["patient"][tumour | ~tumour.groupby(counted["patient"]).transform("any")]
        absent = ~rows["patient"].isin(patients) & (ids != "")
        return patients, reasons[absent].groupby(rows["patient"][absent]).first()

    def _outside_where(self) -> pd.Series:
        """The reason for each such row, and "" for the others."""
        reasons = pd.Series("", self.table.index)
        for name, values in self._settings.where.items():
            if not self.has(name):
                continue
            cells = self.table.iloc[:, find_column(self.header, name)]
            if absent := [value for value in values if not matches(cells, [value]).any()]:
                hint = nearest(str(absent[0]), cells.unique())
                raise UserError(f"no row has '{absent[0]}' in column '{name}'. Correct `clinical.where`. {hint}")
            expected = " or ".join(f"'{value}'" for value in values)
            reasons[(reasons == "") & ~matches(cells, values)] = f"'{name}' is not {expected} {WHERE}"
        return reasons

    def _people_position(self) -> int | None:
        others = (place for place in range(len(self.header)) if place not in (*self.used, self.id_position))
        return next((place for place in others if is_patient_header(self.header[place])), None)

    def _owners(self) -> pd.Series:
        position = self._people_position()
        known = pd.Series(dtype=object) if position is None else self.column(position).known
        return known.reindex(self.table.index).astype(object)

    def people(self) -> pd.Series | None:
        """By ID, where a further column names patients, so that the IDs are those of samples."""
        if (position := self._people_position()) is None:
            return None
        return self._owners().groupby(self.patients).first().dropna().rename(self.header[position])

    def repeat_for_samples(self, people: pd.Series) -> None:
        """For a file of patients, where the layers name samples. `people` gives each sample's patient."""
        samples_of = people.groupby(people).groups
        self.patients = self.patients.map(lambda patient: list(samples_of.get(patient, []))).explode().dropna()
        self.table = self.table.loc[self.patients.index]
        self.left_out = people.map(self.left_out).dropna()


def _has_numbered_categories(cells: pd.Series) -> bool:
    return isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.categories.dtype.kind in "iu"
