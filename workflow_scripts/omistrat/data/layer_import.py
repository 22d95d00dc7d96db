"""Turning a user's matrix into a layer on the analysis scale."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from omistrat.catalog.kinds import holds_mutations
from omistrat.config.files import LayerReading
from omistrat.data.feature_names import BURDEN, is_date, names_nothing
from omistrat.data.features import FeatureTable, describe_features, is_listed
from omistrat.data.intake import LayerSource, store_values
from omistrat.data.leaks import OutcomeGuard
from omistrat.data.matrix import Matrix, Piece
from omistrat.data.mutations import Burden, Calls
from omistrat.data.scale_inference import Scale, resolve_scale
from omistrat.data.scales import LINEAR, TREATMENT, Conversion
from omistrat.data.storage import Storage
from omistrat.data.survey import Survey
from omistrat.errors import UserError, examples, in_file
from omistrat.formats.maf import OTHER_GENES

MOST_REPEATS = 10  # rows for each name, on average
LISTED_NAMES = 20


@dataclass(frozen=True)
class ReadLayer:
    reading: LayerReading
    matrix: Matrix
    """On the analysis scale."""
    features: FeatureTable
    summary: Mapping[str, Any]
    given: Matrix | None = None
    """As in the file. A model reads new patients from these, by the rules of its own training."""
    storage: Storage | None = None


def import_layer(
    source: LayerSource,
    samples: pd.DataFrame,
    patients: pd.Index,
    guard: OutcomeGuard | None = None,
    storage: Storage | None = None,
    threads: int = 1,
) -> ReadLayer:
    """`samples` holds the layer's chosen samples, as `match_samples` gives them. Patients without one get NaN."""
    given_path = storage.folder / "given.arrow" if storage else None
    converted_path = storage.folder / "converted.arrow" if storage else None
    given, matrix, summary = import_values(source, samples, patients, guard, given_path, converted_path, threads)
    reading = source.reading.model_copy(update={"scale": source.scale})
    features = describe_features(
        matrix.features, source.probe_map, source.keep, source.drop, source.annotation(samples), reading.kind
    )
    return ReadLayer(reading, matrix, FeatureTable.from_frame(features), summary, given, storage)


def import_values(
    source: LayerSource,
    samples: pd.DataFrame,
    patients: pd.Index,
    guard: OutcomeGuard | None,
    given_path: Path | None,
    converted_path: Path | None,
    threads: int = 1,
) -> tuple[Matrix, Matrix, dict[str, Any]]:
    """The values as given and on the analysis scale, which may be one object; and what was found and done."""
    given, intake = store_values(source, samples, patients, guard, given_path, threads)
    unnamed = names_nothing(given.features)
    names = given.features[~unnamed]
    with in_file(source.file.path):
        if source.reading.id is None:
            _require_distinct_names(names)
        convert = _convert_calls if holds_mutations(source.reading.kind) else _convert_measurements
        matrix, decisions = convert(source, given, converted_path)
    if "burden" in decisions and not names.isin([BURDEN, OTHER_GENES]).any():
        intake.rows += 1
    dates = names[is_date(names)]
    summary = vars(intake) | {
        "unnamed": int(unnamed.sum()),
        "repeated_names": int(names.duplicated().sum()),
        "dates": len(dates),
        "first_dates": dates[:LISTED_NAMES].tolist(),
        "first_features": names[:LISTED_NAMES].tolist(),
        "note": TREATMENT[decisions["scale"]],
        **decisions,
    }
    return given, matrix, summary


