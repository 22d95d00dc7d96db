import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

from omistrat.catalog.kinds import holds_mutations
from omistrat.config.files import LayerReading
from omistrat.config.loading import read_config
from omistrat.config.locations import cohort_files, files_beside
from omistrat.config.run import Config
from omistrat.data.clinical import Clinical
from omistrat.data.features import describe_features
from omistrat.data.intake import LayerSource, store_values
from omistrat.data.matching import match_files
from omistrat.data.prediction.new_cohort import NewBatches, require_layer
from omistrat.data.prediction.trained_layer import GivenLayer
from omistrat.data.samples import match_samples
from omistrat.data.sources import CohortSources, open_layer
from omistrat.data.tables import write_tsv
from omistrat.errors import UserError, examples, nearest
from omistrat.formats.patterns import files_of
from omistrat.model.model import Model, Prediction
from omistrat.panels.predictor import RiskPredictor

# How each file that this command writes begins. It replaces those, and no others.
BEGINNINGS = {
    "": "patient\tsubtype\tconfidence\trisk",
    ".validation.tsv": "model\tc_index\t",
    ".validation.html": "<!doc",
}


class NewFiles(NamedTuple):
    layers: dict[str, LayerSource]
    """By the user's name for each layer."""
    samples: dict[str, pd.DataFrame]
    """As `match_samples` gives them."""
    clinical: Clinical | None = None


def main(
    model: Path,
    layers: list[tuple[str, str]] | None,
    probe_maps: list[tuple[str, str]],
    scales: list[tuple[str, str]],
    configfile: Path | None,
    cohort: str | None,
    out: Path,
    days: list[float],
    standardise: bool,
) -> None:
    config = read_config(configfile, cohort) if configfile else None
    if config and len(config.selected) > 1:
        raise UserError(f"{configfile} has several cohorts ({examples(config.selected)}). Choose one with --cohort.")
    if config and config.cohorts[config.selected[0]].studies:
        raise UserError(f"{configfile}: describe one study as the cohort, or list them under `validation` in training.")
    inputs = [path for _, path in [*(layers or []), *probe_maps]]
    inputs += cohort_files(config, config.selected[0]).values() if config else []
    _require_free_outputs(out, config is not None, [file for path in inputs for file in files_of(path)])

    saved = Model.load(model)
    given = _from_config(config) if config else _from_options(saved, layers or [], probe_maps)
    sources = _with_options(given.layers, probe_maps, scales)
    covariates = (
        saved.risk.align_covariates(given.clinical.covariates_with_substages) if saved.risk and given.clinical else None
    )
    batches = NewBatches.from_clinical(given.clinical) if given.clinical else None
    with TemporaryDirectory() as scratch, _print_warnings():
        new = {name: _as_given(source, given.samples[name], Path(scratch, name)) for name, source in sources.items()}
        prediction = saved.predict(new, covariates, days, standardise, batches)
    skipped = pd.concat(given.samples.values()).query("skipped != ''")
    _write_calls(prediction, skipped.groupby("patient")["skipped"].first(), out)
    if config and given.clinical and saved.risk:
        _validate(config, prediction, given.clinical, saved.risk, covariates, days, out)


@contextmanager
def _print_warnings() -> Iterator[None]:
    """Show the library's warnings among the command's other lines."""
    logger, handler = logging.getLogger("omistrat"), logging.StreamHandler(sys.stdout)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def _require_free_outputs(out: Path, with_validation: bool, inputs: list[Path]) -> None:
    if out.suffix == ".html" or out.name.endswith(".validation.tsv") or out.is_dir():
        raise UserError(f"--out {out} is a folder, or a name that the validation report needs. Name a new .tsv file.")
    for suffix, beginning in list(BEGINNINGS.items())[: None if with_validation else 1]:
        path = out.with_suffix(suffix) if suffix else out
        if path.is_file() and path.stat().st_size:
            with path.open("rb") as file:
                start = file.read(1000)
            earlier_result = start.startswith(beginning.encode()) and (b"omistrat" in start or "html" not in suffix)
            if not earlier_result or any(other.exists() and other.samefile(path) for other in inputs):
                raise UserError(f"--out {out} would overwrite {path}, which is not an earlier result. Name a new file.")


