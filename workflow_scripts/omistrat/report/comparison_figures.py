"""Figures that compare cohorts."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from omistrat.report.style import DARK, GREY, MODEL_COLOURS, PALETTE, canvas, draw_intervals, short

UPSET_COLUMNS, DOT_ROWS, NETWORK_DISEASES, NETWORK_MIRNAS = 25, 25, 10, 15


def concordance_by_cohort(performance: pd.DataFrame) -> Figure:
    cohorts, models = performance["cohort"].unique(), [m for m in MODEL_COLOURS if m in set(performance["model"])]
    columns = min(4, len(cohorts))
    figure, panels = canvas(
        2.3 * columns + 1.5, 1.9 * -(-len(cohorts) // 4), -(-len(cohorts) // 4), columns, sharex=True, sharey=True
    )
    for axes, cohort in zip(panels, cohorts, strict=False):
        rows = performance[performance["cohort"] == cohort].set_index("model").reindex(models)
        draw_intervals(
            axes, models, rows[["c_index", "ci_low", "ci_high"]], 0.5, [MODEL_COLOURS[model] for model in models]
        )
        axes.set(title=cohort, xlabel="C-index")
    for axes in panels[len(cohorts) :]:
        axes.axis("off")
    return figure


def upset(counts: pd.DataFrame, items: str) -> Figure:
    counts = counts.sort_values("count", ascending=False, kind="stable").head(UPSET_COLUMNS)
    groups = counts["cohorts"].str.split(", ")
    cohorts = sorted(set(groups.explode()))
    height = 0.22 * len(cohorts) + 0.1
    figure, (bars, dots) = canvas(
        max(3.5, 0.32 * len(counts) + 1.2), 2.2 + height, 2, height_ratios=[2, height], sharex=True
    )
    bars.bar_label(bars.bar(range(len(counts)), counts["count"], 0.7, color=DARK), fontsize=8)
    bars.set(ylabel=items, xticks=[])
    bars.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    for column, group in enumerate(groups):
        dots.plot([column] * len(cohorts), range(len(cohorts)), "o", color="#e2e4e8")
        dots.plot([column] * len(group), [cohorts.index(cohort) for cohort in group], "o-", color=DARK)
    dots.set_yticks(range(len(cohorts)), cohorts)
    dots.set_ylim(len(cohorts) - 0.5, -0.5)
    dots.tick_params(length=0)
    dots.spines[:].set_visible(False)
    return figure


def term_dots(dots: pd.DataFrame) -> Figure:
    strength = -np.log10(dots["p"])
    terms = strength.groupby(dots["item"]).sum().nlargest(DOT_ROWS).index
    shown, cohorts = dots[dots["item"].isin(terms) & (dots["overlap"] > 0)], pd.Index(dots["cohort"].unique())
    figure, (axes,) = canvas(7.5 + 0.5 * len(cohorts), max(2.6, 0.24 * len(terms) + 0.9))
    area = 110 / shown["overlap"].max()
    points = axes.scatter(
        cohorts.get_indexer(shown["cohort"]),
        terms.get_indexer(shown["item"]),
        shown["overlap"] * area + 10,
        strength[shown.index],
        cmap="viridis_r",
        vmin=0,
    )
    axes.set_xticks(range(len(cohorts)), cohorts)
    axes.set_yticks(range(len(terms)), [short(term, 80) for term in terms], fontsize=8)
    axes.set(xlim=(-0.5, len(cohorts) - 0.5), ylim=(len(terms) - 0.5, -0.5))
    figure.colorbar(points, label="-log10 calibrated p", shrink=0.6)
    sizes = points.legend_elements(
        "sizes", num=MaxNLocator(3, integer=True), func=lambda size: (size - 10) / area, fmt="{x:.0f}", color=GREY
    )
    figure.legend(*sizes, loc="outside right upper", title="Genes")
    return figure


def enrichment_map(diseases: pd.DataFrame, links: pd.DataFrame) -> Figure:
    """Terms stand in a column, so that long names stay legible, and arcs join those that share genes."""
    figure, (axes,) = canvas(8, max(2.2, 0.3 * len(diseases) + 0.5))
    rows, angles = pd.Index(diseases["term"]), np.linspace(0, np.pi, 40)
    for first, second, similarity in links.to_numpy():
        low, high = sorted(rows.get_indexer([first, second]))
        radius = (high - low) / 2
        axes.plot(
            radius * np.sin(angles),
            low + radius * (1 - np.cos(angles)),
            color=GREY,
            linewidth=3 * similarity,
            alpha=0.6,
        )
    sizes = 30 + 150 * diseases["overlap"] / diseases["overlap"].max()
    points = axes.scatter(
        [0] * len(rows), range(len(rows)), sizes, -np.log10(diseases["p"]), cmap="viridis_r", vmin=0, zorder=3
    )
    axes.set_yticks(
        range(len(rows)), [f"{short(term, 55)} ({count})" for term, count in diseases[["term", "overlap"]].to_numpy()]
    )
    axes.set(xticks=[], xlim=(-0.4, len(rows) / 2), ylim=(len(rows) - 0.5, -0.5))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    figure.colorbar(points, label="-log10 p", shrink=0.6)
    return figure


def mirna_disease_network(links: pd.DataFrame) -> Figure:
    cohorts = links.groupby("mirna")["cohort"].unique()
    ranked = pd.DataFrame({"cohorts": cohorts.map(len), "links": links.groupby("mirna")["disease"].nunique()})
    mirnas = ranked.sort_values(["cohorts", "links"], ascending=False, kind="stable").index[:NETWORK_MIRNAS]
    edges = links.loc[links["mirna"].isin(mirnas), ["mirna", "disease"]].drop_duplicates()
    diseases = edges.groupby("disease").size().nlargest(NETWORK_DISEASES)
    figure, (axes,) = canvas(9, 0.28 * max(len(mirnas), len(diseases)) + 0.6)
    left, right = (pd.Series(np.linspace(0, 1, len(names)), names) for names in (mirnas, diseases.index))
    for mirna, disease in edges[edges["disease"].isin(diseases.index)].to_numpy():
        shared = len(cohorts[mirna]) > 1
        axes.plot(
            [0, 1],
            [left[mirna], right[disease]],
            color=PALETTE[5] if shared else GREY,
            linewidth=0.6,
            alpha=0.7 if shared else 0.35,
        )
    axes.scatter(
        [0] * len(left), left, 25, [PALETTE[5] if len(cohorts[mirna]) > 1 else DARK for mirna in mirnas], zorder=3
    )
    axes.scatter([1] * len(right), right, 15 + 6 * diseases, PALETTE[0], zorder=3)
    for mirna, place in left.items():
        axes.text(
            -0.03, place, f"{short(mirna)} ({short(', '.join(cohorts[mirna]))})", ha="right", va="center", fontsize=8
        )
    for disease, place in right.items():
        axes.text(1.04, place, short(disease, 45), va="center", fontsize=8)
    axes.invert_yaxis()
    axes.axis("off")
    return figure
