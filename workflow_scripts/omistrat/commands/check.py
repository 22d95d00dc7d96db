"""Reads each cohort's files as a run would, and says what it decided."""

from collections.abc import Generator, Iterator
from pathlib import Path

import pandas as pd

from omistrat.commands import decisions
from omistrat.config.loading import read_config
from omistrat.config.locations import files_with_studies
from omistrat.config.run import Config
from omistrat.data.accounting import patient_accounts
from omistrat.data.cohort import Cohort
from omistrat.data.covariate_alignment import require_alignable_covariates
from omistrat.data.duplicate_samples import link_duplicates
from omistrat.data.layer import Layer
from omistrat.data.layer_import import import_layer
from omistrat.data.matching import match_cohort, require_enough, samples_in_use
from omistrat.data.pooling import in_study, pool_studies, require_events, require_scalable
from omistrat.data.prediction.coverage import coverage_by_layer
from omistrat.data.quality import Quality, sample_problems
from omistrat.data.sources import CohortSources
from omistrat.data.storage import Storage
from omistrat.errors import UserError
from omistrat.formats.patterns import is_pattern
from omistrat.panels.signatures import read_signature
from omistrat.panels.splits import read_folds
from omistrat.workflow.ownership import require_safe_run

THREADS = 2


def main(configfile: Path, only: str | None) -> None:
    config, problems = read_config(configfile, only), []
    for name in config.selected:
        print(f"{name}:")
        try:
            require_safe_run(config, [name])
            for line in _check(config, name):
                print(line, flush=True)
        except UserError as error:
            problems.append(f"{name}: {error}")
    if problems:
        raise UserError("\n".join(problems))


def _check(config: Config, name: str) -> Iterator[str]:
    cohort, files = config.cohorts[name], files_with_studies(config, name)
    if absent := [path for path in files.values() if not (is_pattern(path) or Path(path).exists())]:
        action = "simulate" if cohort.simulate else "download"
        yield f"  the config is valid; the run will first {action} {len(absent)} files"
        return
    storage, studies = Storage.temporary(), {}
    if not cohort.studies:
        training = yield from _check_files(config, name, None, storage)
    for study in cohort.every_study:
        yield f" {'study' if study in cohort.studies else 'validation study'} {study}:"
        with in_study(study):
            studies[study] = yield from _check_files(config, name, study, storage)
    if cohort.studies:
        pooled = pool_studies({study: studies[study] for study in cohort.studies}, True, cohort.kinds, storage.file)
        if cohort.panels.enabled:
            require_events(pooled.clinical)
        training = Cohort.of({layer: Layer.of(read) for layer, read in pooled.layers.items()}, pooled.clinical, 1)
        yield from decisions.of_pooling(pooled)
    for study in cohort.validation:
        require_scalable(study, studies[study].clinical)
        with in_study(study):
            if cohort.panels.enabled:
                require_alignable_covariates(training.clinical, studies[study].clinical)
        yield from decisions.of_coverage(study, coverage_by_layer(training, study, studies[study]))
    for signature, path in cohort.panels.compare.items() if cohort.panels.enabled else ():
        yield f"  signature {signature}: {len(read_signature(Path(path).expanduser(), cohort.kinds))} features"


def _check_files(config: Config, name: str, study: str | None, storage: Storage) -> Generator[str, None, Cohort]:
    """Those of one of the cohort's studies, or else its own."""
    cohort, described = config.cohorts[name], config.source(name, study)
    sources = CohortSources.of(config, name, study=study)
    matched = match_cohort(sources)
    if study is None:
        require_enough(matched, cohort.panels.enabled)
    clinical, problems, layers = matched.clinical, {}, {}
    yield matched.overview()
    yield from decisions.of_clinical_table(described.clinical, matched)
    for layer, source in sources.layers.items():
        used = samples_in_use(matched.samples, layer, clinical.patients)
        read = import_layer(source, used, clinical.patients, clinical.guard(), storage.within(layer), THREADS)
        problems[layer] = sample_problems(read.matrix, cohort.filters.of(source.reading.kind))
        samples = matched.samples[matched.samples["layer"] == layer]
        features = read.features.read(["feature", "gene", "listed_out"]).to_pandas().set_index("feature")
        yield from decisions.of_layer(layer, source.file, samples, read.summary, features, source.probe_map)
        layers[layer] = Layer.of(read)
    loaded, scored = Cohort.of(layers, clinical, 1), clinical.followed if cohort.panels.enabled else None
    duplicates = loaded.find_duplicate_samples()
    yield from decisions.describe_duplicate_samples(duplicates)
    if cohort.folds and cohort.panels.enabled and study is None:
        scored = read_folds(Path(cohort.folds).expanduser(), link_duplicates(clinical, duplicates)).notna().any(axis=1)
    verdicts = pd.DataFrame(problems)
    if study is None:
        quality = Quality.assess(verdicts, cohort.least_layers, clinical)
    else:
        quality = Quality(verdicts, (verdicts == "").any(axis=1), clinical.correct_for, None)
    yield from decisions.of_patients(patient_accounts(matched.patients, clinical, quality, scored))
    return loaded
