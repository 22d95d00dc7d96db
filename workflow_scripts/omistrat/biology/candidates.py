"""The genes behind a cohort's candidate features, and how likely a random panel is to reach each."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from omistrat.biology.enrichment import hypergeometric_tail
from omistrat.biology.mirna import family
from omistrat.biology.resources import Resources, symbols
from omistrat.catalog.antibodies import is_antibody
from omistrat.catalog.kinds import KINDS, holds_mirnas
from omistrat.data.feature_names import base_ids


def candidate_genes(
    candidates: pd.DataFrame, kinds: Mapping[str, str], resources: Resources, expressed: set[str] | None
) -> pd.Series:
    """A miRNA's validated targets, among the `expressed` genes if those are known; any other feature's own genes."""
    parts = []
    for layer, features in candidates.groupby("layer"):
        if not holds_mirnas(kinds[layer]):
            genes = [frozenset(symbols(cell)) for cell in features["genes"]]
        elif resources.targets is None:
            genes = [frozenset()] * len(features)
        else:
            targets = resources.names.targets(pd.Index(features["feature"]), resources.targets)
            genes = [found if expressed is None else found & expressed for found in targets]
        parts.append(pd.Series(genes, features.index, object))
    return pd.concat(parts).sort_index()


def shared_name(table: pd.DataFrame, kinds: Mapping[str, str]) -> pd.Series:
    """A name that one feature has in every cohort, whatever its ID there: the kind, and the gene or probe."""
    kind = table["layer"].map(kinds)
    by_id = kind.isin([name for name in KINDS if KINDS[name].features == "probes"]) | (table["gene"] == "")
    is_protein = kind.isin([name for name in KINDS if KINDS[name].may_be_antibodies])
    by_id[is_protein] |= np.array(
        list(map(is_antibody, table["feature"][is_protein], table["gene"][is_protein], strict=True)), bool
    )
    return kind + ": " + table["gene"].mask(by_id, pd.Series(base_ids(pd.Index(table["feature"])), table.index))


def chance_of_reaching(candidates: pd.DataFrame, items: pd.Series) -> pd.DataFrame:
    """For each `item` in the candidates' lists: whether the panel reaches it, and the chance that a random one does."""
    links = candidates.assign(item=items.map(sorted)).explode("item").dropna(subset="item")
    sizes = candidates.groupby("layer")["in_panel"].agg(["size", "sum"])
    counts = links.groupby(["item", "layer"]).size()
    total, drawn = sizes.loc[counts.index.get_level_values("layer")].to_numpy().T
    missed = pd.Series(1 - hypergeometric_tail(1, total, counts, drawn), counts.index).groupby("item").prod()
    return pd.DataFrame({"observed": links.groupby("item")["in_panel"].any(), "chance": 1 - missed}).reset_index()


def mirna_diseases(mirnas: pd.Series, diseases: pd.DataFrame) -> pd.DataFrame:
    """Disease databases name stem-loops, often without the locus, so miRNAs are matched by family."""
    known = diseases.assign(family=diseases["mirna"].map(family))[["family", "disease"]].drop_duplicates()
    return pd.DataFrame({"mirna": mirnas, "family": mirnas.map(family).astype(str)}).merge(known).drop(columns="family")
