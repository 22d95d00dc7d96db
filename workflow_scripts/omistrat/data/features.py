"""What is known of each feature before any value is seen: its gene, its chromosome, and the user's lists."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from omistrat.catalog.antibodies import antibody_genes, is_antibody
from omistrat.catalog.kinds import KINDS, holds_mutations
from omistrat.data.feature_names import BURDEN, OPAQUE_ID, base_ids, is_date
from omistrat.data.probe_maps import gene_list, read_probe_map
from omistrat.errors import UserError, examples
from omistrat.formats.numbers import is_missing
from omistrat.formats.text import read_names

DROPPED = "in drop_features"


@dataclass(frozen=True)
class FeatureTable:
    """What `describe_features` gives, by row of the matrix. Of millions of names, few ever become Python strings."""

    read: Callable[[list[str] | None], pa.Table]
    """None reads every column."""

    @classmethod
    def from_frame(cls, table: pd.DataFrame) -> FeatureTable:
        whole = pa.Table.from_pandas(table.rename_axis("feature").reset_index(), preserve_index=False)
        return cls(lambda columns: whole if columns is None else whole.select(columns))

    @classmethod
    def open(cls, path: Path) -> FeatureTable:
        return cls(lambda columns: pq.ParquetFile(path).read(columns))

    def to_frame(self) -> pd.DataFrame:
        return self.read(None).to_pandas(ignore_metadata=True).set_index("feature")

    def column(self, name: str) -> pd.Series:
        return self.read([name])[name].to_pandas()

    def names(self, rows: np.ndarray, *further: str) -> pd.DataFrame:
        """The `feature` and `gene` of some rows."""
        return self.read(["feature", "gene", *further]).take(rows).to_pandas(ignore_metadata=True)

    def rows_of(self, features: pd.Series) -> np.ndarray:
        """In ascending order."""
        return np.flatnonzero(pc.is_in(self.read(["feature"])["feature"], pa.array(features, pa.string())).to_numpy())

    def as_probe_map(self) -> pd.DataFrame:
        """Of the chromosome, only whether it is a sex chromosome is known."""
        table = self.read(["feature", "gene", "sex_chromosome"]).to_pandas(ignore_metadata=True)
        return table.set_index("feature")


def with_names(table: pd.DataFrame, features: Mapping[str, FeatureTable], *further: str) -> pd.DataFrame:
    """Adds `feature`, `gene` and any `further` columns to a table with `layer` and matrix `row`."""
    named = [
        features[layer].names(rows.to_numpy(), *further).set_axis(rows.index)
        for layer, rows in table.groupby("layer", observed=True)["row"]
    ]
    return table.join(pd.concat(named or [pd.DataFrame(columns=["feature", "gene", *further])]))


def identifying_genes(kind: str, features: Sequence[str], genes: Sequence[str]) -> list[str]:
    """Without those of antibodies."""
    if not KINDS[kind].may_be_antibodies:
        return list(genes)
    return ["" if is_antibody(feature, gene) else gene for feature, gene in zip(features, genes, strict=True)]


def is_listed(features: pd.Index, path: Path) -> np.ndarray:
    names = pd.Index(list(read_names(path)), object)
    return base_ids(features).isin(names) | features.isin(names) | features.isin(base_ids(names))


def describe_features(
    features: pd.Index,
    probe_map: Path | pd.DataFrame | None = None,
    keep: Path | None = None,
    drop: Path | None = None,
    in_file: pd.DataFrame | None = None,
    kind: str = "other",
) -> pd.DataFrame:
    """`gene`, `sex_chromosome`, `is_mutation` and `listed_out` (why the user's lists exclude it, or empty) by feature.

    `in_file` is the layer's own `MatrixFile.annotation`, which serves where the probe map says nothing.
    """
    table = pd.DataFrame(None, features, ["gene", "chromosome"], object)
    if probe_map is not None:
        known = read_probe_map(probe_map, features)
        table = known.reindex(features)
        if (unmatched := table["gene"].isna()).any():
            by_base = known.set_axis(base_ids(known.index)).loc[lambda rows: ~rows.index.duplicated()]
            table[unmatched] = by_base.reindex(base_ids(features[unmatched])).to_numpy()
        if table["gene"].isna().all():
            label = probe_map if isinstance(probe_map, Path) else "probe_map"
            raise UserError(
                f"{label}: none of its IDs ({examples(known.index)}) is a feature ({examples(features)}). "
                "One column must hold the layer's feature IDs."
            )
    if in_file is not None and len(in_file):
        table = table.where(table.notna(), _usable_annotation(in_file).reindex(features))
    unknown = table["gene"].isna()
    names = features[unknown]
    if names[:1000].str.contains("|", regex=False).any():  # Firehose's TP53|7157, and cBioPortal's AKT1|Akt_pS473
        names = names.str.replace(r"\|.*", "", regex=True)
    table.loc[unknown, "gene"] = names.where(~names.str.match(OPAQUE_ID) & ~is_date(names), "")
    if KINDS[kind].may_be_antibodies and (targets := antibody_genes(features[unknown].tolist())):
        table.loc[unknown, "gene"] = targets
    table["sex_chromosome"] = table.pop("chromosome").isin(["X", "Y"])
    table["is_mutation"] = holds_mutations(kind) & (features != BURDEN)
    table["listed_out"] = ""
    if keep is not None:
        table.loc[~is_listed(features, keep), "listed_out"] = "not in keep_features"
        if (table["listed_out"] != "").all():
            raise UserError(f"{keep}: lists none of the layer's features, which look like {examples(features)}.")
    if drop is not None:
        table.loc[is_listed(features, drop), "listed_out"] = DROPPED
    return table


def _usable_annotation(in_file: pd.DataFrame) -> pd.DataFrame:
    """Without descriptions, placeholders, and mere respellings of the feature's own name."""
    in_file = in_file[~in_file.index.duplicated()]
    genes = in_file["gene"].map(gene_list)
    is_symbol = genes.str.fullmatch(r"[A-Za-z]\S*") & ~genes.str.match(OPAQUE_ID) & ~genes.map(is_missing)
    return in_file.assign(gene=genes.where(is_symbol & (genes.str.upper() != in_file.index.str.upper())))
