"""How defaults, effort and overrides combine, and how a mistake is explained. Imports nothing heavy."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError

from omistrat.catalog.xena import HUBS, TCGA_CODES, tcga_defaults, tcga_mutations
from omistrat.config.cbioportal_study import with_cbioportal_study
from omistrat.config.cohorts import StudySource
from omistrat.config.files import Source
from omistrat.config.run import Config
from omistrat.config.simulation import Simulation, simulated_cohort
from omistrat.errors import UserError, nearest
from omistrat.settings import EFFORTS, Analysis

_INHERITED = ("sample_types", "several_samples", "min_layers")  # by a cohort's `studies`


def read_config(path: Path, only: str | None = None) -> Config:
    try:
        raw = yaml.safe_load(path.read_bytes())
    except FileNotFoundError:
        raise UserError(
            f"{path}: no such file. Write a config with `omistrat init`, or name one with --configfile."
        ) from None
    except yaml.YAMLError as error:
        raise UserError(
            f"{path}: not valid YAML. Indent with spaces, and close every bracket and quote.\n{error}"
        ) from None
    if not isinstance(raw, dict):
        raise UserError(f"{path}: a config holds `key: value` lines.")
    return load_config(raw | ({"only": only} if only else {}))


def load_analysis(raw: Mapping[str, Any]) -> Analysis:
    """The analysis settings alone, as a cohort would get them."""
    return validated(Analysis, _with_defaults(raw.get("effort"), raw))


def _with_defaults(effort: object, given: Mapping[str, Any]) -> dict[str, Any]:
    return _merge(_merge(Analysis().model_dump(), EFFORTS.get(str(effort), {})), _pin_repeats(given))


def _pin_repeats(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return `settings` in which a stated `panels.repeats` is exact, unless `max_repeats` is stated beside it."""
    panels = settings.get("panels")
    if isinstance(panels, Mapping) and isinstance(panels.get("repeats"), int) and panels["repeats"] > 0:
        return {**settings, "panels": {"max_repeats": panels["repeats"], **panels}}
    return dict(settings)


def load_config(raw: Mapping[str, Any]) -> Config:
    """Checks the config, and gives every cohort its full settings."""
    shared = {key: value for key, value in raw.items() if key in Analysis.model_fields}
    validated(Analysis, _merge(Analysis().model_dump(), shared))
    cohorts = raw.get("cohorts")
    if isinstance(cohorts, Mapping):
        downloads = str(raw.get("downloads") or Config.model_fields["downloads"].default)
        cohorts = {str(name): _complete(cohort, shared, downloads) for name, cohort in cohorts.items()}
    config = validated(
        Config,
        {key: value for key, value in raw.items() if value is not None and key not in shared} | {"cohorts": cohorts},
    )
    for name in config.only:
        if name not in config.cohorts:
            raise UserError(f"Config: only: no cohort '{name}'. {nearest(name, config.cohorts)}")
    for name, cohort in config.cohorts.items():
        for study in cohort.every_study.values() if cohort.studies else (cohort, *cohort.validation.values()):
            _require_known_hubs(name, study, HUBS | config.hubs)
    return config


def _require_known_hubs(cohort: str, study: StudySource, hubs: Mapping[str, object]) -> None:
    files = [source for layer in study.layers.values() for source in (layer, *dict(layer).values())]
    for source in (study.clinical, *files):
        if isinstance(source, Source) and source.xena and source.xena.hub not in hubs:
            raise UserError(f"Config: cohorts.{cohort}: no hub '{source.xena.hub}'. {nearest(source.xena.hub, hubs)}")


