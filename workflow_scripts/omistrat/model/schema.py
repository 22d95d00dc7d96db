"""Format 3: what a saved model holds, field by field, with the type and shape of every array.

Compiled code trusts these shapes and indices, so nothing is built from a tree that has not passed through here.
"""

from itertools import pairwise
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from omistrat.config.files import Scale
from omistrat.data.covariates import SUBSTAGE_SUFFIX
from omistrat.settings import Kind, Network

EDGES = 15  # cuts between a forest's bins
DIRECT_COMPONENTS = 16  # of each layer, that the subtype classifier sees beside the latent space


def _require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(what)


def _array_of(kinds: str, dimensions: int, finite: bool = True) -> AfterValidator:
    def check(array: np.ndarray) -> np.ndarray:
        _require(array.dtype.kind in kinds and array.ndim == dimensions, f"an array of {array.dtype} {array.shape}")
        _require(not (~np.isfinite(array) if finite else np.isnan(array)).any(), "values that are not finite")
        return array

    return AfterValidator(check)


Scalar = Annotated[np.ndarray, _array_of("f", 0)]
Vector = Annotated[np.ndarray, _array_of("f", 1)]
Table = Annotated[np.ndarray, _array_of("f", 2)]
Indices = Annotated[np.ndarray, _array_of("iu", 1)]
Finite = Annotated[float, Field(allow_inf_nan=False)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


def _points_into(indices: np.ndarray, count: int) -> bool:
    return bool(((indices >= 0) & (indices < count)).all())


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", arbitrary_types_allowed=True, defer_build=True)


class SavedBatchEffect(_Part):
    column: str
    levels: list[str]
    centre: Vector
    shift: Table
    scale: Table

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        _require(self.shift.shape == self.scale.shape == (len(self.centre), len(set(self.levels))), "wrong shape")
        _require((self.scale > 0).all() and len(set(self.levels)) == len(self.levels), "impossible scales or levels")
        return self


class SavedPreprocessing(_Part):
    rows: Indices
    mean: Vector
    sd: Vector
    clip: Positive
    ends_with_burden: bool = False
    batches: list[SavedBatchEffect] = []
    spread: None = None
    bounds: Annotated[np.ndarray, _array_of("f", 2, finite=False)] | None = None


class SavedProfile(_Part):
    patient_limits: Annotated[np.ndarray, _array_of("f", 1, finite=False)]
    cohort_limits: Annotated[np.ndarray, _array_of("f", 1, finite=False)]

    @model_validator(mode="after")
    def _three_limits(self) -> Self:
        _require(len(self.patient_limits) == len(self.cohort_limits) == 3, "lengths that differ")
        return self


class SavedInput(_Part):
    features: list[str]
    genes: list[str]
    preprocessing: SavedPreprocessing
    profile: SavedProfile | None
    shares: Vector | None = None
    calls: Vector | None = None

    @model_validator(mode="after")
    def _one_value_for_each_feature(self) -> Self:
        count, fitted = len(self.features), self.preprocessing
        _require(
            {len(fitted.rows), len(fitted.mean), len(fitted.sd), len(self.genes) or count} == {count},
            "lengths that differ",
        )
        _require(self.shares is None or (len(self.shares) == count and self.shares.sum() > 0), "impossible shares")
        _require(all(len(effect.centre) == count for effect in fitted.batches), "batch effects of other features")
        _require(fitted.bounds is None or fitted.bounds.shape == (count, 2), "bounds of other features")
        _require((fitted.sd > 0).all() and (np.diff(fitted.rows) > 0).all(), "impossible spreads or rows")
        return self


class SavedLibrary(_Part):
    features: list[str]
    genes: list[str]
    shares: Vector
    typical_size: Positive

    @model_validator(mode="after")
    def _one_share_for_each_feature(self) -> Self:
        _require(
            len(self.features) == len(self.genes) == len(self.shares) and self.shares.sum() > 0, "lengths that differ"
        )
        return self


class SavedBurden(_Part):
    genes: list[str]
    whole_exome: bool
    never_counted: list[str]


class SavedLayer(_Part):
    kind: Kind
    scale: Scale
    library: SavedLibrary | None
    burden: SavedBurden | None
    by_study: bool = False


class SavedSoftmax(_Part):
    inputs: list[int]
    coef: Table
    intercept: Vector


class SavedClassifier(_Part):
    network: Network
    joined: bool
    cross_layer: bool
    widths: list[int]
    weights: dict[str, Annotated[np.ndarray, _array_of("f", 3)]]
    centres: Annotated[np.ndarray, _array_of("f", 4)]
    projections: list[Table]
    by_layers: list[SavedSoftmax] = Field(min_length=1)

    def _weight_shapes(self, inputs: list[int]) -> dict[str, tuple[int, int, int]]:
        network, members, dense = self.network, len(self.centres), {}
        for block, width in enumerate(inputs):
            dense[f"blocks.{block}.compress"] = (width, network.gate)
            dense[f"blocks.{block}.project"] = (network.gate, network.embedding)
            if network.attention:
                dense[f"blocks.{block}.score"] = (network.gate, network.gate)
        joint = [network.embedding * len(inputs), *network.hidden, 2 * network.latent]
        dense |= {f"joint.layers.{depth}": sizes for depth, sizes in enumerate(pairwise(joint))}
        shapes = {f"{name}.weight": (members, *sizes) for name, sizes in dense.items()}
        return shapes | {f"{name}.bias": (members, 1, outputs) for name, (_, outputs) in dense.items()}

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        inputs, members = [sum(self.widths)] if self.joined else self.widths, len(self.centres)
        shapes = {name: weight.shape for name, weight in self.weights.items()}
        _require(shapes == self._weight_shapes(inputs), "weights that do not fit the network")
        views = len(inputs) if self.cross_layer else 1
        _require(self.centres.shape == (members, views, 1, self.network.latent), "centres that do not fit the network")
        ranks = [projection.shape[1] for projection in self.projections]
        _require(len(ranks) == len(self.widths) and np.less_equal(ranks, self.widths).all(), "projections too wide")
        described = members * self.network.latent + sum(min(rank, DIRECT_COMPONENTS) for rank in ranks)
        subtypes = len(self.by_layers[0].intercept)
        for classifier in self.by_layers:
            _require(
                classifier.coef.shape == (described, len(classifier.intercept)) == (described, subtypes), "wrong shape"
            )
            _require(_points_into(np.array(classifier.inputs), len(ranks)), "a classifier of unknown layers")
        # A copy that was cut short leaves zeros, which no trained weight is. Format 1 has no checksum to show it.
        trained = [weight for name, weight in self.weights.items() if name.endswith("weight")]
        _require(all(weight[..., -1, :].any(axis=-1).all() for weight in trained), "weights that are zero")
        return self


class SavedGraph(_Part):
    nodes: dict[str, Indices]
    edges: Annotated[np.ndarray, _array_of("iu", 2)]
    weights: list[Table] = Field(min_length=1)
    center: Table

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        nodes, channels = sum(map(len, self.nodes.values())), [1, *(weight.shape[1] for weight in self.weights)]
        _require(len(self.edges) == 2 and _points_into(self.edges, nodes), "edges between unknown nodes")
        _require([weight.shape for weight in self.weights] == list(pairwise(channels)), "weights that do not chain")
        _require(self.center.shape == (nodes * channels[-1], 1), "a centre that does not fit the nodes")
        return self


class SavedLikeness(_Part):
    features: Indices
    axes: Table
    weights: Vector
    usual_left: float
    spread_left: Positive
    least_explained: float


class SavedResemblance(_Part):
    layers: dict[str, SavedLikeness]
    correlation: Annotated[float, Field(ge=0, le=1)]


class SavedSubtypeProfile(_Part):
    features: Indices
    centres: Table
    counts: Table


class SavedSubtypes(_Part):
    inputs: dict[str, SavedInput]
    classifier: SavedClassifier
    graph: SavedGraph | None
    resemblance: SavedResemblance
    profiles: dict[str, SavedSubtypeProfile]

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        heights = [len(layer.features) for layer in self.inputs.values()]
        for name, likeness in self.resemblance.layers.items():
            fits = name in self.inputs and _points_into(likeness.features, len(self.inputs[name].features))
            same_length = len(likeness.axes) == len(likeness.weights) == len(likeness.features)
            _require(fits and same_length, "axes that do not fit their layer")
        for name, profile in self.profiles.items():
            fits = name in self.inputs and _points_into(profile.features, len(self.inputs[name].features))
            shape = len(self.classifier.by_layers[0].intercept), len(profile.features)
            _require(fits and profile.centres.shape == profile.counts.shape == shape, "profiles of other subtypes")
        if self.graph:
            _require(list(self.graph.nodes) == list(self.inputs), "a graph of other layers")
            nodes = zip(self.graph.nodes.values(), heights, strict=False)
            _require(all(_points_into(*layer) for layer in nodes), "nodes that are no features")
            heights.append(len(self.graph.center))
        _require(list(map(len, self.classifier.projections)) == heights, "projections that do not fit the layers")
        return self


class SavedLinear(_Part):
    columns: Indices
    coef: Vector
    center: Vector

    @model_validator(mode="after")
    def _one_value_for_each_column(self) -> Self:
        _require(
            len(self.columns) == len(self.coef) == len(self.center) == len(set(self.columns)), "lengths that differ"
        )
        return self


class SavedForest(_Part):
    columns: Indices
    edges: Annotated[np.ndarray, _array_of("f", 2, finite=False)]
    trees: tuple[Indices, Indices, Indices, Vector, Indices, Indices]
    """Each node's feature, cut, right child, value and depth; and each tree's first node."""
    center: Scalar

    @model_validator(mode="after")
    def _trees_are_whole(self) -> Self:
        feature, cut, right, value, depth, roots = self.trees
        count, splits = len(feature), np.flatnonzero(feature >= 0)
        _require(self.edges.shape == (len(self.columns), EDGES), "edges that do not fit the features")
        _require((self.edges[:, 1:] > self.edges[:, :-1])[np.isfinite(self.edges[:, 1:])].all(), "edges out of order")
        _require({len(cut), len(right), len(value), len(depth)} == {count} and (value >= 0).all(), "broken nodes")
        _require(len(roots) > 1 and roots[0] == 0 and roots[-1] == count and (np.diff(roots) > 0).all(), "broken roots")
        _require(_points_into(feature + 1, len(self.columns) + 1), "splits on unknown features")
        # In depth-first order a split opens one more branch and a leaf closes one, until the tree's last node.
        open_branches = np.cumsum(np.where(feature >= 0, 1, -1)) + np.repeat(np.arange(len(roots) - 1), np.diff(roots))
        _require(np.array_equal(np.flatnonzero(open_branches < 0) + 1, roots[1:]), "trees that do not close")
        _require(open_branches.max() <= depth.max() < count, "trees deeper than they say")
        _require(_points_into(right[splits], count) and (right[splits] > splits + 1).all(), "broken branches")
        _require((cut[splits] > 0).all(), "cuts that are zero")
        return self


class SavedLayerModels(_Part):
    ridge: SavedLinear
    forest: SavedForest


class SavedFusion(_Part):
    covariate_weights: Vector
    score_weights: Vector
    times: Vector
    hazard: Vector
    cutoffs: Vector

    @model_validator(mode="after")
    def _hazard_accumulates(self) -> Self:
        _require(len(self.times) == len(self.hazard) > 1 and (np.diff(self.times) > 0).all(), "times out of order")
        _require((np.diff(self.hazard, prepend=0) >= 0).all(), "a cumulative hazard that falls")
        _require(len(self.cutoffs) in (0, 2) and (np.diff(self.cutoffs) >= 0).all(), "cut-offs out of order")
        return self


class SavedRiskModels(_Part):
    panel: SavedLinear
    layers: dict[str, SavedLayerModels]
    fusions: dict[str, SavedFusion]


class SavedTerm(_Part):
    column: str
    level: str | None
    mean: Finite
    sd: Positive
    reference: bool
    knots: tuple[Finite, Finite, Finite] | None = None
    quartiles: tuple[Finite, Finite, Finite] | None = None
    is_indicator: bool = False

    @model_validator(mode="after")
    def _knots_ascend(self) -> Self:
        _require(all(first < second for first, second in pairwise(self.knots or ())), "knots out of order")
        return self


class SavedEncoder(_Part):
    terms: list[SavedTerm]


class SavedResidualModel(_Part):
    positions: Indices
    axes: Table
    weights: Vector
    median: Finite
    scale: Positive


class SavedNoveltyDetector(_Part):
    layers: dict[str, SavedResidualModel]
    limit: Finite


class SavedRisk(_Part):
    inputs: dict[str, SavedInput]
    covariates: list[str]
    encoder: SavedEncoder
    models: SavedRiskModels
    novelty: list[SavedNoveltyDetector]

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        models, width = self.models, sum(len(layer.features) for layer in self.inputs.values())
        scorers = [models.panel, *(part for layer in models.layers.values() for part in (layer.ridge, layer.forest))]
        _require(all(_points_into(scorer.columns, width) for scorer in scorers), "scores of unknown features")
        _require(models.layers.keys() <= self.inputs.keys() and "panel" in models.fusions, "unknown or absent models")
        columns = {term.column.removesuffix(SUBSTAGE_SUFFIX) for term in self.encoder.terms}
        _require(columns <= set(self.covariates), "unknown covariates")
        for name, residual in (layer for detector in self.novelty for layer in detector.layers.items()):
            fits = name in self.inputs and _points_into(residual.positions, len(self.inputs[name].features))
            same_length = len(residual.axes) == len(residual.weights) == len(residual.positions)
            _require(fits and same_length, "axes that do not fit their layer")
        terms = sum(not term.reference for term in self.encoder.terms)
        scores = {"clinical": 0, "panel": 1, "omics": 1 + 2 * len(self.inputs)}
        for name, fusion in models.fusions.items():
            expected = (terms if "clinical" in name else 0, scores.get(name.split("+")[-1]))
            _require((len(fusion.covariate_weights), len(fusion.score_weights)) == expected, f"weights of {name}")
        return self


class SavedModel(_Part):
    layers: dict[str, SavedLayer]
    subtypes: SavedSubtypes | None
    risk: SavedRisk | None

    @model_validator(mode="after")
    def _every_layer_is_used(self) -> Self:
        used = {name for half in (self.subtypes, self.risk) if half for name in half.inputs}
        _require(used and used == self.layers.keys(), "layers that do not match its parts")
        return self


def first_problem(tree: dict[str, Any]) -> str:
    """Empty for a whole model."""
    try:
        SavedModel.model_validate(tree)
    except ValidationError as failure:
        error = failure.errors()[0]
        return f"{'.'.join(map(str, error['loc'])) or 'model'}: {error['msg'].removeprefix('Value error, ')}"
    return ""