def _from_options(model: Model, layers: list[tuple[str, str]], probe_maps: list[tuple[str, str]]) -> NewFiles:
    if len(dict(layers)) < len(layers):
        raise UserError("A layer is given twice. Join the two files, or predict for each in turn.")
    sources, samples = {}, {}
    for name, path in layers:
        require_layer(name, model.layers)
        files = {f"matrix:{name}": path} | {f"probe_map:{layer}": file for layer, file in probe_maps}
        kind = model.layers[name].kind
        files |= files_beside(name, path) if holds_mutations(kind) else {}
        sources[name] = open_layer(files, name, LayerReading(kind=kind))
        expected = pd.Index(model.inputs[name].features + model.inputs[name].genes)
        samples[name] = match_samples(sources[name].file, None, features=expected)
    return NewFiles(sources, samples)


def _from_config(config: Config) -> NewFiles:
    sources = CohortSources.of(config, config.selected[0])
    reading, samples = match_files(sources)
    for table in samples.values():
        table["skipped"] = table["patient"].map(reading.left_out).astype(str).fillna(table["skipped"])
    return NewFiles(dict(sources.layers), samples, reading.clinical)


def _with_options(
    sources: dict[str, LayerSource], probe_maps: list[tuple[str, str]], scales: list[tuple[str, str]]
) -> dict[str, LayerSource]:
    sources = dict(sources)
    for name, _ in [*probe_maps, *scales]:
        if name not in sources:
            raise UserError(f"An option names the layer '{name}', which is not given. {nearest(name, sources)}")
    for name, path in probe_maps:
        sources[name] = replace(sources[name], probe_map=Path(path))
    for name, scale in scales:
        sources[name] = replace(sources[name], reading=sources[name].reading.model_copy(update={"scale": scale}))
    return sources


def _as_given(source: LayerSource, samples: pd.DataFrame, scratch: Path) -> GivenLayer:
    """The model converts the values, as it did in training."""
    used = samples[samples["skipped"] == ""]
    if used.empty:
        raise UserError(
            f"{source.file.path}: none of its samples can be used: {examples(samples['skipped'].unique())}."
        )
    scratch.mkdir()
    matrix, intake = store_values(source, used, pd.Index(used["patient"].unique()), path=scratch / "given.arrow")
    for remark in intake.remarks:
        print(f"{source.file.path}: {remark}")
    features = matrix.features[source.counted(matrix.features)].unique()
    genes = describe_features(features, source.probe_map, in_file=source.annotation(used))["gene"]
    return GivenLayer(
        str(source.file.path), source.reading.kind, source.scale, matrix, genes, scratch / "converted.arrow"
    )


def _write_calls(prediction: Prediction, skipped: pd.Series, out: Path) -> None:
    """A patient without a usable sample gets a row too, with the reason."""
    calls = prediction.calls.reindex(prediction.calls.index.union(skipped.index).sort_values().rename("patient"))
    out.parent.mkdir(parents=True, exist_ok=True)
    write_tsv(calls.assign(note=calls["note"].combine_first(skipped)).reset_index(), out)
    for name, how in prediction.readings.items():
        print(f"{name}: {how}")
    for row in prediction.overlap.to_dict("records"):
        print("{layer}: {found} of the {needed} features for {use}".format(**row))
    notes = prediction.calls["note"].str.split("; ").explode().loc[lambda note: note != ""]
    for note, count in notes.value_counts().head(10).items():
        print(f"{count} patients: {note}")
    if prediction.is_standardised and calls["risk"].count():
        print("Z-scoring erases the case mix: risk groups and survival probabilities assume that of training.")
    print(
        f"Wrote {len(calls)} patients to {out}: {calls['subtype'].count()} with a subtype, "
        f"{calls['risk'].count()} with a panel risk."
    )


def _validate(
    config: Config,
    prediction: Prediction,
    clinical: Clinical,
    model: RiskPredictor,
    covariates: pd.DataFrame | None,
    days: list[float],
    out: Path,
) -> None:
    # Plotting is slow to import, and most calls have no outcomes.
    from omistrat.model.validation import score_calls, subtype_curves
    from omistrat.report.validation import write_validation_report

    name, page = config.selected[0], out.with_suffix(".validation.html")
    cohort = config.cohorts[name]
    result = score_calls(
        prediction.calls, clinical, model, covariates, cohort.panels.horizons or days, prediction.is_standardised
    )
    write_tsv(result.performance, out.with_suffix(".validation.tsv"))
    columns = config.source(name, None).clinical
    write_validation_report(name, result, subtype_curves(prediction.calls, clinical), prediction, columns, page)
    print(result.performance[["model", "c_index", "ci_low", "ci_high"]].to_string(index=False, float_format="%.3f"))
    print("A model keeps no profiles of its patients, so it cannot check whether any of these tumours trained it.")
    print(f"Validation report: {page}")
