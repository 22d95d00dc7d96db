"""One omics layer of a cohort."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from omistrat.catalog.kinds import KINDS
from omistrat.config.files import LayerReading
from omistrat.config.loading import validated
from omistrat.data.features import FeatureTable
from omistrat.data.intake import LayerSource
from omistrat.data.layer_import import ReadLayer, import_layer
from omistrat.data.matrix import Matrix
from omistrat.data.samples import match_samples
from omistrat.formats.frames import FrameMatrix, require_labelled_rows


class Layer:
    """The measurements of one assay. In a `Cohort` they are read as a file's are, and matched to its patients.

    Parameters
    ----------
    values
        Patients in rows, with their IDs as the index, and features in columns. NaN is missing.
    kind
        `expression`, `methylation`, `mirna`, `cnv`, `protein`, `mutation` (0 or 1) or `other`. It decides the
        filters and scales.
    scale
        What the values are, as in the config: `counts`, `tpm`, `log`, `beta` and so on. `auto` tells from them, or
        raises an error where two scales fit.
    probe_map
        By feature: a `gene` column, and optionally `chrom`.

    Attributes
    ----------
    kind, scale
        `scale` is the one that the values were found or stated to be on.
    patients, features
        Their labels.

    Examples
    --------
    >>> counts = pd.DataFrame({"TP53": [300, 20], "MYC": [700, 80]}, index=["a", "b"])
    >>> layer = om.Layer(counts, kind="expression")
    >>> layer.scale, round(float(layer.to_frame().loc["a", "TP53"]), 2)
    ('counts', 18.19)
    """

    def __init__(
        self, values: pd.DataFrame, kind: str, scale: str = "auto", probe_map: pd.DataFrame | None = None
    ) -> None:
        require_labelled_rows(values, "Layer")
        self._reading = validated(LayerReading, {"kind": kind, "scale": scale})
        self._values: pd.DataFrame | None = values
        self._probe_map = probe_map

    @classmethod
    def of(cls, read: ReadLayer) -> Layer:
        layer = cls.__new__(cls)
        layer._reading, layer._values, layer._probe_map = read.reading, None, None
        layer.read = read
        return layer

    @cached_property
    def read(self) -> ReadLayer:
        """Outside a cohort, each row is a patient."""
        source = self.source("Layer")
        samples = match_samples(source.file, None).query("skipped == ''")
        return import_layer(source, samples, pd.Index(samples["patient"].unique(), name="patient"))

    def source(self, label: str) -> LayerSource:
        """The layer as a cohort reads it."""
        if self._values is not None:
            return LayerSource(FrameMatrix(self._values, label), self._reading, self._probe_map)
        if self.read.given is None or (self.feature_table.column("listed_out") != "").any():
            values, scale = self.usable_frame(), self.stored_scale
        else:
            values, scale = self.read.given.to_frame().dropna(how="all"), self.scale
        reading = self._reading.model_copy(update={"scale": scale})
        return LayerSource(FrameMatrix(values, label), reading, self.feature_table.as_probe_map())

    @property
    def kind(self) -> str:
        return self._reading.kind

    @property
    def scale(self) -> str:
        return self.summary["scale"]

    @property
    def stored_scale(self) -> str:
        """That of `to_frame`."""
        return "raw" if self.summary.get("by_study") else KINDS[self.kind].analysis_scale

    @property
    def summary(self) -> Mapping[str, Any]:
        """What was found and done in reading."""
        return self.read.summary

    @property
    def matrix(self) -> Matrix:
        return self.read.matrix

    @property
    def feature_table(self) -> FeatureTable:
        return self.read.features

    @property
    def patients(self) -> pd.Index:
        return self.matrix.patients

    @property
    def features(self) -> pd.Index:
        return self.matrix.features

    def to_frame(self) -> pd.DataFrame:
        """Patients by features, on the analysis scale and before any filter. A patient who lacks the layer has NaN."""
        return self.matrix.to_frame()

    def usable_frame(self) -> pd.DataFrame:
        """The same, without those patients and without the features that the user's lists rule out."""
        return self.to_frame().loc[:, (self.feature_table.column("listed_out") == "").to_numpy()].dropna(how="all")

    def select(self, positions: np.ndarray) -> Layer:
        read = self.read
        given = read.given and read.given.select(positions)
        return Layer.of(replace(read, matrix=read.matrix.select(positions), given=given))

    def __repr__(self) -> str:
        if "read" not in vars(self) and self._values is not None:
            (patients, features), scale = self._values.shape, str(self._reading.scale)
        else:
            patients, features, scale = len(self.patients), self.matrix.feature_count, self.scale
        return f"Layer({self.kind}, {patients:,} patients x {features:,} features, scale={scale})"
