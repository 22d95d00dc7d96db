"""Figures of the subtype half."""

from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from omistrat.report.style import DARK, GREY, canvas, feature_labels, subtype_colour
from omistrat.subtypes.trough import GAP_EVIDENCE
from omistrat.subtypes.wording import REPEATABLE


def latent_space(latent: pd.DataFrame) -> Figure:
    others = [name for name in ("latent_2", "latent_3") if name in latent]
    figure, panels = canvas(4.2 * len(others) + 1.3, 3.6, 1, len(others))
    for axes, other in zip(panels, others, strict=True):
        for subtype, members in latent.groupby("subtype"):
            style = {"color": subtype_colour(subtype), "linewidths": 0, "rasterized": len(latent) > 2000}
            axes.scatter(
                members["latent_1"], members[other], 13, alpha=0.8, label=f"Subtype {subtype} ({len(members)})", **style
            )
        axes.set(xlabel="Latent axis 1", ylabel=other.replace("latent_", "Latent axis "))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", markerscale=1.6)
    return figure


def choice_of_k(scores: pd.DataFrame, chosen: int) -> Figure:
    titles = {
        "evidence": "Evidence for a gap",
        "repeatability": "Least repeatable cut",
        "stability": "Stability",
        "silhouette": "Silhouette",
        "explained": "Scree",
    }
    figure, panels = canvas(10.5, 2.2, 1, len(titles))
    for axes, (column, title) in zip(panels, titles.items(), strict=True):
        axes.axvline(chosen, color=GREY, linewidth=7, alpha=0.25)
        axes.plot(scores["k"], scores[column], "o-", color=DARK, markersize=4)
        axes.set(title=title, xlabel="k", xticks=scores["k"][:: 1 + len(scores) // 12])
    for axes, threshold in zip(panels, (GAP_EVIDENCE, REPEATABLE), strict=False):
        axes.axhline(threshold, color=GREY, linewidth=0.8, linestyle=":")
    panels[1].set_ylim(0.4, 1.02)
    panels[2].set_ylim(0, 1.03)
    return figure


def splitting(by_k: pd.DataFrame, chosen: int) -> Figure:
    """A band for every flow of patients from one k to the next, coloured by their subtype at the chosen k."""
    wide = by_k.pivot(index="patient", columns="k", values="subtype")
    figure, (axes,) = canvas(10, 3.2)
    final, gap, curve = wide[chosen], len(wide) * 0.03, np.linspace(0, 1, 20)
    places, place = {}, wide.iloc[:, 0].astype(float)
    for k in wide:  # each cluster sits where its patients came from, so that few bands cross
        places[k] = place = place.groupby(wide[k]).transform("mean").add(wide[k] * 1e-6).rank(method="dense")
    for column, (left, right) in enumerate(pairwise(wide)):
        flows = (
            pd.DataFrame({"left": places[left], "right": places[right], "subtype": final}).value_counts().reset_index()
        )
        for side, other in (("left", "right"), ("right", "left")):
            flows = flows.sort_values([side, other, "subtype"])
            flows[f"{side}_y"] = flows["count"].cumsum() - flows["count"] + gap * (flows[side] - flows[side].max() / 2)
        for flow in flows.to_dict("records"):
            bottom = flow["left_y"] + (flow["right_y"] - flow["left_y"]) * curve**2 * (3 - 2 * curve)
            axes.fill_between(
                column + curve,
                bottom,
                bottom + flow["count"],
                color=subtype_colour(flow["subtype"]),
                alpha=0.75,
                linewidth=0,
            )
    for column, k in enumerate(wide):
        sizes = places[k].value_counts().sort_index()
        axes.bar(column, sizes, 0.05, sizes.cumsum() - sizes + gap * (sizes.index - sizes.index.max() / 2), color=DARK)
    axes.set_xticks(range(wide.shape[1]), [f"k = {k} (chosen)" if k == chosen else f"k = {k}" for k in wide])
    axes.set_yticks([])
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    return figure


def signature_heatmap(heatmap: pd.DataFrame, assignments: pd.DataFrame) -> Figure:
    order = assignments["subtype"].argsort(kind="stable").to_numpy()
    subtypes = assignments["subtype"].to_numpy()[order]
    figure, (strip, axes) = canvas(10, 0.135 * len(heatmap) + 1.1, 2, height_ratios=[1.6, len(heatmap)], sharex=True)
    strip.imshow([[to_rgb(subtype_colour(subtype)) for subtype in subtypes]], aspect="auto", interpolation="none")
    colours = colormaps["RdBu_r"].with_extremes(bad="#c9ccd1")
    image = axes.imshow(
        heatmap.iloc[:, 4:].to_numpy(float)[:, order],
        colours,
        vmin=-2.5,
        vmax=2.5,
        aspect="auto",
        interpolation="nearest",
    )
    for subtype in np.unique(subtypes):
        columns = np.flatnonzero(subtypes == subtype)
        strip.text(columns.mean(), 0, str(subtype), ha="center", va="center", color="white", weight="bold")
        axes.axvline(columns[-1] + 0.5, color="white", linewidth=1.5)
    for boundary in np.flatnonzero(np.diff(heatmap["subtype"])):
        axes.axhline(boundary + 0.5, color="white", linewidth=1.5)
    labels = [f"{label} · {layer}" for label, layer in zip(feature_labels(heatmap), heatmap["layer"], strict=True)]
    axes.set_yticks(range(len(heatmap)), labels, fontsize=7.5)
    axes.set(xticks=[], xlabel="Patients")
    axes.spines[:].set_visible(False)
    strip.axis("off")
    figure.colorbar(image, ax=axes, shrink=min(1, 15 / len(heatmap)), aspect=14, pad=0.01, label="z-score")
    return figure
