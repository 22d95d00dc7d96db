"""Batch effects by ComBat's parametric empirical Bayes (Johnson, Li and Rabinovic 2007). No outcome plays a part."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from omistrat.runtime.seeds import generator

FEWEST = 2  # the shift of a batch of one would be that patient's own values
SMALL = 5
MOST_SHRINKAGE = 3  # standard errors
PERMUTATIONS, LEVEL = 399, 0.005
MOST_STEPS, TOLERANCE = 100, 1e-4


@dataclass(frozen=True)
class BatchEffect:
    """A value is corrected to centre + (value - centre - shift) / scale."""

    column: str
    levels: list[str]
    centre: np.ndarray
    shift: np.ndarray
    scale: np.ndarray
    """These two are features by levels."""

    def subset(self, features: np.ndarray | slice) -> BatchEffect:
        return replace(self, centre=self.centre[features], shift=self.shift[features], scale=self.scale[features])

    def removed(self, values: np.ndarray, batches: pd.DataFrame) -> np.ndarray:
        """From features by patients. A patient whose batch is unknown or unseen stays as measured."""
        values, codes = values.copy(), self.codes(batches)
        for level in np.unique(codes[codes >= 0]):
            centred = values[:, codes == level] - (self.centre + self.shift[:, level])[:, None]
            values[:, codes == level] = centred / self.scale[:, level, None] + self.centre[:, None]
        return values

    def codes(self, batches: pd.DataFrame) -> np.ndarray:
        """Each patient's level, or -1."""
        return pd.Index(self.levels, object).get_indexer(batches.reindex(columns=[self.column])[self.column])


def _members(batch: pd.Series) -> pd.DataFrame:
    """Patients by the batches that are large enough."""
    members = pd.get_dummies(batch, dtype=np.float32)
    return members.loc[:, members.sum() >= FEWEST]


def shows(values: np.ndarray, batch: pd.Series) -> bool:
    """Whether some features (rows) differ between the batches in mean or in spread.

    It permutes patients, because features are correlated.
    """
    members = _members(batch).to_numpy()
    if members.shape[1] < 2:
        return False
    known = pd.DataFrame(values[:, members.any(axis=1)].T)
    members = members[members.any(axis=1)] / np.sqrt(members.sum(axis=0))
    z_scores, rng = ((known - known.mean()) / known.std()).clip(-3, 3), generator(0, "batch")
    orders = [np.arange(len(members)), *(rng.permutation(len(members)) for _ in range(PERMUTATIONS))]
    for trait in (z_scores, z_scores.abs()):
        centred = (trait - trait.mean()).fillna(0).to_numpy(np.float32)
        between = np.array([np.square(members[order].T @ centred).sum() for order in orders])
        if (between >= between[0]).mean() <= LEVEL:
            return True
    return False


def fit_batch_effect(blocks: Iterable[np.ndarray], batch: pd.Series) -> BatchEffect:
    """From blocks of features by patients. It equals sva's `ComBat`, but for small batches and extreme features."""
    members = _members(batch)
    summaries = [_summarise(block, members.to_numpy(float)) for block in blocks]
    centre, sd, count, mean, squares = (np.concatenate(part) for part in zip(*summaries, strict=True))
    shift, scale = np.zeros_like(mean), np.ones_like(mean)
    for level, size in enumerate(members.sum()):
        usable = (count[:, level] >= FEWEST) & (sd > 0)
        if usable.sum() > 2:
            estimate = _shrunken if size >= SMALL else _shrunken_mean_alone
            shift[usable, level], scale[usable, level] = estimate(*(x[usable, level] for x in (count, mean, squares)))
    # A feature that hardly varies within batches is far outside the prior. What shrinking left would still mark them.
    reach = MOST_SHRINKAGE * scale * (sd > 0)[:, None] / np.sqrt(np.maximum(count, 1))
    shift = np.where(count >= FEWEST, shift.clip(mean - reach, mean + reach), 0) * np.where(sd > 0, sd, 1)[:, None]
    return BatchEffect(str(batch.name), list(members), centre, shift, scale)


def _summarise(block: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each feature's mean and its SD within batches; and in that unit each batch's count, mean and sum of squares."""
    known = ~np.isnan(block)
    count, values = known @ members, np.where(known, block, 0).astype(float)
    total = np.maximum(count.sum(axis=1), 1)
    centre = (values @ members).sum(axis=1) / total
    values = (values - centre[:, None]) * known
    mean = values @ members / np.maximum(count, 1)
    squares = np.maximum(np.square(values) @ members - count * mean**2, 0)
    sd = np.sqrt(squares.sum(axis=1) / total)
    sd[sd <= 1e-6 * np.abs(mean).max(axis=1)] = 0  # what rounding leaves of none
    unit = np.where(sd > 0, sd, 1)[:, None]
    return tuple(part.astype(np.float32) for part in (centre, sd, count, mean / unit, squares / unit**2))


def _shrunken(count: np.ndarray, mean: np.ndarray, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One batch's shifts and scales, each drawn towards those of its other features."""
    shift, variance = mean, squares / (count - 1)
    usual, spread = mean.mean(), max(mean.var(ddof=1), 1e-12)
    typical, scatter = variance.mean(), max(variance.var(ddof=1), 1e-12)
    shape, rate = 2 + typical**2 / scatter, typical + typical**3 / scatter  # of the variances' inverse gamma prior
    for _ in range(MOST_STEPS):
        earlier = np.append(shift, variance)
        shift = (spread * count * mean + variance * usual) / (spread * count + variance)
        variance = (rate + (squares + count * (mean - shift) ** 2) / 2) / (count / 2 + shape - 1)
        if np.abs(np.append(shift, variance) - earlier).max() < TOLERANCE:
            break
    return shift, np.sqrt(np.maximum(variance, 1e-6))


def _shrunken_mean_alone(count: np.ndarray, mean: np.ndarray, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In so few patients, most of the means' spread is chance. ComBat would take it all for the batch's."""
    spread = max(mean.var(ddof=1) - (1 / count).mean(), 0)
    return (spread * count * mean + mean.mean()) / (spread * count + 1), np.ones(len(mean))
