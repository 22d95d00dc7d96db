"""Which patients had the event. A coding that could be read backwards, or in part, is never guessed."""

import re
from collections.abc import Sequence

import pandas as pd

from omistrat.data.columns import Column, matches, plain
from omistrat.errors import UserError, examples
from omistrat.formats.headers import words

_YES_OR_NO = dict.fromkeys(["1", "true", "t", "yes", "y", "checked"], 1.0)
_YES_OR_NO |= dict.fromkeys(["0", "false", "f", "no", "n", "unchecked"], 0.0)
_WHAT_HAPPENED = dict.fromkeys(["dead", "deceased", "died", "death", "event"], 1.0)
_WHAT_HAPPENED |= dict.fromkeys(["alive", "living", "censored"], 0.0)
_LABELLED = re.compile(r"([01]) ?[:=] ?(.+)")  # cBioPortal's 1:DECEASED
_LABEL_OF_NO_EVENT = re.compile(r"alive|living|censor|surviv|free|\bno\b|\bnot\b")
_LABEL_OF_EVENT = re.compile(r"dead|deceased|died|death|event|recur|progress|relaps")
_NAME_OF_THE_EVENT = {"status", "event", "death", "dead", "died", "indicator", "ind", "outcome"}
_FIX = "List the values that mean the event under `clinical.event_values`."


def read_events(
    column: Column,
    event_values: Sequence[object] | None,
    censored_values: Sequence[object],
    vital_statuses: Sequence[pd.Series] = (),
) -> pd.Series:
    """1 for the event, 0 for censoring. `vital_statuses` are the table's other columns of Dead and Alive."""
    if event_values is None:
        events = _by_convention(column, vital_statuses)
    else:
        events = _as_listed(column, event_values, censored_values)
    only_events = events.min() == 1 and events.isna().sum() >= max(3, 0.1 * len(events))
    if only_events and not column.codes_stated:
        others = list(column.text[events.isna()].unique()[:4])
        raise UserError(
            f"{_holds(column)} for the event, and otherwise only {examples(others)}, which could mean no event or "
            f"unknown. Beside `clinical.event_values`, list them under `censored_values: {others}`; or if they are "
            f"unknown, set `missing: {{{column.name!r}: {others}}}`."
        )
    return events


def _by_convention(column: Column, vital_statuses: Sequence[pd.Series]) -> pd.Series:
    meanings = {cell: _meaning(plain(cell)) for cell in column.known.unique()}
    if unclear := [cell for cell, meaning in meanings.items() if meaning is None]:
        line = (column.known == unclear[0]).idxmax()
        raise UserError(
            f"{_holds(column)}, and it is unclear what {unclear[0][:60]!r} means (line {line}). {_FIX} "
            "Codes for unknown go under `clinical.missing`."
        )
    events = column.known.map(meanings).astype(float).reindex(column.text.index)
    if any(_LABELLED.fullmatch(cell) for cell in meanings) and len(meanings) > 1 and events.nunique() == 1:
        raise UserError(f"{_holds(column)}, whose numbers and words disagree. {_FIX}")
    if not all(_says_what_happened(plain(cell)) for cell in meanings):
        if _may_count_survivors(column.name):
            raise UserError(f"{_holds(column)}, and its name suggests that 1 or yes may mean alive. {_FIX}")
        for status in vital_statuses:
            agree = (status.str.lower().map(_WHAT_HAPPENED) == events)[events.notna() & status.notna()]
            if len(agree) >= 10 and agree.mean() < 0.1:
                raise UserError(f"{_holds(column)}, and 1 or yes marks those alive in column '{status.name}'. {_FIX}")
    return events


def is_vital_status(known: pd.Series) -> bool:
    found = set(known.str.lower().unique())
    return len(found) > 1 and found <= _WHAT_HAPPENED.keys()


def _holds(column: Column) -> str:
    return f"column '{column.name}' holds {examples(sorted(column.known.unique()), 6)}"


def _label_meaning(label: str) -> float | None:
    return 0.0 if _LABEL_OF_NO_EVENT.search(label) else 1.0 if _LABEL_OF_EVENT.search(label) else None


def _meaning(word: str) -> float | None:
    """In `0:Dead` the word counts, and not the number."""
    if labelled := _LABELLED.fullmatch(word):
        meaning = _label_meaning(labelled[2])
        return float(labelled[1]) if meaning is None else meaning
    return (_YES_OR_NO | _WHAT_HAPPENED).get(word.removesuffix("."))


def _says_what_happened(word: str) -> bool:
    labelled = _LABELLED.fullmatch(word)
    if labelled:
        return labelled[2] not in _YES_OR_NO and _label_meaning(labelled[2]) is not None
    return word.removesuffix(".") in _WHAT_HAPPENED


def _may_count_survivors(name: str) -> bool:
    """`survived`, `censored` and `disease_free` may. `survival_status` and `disease_free_event` follow convention."""
    parts = set(words(name))
    if re.search(r"cens|cnsr|alive|living|survive|survivor|surviving", name.lower()) or parts & {"no", "not", "ned"}:
        return True
    if {"event", "free"} <= parts and "survival" not in parts:
        return True
    return bool(re.search(r"surv|free|remission", name.lower())) and not re.search(
        "|".join(_NAME_OF_THE_EVENT), name.lower()
    )


def _as_listed(column: Column, event_values: Sequence[object], censored_values: Sequence[object]) -> pd.Series:
    """One unlisted value is the other side of a coding such as 1/2. Several need a word on each."""
    had_event, censored = matches(column.text, event_values), matches(column.text, censored_values)
    if not had_event.any():
        raise UserError(f"{_holds(column)}, and none of the `event_values` {examples(event_values)}.")
    unlisted = column.known[~(had_event | censored)[column.known.index]]
    values = sorted({plain(cell) for cell in unlisted.unique()})
    unclear = [value for value in values if _meaning(value) != 0 and not re.match("alive|living|censored", value)]
    if unclear and (len(values) > 1 or censored.any()):
        raise UserError(
            f"{_holds(column)}, and nothing says what {examples(unclear)} means. List each under `event_values`, "
            "`censored_values` or `missing`, in `clinical`."
        )
    censored[unlisted.index] = True
    if matches(column.text[had_event], ["+"]).any():
        censored |= column.text == "-"
    return had_event.astype(float).where(had_event | censored)