def _complete(cohort: object, shared: Mapping[str, Any], downloads: str) -> object:
    if not isinstance(cohort, Mapping):
        return cohort
    cohort = {key: value for key, value in cohort.items() if value is not None or key not in ("studies", "validation")}
    if isinstance(cohort.get("studies"), Mapping):  # a job for each study that is left out
        shared = _merge({"jobs": {"panel": len(cohort["studies"]) or 1}}, shared)
        cohort = {"layers": {}, "clinical": None} | cohort
    filled = _with_files(
        _with_defaults(cohort.get("effort") or shared.get("effort"), shared), _pin_repeats(cohort), downloads
    )
    for key in ("studies", "validation"):
        if isinstance(studies := filled.get(key), Mapping):
            inherited: dict[str, Any] = {
                name: cohort[name] for name in _INHERITED if name in cohort and key == "studies"
            }
            filled[key] = {
                str(name): _with_files({}, inherited | study, downloads) if isinstance(study, dict) else study
                for name, study in studies.items()
            }
    return filled


def _with_files(filled: dict[str, Any], study: Mapping[str, Any], downloads: str) -> dict[str, Any]:
    """Adds the keys of a cohort or study, over those that its `tcga`, `cbioportal` or `simulate` stands for."""
    if study.get("tcga") in TCGA_CODES:
        filled |= tcga_defaults(study["tcga"])
    elif isinstance(folder := study.get("cbioportal"), str):
        defaults, study = with_cbioportal_study(folder, downloads, study)
        filled = _merge(filled, defaults)
    elif isinstance(simulation := study.get("simulate"), Mapping):
        filled |= simulated_cohort(simulation.get("features") or Simulation().features)
    filled = _merge(filled, study)
    if isinstance(layers := filled.get("layers"), Mapping):
        filled["layers"] = {str(name): layer for name, layer in layers.items() if layer is not None}
        for name, layer in filled["layers"].items():
            has_no_file = isinstance(layer, Mapping) and not {"path", "xena"} & layer.keys()
            if has_no_file and layer.get("kind") == "mutation" and study.get("tcga") in TCGA_CODES:
                filled["layers"][name] = tcga_mutations(study["tcga"]) | layer
    return filled


def _merge(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    if {"path", "xena"} & overrides.keys() and {"path", "xena"} & base.keys():
        # Another file: what described the old one does not carry over.
        merged = {key: value for key, value in base.items() if key in ("kind", "time", "event")}
    for key, value in overrides.items():
        both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _merge(merged[key], value) if both else value
    return merged


def validated[Model: BaseModel](model: type[Model], raw: Mapping[str, Any]) -> Model:
    """A mistake is explained by its key."""
    try:
        return model.model_validate(raw)
    except ValidationError as failure:
        errors = failure.errors()
        # A misspelt key also shows as a missing one, and a bad TCGA code as missing layers.
        errors = [error for error in errors if error["type"] != "missing"] or errors
        raise UserError("\n".join(dict.fromkeys(f"Config: {_explain(model, error)}" for error in errors))) from None


def _explain(model: type[BaseModel], error: Any) -> str:
    place = ".".join(str(part) for part in error["loc"] if part != "[key]") or "settings"
    if error["type"] == "extra_forbidden":
        return f"{place}: unknown key. {nearest(str(error['loc'][-1]), _keys_at(model, error['loc'][:-1]))}"
    if error["type"] == "literal_error":
        valid = re.findall(r"'([^']*)'", error["ctx"]["expected"])
        return f"{place}: {error['input']!r} is not allowed. {nearest(str(error['input']), valid)}"
    if error["type"] == "missing":
        return f"{place}: this key is needed."
    if error["type"] in ("model_type", "dict_type"):
        return f"{place}: expected `key: value` pairs, not {error['input']!r}."
    found = "" if isinstance(error["input"], Mapping) else f", not {error['input']!r}"
    return f"{place}: {error['msg'].removeprefix('Value error, ')}{found}."


def section_in(annotation: Any) -> type[BaseModel] | None:
    """The model that a field holds, directly or in a dict or union."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(section_in, get_args(annotation))), None)


def _keys_at(model: type[BaseModel], place: tuple[str, ...]) -> list[str]:
    named = False
    for part in place:
        if named:
            named = False
            continue
        annotation = model.model_fields[part].annotation
        model, named = section_in(annotation) or model, getattr(annotation, "__origin__", None) is dict
    return list(model.model_fields)
