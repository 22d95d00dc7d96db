"""What cohorts' panels share, beside what random panels would.

`reach` has a row for each `cohort` and `item` that could have been reached: `observed`, and its `chance`.
"""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from omistrat.biology.candidates import shared_name
from omistrat.biology.enrichment import testable_sets
from omistrat.biology.resources import GeneSets
from omistrat.settings import Biology
from omistrat.survival.multiple_testing import benjamini_hochberg

MAP_TERMS, MAP_SIMILARITY = 15, 0.25


def _wide(reach: pd.DataFrame, column: str) -> pd.DataFrame:
    return reach.pivot(index="item", columns="cohort", values=column).astype(float).fillna(0)


def overlaps(reach: pd.DataFrame) -> pd.DataFrame:
    """For each pair of cohorts, and each larger group that shares something: the items in all of them."""
    observed, chance = _wide(reach, "observed") > 0, _wide(reach, "chance")
    seen = {tuple(observed.columns[row]) for row in observed.to_numpy() if row.sum() > 2}
    rows = []
    for group in sorted({*combinations(observed.columns, 2), *seen}, key=lambda group: (len(group), group)):
        shared = observed.index[observed[list(group)].all(axis=1)]
        rows.append((", ".join(group), len(shared), chance[list(group)].prod(axis=1).sum(), ", ".join(shared)))
    return pd.DataFrame(rows, columns=["cohorts", "shared", "expected", "items"])


def memberships(reach: pd.DataFrame) -> pd.DataFrame:
    """How many items each exact combination of cohorts has, which is what an UpSet plot shows."""
    groups = reach[reach["observed"]].sort_values("cohort").groupby("item")["cohort"].agg(", ".join)
    return groups.value_counts().sort_index().rename_axis("cohorts").reset_index(name="count")


def shared_target_diseases(reach: pd.DataFrame, library: GeneSets) -> pd.DataFrame:
    """Diseases among the targets that two or more panels share.

    `expected` weighs each gene by its chance of being shared, since well-studied genes are both much targeted and
    linked to many diseases. The p-value still takes genes as independent, so it only ranks.
    """
    chance, shared = _wide(reach, "chance").clip(upper=1 - 1e-9), _wide(reach, "observed").sum(axis=1) > 1
    none = (1 - chance).prod(axis=1)
    twice = (1 - none * (1 + (chance / (1 - chance)).sum(axis=1))).clip(lower=0)
    terms, members = testable_sets(library, chance.index, Biology())
    overlap = members @ shared.to_numpy(int)
    expected = members @ twice.to_numpy() * shared.sum() / max(twice.sum(), 1e-12)
    p = np.where(overlap > 0, special.pdtrc(overlap - 1, expected), 1)
    genes = [",".join(sorted(library[term].intersection(shared.index[shared]))) for term in terms]
    table = pd.DataFrame(
        {"term": terms, "overlap": overlap, "expected": expected, "p": p, "q": benjamini_hochberg(p), "genes": genes}
    )
    return table[table["overlap"] > 1].sort_values(["p", "term"], ignore_index=True)


def enrichment_map(diseases: pd.DataFrame) -> pd.DataFrame:
    """Links between the leading terms that rest on much the same genes (Jaccard index)."""
    genes = {term: set(cell.split(",")) for term, cell in diseases[["term", "genes"]].head(MAP_TERMS).to_numpy()}
    links = [(a, b, len(genes[a] & genes[b]) / len(genes[a] | genes[b])) for a, b in combinations(genes, 2)]
    return pd.DataFrame(
        [link for link in links if link[2] >= MAP_SIMILARITY], columns=["first", "second", "similarity"]
    )


def compare_cohorts(
    reach: pd.DataFrame, marker_curves: pd.DataFrame, diseases: GeneSets | None
) -> dict[str, pd.DataFrame]:
    """What the cohorts' panels share, as named tables. Both inputs have a `cohort` and an `item`."""
    tables: dict[str, pd.DataFrame] = {}
    for kind, reached in reach.groupby("kind"):
        if reached["cohort"].nunique() > 1:
            tables |= {f"shared_{kind}s": overlaps(reached), f"upset_{kind}s": memberships(reached)}
    shared = reach[reach.groupby(["kind", "item"])["observed"].transform("sum") > 1]
    tables["term_dots"] = shared[shared["kind"] == "term"].filter(["cohort", "item", "overlap", "p"])
    tables["shared_marker_curves"] = marker_curves[marker_curves["item"].isin(shared["item"])]
    if "shared_targets" in tables and diseases:
        enriched = shared_target_diseases(reach[reach["kind"] == "target"], diseases)
        tables |= {"target_diseases": enriched, "target_disease_links": enrichment_map(enriched)}
    return tables


def shared_markers(panels: pd.DataFrame) -> pd.DataFrame:
    """The markers of two panels or more, with their direction in each. `panels` have a `cohort` and an `item`."""
    shared = panels[panels.groupby("item")["cohort"].transform("nunique") > 1].sort_values(["item", "cohort"])
    direction = np.where(shared["coefficient"] > 0, "higher is worse", "higher is better")
    agrees = (shared["coefficient"] > 0).groupby(shared["item"]).transform("nunique") == 1
    columns = ["item", "cohort", "feature", "direction", "agrees", "hazard_ratio", "hr_ci_low", "hr_ci_high"]
    return shared.assign(direction=direction, agrees=agrees)[columns]


def with_shared_names(marker_curves: pd.DataFrame, kinds: Mapping[str, Mapping[str, str]]) -> pd.DataFrame:
    """Adds the `item` that a marker is in every cohort. `kinds` holds each cohort's layers' kinds."""
    by_cohort = marker_curves.groupby("cohort")
    return pd.concat(curves.assign(item=shared_name(curves, kinds[cohort])) for cohort, curves in by_cohort)
