"""The outer folds. Everything that is learned from data is learned inside one of them."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.columns import Column
from omistrat.data.identifiers import STUDY_MARK, parse_id
from omistrat.errors import UserError, counted, examples, in_file
from omistrat.formats.clinical_tables import MAX_LINES
from omistrat.formats.frames import require_labelled_rows
from omistrat.formats.headers import holds_row_numbers
from omistrat.formats.text import as_cells, read_cells
from omistrat.runtime.seeds import derive_seed, generator
from omistrat.survival.resampling import draw_group_folds

MIN_TRAINING_EVENTS = 3


@dataclass(frozen=True)
class Split:
    index: int
    repeat: int
    """From 1. Repeat 0 trains on everyone and tests no one: it gives the final panel."""
    fold: int
    train: np.ndarray
    test: np.ndarray

    @property
    def is_final(self) -> bool:
        return self.repeat == 0

    def seed(self, seed: int) -> int:
        return derive_seed(seed, "split", self.repeat, self.fold)


def leaves_studies_out(clinical: Clinical) -> bool:
    with_event = clinical.followed & (clinical.outcome["event"] == 1)
    return clinical.study is not None and clinical.study[with_event].nunique() > 1


def draw_folds(clinical: Clinical, folds: int, repeats: int, seed: int) -> pd.DataFrame:
    """Each patient's fold (rows) in each repeat (columns); NaN for patients who are not scored.

    Of several studies with events, each is one fold.
    """
    if leaves_studies_out(clinical):
        assert clinical.study is not None
        numbers = clinical.study[clinical.followed].rank(method="dense")
        return pd.DataFrame({1: numbers}, clinical.patients, dtype=float)
    y = clinical.y(clinical.followed)
    drawn = {r: draw_group_folds(y, folds, generator(seed, "folds", r)) + 1 for r in range(1, repeats + 1)}
    return pd.DataFrame(drawn, clinical.patients[clinical.followed]).reindex(clinical.patients)


def read_folds(source: Path | str | pd.DataFrame | pd.Series, clinical: Clinical) -> pd.DataFrame:
    """As `draw_folds` gives them, from a file or from a frame that is indexed by patient."""
    if isinstance(source, Path | str):
        path, table = source, read_cells(Path(source), MAX_LINES)
    else:
        frame = pd.DataFrame(source)
        if "study" in frame and "patient" in frame:  # as `evaluate` returns those of a pooled cohort
            named = frame["study"] + STUDY_MARK + frame["patient"]
            frame = frame.assign(patient=named.where(named.isin(clinical.patients), frame["patient"])).drop(
                columns="study"
            )
        frame = frame.set_index("patient") if "patient" in frame else frame
        require_labelled_rows(frame, "folds")
        path, table = "folds", as_cells(frame)
    if holds_row_numbers(table.columns[0], table.iloc[:, 0].tolist()):
        table = table.iloc[:, 1:]
    if table.shape[1] < 2:
        raise UserError(f"{path}: needs a column headed `patient`, and then a column of folds for each repeat.")
    with in_file(path):
        columns = [Column(name, cells, table.attrs["dialect"]).numbers() for name, cells in table.iloc[:, 1:].items()]
    folds = pd.DataFrame(dict(enumerate(columns, 1))).assign(patient=[parse_id(name)[0] for name in table.iloc[:, 0]])
    folds = folds.drop_duplicates().set_index("patient")
    if folds.index.has_duplicates:
        raise UserError(
            f"{path}: patient {examples(folds.index[folds.index.duplicated()])} is in two folds of a repeat."
        )
    if (folds.fillna(0) % 1 != 0).any(axis=None):
        raise UserError(f"{path}: folds must be whole numbers.")
    matched = folds.reindex(clinical.patients).where(clinical.followed, axis=0)
    matched = _join_groups(matched, clinical, path)
    if matched.nunique().min() < 2:
        raise UserError(
            f"{path}: each repeat needs two or more folds among the cohort's patients. The file lists "
            f"{examples(folds.index)}; the cohort has {examples(clinical.patients)}."
        )
    return matched


def _join_groups(folds: pd.DataFrame, clinical: Clinical, path: Path | str) -> pd.DataFrame:
    """Return `folds` with the scored members of each group in the fold of its first."""
    joined = folds.groupby(clinical.group_codes).transform("first").where(folds.notna())
    if len(moved := folds.index[(joined != folds).where(folds.notna(), False).any(axis=1)]):
        logging.getLogger("omistrat").warning(
            f"{path}: moved {counted(len(moved), 'patient')} ({examples(moved)}) to the fold of a duplicate sample, or "
            "of their `clinical.group`."
        )
    return joined


def folds_table(folds: pd.DataFrame) -> pd.DataFrame:
    """In the format that `read_folds` takes."""
    return folds.dropna(how="all").add_prefix("repeat_").reset_index()


def final_split(clinical: Clinical) -> Split:
    followed = clinical.followed.to_numpy()
    return Split(0, 0, 0, followed, np.zeros_like(followed))


def make_splits(folds: pd.DataFrame, clinical: Clinical) -> list[Split]:
    """The final fit, then every fold whose training part has events enough to learn from."""
    event, splits = (clinical.outcome["event"] == 1).to_numpy(), [final_split(clinical)]
    for repeat, assigned in enumerate(folds.to_numpy(float).T, 1):
        for fold in np.unique(assigned[~np.isnan(assigned)]):
            train = ~np.isnan(assigned) & (assigned != fold)
            if event[train].sum() >= MIN_TRAINING_EVENTS:
                splits.append(Split(len(splits), repeat, int(fold), train, assigned == fold))
    if len(splits) == 1:
        raise UserError(f"No fold leaves {MIN_TRAINING_EVENTS} events to train on. Spread the events over the folds.")
    return splits
