"""Figures of batches, and of results by study."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator

from omistrat.config.files import ALL_STUDIES
from omistrat.report.panel_figures import draw_net_benefit
from omistrat.report.style import (
    DARK,
    GREY,
    LEVEL_COLOURS,
    MODEL_COLOURS,
    PALETTE,
    YEAR,
    canvas,
    feature_labels,
    p_text,
    short,
    subtype_colour,
)
from omistrat.report.survival_figures import draw_curves
from omistrat.survival.across_studies import VALIDATION

MOST_VIEWS, MOST_MARKERS = 6, 100
MARKS = "os^Dv"


def batch_views(views: pd.DataFrame) -> Figure:
    groups = list(views.groupby(["batch", "layer"], sort=False))[:MOST_VIEWS]
    figure, panels = canvas(8.5, 3.1 * len(groups), len(groups), 2)
    for row, ((column, layer), both) in enumerate(groups):
        levels = both["level"].value_counts().sort_index().sort_values(ascending=False, kind="stable").index
        for axes, (stage, points) in zip(panels[2 * row :], both.groupby("stage", sort=False), strict=False):
            for rank, level in enumerate(levels):
                own, (turn, colour) = points[points["level"] == level], divmod(rank, len(PALETTE))
                look = {"color": PALETTE[colour], "marker": MARKS[turn % len(MARKS)], "markersize": 2.5, "mew": 0}
                axes.plot(own["first_axis"], own["second_axis"], linestyle="", alpha=0.7, rasterized=True, **look)
            axes.set(
                title=f"{short(layer)} {stage}, by {short(column)}", xlabel="PC 1", ylabel="PC 2", xticks=[], yticks=[]
            )
        names = [short(level or "unknown", 18) for level in levels[:15]]
        axes.legend(axes.lines[:15], names, loc="upper left", bbox_to_anchor=(1, 1), fontsize=7, markerscale=2)
    return figure


def _small_multiples(
    count: int, most_columns: int, size: tuple[float, float], margins: tuple[float, float, float]
) -> tuple[Figure, list[Axes]]:
    """`margins` are the inches left of, below and between the panels. Automatic layout would take seconds."""
    columns, rows = min(most_columns, count), -(-count // most_columns)
    left, bottom, gap = margins
    width, height = left + columns * (size[0] + 0.25), bottom + rows * (size[1] + gap)
    figure = Figure((width, height))
    corners = (
        (left + slot % columns * (size[0] + 0.25), height - (slot // columns + 1) * (size[1] + gap) + gap / 2 - 0.1)
        for slot in range(count)
    )
    return figure, [figure.add_axes((x / width, y / height, size[0] / width, size[1] / height)) for x, y in corners]


def forests(
    panels: list[tuple[str, pd.DataFrame]], estimate: str, label: str, colours: list[str] | None = None
) -> Figure:
    """Each table has a row for each study, and their summary. An `estimate` that is a ratio gets a logarithmic axis."""
    panels, is_ratio = panels[:MOST_MARKERS], estimate == "hazard_ratio"
    everything = pd.concat(rows for _, rows in panels)
    studies = pd.Index([*everything["study"][everything["study"] != ALL_STUDIES].unique(), ALL_STUDIES])
    external = set(everything["study"][everything["role"] == VALIDATION])
    names = [short(name, 20) + " *" * (name in external and len(external) < len(studies) - 1) for name in studies]
    figure, grid = _small_multiples(
        len(panels), 5, (1.3, 0.135 * len(studies) + 0.15), (0.3 + 0.065 * max(map(len, names)), 0.3, 0.62)
    )
    reach = (
        np.clip(np.abs(np.log2(everything[["ci_low", "ci_high"]].clip(1e-3))).quantile(0.9).max(), 1.2, 4)
        if is_ratio
        else 0
    )
    for slot, (axes, (title, rows)) in enumerate(zip(grid, panels, strict=True)):
        places, colour = studies.get_indexer(rows["study"]), colours[slot] if colours else DARK
        summary = rows[rows["study"] == ALL_STUDIES].iloc[0]
        axes.axvline(1 if is_ratio else 0.5, color=GREY, linewidth=0.8, linestyle=":")
        axes.hlines(
            len(studies) - 1, summary["new_study_low"], summary["new_study_high"], colors=colour, linewidth=6, alpha=0.2
        )
        axes.hlines(places, rows["ci_low"], rows["ci_high"], colors=colour, linewidth=1)
        axes.plot(rows[estimate][:-1], places[:-1], "s", color=colour, markersize=2.8)
        axes.plot(summary[estimate], len(studies) - 1, "D", color=colour, markersize=4.5)
        axes.set(ylim=(len(studies) - 0.3, -0.7))
        if is_ratio:
            step = int(reach)
            axes.set(xscale="log", xlim=2 ** np.array([-reach, reach]))
            axes.set_xticks([2.0**-step, 1, 2**step], [f"{2.0**-step:.2g}", "1", f"{2**step}"])
            axes.xaxis.set_minor_locator(NullLocator())
        else:
            axes.set(xlim=(0.3, 1), xticks=[0.3, 0.5, 0.7, 0.9])
        axes.set_yticks(*((range(len(studies)), names) if slot % 5 == 0 else ([],)))
        axes.tick_params(labelsize=7.5)
        spread = "" if pd.isna(summary["i_squared"]) else f", I² {summary['i_squared']:.0%}"
        overall = "not estimable" if pd.isna(summary[estimate]) else f"{summary[estimate]:.2f}{spread}"
        axes.set_title(f"{title}\n{overall}", fontsize=7.5, y=1, pad=3)
    figure.supxlabel(label, fontsize=9, y=0.05 / figure.get_figheight())
    return figure


def concordance_by_study(table: pd.DataFrame) -> Figure:
    models = list(table.groupby("model", sort=False))
    colours = [MODEL_COLOURS.get(model, DARK) for model, _ in models]
    return forests([(short(model), rows) for model, rows in models], "c_index", "C-index", colours)


def markers_by_study(table: pd.DataFrame) -> Figure:
    markers = [(feature_labels(rows[:1])[0], rows) for _, rows in table.groupby(["layer", "feature"], sort=False)]
    return forests(markers, "hazard_ratio", "Hazard ratio")


def subtypes_by_study(table: pd.DataFrame) -> Figure:
    subtypes = list(table.groupby("subtype"))
    colours = [subtype_colour(subtype) for subtype, _ in subtypes]
    return forests(
        [(f"Subtype {subtype}", rows) for subtype, rows in subtypes], "hazard_ratio", "Hazard ratio", colours
    )


def replication(tests: pd.DataFrame) -> Figure:
    studies, subtypes = pd.Index(tests["study"].unique()), tests["subtype"].max()
    figure, (axes,) = canvas(2.2 + 0.9 * subtypes, 0.9 + 0.27 * len(studies))
    for row in tests.itertuples():
        place, colour = (row.subtype, studies.get_loc(row.study)), subtype_colour(row.subtype)
        axes.plot(place[0] - 0.28, place[1], "o", color=colour, markersize=8, mfc=colour if row.replicates else "white")
        axes.text(
            place[0] - 0.14,
            place[1],
            "none" if pd.isna(row.correlation) else f"{row.correlation:.2f}",
            va="center",
            fontsize=8,
        )
    axes.set_xticks(range(1, subtypes + 1), [f"Subtype {subtype}" for subtype in range(1, subtypes + 1)])
    axes.set_yticks(range(len(studies)), studies.map(short))
    axes.set(xlim=(0.5, subtypes + 0.5), ylim=(len(studies) - 0.5, -0.5))
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    keys = [Line2D([], [], marker="o", linestyle="", color=DARK, mfc=fill) for fill in (DARK, "white")]
    figure.legend(keys, ["replicates", "does not"], loc="outside lower center", ncols=2)
    return figure


def _by_study(
    table: pd.DataFrame, keys: list[str], draw: Callable[[Axes, pd.DataFrame], str], labels: tuple[str, str]
) -> Figure:
    """`draw` returns what the title says after the study's name."""
    groups = list(table.groupby(keys, sort=False))
    figure, panels = _small_multiples(len(groups), 4, (1.82, 1.55), (0.7, 0.7, 0.62))
    for axes, (key, rows) in zip(panels, groups, strict=True):
        axes.set_title(f"{short(key[0], 24)}\n{draw(axes, rows)}", fontsize=8, y=1, pad=3)
        axes.tick_params(labelsize=7, pad=1, length=2)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    lines = {line.get_label(): line for axes in panels for line in axes.get_lines() if line.get_label()[0] != "_"}
    figure.legend(
        lines.values(),
        lines,
        loc="lower center",
        ncols=min(len(lines), len(panels) + 1, 6),
        fontsize=7.5,
        borderaxespad=0,
        borderpad=0.1,
    )
    figure.supxlabel(labels[0], fontsize=9, y=0.48 / figure.get_figheight())
    figure.supylabel(labels[1], fontsize=9, x=0.05 / figure.get_figwidth())
    return figure


