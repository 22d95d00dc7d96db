"""A cohort's description from recognised files, with a question wherever a choice was not certain."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from omistrat.commands.drafting.recognition import FoundLayer, Recognised
from omistrat.config.clinical_guesses import Table, guess_covariates, guess_endpoints
from omistrat.data.feature_names import OPAQUE_ID
from omistrat.data.identifiers import loose_key
from omistrat.data.probe_maps import read_probe_map
from omistrat.data.sample_sheets import read_sample_sheet
from omistrat.data.samples import possible_samples
from omistrat.errors import UserError, examples

MIN_MATCHES = 10
PLACEHOLDER = Path("clinical.tsv")


@dataclass
class Draft:
    """Paths are `Path`s, for the writer to make relative."""

    cohort: dict[str, Any] = field(default_factory=dict)
    remarks: dict[str, list[str]] = field(default_factory=dict)
    """Comments, by the dotted key that they go above."""
    unused: list[str] = field(default_factory=list)

    def say(self, key: str, remark: str) -> None:
        self.remarks.setdefault(key, []).append(remark)

    def ask(self, key: str, question: str) -> None:
        self.say(key, f"QUESTION: {question}")


def draft_cohort(found: Recognised) -> Draft:
    draft = Draft(unused=list(found.unreadable))
    sheets = {}
    for path in found.sheets:
        with suppress(UserError):
            sheets[path] = read_sample_sheet(path)
    names = {layer.file.path: _keys(possible_samples(layer.file)) for layer in found.layers}
    everyone = set().union(*names.values(), *(_keys(sheet["patient"]) for sheet in sheets.values()))
    tables = _clinical_tables(found.tables, everyone)
    patients = set().union(*(_ids(found.tables[path], everyone) for path in tables))

    layers: dict[str, dict[str, Any]] = {}
    for layer in sorted(
        found.layers, key=lambda layer: (layer.kind is None, "count" not in layer.file.path.name.lower())
    ):
        path, kind = layer.file.path, layer.kind or "expression"
        sheet = _sheet_for(names[path], sheets, patients)
        if kind in layers:
            draft.unused.append(f"{path}: a further layer of kind {kind}. Add it if it is another assay.")
        elif layers and patients and not sheet and len(names[path] & patients) < MIN_MATCHES:
            draft.unused.append(f"{path}: its samples ({examples(layer.file.columns.values())}) match no patient.")
        else:
            layers[kind] = {"kind": kind, "path": path} | ({"samples": sheet} if sheet else {})
            layers[kind] |= _probe_map_for(layer, found.probe_maps, draft, f"layers.{kind}")
            draft.say(f"layers.{kind}", f"Recognised as: {layer.file.format}.")
            if layer.kind is None:
                draft.ask(
                    f"layers.{kind}.kind", "is it expression, methylation, mirna, cnv, protein, mutation or other?"
                )
    draft.cohort = {"layers": layers, "clinical": _clinical(tables, found.tables, draft)}
    if len(layers) > 2:
        draft.cohort["min_layers"] = 2
    if draft.cohort["clinical"]["event"] is None:
        draft.cohort["panels"] = {"enabled": False}
    in_use = {*tables, *(value for layer in layers.values() for value in layer.values())}
    others = (path for path in (*found.tables, *found.sheets, *found.probe_maps) if path not in in_use)
    draft.unused += [f"{path}: a table that nothing needs." for path in others]
    return draft


def _keys(names: Any) -> set[str]:
    return set(map(loose_key, set(names)))


def _ids(table: Table, samples: set[str]) -> set[str]:
    """Those of the column that matches most samples."""
    return max(map(_keys, table.values()), key=lambda keys: len(keys & samples))


def _clinical_tables(tables: dict[Path, Table], samples: set[str]) -> list[Path]:
    """The best table, and any other that has later visits or covariates that it lacks."""
    matches = {path: len(_ids(table, samples) & samples) for path, table in tables.items()}
    ranked = sorted(tables, key=lambda path: (not guess_endpoints(tables[path]), -matches[path]))
    if not ranked or not (matches[ranked[0]] or guess_endpoints(tables[ranked[0]])):
        return []
    chosen, columns = ranked[:1], dict(tables[ranked[0]])
    for path in ranked[1:]:
        joined = dict(tables[path]) | columns
        adds = _usable_columns(joined) > _usable_columns(columns) or (
            "follow_up" in path.name and guess_endpoints(tables[path])
        )
        if adds and matches[path] >= MIN_MATCHES:
            chosen, columns = [*chosen, path], joined
    return chosen


def _usable_columns(table: Table) -> int:
    times = [endpoint["time"] for endpoint in guess_endpoints(table)[:1]]
    return sum(len(time) if isinstance(time, list) else 1 for time in times) + len(guess_covariates(table))


def _clinical(paths: list[Path], tables: dict[Path, Table], draft: Draft) -> dict[str, Any]:
    if not paths:
        draft.ask("clinical", "where is the clinical table? It needs a row for each patient, with follow-up.")
        return {"path": PLACEHOLDER, "time": "OS.time", "event": "OS"}
    columns = {name: cells for path in reversed(paths) for name, cells in tables[path].items()}
    best, *others = guess_endpoints(columns) or [{"time": None, "event": None}]
    if best["event"] is None:
        draft.ask(
            "clinical.time",
            f"which columns hold the follow-up, among {examples(columns, 30)}? Name them and delete `panels` below; "
            "without them you get subtypes alone.",
        )
    for other in others:
        draft.say("clinical.time", f"Another endpoint is time: {other['time']}, event: {other['event']}.")
    covariates = guess_covariates(columns)
    if len(covariates) < 2 and best["event"]:
        draft.ask("clinical.covariates", "which columns hold what is known at diagnosis, such as age and stage?")
    return {"path": paths if len(paths) > 1 else paths[0], **best, "covariates": covariates}


def _sheet_for(samples: set[str], sheets: dict[Path, pd.DataFrame], patients: set[str]) -> Path | None:
    """A sheet is needed where it lists the samples and the clinical table does not."""
    counts = {path: len(samples & _keys(sheet.index)) for path, sheet in sheets.items()}
    best = max(counts, key=counts.__getitem__, default=None)
    return best if best and counts[best] >= max(MIN_MATCHES, len(samples & patients) + 1) else None


def _probe_map_for(layer: FoundLayer, maps: list[Path], draft: Draft, key: str) -> dict[str, Path]:
    features = pd.Index(layer.file.row_names(2000), object)
    if layer.kind in ("mutation", "mirna") or features.str.match(rf"{OPAQUE_ID}|ILMN_|A_\d+_P").mean() < 0.5:
        return {}
    for path in maps:
        with suppress(UserError):
            if features.isin(read_probe_map(path, features).index).mean() > 0.5:
                return {"probe_map": path}
    if layer.kind == "methylation" or "STAR" not in layer.file.format:
        draft.say(key, f"To see genes beside IDs such as {examples(features[:1])}, add a `probe_map`.")
    return {}
