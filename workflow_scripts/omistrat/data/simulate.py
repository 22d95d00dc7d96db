"""Cohorts of any size in Xena's layout, with planted subtypes and prognostic features."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy.special import expit
from xopen import xopen

from omistrat.config.simulation import Simulation
from omistrat.data.matrix import BLOCK
from omistrat.runtime.seeds import generator

FACTORS = 4
DIFFERING = 0.15  # share of features whose mean depends on the subtype
MASKED_PROBES = 0.14
SEGMENT = 4  # neighbouring genes with one copy number
NAMES = {
    "expression": "GENE{}",
    "cnv": "GENE{}",
    "methylation": "cg{:08d}",
    "mirna": "hsa-mir-{}",
    "protein": "PROTEIN{}",
    "mutation": "GENE{}",
    "other": "FEATURE{}",
}


class SimulatedCohort:
    def __init__(self, settings: Simulation) -> None:
        self.settings = settings
        rng, n = generator(settings.seed, "patients"), settings.patients
        self.patients = pd.Index([f"TCGA-S{i % 7}-{i:04X}" for i in range(n)], name="patient")
        shares = np.cumsum(settings.subtypes) / sum(settings.subtypes)
        self.subtype = rng.permutation(np.searchsorted(shares, (np.arange(n) + 0.5) / n))
        self._factors = rng.normal(size=(FACTORS, n))
        self._markers = rng.normal(size=(settings.prognostic, n))
        # Copy number is left out where possible: its duplicate columns would make the truth ambiguous.
        kinds = sorted(set(settings.features) - {"cnv"}) or ["cnv"]
        layers = [kinds[i % len(kinds)] for i in range(settings.prognostic)]
        rows = {kind: iter(rng.permutation(settings.features[kind])) for kind in kinds}
        self.prognostic = pd.DataFrame({"layer": layers, "row": [next(rows[kind]) for kind in layers]})
        self.prognostic["feature"] = [NAMES[kind].format(row + 1) for kind, row in self.prognostic.to_numpy()]
        self.prognostic["log_hazard_ratio"] = settings.effect * (-1.0) ** np.arange(settings.prognostic)
        self.clinical = self._follow_up(rng)

    def _follow_up(self, rng: np.random.Generator) -> pd.DataFrame:
        n = len(self.patients)
        age, stage = rng.normal(60, 10, n).round(), rng.choice(4, n, p=[0.3, 0.35, 0.25, 0.1])
        log_hazard = 0.03 * (age - 60) + 0.4 * (stage - 1) + 0.4 * (self.subtype == 1)
        log_hazard += self.prognostic["log_hazard_ratio"].to_numpy() @ self._markers
        death = rng.exponential(1500 / np.exp(log_hazard))
        lost = rng.uniform(0.2, 1.8, n)
        lost *= np.quantile(death / lost, 1 - self.settings.censored)
        return pd.DataFrame(
            {
                "OS": (death <= lost).astype(int),
                "OS.time": np.ceil(np.minimum(death, lost)).astype(int),
                "age": age.astype(int),
                "stage": np.array(["Stage I", "Stage IIA", "Stage IIIC", "Stage IV"])[stage],
                "plate": rng.choice(["A", "B"], n),
                "planted_subtype": [f"S{subtype + 1}" for subtype in self.subtype],
            },
            index=self.patients,
        )

    def blocks(self, kind: str) -> Iterator[tuple[list[str], np.ndarray]]:
        """Feature names and values, features by patients."""
        count = self.settings.features[kind]
        for start in range(0, count, BLOCK):
            rng, rows = generator(self.settings.seed, kind, start), np.arange(start, min(start + BLOCK, count))
            signal = self._signal(len(rows), rng)
            if kind == "cnv":
                signal = signal[rows // SEGMENT * SEGMENT - start]
            markers = self.prognostic[(self.prognostic["layer"] == kind) & self.prognostic["row"].isin(rows)]
            planted = np.isin(rows, markers["row"])
            signal[markers["row"].to_numpy(int) - start] = 1.5 * self._markers[markers.index]
            if self.settings.plate_effect:
                shifts = generator(self.settings.seed, kind, start, "plate").normal(size=(len(rows), 1))
                signal += self.settings.plate_effect * shifts * (self.clinical["plate"] == "B").to_numpy()
            yield [NAMES[kind].format(row + 1) for row in rows], _measure(kind, signal, planted, rng)

    def _signal(self, features: int, rng: np.random.Generator) -> np.ndarray:
        k = len(self.settings.subtypes)
        means = rng.normal(size=(features, k))
        if self.settings.nested:
            means = 0.6 * means + 1.2 * rng.normal(size=(features, k))[:, np.arange(k) // 2]
        means *= self.settings.separation * (rng.random((features, 1)) < DIFFERING)
        background = rng.normal(scale=self.settings.background, size=(features, FACTORS)) @ self._factors
        return rng.standard_normal((features, len(self.patients)), np.float32) + means[:, self.subtype] + background

    def frame(self, kind: str) -> pd.DataFrame:
        """The layer in memory, patients by features."""
        return pd.concat([pd.DataFrame(values.T, self.patients, names) for names, values in self.blocks(kind)], axis=1)

    def probe_map(self) -> pd.DataFrame:
        probes = np.arange(self.settings.features.get("methylation", 0))
        genes = probes % self.settings.features.get("expression", 1000)
        return pd.DataFrame(
            {
                "#id": [NAMES["methylation"].format(probe + 1) for probe in probes],
                "gene": [NAMES["expression"].format(gene + 1) for gene in genes],
                "chrom": [f"chr{gene % 22 + 1}" for gene in genes],
            }
        )

    def write(self, folder: Path) -> None:
        """Beside the tumours, the files hold what real ones do: a few normal samples, in no useful order."""
        folder.mkdir(parents=True, exist_ok=True)
        for kind in self.settings.features:
            self.write_layer(kind, folder / f"{kind}.tsv.gz")
        clinical = self.clinical.set_axis((self.patients + "-01").rename("sample"))
        clinical.to_csv(folder / "clinical.tsv", sep="\t")
        self.probe_map().to_csv(folder / "probe_map.tsv", sep="\t", index=False)
        self.prognostic.drop(columns="row").to_csv(folder / "planted_features.tsv", sep="\t", index=False)
        self._write_annotation(folder)

    def _write_annotation(self, folder: Path) -> None:
        """Made-up gene sets, miRNA targets and diseases. Only the first gene set means anything."""
        rng, counts = generator(self.settings.seed, "annotation"), self.settings.features
        genes = np.array([NAMES["expression"].format(gene + 1) for gene in range(counts.get("expression", 1000))])
        planted = self.prognostic.query("layer in ('expression', 'methylation')")["row"].to_numpy(int) % len(genes)
        sets = {"Planted prognostic genes": [*genes[planted], *rng.choice(genes, 12)]}
        sets |= {f"Simulated set {number}": list(rng.choice(genes, rng.integers(15, 80))) for number in range(1, 60)}
        (folder / "gene_sets.gmt").write_text(
            "".join("\t".join([name, "", *members]) + "\n" for name, members in sets.items())
        )
        mirnas = np.repeat([NAMES["mirna"].format(row + 1) for row in range(counts.get("mirna", 1))], 8)
        targets = {
            "miRNA": [f"{name.replace('mir', 'miR')}-5p" for name in mirnas],
            "Target Gene": rng.choice(genes, len(mirnas)),
        }
        diseases = {"miRNA": mirnas, "disease": [f"Simulated disease {n}" for n in rng.integers(1, 40, len(mirnas))]}
        pd.DataFrame(targets).to_csv(folder / "mirna_targets.tsv", sep="\t", index=False)
        pd.DataFrame(diseases).to_csv(folder / "mirna_diseases.tsv", sep="\t", index=False)

    def write_layer(self, kind: str, path: Path) -> None:
        rng, normals = generator(self.settings.seed, kind, "columns"), len(self.patients) // 50
        samples = np.append(self.patients + "-01A", self.patients[:normals] + "-11A")
        donors = np.append(np.arange(len(self.patients)), rng.permutation(len(self.patients))[:normals])
        order = rng.permutation(len(samples))
        options = pa.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none", batch_size=BLOCK)
        with xopen(path, "wb", compresslevel=1, threads=0) as file:
            file.write(("\t".join(["sample", *samples[order]]) + "\n").encode())
            for names, values in self.blocks(kind):
                columns = [pa.array(column, from_pandas=True) for column in values.T[donors[order]]]
                pa.csv.write_csv(
                    pa.table([names, *columns], ["sample", *samples[order]]), text := pa.BufferOutputStream(), options
                )
                file.write(text.getvalue())


def _measure(kind: str, signal: np.ndarray, planted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Puts the signal on the layer's own scale, with its usual gaps. Planted features are always well measured."""
    size = (len(signal), 1)
    level = np.where(planted[:, None], 0.5, rng.random(size))
    spread = np.where(planted[:, None], 1.0, rng.uniform(0.4, 1.0, size))
    if kind == "cnv":
        values = np.clip(np.rint(signal * 0.6), -2, 2) + 0.0
    elif kind == "methylation":
        values = expit(4 * (level - 0.5) + 0.6 * spread * signal)
        values[(rng.random(len(signal)) < MASKED_PROBES) & ~planted] = np.nan
        values[rng.random(signal.shape, np.float32) < 0.002] = np.nan
    elif kind in ("expression", "mirna"):
        values = np.maximum(14 * level - 2 + spread * signal, 0)
    elif kind == "mutation":
        values = (signal > 0.5 + 2 * level**0.5 * ~planted[:, None]).astype(float)
    else:
        values = spread * signal
    return values.round(4).astype(np.float32)
