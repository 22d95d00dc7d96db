"""The first stage of the partition: the groups of patients that gaps part, if there are any."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from omistrat.runtime.seeds import generator
from omistrat.subtypes.gap_space import GapSpace
from omistrat.subtypes.gaps import SMALLEST_SIZE, Cut, GapFinder, Refit
from omistrat.subtypes.mixture import Mixture, search_mixtures

FOLDS = 5
STRUCTURED = 0.15
CLEAR_EVIDENCE, KEPT_APART = 4, 0.85
PATIENCE = 3  # further components that are tried without finding a further group


def held_out_of(patients: int, resample: int, seed: int) -> np.ndarray:
    """A mask. Each patient sits out one of every five resamples."""
    return generator(seed, "cluster rounds", resample // FOLDS).permutation(patients) % FOLDS == resample % FOLDS


@dataclass(frozen=True)
class GapGroups:
    space: GapSpace
    components: int
    """Of the mixture. A group that is no Gaussian takes several."""
    by_count: dict[int, np.ndarray]
    """The complete patients' labels after each further cut, by the number of groups."""
    evidence: float = 0
    """For the first cut."""

    @property
    def count(self) -> int:
        return max(self.by_count)

    @classmethod
    def find(cls, space: GapSpace, max_k: int, seed: int) -> GapGroups:
        """The mixture whose components, found anew without each fifth of the patients, leave most gaps among those."""
        points, best = space.points, cls(space, 1, {1: np.zeros(len(space.points), int)})
        most = min(max_k, len(points) // SMALLEST_SIZE)
        masks = [held_out_of(len(space.complete), fold, seed)[space.complete] for fold in range(FOLDS)]
        searches = [search_mixtures(points, most, generator(seed, "mixtures"))]
        searches += [
            search_mixtures(points[~mask], most, generator(seed, "mixtures", fold)) for fold, mask in enumerate(masks)
        ]
        for components, (whole, *parts) in enumerate(zip(*searches, strict=True), 2):
            refits = [
                Refit(~mask, mask, part, part.labels(points[~mask])) for mask, part in zip(masks, parts, strict=True)
            ]
            labels = whole.labels(points)
            gaps = [cut for cut in GapFinder(points, labels, refits).search()[1] if cut.is_gap]
            if len(gaps) >= best.count:
                best = cls(space, components, _after_each(gaps, labels), gaps[0].trough.evidence)
            if components >= max(best.components, 2) + PATIENCE:
                break
        return best

    def found_in(self, rows: np.ndarray, rng: np.random.Generator) -> dict[int, np.ndarray]:
        """As `by_count`, for some of the complete patients and from a search of their own."""
        if len(rows) == len(self.space.points):
            return self.by_count
        points, everyone = self.space.points[rows], np.ones(len(rows), bool)
        *_, mixture = search_mixtures(points, self.components, rng)
        labels = mixture.labels(points)
        finder = GapFinder(points, labels, [Refit(everyone, everyone, mixture, labels)])
        return _after_each(_deepest_cuts(finder, self.count - 1), labels)

    def are_hidden_from(self, partitions: np.ndarray) -> bool:
        """Whether the gaps are clear, and yet none of these partitions of all patients keeps the groups apart."""
        groups, kept_apart = self.by_count[self.count], []
        for labels in partitions[:, self.space.complete]:
            overlap = np.zeros((labels.max() + 1, self.count))
            np.add.at(overlap, (labels, groups), 1)
            in_own_cluster = overlap.argmax(axis=1)[labels] == groups
            kept_apart.append(min(in_own_cluster[groups == group].mean() for group in range(self.count)))
        return self.evidence >= CLEAR_EVIDENCE and max(kept_apart) < KEPT_APART

    @cached_property
    def are_gaussian(self) -> bool:
        """Whether no mixture describes any group much better than one Gaussian does."""
        labels = self.by_count[self.count]
        return all(_mixture_gain(self.space.points[labels == group]) < STRUCTURED for group in range(self.count))


def _deepest_cuts(finder: GapFinder, count: int) -> list[Cut]:
    cuts: list[Cut] = []
    offered = [finder.best_cut(finder.clusters)]
    while len(cuts) < count and any(offered):
        cuts.append(best := max(filter(None, offered), key=lambda cut: cut.merit))
        offered = [cut for cut in offered if cut is not best] + [
            finder.best_cut(side) for side in (best.first, best.second)
        ]
    return cuts


def _after_each(cuts: list[Cut], components: np.ndarray) -> dict[int, np.ndarray]:
    found = {1: np.zeros(len(components), int)}
    for number, cut in enumerate(cuts, 1):
        found[number + 1] = np.where(np.isin(components, cut.second), number, found[number])
    return found


def _mixture_gain(points: np.ndarray) -> float:
    """In log likelihood for each patient, less the penalty of the Bayesian information criterion."""
    patients, width = points.shape
    if patients < 5 * width:
        return 0
    points = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[0] * np.sqrt(patients)
    single = Mixture.of_labels(points, np.zeros(patients, int), 1).posterior(points)[1]
    penalty = (width + 1) * np.log(patients) / 2 / patients
    mixtures = enumerate(search_mixtures(points, 3, np.random.default_rng(0)), 1)
    return max(float(mixture.posterior(points)[1] - single - added * penalty) for added, mixture in mixtures)
