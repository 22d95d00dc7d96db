"""Each subtype against the rest, on every feature: standardised mean differences and limma's moderated t."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from omistrat.runtime.parallel import ordered_map
from omistrat.survival.multiple_testing import benjamini_hochberg

LEVEL = 0.05
HEATMAP_FEATURES = 10


class Contrasts(NamedTuple):
    """Features by subtypes. NaN for a subtype with under two patients in the layer."""

    smd: np.ndarray
    t: np.ndarray
    p: np.ndarray
    highest: np.ndarray
    """Whether the subtype's mean is above that of every other."""


def variance_prior(variances: np.ndarray, df: int) -> tuple[float, float]:
    """Scale and degrees of freedom of the prior on the variances (Smyth 2004)."""
    if len(variances) == 1:
        return float(variances[0]), 0.0
    floored = np.maximum(variances, 1e-5 * (np.median(variances) or 1))
    logs = np.log(floored) - special.digamma(df / 2) + np.log(df / 2)
    excess = logs.var(ddof=1) - special.zeta(2, df / 2)
    if excess <= 0:
        return float(floored.mean()), np.inf
    half = 0.5 + 1 / excess
    for _ in range(50):  # Newton's method for the inverse of the trigamma function
        trigamma = special.zeta(2, half)
        half += (step := trigamma * (trigamma / excess - 1) / (2 * special.zeta(3, half)))
        if abs(step) < 1e-10 * half:
            break
    return float(np.exp(logs.mean() + special.digamma(half) - np.log(half))), float(2 * half)


def one_versus_rest(blocks: Iterable[np.ndarray], subtypes: np.ndarray, k: int, threads: int = 1) -> Contrasts:
    """`blocks` are z-scores, features by patients, and `subtypes` run from 1 to k."""
    member = (subtypes[:, None] == np.arange(1, k + 1)).astype(float)

    def summarise(block: np.ndarray) -> np.ndarray:
        values = block.astype(float, copy=False)
        return np.column_stack([values @ member, np.einsum("ij,ij->i", values, values)])

    totals = np.concatenate([np.empty((0, k + 1)), *ordered_map(summarise, blocks, threads)])
    sums, squares, sizes, n = totals[:, :k].T, totals[:, k], member.sum(axis=0), len(subtypes)
    smd, t, p = np.full((3, k, len(totals)), np.nan)
    for subtype in np.flatnonzero((sizes >= 2) & (sizes <= n - 2) & (len(totals) > 0)):
        inside, outside = sizes[subtype], n - sizes[subtype]
        mean, rest = sums[subtype] / inside, (sums.sum(axis=0) - sums[subtype]) / outside
        variances = np.maximum(squares - inside * mean**2 - outside * rest**2, 0) / (n - 2)
        prior, prior_df = variance_prior(variances, n - 2)
        moderated = prior if np.isinf(prior_df) else (prior_df * prior + (n - 2) * variances) / (prior_df + n - 2)
        smd[subtype] = mean - rest
        t[subtype] = smd[subtype] / np.sqrt(moderated * (1 / inside + 1 / outside))
        p[subtype] = 2 * special.stdtr(min(prior_df + n - 2, (n - 2) * len(totals)), -np.abs(t[subtype]))
    means = np.where(sizes[:, None] > 0, sums / np.maximum(sizes, 1)[:, None], -np.inf)
    return Contrasts(smd.T, t.T, p.T, (means > np.sort(means, axis=0)[-2]).T)


def signature_tables(contrasts: Mapping[str, Contrasts]) -> Iterator[pd.DataFrame]:
    """For each subtype, all layers' features in order. `signature` is STRIVE's rule: significant, and highest."""
    by_statistic = list(zip(*contrasts.values(), strict=True))
    for slot in range(by_statistic[0][0].shape[1]):
        smd, t, p, highest = (np.concatenate([layer[:, slot] for layer in layers]) for layers in by_statistic)
        q = benjamini_hochberg(p)
        yield pd.DataFrame({"smd": smd, "t": t, "q": q, "p": p, "signature": (q < LEVEL) & highest}, copy=False)


def heatmap_features(signatures: pd.DataFrame) -> pd.DataFrame:
    """Each subtype's first few. The layers take turns, or one amplified region's genes would fill the heatmap."""
    top = signatures.drop_duplicates(["layer", "position"])
    top = top.assign(turn=top.groupby(["subtype", "layer"], observed=True).cumcount()).sort_values(["subtype", "turn"])
    return top.groupby("subtype").head(HEATMAP_FEATURES).sort_values(["subtype", "layer", "turn"])
