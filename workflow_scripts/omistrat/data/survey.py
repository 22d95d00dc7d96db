"""What a layer's values look like, before any conversion."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from omistrat.data.matrix import Matrix, evenly_spaced
from omistrat.data.scales import without_codes

SAMPLED_FEATURES = 2000
MISSING_CODES = (-99999.0, -9999.0, -999.0, -99.0, 999.0, 9999.0, 99999.0)
CODE_DISTANCE = 3  # a code is at least this many times as far from zero as any value on its side


@dataclass(frozen=True)
class Survey:
    matrix: Matrix
    rows: np.ndarray
    """The features surveyed."""
    lows: np.ndarray
    highs: np.ndarray
    """Each feature's smallest and largest value."""
    sample: np.ndarray
    """Evenly spaced features by the patients who have values, for shares and spreads."""
    patients: pd.Index
    missing_codes: tuple[float, ...]
    """Values such as -999 that stand for no measurement. The other fields leave them out."""

    @classmethod
    def of(cls, matrix: Matrix, rows: np.ndarray, find_codes: bool = True) -> Survey:
        survey = cls._measure(matrix, rows, ())
        codes = tuple(filter(survey._is_code, MISSING_CODES)) if find_codes else ()
        return cls._measure(matrix, rows, codes) if codes else survey

    @classmethod
    def _measure(cls, matrix: Matrix, rows: np.ndarray, codes: tuple[float, ...]) -> Survey:
        lows, highs = [], []
        for block in matrix.blocks(None if len(rows) == matrix.feature_count else rows):
            values = without_codes(block, codes)
            lows.append(np.fmin.reduce(values, axis=1))
            highs.append(np.fmax.reduce(values, axis=1))
        low, high = np.concatenate(lows), np.concatenate(highs)
        measured = ~np.isnan(low)
        sample = without_codes(matrix.take(evenly_spaced(rows[measured], SAMPLED_FEATURES)), codes)
        has_values = ~np.isnan(sample).all(axis=0)
        return cls(
            matrix, rows, low[measured], high[measured], sample[:, has_values], matrix.patients[has_values], codes
        )

    def _is_code(self, code: float) -> bool:
        extremes = self.lows if code < 0 else self.highs
        if code not in extremes:
            return False
        others = np.concatenate([extremes, self.values])
        others = others[~np.isin(others, MISSING_CODES)]
        return len(others) > 0 and bool((others * np.sign(code)).max() * CODE_DISTANCE < abs(code))

    @cached_property
    def values(self) -> np.ndarray:
        """The sample's values that are not missing, in one row."""
        return self.sample[~np.isnan(self.sample)]

    @property
    def lowest(self) -> float:
        return float(self.lows.min())

    @property
    def highest(self) -> float:
        return float(self.highs.max())

    def totals(self, rows: np.ndarray | None = None) -> np.ndarray:
        """Each patient's sum over the surveyed features, or over the given ones."""
        totals = np.zeros(len(self.matrix.patients))
        for block in self.matrix.blocks(self.rows if rows is None else rows):
            totals += np.fmax(without_codes(block, self.missing_codes), 0).sum(axis=0, dtype=np.float64)
        return totals
