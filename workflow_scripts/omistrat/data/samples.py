"""Which patient each sample belongs to, and which sample stands for each patient."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain, islice

import pandas as pd

from omistrat.catalog.xena import PRIMARY_TUMOURS
from omistrat.data import tissues
from omistrat.data.identifiers import parse_id, spellings
from omistrat.errors import UserError, examples
from omistrat.formats.headers import is_unnamed
from omistrat.formats.matrices import MatrixFile

MAX_SAMPLES = 50_000
GLANCE = 30  # rows read to see whether they are patients


def possible_samples(file: MatrixFile) -> list[str]:
    """Names from both sides of a matrix, before it is known which side holds the samples."""
    rows = [] if file.naming.numbered else file.row_names(GLANCE)
    return [*islice(file.columns.values(), MAX_SAMPLES), *chain(*file.aliases().values()), *rows]


def match_samples(
    file: MatrixFile,
    known: pd.Index | None,
    sheet: pd.DataFrame | None = None,
    sample_types: Sequence[str] = PRIMARY_TUMOURS,
    features: pd.Index | None = None,
    take_first: bool = False,
) -> pd.DataFrame:
    """One row for each sample in a matrix file, sorted by patient. `skipped` says why a sample is not used.

    Samples are looked for among the columns, then among the rows, by matching the `known` patients. Without those,
    they are in the rows if the columns are named after `features`. `take_first` chooses among a patient's tumours.
    """
    identify = _Identifier(known, sheet, sample_types, file.aliases())
    if known is None:
        in_rows = file.rows_are_samples or (features is not None and features.isin(file.columns.values()).sum() > 1)
    else:
        # Numbered patients can match some numbered genes by accident, so the side with the larger share wins.
        share = identify.share_known(list(islice(file.columns.values(), MAX_SAMPLES)))
        in_rows = share == 0 or (not file.naming.numbered and identify.share_known(file.row_names(GLANCE)) > share)
    names = dict(enumerate(file.row_names(MAX_SAMPLES + 1))) if in_rows else file.columns
    if not file.columns:
        raise UserError(
            f"{file.path}: no column of numbers found among {examples(file.header)}. "
            "The first column names the features, the others are samples."
        )
    if known is not None and in_rows and not identify.share_known(names.values()):
        others = f"the clinical table has {examples(known)}"
        others += "" if sheet is None else f", and the sample sheet {examples(sheet.index)}"
        raise UserError(
            f"{file.path}: no sample matches a patient. Its columns are {examples(file.columns.values())} and its "
            f"rows {examples(names.values())}; {others}. "
            "Use the same IDs, or join them with the layer's `samples` sheet."
        )
    if len(names) > MAX_SAMPLES:
        raise UserError(f"{file.path}: more than the limit of {MAX_SAMPLES:,} samples.")
    _require_named_samples(file, names, in_rows, identify)
    samples = pd.DataFrame(
        [
            {"position": position, "sample": name, "in_rows": in_rows} | identify(name)
            for position, name in names.items()
        ]
    )
    return _one_for_each_patient(file, samples, known, take_first)


def _require_named_samples(file: MatrixFile, names: dict[int, str], in_rows: bool, identify: _Identifier) -> None:
    if in_rows and file.naming.numbered:
        raise UserError(
            f"{file.path}: the rows are named only by an unnamed column of row numbers ({examples(names.values())}). "
            "Add the patients' IDs. If these numbers are the IDs, head the column `patient` or give the layer `id: 1`."
        )
    if blank := [position for position, name in names.items() if not name or (name != "X" and is_unnamed(name))]:
        place = f"{'row' if in_rows else 'column'} {blank[0] + 1}"
        raise UserError(f"{file.path}: the sample in {place} has values but no name. Name it or delete it.")
    lost = [] if in_rows else [place for place, name in file.text_columns.items() if identify.share_known([name])]
    if lost and lost[0] in file.naming.columns[:1]:
        raise UserError(
            f"{file.path}: the column that should name the features is headed '{file.header[lost[0]]}', as a sample. "
            "Add a column of feature names, or shift the header to the right."
        )
    if lost:
        raise UserError(
            f"{file.path}, column '{file.header[lost[0]]}': most of this sample's first values are not numbers. "
            "Correct them, or write NA where they are missing."
        )


def _one_for_each_patient(
    file: MatrixFile, samples: pd.DataFrame, known: pd.Index | None, take_first: bool
) -> pd.DataFrame:
    """TCGA's barcodes choose by sample type and then by their order. Nothing else says which sample to take."""
    samples["key"] = samples["barcode"].str.upper().str.replace(r"[._]", "-", regex=True)
    samples = samples.sort_values(["patient", "preference", "key", "sample"], ignore_index=True)
    usable = samples["skipped"] == ""
    chosen = samples["sample"].where(usable).groupby(samples["patient"]).transform("first")
    spare = usable & (samples["sample"] != chosen)
    for patient in samples["patient"][spare].unique():
        rivals = samples[usable & (samples["patient"] == patient)]
        names, is_tcga = rivals["sample"].unique(), all(parse_id(barcode)[1] for barcode in rivals["barcode"])
        if (known is None or patient in known) and not (is_tcga or take_first):
            raise UserError(
                f"{file.path}: patient '{patient}' has {len(names)} samples ({examples(names)}), and nothing says "
                "which is the tumour to use. In the layer's `samples` sheet, keep one row for each patient, or add a "
                "`tissue` column that marks the others as 'normal', 'metastasis' or 'recurrence'. If all are "
                "tumours and any will do, set the cohort's `several_samples: first`."
            )
    samples.loc[spare, "skipped"] = "another sample of the patient is used"
    return samples.drop(columns=["key", "preference", "barcode"])


