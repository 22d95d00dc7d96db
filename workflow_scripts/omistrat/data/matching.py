"""Joining a cohort's layers to its clinical table, and accounting for everyone in either."""

from dataclasses import dataclass, replace

import pandas as pd

from omistrat.catalog.xena import SAMPLE_TYPES
from omistrat.config.files import ClinicalColumns
from omistrat.data.clinical import Clinical, ClinicalReading, interpret_clinical
from omistrat.data.clinical_file import WHERE
from omistrat.data.identifiers import PLATE, plate, source_site
from omistrat.data.quality import MIN_EVENTS, MIN_PATIENTS
from omistrat.data.sample_sheets import read_sample_sheet
from omistrat.data.samples import match_samples, possible_samples
from omistrat.data.sources import CohortSources
from omistrat.errors import UserError, examples

SAMPLE_SHEET = ["layer", "sample", "patient", "skipped", "position", "in_rows"]  # as stored
BATCH_ROLES = ("batch", "correct_for", "training_batches")


@dataclass(frozen=True)
class MatchedCohort:
    clinical: Clinical
    """The matched patients, sorted by ID."""
    samples: pd.DataFrame
    """Every sample of every layer."""
    patients: pd.DataFrame
    """Everyone seen: `matched`, `reason`, and the sample used in each layer."""
    reading: ClinicalReading

    def overview(self) -> str:
        used = self.samples[self.samples["skipped"] == ""].groupby("layer")["patient"].nunique()
        followed = self.clinical.followed
        return "\n".join(
            [
                *(f"  {layer}: {count} patients" for layer, count in used.items()),
                f"  matched: {len(followed)} of {len(self.patients)} patients",
                f"  with follow-up: {followed.sum()}, of whom {self.clinical.events} had the event",
                *self.advice_on_sample_types(),
            ]
        )

    def advice_on_sample_types(self) -> list[str]:
        """Where many patients gave no primary tumour."""
        used = self.samples["patient"][self.samples["skipped"] == ""].unique()
        lost = self.samples[~self.samples["patient"].isin(used)]
        for tissue in ("metastasis", "recurrence"):
            count = lost["patient"][lost["type"] == SAMPLE_TYPES[tissue]].nunique()
            if count > len(used) / 4:
                setting = f'sample_types: ["01", "{SAMPLE_TYPES[tissue]}"]'
                return [f"  {count} patients have only a {tissue}. To use those too, set the cohort's `{setting}`."]
        return []


