"""Recognising an outcome among features or covariates, by its name or by its values."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_numeric_dtype

from omistrat.data.matrix import evenly_spaced
from omistrat.formats.headers import squeezed, words

MIN_PATIENTS = 20  # with fewer, a real feature could match the outcome by chance
LOG_ODDS = 22  # against a match by chance: billions to one, so that a million features hold none
SCREENED_PATIENTS, SCREEN_CORRELATION = 200, 0.25
# A coded outcome has at most this many levels. With fewer patients per level, some partition would match by chance.
MAX_OUTCOME_LEVELS, MIN_PATIENTS_PER_LEVEL = 30, 8

# These match whole names, in small letters and without punctuation.
_ABBREVIATION = "os|dss|css|bcss|dfi|pfi|pfs|dfs|idfs|rfs|drfs|dmfs|mfs|lrfs"
_ALSO_A_GENE = "efs|ttp|ttr"
_VITAL = "surv|survival|survived|vital|death|dead|died|deceased|alive|living|censor|censored|censoring|event"
_VITAL += "|followup|lastcontact|futime|fustat|lastfu"
_COURSE = "relapsed?|recurrence|recurred|progression|progressed"
_MEASURE = r"time|status|ind|indicator|event|cens|censor|flag|cdr|\d*(days?|weeks?|months?|years?|yrs?)|\d+(y|mo)"
_FILLER = f"{_MEASURE}|{_VITAL}|mos?|to|of|in|is|last|known|overall|disease|specific|free|interval|cancer|distant"
_FILLER += "|metastasis|newtumou?r|dx|cause"
_ENDPOINT = (
    f"[et](rfs|dfs|dmfs|pfs)|({_MEASURE})*({_ABBREVIATION})({_FILLER})*"
    f"|({_ALSO_A_GENE})({_MEASURE})+|({_FILLER}|{_COURSE})*({_VITAL})({_FILLER})*"
    f"|(days|months|time)to({_COURSE})"
)
# At enrolment these may describe the patient's past, so they can be covariates. They are never omics.
_NEVER_A_FEATURE = f"^({_ENDPOINT}|({_COURSE})({_FILLER})*|time|status)$"
_ENDPOINT_WORD = re.compile(f"{_ABBREVIATION}|{_VITAL}|{_COURSE}|recur|status|time|days|months|follow|metastasis")


def names_an_endpoint(name: str) -> bool:
    """`PFI.time`, `days_to_death` and `Overall Survival (Months)` do; the genes OS9, DSS1 and TIMELESS do not."""
    return pc.match_substring_regex(squeezed(name), f"^({_ENDPOINT})$").as_py()


class OutcomeGuard:
    """Finds the features that are follow-up data, or copies of the clinical table's columns.

    Its thresholds lie far beyond any association that biology gives, so it selects nothing for being prognostic.
    """

    def __init__(self, outcome: pd.DataFrame, columns: pd.DataFrame) -> None:
        """Both frames have the layer's patients, in its order. `columns` holds the other clinical columns in use."""
        self._time = outcome["time"].where(outcome["time"] > 0).to_numpy(float)
        self._event = outcome["event"].to_numpy(float)
        self._columns = {squeezed(name): column for name, column in columns.items()}
        known = np.flatnonzero(~np.isnan(self._time + self._event))
        self._screened = evenly_spaced(known[np.argsort(self._time[known], kind="stable")], SCREENED_PATIENTS)

    def reasons(self, names: Sequence[str], values: np.ndarray) -> dict[int, str]:
        """Why a feature must stay out, by its row of `values`."""
        plain = pc.replace_substring_regex(pc.utf8_lower(pa.array(names, pa.string())), r"[^\pL\pN]", "")
        named = pc.indices_nonzero(pc.match_substring_regex(plain, _NEVER_A_FEATURE))
        found = dict.fromkeys(named.to_pylist(), "an endpoint by name")
        for row in pc.indices_nonzero(pc.is_in(plain, pa.array(list(self._columns), pa.string()))).to_pylist():
            if _is_copy(values[row], self._columns[plain[row].as_py()]):
                found[row] = "a column of the clinical table"
        for row in self._suspects(values):
            if row not in found and (reason := self.reason_in_values(values[row])):
                found[row] = reason
            elif row not in found and self._hints_at_an_endpoint(names[row], values[row]):
                found[row] = "an endpoint by name"
        return found

    def _hints_at_an_endpoint(self, name: str, values: np.ndarray) -> bool:
        """A word is not enough, or a score for CELL_DEATH would go. The values must be an indicator's or a time's."""
        if not any(map(_ENDPOINT_WORD.fullmatch, words(name))):
            return False
        known = ~np.isnan(values + self._time)
        is_time = values[known].min(initial=0) >= 0 and _rank_correlation(values[known], self._time[known]) > 0.4
        return is_time or len(np.unique(values[known])) <= 3

    def _suspects(self, values: np.ndarray) -> list[int]:
        """The few rows that correlate with the order of times or with the events at all, or whose levels do."""
        if len(self._screened) < MIN_PATIENTS:
            return []
        screened = values[:, self._screened]
        measured, has_outcome_levels = ~np.isnan(screened), self._screen_levels(screened)
        targets = np.column_stack([np.linspace(-1, 1, len(self._screened)), self._event[self._screened]])
        targets = (targets - targets.mean(axis=0)).astype(np.float32)
        with np.errstate(all="ignore"):
            screened[~measured] = 0
            screened -= screened.sum(axis=1, keepdims=True) / measured.sum(axis=1, keepdims=True, dtype=np.float32)
            screened *= measured
            lengths = np.sqrt(np.einsum("ij,ij->i", screened, screened))
            correlations = screened @ targets / np.outer(lengths, np.linalg.norm(targets, axis=0))
        least = max(SCREEN_CORRELATION, 2.5 / np.sqrt(len(self._screened)))
        return np.flatnonzero((np.abs(correlations) > least).any(axis=1) | has_outcome_levels).tolist()

    def _screen_levels(self, screened: np.ndarray) -> np.ndarray:
        """Mark the rows in which patients of like outcome are tied far more often than patients of unlike outcome.

        The numbers that code an outcome's levels are arbitrary, so they need not correlate with it.
        """
        event, patient_count = self._event[self._screened] == 1, len(self._screened)
        by_outcome = screened[:, np.argsort(event, kind="stable")]  # censored first, and each part by time
        tied_neighbours = (by_outcome[:, 1:] == by_outcome[:, :-1]).mean(axis=1)
        is_suspect = np.zeros(len(screened), bool)
        rows = np.flatnonzero(tied_neighbours > 1 / MAX_OUTCOME_LEVELS)
        for is_late in (event, np.arange(patient_count) >= patient_count / 2):
            if 0 < is_late.sum() < patient_count:
                first, second = (np.resize(np.flatnonzero(side), patient_count) for side in (~is_late, is_late))
                tied_across = (screened[np.ix_(rows, first)] == screened[np.ix_(rows, second)]).mean(axis=1)
                is_suspect[rows] |= tied_across < 0.6 * tied_neighbours[rows]
        return is_suspect

    def reason_in_values(self, values: np.ndarray) -> str:
        """Empty for an ordinary feature."""
        known = ~np.isnan(values + self._time + self._event)
        if known.sum() < MIN_PATIENTS:
            return ""
        values, time, event = values[known].astype(float), self._time[known], self._event[known] == 1
        levels, codes = np.unique(values, return_inverse=True)
        if len(levels) == 2:
            return _reason_in_indicator(values == levels[1], time, event)
        if abs(_rank_correlation(values, time)) > 0.97:
            return "the follow-up time"
        if 2 < len(levels) <= min(MAX_OUTCOME_LEVELS, len(values) / MIN_PATIENTS_PER_LEVEL):
            reasons = (_reason_in_indicator(indicator, time, event) for indicator in _dichotomize(codes, event))
            if reason := next(filter(None, reasons), ""):
                return reason
        return "the time of an endpoint" if _shares_times(values, time) else ""


