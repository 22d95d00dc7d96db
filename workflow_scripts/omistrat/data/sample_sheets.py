"""The table that says which patient each sample is from, and whether it is a primary tumour."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from omistrat.data import tissues
from omistrat.data.identifiers import parse_id
from omistrat.errors import UserError, in_file
from omistrat.formats.clinical_tables import MAX_LINES
from omistrat.formats.headers import find_column, is_patient_header, squeezed
from omistrat.formats.text import read_cells

MOST_TISSUES = 12  # a column with more values describes something else
_SAMPLE_TITLES = ("sample", "sampleid", "samplename", "sampleidentifier", "filename", "file")
_GDC_NAMES = ("File Name", "File ID", "Sample ID")  # a sample may go by any of them


def is_gdc_sheet(header: Sequence[str]) -> bool:
    return {*_GDC_NAMES, "Case ID"} <= set(header)


def read_sample_sheet(path: Path) -> pd.DataFrame:
    """By sample: `patient`, `batch`, `barcode`, and the `tissue` of what is no primary tumour, or else ""."""
    table = read_cells(path, MAX_LINES)
    with in_file(path):
        if is_gdc_sheet(list(table.columns)):
            return _from_gdc(table)
        positions = _sample_and_patient(list(table.columns))
        samples, patients = (table.iloc[:, position] for position in positions)
        for cells in (samples, patients):
            if (cells == "").any():
                raise UserError(f"line {(cells == '').idxmax()}: the {cells.name} is empty. Fill it in.")
        sheet = pd.DataFrame({"sample": samples, "patient": [parse_id(name)[0] for name in patients]})
        batches = [cells for name, cells in table.items() if squeezed(name) == "batch"]
        sheet["batch"] = batches[0].where(batches[0] != "", None) if batches else None
        others = [table.iloc[:, position] for position in range(table.shape[1]) if position not in positions]
        is_cbioportal = (samples.name, patients.name) == ("SAMPLE_ID", "PATIENT_ID")
        sheet["tissue"] = _other_tissues(others, table.index, tumours_unless_said=is_cbioportal)
        sheet = sheet.assign(barcode=samples).drop_duplicates()
        if len(twice := sheet[sheet["sample"].duplicated()]):
            raise UserError(f"line {twice.index[0]}: sample '{twice['sample'].iloc[0]}' has conflicting rows.")
    return sheet.set_index("sample")


def _sample_and_patient(header: list[str]) -> tuple[int, int]:
    titles = list(map(squeezed, header))
    samples = [titles.index(title) for title in _SAMPLE_TITLES if title in titles]
    patients = [] if "patient" in titles else [at for at, name in enumerate(header) if is_patient_header(name)]
    return (
        samples[0] if samples and "sample" not in titles else find_column(header, "sample"),
        patients[0] if patients else find_column(header, "patient"),
    )


def _from_gdc(table: pd.DataFrame) -> pd.DataFrame:
    """A file that compares a tumour with its normal lists both in each cell."""

    def of_tumour(cell: str) -> str:
        parts = cell.split(", ")
        normal = (tissues.classify(part) == tissues.NORMAL or (parse_id(part)[1] or "0") >= "1" for part in parts)
        kept = (part for part, is_normal in zip(parts, normal, strict=True) if not is_normal)
        return next((part for part in kept if part != "Not Applicable"), parts[0])

    table = table.map(of_tumour)
    sheet = pd.DataFrame({"patient": table["Case ID"], "batch": None, "barcode": table["Sample ID"]})
    sheet["tissue"] = _other_tissues([cells for _, cells in table.items()], table.index, tumours_unless_said=True)
    by_any_name = pd.concat(sheet.set_axis(table[name].rename("sample")) for name in _GDC_NAMES)
    return by_any_name[~by_any_name.index.duplicated()]


def _other_tissues(columns: list[pd.Series], lines: pd.Index, tumours_unless_said: bool) -> pd.Series:
    """A column counts if its header says that it holds tissues, or if it parts tumours from other samples.

    A portal's samples are tumours unless a column of tissues says otherwise.
    """
    found, judged, first_column = pd.Series("", lines), pd.Series(tumours_unless_said, lines), None
    for cells in columns:
        titled = tissues.is_tissue_header(str(cells.name))
        if not titled and (tumours_unless_said or cells.nunique() > MOST_TISSUES):
            continue
        classes = tissues.classify_column(cells)
        filled = set(classes[cells != ""])
        if titled or filled >= {tissues.TUMOUR, tissues.NORMAL} or filled == {tissues.TUMOUR, tissues.OTHER}:
            found = found.mask((classes == tissues.NORMAL) | ((found == "") & (classes == tissues.OTHER)), cells)
            judged |= classes != tissues.UNCLEAR
            first_column = cells if first_column is None else first_column
    if first_column is not None and not judged.all():
        line = judged.idxmin()
        raise UserError(
            f"line {line}, column '{first_column.name}': cannot tell whether the tissue {first_column[line][:60]!r} "
            "is a primary tumour. Write 'tumour', 'normal', 'metastasis' or 'recurrence'."
        )
    return found
