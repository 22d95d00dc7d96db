"""The rows of a cohort's clinical files, and their columns by the config's names."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from omistrat.config.files import ClinicalColumns
from omistrat.data.clinical_file import ClinicalFile
from omistrat.data.clinical_join import identify_together, join
from omistrat.data.columns import Column, isolated_codes, matches
from omistrat.data.events import is_vital_status
from omistrat.data.follow_up import is_time_column
from omistrat.errors import UserError, examples, in_file
from omistrat.formats.headers import find_column

type ClinicalSource = Path | Sequence[Path] | pd.DataFrame


class ClinicalSheet:
    def __init__(
        self, source: ClinicalSource, columns: ClinicalColumns, sample_types: Sequence[str], samples: Collection[str]
    ) -> None:
        sources = [source] if isinstance(source, Path | pd.DataFrame) else source
        self._settings, self._files = columns, [ClinicalFile(one, columns) for one in sources]
        self.label, first = ", ".join(file.label for file in self._files), self._files[0]
        with self.explained():
            with_missing_codes = columns.missing if isinstance(columns.missing, dict) else ()
            for name in (*columns.used, *map(columns.get_file_name, with_missing_codes)):
                if not any(file.has(name) for file in self._files):
                    find_column([title for file in self._files for title in file.header], name)
        if len(self._files) == 1:
            first.identify(samples, sample_types)
            self._table, self.patients, self.left_out = first.table, first.patients, first.left_out
            self.origins = pd.Series(first.label, self._table.index)
        else:
            identify_together(self._files, columns, samples, sample_types)
            self._table, self.patients, self.origins, self.left_out = join(self._files, columns)
        self._header = list(self._table.columns)
        self.id_column = ", ".join(dict.fromkeys(file.id_column for file in self._files))
        taken = {find_column(self._header, name) for name in columns.used} | {first.id_position}
        self._others = [position for position in range(len(self._header)) if position not in taken]

    def explained(self) -> AbstractContextManager[None]:
        return self._files[0].explained() if len(self._files) == 1 else in_file(self.label)

    @property
    def rows_are_visits(self) -> bool:
        """Whether a patient's later rows update the earlier ones."""
        return len(self._settings.times) > 1 or any(name.startswith("redcap_") for name in self._header)

    def _find_column(self, name: str) -> int:
        return find_column(self._header, self._settings.get_file_name(name))

    def _text(self, name: str) -> pd.Series:
        return self._table.iloc[:, self._find_column(name)]

    def _plain_column(self, position: int) -> Column:
        name = self._header[position]
        home = next((file for file in self._files if name in file.header), self._files[0])
        return Column(name, self._table.iloc[:, position], home.dialect)

    def column(self, name: str) -> Column:
        """After `recode`, with the user's codes for unknown taken out. `name` may be the one that `rename` gives."""
        name = self._settings.get_file_name(name)
        position, missing = find_column(self._header, name), self._settings.missing
        home = next(file for file in self._files if file.has(name))
        column = Column(name, self._text(name), home.dialect, categorical=name in home.categorical)
        for other, new_values in self._settings.recode.items():
            if self._find_column(other) == position:
                column = column.recode(new_values)
        if isinstance(missing, dict):
            stated = [codes for other, codes in missing.items() if self._find_column(other) == position]
            return replace(column, codes_stated=bool(stated)).without(stated[0] if stated else ())
        if name in self._settings.times:
            missing = [code for code in missing if not self._is_real_time(column, code)]
        return column.without(missing)

    def _is_real_time(self, column: Column, code: object) -> bool:
        """A code that was listed for ages must not cost a patient who was followed for 999 days."""
        others = set(self._settings.used) - set(self._settings.times)
        if isinstance(code, str) or not any(matches(self._text(name), [code]).any() for name in others):
            return False
        with suppress(UserError):
            times = column.without(other for other in self._settings.missing if other != code).numbers()
            coded, counts = times == code, times[times != code].value_counts()
            return not isolated_codes(times)[coded].any() and coded.sum() <= max(2, counts.max())
        return False

    def people(self) -> pd.Series | None:
        return next((people for file in self._files if (people := file.people()) is not None), None)

    def vital_statuses(self) -> list[pd.Series]:
        columns = (self._plain_column(position) for position in self._others if self._is_wordy(position))
        return [column.known.reindex(self._table.index) for column in columns if is_vital_status(column.known)]

    def _is_wordy(self, position: int) -> bool:
        return any(cell.isalpha() for cell in self._table.iloc[:20, position])

    def other_time_columns(self) -> list[Column]:
        return [self._plain_column(position) for position in self._others if is_time_column(self._header[position])]

    def by_patient(self, values: pd.Series, source: str) -> pd.Series:
        """Merges each patient's rows, which must agree. `source` is the column that the values came from."""
        grouped = values.groupby(self.patients)
        if len(conflicts := grouped.nunique().loc[lambda count: count > 1]):
            raise self.conflict(conflicts.index[0], source)
        return grouped.first().rename_axis("patient")

    def conflict(self, patient: str, source: str) -> UserError:
        cells = self._text(source)[self.patients == patient].loc[lambda cells: cells != ""]
        listed = ", ".join(str(line).strip() for line in cells.index[:5]) + (", ..." if len(cells) > 5 else "")
        return UserError(
            f"patient {examples([patient])} has conflicting values in column '{source}' on lines {listed}: "
            f"{examples(cells)}. Keep one row, or if '{self.id_column}' is not the column of IDs, name that as "
            "`clinical.id`."
        )
