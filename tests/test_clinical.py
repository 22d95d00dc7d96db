import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from omistrat.config.files import ClinicalColumns, LayerReading, Matching
from omistrat.data.covariates import CovariateEncoder
from omistrat.data.identifiers import parse_id
from omistrat.data.intake import LayerSource
from omistrat.data.matching import match_cohort, require_enough
from omistrat.data.sources import CohortSources
from omistrat.errors import UserError
from omistrat.formats.matrix_files import open_matrix
from support import read_clinical


def read(folder, event=("1", "0"), time=("10", "20"), ids=None, extra=None, **columns):
    table = {
        "id": ids or [f"p{i}" for i in range(len(event))],
        columns.get("time_name", "OS.time"): time,
        columns.get("event_name", "OS"): event,
    }
    pd.DataFrame(table | (extra or {})).to_csv(folder / "clinical.csv", index=False)
    names = {"time": columns.pop("time_name", "OS.time"), "event": columns.pop("event_name", "OS")}
    return read_clinical(folder / "clinical.csv", ClinicalColumns(**names, **columns))


@pytest.mark.parametrize(
    "words", [("1", "0"), ("1.0", "0.0"), ("TRUE", "FALSE"), ("Dead", "alive"), ("1:DECEASED", "0:LIVING")]
)
def test_unambiguous_event_codings(tmp_path, words):
    assert read(tmp_path, words).outcome["event"].tolist() == [1, 0]


@pytest.mark.parametrize(("name", "words"), [("OS", ("2", "1")), ("censored", ("0", "1")), ("is_alive", ("no", "yes"))])
def test_ambiguous_event_codings_need_a_mapping(tmp_path, name, words):
    with pytest.raises(UserError, match="event_values"):
        read(tmp_path, words, event_name=name)
    assert read(tmp_path, words, event_name=name, event_values=[words[0]]).outcome["event"].tolist() == [1, 0]


def test_time_units(tmp_path):
    assert_allclose(read(tmp_path, time=("1", "2"), time_unit="years").outcome["time"], [365.25, 730.5])
    assert_allclose(read(tmp_path, time=("12", "24"), time_name="OS_MONTHS").outcome["time"], [365.25, 730.5])


def test_duplicates_merge_when_they_agree_and_are_refused_when_not(tmp_path):
    assert read(tmp_path, ("1", "1.0", "0"), ("5", "", "7"), ["007", "007", "NA"]).outcome.T.to_dict("list") == {
        "007": [5, 1],
        "NA": [7, 0],
    }
    with pytest.raises(UserError, match=r"patient 'a' has conflicting values in column 'OS' on lines 2, 3"):
        read(tmp_path, ids=["a", "a"], time=("5", "5"))


def test_stages_and_grades_are_ordinal(tmp_path):
    stages = ["Stage IA1", "stage\xa0iib", "IIIC2", "Stage IV", "Stage X", "[Discrepancy]", "Stage 0"]
    grades = ["G1", "G2", "High Grade", "G4", "GX", "", "Low Grade"]
    clinical = read(tmp_path, ["1"] * 7, ["1"] * 7, extra={"s": stages, "g": grades}, covariates=["s", "g"])
    assert_array_equal(clinical.covariates.T, [[1, 2, 3, 4, np.nan, np.nan, 0], [1, 2, 3, 4, np.nan, np.nan, 1]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": ["ages"], "extra": {"age": [1, 2, 3]}}, "no column 'ages'. Did you mean 'age'"),
        ({"covariates": ["age"], "extra": {"age": [50, 60, "6o"]}}, "line 4, column 'age': '6o' is not a number"),
        ({"time": ["1", "2020-01-01", "3"]}, "line 3, column 'OS.time': '2020-01-01' is not a number"),
        ({"ids": ["a", "", "c"]}, "line 3: the column of IDs"),
    ],
)
def test_bad_tables_get_a_message_with_the_place(tmp_path, options, message):
    with pytest.raises(UserError, match=f"clinical.csv: {message}"):
        read(tmp_path, **{"event": ["1"] * 3, "time": ["1"] * 3} | options)


