"""Events, times and covariates as people type them: read rightly, or refused with the line that settles it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from made_up import IDS, N, follow_up
from omistrat.config.files import ClinicalColumns
from omistrat.data.clinical import interpret_clinical
from omistrat.errors import UserError

CLEAN = follow_up()
TIME, DEAD = CLEAN["OS.time"], CLEAN["OS"] == 1


def some(*values):
    return np.resize(np.array(values, object), N)


def with_cells(column, *cells):
    return [*cells, *column[len(cells) :]]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (("+", "-", "NA"), ["+", "-", None]),
        (("++", "+", "-", "None"), ["++", "+", "-", None]),
        (("None", "Microscopic", "Macroscopic", "unknown"), ["None", "Microscopic", "Macroscopic", None]),
        (("[40,50]", "(50,60]", "[Not Available]", "[Discrepancy]"), ["[40,50]", "(50,60]", None, None]),
        (("yes", "-"), ["yes", "-"]),
        (("1", "-"), ["1", "-"]),
        (("yes", "no", "-", "None"), ["yes", "no", None, None]),
        (("61", "-", "None", "47"), [61, np.nan, np.nan, 47]),
        (("Stage II", "-", "Stage IV"), [2, np.nan, 4]),
        (("White", "WHITE", "White", "White.", "Asian"), ["White"] * 4 + ["Asian"]),
        (("AA", "Aa", "aa"), ["AA", "Aa", "aa"]),
    ],
)
def test_a_finding_is_not_taken_for_a_missing_value(study, cells, expected):
    read = study.clinical(follow_up(x=some(*cells)), covariates=["x"]).covariates["x"]
    assert read[: len(cells)].tolist() == pytest.approx(expected, nan_ok=True)


def test_none_among_counts_stops(study):
    with pytest.raises(UserError, match="'None' could mean 0 or unknown"):
        study.clinical(follow_up(nodes=some("None", 1, 2, 5)), covariates=["nodes"])
    assert study.clinical(covariates=["nodes"], missing=["None"]).covariates["nodes"].count() == 90


@pytest.mark.parametrize(
    ("name", "dead", "alive"),
    [
        ("status", "0:Dead", "1:Alive"),
        ("survived", "dead", "alive"),
        ("DFS_STATUS", "1:Recurred/Progressed", "0:DiseaseFree"),
        ("DSS_STATUS", "1:DEAD WITH TUMOR", "0:ALIVE OR DEAD TUMOR FREE"),
        ("survival_status", 1, 0),
        ("disease_free_survival_event", "yes", "no"),
        ("OS", "1.000000E+00", "0E+00"),
    ],
)
def test_events_that_are_certain(study, name, dead, alive):
    table = CLEAN.drop(columns="OS").assign(**{name: np.where(DEAD, dead, alive)})
    assert_array_equal(study.clinical(table, event=name).outcome["event"], DEAD)


@pytest.mark.parametrize("name", ["survived", "Survivor", "overall_survival", "event_free", "relapse.free", "CNSR"])
def test_a_column_that_may_count_survivors_needs_event_values(study, name):
    with pytest.raises(UserError, match=r"may mean alive.*event_values"):
        study.clinical(CLEAN.assign(**{name: np.where(DEAD, "no", "yes")}), event=name)
    assert_array_equal(study.clinical(event=name, event_values=[False]).outcome["event"], DEAD)


@pytest.mark.parametrize(("dead", "alive"), [("1", ""), ("Dead", "-"), ("Distant", "None")])
def test_the_event_free_are_not_lost_as_unknown(study, dead, alive):
    with pytest.raises(UserError, match=r"could mean no event or unknown.*censored_values"):
        study.clinical(CLEAN.assign(OS=np.where(DEAD, dead, alive)), event_values=[dead])
    assert_array_equal(study.clinical(event_values=[dead], censored_values=[alive]).outcome["event"], DEAD)
    signs = CLEAN.assign(OS=np.where(DEAD, "+", "-"))
    assert_array_equal(study.clinical(signs, event_values=["+"]).outcome["event"], DEAD)


def test_an_event_that_another_column_contradicts_stops(study):
    with pytest.raises(UserError, match="marks those alive in column 'vital'"):
        study.clinical(CLEAN.assign(OS=1 - CLEAN["OS"], vital=np.where(DEAD, "Dead", "Alive")))


@pytest.mark.parametrize(
    ("dead", "alive", "odd"), [("Dead", "Alive", "lost"), (1, 0, 9), (2, 1, 3), ("Dead", "Alive", "Died")]
)
def test_a_code_beside_event_values_is_never_censored_unasked(study, dead, alive, odd):
    table = CLEAN.assign(OS=with_cells(np.where(DEAD, dead, alive), odd))
    with pytest.raises(UserError, match=f"(?i)nothing says what .*'{odd}'"):
        study.clinical(table, event_values=[dead])
    assert_array_equal(
        study.clinical(event_values=[dead], missing=[odd]).outcome["event"], with_cells(DEAD * 1, np.nan)
    )
    assert study.clinical(event_values=[dead], censored_values=[alive, odd]).outcome["event"].iloc[0] == 0


@pytest.mark.parametrize(
    ("name", "days"),
    [
        *(("OS_weeks", 7), ("os_mo", 30.4375), ("survival_yrs", 365.25), ("OS_5year_time", 1), ("osmonths", 30.4375)),
        *(
            ("Overall Survival (Months)", 30.4375),
            ("FollowUpYears", 365.25),
            ("os_5yr_months", 30.4375),
            ("t_m", 30.4375),
        ),
        *(
            ("days_to_event", 1),
            ("OSmo", 30.4375),
            ("OSyrs", 365.25),
            ("mortality_time", 1),
            ("M_time", 1),
            ("OS 10-year time", 1),
        ),
    ],
)
def test_the_unit_in_a_columns_name(study, name, days):
    assert_allclose(study.clinical(CLEAN.assign(**{name: TIME / days}), time=name).outcome["time"], TIME)


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("time", (TIME / 30.4).round(1), "unlikely to hold days.*time_unit"),
        ("OS_5year_time", TIME.clip(upper=1826) // 30, "unlikely to hold days"),
        ("OS_years", TIME, "are over 100 years.*time_unit"),
        ("days_or_months", TIME, "both days and months"),
    ],
)
def test_a_unit_that_the_values_contradict_stops(study, name, values, message):
    with pytest.raises(UserError, match=message):
        study.clinical(CLEAN.assign(**{name: values}), time=name)


@pytest.mark.parametrize(("separator", "mark"), [(";", "."), ("\t", "."), (",", ","), (";", "\xa0"), (";", "'")])
def test_marks_between_thousands(study, separator, mark):
    table = CLEAN.assign(**{"OS.time": [f"{days:,}".replace(",", mark) for days in TIME]})
    assert_array_equal(study.save("clinical.tsv", table, sep=separator).clinical().outcome["time"], TIME)


@pytest.mark.parametrize(("decimal", "digits"), [(".", "%.3f"), (",", "%.3f"), (".", None), (",", None)])
def test_three_decimals_in_a_semicolon_file(study, decimal, digits):
    years = (TIME / 365.25 + 1).round(3)
    study.save("clinical.tsv", CLEAN.assign(years=years), sep=";", decimal=decimal, float_format=digits)
    assert_allclose(study.clinical(time="years").outcome["time"], years * 365.25)


@pytest.mark.parametrize(
    ("column", "values", "code"),
    [
        *(("age", CLEAN["age"], code) for code in (999, -999, -9, -1, 650)),
        ("ecog", some(0, 1, 2), 9),
        ("stage", some(1, 2, 3, 4), 99),
        ("OS.time", TIME, 99999),
        ("OS.time", TIME // 30 + 1, 999),
    ],
)
def test_an_impossible_or_isolated_code_stops_until_it_is_listed(study, column, values, code):
    keys = {"covariates": [] if column == "OS.time" else [column]}
    with pytest.raises(UserError, match=rf"line 2, column '{column}': {code} looks like a code.*missing: \[{code}\]"):
        study.clinical(CLEAN.assign(**{column: with_cells(values, code)}), **keys)
    clinical = study.clinical(missing=[code], **keys)
    read = clinical.outcome["time"] if column == "OS.time" else clinical.covariates[column]
    assert_array_equal(read, np.array(with_cells(values, np.nan), float))


def test_a_code_among_other_values_is_real(study):
    table = CLEAN.assign(**{"OS.time": with_cells(TIME, 999), "age": with_cells(CLEAN["age"], 99, 999)})
    clinical = study.clinical(table, covariates=["age"], missing=[999])
    assert clinical.outcome["time"].iloc[0] == 999 and clinical.covariates["age"][:2].isna().tolist() == [False, True]
    assert np.isnan(study.clinical(missing={"OS.time": [999]}).outcome["time"].iloc[0])
    assert study.clinical(covariates=["age"], missing={"age": []}).covariates["age"].iloc[1] == 999


@pytest.mark.parametrize("contact_of_the_dead", [np.nan, TIME // 2, (TIME // 2).where(np.arange(N) % 2 == 0)])
def test_the_gdcs_two_time_columns(study, contact_of_the_dead):
    death, contact = "days_to_death", "days_to_last_follow_up"
    table = CLEAN.assign(**{death: TIME.where(DEAD), contact: TIME.mask(DEAD, contact_of_the_dead)})
    study.save("clinical.tsv", table.drop(columns="OS.time"), na_rep="'--")
    for time in (death, contact, [contact, death]):
        with pytest.raises(UserError, match=rf"`clinical.time: \[{death}, {contact}\]`"):
            study.clinical(time=time)
    assert_array_equal(study.clinical(time=[death, contact]).outcome["time"], TIME)


def test_times_for_the_dead_alone_stop_whatever_the_columns_name(study):
    with pytest.raises(UserError, match="patients without the event, so leaving them out would bias"):
        study.clinical(CLEAN.assign(**{"OS.time": TIME.where(DEAD)}))


def test_redacted_patients_and_normal_samples_are_left_out_with_the_reason(study):
    table = follow_up(
        Redaction=with_cells([""] * N, "Redacted", "No"), sample_type=with_cells(["tumor"] * N, "", "", "normal")
    )
    patients = study.save("clinical.tsv", table).match().patients
    assert patients["reason"][~patients["matched"]].to_dict() == {
        "P000": "redacted (column 'Redaction')",
        "P002": "not a tumour (column 'sample_type')",
    }


def test_a_table_of_samples_cannot_count_a_patient_twice(study):
    table = follow_up(patient_id=[*range(N - 1), 0], region=["core"] * (N - 1) + ["rim"])
    with pytest.raises(UserError, match="'P000', 'P119' are samples of one patient"):
        study.clinical(table)
    assert len(study.clinical(where={"region": "core"}).patients) == N - 1


def test_the_id_column_is_the_one_that_matches_the_samples(study):
    table = CLEAN.reset_index().assign(project="x", alias=IDS[::-1] + "b").iloc[:, ::-1]
    assert_array_equal(study.save("clinical.tsv", table, index=False).clinical().outcome["time"], TIME)
    study.save("clinical.tsv", table.assign(alias=IDS[::-1]).set_index("project"))
    with pytest.raises(UserError, match=r"'alias' and 'id' both match.*clinical.id"):
        study.clinical()
    assert_array_equal(study.clinical(id="id").outcome["time"], TIME)


def test_tcgas_redacted_patients_are_left_out(real_data):
    path = real_data / "xena/pancanatlas/download/Survival_SupplementalTable_S1_20171025_xena_sp.gz"
    table, reading = pd.read_csv(path, sep="\t"), interpret_clinical(path, ClinicalColumns(), ["01"])
    assert set(reading.left_out.index) == set(table["_PATIENT"][table["Redaction"].notna()])
    assert len(reading.left_out) >= 55 and not reading.clinical.patients.isin(reading.left_out.index).any()
