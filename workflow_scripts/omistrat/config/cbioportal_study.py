"""The cohort description that `cbioportal: FOLDER` stands for. Imports nothing heavy."""

import csv
import os
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Any

from omistrat.config.clinical_guesses import guess_covariates, guess_endpoints
from omistrat.errors import UserError
from omistrat.formats.archives import is_archive, unpacked
from omistrat.formats.cbioportal import profiles_in, study_folder

MIN_SAMPLES, MIN_SHARE = 30, 0.2  # of the largest layer's samples, for a matrix to be worth a layer
_KINDS = {
    "MRNA_EXPRESSION": "expression",
    "METHYLATION": "methylation",
    "COPY_NUMBER_ALTERATION": "cnv",
    "PROTEIN_LEVEL": "protein",
    "MUTATION_EXTENDED": "mutation",
}
# Best first. Z-scores have lost each gene's level and spread, which the filters go by.
_DATATYPES = ("MAF", "DISCRETE", "LOG2-VALUE", "CONTINUOUS", "LIMIT-VALUE", "SEG", "DISCRETE_LONG", "Z-SCORE")
_RECORDS = ("MAF", "SEG", "DISCRETE_LONG")
_NOT_THE_TUMOURS_VALUES = ("normal_samples", "normals", "uncalled", "outliers", "phospho", "acetyl")
_ENDPOINTS = ("OS", "PFS", "DFS", "RFS", "EFS", "DSS")  # best first
_DESCRIBED = ("SEX", "CANCER_TYPE_DETAILED", "SUBTYPE", "CLAUDIN_SUBTYPE", "GRADE")


def with_cbioportal_study(
    place: str, downloads: str, given: Mapping[str, Any]
) -> tuple[dict[str, Any], Mapping[str, Any]]:
    """The study's defaults; and the user's keys, in which a layer may now name one of the study's files."""
    path = Path(place).expanduser()
    folder = study_folder(unpacked(path, Path(downloads)) if is_archive(path) else path)
    profiles = profiles_in(folder)
    patients, samples = (_clinical_file(folder, profiles, level) for level in ("PATIENT", "SAMPLE"))
    if samples is None:
        raise UserError(f"{folder}: the study lacks its table of samples, data_clinical_sample.txt. Download it again.")
    layers = {
        kind: {"kind": kind, "path": str(folder / meta["data_filename"]), "samples": str(samples)}
        | ({"scale": "raw"} if meta["datatype"] == "Z-SCORE" else {})
        for kind, meta in _best_profiles(folder, profiles).items()
    }
    clinical = _clinical([file for file in (patients, samples) if file])
    own = given["clinical"] if isinstance(given.get("clinical"), Mapping) else {}
    as_covariates = own.get("covariates") or []
    clinical["describe"] = [name for name in clinical["describe"] if name not in as_covariates]
    defaults = {"layers": layers, "clinical": clinical, "min_layers": 2, "several_samples": "first"}
    if not own.get("event", clinical["event"]):
        defaults["panels"] = {"enabled": False}
    if isinstance(given.get("layers"), Mapping):
        given = {**given, "layers": {name: _within(folder, samples, layer) for name, layer in given["layers"].items()}}
    return defaults, given


def _within(folder: Path, samples: Path, layer: object) -> object:
    if isinstance(layer, Mapping) and isinstance(layer.get("path"), str):
        for path in (Path(layer["path"]).expanduser(), folder / layer["path"]):
            if path.is_file():
                is_the_studys = path.parent.samefile(folder)
                return {"samples": str(samples), **layer, "path": str(path)} if is_the_studys else layer
    return layer


def _clinical_file(folder: Path, profiles: list[dict[str, str]], level: str) -> Path | None:
    named = [folder / meta["data_filename"] for meta in profiles if meta.get("datatype") == f"{level}_ATTRIBUTES"]
    usual = folder / f"data_clinical_{level.lower()}.txt"
    return usual if usual.is_file() and (usual in named or not named) else next(iter(named), None)


def _kind(meta: dict[str, str]) -> str | None:
    kind = _KINDS.get(meta.get("generic_assay_type") or meta.get("genetic_alteration_type", ""))
    names = f"{meta.get('stable_id', '')} {meta['data_filename']}".lower().replace("ref_normal_samples", "")
    if meta.get("datatype") not in _DATATYPES or any(word in names for word in _NOT_THE_TUMOURS_VALUES):
        return None
    if meta["datatype"] == "DISCRETE" and kind != "cnv":
        return None
    return "mirna" if kind == "expression" and "mirna" in names else kind


def _best_profiles(folder: Path, profiles: list[dict[str, str]]) -> dict[str, dict[str, str]]:
    """For each kind, the best type of values; and of those, the profile with most samples."""
    usable = [meta for meta in profiles if _kind(meta)]
    matrices = (meta["data_filename"] for meta in usable if meta["datatype"] not in _RECORDS)
    sizes = {name: len(next(_rows(folder / name), [])) - 1 for name in matrices}
    least = max(MIN_SAMPLES, MIN_SHARE * max(sizes.values(), default=0))

    def rank(meta: dict[str, str]) -> tuple[int, int]:
        is_measured = meta["datatype"] in ("LOG2-VALUE", "CONTINUOUS", "LIMIT-VALUE")
        return _DATATYPES.index("CONTINUOUS" if is_measured else meta["datatype"]), -sizes.get(meta["data_filename"], 0)

    best: dict[str, dict[str, str]] = {}
    for meta in sorted(usable, key=rank):
        # A file of one column is no small matrix. Reading it will say what it is.
        if not 0 < sizes.get(meta["data_filename"], least) < least:
            best.setdefault(str(_kind(meta)), meta)
    if not best:
        raise UserError(f"{folder}: the study has no mutations, and no matrix with {MIN_SAMPLES} samples or more.")
    return best


def _rows(path: Path) -> Iterator[list[str]]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        lines = (line for line in file if line.strip() and not line.startswith("#"))
        try:
            yield from csv.reader(lines, delimiter="\t")
        except csv.Error as error:
            raise UserError(f"{path}: cannot be read ({error}). Download the study again.") from None


def _patient_columns(path: Path) -> dict[str, list[str]]:
    """Those that have one value for each patient, though the rows may be samples."""
    columns = {name.strip(): cells for name, *cells in zip_longest(*_rows(path), fillvalue="")}
    if "PATIENT_ID" not in columns:
        raise UserError(f"{path}: no column PATIENT_ID, which cBioPortal's tables have. Download the study again.")
    patients = columns["PATIENT_ID"]
    return {
        name: cells
        for name, cells in columns.items()
        if len(set(zip(patients, cells, strict=True))) == len(set(patients))
    }


def _clinical(files: list[Path]) -> dict[str, Any]:
    tables = {file: _patient_columns(file) for file in files}
    columns = {name: cells for table in reversed(tables.values()) for name, cells in table.items()}
    pairs = ((f"{endpoint}_MONTHS", f"{endpoint}_STATUS") for endpoint in _ENDPOINTS)
    endpoints = [found for pair in pairs for found in guess_endpoints({name: columns.get(name, []) for name in pair})]
    return {
        "path": [os.path.normpath(file) for file in files],
        "id": "PATIENT_ID",
        **(endpoints[0] if endpoints else {"time": None, "event": None}),
        "covariates": guess_covariates(columns),
        "describe": [name for name in _DESCRIBED if len(set(columns.get(name, ()))) > 1],
    }
