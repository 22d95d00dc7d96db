"""Data and servers for the tests."""

import threading
from contextlib import contextmanager
from dataclasses import fields
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd

import omistrat as om
from omistrat.catalog.xena import PRIMARY_TUMOURS
from omistrat.config import Simulation
from omistrat.data.clinical import Clinical, interpret_clinical
from omistrat.data.features import FeatureTable, describe_features
from omistrat.data.fitting import fit_preprocessing
from omistrat.data.matrix import Matrix
from omistrat.data.preprocessing import ScaledLayer
from omistrat.data.quality import patient_problems
from omistrat.data.simulate import SimulatedCohort
from omistrat.settings import Filters
from omistrat.subtypes.row_space import fit_row_space
from omistrat.survival.outcome import make_outcome

REFERENCE = Path(__file__).parent / "reference"


def reference(name):
    return pd.read_csv(REFERENCE / f"{name}.tsv", sep="\t")


def reference_survival(rows=slice(250)):
    data = reference("survival_data")[rows]
    return data.iloc[:, 2:].to_numpy(), make_outcome(data["time"], data["event"])


def survival_data(n, p, effects=(), seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)).astype(np.float32)
    death, lost = rng.exponential(np.exp(-X[:, : len(effects)] @ np.array(effects, float))), rng.exponential(1.5, n)
    return X, make_outcome(np.minimum(death, lost), death < lost)


def simulated_layers(**settings):
    cohort = SimulatedCohort(Simulation(**{"features": {"expression": 1000, "methylation": 1000}} | settings))
    return {kind: cohort.frame(kind) for kind in cohort.settings.features}, cohort


def fitted_preprocessing(frame, settings, training=None, cap=None):
    """Of a frame or a Layer. As in a fold, broken samples are left out first."""
    is_frame = isinstance(frame, pd.DataFrame)
    matrix = Matrix.from_frame(frame) if is_frame else frame.matrix
    training = np.ones(len(frame), bool) if training is None else training
    usable = training & (patient_problems(matrix, [training], settings)[0] == "")
    features = (
        FeatureTable.from_frame(describe_features(matrix.features.astype(str))) if is_frame else frame.feature_table
    )
    return next(fit_preprocessing("layer", matrix, features, [usable], settings, cap=cap)).preprocessing


def scale_layer(frame, settings):
    matrix, everyone = Matrix.from_frame(frame), np.ones(len(frame), bool)
    present = np.asarray(patient_problems(matrix, [everyone], settings)[0] == "")
    return ScaledLayer(matrix, fitted_preprocessing(frame, settings), everyone, present)


def row_spaces(frames):
    layers = [scale_layer(pd.DataFrame(frame), Filters().of(kind)) for kind, frame in frames.items()]
    return [fit_row_space(layer.blocks(), layer.present) for layer in layers]


def read_real(folder, layers, **keys):
    frames = {name: pd.read_csv(folder / f"{name}.tsv.gz", sep="\t", index_col=0).T for name in layers}
    clinical = pd.read_csv(folder / "clinical.tsv", sep="\t", index_col=0)
    return om.Cohort({name: om.Layer(frame, name) for name, frame in frames.items()}, clinical, **keys), clinical


class _QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(handler, tls=None):
    """Serves a handler class or a folder on loopback, and yields the address."""
    handler = partial(_QuietFiles, directory=handler) if isinstance(handler, Path) else handler
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def build_clinical(outcome, **tables):
    """Return a `Clinical` whose other tables have no columns."""
    return Clinical(outcome, **{field.name: outcome[[]] for field in fields(Clinical)[1:]} | tables)


def read_clinical(path, columns, sample_types=PRIMARY_TUMOURS):
    return interpret_clinical(path, columns, sample_types).clinical