class _Identifier:
    def __init__(
        self,
        known: pd.Index | None,
        sheet: pd.DataFrame | None,
        sample_types: Sequence[str],
        aliases: Mapping[str, list[str]],
    ) -> None:
        self._patients = {} if known is None else spellings(known)
        self._sheet = None if sheet is None else sheet.to_dict("index")
        self._sheet_names = {} if sheet is None else _sheet_spellings(sheet.index)
        self._sample_types, self._aliases = list(sample_types), aliases

    def share_known(self, names: Collection[str]) -> float:
        return sum(self(name)["patient"] in self._patients for name in names) / max(len(names), 1)

    def _as_listed(self, name: str) -> str:
        """The first of a sample's names that the sheet has, or else the clinical table."""
        aliases = self._aliases.get(name) or [name]
        for alias in (name, *aliases):
            if self._sheet is None and parse_id(alias)[0] in self._patients:
                return alias
            if listed := self._sheet_names.get(alias) or self._sheet_names.get(_tcga_sample(alias)):
                return listed
        return aliases[0]

    def __call__(self, name: str) -> dict[str, object]:
        barcode, batch, skipped = self._as_listed(name), None, ""
        patient, sample_type = parse_id(barcode)
        if self._sheet is not None:
            row = self._sheet.get(barcode)
            if row is None:
                skipped, patient, sample_type = "not in the sample sheet", barcode, None
            else:
                patient, batch, barcode = row["patient"], row["batch"], row["barcode"]
                sample_type = tissues.sample_type(row["tissue"]) if row["tissue"] else parse_id(barcode)[1]
                skipped = (
                    f"tissue is {row['tissue']!r}" if row["tissue"] and sample_type not in self._sample_types else ""
                )
        if sample_type is not None and sample_type not in self._sample_types:
            skipped = skipped or f"sample type {sample_type} is not a primary tumour"
        ranked_as = sample_type or PRIMARY_TUMOURS[0]
        return {
            "patient": self._patients.get(patient, patient),
            "preference": self._sample_types.index(ranked_as) if ranked_as in self._sample_types else 0,
            "barcode": barcode,
            "type": sample_type,
            "batch": batch,
            "skipped": skipped,
        }


def _tcga_sample(name: str) -> str:
    """Any barcode of a TCGA sample, cut to its patient and type."""
    patient, sample_type = parse_id(name)
    return f"{patient}-{sample_type}" if sample_type else name


def _sheet_spellings(names: pd.Index) -> dict[str, str]:
    """A sheet and a file may give one barcode at different lengths."""
    return {_tcga_sample(name): name for name in names.sort_values(ascending=False)} | spellings(names)
