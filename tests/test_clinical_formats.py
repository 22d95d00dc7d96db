"""Each shape of clinical table gives what its plain twin gives."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from downloads import BARCODES, STAGES, cbioportal_table, gdc_clinical, geo_characteristics, series_matrix
from made_up import IDS, N, follow_up, log_values
from omistrat.errors import UserError

TABLE = follow_up()
DEAD = TABLE["OS"].to_numpy() == 1
STARTS = pd.Timestamp("2004-02-03") + pd.to_timedelta(np.arange(N) * 17, "D")
ENDS = STARTS + pd.to_timedelta(TABLE["OS.time"].to_numpy(), "D")
DATED = {"start": "diagnosed", "time": "last_seen"}


def assert_outcome(clinical, expected=TABLE):
    np.testing.assert_allclose(clinical.outcome, expected[["OS.time", "OS"]])


@pytest.fixture
def tcga(study):
    return study.save("x.tsv", log_values().set_axis(BARCODES + "-01A", axis=1))


def test_the_gdc_s_export(tcga):
    for name, table in zip(("clinical.tsv", "visits.tsv"), gdc_clinical(), strict=True):
        tcga.write(name, table)
    times = ["days_to_death", "days_to_last_follow_up", "days_to_follow_up"]
    keys = {"time": times, "event": "vital_status", "covariates": ["age_at_index", "ajcc_pathologic_stage"]}
    clinical = tcga.clinical(path=["clinical.tsv", "visits.tsv"], **keys)
    assert_outcome(clinical)
    assert clinical.covariates["ajcc_pathologic_stage"].tolist() == [1, 2, 3, 4] * (N // 4)


def test_biotabs_by_either_header_and_with_later_follow_up(tcga):
    def biotab(name, status, death, contact):
        rows = zip(range(N), BARCODES, status, death, contact, strict=True)
        names = ["bcr_patient_uuid", "bcr_patient_barcode", "vital_status"]
        headers = [
            [*names, "death_days_to", "last_contact_days_to"],
            [*names, "days_to_death", "days_to_last_followup"],
        ]
        tcga.write(name, *headers, ["CDE_ID:", *["CDE_ID:5"] * 4], *([f"u-{first}", *rest] for first, *rest in rows))

    time = TABLE["OS.time"].astype(str)
    biotab("patient.txt", ["Alive"] * N, ["[Not Applicable]"] * N, TABLE["OS.time"] // 2)
    biotab(
        "later.txt",
        np.where(DEAD, "Dead", "Alive"),
        time.where(DEAD, "[Not Applicable]"),
        time.mask(DEAD, "[Not Available]"),
    )
    keys = {
        "path": ["patient.txt", "later.txt"],
        "time": ["days_to_death", "last_contact_days_to"],
        "event": "vital_status",
    }
    assert_outcome(tcga.clinical(**keys))
    biotab("patient.txt", ["Alive"] * N, ["[Not Applicable]"] * N, TABLE["OS.time"] + 9)
    with pytest.raises(UserError, match=r"conflicting values in column 'vital_status' on lines \d+ of patient.txt"):
        tcga.clinical(**keys)


def test_the_cdr_workbook(tcga):
    table = TABLE.assign(
        bcr_patient_barcode=BARCODES, type=["A", "B", "C"] * 40, Redaction=["Redacted"] + [""] * (N - 1)
    )
    table.set_axis(range(1, N + 1)).assign(DSS="#N/A").iloc[:, [3, 4, 0, 1, 2, 5, 6]].to_excel(tcga.folder / "cdr.xlsx")
    assert_outcome(tcga.clinical(path="cdr.xlsx", where={"type": ["A", "B"]}), TABLE[np.arange(N) % 3 < 2][1:])
    with pytest.raises(UserError, match="no row has 'D'"):
        tcga.clinical(path="cdr.xlsx", where={"type": ["A", "D"]})


@pytest.mark.parametrize("corner", ["attrib_name", "Hybridization REF", "whatever"])
def test_patients_in_columns(tcga, corner):
    table = TABLE.set_axis(BARCODES.str.lower()).T.rename_axis(corner).astype(object)
    assert_outcome(tcga.clinical(table))
    table.iloc[0, 3] = "soon"
    with pytest.raises(UserError, match=r"column 5, row 'OS\.time'"):
        tcga.clinical(table)


def test_a_series_characteristics(study):
    study.write("gse.txt", *series_matrix(log_values(), geo_characteristics()))
    keys = {"path": "gse.txt", "time": "overall survival (days)", "event": "os event", "covariates": ["age"]}
    for layer in ("gse.txt", "x.tsv"):  # by accession, and by title
        clinical = study.match({"path": layer}, keys).clinical
        assert_outcome(clinical)
        np.testing.assert_array_equal(clinical.covariates["age"], TABLE["age"].where(np.arange(N) % 7 > 0))


def test_cbioportal_s_files_are_joined_through_the_samples(study):
    study.save("x.tsv", log_values().add_suffix("-T"))
    study.write("patients.txt", *cbioportal_table(TABLE.rename_axis("PATIENT_ID").reset_index()))
    samples = pd.DataFrame({"PATIENT_ID": IDS, "SAMPLE_ID": IDS + "-T", "SAMPLE_TYPE": "Primary", "STAGE": STAGES})
    study.write(
        "samples.txt",
        *cbioportal_table(pd.concat([samples, samples[:3].assign(SAMPLE_ID=IDS[:3] + "-M", SAMPLE_TYPE="Metastasis")])),
    )
    clinical = study.clinical(path=["patients.txt", "samples.txt"], covariates=["age", "STAGE"])
    assert_outcome(clinical)
    assert clinical.covariates.notna().all(axis=None)


@given(st.permutations(["OS.time", "OS", "age"]), st.integers(1, 2), st.integers(0, 99))
def test_any_split_of_the_columns_between_files_changes_nothing(study, columns, cut, seed):
    study.save("a.csv", TABLE[columns[:cut]].sample(frac=1, random_state=seed))
    study.save(
        "b.tsv", TABLE[columns[cut:]].assign(site="x").rename(str.lower).reset_index().iloc[:, ::-1], index=False
    )
    clinical = study.clinical(path=["a.csv", "b.tsv"], covariates=["age"])
    assert_outcome(clinical)
    assert clinical.covariates["age"].tolist() == TABLE["age"].tolist()


def test_files_that_disagree_or_share_no_ids_are_refused(study):
    study.save("b.tsv", TABLE[["age"]] + 1).save("c.tsv", TABLE[["age"]].rename(lambda name: f"other {name}"))
    with pytest.raises(UserError, match=r"lines 2 of clinical\.tsv, 2 of b\.tsv"):
        study.clinical(path=["clinical.tsv", "b.tsv"], covariates=["age"])
    with pytest.raises(UserError, match=r"c\.tsv: none of its columns"):
        study.clinical(path=["clinical.tsv", "c.tsv"])


def dated(form, starts=STARTS, ends=ENDS):
    return TABLE[["OS"]].assign(diagnosed=list(map(form, starts)), last_seen=list(map(form, ends)))


@pytest.mark.parametrize(
    "form",
    [
        *(
            f"{{:{form}}}".format
            for form in ("%Y-%m-%d", "%d/%m/%Y", "%-m/%-d/%y", "%d.%m.%Y %H:%M", "%d%b%Y", "%B %d, %Y", "%Y%m%d")
        ),
        lambda day: (day - pd.Timestamp("1899-12-30")).days,
        lambda day: (day.toordinal() - 577_735) * 86_400,
    ],
)
def test_dates(study, form):
    assert_outcome(study.clinical(dated(form), **DATED))


def test_the_order_of_day_and_month_is_never_guessed(study):
    starts, ends = pd.DatetimeIndex(["2001-03-04"] * N), pd.DatetimeIndex(["2002-05-06"] * N)
    table = dated("{:%m/%d/%Y}".format, starts, ends)
    with pytest.raises(UserError, match="date_order"):
        study.clinical(table, **DATED)
    assert set(study.clinical(table, **DATED, date_order="mdy").outcome["time"]) == {428}
    table.iloc[:2, 2] = ["13/01/2003", "01/13/2003"]
    with pytest.raises(UserError, match="has the month first, but"):
        study.clinical(table, **DATED)
    with pytest.raises(UserError, match=r"clinical\.start"):
        study.clinical(dated(str), time="last_seen")
    with pytest.raises(UserError, match="lies before"):
        study.clinical(dated(str), time="diagnosed", start="last_seen")


def test_redcap_s_visits_and_codes(study):
    ages = (
        TABLE["age"].astype(str).mask(np.arange(N) < 4, pd.Series(["NI", "NASK", "UNK", "Not asked (NASK)"] * 30, IDS))
    )
    baseline = pd.DataFrame(
        {"redcap_event_name": "baseline", "age": ages, "diagnosed": STARTS, "site": ["MSK", "UCL"] * 60}
    )
    early = pd.DataFrame({"redcap_event_name": "first", "last_seen": STARTS, "OS": 0}, IDS)
    last = pd.DataFrame({"redcap_event_name": "second", "last_seen": ENDS, "OS": TABLE["OS"]})
    clinical = study.clinical(pd.concat([baseline, last, early]), covariates=["age", "site"], **DATED)
    assert_outcome(clinical)
    assert clinical.covariates.isna().sum().tolist() == [4, 0]


def test_spss_blanks_and_ages_cut_for_privacy(study):
    table = TABLE.assign(age=["#NULL!", " ", "90+", *TABLE["age"][3:]])
    expected = pd.DataFrame({"age": [np.nan, np.nan, 90, *TABLE["age"][3:]]}, IDS.rename("patient"))
    assert_frame_equal(study.clinical(table, covariates=["age"]).covariates, expected)


def test_mostly_metastases_point_at_sample_types(study):
    sheet = pd.DataFrame({"sample": IDS, "patient": IDS, "tissue": ["Primary"] * 40 + ["Metastasis"] * 80})
    study.write("sheet.tsv", sheet)
    assert 'sample_types: ["01", "06"]' in study.match({"samples": "sheet.tsv"}).overview()
    study.cohort_keys = {"sample_types": ["primary", "metastasis"]}
    assert len(study.match({"samples": "sheet.tsv"}).clinical.patients) == N
