"""Each patient's follow-up time and event, from one row or from several visits."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from omistrat.config.files import ClinicalColumns
from omistrat.data import follow_up
from omistrat.data.clinical_sheet import ClinicalSheet
from omistrat.data.columns import Column
from omistrat.data.dates import read_dates
from omistrat.data.events import read_events
from omistrat.errors import UserError

MOST_BACKWARDS = 0.1  # the share of follow-ups that may end before they start, as slips


class Outcomes(NamedTuple):
    table: pd.DataFrame
    units: list[follow_up.Unit]
    event_values: dict[str, bool]


def read_outcomes(sheet: ClinicalSheet, settings: ClinicalColumns) -> Outcomes:
    if settings.event is None:
        patients = pd.Index(sheet.patients.unique(), name="patient").sort_values()
        return Outcomes(pd.DataFrame(np.nan, patients, ["time", "event"]), [], {})
    event_column, time_columns = sheet.column(settings.event), [sheet.column(name) for name in settings.times]
    events = read_events(event_column, settings.event_values, settings.censored_values, sheet.vital_statuses())
    if settings.start:
        times, units = _from_dates(sheet, sheet.column(settings.start), time_columns, settings.date_order)
    else:
        if len(time_columns) == 1:
            follow_up.require_no_better_column(time_columns[0], events, sheet.other_time_columns())
        read = [follow_up.in_days(column, settings.time_unit) for column in time_columns]
        times, units = [days for days, _ in read], [unit for _, unit in read]
    if sheet.rows_are_visits:
        table = _from_visits(sheet, times, events, settings)
    else:
        time, event = sheet.by_patient(times[0], settings.times[0]), sheet.by_patient(events, settings.event)
        table = pd.DataFrame({"time": time, "event": event})
    if len(time_columns) == 1:
        follow_up.require_time_for_both_groups(settings.times[0], table)
    meanings = (events == 1).groupby(event_column.text.where(events.notna())).first()
    return Outcomes(table, units, meanings.to_dict())


def _from_dates(
    sheet: ClinicalSheet, start: Column, ends: list[Column], order: str | None
) -> tuple[list[pd.Series], list[follow_up.Unit]]:
    (starts, *dates), how = read_dates([start, *ends], sheet.origins, order)
    starts = sheet.patients.map(sheet.by_patient(starts, start.name))
    times = [end - starts for end in dates]
    for column, days in zip(ends, times, strict=True):
        if (days < 0).sum() > max(2, MOST_BACKWARDS * days.count()):
            raise column.error(
                (days < 0).idxmax(),
                f"this date lies before that in '{start.name}', as {(days < 0).sum()} do. Check `clinical.start`, or "
                "write the dates as 2011-03-25.",
            )
        if days.max() > follow_up.LONGEST_YEARS * follow_up.DAYS["years"]:
            raise column.error(
                days.idxmax(),
                f"this date is over {follow_up.LONGEST_YEARS} years after that in '{start.name}'. Correct it, or if "
                "one of them means unknown, list it under `clinical.missing`.",
            )
    return times, [follow_up.Unit("days", f"since '{start.name}', with dates {how}")] * len(ends)


def _from_visits(
    sheet: ClinicalSheet, times: list[pd.Series], events: pd.Series, settings: ClinicalColumns
) -> pd.DataFrame:
    """An event takes its time from the first column. Without one, the time is the latest in any column and row."""
    patients, names = sheet.patients, settings.times
    event, contact = events.groupby(patients).max(), pd.concat(times, axis=1).max(axis=1)
    at_event = times[0]
    if len(times) == 1:  # the time of the visit that found the event, unless that is noted on a row of its own
        dated = ((events == 1) & at_event.notna()).groupby(patients).transform("any")
        at_event = at_event.where((events == 1) | (events.isna() & ~dated))
    event_time = sheet.by_patient(at_event.where(patients.map(event) == 1), names[0])
    if (revived := (events == 0) & (contact > patients.map(event_time))).any():
        raise sheet.conflict(patients[revived.idxmax()], str(settings.event))
    censored = patients.map(event) == 0
    with_time = [patients[censored & days.notna()].nunique() for days in times]
    if len(times) > 1 and max(with_time[1:]) * 2 < with_time[0]:
        raise UserError(
            f"column '{names[1]}' is empty for most patients without the event, so it cannot be the last "
            f"contact. Give the event's time first: `clinical.time: [{names[1]}, {names[0]}]`."
        )
    time = event_time.where(event == 1, contact.groupby(patients).max())
    return pd.DataFrame({"time": time, "event": event}).rename_axis("patient")
