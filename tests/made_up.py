"""A small made-up cohort, and reading its files as a run does."""

import numpy as np
import pandas as pd
import yaml

from omistrat.commands import check
from omistrat.config.loading import load_config
from omistrat.data.layer_import import import_layer
from omistrat.data.matching import match_cohort, samples_in_use
from omistrat.data.sources import CohortSources

N, P = 120, 200
IDS = pd.Index([f"P{number:03d}" for number in range(N)], name="id")
GENES = pd.Index([f"G{number}" for number in range(P)], name="gene")
FILE_KEYS = {
    "path",
    "samples",
    "probe_map",
    "keep_features",
    "drop_features",
    "sequenced",
    "gene_panels",
    "sample_panels",
}


def as_text(table):
    if isinstance(table, pd.DataFrame):
        return table.to_csv(sep="\t", index=table.index.name is not None)
    return "\t".join(map(str, table)) + "\n"


def log_values(seed=0, spread=0.6):
    """Features by patients, on a log2 scale."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(5, 2, (P, 1)) + spread * rng.normal(size=(P, N)), GENES, IDS.rename(None)).round(3)


def follow_up(seed=0, **columns):
    rng = np.random.default_rng(seed + 1000)
    death, lost = rng.exponential(1000, N), rng.exponential(1500, N)
    outcome = {"OS.time": np.ceil(np.minimum(death, lost)).astype(int), "OS": (death < lost).astype(int)}
    return pd.DataFrame(outcome | {"age": rng.integers(40, 80, N)} | columns, IDS)


def as_stored(layer):
    """Features by patients, with what was decided in its `attrs`."""
    matrix = layer.matrix
    frame = pd.DataFrame(np.concatenate(list(matrix.blocks())), matrix.features, matrix.patients)
    frame.attrs = layer.summary | {"genes": layer.features.column("gene").tolist()}
    return frame


class Study:
    """One layer, `x.tsv`, and `clinical.tsv`, unless the config's keys say otherwise."""

    def __init__(self, folder):
        self.folder, self.cohort_keys = folder, {}
        self.save("x.tsv", log_values())
        self.save("clinical.tsv", follow_up())

    def save(self, name, table, **options):
        table.to_csv(self.folder / name, **{"sep": "," if name.endswith(".csv") else "\t"} | options)
        return self

    def write(self, name, *parts):
        """Of text, frames and lists of cells."""
        texts = (part if isinstance(part, str) else as_text(part) for part in parts)
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text("".join(texts))
        return self

    def _within(self, name):
        return list(map(self._within, name)) if isinstance(name, list) else str(self.folder / name)

    def config(self, layer=None, clinical=None):
        sources = [{"kind": "expression", "path": "x.tsv"} | (layer or {}), {"path": "clinical.tsv"} | (clinical or {})]
        for source in sources:
            source |= {key: self._within(source[key]) for key in source.keys() & FILE_KEYS}
        cohort = {"layers": {"x": sources[0]}, "clinical": sources[1]} | self.cohort_keys
        return {"results": str(self.folder / "results"), "cohorts": {"mine": cohort}}

    def match(self, layer=None, clinical=None):
        config = load_config(self.config(layer, clinical))
        self.sources = CohortSources.of(config, "mine")
        return match_cohort(self.sources)

    def clinical(self, table=None, **keys):
        if table is not None:
            self.save("clinical.tsv", table)
        return self.match(clinical=keys).clinical

    def layer(self, values=None, clinical=None, **keys):
        if values is not None:
            self.save("x.tsv", values)
        matched = self.match(keys, clinical)
        known = matched.clinical
        used = samples_in_use(matched.samples, "x", known.patients)
        return as_stored(import_layer(self.sources.layers["x"], used, known.patients, known.guard()))

    def check(self, layer=None, clinical=None):
        (self.folder / "config.yaml").write_text(yaml.safe_dump(self.config(layer, clinical)))
        check.main(self.folder / "config.yaml", None)
