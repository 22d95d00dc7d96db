"""Figures of what lies between the subtypes, and of what they explain."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from omistrat.report.style import DARK, GREY, canvas, short, subtype_colour
from omistrat.subtypes.wording import BIN

MOST_CUTS = 5
LINES = {"graded": {"color": DARK, "linewidth": 2.2}, "unstable": {"color": GREY, "linewidth": 1.2, "linestyle": ":"}}


def boundaries(verdicts: pd.DataFrame, histograms: pd.DataFrame, groups: list[list[int]], sizes: list[int]) -> Figure:
    cuts = list(histograms.groupby(["first", "second"], sort=False))[:MOST_CUTS]
    columns = min(3, 1 + len(cuts))
    rows = -(-(1 + len(cuts)) // columns)
    figure, (network, *panels) = canvas(3.4 * columns, 3.1 * rows, rows, columns)
    _draw_network(network, verdicts, groups, sizes)
    for axes, ((first, second), bins) in zip(panels, cuts, strict=False):
        colours = np.where(bins["distance"] < 0, _side_colour(first, "#b4b9c2"), _side_colour(second, GREY))
        axes.bar(bins["distance"], bins["patients"], BIN * 0.92, color=colours)
        sides = " | ".join(short(side.replace(" ", ", "), 20) for side in (first, second))
        axes.set_title(f"{sides}: {'a gap' if bins['gap'].iloc[0] else 'no gap'}")
        axes.set(xlabel="Distance from the border (SD)", ylabel="Held-out patients")
    for axes in panels[len(cuts) :]:
        axes.axis("off")
    return figure


def _side_colour(side: str, of_several: str) -> str:
    return of_several if " " in side else subtype_colour(side)


def _draw_network(axes: Axes, verdicts: pd.DataFrame, groups: list[list[int]], sizes: list[int]) -> None:
    """On a circle, with an empty place between two groups."""
    order = [subtype for group in groups for subtype in (*group, *([0] if len(groups) > 1 else []))]
    angles = np.pi / 2 + 0.3 - 2 * np.pi * np.arange(len(order)) / len(order)
    places = {subtype: (np.cos(angle), np.sin(angle)) for subtype, angle in zip(order, angles, strict=True) if subtype}
    for first, second, verdict in verdicts[["subtype_a", "subtype_b", "verdict"]].to_numpy():
        if verdict in LINES:
            axes.plot(*zip(places[first], places[second], strict=True), zorder=1, **LINES[verdict])
    for subtype, place in places.items():
        axes.scatter(*place, 180 + 1300 * sizes[subtype - 1] / sum(sizes), subtype_colour(subtype), zorder=2)
        axes.text(*place, str(subtype), ha="center", va="center", color="white", weight="bold")
    keys = [Line2D([], [], label=verdict, **style) for verdict, style in LINES.items()]
    keys.append(Line2D([], [], label="no line: distinct", linestyle=""))
    axes.legend(
        handles=keys,
        loc="upper center",
        bbox_to_anchor=(0.5, 0.02),
        ncols=3,
        fontsize=8,
        columnspacing=0.8,
        handlelength=1.3,
    )
    axes.set(xlim=(-1.4, 1.4), ylim=(-1.4, 1.4), aspect="equal")
    axes.axis("off")


def variance(table: pd.DataFrame) -> Figure:
    by_axis = 100 * table.filter(like="latent_")
    figure, (bars, grid) = canvas(9.5, 0.38 * len(table) + 1.2, 1, 2, sharey=True, width_ratios=[2, 3])
    for shift, (column, colour) in zip((-0.18, 0.18), {"latent": GREY, "subtypes": DARK}.items(), strict=True):
        drawn = bars.barh(
            table.index + shift, 100 * table[column], 0.34, color=colour, label=column.replace("latent", "latent space")
        )
        bars.bar_label(drawn, fmt="%.0f", padding=2, fontsize=8)
    bars.set_yticks(table.index, list(map(short, table["layer"])))
    bars.set(xlabel="Variance explained (%)", xlim=(0, 115 * table[["latent", "subtypes"]].max(axis=None)))
    bars.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)
    grid.imshow(by_axis, "Purples", aspect="auto", vmin=0)
    for (row, column), value in np.ndenumerate(by_axis):
        colour = "white" if value > 0.6 * by_axis.max(axis=None) else DARK
        grid.text(column, row, f"{value:.1f}", ha="center", va="center", fontsize=8, color=colour)
    grid.set_xticks(range(by_axis.shape[1]), range(1, by_axis.shape[1] + 1))
    grid.set_xlabel("Latent axis")
    grid.spines[:].set_visible(False)
    return figure
