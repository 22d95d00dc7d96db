"""Whether a subtype is there in another study.

Any patients who are sorted by a subtype's features will resemble it in those. So half of the features sort them, and
the other half is compared. Other cancers pass that for a subtype such as an immune-rich one, so a study that is not
known to be of this cancer must also agree closely over all of its patients.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omistrat.catalog.kinds import KINDS
from omistrat.data.preprocessing import Preprocessing, ScaledLayer
from omistrat.runtime.seeds import generator

MOST_FEATURES, FEWEST_FEATURES, FEWEST_PATIENTS = 2000, 20, 5
RECURS, BEYOND_CHANCE = 0.6, 3.5
ABSENT, UNCONFIRMED = "its pattern is absent or faint", "its pattern recurs, as it might in another cancer"
COLUMNS = ["study", "subtype", "patients", "replicates", "correlation", "overall", "features", "note"]


def with_gaps(values: np.ndarray, preprocessing: Preprocessing) -> np.ndarray:
    """Z-scores, patients by features, in which missing values stay so."""
    return np.where(np.isnan(values), np.nan, preprocessing.transform(values)).T


def telling_features(layer: ScaledLayer) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the most variable, and their z-scores."""
    fitted = layer.preprocessing
    positions = np.sort(np.argsort(-fitted.variability, kind="stable")[:MOST_FEATURES])
    return positions, with_gaps(layer.measured(positions), fitted.subset(positions))


@dataclass(frozen=True)
class SubtypeProfile:
    """Of one layer."""

    features: np.ndarray
    """Positions among the model's."""
    centres: np.ndarray
    counts: np.ndarray
    """Subtypes by features: mean z-scores, and the patients behind each."""

    @classmethod
    def of(
        cls, features: np.ndarray, z_scores: np.ndarray, subtypes: np.ndarray, k: int | None = None
    ) -> SubtypeProfile:
        members = (subtypes == np.arange(1, (k or subtypes.max()) + 1)[:, None]).astype(np.float32)
        known, values = ~np.isnan(z_scores), np.nan_to_num(z_scores)
        counts = members @ known
        counts[counts < FEWEST_PATIENTS] = 0  # the mean of fewer says too much of each
        centres = members @ values / np.where(counts > 0, counts, np.inf)
        return cls(features, centres.astype(np.float32), counts)


def replication_in(
    profiles: Mapping[str, SubtypeProfile],
    z_scores: Mapping[str, np.ndarray],
    subtypes: pd.Series,
    kinds: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """By subtype. `z_scores` are the study's, of each profile's features, and `subtypes` are its patients' calls.

    With the layers' `kinds`, the study must also follow the subtypes more closely than other cancers do.
    """
    centres = np.hstack([profile.centres for profile in profiles.values()])
    counts = np.hstack([profile.counts for profile in profiles.values()])
    values = pd.DataFrame(np.hstack([z_scores[name] for name in profiles]))
    shared = (values.std() > 0).to_numpy() & counts.any(axis=0)
    values = (values - values.mean()).loc[:, shared].dropna(how="all").to_numpy()
    table = pd.DataFrame({"subtype": np.arange(1, len(centres) + 1), "features": shared.sum()})
    table["patients"] = subtypes.value_counts().reindex(table["subtype"], fill_value=0).to_numpy(int)
    if shared.sum() < FEWEST_FEATURES or not table["patients"].any():
        return table.assign(replicates=False, note="too few features are measured for a test").reindex(
            columns=COLUMNS[1:]
        )
    correlation, evidence, sizes = _agreement(centres[:, shared], counts[:, shared], values)
    table["correlation"], table["overall"] = correlation, np.average(correlation, weights=sizes)
    too_few = np.minimum(table["patients"], sizes) < FEWEST_PATIENTS
    recurs = (correlation >= RECURS) & (evidence >= BEYOND_CHANCE) & ~too_few
    table["replicates"] = recurs
    if kinds:
        limits = [np.full(len(own.features), KINDS[kinds[name]].other_cancers_reach) for name, own in profiles.items()]
        table["replicates"] &= table["overall"] >= np.concatenate(limits)[shared].mean()
    notes = [f"under {FEWEST_PATIENTS} patients have it", ABSENT, UNCONFIRMED]
    return table.assign(note=np.select([too_few, ~recurs, ~table["replicates"]], notes, ""))[COLUMNS[1:]]


def _agreement(centres: np.ndarray, counts: np.ndarray, z_scores: np.ndarray) -> tuple[np.ndarray, ...]:
    """By subtype: the correlation less sampling noise; the plain one in standard errors; and the patients sorted."""
    known, values = ~np.isnan(z_scores), np.nan_to_num(z_scores)
    (means, noise, expected), sizes = np.zeros((3, *centres.shape)), np.zeros(len(centres))
    half = generator(0, "halves").permutation(values.shape[1]) % 2 == 0
    for sorting in (half, ~half):
        closeness = (
            values[:, sorting] @ centres[:, sorting].T - known[:, sorting] @ np.square(centres[:, sorting]).T / 2
        )
        members, tested = (closeness.argmax(axis=1) == np.arange(len(centres))[:, None]).astype(float), ~sorting
        shares, behind = members.mean(axis=1), np.maximum(members @ known[:, tested], 1)
        means[:, tested] = members @ values[:, tested] / behind
        within = members @ np.square(values[:, tested]) / behind - means[:, tested] ** 2
        noise[:, tested] = within / behind * (1 - shares[:, None])  # the study's own mean was taken out
        expected[:, tested] = centres[:, tested] - shares @ centres[:, tested]  # and with it its own mix of subtypes
        sizes += members.sum(axis=1) / 2
    product, theirs, ours = (
        (means * expected).sum(axis=1),
        np.square(means).sum(axis=1),
        np.square(expected).sum(axis=1),
    )
    trained = counts / np.maximum(counts.sum(axis=0), 1)
    our_noise = (np.maximum(1 - centres**2, 0) * (1 - trained) / np.where(counts > 0, counts, np.inf)).sum(axis=1)
    true_lengths = np.maximum(theirs - noise.sum(axis=1), theirs / 4) * np.maximum(ours - our_noise, ours / 4)
    plain = product / np.sqrt(theirs * ours + 1e-12)
    return np.clip(product / np.sqrt(true_lengths + 1e-12), -1, 1), plain * np.sqrt(values.shape[1]), sizes


def replication_among_pooled(layers: Mapping[str, ScaledLayer], subtypes: pd.Series, study: pd.Series) -> pd.DataFrame:
    """Each study against the subtypes as all the others show them."""
    telling, tables = {name: telling_features(layer) for name, layer in layers.items()}, []
    for name in study.unique():
        own = (study[subtypes.index] == name).to_numpy()
        profiles = {
            layer: SubtypeProfile.of(features, z_scores[~own], subtypes[~own].to_numpy(), subtypes.max())
            for layer, (features, z_scores) in telling.items()
        }
        measured = {layer: z_scores[own] for layer, (_, z_scores) in telling.items()}
        tables.append(replication_in(profiles, measured, subtypes[own]).assign(study=name))
    return pd.concat(tables, ignore_index=True)[COLUMNS]
