"""Subtypes from a trained ensemble: every k, the choice among them, and a verdict on each boundary."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from omistrat.errors import UserError
from omistrat.runtime.seeds import derive_seed, generator
from omistrat.settings import Clustering
from omistrat.subtypes.boundaries import Boundaries
from omistrat.subtypes.clustering import Solutions, solve
from omistrat.subtypes.confidence import confidence_in
from omistrat.subtypes.ensemble import Ensemble
from omistrat.subtypes.gap_groups import GapGroups
from omistrat.subtypes.gap_space import GapSpace
from omistrat.subtypes.neighbours import joint_components, linear_links
from omistrat.subtypes.partitioners import GraphPartitioner, partitioner
from omistrat.subtypes.row_space import RowSpace, common_patients, principal_components
from omistrat.subtypes.variance import variance_explained
from omistrat.subtypes.wording import REPEATABLE

PATIENTS_PER_SUBTYPE = 5
# A continuum has no true k, and some fine cut of it repeats by luck. So each subtype past the fourth asks for more.
USUAL_K, FURTHER, MOST_NEEDED = 4, 0.05, 0.95
PATIENTS_PER_AXIS = 10  # of the space in which discriminants are fitted


@dataclass(frozen=True)
class Discovery:
    spaces: Mapping[str, RowSpace]
    settings: Clustering
    solutions: Solutions
    boundaries: dict[int, Boundaries]
    confidence: dict[int, np.ndarray]
    k: int
    axes: np.ndarray
    """The patients on the leading principal axes of the latent space."""
    patients: pd.Index

    @property
    def supported(self) -> bool:
        return self.boundaries[self.k].supported

    def assignments(self, k: int | None = None) -> pd.DataFrame:
        labels, confidence = self.solutions.labels[k or self.k], self.confidence[k or self.k]
        return pd.DataFrame({"subtype": labels, "confidence": confidence}, self.patients)

    def assignments_by_k(self) -> pd.DataFrame:
        return pd.concat({k: self.assignments(k) for k in self.solutions.scores.index}, names=["k"])

    def latent(self) -> pd.DataFrame:
        return pd.DataFrame(self.axes, self.patients).rename(columns=lambda axis: f"latent_{axis + 1}")

    def boundary_table(self) -> pd.DataFrame:
        return self.boundaries[self.k].table(self.solutions.labels[self.k] - 1, self.spaces)

    def gap_histograms(self) -> pd.DataFrame:
        return self.boundaries[self.k].histograms()

    def variance(self) -> pd.DataFrame:
        return variance_explained(self.spaces, self.latent(), self.solutions.labels[self.k])

    def choice(self) -> dict[str, Any]:
        """For `summary.json`."""
        chosen, boundaries = self.solutions.scores.loc[self.k], self.boundaries[self.k]
        return {
            "k": self.k,
            "stability": chosen["stability"],
            "supported": self.supported,
            "groups": boundaries.groups,
            "k_chosen_by": "user" if self.settings.k else self.settings.k_rule,
            "k_is_max_k": not self.settings.k and self.k == self.settings.max_k,
            **chosen[["method", "silhouette", "evidence"]],
        }


def discover_subtypes(ensemble: Ensemble, spaces: Mapping[str, RowSpace], settings: Clustering, seed: int) -> Discovery:
    """Outcomes play no part."""
    layers, latent = list(spaces.values()), ensemble.latent
    space = GapSpace.of(layers, generator(seed, "grain"))
    ks = _ks_to_try(len(space.points), settings)
    method = partitioner(ensemble, settings.method, linear_links(layers) if settings.method == "consensus" else None)
    if isinstance(method, GraphPartitioner):
        method.gaps = gaps = _gaps_to_follow(method, space, ks, seed)
    else:
        gaps = None
    solutions = solve(method, ks, settings.resamples, seed)

    axes = principal_components(np.hstack(list(latent)) / np.sqrt(len(latent)), latent.shape[2])
    joint = joint_components(layers)
    description, linear = _description(joint, axes), _description(joint, axes[:, :0])
    labels = {k: solutions.labels[k] - 1 for k in ks}
    boundaries = {k: Boundaries.judge(labels[k], solutions.resamples[k], space, description) for k in ks}
    confidence = {k: confidence_in(labels[k], solutions.resamples[k], linear, seed) for k in ks}
    solutions.scores["evidence"] = [boundaries[k].evidence for k in ks]
    solutions.scores["groups"] = [len(boundaries[k].groups) for k in ks]
    solutions.scores["repeatability"] = [boundaries[k].least_repeatability for k in ks]
    solutions.scores["method"] = settings.method
    k = settings.k or _choose_k(solutions.scores, settings.k_rule, gaps)
    patients = pd.Index(common_patients(layers) or range(len(axes)), name="patient")
    return Discovery(spaces, settings, solutions, boundaries, confidence, k, axes, patients)


def _ks_to_try(patients: int, settings: Clustering) -> list[int]:
    most = patients // PATIENTS_PER_SUBTYPE
    if settings.k and settings.k > most:
        raise UserError(
            f"{patients} patients are too few for {settings.k} subtypes. Set `subtypes.k` to {most} or less."
        )
    return sorted({*range(2, min(settings.max_k, max(most, 2)) + 1), settings.k or 2})


def _gaps_to_follow(graph: GraphPartitioner, space: GapSpace, ks: list[int], seed: int) -> GapGroups | None:
    """A mixture draws the better border between Gaussian clouds, and the graph between any others that it can see."""
    gaps = GapGroups.find(space.leading(max(ks)), max(ks), seed)
    if gaps.count == 1 or gaps.are_gaussian:
        return gaps if gaps.count > 1 else None
    by_graph = graph.split(np.arange(len(graph.points)), np.arange(graph.members), ks, derive_seed(seed, "graph"), 3)
    return gaps if gaps.are_hidden_from(by_graph) else None


def _description(joint: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Every patient in a few standardised coordinates."""
    room = max(3, len(joint) // PATIENTS_PER_AXIS)
    columns = np.hstack([joint[:, :room], axes[:, : max(0, room - joint.shape[1])]])
    columns = columns[:, columns.std(axis=0) > 1e-6]
    return (columns - columns.mean(axis=0)) / columns.std(axis=0)


def _choose_k(scores: pd.DataFrame, rule: str, gaps: GapGroups | None) -> int:
    """The groups that gaps part, if each is a plain Gaussian cloud. Otherwise the finest cuts that all repeat."""
    if rule == "silhouette":
        return int(scores["silhouette"].idxmax())
    groups = gaps.count if gaps else 1
    if gaps and gaps.are_gaussian:
        return groups
    candidates = scores["repeatability"].loc[groups:]
    needed = np.minimum(REPEATABLE + FURTHER * np.maximum(candidates.index - USUAL_K, 0), MOST_NEEDED)
    repeatable = candidates.index[candidates >= needed]
    return int(repeatable.max() if len(repeatable) else groups if groups > 1 else candidates.idxmax())
