"""Tables that give each feature's gene and chromosome: Xena's, BioMart's, Illumina's and users' own."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from omistrat.data.feature_names import OPAQUE_ID, base_ids
from omistrat.data.matrix import evenly_spaced
from omistrat.errors import UserError, examples
from omistrat.formats import headers
from omistrat.formats.chunks import ColumnParser
from omistrat.formats.headers import CHROMOSOME_COLUMNS, GENE_COLUMNS, chromosome_name, holds_row_numbers, squeezed
from omistrat.formats.text import Layout, as_cells, read_cells, sniff

_MANIFEST_IDS = ("ilmnid", "name", "probeid", "arrayaddressid", "id")
_NO_GENE = ("", ".", "NA", "---")
COMPARED_IDS = 20_000


def read_probe_map(source: Path | pd.DataFrame, features: pd.Index | None = None) -> pd.DataFrame:
    """`gene` (comma-separated) and `chromosome` by ID. The IDs are in the column that matches most `features`."""
    path, table = (source, _read_table(sniff(source))) if isinstance(source, Path) else ("probe_map", as_cells(source))
    titles = [squeezed(name) for name in table.columns]
    ids = _id_column(table, features)
    genes = _first_of(GENE_COLUMNS, titles, ids)
    chromosomes = _first_of(CHROMOSOME_COLUMNS, titles, ids)
    if genes is None:
        genes = _unlabelled_gene_column(path, table, taken=(ids, chromosomes))
    mapped = pd.DataFrame({"gene": _by_value(table.iloc[:, genes], gene_list)}, pd.Index(table.iloc[:, ids]))
    mapped["chromosome"] = "" if chromosomes is None else _by_value(table.iloc[:, chromosomes], chromosome_name)
    if "sexchromosome" in titles:  # as omistrat's own tables say it
        mapped["chromosome"] = np.where(table.iloc[:, titles.index("sexchromosome")] == "True", "X", "")
    repeated = mapped.index.duplicated(keep=False)
    if repeated.any():  # BioMart gives a row to each transcript, or to each gene of a probe
        joined = mapped["gene"][repeated].groupby(level=0).agg(",".join).map(gene_list)
        mapped = mapped[~mapped.index.duplicated()].copy()
        mapped.loc[joined.index, "gene"] = joined
    return mapped


def _read_table(layout: Layout) -> pd.DataFrame:
    """Of a manufacturer's manifest, with its million rows of sequences, only the columns that matter."""
    titles = list(map(squeezed, layout.header))
    genes, chromosomes = _first_of(GENE_COLUMNS, titles, 0), _first_of(CHROMOSOME_COLUMNS, titles, 0)
    if not genes or not (layout.end or titles[0] == "ilmnid"):
        return read_cells(layout)
    ids = [titles.index(title) for title in _MANIFEST_IDS if title in titles] or [0]
    columns = [*ids, genes, *([chromosomes] if chromosomes else [])]
    texts = ColumnParser.of(layout, columns).whole().texts
    return pd.DataFrame({layout.header[at]: text.to_pandas() for at, text in zip(columns, texts, strict=True)})


def read_regions(path: Path) -> pd.DataFrame:
    """`chromosome`, `start` and `end` by ID."""
    layout = sniff(path)
    if (place := headers.position_columns(layout.header)) is None:
        raise UserError(
            f"{path}: to give each gene its segments' mean, the probe map needs the columns `chrom`, `start` and "
            f"`end`, and has {examples(layout.header, 8)}. Add them, or leave the map out to get bins."
        )
    others = [at for at in range(len(layout.header)) if at not in place] or [0]
    first_cells = [row[others[0]] for row in layout.first_rows]
    names_at = others[holds_row_numbers(layout.header[others[0]], first_cells, float("inf")) and len(others) > 1]
    (names, chromosomes), bounds = ColumnParser.of(layout, [names_at, place[0]], place[1:], np.float64).whole()
    table = pd.DataFrame(np.sort(bounds, axis=1), names.to_pylist(), ["start", "end"])
    table["chromosome"] = _by_value(chromosomes.to_pandas(), chromosome_name)
    # A gene with a row for each transcript spans them all, on its first chromosome.
    table = table[table["chromosome"] == table.groupby(level=0)["chromosome"].transform("first")].dropna()
    return table.groupby(level=0, sort=False).agg({"chromosome": "first", "start": "min", "end": "max"})


def _id_column(table: pd.DataFrame, features: pd.Index | None) -> int:
    candidates = list(range(table.shape[1]))
    if holds_row_numbers(table.columns[0], table.iloc[:200, 0].tolist(), largest=len(table)):
        candidates = candidates[1:]
    if features is None:
        return candidates[0]
    some_features = features[evenly_spaced(np.arange(len(features)), COMPARED_IDS)]
    wanted, matches = {*some_features, *base_ids(some_features)}, []
    for column in candidates:
        cells = pd.Index(table.iloc[:, column].unique())
        matches.append(cells.isin(wanted).sum() or base_ids(cells).isin(wanted).sum())
        if matches[-1] * 2 > len(some_features):
            break
    return candidates[int(np.argmax(matches))]


def _first_of(wanted: Sequence[str], titles: list[str], ids: int) -> int | None:
    """A layer may be named by gene, so the ID column serves too where no other does."""
    found = [column for title in wanted for column, other in enumerate(titles) if other == title]
    return next((column for column in found if column != ids), ids if ids in found and len(titles) > 2 else None)


def _unlabelled_gene_column(path: Path | str, table: pd.DataFrame, taken: tuple[int, int | None]) -> int:
    """The only other column that holds words."""
    wordy = [
        column
        for column in range(table.shape[1])
        if column not in taken and (~table.iloc[:1000, column].str.match(rf"{OPAQUE_ID}|[-+.\d]*$")).mean() > 0.3
    ]
    if len(wordy) != 1:
        raise UserError(
            f"{path}: cannot tell which column holds gene symbols among {examples(table.columns, 8)}. "
            "Head that column `gene`."
        )
    return wordy[0]


def gene_list(cell: str) -> str:
    return ",".join(gene for gene in dict.fromkeys(re.split(" *(?:[,;]|///) *", cell)) if gene not in _NO_GENE)


def _by_value(cells: pd.Series, tidy: Callable[[str], str]) -> np.ndarray:
    codes, distinct = cells.factorize()
    return distinct.map(tidy).to_numpy()[codes]
