"""Several studies' clinical tables as one. A column that a study lacks is unknown in its patients."""

from collections.abc import Mapping
from itertools import combinations

import pandas as pd
from pandas.api.types import is_numeric_dtype

from omistrat.data.clinical import Clinical
from omistrat.data.covariate_coding import level_key
from omistrat.errors import UserError, examples

OTHER_UNIT = 8  # times the median: between weeks and days, and months and years


def pool_clinical(studies: Mapping[str, Clinical]) -> Clinical:
    """No two studies may have one ID. Their batches are corrected already, and stay as checks."""

    def columns_by_name(role: str) -> dict[str, dict[str, pd.Series]]:
        found: dict[str, dict[str, pd.Series]] = {}
        spelt: dict[str, str] = {}
        for study, clinical in studies.items():
            for name, column in getattr(clinical, role).items():
                found.setdefault(spelt.setdefault(level_key(name), name), {})[study] = column
        return found

    for name, columns in columns_by_name("covariates").items():
        _require_one_coding(name, {study: column.dropna() for study, column in columns.items() if column.count()})
    covariate_names = {level_key(name): name for name in columns_by_name("covariates")}
    outcome = pd.concat(clinical.outcome for clinical in studies.values()).rename_axis("patient")
    roles = {
        role: pd.DataFrame({name: _joined(columns) for name, columns in columns_by_name(role).items()}, outcome.index)
        for role in ("covariates", "describe", "scores", "subgroups", "substages")
    }

    def qualify_levels(role: str) -> pd.DataFrame:
        """Plate 1 of one study is not plate 1 of another."""
        qualified = {
            name: pd.concat(f"{study}: " + column.astype(str) for study, column in columns.items())
            for name, columns in columns_by_name(role).items()
        }
        return pd.DataFrame(qualified, outcome.index)

    roles["substages"] = roles["substages"].rename(columns=lambda name: covariate_names[level_key(name)])
    study = pd.concat(pd.Series(name, clinical.patients) for name, clinical in studies.items())
    return Clinical(
        outcome,
        batch=qualify_levels("batch"),
        correct_for=outcome[[]],
        training_batches=outcome[[]],
        linkage=qualify_levels("linkage"),
        origin=pd.DataFrame({"study": study}, outcome.index),
        **roles,
    )


def _joined(columns: Mapping[str, pd.Series]) -> pd.Series:
    """Each category in its first spelling."""
    if all(map(is_numeric_dtype, columns.values())):
        return pd.concat(columns.values())
    cells = pd.concat(
        column.dropna().map("{:g}".format if is_numeric_dtype(column) else str).astype(object)
        for column in columns.values()
    )
    spelt = {level_key(cell): cell for cell in reversed(cells.unique())}
    return cells.map({cell: spelt[level_key(cell)] for cell in cells.unique()}).astype(object)


def _require_one_coding(name: str, columns: Mapping[str, pd.Series]) -> None:
    for (first, one), (second, other) in combinations(columns.items(), 2):
        if _are_coded_differently(one, other):
            mine, theirs = (examples(column.value_counts().index) for column in (one, other))
            raise UserError(
                f"The covariate '{name}' holds {mine} in study '{first}' and {theirs} in '{second}', so the two are "
                "coded differently. Recode one, or take it out of that study's `clinical.covariates`."
            )


def _are_coded_differently(one: pd.Series, other: pd.Series) -> bool:
    if is_numeric_dtype(one) != is_numeric_dtype(other):
        return True
    if not is_numeric_dtype(one):
        mine, theirs = (set(map(level_key, column.unique())) for column in (one, other))
        # A study may lack a category, or hold only one. Two with two each must agree.
        return (len(mine) == len(theirs) == 2 and mine != theirs) or (
            mine.isdisjoint(theirs) and len(mine | theirs) > 2
        )
    values = sorted((set(column) for column in (one, other)), key=lambda cells: cells != {0, 1})
    if values[0] == {0, 1}:
        return not values[1] <= {0, 1}
    low, high = sorted((one, other), key=lambda column: column.median())
    return bool(high.median() > OTHER_UNIT * low.median() > 0 and high.quantile(0.25) > low.max())
