"""Result tables and summaries on disk."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO

import pandas as pd
import pyarrow.parquet as pq
from pydantic_core import to_json

from omistrat.data.identifiers import STUDY_MARK

# Spreadsheets run a cell that starts with one of these as a formula; a leading apostrophe keeps it text.
_FORMULA = r"'*[=+\-@\t\r]"
TEXT_COLUMNS = (
    "patient",
    "sample",
    "feature",
    "gene",
    "layer",
    "cohort",
    "members",
    "reason",
    "note",
    "level",
    "term",
    "skipped",
    "variable",
    "genes",
    "items",
    "test",
    "group",
    "first",
    "second",
    "item",
    "layers",
    "comparator",
    "stand_ins",
    "study",
    "same_as_study",
    "same_as_patient",
    "batch",
    "tied_to",
    "within_study",
    "model",
    "covariates",
    "median_note",
    "scale_reason",
)


def with_study_column(table: pd.DataFrame, study: pd.Series | None = None) -> pd.DataFrame:
    """A table of pooled patients, led by the `study` and the ID that the `patient` has there.

    Their IDs name their studies, or else `study` does.
    """
    if "patient" not in table or "study" in table or table.empty:
        return table
    if table["patient"].astype(str).str.contains(STUDY_MARK).all():
        named = dict(
            zip(["study", "mark", "patient"], table["patient"].str.partition(STUDY_MARK).to_numpy().T, strict=True)
        )
    elif study is not None:
        named = {"study": table["patient"].map(study)}
    else:
        return table
    return table.assign(**named)[["study", "patient", *table.columns.drop("patient")]]


def write_tsv(table: pd.DataFrame, path: Path | TextIO, digits: int = 8) -> None:
    table = with_study_column(table).copy()
    for name, column in table.select_dtypes(exclude="number").items():
        if column.dtype == bool:
            table[name] = column.map({True: "true", False: "false"})
        elif column.dtype.kind in "OU":
            table[name] = column.astype(str).fillna("")
            table[name] = table[name].str.replace(f"^(?={_FORMULA})", "'", regex=True)
    table.columns = table.columns.astype(str).str.replace(f"^(?={_FORMULA})", "'", regex=True)
    table.to_csv(path, sep="\t", index=False, float_format=f"%.{digits}g")


def read_tsv(path: Path) -> pd.DataFrame:
    """IDs such as `007` and `NA` stay text. A patient's ID regains the study that `write_tsv` set before it."""
    table = pd.read_csv(path, sep="\t", dtype=dict.fromkeys(TEXT_COLUMNS, str), keep_default_na=False, na_values=[""])
    for name, column in table.items():
        if column.dtype.kind == "O":
            table[name] = column.astype(str).fillna("").str.replace(f"^'(?={_FORMULA})", "", regex=True)
    if list(table.columns[:2]) == ["study", "patient"]:
        table["patient"] = table.pop("study") + STUDY_MARK + table["patient"]
    return table


def read_column(path: Path, name: str) -> pd.Series:
    """From a Parquet file, without its index, which may be millions of names."""
    return pq.ParquetFile(path).read([name])[name].to_pandas()


def read_batches(paths: Iterable[Path], filters: list[tuple[str, str, object]] | None = None) -> pd.DataFrame:
    """The rows of a fanned-out step's Parquet files, in order. A job that had nothing to do wrote none."""
    return stack_tables(pd.read_parquet(path, filters=filters) for path in paths)


def stack_tables(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Skips empty tables, which would spoil the others' column types."""
    tables = list(tables)
    return pd.concat([table for table in tables if len(table)] or tables[:1] or [pd.DataFrame()], ignore_index=True)


def write_json(summary: dict[str, Any], path: Path) -> None:
    path.write_bytes(to_json(summary, indent=2, inf_nan_mode="null", fallback=lambda value: value.tolist()) + b"\n")


def read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text())