def _dichotomize(codes: np.ndarray, event: np.ndarray) -> list[np.ndarray]:
    """Return the indicators that a coded outcome could reduce to.

    They are the levels that mostly have the event, the levels that always have it, and each level alone.
    """
    event_rates = np.bincount(codes, event) / np.bincount(codes)
    level_sets = [event_rates > 0.5, event_rates == 1, *np.eye(len(event_rates), dtype=bool)]
    return [is_member[codes] for is_member in level_sets if 0 < is_member.sum() < len(is_member)]


def _is_copy(values: np.ndarray, column: pd.Series) -> bool:
    """A gene may share its name with a clinical column, as PGR does, so the values must agree too."""
    pairs = pd.DataFrame({"feature": values, "column": column.to_numpy()}).dropna()
    if not is_numeric_dtype(column):
        return 0 < len(pairs.drop_duplicates()) == pairs.nunique().min() < len(pairs)
    return abs(_rank_correlation(pairs["feature"].to_numpy(), pairs["column"].to_numpy())) > 0.999


def _rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    if len(first) < 2 or np.ptp(first) == 0 or np.ptp(second) == 0:
        return 0.0
    ranks = [pd.Series(values).rank().to_numpy() for values in (first, second)]
    return float(np.corrcoef(ranks)[0, 1])


def _shares_times(values: np.ndarray, time: np.ndarray) -> bool:
    """Two endpoints have one time in every patient who had neither event, whatever their units and rounding."""
    positive = values > 0
    ratios, time = np.log(values[positive] / time[positive]), time[positive]
    if len(ratios) < MIN_PATIENTS:
        return False
    order = np.argsort(ratios)
    ends = np.searchsorted(ratios[order], ratios[order] + 0.01)
    start = int((ends - np.arange(len(ends))).argmax())
    alike = np.unique(time[order[start : ends[start]]])
    # Times that hardly differ, as when a trial closes, would match any steady feature.
    return len(alike) >= max(10, 0.1 * len(values)) and np.quantile(alike, 0.8) > 1.5 * np.quantile(alike, 0.2)


def _reason_in_indicator(marked: np.ndarray, time: np.ndarray, event: np.ndarray) -> str:
    agreement = abs(_rank_correlation(marked.astype(float), event.astype(float)))
    if agreement > 0.9 or (agreement > 0.8 and agreement**2 * len(event) > 45):
        return "the event"
    for group in (marked, ~marked):
        # Deaths from one cause are most of the deaths, and never a survivor.
        size, deaths = int(group.sum()), int(event.sum())
        among_deaths = event[group].all() and size > deaths / 2
        if among_deaths and _log_choices(len(event), size) - _log_choices(deaths, size) > LOG_ODDS:
            return "the event of an endpoint"
        # Dead within five years, say: no one outside the group dies before anyone in it.
        outside = time[~group & event]
        split = len(outside) >= 5 and time[group & event].max(initial=0) < outside.min() and (group & event).sum() >= 5
        if split and _log_choices(deaths, len(outside)) > LOG_ODDS:
            return "the follow-up time, cut at a date"
    return ""


def _log_choices(total: int, chosen: int) -> float:
    """The logarithm of the binomial coefficient."""
    return float(np.log(np.arange(total - chosen + 1, total + 1) / np.arange(1, chosen + 1)).sum())
