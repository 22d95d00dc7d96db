"""Reading new values as a layer was read in training."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from omistrat.catalog.kinds import scales_of
from omistrat.data.feature_names import BURDEN, names_nothing
from omistrat.data.features import DROPPED, FeatureTable
from omistrat.data.layer_import import converted, surveyed
from omistrat.data.matrix import Matrix
from omistrat.data.mutations import Burden, Calls
from omistrat.data.prediction.inputs import LayerInput, NewLayer, find_features
from omistrat.data.prediction.library import MIN_SHARE, Library, too_few_genes
from omistrat.data.prediction.profile import MIN_FEATURES
from omistrat.data.scale_inference import LOG_CEILING, MILLION, Scale, fits, resolve_scale, span
from omistrat.data.scales import TREATMENT, Conversion
from omistrat.data.survey import Survey
from omistrat.errors import UserError, in_file, nearest


class GivenLayer(NamedTuple):
    """New patients' values as their file or frame has them."""

    label: str
    kind: str
    stated_scale: str
    matrix: Matrix
    genes: pd.Series
    """By feature, for those that may be used."""
    scratch: Path | None = None
    """Where to keep the converted values, if not in memory."""


@dataclass(frozen=True)
class TrainedLayer:
    kind: str
    scale: str
    """How the training values were given."""
    library: Library | None
    """For counts."""
    burden: Burden | None
    """For mutations."""
    by_study: bool = False
    """Whether it was z-scored within each of several studies, as new patients then must be."""

    @classmethod
    def of(cls, kind: str, summary: Mapping[str, Any], matrix: Matrix, features: FeatureTable) -> TrainedLayer:
        """`summary` is that of the layer's import."""
        scale, library_size = summary["scale"], summary.get("library_size")
        if library_size is None:
            burden = Burden(**summary["burden"]) if "burden" in summary else None
            return cls(kind, scale, None, burden, summary.get("by_study", False))
        summed = np.flatnonzero(features.column("listed_out") != DROPPED)
        return cls(kind, scale, Library.of(matrix, summed, features.names(summed), library_size), None)

    def is_read_like(self, other: TrainedLayer) -> bool:
        mine, theirs = (
            (layer.kind, layer.scale, layer.burden, layer.by_study, layer.library and layer.library.features)
            for layer in (self, other)
        )
        return mine == theirs

    def read(self, name: str, given: GivenLayer, expected: LayerInput, standardise: bool) -> tuple[NewLayer, str]:
        """The values on the analysis scale, and in words how they were read."""
        if self.burden is not None:
            return self._read_calls(given, expected, self.burden), f"{TREATMENT[self.scale]} (as in training)"
        features = given.matrix.features
        with in_file(given.label):
            usable = features.isin(given.genes.index) & ~names_nothing(features)
            survey = surveyed(given.matrix, usable, find_codes=given.stated_scale != "raw")
            scale = self._scale(name, given.stated_scale, survey, expected, standardise)
            sizes = None
            if scale.name == "counts":
                sizes = survey.totals() if standardise else self._library_sizes(name, given, survey, expected)
        matrix = converted(given.matrix, Conversion(scale.name, survey.missing_codes, sizes), survey, given.scratch)
        genes = pd.Index(given.genes.reindex(matrix.features, fill_value=""))
        return NewLayer(matrix, genes), f"{TREATMENT[scale.name]} ({scale.why})"

    def _read_calls(self, given: GivenLayer, expected: LayerInput, burden: Burden) -> NewLayer:
        with in_file(given.label):
            calls = Calls.of(given.matrix)
        unmatched = find_features(expected.features, [], calls.genes, calls.genes) < 0
        calls = calls.including([gene for gene in np.array(expected.features)[unmatched].tolist() if gene != BURDEN])
        matrix = Matrix.collect(given.matrix.patients, calls.pieces(burden.of_patients(calls)), given.scratch)
        assert matrix is not None  # it has the burden
        return NewLayer(matrix, pd.Index(given.genes.reindex(matrix.features, fill_value="")))

    def _scale(self, name: str, stated: str, survey: Survey, expected: LayerInput, standardise: bool) -> Scale:
        """The stated scale, or else training's. Only a cohort that is standardised may show its own."""
        if stated not in scales_of(self.kind):
            hint = nearest(stated, scales_of(self.kind))
            raise UserError(f"'{stated}' is no scale of a layer of kind {self.kind}. {hint}")
        if stated != "auto" or (standardise and (self.scale != "raw" or self.by_study)):
            return resolve_scale(self.kind, stated, survey)
        # A profile tells logarithms from counts patient by patient. A model without one has only the file's range.
        by_range = expected.profile is None and len(survey.rows) >= MIN_FEATURES
        logged = self.scale == "counts" and survey.highest <= LOG_CEILING
        betas = self.scale in ("m_value", "percent") and survey.lowest >= 0 and survey.highest <= 1
        if not fits(self.scale, self.kind, survey) or (by_range and (logged or betas)):
            raise _state_the_scale(name, f"{span(survey)}, but the model was trained on '{self.scale}'")
        return Scale(self.scale, "as in training")

    def _library_sizes(self, name: str, given: GivenLayer, survey: Survey, expected: LayerInput) -> np.ndarray:
        features, genes = given.genes.index, pd.Index(given.genes)
        if self.library is None:
            share = (find_features(expected.features, expected.genes, features, genes) >= 0).mean()
            if share < MIN_SHARE:
                raise too_few_genes(f"it has only {share:.0%} of the model's genes")
            return survey.totals()
        sizes, totals = self.library.sizes(survey, features, genes), survey.totals()
        per_million = np.allclose(totals[totals > 0], MILLION, rtol=1e-3) and self.library.typical_size != MILLION
        if per_million and given.stated_scale == "auto":
            raise _state_the_scale(name, "every sample sums to a million, but the model was trained on 'counts'")
        return sizes


def _state_the_scale(name: str, evidence: str) -> UserError:
    return UserError(f"{evidence}. State the scale: --scale {name}=SCALE, or `scale` in the config or the Layer.")
