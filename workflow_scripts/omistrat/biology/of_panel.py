"""What a panel's markers point to: their targets, their diseases, and the gene sets that they reach."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import pandas as pd

from omistrat.biology import candidates as lookup
from omistrat.biology.enrichment import NOMINAL, panel_enrichment
from omistrat.biology.resources import Resources, symbols
from omistrat.catalog.kinds import holds_mirnas
from omistrat.data.tables import stack_tables
from omistrat.settings import Biology


class PanelBiology(NamedTuple):
    mirna_targets: pd.DataFrame
    mirna_diseases: pd.DataFrame
    terms: pd.DataFrame
    reach: pd.DataFrame
    """For comparing cohorts: each feature, target and term that the panel or a random one could reach."""


def expressed_genes(layers: Iterable[tuple[pd.Series, pd.Series]]) -> set[str]:
    """From each layer's genes, and the share of patients in whom each is detected."""
    expressed: set[str] = set()
    for genes, detected in layers:
        expressed.update(*map(symbols, genes[detected > 0.5].unique()))
    return expressed


def explain_panel(
    candidates: pd.DataFrame, kinds: Mapping[str, str], resources: Resources, expressed: set[str], settings: Biology
) -> PanelBiology:
    """`candidates` are those of `tabulate_markers`. With no `expressed` genes, every target counts."""
    candidates = candidates.sort_index()
    genes = lookup.candidate_genes(candidates, kinds, resources, expressed or None)
    is_mirna = candidates["layer"].map(kinds).map(holds_mirnas)
    mirnas = candidates[is_mirna & candidates["in_panel"]]
    targets = mirnas[["feature", "gene"]].assign(target=genes[mirnas.index].map(sorted)).explode("target").dropna()
    diseases = pd.DataFrame(columns=["mirna", "disease"])
    if resources.diseases is not None:
        diseases = lookup.mirna_diseases(mirnas["gene"], resources.diseases)

    shared_names = lookup.shared_name(candidates, kinds).map(lambda name: [name])
    reach = [lookup.chance_of_reaching(candidates, shared_names).assign(kind="feature")]
    if genes[is_mirna].map(len).any():
        reach.append(lookup.chance_of_reaching(candidates[is_mirna], genes[is_mirna]).assign(kind="target"))
    terms, layers, in_panel = [], candidates["layer"].to_numpy(), candidates["in_panel"].to_numpy()
    for name, library in resources.gene_sets.items():
        tests = panel_enrichment(genes.tolist(), layers, in_panel, library, settings)
        if len(tests):
            terms.append(tests[tests["overlap"] > 0].drop(columns="chance").assign(query="panel", library=name))
            items = pd.DataFrame(
                {"item": f"{name}: " + tests["term"], "observed": tests["p"] < NOMINAL, "kind": "term"}
            )
            reach.append(items.join(tests[["chance", "p", "overlap"]]))
    targets["expressed"] = "yes" if expressed else "unknown"
    return PanelBiology(targets, diseases, stack_tables(terms), stack_tables(reach))
