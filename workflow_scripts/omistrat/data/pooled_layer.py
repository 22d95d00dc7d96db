"""One layer of several studies as one matrix: matched by gene, and z-scored within each study."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from omistrat.catalog.kinds import KINDS, holds_mutations
from omistrat.config.files import LayerReading
from omistrat.data.batch_shares import before_and_after
from omistrat.data.feature_names import BURDEN, spelling
from omistrat.data.features import DROPPED, FeatureTable
from omistrat.data.fitting import TESTED_FEATURES
from omistrat.data.intake import Intake
from omistrat.data.layer import Layer
from omistrat.data.layer_import import ReadLayer
from omistrat.data.matrix import BLOCK, Matrix, Piece, evenly_spaced
from omistrat.data.moments import holds_calls
from omistrat.data.mutations import UNKNOWN, Burden, Calls
from omistrat.data.own_scale import OwnScale
from omistrat.data.scales import TREATMENT
from omistrat.data.study_moments import IS_SCALED, STORED, column_of
from omistrat.errors import UserError, examples

FEWEST_SHARED = 10
BY_STUDY = "z-scored within each study"

Kept = Mapping[str, np.ndarray]
"""By study, in the pooled order: the positions of the patients who stay. It also has the studies without the layer."""


def pool_layer(
    name: str,
    layers: Mapping[str, Layer],
    scales: Mapping[str, OwnScale],
    kept: Kept,
    patients: pd.Index,
    path: Path | None,
) -> ReadLayer:
    """It has every feature that some study measures, with NaN in the others."""
    kind = next(iter(layers.values())).kind
    if holds_mutations(kind):
        pieces, table, decisions = _of_mutations(layers, kept)
    else:
        pieces, table, decisions = _of_measurements(name, layers, scales, kept)
    matrix = Matrix.collect(patients, pieces, path)
    assert matrix is not None  # every study has features
    nothing_set_aside = vars(Intake(rows=len(table))) | {"unnamed": 0, "repeated_names": 0, "dates": 0}
    summary = nothing_set_aside | {"missing_codes": [], "why": "pooled"} | decisions
    table = table.assign(**{IS_SCALED: summary.get("by_study", False)})
    return ReadLayer(LayerReading(kind=kind, scale=summary["scale"]), matrix, FeatureTable.from_frame(table), summary)


def _side_by_side(blocks: Mapping[str, np.ndarray], kept: Kept, missing: float) -> np.ndarray:
    some = next(iter(blocks.values()))
    return np.hstack(
        [
            blocks[study][:, rows] if study in blocks else np.full((len(some), len(rows)), missing, some.dtype)
            for study, rows in kept.items()
        ]
    )


def _of_measurements(
    name: str, layers: Mapping[str, Layer], scales: Mapping[str, OwnScale], kept: Kept
) -> tuple[Iterator[Piece], pd.DataFrame, dict[str, Any]]:
    _require_shared_features(name, scales)
    described = pd.concat(_described(layers[study], scale) for study, scale in scales.items())
    table = described[~described.index.duplicated()].sort_index()
    table["sex_chromosome"] = described["sex_chromosome"].groupby(level=0).any()
    positions = {
        study: scale.matchable["position"].reindex(table.index, fill_value=-1) for study, scale in scales.items()
    }
    moments = {
        column_of(study, moment): scale.moments[moment].reindex(positions[study]).to_numpy()
        for study, scale in scales.items()
        for moment in STORED
    }
    samples = (scale.measured.take(evenly_spaced(scale.preprocessing.rows, 200)) for scale in scales.values())
    are_calls = holds_calls(np.concatenate([sample.ravel() for sample in samples]))

    def block_of(scale: OwnScale, wanted: np.ndarray) -> np.ndarray:
        block, found = np.full((len(wanted), len(scale.measured.patients)), np.nan, np.float32), wanted[wanted >= 0]
        block[wanted >= 0] = (
            scale.measured.take_in_order(scale.preprocessing.rows[found]) if are_calls else scale.z_scores(found)
        )
        return block

    def pieces() -> Iterator[Piece]:
        for rows in (slice(start, start + BLOCK) for start in range(0, len(table), BLOCK)):
            blocks = {study: block_of(scale, positions[study].to_numpy()[rows]) for study, scale in scales.items()}
            yield table["feature"].iloc[rows].tolist(), _side_by_side(blocks, kept, np.nan)

    decisions: dict[str, Any] = {
        "scale": "raw",
        "by_study": not are_calls,
        "note": TREATMENT["raw"] if are_calls else BY_STUDY,
    }
    decisions["corrections"] = [row for study, scale in scales.items() for row in _corrections(study, scale)]
    features = pd.concat([table, pd.DataFrame(moments, table.index)], axis=1).set_index("feature")
    return pieces(), features.assign(is_mutation=False, listed_out=""), decisions


def _corrections(study: str, scale: OwnScale) -> Iterator[dict[str, Any]]:
    """What became of the batches within one study."""
    some = scale.preprocessing.subset(evenly_spaced(np.arange(len(scale.moments)), TESTED_FEATURES))
    for column, batch in scale.batches.items():
        before = scale.measured.take(some.rows)
        effect = next((effect for effect in some.batches if effect.column == column), None)
        row = {"batch": column, "within_study": study, "corrected": effect is not None}
        row["left_as_measured"] = int((effect.codes(scale.batches) < 0).sum()) if effect else 0
        yield row | before_and_after(before, some.corrected(before, scale.batches), batch)


def _described(layer: Layer, scale: OwnScale) -> pd.DataFrame:
    own = layer.feature_table.names(scale.preprocessing.rows[scale.matchable["position"]], "sex_chromosome")
    return own.set_axis(scale.matchable.index).assign(feature=scale.matchable["name"])


def _require_shared_features(name: str, scales: Mapping[str, OwnScale]) -> None:
    studies_with = pd.concat(scale.matchable for scale in scales.values()).index.value_counts()
    for study, scale in scales.items() if len(scales) > 1 else ():
        shared = (studies_with[scale.matchable.index] > 1).sum()
        fewest = min(len(other.matchable) for other in scales.values())
        if shared < min(FEWEST_SHARED, fewest / 2):
            other = next(other for other in scales if other != study)
            theirs = examples(scales[other].matchable["name"], 3)
            advice = (
                "so that they can be matched by gene" if KINDS[scale.kind].features == "genes" else "of shared names"
            )
            raise UserError(
                f"Layer '{name}' of study '{study}' shares {shared} features with the other studies. Its names look "
                f"like {examples(scale.matchable['name'], 3)}, and those of '{other}' like {theirs}. "
                f"Give the layer a `probe_map` in each study that has IDs, {advice}."
            )


def calls_of(layer: Layer) -> Calls:
    """With the genes that nobody has mutated, which the layer itself has dropped."""
    return Calls.of(layer.read.given or layer.matrix)


def _of_mutations(layers: Mapping[str, Layer], kept: Kept) -> tuple[Iterator[Piece], pd.DataFrame, dict[str, Any]]:
    """A mutation is the same on every platform. The burden is counted anew, over the genes that all studies share."""
    own = {study: calls_of(layer) for study, layer in layers.items()}
    genes = pd.Index(sorted({gene for calls in own.values() for gene in calls.genes}))
    genes = genes[~spelling(genes).duplicated()]
    states = {study: _states_of(calls, genes) for study, calls in own.items()}
    others = {study: calls.other_genes[None] for study, calls in own.items()}
    calls = Calls(genes, _side_by_side(states, kept, UNKNOWN), _side_by_side(others, kept, UNKNOWN)[0])
    described = pd.concat(
        layer.feature_table.names(np.arange(len(layer.features)), "sex_chromosome", "is_mutation", "listed_out")
        for layer in layers.values()
    )
    # What one study's lists rule out is ruled out for all.
    table = described.sort_values("listed_out", ascending=False, kind="stable").set_index("feature")
    table = table[~spelling(table.index).duplicated()]
    table = table.set_axis(spelling(table.index))
    burden = Burden.fit(calls, (table["listed_out"].reindex(spelling(genes)) == DROPPED).to_numpy())
    carried = calls.with_carriers()
    names = carried.genes.append(pd.Index([BURDEN]))
    table = table.loc[spelling(names)].set_axis(names)
    for study, known in states.items():
        known = known[genes.get_indexer(carried.genes)] != UNKNOWN
        missing = 1 - np.append(known.sum(axis=1) / known.any(axis=0).sum().clip(min=1), 1)
        table[column_of(study, "missing")] = np.where(missing < 1, missing, np.nan)
    decisions = {"scale": "calls", "note": TREATMENT["calls"], "burden": vars(burden)}
    return carried.pieces(burden.of_patients(calls)), table, decisions


def _states_of(calls: Calls, genes: pd.Index) -> np.ndarray:
    own = dict(zip(spelling(calls.genes), calls.genes, strict=True))
    return calls.states_of(pd.Index([own.get(key, gene) for key, gene in zip(spelling(genes), genes, strict=True)]))
