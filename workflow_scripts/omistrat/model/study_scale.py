"""Whether a validation study can be scored on the training scale, which alone preserves its case mix."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from omistrat.catalog.kinds import holds_mutations
from omistrat.data.clinical import Clinical
from omistrat.data.layer import Layer
from omistrat.data.matrix import evenly_spaced
from omistrat.data.moments import holds_calls
from omistrat.data.prediction.new_cohort import MIN_UNLIKE_FRACTION, UNLIKE, NewBatches, NewCohort
from omistrat.errors import UserError
from omistrat.model.model import Model

type Standardise = bool | Literal["auto"]

# The largest fraction of a study's squared residual that its patients may share. It amounts to feature-specific
# offsets of half of the residual SD.
MAX_SHIFT = 0.2
SAMPLED_FEATURES = 500


class ScaleDecision(NamedTuple):
    on_training_scale: NewCohort | None
    """None if the study is to be z-scored by its own values."""
    reason: str
    out_of_distribution_count: float
    """The patients from whom `predict` would withhold a result. NaN if they cannot be put on the training scale."""


def decide_scale(model: Model, layers: Mapping[str, Layer], clinical: Clinical, setting: Standardise) -> ScaleDecision:
    """Return how to score a study whose `layers` have the model's names. No outcome plays a part."""
    if any(model.layers[name].by_study for name in layers):
        if setting is False:
            raise UserError("`standardise: false` needs one training scale, which a model of pooled studies lacks.")
        return ScaleDecision(None, "the model is of pooled studies", np.nan)
    try:
        batches = NewBatches.from_clinical(clinical)
        new = NewCohort(layers, model.layers, model.inputs, standardise=False, batches=batches, scores_everyone=True)
        calls = new.with_notes(model.calls(new, None))
    except UserError:
        if setting is False:
            raise
        return ScaleDecision(None, "its values are on another scale", np.nan)
    is_flagged = new.is_out_of_distribution
    if model.risk is None:
        is_flagged = is_flagged | calls["note"].str.contains(UNLIKE).to_numpy()
    if setting != "auto":
        return ScaleDecision(None if setting else new, "as stated", is_flagged.sum())
    reason = _explain_shift(model, layers, new, is_flagged)
    return ScaleDecision(None if reason else new, reason or "it is in distribution", is_flagged.sum())


def _explain_shift(model: Model, layers: Mapping[str, Layer], new: NewCohort, is_flagged: np.ndarray) -> str:
    """Return why the study is not shown to be in distribution, or ""."""
    if is_flagged.mean() >= MIN_UNLIKE_FRACTION:
        return f"{is_flagged.mean():.0%} of its patients are out of distribution"
    shifts = model.subtypes.measure_shifts(new) if model.subtypes else {}
    shifts |= model.risk.measure_shifts(new) if model.risk else {}
    if shifted := [name for name, shift in shifts.items() if shift > MAX_SHIFT]:
        return f"layer {shifted[0]} is shifted, as by another platform or laboratory"
    if not shifts and any(map(_is_continuous, layers.values())):
        return "the model has too little of its layers to judge their distribution"
    return ""


def _is_continuous(layer: Layer) -> bool:
    rows = evenly_spaced(np.arange(layer.matrix.feature_count), SAMPLED_FEATURES)
    return not holds_mutations(layer.kind) and not holds_calls(layer.matrix.take(rows))