def test_a_level_seen_only_in_test_counts_as_the_average_patient():
    encoder = CovariateEncoder.fit(pd.DataFrame({"site": ["a", "a", "a", "b"], "age": [1.0, 3, 2, np.nan]}))
    design = encoder.transform(pd.DataFrame({"site": ["b", "new", None], "age": [3, np.nan, 2]}))
    assert_allclose(design, [[0.75, 1], [0, 0], [0, 0]])


@given(st.sampled_from(["", "-01", "-01A", "-01A-11R-A41B-07"]), st.sampled_from("-._"), st.booleans())
def test_every_barcode_style_names_the_same_patient(tail, separator, lower):
    barcode = f"TCGA-3C-AAAU{tail}".replace("-", separator)
    assert parse_id(barcode.lower() if lower else barcode) == ("TCGA-3C-AAAU", "01" if tail else None)


def match(folder, columns, sheet=None, times=None, events=1):
    patients = [f"TCGA-AA-{number:04d}" for number in range(40)]
    pd.DataFrame({"OS": events, "OS.time": times or [5] * 40}, patients).to_csv(folder / "clinical.csv")
    pd.DataFrame(1.0, ["g", "h"], columns).to_csv(folder / "rna.csv")
    if sheet is not None:
        sheet.to_csv(folder / "sheet.csv", index=False)
    matching = Matching(columns=ClinicalColumns(), sample_types=["01"], min_layers=1)
    layers = {"rna": LayerSource(open_matrix(folder / "rna.csv"), LayerReading(kind="expression"))}
    sheets = {} if sheet is None else {"rna": folder / "sheet.csv"}
    matched = match_cohort(CohortSources(layers, folder / "clinical.csv", sheets, matching))
    require_enough(matched, needs_events=True)
    return matched


def test_everyone_is_accounted_for(tmp_path):
    columns = [f"TCGA-AA-{number:04d}-01B" for number in range(38)] + [
        "TCGA-AA-0000-01A",
        "TCGA-AA-0038-11A",
        "TCGA-ZZ-0001-01A",
    ]
    patients = match(tmp_path, columns, times=[5, 0, -3, None] + [5] * 36).patients
    assert (len(patients), patients["matched"].sum(), patients["rna_sample"].iloc[0]) == (41, 38, "TCGA-AA-0000-01A")
    assert patients["reason"][patients["reason"] != ""].tolist() == [
        *["left out of survival analyses: follow-up time is zero or negative"] * 2,
        "left out of survival analyses: no follow-up time",
        "no rna sample (sample type 11 is not a primary tumour)",
        "no rna sample",
        "not in the clinical table",
    ]


def test_a_sample_sheet_joins_array_ids_to_patients(tmp_path):
    arrays = [f"2039_R{number}" for number in range(41)]
    patients = [f"TCGA-AA-{number:04d}" for number in [0, *range(40)]]
    sheet = pd.DataFrame(
        {"Sample": arrays, "Patient": patients, "Tissue": ["Adjacent normal"] + ["Tumour"] * 40, "Batch": "x"}
    )
    cohort = match(tmp_path, arrays, sheet)
    assert cohort.patients["rna_sample"].tolist() == arrays[1:]
    assert (cohort.clinical.batch["rna_batch"] == "x").all()


def test_too_few_patients_or_events_stop_the_run_with_examples(tmp_path):
    with pytest.raises(
        UserError, match=r"(?s)Too few patients.*rna has IDs like 'AA0001'.*table has IDs like 'TCGA-AA-0000'"
    ):
        match(tmp_path, ["TCGA-AA-0000", *(f"AA{number:04d}" for number in range(1, 40))])
    with pytest.raises(UserError, match="Too few events"):
        match(tmp_path, [f"TCGA-AA-{number:04d}" for number in range(40)], events=0)
