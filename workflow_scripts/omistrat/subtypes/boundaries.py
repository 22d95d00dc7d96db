"""A verdict on the boundary between each two subtypes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from omistrat.subtypes.clustering import Reclustering, relabel
from omistrat.subtypes.gap_groups import FOLDS
from omistrat.subtypes.gap_space import GapSpace
from omistrat.subtypes.gaps import Cut, GapFinder, Refit, Side
from omistrat.subtypes.mixture import Mixture
from omistrat.subtypes.row_space import RowSpace
from omistrat.subtypes.wording import BIN, DISTINCT, GRADED, REPEATABLE, UNSTABLE

SHRINKAGE = 0.05
MAIN_LAYERS = 0.1  # the share of a difference from which a layer is named


@dataclass(frozen=True)
class Boundaries:
    groups: list[list[int]]
    """Of subtypes. Only gaps lie between two groups, and none within one."""
    cuts: list[Cut]
    repeatability: np.ndarray
    """Subtypes by subtypes."""

    @classmethod
    def judge(
        cls, labels: np.ndarray, resamples: Sequence[Reclustering], space: GapSpace, description: np.ndarray
    ) -> Boundaries:
        """`labels` run from 0, and `resamples` hold the same method's labels without some patients."""
        searches = (_search(labels, resamples, view) for view in (space.leading(labels.max() + 1), space))
        groups, cuts = max(searches, key=lambda found: (len(found[0]), [cut.merit for cut in found[1][:1]]))
        found = sorted([subtype + 1 for subtype in group] for group in groups)
        repeatability = _repeatability(labels, resamples, description)
        # A subtype without any complete patient could not be tested, so it joins the one that it is most mixed with.
        for subtype in np.setdiff1d(labels, labels[space.complete]):
            min(found, key=lambda group: repeatability[subtype, np.subtract(group, 1)].min()).append(int(subtype) + 1)
        return cls(sorted(map(sorted, found)), cuts, repeatability)

    @property
    def supported(self) -> bool:
        return len(self.groups) > 1

    @property
    def evidence(self) -> float:
        """Of the first cut."""
        return self.cuts[0].trough.evidence if self.cuts else np.nan

    @property
    def least_repeatability(self) -> float:
        return min(self.repeatability[first - 1, second - 1] for first, second in self.pairs())

    def verdict(self, first: int, second: int) -> str:
        if not any(first in group and second in group for group in self.groups):
            return DISTINCT
        return GRADED if self.repeatability[first - 1, second - 1] >= REPEATABLE else UNSTABLE

    def pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(1, len(self.repeatability) + 1), 2))

    def table(self, labels: np.ndarray, spaces: Mapping[str, RowSpace]) -> pd.DataFrame:
        rows = []
        for first, second in self.pairs():
            cut = next((cut for cut in self.cuts if _parts(cut, first - 1, second - 1)), None)
            rows.append(
                {
                    "subtype_a": first,
                    "subtype_b": second,
                    "verdict": self.verdict(first, second),
                    "repeatability": self.repeatability[first - 1, second - 1],
                    "trough": cut.trough.depth if cut and cut.is_gap else np.nan,
                    "separation": cut.trough.separation if cut and cut.is_gap else np.nan,
                    "layers": _made_of(labels == first - 1, labels == second - 1, spaces),
                }
            )
        return pd.DataFrame(rows)

    def histograms(self) -> pd.DataFrame:
        """For each cut: how many held-out patients lie at each distance from it."""
        tables = [pd.DataFrame(columns=["first", "second", "gap", "distance", "patients"])]
        for cut in (cut for cut in self.cuts if len(cut.margins)):
            bins, counts = np.unique(np.floor(np.clip(cut.margins, -12, 12) / BIN), return_counts=True)
            first, second = (" ".join(str(subtype + 1) for subtype in side) for side in (cut.first, cut.second))
            sides = {"first": first, "second": second, "gap": cut.is_gap}
            tables.append(pd.DataFrame(sides | {"distance": (bins + 0.5) * BIN, "patients": counts}))
        return pd.concat(tables[1:] or tables, ignore_index=True)


def _search(labels: np.ndarray, resamples: Sequence[Reclustering], space: GapSpace) -> tuple[list[Side], list[Cut]]:
    refits = []
    for held_out, again in resamples[:FOLDS]:
        mask, known = held_out[space.complete], again[space.complete[~held_out]]
        refits.append(Refit(~mask, mask, Mixture.of_labels(space.points[~mask], known, again.max() + 1), known))
    return GapFinder(space.points, labels[space.complete], refits).search()


def _parts(cut: Cut, one: int, other: int) -> bool:
    return (one in cut.first and other in cut.second) or (other in cut.first and one in cut.second)


def _repeatability(labels: np.ndarray, resamples: Sequence[Reclustering], description: np.ndarray) -> np.ndarray:
    """How often a held-out patient of either subtype falls on their own side of the cut, when it is found anew."""
    count = labels.max() + 1
    own_side, tried = np.zeros((count, count)), np.zeros((count, 1))
    for held_out, again in resamples:
        matched = relabel(again, labels[~held_out])
        mixture = Mixture.of_labels(description[~held_out], matched, max(count, matched.max() + 1), SHRINKAGE)
        closeness, own = mixture.closeness(description[held_out])[:count].T, labels[held_out]
        np.add.at(own_side, own, closeness[np.arange(len(own)), own, None] > closeness)
        np.add.at(tried, own, 1)
    shares = own_side / np.maximum(tried, 1)
    return (shares + shares.T) / 2


def _made_of(first: np.ndarray, second: np.ndarray, spaces: Mapping[str, RowSpace]) -> str:
    """Each layer's share of the squared difference between two subtypes, with all layers at equal variance."""
    squares = {}
    for name, space in spaces.items():
        one, other = (space.balanced[side & space.present] for side in (first, second))
        if min(len(one), len(other)) > 1:
            by_chance = sum(side.var(axis=0, ddof=1).sum() / len(side) for side in (one, other))
            squares[name] = max(float(np.square(one.mean(axis=0) - other.mean(axis=0)).sum() - by_chance), 1e-12)
    shares = pd.Series(squares, dtype=float).sort_values(ascending=False) / sum(squares.values())
    return "; ".join(f"{name} {share:.0%}" for name, share in shares[shares >= MAIN_LAYERS].items())
