"""Readers of annotation tables, in their live formats and as they are commonly exported."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from omistrat.biology.mirna import MirnaNames
from omistrat.errors import UserError, examples
from omistrat.formats.files import open_bytes, require_annotation_size, text_lines
from omistrat.formats.text import read_cells

GeneSets = dict[str, frozenset[str]]


def symbol(name: str) -> str:
    """Tables disagree on case, and R turns `HLA-A` into `HLA_A` or `HLA.A`."""
    return name.strip().upper().replace("_", "-").replace(".", "-")


def symbols(genes: str) -> list[str]:
    """The genes in a comma-separated cell. `TP53|7157` is TP53."""
    return [symbol(name.partition("|")[0]) for name in genes.split(",") if name]


def read_gmt(path: Path) -> GeneSets:
    require_annotation_size(path)
    sets = {}
    for line in text_lines(path):
        term, *fields = line.lstrip("\ufeff").rstrip("\r\n").split("\t")
        if genes := frozenset(symbol(gene.partition(",")[0]) for gene in fields[1:] if gene.strip()):
            sets[term] = genes
    if not sets:
        raise UserError(f"{path}: no gene set found. A GMT line holds a name, a description and genes, split by tabs.")
    return sets


def _columns(path: Path, table: pd.DataFrame, **spellings: Iterable[str]) -> pd.DataFrame:
    plain = {re.sub("[^a-z]", "", name.lower()): name for name in reversed(table.columns)}
    found = {
        wanted: next((plain[name] for name in names if name in plain), None) for wanted, names in spellings.items()
    }
    if missing := [wanted for wanted, name in found.items() if name is None]:
        raise UserError(f"{path}: no {missing[0]} column among {examples(table.columns, 8)}.")
    return pd.DataFrame({wanted: table[name].str.strip() for wanted, name in found.items()}).dropna()


def _human(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["mirna"].str.match(r"hsa-|mir-|let-", case=False)].drop_duplicates()


def read_targets(path: Path) -> pd.DataFrame:
    """`mirna` and `gene`, without the pairs that were tested and found not to interact."""
    table = read_cells(path)
    refuted = table.filter(regex="(?i)^support.?type").apply(lambda column: column.str.startswith("Non-")).any(axis=1)
    pairs = _columns(
        path, table[~refuted], mirna=("mirna", "mir"), gene=("targetgene", "targetsymbol", "target", "gene")
    )
    return _human(pairs.assign(gene=pairs["gene"].map(symbol)))


def read_diseases(path: Path) -> pd.DataFrame:
    require_annotation_size(path)
    with open_bytes(path) as stream:
        # HMDD is Latin-1, and its free text holds stray quotes and tabs.
        table = pd.read_csv(
            stream, sep="\t", dtype=str, encoding="latin-1", quoting=3, usecols=lambda _: True, index_col=False
        )
    return _human(_columns(path, table, mirna=("mirna", "mir"), disease=("disease",)))


def read_mirna_names(path: Path) -> MirnaNames:
    require_annotation_size(path)
    lines = list(text_lines(path))
    if any(line.startswith(">") for line in lines[:5]):
        rows = [(*line[1:].split()[1::-1], "") for line in lines if line.startswith(">hsa-")]
    elif any(line.startswith("##gff") for line in lines[:5]):
        records = [dict(re.findall(r"(\w+)=([^;\s]+)", line)) for line in lines if not line.startswith("#")]
        names = {record["ID"]: record["Name"] for record in records if "ID" in record}
        rows = [(r["Alias"], r["Name"], names.get(r["Derives_from"], "")) for r in records if "Derives_from" in r]
    else:
        table = read_cells(path)
        if "version" in table:
            table = table.sort_values("version", key=lambda v: v.str.extract(r"(\d+)")[0].astype(float), kind="stable")
        rows = _columns(
            path, table, accession=("matureaccession",), mature=("maturename",), stem=("precursorname",)
        ).values
    if not len(rows):
        raise UserError(f"{path}: no human miRNA found.")
    return MirnaNames(rows)


READERS = {
    "gene_sets": read_gmt,
    "mirna_targets": read_targets,
    "mirna_diseases": read_diseases,
    "mirna_names": read_mirna_names,
}


@dataclass(frozen=True)
class Resources:
    gene_sets: dict[str, GeneSets]
    targets: pd.DataFrame | None
    diseases: pd.DataFrame | None
    names: MirnaNames

    @classmethod
    def read(cls, files: Mapping[str, Path]) -> Resources:
        """`files` are by their key under `annotation`. An empty one stands for a download that failed."""
        read = {key: READERS[key.partition(".")[0]](path) for key, path in files.items() if path.stat().st_size}
        return cls(
            {key.partition(".")[2]: sets for key, sets in read.items() if key.startswith("gene_sets.")},
            read.get("mirna_targets"),
            read.get("mirna_diseases"),
            read.get("mirna_names", MirnaNames([])),
        )