def curves_by_study(curves: pd.DataFrame) -> Figure:
    """Of risk groups, or else of subtypes."""
    of_risk = "model" in curves

    def draw(axes: Axes, rows: pd.DataFrame) -> str:
        draw_curves(
            axes, rows, *((LEVEL_COLOURS.__getitem__, "{} risk") if of_risk else (subtype_colour, "Subtype {}")), False
        )
        return (f"{rows['model'].iloc[0]}, " if of_risk else "") + p_text(rows["logrank_p"].iloc[0])

    return _by_study(curves, ["study", "model"] if of_risk else ["study"], draw, ("Years", "Event-free share"))


def calibration_by_study(calibration: pd.DataFrame) -> Figure:
    def draw(axes: Axes, quarters: pd.DataFrame) -> str:
        for model, rows in quarters.groupby("model", sort=False):
            colour = MODEL_COLOURS[model]
            axes.vlines(rows["predicted"], rows["ci_low"], rows["ci_high"], colors=colour, linewidth=0.7, alpha=0.6)
            axes.plot(rows["predicted"], rows["observed"], "o-", color=colour, markersize=3, linewidth=1, label=model)
        axes.axline((axes.get_xlim()[1],) * 2, slope=1, color=GREY, linewidth=0.8, linestyle=":")
        return f"at {quarters['time'].iloc[0] / YEAR:.1f} years"

    return _by_study(calibration, ["study", "time"], draw, ("Predicted event-free share", "Observed"))


def decision_curves_by_study(curves: pd.DataFrame) -> Figure:
    def draw(axes: Axes, at_horizon: pd.DataFrame) -> str:
        draw_net_benefit(axes, at_horizon)
        return f"at {at_horizon['horizon'].iloc[0] / YEAR:.1f} years"

    return _by_study(curves, ["study", "horizon"], draw, ("Risk from which to treat", "Net benefit"))
