"""The lines in which `omistrat check` shows how files were read."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd
from pandas.api.types import is_numeric_dtype

from omistrat.config.files import ClinicalColumns
from omistrat.data.accounting import dropped_in_reading, remarks_on_values
from omistrat.data.follow_up import DAYS
from omistrat.data.matching import MatchedCohort
from omistrat.data.pooling import Pooled
from omistrat.data.prediction.inputs import MIN_OVERLAP
from omistrat.errors import counted, examples, shortened
from omistrat.formats.headers import is_unnamed
from omistrat.formats.matrices import MatrixFile
from omistrat.survival.curves import estimate_follow_up_quartiles

LISTED_LEVELS, LISTED_REASONS, LISTED_PAIRS = 8, 12, 200


def of_clinical_table(columns: ClinicalColumns, matched: MatchedCohort) -> Iterator[str]:
    reading, clinical = matched.reading, matched.clinical
    yield f"  clinical table: {reading.files}"
    yield f"    ID column: {reading.id_column}"
    yield from _of_outcome(columns, matched) if columns.event else ["    no follow-up"]
    for name, values in clinical.covariates.items():
        levels = _type_and_levels(values, reading.ranks[name])
        yield f"    covariate '{name}': {levels}; {values.isna().sum()} missing"
        if name in clinical.substages:
            counts = clinical.substages[name].value_counts().sort_index()
            yield f"      substages: {', '.join(f'{label} ({count})' for label, count in counts.items())}"
    if columns.group is not None:
        yield f"    group '{columns.group}': {len(set(clinical.group_codes))} groups of {len(clinical.patients)} rows"
    for name, values in clinical.all_batches.items():
        use = "corrected where it shows" if name in clinical.correct_for else "only checked"
        use = "taken for the training batches of these names" if name in clinical.training_batches else use
        yield f"    batch '{name}': {values.nunique()} batches; {values.isna().sum()} missing; {use}"


def _of_outcome(columns: ClinicalColumns, matched: MatchedCohort) -> Iterator[str]:
    reading, clinical = matched.reading, matched.clinical
    meanings = [[value for value, means in reading.event_values.items() if means == side] for side in (True, False)]
    unknown = clinical.outcome["event"].isna().sum()
    yield (
        f"    event: '{columns.event}', where {examples(meanings[0]) or 'nothing'} is the event and "
        f"{examples(meanings[1]) or 'nothing'} is censored; {clinical.events} events, {unknown} unknown"
    )
    first, *contacts = (
        f"'{name}' in {unit.name} ({unit.why})" for name, unit in zip(columns.times, reading.units, strict=True)
    )
    yield f"    time: {first}" + (f" for events, else {' or '.join(contacts)}" if contacts else "")
    if len(days := clinical.outcome["time"][clinical.followed]):
        unit = "years" if reading.units[0].name == "days" else reading.units[0].name
        median_days = estimate_follow_up_quartiles(clinical.y(clinical.followed))[1]
        median = (
            "not reached" if pd.isna(median_days) else f"{median_days:.0f} days ({median_days / DAYS[unit]:.3g} {unit})"
        )
        yield f"    median follow-up: {median}, by reverse Kaplan-Meier; longest {days.max():.0f} days"


def _type_and_levels(values: pd.Series, ranks: dict[float, list[str]]) -> str:
    counts = values.value_counts().sort_index()
    if ranks:
        levels = (f"{rank:g} = {examples(ranks[rank], 3)} ({count})" for rank, count in counts.items())
        return f"ordinal, {'; '.join(levels)}"
    if is_numeric_dtype(values) and len(counts) > LISTED_LEVELS:
        return f"numeric, from {values.min():g} to {values.max():g}, median {values.median():g}"
    names = [repr(shortened(level, 30)) if isinstance(level, str) else f"{level:g}" for level in counts.index]
    levels = (f"{name} ({count})" for name, count in zip(names, counts, strict=True))
    return f"{'numeric' if is_numeric_dtype(values) else 'categorical'}, {', '.join(levels)}"


def of_layer(
    name: str,
    file: MatrixFile,
    samples: pd.DataFrame,
    read: Mapping[str, Any],
    features: pd.DataFrame,
    probe_map: object,
) -> Iterator[str]:
    of_samples, of_features = ("rows", "columns") if samples["in_rows"].any() else ("columns", "rows")
    columns = file.naming.columns if file.naming.joined else file.naming.columns[:1]
    titles = (f"number {column + 1}" if is_unnamed(file.header[column]) else file.header[column] for column in columns)
    yield f"  layer {name}: {file.path}"
    yield f"    format: {file.format}"
    yield f"    orientation: samples in {of_samples}, features in {of_features}"
    yield f"    ID column: {shortened(', '.join(titles))}"
    yield f"    scale: {read['scale']} ({read['why']}): {read['note']}"
    yield f"    features: {len(features):,}, the first being {examples(read['first_features'], 5)}"
    genes = features["gene"][features["gene"] != ""]
    if probe_map or (genes != genes.index).any():
        origin = probe_map or "the file"
        yield f"    genes from {origin}: {len(genes):,} features have one, the first being {examples(genes, 5)}"
    dropped = dropped_in_reading(read) | features["listed_out"].value_counts().drop("", errors="ignore").to_dict()
    for why, count in dropped.items():
        yield f"    not used: {count:,} {why}"
    for remark in remarks_on_values(read):
        yield f"    note: {remark}"
    for why, skipped in samples[samples["skipped"] != ""].groupby("skipped")["sample"]:
        yield f"    samples skipped: {len(skipped)}, {shortened(why, 80)} ({examples(skipped, 3)})"


def of_pooling(pooled: Pooled) -> Iterator[str]:
    clinical = pooled.clinical
    yield f" pooled: {len(clinical.patients)} patients, {clinical.events} events"
    for name, layer in pooled.layers.items():
        in_all = layer.features.to_frame().filter(regex=":missing$").notna().all(axis=1).sum()
        counts = f"{layer.matrix.feature_count:,} features, {in_all:,} in every study"
        yield f"  layer {name}: {counts}; {layer.summary['note']}"
    for (study, other), pairs in pooled.copies.pairs.groupby(["study", "same_as_study"]):
        yield f"  left out of {study}: {len(pairs)}, the same tumours as in {other} ({examples(pairs['patient'], 3)})"
    for pair in pooled.copies.contradicted[:LISTED_PAIRS].itertuples():
        yield (
            f"  both kept: {pair.patient!r} of {pair.study} resembles {pair.same_as_patient!r} of {pair.same_as_study} "
            f"(r = {pair.correlation:.2f}), but they differ in {pair.contradiction}"
        )
    if pooled.copies.unchecked:
        yield f"  too few shared features to seek copies of tumours in {examples(pooled.copies.unchecked)}"


def describe_duplicate_samples(pairs: pd.DataFrame) -> Iterator[str]:
    """Yield the lines for the `pairs` of `find_duplicate_samples`."""
    if len(pairs):
        yield f"  duplicate or near-duplicate samples: {counted(len(pairs), 'pair')}, each kept in one fold"
    for pair in pairs[:LISTED_PAIRS].itertuples():
        evidence = f"{pair.layer} {pair.evidence}".strip()
        yield f"    {pair.same_as_patient!r} and {pair.patient!r}: {evidence}, r = {pair.correlation:.2f}"
    if len(pairs) > LISTED_PAIRS:
        yield f"    and {len(pairs) - LISTED_PAIRS} more; a run lists all in panels/duplicate_samples.tsv"


def of_coverage(study: str, counts: Mapping[str, tuple[int, int]]) -> Iterator[str]:
    for layer, (found, listed) in counts.items():
        advice = "; with under half, set `match_validation_features: true`" if found < MIN_OVERLAP * listed else ""
        yield f"  {study} measures {found:,} of the {listed:,} features of layer {layer}{advice}"


def of_patients(accounts: pd.DataFrame) -> Iterator[str]:
    noted = accounts[accounts["reason"] != ""]
    wholly, in_part = (~accounts["included"]).sum(), noted["included"].sum()
    yield f"  left out: {wholly} of {len(accounts)} patients wholly, {in_part} in part"
    groups = sorted(noted.groupby("reason")["patient"], key=lambda group: -len(group[1]))
    for reason, patients in groups[:LISTED_REASONS]:
        yield f"    {len(patients)}: {shortened(reason, 160)} ({examples(patients, 3)})"
    if rest := groups[LISTED_REASONS:]:
        count = sum(len(patients) for _, patients in rest)
        yield f"    {count}: {len(rest)} other reasons; a run lists all in data/patients.tsv"
