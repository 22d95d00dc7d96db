"""The comparison that each marker's hazard ratio stands for: one SD, or carriers against the unaltered state."""

from typing import NamedTuple

import numpy as np

from omistrat.data.discrete_features import get_carrier_minimum, is_discrete
from omistrat.data.matrix import Matrix, evenly_spaced
from omistrat.settings import LayerFilter

PER_SD, AGAINST_WILD_TYPE = "per SD", "mutated against wild type"
SAMPLED_FEATURES = 500
DIPLOID_COPY_COUNT = 2


class StateNames(NamedTuple):
    below: str
    unaltered: str
    above: str


MUTATION_STATES = StateNames("", "wild type", "mutated")
COPY_NUMBER_STATES = StateNames("loss", "unaltered", "gain")
INDICATOR_STATES = StateNames("lower", "unaltered", "altered")


class Contrast(NamedTuple):
    """A discrete marker's patients by state."""

    unaltered_value: float
    directions: np.ndarray
    """By patient: -1 below the unaltered value, 0 at it, 1 above it, NaN if not measured."""
    names: StateNames
    carrier_minimum: float

    def count(self, direction: int) -> int:
        return int((self.directions == direction).sum())

    @property
    def main_direction(self) -> int:
        """That with the more carriers."""
        return max((1, -1), key=self.count)

    def is_estimable(self, direction: int) -> bool:
        return min(self.count(direction), self.count(0)) >= self.carrier_minimum

    def get_indicator(self, direction: int) -> np.ndarray:
        """Return 1 for carriers of `direction`, 0 for unaltered patients and NaN for the others."""
        return np.select([self.directions == direction, self.directions == 0], [1, 0], np.nan)

    def describe_effect(self) -> str:
        return f"{self.names[1 + self.main_direction]} against {self.names.unaltered}"


def find_contrast(
    values: np.ndarray, matrix: Matrix, kind: str, is_mutation: bool, filters: LayerFilter
) -> Contrast | None:
    """Return the contrast for one marker's `values` by patient, or None if it is continuous. `matrix` is its layer."""
    if not is_mutation and not is_discrete(values):
        return None
    measured = values[~np.isnan(values)]
    levels = np.unique(measured)
    are_integers = not (levels % 1).any()
    if is_mutation:
        unaltered_value, names = 0.0, MUTATION_STATES
    elif kind == "cnv" and are_integers:
        layer = matrix.take(evenly_spaced(np.arange(matrix.feature_count), SAMPLED_FEATURES))
        holds_copy_counts = np.nanmin(layer) >= 0 and np.nanmedian(layer) >= DIPLOID_COPY_COUNT
        holds_lesions = np.nanmin(layer) >= 0 and np.nanmax(layer) <= 1
        unaltered_value = DIPLOID_COPY_COUNT if holds_copy_counts else 0.0
        names = INDICATOR_STATES if holds_lesions else COPY_NUMBER_STATES
    elif len(levels) == 2:
        unaltered_value, names = 0.0 if 0 in levels else levels[0], INDICATOR_STATES
    elif (measured == 0).mean() > 0.5 or (are_integers and levels[0] < 0 < levels[-1] and 0 in levels):
        unaltered_value, names = 0.0, INDICATOR_STATES
    else:  # an ordinal score, which has no unaltered state
        return None
    minimum = get_carrier_minimum(len(measured), filters)
    return Contrast(float(unaltered_value), np.sign(values - unaltered_value), names, minimum)
