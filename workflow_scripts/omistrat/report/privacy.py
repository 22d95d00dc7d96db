"""Keeping identifiers out of a page that will be passed around.

Nothing here looks for known IDs, which may be spelt in any way. Each route by which a user's text could reach the page
is closed instead: patients become numbers, categories are named only when many patients share them, quoted values are
cut from sentences, files lose their directories, and only settings that hold no data values are shown.
"""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import pandas as pd

from omistrat.config.files import ClinicalColumns

NOT_SHOWN = "(not shown)"
MIN_LEVEL_SIZE = 5  # patients, for a category to be named
# Of a `clinical` section: the keys that name columns or units. The others hold cells' values, which may be IDs.
COLUMN_KEYS = {"id", "time", "start", "date_order", "time_unit", "event", "covariates", "group", "batch", "correct_for"}
COLUMN_KEYS |= {"training_batches", "describe", "scores", "subgroups", "rename"}
VALUE_KEYS = ClinicalColumns.model_fields.keys() - COLUMN_KEYS


def remove_quoted_text(sentences: pd.Series) -> pd.Series:
    """Return `sentences` without everything from their first quotation mark to their last.

    Messages quote every value that comes from a user's file, and such a value may itself hold quotation marks.
    """
    return sentences.astype(str).str.replace(r"""(?s)(?<!\w)['"].*['"]""", NOT_SHOWN, regex=True)


def remove_directories(value: Any) -> Any:
    """Return a tree of settings with each path from outside the project cut to its file's name: it may name a user."""
    if isinstance(value, Mapping):
        return {key: remove_directories(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(remove_directories, value))
    return PurePath(value).name if isinstance(value, str) and value.startswith(("/", "~", "../")) else value


def remove_data_values(settings: Any) -> Any:
    """Return a tree of settings without the values that its `clinical` sections quote from the clinical table."""
    if not isinstance(settings, Mapping):
        return settings
    cleaned = {key: remove_data_values(item) for key, item in settings.items()}
    if isinstance(clinical := cleaned.get("clinical"), dict):
        clinical |= {key: NOT_SHOWN for key in VALUE_KEYS & clinical.keys() if clinical[key]}
    return cleaned


def remove_identifying_text(tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Return the result `tables` without text that could name a patient, before any figure or sentence is made."""
    cleaned = dict(tables)
    cleaned["patients"] = tables["patients"].assign(reason=remove_quoted_text(tables["patients"]["reason"]))
    cleaned["layers"] = tables["layers"].assign(values=remove_quoted_text(tables["layers"]["values"]))
    characteristics = tables["characteristics"]
    level_sizes = characteristics["all"].astype(str).str.extract(r"^(\d+) \(\d+%\)$")[0].astype(float)
    is_small = (level_sizes < MIN_LEVEL_SIZE) & ~characteristics["level"].isin(["unknown", "Other"])
    cleaned["characteristics"] = characteristics.assign(level=characteristics["level"].mask(is_small, NOT_SHOWN))
    if len(views := tables.get("batch_views", pd.DataFrame())):
        level_sizes = views.groupby(["batch", "layer", "stage", "level"], dropna=False)["stage"].transform("size")
        cleaned["batch_views"] = views.assign(level=views["level"].mask(level_sizes < MIN_LEVEL_SIZE, NOT_SHOWN))
    return cleaned


class Pseudonymizer:
    """Numbers the patients by their order in the latent space, which says nothing of their IDs."""

    def __init__(self, latent: pd.DataFrame) -> None:
        order = latent.sort_values("latent_1", kind="stable")["patient"]
        self._numbers = pd.Series(range(1, len(order) + 1), order)

    def __call__(self, table: pd.DataFrame) -> pd.DataFrame:
        if "patient" in table:
            table = table.assign(patient=table["patient"].map(self._numbers)).sort_values("patient", kind="stable")
            table = table.rename(columns={"patient": "point"})
        if (is_patient := table.columns.isin(self._numbers.index)).sum() == len(self._numbers):
            points = table[self._numbers.index].set_axis("point " + self._numbers.astype(str), axis=1)
            table = pd.concat([table.loc[:, ~is_patient], points], axis=1)
        return table
