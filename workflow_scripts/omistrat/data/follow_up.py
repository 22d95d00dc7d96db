"""Follow-up times in days, with their unit told or refused."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from omistrat.data.columns import Column, isolated_codes
from omistrat.data.dates import looks_like_date
from omistrat.errors import UserError
from omistrat.formats.headers import squeezed, words

DAYS = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
LONGEST_YEARS = 100
_UNIT_WORDS = {
    "days": "d|dy|dys|days?|tage|jours|dias",
    "weeks": "w|wks?|weeks?|wochen|semaines|semanas",
    "months": "m|mos?|mons?|mn?ths?|months?|monate|mois|meses|mesi",
    "years": "y|yrs?|years?|jahre|anos|anni",
}
_GLUED_UNIT = re.compile(
    r"[a-z]+?(day|week|month|year|mth|yr|wk)s?|(day|week|month|year)s?[a-z]+|(?:[a-z]*s|surv|time|fu)(mo)s?"
)
_DEATH_TIME = re.compile(r"(days|months|years|time)todeath|death(days|months|years|time)")
_CONTACT_TIME = re.compile(r"last(follow|contact|fu|known|alive|seen)|(days|months|time)tofollow")


class Unit(NamedTuple):
    name: str
    why: str


def _durations(column: Column) -> pd.Series:
    if len(column.known) and looks_like_date(first := column.known.iloc[0]):
        raise column.error(
            column.known.index[0], f"{first!r} is a date. Name the column that follow-up runs from as `clinical.start`."
        )
    return column.numbers()


def in_days(column: Column, stated_unit: str | None) -> tuple[pd.Series, Unit]:
    values = _durations(column)
    column.require_no_code(values, isolated_codes(values) & (values > 0))  # a negative time is unknown anyway
    named, horizon = _units_in(column.name)
    fix = "Set `clinical.time_unit` to days, weeks, months or years."
    if stated_unit:
        unit = Unit(stated_unit, "as stated")
    elif len(named) > 1:
        raise UserError(f"the name of column '{column.name}' suggests both {' and '.join(named)}. {fix}")
    else:
        unit = Unit(named[0], "by the column's name") if named else Unit("days", "the default")
    days, longest = values * DAYS[unit.name], values.max()
    if days.max() > LONGEST_YEARS * DAYS["years"]:
        raise column.error(
            days.idxmax(),
            f"{longest:g} {unit.name} ({unit.why}) are over {LONGEST_YEARS} years. {fix} "
            "If it is a code for unknown, list it under `clinical.missing`.",
        )
    if not (stated_unit or named):
        short_fractions = longest < 365 and (values.dropna() % 1 != 0).mean() > 0.25
        if short_fractions or longest < horizon / 10:
            raise UserError(f"column '{column.name}' only reaches {longest:g}, so it is unlikely to hold days. {fix}")
    return days, unit


def _units_in(name: str) -> tuple[list[str], float]:
    """The units that a name gives its values, and in days any horizon that it names, as `OS_5year_time` does."""
    parts, units, horizon = words(name), {}, 0.0
    for place, word in enumerate(parts):
        if glued := _GLUED_UNIT.fullmatch(word):
            word = next(filter(None, glued.groups()))
        unit = next((unit for unit, pattern in _UNIT_WORDS.items() if re.fullmatch(pattern, word)), None)
        if unit and place and parts[place - 1].isdecimal():
            horizon = float(parts[place - 1][:4]) * DAYS[unit]
        elif unit and (len(word) > 1 or 0 < place == len(parts) - 1):  # a lone letter counts only at the end
            units[unit] = True
    return list(units), horizon


def is_time_column(name: str) -> bool:
    """Whether it is named as the time of death or of the last contact."""
    return bool(_DEATH_TIME.search(squeezed(name)) or _CONTACT_TIME.search(squeezed(name)))


def require_no_better_column(column: Column, events: pd.Series, others: Sequence[Column]) -> None:
    """Stops where a single time column covers, or is right for, only the dead or only the living.

    `others` are the table's further columns of death or contact times.
    """
    times = _durations(column)
    for other in others:
        if not len(other.known) or not other.is_numeric().all():
            continue
        is_death, other_times = bool(_DEATH_TIME.search(squeezed(other.name))), other.numbers()
        group = (events == 1 if is_death else events == 0) & (other_times > 0)
        wrong = times.isna()
        if is_death and _CONTACT_TIME.search(squeezed(column.name)):
            wrong |= other_times > times
        rest_is_covered = times[events == (0 if is_death else 1)].notna().mean() > wrong[group].mean() / 2
        both_named = is_time_column(column.name)
        if (count := (group & wrong).sum()) and (both_named or (rest_is_covered and wrong[group].mean() > 0.5)):
            pair = (other.name, column.name) if is_death else (column.name, other.name)
            raise UserError(
                f"column '{column.name}' lacks or misdates {count} patients, whose time is in '{other.name}'. "
                f"Give both: `clinical.time: [{pair[0]}, {pair[1]}]`."
            )


def require_time_for_both_groups(name: str, outcome: pd.DataFrame) -> None:
    times, events = outcome["time"], outcome["event"]
    for event, who in ((1, "with"), (0, "without")):
        lacking, rest = times[events == event].isna(), times[events == 1 - event].isna()
        if len(lacking) >= 5 and lacking.mean() - rest.mean() >= 0.4:
            raise UserError(
                f"column '{name}' is empty for {lacking.sum()} of the {len(lacking)} patients {who} the event, "
                "so leaving them out would bias every result. Give the time of the event and that of the last contact "
                "as `clinical.time: [event_column, contact_column]`."
            )
