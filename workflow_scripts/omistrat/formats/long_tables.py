"""Long tables: a row for each sample and feature, with the columns in any order."""

import re
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from omistrat.errors import UserError, examples
from omistrat.formats.chunks import ColumnParser, Numbering, TooManyNamesError
from omistrat.formats.files import require_size
from omistrat.formats.headers import choose_measure, find_id_column, holds_row_numbers, is_sample_header, squeezed
from omistrat.formats.matrices import AssembledMatrix, require_cells
from omistrat.formats.numbers import is_missing, looks_like_number
from omistrat.formats.record_files import RECORD_LIMIT
from omistrat.formats.text import Layout

MAX_COLUMNS = 15
MAX_NAMESAKE_CELLS = 5_000_000
"""Of the features that have several rows with different values in every sample."""
_FEATURE = re.compile(
    r"(feature|gene|probe|protein|transcript|mirna|cpg|analyte|marker|variable|hugo|entrezgene|ensemblgene|symbol)"
    r"(id|name|symbol)?|idref"
)
_VALUE = ("value", "expression", "counts", "count", "abundance", "intensity", "beta")


def open_long_table(layout: Layout, id_column: str | None, column: str | None) -> LongTable | None:
    """None for any other table. A narrow matrix looks alike at its top, so all rows decide."""
    if not 3 <= len(layout.header) <= MAX_COLUMNS or not layout.first_rows:
        return None
    cells = dict(enumerate(zip(*layout.first_rows, strict=True)))
    cells = {at: found for at, found in cells.items() if not holds_row_numbers(layout.header[at], found, float("inf"))}
    samples = [at for at in cells if is_sample_header(layout.header[at])]
    features = [at for at in cells if _FEATURE.fullmatch(squeezed(layout.header[at]))]
    numeric = [at for at in cells if all(looks_like_number(cell) or is_missing(cell) for cell in cells[at])]
    keys = [at for at in cells if at in samples + features or at not in numeric]
    values = {layout.header[at]: at for at in cells if at not in keys}
    if len(keys) < 2 or not values:
        return None
    if samples and id_column is not None and (named := find_id_column(layout.header, id_column)) not in samples:
        features = [named]
    require_size(layout.path, *RECORD_LIMIT)
    samples.sort(key=lambda at: "sample" not in layout.header[at].lower())
    titled = bool(samples and features)
    pair = (features[0], samples[0]) if titled else _crossed_columns(layout, keys, samples, features)
    if pair is None:
        return None
    measure = choose_measure(
        layout.path, list(values), column, [name for name in values if squeezed(name) in _VALUE][:1]
    )
    return LongTable(layout, *pair, values[measure])


def _crossed_columns(
    layout: Layout, keys: list[int], samples: list[int], features: list[int]
) -> tuple[int, int] | None:
    """The columns of features and of samples, if most pairs of their names occur, and each only once."""
    counts, rows = _count_distinct_names(layout, keys)
    for pair in combinations(counts, 2):
        few, many = sorted(pair, key=counts.__getitem__)
        # Two names would also fit a column of tissues beside one of patients.
        if counts[few] > 2 and counts[many] * 2 <= rows <= counts[few] * counts[many] <= 4 * rows:
            return (few, many) if many in samples or few in features else (many, few)
    return None


def _count_distinct_names(layout: Layout, columns: list[int]) -> tuple[dict[int, int], int]:
    """Return the counts by column, without the columns that have too many to be keys; and the count of rows."""
    numberings, row_count = {column: Numbering(layout.path) for column in columns}, 0
    for texts, _ in ColumnParser.of(layout, columns).blocks():
        row_count += len(texts[0])
        for column, text in zip(columns, texts, strict=True):
            try:
                if column in numberings:
                    numberings[column].of(text)
            except TooManyNamesError:
                del numberings[column]
        if len(numberings) < 2:
            break
    return {column: len(numbering) for column, numbering in numberings.items()}, row_count