def match_files(sources: CohortSources) -> tuple[ClinicalReading, dict[str, pd.DataFrame]]:
    """The clinical table, and each layer's samples as `match_samples` gives them."""
    sheets, matching = {name: read_sample_sheet(path) for name, path in sources.sheets.items()}, sources.matching
    names: list[str] = []
    derived = [f"{name}_batch" for name, sheet in sheets.items() if sheet["batch"].notna().any()]
    for name, layer in sources.layers.items():
        names += list(sheets[name]["patient"]) if name in sheets else possible_samples(layer.file)
    if any(source_site(name) for name in names[:: 1 + len(names) // 1000]):
        derived += ["source_site", *(f"{name}{PLATE}" for name in sources.layers)]
    in_table = {role: [name for name in getattr(matching.columns, role) if name not in derived] for role in BATCH_ROLES}
    columns = matching.columns.model_copy(update=in_table)
    reading = interpret_clinical(sources.clinical, columns, matching.sample_types, names)
    known, take_first = reading.clinical.patients.append(reading.left_out.index), matching.several_samples == "first"
    samples = {
        name: match_samples(layer.file, known, sheets.get(name), matching.sample_types, take_first=take_first)
        for name, layer in sources.layers.items()
    }
    clinical = _with_batches_of_samples(reading.clinical, samples, matching.columns)
    return replace(reading, clinical=clinical), samples


def _first_used(samples: pd.DataFrame) -> pd.DataFrame:
    return samples[samples["skipped"] == ""].groupby("patient").first()


def _with_batches_of_samples(
    clinical: Clinical, samples: dict[str, pd.DataFrame], columns: ClinicalColumns
) -> Clinical:
    """Those that sample sheets and TCGA's barcodes give."""
    used = {name: _first_used(table).reindex(clinical.patients) for name, table in samples.items()}
    in_sheets = {f"{name}_batch": table["batch"] for name, table in used.items() if table["batch"].notna().any()}
    in_barcodes = {"source_site": pd.Series(clinical.patients.map(source_site), clinical.patients)}
    in_barcodes |= {f"{name}{PLATE}": table["sample"].map(plate, na_action="ignore") for name, table in used.items()}
    in_barcodes = {name: cells for name, cells in in_barcodes.items() if cells.notna().any()}
    listed = {role: list(map(columns.get_model_name, getattr(columns, role))) for role in BATCH_ROLES}
    batch = clinical.batch.assign(**in_sheets)
    for role, names in listed.items():
        batch = batch.assign(**{name: in_barcodes[name] for name in names if name in in_barcodes})
        if absent := [name for name in names if name not in batch]:
            raise UserError(f"No sample's name gives {examples(absent)}. Take it out of `clinical.{role}`.")
    return replace(
        clinical,
        batch=batch,
        describe=clinical.describe.assign(**in_barcodes),
        correct_for=batch[listed["correct_for"]],
        training_batches=batch[listed["training_batches"]],
    )


def match_cohort(sources: CohortSources) -> MatchedCohort:
    """Reads names and the clinical table only, so it takes seconds at any size."""
    reading, matched_samples = match_files(sources)
    clinical, matching = reading.clinical, sources.matching
    by_layer = {name: table.assign(layer=name) for name, table in matched_samples.items()}
    samples = pd.concat(by_layer.values(), ignore_index=True)
    # A table of many cancers would list thousands of patients who were never meant.
    excluded = reading.left_out.index[~reading.left_out.str.endswith(WHERE)] if len(reading.left_out) else []
    everyone = clinical.patients.union(samples["patient"].unique()).union(excluded).sort_values().rename("patient")
    used = {name: _first_used(table) for name, table in by_layer.items()}
    chosen = pd.DataFrame({name: table["sample"] for name, table in used.items()}, index=everyone)

    enough = chosen.notna().sum(axis=1) >= matching.min_layers
    matched = enough & everyone.isin(clinical.patients)
    skipped = samples[samples["skipped"] != ""].groupby(["patient", "layer"])["skipped"].first().to_dict()
    followed = clinical.followed

    def reason(patient: str, absent: pd.Index) -> str:
        if patient in reading.left_out.index:
            return reading.left_out[patient]
        causes = [] if patient in followed.index else ["not in the clinical table"]
        if not enough[patient]:
            why = {layer: skipped.get((patient, layer)) for layer in absent}
            causes += [f"no {layer} sample" + (f" ({cause})" if cause else "") for layer, cause in why.items()]
        if not causes and not followed[patient]:
            time, event = clinical.outcome.loc[patient]
            gap = "no follow-up time" if pd.isna(time) else "no event status" if pd.isna(event) else None
            causes = [f"left out of survival analyses: {gap or 'follow-up time is zero or negative'}"]
        return "; ".join(causes)

    reasons = [
        reason(patient, chosen.columns[row]) for patient, row in zip(everyone, chosen.isna().to_numpy(), strict=True)
    ]
    patients = pd.DataFrame({"matched": matched, "reason": reasons}).join(chosen.add_suffix("_sample"))
    clinical = clinical.select(everyone[matched])
    cohort = MatchedCohort(clinical, samples, patients, reading)
    _require_patients(cohort, 1)
    if reading.people is not None and matching.columns.group is None:
        _require_one_row_each(reading.files, reading.people.reindex(clinical.patients).dropna())
    return cohort


def _require_one_row_each(path: str, people: pd.Series) -> None:
    """Two samples of one patient would count twice, and one could train the model that scores the other."""
    if len(repeated := people[people.duplicated()]):
        samples = people.index[people == repeated.iloc[0]]
        raise UserError(
            f"{path}: {examples(samples)} are samples of one patient ({examples(repeated[:1])} in column "
            f"'{people.name}'), and nothing says which is the tumour to use. Keep one row for each patient, "
            f"for instance with `clinical.where`; or keep all, in one fold, with `clinical.group: {people.name}`."
        )


def require_enough(cohort: MatchedCohort, needs_events: bool) -> None:
    """For a cohort that is to train models."""
    _require_patients(cohort, MIN_PATIENTS)
    if needs_events and cohort.clinical.events < MIN_EVENTS:
        raise UserError(
            f"Too few events for marker panels: {MIN_EVENTS} are needed.\n{cohort.overview()}\n"
            "Check `clinical.event` and `event_values`, choose another endpoint, "
            "or find subtypes alone with `panels: {enabled: false}`."
        )
    if needs_events:
        cohort.clinical.require_estimable_model()


def _require_patients(cohort: MatchedCohort, least: int) -> None:
    if len(cohort.clinical.patients) >= least:
        return
    is_used = cohort.samples["skipped"] == ""
    lines = [f"Too few patients match across the files: {least} or more are needed.", cohort.overview()]
    for layer, patients in cohort.samples[is_used].groupby("layer")["patient"]:
        lines.append(f"  {layer} has IDs like {examples(patients)}")
    lines.append(f"  the clinical table has IDs like {examples(cohort.reading.clinical.patients)}")
    for why, count in cohort.samples["skipped"][~is_used].value_counts().head(3).items():
        lines.append(f"  {count} samples skipped: {why}")
    lines.append(
        "Check the IDs and `sample_types`, drop the rarest layer, or keep those who lack it with `min_layers`."
    )
    raise UserError("\n".join(lines))


def samples_in_use(samples: pd.DataFrame, layer: str, patients: pd.Index) -> pd.DataFrame:
    """The rows of `MatchedCohort.samples` that stand for these patients in a layer."""
    return samples[(samples["layer"] == layer) & (samples["skipped"] == "") & samples["patient"].isin(patients)]
