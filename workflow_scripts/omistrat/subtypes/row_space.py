"""A layer's patients in the coordinates of its own principal axes.

With XX' = US²U', the coordinates C = US hold all of X = CV'. A dense network sees X only through C, and squared
errors are the same in both, so training on C does not depend on the number of features.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors.numpy import load_file, save

from omistrat.runtime.parallel import ordered_map
from omistrat.subtypes.shared_axes import shared_axes

if TYPE_CHECKING:  # training jobs start sooner without pandas
    from omistrat.data.preprocessing import ScaledLayer

EXACT_PATIENTS = 2000  # larger cohorts keep only the leading components
LARGE_COHORT_RANK, PASSES = 128, 5
SHARED_RANK = 64
MOST_LEVELS = 7
ROUNDING = 1e-7  # variances under this share of the largest are float32 noise


@dataclass(frozen=True)
class RowSpace:
    coordinates: np.ndarray
    """Patients by components, largest first. Zero for patients who lack the layer."""
    present: np.ndarray
    features: int
    total: float
    """The sum of all squared values, including what dropped components held."""
    approximate_dual: np.ndarray | None = None
    """The `dual_axes` of a large or pooled cohort, which do not follow from its coordinates."""
    patients: tuple[str, ...] = ()
    """The rows' labels. Spaces are combined only where these agree."""
    grain: float = 0.0
    """For a layer of a few discrete values, such as mutations: half of a feature's step between two of them."""

    @classmethod
    def of(cls, layer: ScaledLayer, threads: int = 1) -> RowSpace:
        space, grain = fit_row_space(layer.blocks(), layer.present, threads), _grain(next(iter(layer.blocks())))
        if layer.study is not None:
            space = space.shared_by(layer.study.factorize()[0][layer.included])
        return replace(space, patients=tuple(layer.patients), grain=grain)

    def shared_by(self, study: np.ndarray) -> RowSpace:
        """On the axes along which the patients' studies vary alike, if two of them have the layer."""
        if len(np.unique(study[self.present])) < 2:
            return self
        coordinates, dual = np.zeros((2, len(study), SHARED_RANK), np.float32)
        found, weights = shared_axes(self.coordinates[self.present], study[self.present], SHARED_RANK)
        kept, signs = slice(found.shape[1]), _signs(found)
        coordinates[self.present, kept], dual[self.present, kept] = found * signs, weights * signs
        return replace(self, coordinates=coordinates[:, kept].copy(), approximate_dual=dual[:, kept].copy())

    @property
    def dual_axes(self) -> np.ndarray:
        """U/S. The axes in feature space are V = X' @ dual_axes."""
        if self.approximate_dual is not None:
            return self.approximate_dual[:, : self.coordinates.shape[1]]
        return (self.coordinates / np.square(self.coordinates, dtype=float).sum(axis=0)).astype(np.float32)

    @property
    def scale(self) -> float:
        """The coordinates' root mean square."""
        return float(np.sqrt(np.mean(self.coordinates[self.present] ** 2, dtype=float)))

    @property
    def balanced(self) -> np.ndarray:
        """The coordinates, scaled so that the whole layer has variance 1 however many features it has."""
        return self.coordinates * np.float32(np.sqrt(self.present.sum() / self.total))

    def truncated(self, rank: int | None) -> RowSpace:
        """Never more than a quarter of the patients: trailing components mostly tell single patients apart."""
        if rank is None:
            return self
        return replace(self, coordinates=self.coordinates[:, : max(1, min(rank, int(self.present.sum()) // 4))].copy())

    def save(self, path: Path) -> None:
        fields = {name: value for name, value in vars(self).items() if value is not None}
        fields["patients"] = np.frombuffer(json.dumps(self.patients).encode(), np.uint8)
        path.write_bytes(save({name: np.array(value, order="C") for name, value in fields.items()}))

    @classmethod
    def load(cls, path: Path) -> RowSpace:
        fields: dict[str, Any] = {
            name: value if value.ndim else value.item() for name, value in load_file(path).items()
        }
        fields["patients"] = tuple(json.loads(fields["patients"].tobytes()))
        return cls(**fields)


def _grain(z_scores: np.ndarray) -> float:
    steps = []
    for row in z_scores[:: 1 + len(z_scores) // 200]:
        levels = np.unique(row[row != 0])  # zero is what a missing value becomes
        steps.append(np.diff(levels).min() if 1 < len(levels) <= MOST_LEVELS else 0)
    return float(np.quantile(steps, 0.75)) / 2


def common_patients(spaces: Sequence[RowSpace]) -> tuple[str, ...]:
    if any(space.patients != spaces[0].patients or len(space.present) != len(spaces[0].present) for space in spaces):
        raise ValueError("these row spaces hold different patients, or hold them in another order")
    return spaces[0].patients


def fit_row_space(blocks: Iterable[np.ndarray], present: np.ndarray, threads: int = 1) -> RowSpace:
    """`blocks` are z-scores, features by the `present` patients. A large cohort passes over them several times."""
    n = int(present.sum())
    if n <= EXACT_PATIENTS:
        gram, features, total = _gram_times(None, blocks, n, threads)
        variances, axes = _spectrum(gram)
        found, dual = axes * np.sqrt(variances), None
    else:
        found, dual, features, total = _leading(list(blocks) if isinstance(blocks, Iterator) else blocks, n, threads)
    signs = _signs(found)[:features]

    def for_everyone(values: np.ndarray) -> np.ndarray:
        padded = np.zeros((len(present), len(signs)), np.float32)
        padded[present] = values[:, :features] * signs
        return padded

    return RowSpace(for_everyone(found), present, features, total, None if dual is None else for_everyone(dual))


def _gram_times(
    basis: np.ndarray | None, blocks: Iterable[np.ndarray], n: int, threads: int
) -> tuple[np.ndarray, int, float]:
    """XX' times the basis, or XX' itself; the number of features; and the sum of squares."""

    def of_block(block: np.ndarray) -> tuple[np.ndarray, int, float]:
        squares = np.einsum("ij,ij->i", block, block).sum(dtype=float)
        return block.T @ (block if basis is None else block @ basis), len(block), squares

    product, features, total = np.zeros((n, n) if basis is None else basis.shape), 0, 0.0
    for part, count, squares in ordered_map(of_block, blocks, threads):
        product += part
        features, total = features + count, total + squares
    return product, features, float(total)


def _spectrum(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    variances, axes = np.linalg.eigh(gram)
    kept = np.flatnonzero(variances > ROUNDING * variances.max())[::-1]
    return variances[kept], axes[:, kept]


def _leading(blocks: Iterable[np.ndarray], n: int, threads: int) -> tuple[np.ndarray, np.ndarray, int, float]:
    """Coordinates and dual axes from a block Krylov basis, with no matrix of patients by patients.

    The axes are the best within the basis, and the coordinates are exact projections onto them, as a new patient's are.
    """
    basis, products = np.empty((n, 0)), [np.random.default_rng(0).standard_normal((n, LARGE_COHORT_RANK))]
    for _ in range(PASSES):
        new = np.linalg.qr(np.hstack([basis, products[-1]]))[0][:, basis.shape[1] :]
        product, features, total = _gram_times(new.astype(np.float32), blocks, n, threads)
        basis, products = np.hstack([basis, new]), [*products, product]
    images = np.hstack(products[1:])
    variances, axes = _spectrum((basis.T @ images + images.T @ basis) / 2)
    whitening = axes / np.sqrt(variances)
    projected = images @ whitening
    rotation = _spectrum(projected.T @ projected)[1][:, :LARGE_COHORT_RANK]
    return projected @ rotation, basis @ (whitening @ rotation), features, total


def _signs(scores: np.ndarray) -> np.ndarray:
    """Those that make each column's most extreme value positive, since a solver may return either."""
    return np.sign(scores[np.abs(scores).argmax(axis=0), np.arange(scores.shape[1])])


def join(spaces: Sequence[RowSpace]) -> RowSpace:
    """The layers side by side, as one. Their axes span different features, so they stay orthogonal."""
    return RowSpace(
        np.hstack([space.coordinates for space in spaces]),
        np.any([space.present for space in spaces], axis=0),
        sum(space.features for space in spaces),
        sum(space.total for space in spaces),
        patients=common_patients(spaces),
    )


def principal_components(values: np.ndarray, count: int) -> np.ndarray:
    """Scores on the leading components of a matrix of patients by modestly many columns."""
    centred = (values - values.mean(axis=0)).astype(float)
    wide = centred.shape[1] > len(centred)
    gram = centred @ centred.T if wide else centred.T @ centred
    ascending_variances, ascending_axes = np.linalg.eigh(gram)
    variances, axes = ascending_variances[::-1][:count], ascending_axes[:, ::-1][:, :count]
    scores = axes * np.sqrt(np.maximum(variances, 0)) if wide else centred @ axes
    return scores * _signs(scores)
