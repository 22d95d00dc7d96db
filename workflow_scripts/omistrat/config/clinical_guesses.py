"""Which of a clinical table's columns look like its endpoint and covariates. Imports nothing heavy."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from omistrat.formats.headers import squeezed, without_source, words
from omistrat.formats.numbers import is_unknown, looks_like_number

Table = Mapping[str, Sequence[str]]
"""Cells by column."""

# Best first. A name belongs to the last endpoint that it mentions, so "relapse-free survival" is no overall survival.
_ENDPOINTS = {
    "overall survival": r"\bos\b|surv|vital|death|dead|died|deceased|follow|fu ?(time|stat)|^(time|status|event)$",
    "progression": r"\b(pfs|pfi|ttp)\b|progress",
    "recurrence": r"\b(dfs|dfi|rfs|efs)\b|recur|relaps|(disease|event) ?free",
    "death from the disease": r"\b(dss|css|bcss)\b|specific",
    "distant metastasis": r"\b(dmfs|drfs|mfs)\b|distant|metastasis ?free",
}
_NOT_AN_EVENT = re.compile("cause|type|site|therapy|treatment|lost|prior")
_EVENT_TIME = re.compile(r"(days|months|years|time)todeath|death(days|months|years|time)(to)?")
_CONTACT_TIME = re.compile(r"(days|months|time)to(last)?(follow|contact|knownalive)\w*|last(contact|followup)days(to)?")
_START_DATE = re.compile(r"(?=.*date).*(diagnos|dx|surgery|operation|random|enrol|baseline).*")
_EVENT_DATE, _CONTACT_DATE = (
    re.compile(r"(?=.*date).*death.*|dod"),
    re.compile(r"(?=.*date).*(last|follow|fu|contact).*"),
)
_AGE = re.compile(
    r"age(in)?(years?|yrs?|y)?|ageatindex|(age(at)?(initialpathologic)?(diagnosis|dx)|diagnosisage)(years?|y)?|yearstobirth"
    r"|ageat(surgery|enrol+ment|baseline)"
)
_STAGE = re.compile(
    r"(ajcc|figo|tnm|uicc|overall)?(path(ologic(al)?)?|clinical)?(tumou?r|disease)?stage(atdiagnosis|\d{4})?"
)


def _known(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if not is_unknown(cell)]


def _is_numeric(cells: Sequence[str]) -> bool:
    return sum(map(looks_like_number, cells)) > 0.9 * len(cells) > 0


def _named(table: Table, pattern: re.Pattern[str]) -> list[str]:
    return [name for name in table if pattern.fullmatch(squeezed(without_source(name))) and _known(table[name])]


def _endpoint_of(name: str) -> str | None:
    text = " ".join(words(without_source(name)))
    return next((endpoint for endpoint in reversed(_ENDPOINTS) if re.search(_ENDPOINTS[endpoint], text)), None)


def guess_endpoints(table: Table) -> list[dict[str, Any]]:
    """The config's `time`, `event` and perhaps `start` for each endpoint that the table seems to have, best first."""
    found = []
    for endpoint in _ENDPOINTS:
        known = {name: _known(cells) for name, cells in table.items() if _endpoint_of(name) == endpoint}
        events = [name for name in known if 2 <= len(set(known[name])) <= 3 and not _NOT_AN_EVENT.search(name.lower())]
        events.sort(key=lambda name: (len(set(known[name])), -len(known[name])))
        numbers = [name for name in known if len(set(known[name])) > 5 and _is_numeric(known[name])]
        numbers = [
            name for name in numbers if not re.search(r"\b(age|id|year of|day of|month of)\b", " ".join(words(name)))
        ]
        paired = _paired_times(table) if endpoint == "overall survival" else {}
        whole = [name for name in numbers if name not in paired.get("time", ())]
        if events and (paired or whole):
            # A table that has both kinds was curated, and its single column is the one meant.
            curated = [name for name in whole if re.search(r"\bos\b|surv", " ".join(words(name)))]
            single = curated or ([] if paired else whole)
            own_event = [name for name in events if single and words(name)[0] == words(single[0])[0]]
            found.append(({"time": single[0]} if single else paired) | {"event": (own_event or events)[0]})
    return found


def _paired_times(table: Table) -> dict[str, Any]:
    """The time or date of death, and of the last contact."""
    deaths, contacts = _named(table, _EVENT_TIME), _named(table, _CONTACT_TIME)
    if deaths and contacts:
        return {"time": [deaths[0], *contacts]}
    starts, ends = _named(table, _START_DATE), _named(table, _EVENT_DATE)[:1] + _named(table, _CONTACT_DATE)
    ends = list(dict.fromkeys(ends))
    return {"start": starts[0], "time": ends if len(ends) > 1 else ends[0]} if starts and ends else {}


def guess_covariates(table: Table) -> list[str]:
    """Age and stage, where at least half of the rows have them."""
    ages = [name for name in _named(table, _AGE) if _is_numeric(_known(table[name]))]
    chosen = []
    for candidates in (ages, _named(table, _STAGE)):
        counts = {name: len(_known(table[name])) for name in candidates if len(set(_known(table[name]))) > 1}
        common = [name for name in counts if counts[name] * 2 >= len(table[name])]
        chosen += sorted(common, key=lambda name: -counts[name])[:1]
    return chosen
