"""Kaplan-Meier figures."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from omistrat.report.style import LEVEL_COLOURS, YEAR, canvas, p_text, subtype_colour

MOST_SPLITS = 30
FEWEST_AT_RISK = 5  # the axis ends where hardly anyone is left


def _groups(curves: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    order = list(LEVEL_COLOURS)
    groups = [(str(group), curve) for group, curve in curves.groupby("group", sort=False)]
    return sorted(groups, key=lambda item: order.index(item[0]) if item[0] in order else float(item[0].split()[0]))


def _last_year(curves: pd.DataFrame) -> float:
    followed = curves["time"][curves["at_risk"] >= FEWEST_AT_RISK]
    return max(followed.max() if len(followed) else 0, curves["time"].median()) / YEAR


def draw_curves(axes: Axes, curves: pd.DataFrame, colour: Callable[[str], str], label: str, detail: bool) -> None:
    groups = _groups(curves)
    for group, curve in groups:
        years, censored = curve["time"] / YEAR, curve["censored"] > 0
        axes.step(years, curve["survival"], where="post", color=colour(group), label=label.format(group), linewidth=1.4)
        if detail:
            axes.plot(years[censored], curve["survival"][censored], "|", color=colour(group), markersize=3.5, mew=0.6)
        if detail and len(groups) <= 3:
            axes.fill_between(
                years, curve["low"], curve["high"], step="post", color=colour(group), alpha=0.12, linewidth=0
            )
    axes.set(xlim=(0, _last_year(curves)), ylim=(0, 1.02))


def curves_with_risk_table(curves: pd.DataFrame, label: str, p: float | None, colour: Callable[[str], str]) -> Figure:
    groups = _groups(curves)
    figure, (axes, table) = canvas(
        5.2, 3.65 + 0.17 * len(groups), 2, height_ratios=[3, 0.17 * len(groups) + 0.1], sharex=True
    )
    draw_curves(axes, curves, colour, label, True)
    ticks = MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(*axes.get_xlim())
    ticks = [tick for tick in ticks if 0 <= tick <= axes.get_xlim()[1]]
    axes.set(xticks=ticks, xlabel="Years", ylabel="Event-free share")
    axes.tick_params(labelbottom=True)
    axes.set_title(f"Log-rank {p_text(p)}", loc="right")
    figure.legend(loc="outside upper center", fontsize=8, ncols=min(len(groups), 4))
    for row, (group, curve) in enumerate(groups):
        at_risk = np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"] / YEAR, ticks)]
        for tick, count in zip(ticks, at_risk, strict=True):
            table.text(tick, row, str(count), ha="center", va="center", fontsize=8, color=colour(group))
    table.set_yticks(range(len(groups)), [label.format(group) for group, _ in groups], fontsize=8)
    table.set_ylim(len(groups) - 0.5, -0.5)
    table.set_title("At risk", loc="left", fontsize=8, pad=2)
    table.tick_params(length=0, labelbottom=False, pad=14)
    table.spines[:].set_visible(False)
    return figure


def subtype_curves(curves: pd.DataFrame, p: float | None) -> Figure:
    return curves_with_risk_table(curves, "Subtype {}", p, subtype_colour)


def risk_curves(curves: pd.DataFrame) -> Figure:
    return curves_with_risk_table(curves, "{} risk", curves["logrank_p"].iloc[0], LEVEL_COLOURS.__getitem__)


def age_curves(curves: pd.DataFrame) -> Figure:
    colours = dict(zip((group for group, _ in _groups(curves)), LEVEL_COLOURS.values(), strict=False))
    return curves_with_risk_table(curves, "Age {}", curves["logrank_p"].iloc[0], colours.__getitem__)


def median_splits(panels: list[tuple[str, pd.DataFrame]]) -> Figure:
    """Small multiples. They are laid out by hand and share their ticks, since automatic layout would take seconds."""
    panels = panels[:MOST_SPLITS]
    columns, rows = min(5, len(panels)), -(-len(panels) // 5)
    width, height = 1.68 * columns + 0.6, 1.6 * rows + 0.85
    figure = Figure((width, height))
    margins = {"left": 0.6 / width, "right": 0.99, "bottom": 0.45 / height, "top": 1 - 0.6 / height}
    grid = figure.add_gridspec(rows, columns, hspace=0.6, wspace=0.12, **margins)
    last = max(_last_year(curves) for _, curves in panels)
    for slot, (title, curves) in enumerate(panels):
        axes = figure.add_subplot(grid[slot])
        draw_curves(axes, curves, LEVEL_COLOURS.__getitem__, "{}", False)
        axes.set(xlim=(0, last), yticks=[0, 0.5, 1] if slot % columns == 0 else [])
        axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
        p = p_text(curves["logrank_p"].iloc[0])
        axes.set_title(f"{title}\n{p}", fontsize=7.5 if len(title) < 28 else 6, y=1, pad=3)
    lines = {line.get_label(): line for axes in figure.axes for line in axes.get_lines()}
    names_by_colour: dict[str, list[str]] = {}
    for name in filter(lines.__contains__, LEVEL_COLOURS):
        names_by_colour.setdefault(LEVEL_COLOURS[name], []).append(name)
    handles = [lines[names[0]] for names in names_by_colour.values()]
    figure.legend(handles, list(map(" or ".join, names_by_colour.values())), loc="upper right", ncols=3, borderpad=0)
    figure.supxlabel("Years", fontsize=9)
    figure.supylabel("Event-free share", fontsize=9, x=0.05 / width)
    return figure
