"""A layer's fitted preprocessing: select features, correct batches, z-score, clip outliers, impute.

It is fitted on training patients by `fit_preprocessing`, and applied alike to them, to a fold's held-out patients and
to new ones.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from omistrat.data.combat import BatchEffect
from omistrat.data.matrix import Matrix

_BY_LEVEL = ("shift", "scale")


@dataclass(frozen=True)
class Preprocessing:
    rows: np.ndarray
    """The kept features, as ascending rows of the matrix."""
    mean: np.ndarray
    sd: np.ndarray
    clip: float
    ends_with_burden: bool = False
    """The features are mutated genes, and the last is their burden."""
    batches: list[BatchEffect] = field(default_factory=list)
    """Removed one after the other. `mean` and `sd` are of the corrected values."""
    spread: np.ndarray | None = None
    """How much each feature varies, where `sd` cannot tell because each study was scaled beforehand."""
    bounds: np.ndarray | None = None
    """Of shape (features, 2): a lower and an upper limit on each value, before it is scaled."""

    @property
    def variability(self) -> np.ndarray:
        return self.sd if self.spread is None else self.spread

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Preprocessing:
        frame = frame.dropna(axis=1, how="all")  # the batches of other splits
        rows, mean, sd = (frame[name].to_numpy() for name in ("row", "mean", "sd"))
        parts: dict[tuple[int, str], dict[str, np.ndarray]] = {}
        levels: dict[tuple[int, str], list[str]] = {}
        for name in frame.filter(regex=r"^\["):
            turn, column, part, level = json.loads(name)
            parts.setdefault((turn, column), {})[f"{part}:{level}"] = frame[name].to_numpy(np.float32)
            levels.setdefault((turn, column), []).extend([level] if part == "shift" else [])
        batches = [
            BatchEffect(
                key[1],
                sorted(levels[key]),
                own["centre:"],
                *(np.column_stack([own[f"{part}:{level}"] for level in sorted(levels[key])]) for part in _BY_LEVEL),
            )
            for key, own in sorted(parts.items())
        ]
        spread = frame["spread"].to_numpy() if "spread" in frame else None
        bounds = frame[["lower", "upper"]].to_numpy(np.float32) if "lower" in frame else None
        clip, ends_with_burden = float(frame["clip"].max()), bool(frame["ends_with_burden"].any())
        return cls(rows, mean, sd, clip, ends_with_burden, batches, spread, bounds)

    def to_frame(self) -> pd.DataFrame:
        """A row for each feature. The columns of batch effects are named in JSON, since batches are users' text."""
        columns = {"row": self.rows, "mean": self.mean, "sd": self.sd, "clip": self.clip}
        columns |= {"ends_with_burden": self.ends_with_burden} | (
            {} if self.spread is None else {"spread": self.spread}
        )
        if self.bounds is not None:
            columns["lower"], columns["upper"] = self.bounds.T
        for turn, effect in enumerate(self.batches):
            columns[json.dumps([turn, effect.column, "centre", ""])] = effect.centre
            for part in _BY_LEVEL:
                names = (json.dumps([turn, effect.column, part, level]) for level in effect.levels)
                columns |= zip(names, getattr(effect, part).T, strict=True)
        return pd.DataFrame(columns)

    def subset(self, positions: np.ndarray) -> Preprocessing:
        batches = [effect.subset(positions) for effect in self.batches]
        bounds = None if self.bounds is None else self.bounds[positions]
        rows, mean, sd = self.rows[positions], self.mean[positions], self.sd[positions]
        return Preprocessing(rows, mean, sd, self.clip, batches=batches, bounds=bounds)

    def of_row(self, row: int) -> Preprocessing:
        return self.subset(np.searchsorted(self.rows, [row]))

    def corrected(self, values: np.ndarray, batches: pd.DataFrame, features: slice = slice(None)) -> np.ndarray:
        """The kept features (rows) of any patients (columns) without the effects of their `batches`."""
        for effect in self.batches:
            values = effect.subset(features).removed(values, batches)
        return values

    def read(self, matrix: Matrix, patients: np.ndarray, batches: pd.DataFrame) -> Iterator[np.ndarray]:
        """Blocks of the same, for the patients at these positions of a matrix. `batches` has all of its patients."""
        done, own = 0, batches.iloc[patients] if self.batches else batches
        for block in matrix.blocks(self.rows):
            chosen = block if len(patients) == block.shape[1] else block.take(patients, axis=1)
            yield self.corrected(chosen, own, slice(done, done + len(block)))
            done += len(block)

    def transform(self, values: np.ndarray, features: slice = slice(None)) -> np.ndarray:
        """Z-scores of such corrected values. Missing values get the mean."""
        if self.bounds is not None:
            values = np.clip(values, self.bounds[features, :1], self.bounds[features, 1:])
        scores = values - self.mean[features, None]
        scores /= self.sd[features, None]
        np.clip(scores, -self.clip, self.clip, out=scores)
        np.copyto(scores, 0, where=np.isnan(scores))
        return scores


def standardised(X: np.ndarray, training: np.ndarray) -> np.ndarray:
    """A few features (columns) as z-scores, scaled and imputed from the `training` rows alone."""
    known = np.ma.masked_invalid(X[training])
    sd = known.std(axis=0).filled(0)
    return np.nan_to_num((X - known.mean(axis=0).filled(0)) / np.where(sd > 0, sd, np.inf))


@dataclass(frozen=True)
class ScaledLayer:
    """A layer's z-scores for the patients of the subtype half, computed as they are read."""

    matrix: Matrix
    preprocessing: Preprocessing
    included: np.ndarray
    """Mask of the matrix's patients."""
    present: np.ndarray
    """Which of those have a usable sample."""
    batches: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Of the matrix's patients, where the preprocessing corrects any."""
    study: pd.Series | None = None
    """Of the same, where several are pooled."""

    @property
    def patients(self) -> pd.Index:
        return self.matrix.patients[self.included]

    @property
    def features(self) -> pd.Index:
        return self.matrix.features[self.preprocessing.rows]

    def blocks(self) -> Iterable[np.ndarray]:
        """Features by the `present` patients. Each pass over them reads the layer again."""
        return self

    def __iter__(self) -> Iterator[np.ndarray]:
        columns, done = np.flatnonzero(self.included)[self.present], 0
        for block in self.preprocessing.read(self.matrix, columns, self.batches):
            yield self.preprocessing.transform(block, slice(done, done + len(block)))
            done += len(block)

    def measured(self, positions: np.ndarray) -> np.ndarray:
        """Some kept features in their own units, by patients, with NaN for patients without a usable sample."""
        some = self.preprocessing.subset(positions)
        values = some.corrected(self.matrix.take_in_order(some.rows), self.batches)[:, self.included]
        return np.where(self.present, values, np.float32(np.nan))

    def z_scores(self, positions: np.ndarray) -> np.ndarray:
        return self.preprocessing.subset(positions).transform(self.measured(positions))
