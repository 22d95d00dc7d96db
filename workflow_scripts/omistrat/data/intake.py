"""Streaming a matrix file into features by patients, without what is no feature."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from omistrat.catalog.kinds import scales_of
from omistrat.config.files import LayerReading
from omistrat.data.feature_names import is_summary_row, names_nothing
from omistrat.data.features import is_listed
from omistrat.data.leaks import OutcomeGuard
from omistrat.data.matrix import BLOCK, Matrix
from omistrat.errors import UserError
from omistrat.formats.headers import squeezed
from omistrat.formats.matrices import MAX_ROWS, MatrixFile, Rows


@dataclass(frozen=True)
class LayerSource:
    file: MatrixFile
    reading: LayerReading
    probe_map: Path | pd.DataFrame | None = None
    keep: Path | None = None
    drop: Path | None = None
    """The user's lists of features. What they rule out has no say in the scale."""

    def without(self, clinical_columns: tuple[str, ...]) -> LayerSource:
        return replace(self, reading=self.reading.model_copy(update={"clinical_columns": clinical_columns}))

    @property
    def scale(self) -> str:
        """The user's, or else the format's, or else `auto`."""
        by_format = self.reading.scale == "auto" and self.file.scale in scales_of(self.reading.kind)
        return str(self.file.scale) if by_format else self.reading.scale

    def annotation(self, samples: pd.DataFrame) -> pd.DataFrame | None:
        """The file's own genes, unless a probe map gives them or its rows are samples."""
        return None if self.probe_map is not None or samples["in_rows"].any() else self.file.annotation()

    def counted(self, features: pd.Index) -> np.ndarray:
        """The features that count towards a library's size."""
        named = ~names_nothing(features)
        return named & ~is_listed(features, self.drop) if self.drop else named


@dataclass
class Intake:
    """What was set aside while a file streamed past."""

    rows: int = 0
    summary_rows: int = 0
    infinite: int = 0
    kept_out: dict[str, str] = field(default_factory=dict)
    """Why, by name."""
    set_aside: dict[str, int] = field(default_factory=dict)
    """How many rows the format itself rules out, by cause."""
    remarks: list[str] = field(default_factory=list)


def store_values(
    source: LayerSource,
    samples: pd.DataFrame,
    patients: pd.Index,
    guard: OutcomeGuard | None = None,
    path: Path | None = None,
    threads: int = 1,
) -> tuple[Matrix, Intake]:
    """The values as they are in the file, without rows of totals, outcomes and the named clinical columns."""
    file, intake, reserved = source.file, Intake(), set(map(squeezed, source.reading.clinical_columns))
    if samples.empty:
        raise UserError(f"{file.path}: none of the cohort's patients has a usable sample in it.")
    features = None
    if samples["in_rows"].any():
        left_out = {place: "text" for place in file.text_columns if place not in file.naming.columns}
        left_out |= {
            place: "a column of the clinical table"
            for place, name in enumerate(file.header)
            if reserved and squeezed(name) in reserved and place not in file.naming.columns
        }
        features = [place for place in file.columns if place not in left_out]
        intake.kept_out = {file.header[place]: why for place, why in left_out.items()}
        intake.rows = len(left_out)

    def checked() -> Iterator[Rows]:
        for names, values in _by_patient(file, _by_sample(file, samples, features, threads), samples, patients):
            intake.rows += len(names)
            if intake.rows > MAX_ROWS:
                raise UserError(f"{file.path}: more than the limit of {MAX_ROWS:,} features. Filter the file first.")
            unbounded = np.isinf(values)
            if unbounded.any():
                intake.infinite += int(unbounded.sum())
                values[unbounded] = np.nan
            usable = np.array([not is_summary_row(name) for name in names], bool)
            intake.summary_rows += int((~usable).sum())
            for row, why in guard.reasons(names, values).items() if guard else ():
                intake.kept_out[names[row]], usable[row] = why, False
            yield (names, values) if usable.all() else (list(compress(names, usable)), values[usable])

    matrix = None if features == [] else Matrix.collect(patients, checked(), path)
    if matrix is None:
        causes = Counter(intake.kept_out.values())
        detail = "".join(f"; {count} left out as {why}" for why, count in causes.items())
        raise UserError(f"{file.path}: holds no features{detail}. It needs rows or columns of numbers.")
    intake.set_aside, intake.remarks = dict(file.set_aside), list(file.remarks)
    intake.rows += sum(file.set_aside.values())
    return matrix, intake


def _by_patient(file: MatrixFile, blocks: Iterator[Rows], samples: pd.DataFrame, patients: pd.Index) -> Iterator[Rows]:
    first = ~samples["patient"].duplicated().to_numpy()
    slots = patients.get_indexer(samples["patient"])
    for names, values in blocks:
        if len(slots) == len(patients) and (slots == np.arange(len(slots))).all():
            yield names, values
            continue
        arranged = np.full((len(names), len(patients)), np.nan, np.float32)
        arranged[:, slots[first]] = values[:, first]
        for copy in np.flatnonzero(~first):
            if not np.array_equal(values[:, copy], arranged[:, slots[copy]], equal_nan=True):
                raise UserError(
                    f"{file.path}: sample '{samples['sample'].iloc[copy]}' appears twice with different values. "
                    "Delete or rename one of the two."
                )
        yield names, arranged


def _by_sample(file: MatrixFile, samples: pd.DataFrame, features: list[int] | None, threads: int) -> Iterator[Rows]:
    """`features` are the columns to read of a file with samples in rows."""
    positions = samples["position"].tolist()
    if features is None:
        yield from file.blocks(positions, threads)
        return
    values, slots, row = np.empty((len(positions), len(features)), np.float32), pd.Index(positions), 0
    for _, block in file.blocks(features, threads):
        slot = slots.get_indexer(range(row, row + len(block)))
        values[slot[slot >= 0]] = block[slot >= 0]
        row += len(block)
    names = [file.columns[position] for position in features]
    for start in range(0, len(names), BLOCK):
        yield names[start : start + BLOCK], values[:, start : start + BLOCK].T.copy()
