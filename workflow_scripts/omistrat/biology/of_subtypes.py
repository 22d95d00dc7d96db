"""The gene sets in which each subtype stands out."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pandas as pd

from omistrat.biology.by_patient import gene_values, p_in_direction, set_statistics
from omistrat.biology.enrichment import testable_sets
from omistrat.biology.gsea import gsea, mean_by_gene
from omistrat.biology.resources import GeneSets
from omistrat.catalog.kinds import holds_mirnas
from omistrat.data.features import FeatureTable
from omistrat.data.preprocessing import ScaledLayer
from omistrat.data.tables import stack_tables
from omistrat.runtime.seeds import derive_seed
from omistrat.settings import Biology
from omistrat.survival.multiple_testing import benjamini_hochberg

COLUMNS = ["query", "library", "term", "overlap", "p", "q", "layer", "nes", "es", "features", "term_size"]
COLUMNS += ["query_size", "background", "p_hypergeometric", "p_genes", "p_patients", "genes"]


def enrich_subtypes(
    statistics_of: Callable[[str], pd.DataFrame],
    layers: Mapping[str, ScaledLayer],
    features: Mapping[str, FeatureTable],
    kinds: Mapping[str, str],
    subtypes: pd.Series,
    libraries: Mapping[str, GeneSets],
    settings: Biology,
    seed: int,
) -> pd.DataFrame:
    """A term must stand out among random genes and among random patients, so `p` and `q` are the larger of the two.

    `statistics_of` gives a layer's `t` by `subtype` and `gene`.
    """
    tables = []
    for name, layer in layers.items():
        if not libraries or holds_mirnas(kinds[name]) or not (mean_t := mean_by_gene(statistics_of(name))).size:
            continue
        table = gsea(mean_t.add_prefix("subtype "), libraries, settings, derive_seed(seed, name))
        if len(table):
            genes = features[name].names(layer.preprocessing.rows)["gene"]
            values, labels = (
                gene_values(layer.blocks(), genes, mean_t.index),
                subtypes.loc[layer.patients[layer.present]],
            )
            z = _across_patients(values, mean_t.index, labels.to_numpy(), libraries, settings)
            z = z.reindex(pd.MultiIndex.from_frame(table[["library", "term", "query"]])).to_numpy()
            tables.append(table.assign(layer=name, p_genes=table["p"], p_patients=p_in_direction(z, table["es"])))
    if not tables:
        return pd.DataFrame()
    table = pd.concat(tables, ignore_index=True)
    # Across the whole table, so that subtypes which mean nothing seldom show any term at all.
    q = np.maximum(table["q"], benjamini_hochberg(table["p_patients"].to_numpy()))
    return table.assign(p=table[["p_genes", "p_patients"]].max(axis=1), q=q)


def _across_patients(
    values: np.ndarray, genes: pd.Index, subtypes: np.ndarray, libraries: Mapping[str, GeneSets], settings: Biology
) -> pd.Series:
    """By library, term and query."""
    found = {}
    for name, library in libraries.items():
        terms, members = testable_sets(library, genes, settings)
        if len(terms):
            found[name] = set_statistics(members, values, subtypes).set_axis(terms).add_prefix("subtype ").stack()
    return pd.concat(found)


def enrichment_table(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """The subtypes' and the panel's terms together, each query's strongest first."""
    table = stack_tables(tables).reindex(columns=COLUMNS)
    table["strength"] = -table["nes"].abs()
    return table.sort_values(["query", "p", "strength", "library", "term"])[COLUMNS]
