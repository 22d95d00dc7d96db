"""Cohorts with no clusters, and with planted ones. Each is a latent matrix that two layers measure with noise."""

from functools import cache

import numpy as np
import pandas as pd

import omistrat as om
from benchmarks.cohorts import REAL, read_real

FEATURES, AXES = 400, 6
SPREADS = np.array([1.6, 1.3, 1.1, 1.0, 0.8, 0.7])
PLANTED = 3  # the axis that parts two clusters; three others vary more


def _measured(latent, rng, noise=None):
    draw = noise or (lambda size: rng.normal(size=size))
    loadings = (rng.normal(scale=0.35, size=(latent.shape[1], FEATURES)) for _ in range(2))
    return {
        name: latent @ weights + draw((len(latent), FEATURES)) for name, weights in zip("ab", loadings, strict=True)
    }


def _background(n, rng):
    return rng.normal(size=(n, AXES)) * SPREADS


@cache
def _real_values():
    values = read_real("BRCA", "expression.tsv.gz").T.to_numpy()[:, ::6]
    return (values - values.mean(axis=0)) / np.sqrt(len(values))


def gaussian(n, rng):
    """With the covariance of BRCA's expression, where that is at hand."""
    if REAL is None:
        return _measured(_background(n, rng), rng)
    return {"a": rng.normal(size=(n, len(_real_values()))) @ _real_values()}


def skewed(n, rng):
    return {name: np.exp(0.5 * values) for name, values in _measured(_background(n, rng), rng).items()}


def heavy_tails(n, rng):
    scale = np.sqrt(3 / rng.chisquare(3, (n, 1)))
    return _measured(_background(n, rng) * scale, rng, lambda size: rng.standard_t(3, size))


def purity_gradient(n, rng):
    """Each tumour is diluted with one normal tissue, in a share that is spread evenly."""
    purity = rng.uniform(0.2, 1, (n, 1))
    tumours = _measured(_background(n, rng), rng, np.zeros)
    return {
        name: purity * values + (1 - purity) * rng.normal(0, 3, FEATURES) + rng.normal(size=values.shape)
        for name, values in tumours.items()
    }


def outliers(n, rng):
    """Three in a hundred lie far out: in one layer all in one direction, and in the other each in its own."""
    layers, far = _measured(_background(n, rng), rng), rng.permutation(n)[: round(0.03 * n)]
    layers["a"][far] += rng.normal(0, 2.5, FEATURES)
    layers["b"][far] += rng.normal(0, 2.5, (len(far), FEATURES))
    return layers


def shuffled_mutations(n, rng):
    """Independent genes, as common as those of a leukaemia panel."""
    return {"mutation": (rng.random((n, 57)) < 0.3 / np.arange(1, 58) ** 0.7) * 1.0}


def _planted(shares, centres, spreads=1.0, background=1.0):
    def draw(n, rng):
        labels = rng.permutation(np.searchsorted(np.cumsum(shares), (np.arange(n) + 0.5) / n))
        latent, axes = background * _background(n, rng), slice(PLANTED, PLANTED + np.shape(centres)[1])
        within = rng.normal(size=latent[:, axes].shape) * np.broadcast_to(spreads, len(shares))[labels, None]
        latent[:, axes] = np.array(centres)[labels] + within
        return _measured(latent, rng), labels

    return draw


def four_clusters(distance, background=1.0):
    corners = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    return _planted([0.3, 0.3, 0.2, 0.2], corners * distance / np.sqrt(8), background=background)


def two_clusters(distance):
    return _planted([0.5, 0.5], [[0], [distance]])


WITHOUT_CLUSTERS = {
    draw.__name__.replace("_", " "): draw
    for draw in (gaussian, skewed, heavy_tails, purity_gradient, outliers, shuffled_mutations)
}
WITH_CLUSTERS = {
    "two, 4 SD apart": two_clusters(4),
    "two of unequal spread, 4 SD apart": _planted([0.5, 0.5], [[0], [4]], np.array([1, 2]) / np.sqrt(2.5)),
    "four, 5 SD apart": four_clusters(5),
    "90:10, 5 SD apart": _planted([0.9, 0.1], [[0], [5]]),
}
OVERLAPPING = {
    "two, 2.5 SD apart": _planted([0.6, 0.4], [[0], [2.5]], background=0.4),
    "four, 3 SD apart": four_clusters(3, background=0.4),
    "two, 4 SD apart on a weak axis": two_clusters(4),
}


def as_cohort(layers):
    patients = pd.Index([f"P{number:04d}" for number in range(len(next(iter(layers.values()))))])
    frames = {name: pd.DataFrame(values, patients).add_prefix("G") for name, values in layers.items()}
    return om.Cohort(
        {name: om.Layer(frame, "mutation" if name == "mutation" else "other", "raw") for name, frame in frames.items()},
        min_layers=len(frames),
    )