class EntryBlock(NamedTuple):
    """Consecutive rows of a long table, as positions and values in its matrix."""

    row: np.ndarray
    column: np.ndarray
    value: np.ndarray


class LongTable(AssembledMatrix):
    def __init__(self, layout: Layout, features_at: int, samples_at: int, values_at: int) -> None:
        features, samples, entries = Numbering(layout.path), Numbering(layout.path), []
        parser = ColumnParser.of(layout, [features_at, samples_at], [values_at])
        for (of_features, of_samples), values in parser.blocks():
            entries.append(EntryBlock(features.of(of_features), samples.of(of_samples), values[:, 0]))
            require_cells(layout.path, len(features), len(samples))
        super().__init__(layout.path, layout.header[features_at], features.names, samples.names)
        self._values = np.full((len(self._features), len(self.columns)), np.nan, np.float32)
        self._listed = np.zeros(self._values.shape, bool)
        for rows, columns, values in entries:
            self._values[rows, columns], self._listed[rows, columns] = values, True
        if sum(len(block.value) for block in entries) > np.count_nonzero(self._listed):
            self._add_namesakes(entries)
        self.format = f"long table of '{layout.header[values_at]}' by '{layout.header[samples_at]}'"
        absent = self._listed.size - np.count_nonzero(self._listed)
        self.remarks = [f"{absent:,} pairs of sample and feature have no row, and are missing"] if absent else []

    def _add_namesakes(self, blocks: list[EntryBlock]) -> None:
        """A few features may have a second row in every sample, as a matrix's namesakes do. No more may."""
        has_conflict, first_conflict = self._find_conflicts(blocks)
        if first_conflict is None:
            return
        row, column = first_conflict
        error = UserError(
            f"{self.path}: {examples([self._features[row], self.columns[column + 1]])} have several rows with "
            "different values. Keep one row for each sample and feature, or name a finer column as `id`."
        )
        entry_count = sum(np.count_nonzero(has_conflict[block.row]) for block in blocks)
        if has_conflict.sum() > len(self._features) / 4 or entry_count > MAX_NAMESAKE_CELLS:
            raise error
        entries = pd.concat(
            (pd.DataFrame(block._asdict())[has_conflict[block.row]] for block in blocks), ignore_index=True
        )
        entries = entries[entries.duplicated(["row", "column"], keep=False)]
        entries["copy"] = entries.groupby(["row", "column"]).cumcount()
        by_feature = entries.groupby("row")
        cell_count = (by_feature["copy"].max() + 1).sum() * len(self.columns)
        if (by_feature["column"].nunique() < len(self.columns)).any() or cell_count > MAX_NAMESAKE_CELLS:
            raise error
        wide = entries.pivot(index=["copy", "row"], columns="column", values="value")
        self._values[wide.loc[0].index] = wide.loc[0].to_numpy()
        further = wide.drop(index=0, level="copy")
        self._features += [self._features[row] for _, row in further.index]
        self._values = np.vstack([self._values, further.to_numpy(np.float32)])

    def _find_conflicts(self, blocks: list[EntryBlock]) -> tuple[np.ndarray, tuple[int, int] | None]:
        """Return the mask of features with two values for one sample, and the first such feature and sample."""
        has_conflict, first_conflict = np.zeros(len(self._features), bool), None
        for rows, columns, values in blocks:
            stored = self._values[rows, columns]
            differing = np.flatnonzero((stored != values) & ~(np.isnan(stored) & np.isnan(values)))
            has_conflict[rows[differing]] = True
            if first_conflict is None and len(differing):
                first_conflict = int(rows[differing[0]]), int(columns[differing[0]])
        return has_conflict, first_conflict

    def unlisted_as_wild_type(self) -> None:
        """For mutations, where a table without any zero lists only the carriers."""
        if not (self._values == 0).any():
            self._values[: len(self._listed)][~self._listed] = 0
            self.remarks = ["the table lists only carriers, so its samples count as wild type for the other genes"]

    def _take(self, rows: slice, samples: np.ndarray) -> np.ndarray:
        return self._values[rows].take(samples, axis=1)