def _convert_measurements(source: LayerSource, given: Matrix, path: Path | None) -> tuple[Matrix, dict[str, Any]]:
    counted, reading = source.counted(given.features), source.reading.model_copy(update={"scale": source.scale})
    survey = surveyed(given, counted, find_codes=reading.scale != "raw")
    kept = counted & is_listed(given.features, source.keep) if source.keep else None
    scale = _scale_of_kept_features(reading, survey, kept)
    is_binary = scale.name == "raw" and survey.highest == 1 and np.isin(survey.values, (0, 1)).all()
    advice = ["all values are 0 or 1; as `kind: mutation`, effects would be against wild type"] if is_binary else []
    library_sizes = survey.totals() if scale.name == "counts" else None
    return converted(given, Conversion(scale.name, survey.missing_codes, library_sizes), survey, path), {
        "missing_codes": list(survey.missing_codes),
        "scale": scale.name,
        "remarks": [*source.file.remarks, *advice],
        "why": scale.why if reading == source.reading else "by the format",
        "depths": None if library_sizes is None else dict(zip(given.patients, library_sizes.tolist(), strict=True)),
        "library_size": None if library_sizes is None else float(library_sizes[library_sizes > 0].mean()),
    }


def _convert_calls(source: LayerSource, given: Matrix, path: Path | None) -> tuple[Matrix, dict[str, Any]]:
    calls = Calls.of(given)
    burden = Burden.fit(calls, dropped=~source.counted(calls.genes))
    carried = calls.with_carriers()
    matrix = Matrix.collect(given.patients, carried.pieces(burden.of_patients(calls)), path)
    assert matrix is not None  # it has the burden
    set_aside = {"mutated in nobody": len(calls.genes) - len(carried.genes)}
    return matrix, {
        "missing_codes": [],
        "scale": "calls",
        "why": "by the kind",
        "burden": vars(burden),
        "set_aside": set_aside,
    }


def surveyed(stored: Matrix, features: np.ndarray, find_codes: bool) -> Survey:
    survey = Survey.of(stored, np.flatnonzero(features), find_codes) if features.any() else None
    if survey is None or not len(survey.lows):
        raise UserError("holds no numbers for the matched patients, in the features that may be used.")
    return survey


def _scale_of_kept_features(reading: LayerReading, whole: Survey, kept: np.ndarray | None) -> Scale:
    if kept is None or not kept.any():  # a list that matches nothing is refused where features are described
        return resolve_scale(reading.kind, reading.scale, whole)
    part = surveyed(whole.matrix, kept, find_codes=bool(whole.missing_codes))
    try:
        scale = resolve_scale(reading.kind, reading.scale, whole)
    except UserError:
        return resolve_scale(reading.kind, reading.scale, part)
    # A few kept genes say less than the whole file does, unless the file mixes scales and the list parts them.
    variation = np.nanstd(part.sample, axis=1) / np.maximum(np.abs(np.nanmean(part.sample, axis=1)), 1e-9)
    part_is_linear = part.lowest >= 0 and np.median(variation) >= 0.25
    if scale.name in LINEAR and (part_is_linear or part.highest > 100):
        return scale
    return resolve_scale(reading.kind, reading.scale, part)


def _require_distinct_names(names: pd.Index) -> None:
    if len(names) > MOST_REPEATS * names.nunique():
        raise UserError(
            f"{len(names):,} features share only {names.nunique():,} names ({examples(names.unique())}). "
            "Give the column of names as the layer's `id`; rows that share a name in it are averaged."
        )


def converted(given: Matrix, conversion: Conversion, survey: Survey, path: Path | None) -> Matrix:
    """On the analysis scale, without unnamed features, and with namesakes averaged."""
    named = ~names_nothing(given.features)
    if not conversion.changes(survey.lowest, survey.highest) and named.all() and not given.features.has_duplicates:
        return given
    matrix = Matrix.collect(given.patients, _converted(given, named, conversion), path)
    assert matrix is not None  # the survey found values
    return matrix


def _converted(stored: Matrix, named: np.ndarray, conversion: Conversion) -> Iterator[Piece]:
    repeated = stored.features.duplicated(keep=False)
    single, shared = np.flatnonzero(named & ~repeated), np.flatnonzero(named & repeated)
    done = 0
    for block in stored.blocks(single):
        yield stored.features[single[done : done + len(block)]].tolist(), conversion.apply(block)
        done += len(block)
    if len(shared):
        means = pd.DataFrame(conversion.apply(stored.take(shared)), stored.features[shared]).groupby(level=0).mean()
        yield means.index.tolist(), means.to_numpy(np.float32)
