"""A study on disk, between the job that reads its files and those that pool it or validate in it."""

from pathlib import Path

import pandas as pd

from omistrat.config.files import LayerReading
from omistrat.data.clinical import Clinical
from omistrat.data.cohort import Cohort
from omistrat.data.features import FeatureTable
from omistrat.data.layer import Layer
from omistrat.data.layer_import import ReadLayer
from omistrat.data.matrix import Matrix
from omistrat.data.tables import read_json
from omistrat.workflow.paths import STUDY_LAYERS, STUDY_SUMMARY

CLINICAL, MATCHED, SAMPLES, LAYERS = "clinical.parquet", "matched.parquet", "samples.parquet", STUDY_LAYERS
GIVEN, CONVERTED, FEATURES, SUMMARY = "given.arrow", "converted.arrow", "features.parquet", STUDY_SUMMARY


def stored_layer(kind: str, matrix: Path, features: Path, summary: Path, given: Path | None = None) -> Layer:
    as_given, facts = Matrix.open(given) if given else None, read_json(summary)
    reading = LayerReading(kind=kind, scale=facts.get("stated_scale", "auto"))
    return Layer.of(ReadLayer(reading, Matrix.open(matrix), FeatureTable.open(features), facts, as_given))


def open_study(folder: Path) -> Cohort:
    layers = {}
    for own in sorted((folder / LAYERS).iterdir()):
        given, kind = own / GIVEN if (own / GIVEN).exists() else None, read_json(own / SUMMARY)["kind"]
        converted = own / (CONVERTED if (own / CONVERTED).exists() else GIVEN)  # some values need no conversion
        layers[own.name] = stored_layer(kind, converted, own / FEATURES, own / SUMMARY, given)
    study, patients = Cohort.of(layers, Clinical.load(folder / CLINICAL), 1), pd.read_parquet(folder / MATCHED)
    study.left_out = patients["reason"][~patients["matched"]]
    return study
