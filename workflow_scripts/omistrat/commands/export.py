"""Writes a cohort's layers, clinical table and results as one MuData file."""

import warnings
from pathlib import Path

import pandas as pd

from omistrat.data.clinical import Clinical
from omistrat.data.cohort import Cohort
from omistrat.data.mudata_exchange import KEY
from omistrat.data.tables import read_json, read_tsv
from omistrat.errors import UserError
from omistrat.formats.frames import scverse
from omistrat.workflow.steps.study_folders import stored_layer


def main(results: Path, out: Path | None) -> None:
    needed = ("provenance.json", "work/clinical.parquet", "subtypes/assignments.tsv")
    if absent := [name for name in needed if not (results / name).is_file()]:
        raise UserError(f"{results}: has no {absent[0]}. Give a finished cohort's folder, such as results/BRCA.")
    out = out or Path(f"{results.resolve().name}.h5mu")
    if out.suffix != ".h5mu" or (out.exists() and not _is_an_export(out)):
        raise UserError(f"--out {out} must end in .h5mu, and can replace only an earlier export. Name a new file.")
    mdata = _stored_cohort(results).to_mudata()
    patients = mdata.obs_names
    assignments = read_tsv(results / "subtypes/assignments.tsv").set_index("patient")
    found = assignments.astype({"subtype": "category"})
    if (predictions := results / "panels/predictions.tsv").exists():
        risks = read_tsv(predictions).pivot_table(index="patient", columns="model", values="risk", sort=False)
        found = found.join(
            risks.rename(columns=lambda model: "risk" if model == "panel" else f"risk_{model}"), how="outer"
        )
    clashes = {name: f"clinical_{name}" for name in mdata.obs.columns.intersection(found.columns)}
    for role, columns in mdata.uns[KEY]["columns"].items():
        mdata.uns[KEY]["columns"][role] = [clashes.get(name, name) for name in columns]
    mdata.obs = pd.concat([mdata.obs.rename(columns=clashes), found.reindex(patients)], axis=1)
    mdata.obsm["X_latent"] = read_tsv(results / "subtypes/latent.tsv").set_index("patient").reindex(patients).to_numpy()
    mdata.uns[KEY]["exported"] = True
    _write(mdata, out)
    print(f"Wrote {len(patients)} patients to {out}, with the layers {', '.join(mdata.mod)}.")


def _stored_cohort(results: Path) -> Cohort:
    config, layers = read_json(results / "provenance.json")["config"], {}
    kinds = config.get("kinds") or {name: layer["kind"] for name, layer in sorted(config["layers"].items())}  # 0.2.0
    for name, kind in kinds.items():
        folder = results / "data/layers" / name
        layers[name] = stored_layer(kind, folder / "matrix.arrow", folder / "features.parquet", folder / "read.json")
    least = 1 if config.get("studies") else min(config["min_layers"] or len(layers), len(layers))
    return Cohort.of(layers, Clinical.load(results / "work/clinical.parquet"), least)


def _is_an_export(path: Path) -> bool:
    h5py = scverse("h5py")
    if not h5py.is_hdf5(path):
        return False
    with h5py.File(path) as file:
        return f"uns/{KEY}/exported" in file


def _write(mdata: object, out: Path) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    unfinished = out.with_name(f".unfinished.{out.name}")
    try:
        with warnings.catch_warnings(action="ignore"):  # as in `to_mudata`
            scverse("mudata").write_h5mu(unfinished, mdata)
        unfinished.replace(out)
    finally:
        unfinished.unlink(missing_ok=True)
