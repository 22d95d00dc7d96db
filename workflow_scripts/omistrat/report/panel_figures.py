"""Figures of the survival half."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from omistrat.report.style import (
    DARK,
    GREY,
    LEVEL_COLOURS,
    MODEL_COLOURS,
    YEAR,
    canvas,
    draw_intervals,
    feature_labels,
    p_text,
    short,
)


def concordance(performance: pd.DataFrame) -> Figure:
    has_gain = performance["gain"].notna().any()
    figure, panels = canvas(9 if has_gain else 5, 0.32 * len(performance) + 0.9, 1, 2 if has_gain else 1, sharey=True)
    models, colours = performance["model"].tolist(), performance["model"].map(MODEL_COLOURS).tolist()
    draw_intervals(panels[0], models, performance[["c_index", "ci_low", "ci_high"]], 0.5, colours)
    panels[0].set_xlabel("C-index (0.5 is chance)")
    if has_gain:
        draw_intervals(panels[1], models, performance[["gain", "gain_ci_low", "gain_ci_high"]], 0, colours)
        panels[1].set_xlabel("Paired gain over the clinical model")
    return figure


def accuracy_over_time(auc: pd.DataFrame, calibration: pd.DataFrame) -> Figure:
    horizons = list(calibration.groupby("time"))
    figure, (left, *others) = _grid(1 + len(horizons))
    left.axhline(0.5, color=GREY, linewidth=0.8, linestyle=":")
    for model, rows in auc.groupby("model", sort=False):
        marked = {"marker": "o", "markersize": 3.5, "markevery": rows["is_horizon"].tolist()}
        left.plot(rows["time"] / YEAR, rows["auc"], color=MODEL_COLOURS[model], label=model, **marked)
    left.set(xlabel="Years", ylabel="AUC", title="Time-dependent AUC")
    for axes, (days, quarters) in zip(others, horizons, strict=True):
        for model, rows in quarters.groupby("model", sort=False):
            colour = MODEL_COLOURS[model]
            axes.vlines(rows["predicted"], rows["ci_low"], rows["ci_high"], colors=colour, linewidth=0.7, alpha=0.6)
            axes.plot(rows["predicted"], rows["observed"], "o-", color=colour, markersize=3.5, linewidth=1)
        axes.axline((axes.get_xlim()[1],) * 2, slope=1, color=GREY, linewidth=0.8, linestyle=":")
        title = f"Calibration at {days / YEAR:.1f} years"
        axes.set(xlabel="Predicted event-free share", ylabel="Observed (Kaplan-Meier)", title=title)
    figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def _grid(count: int) -> tuple[Figure, list[Axes]]:
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    figure, panels = canvas(max(3.3 * columns, 7.5), 2.8 * rows + 0.4, rows, columns)
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]


def draw_net_benefit(axes: Axes, at_horizon: pd.DataFrame) -> None:
    for model, rows in at_horizon.groupby("model", sort=False):
        look = {"color": MODEL_COLOURS.get(model, DARK), "linestyle": "-" if model in MODEL_COLOURS else "--"}
        axes.plot(rows["threshold"], rows["net_benefit"], label=model, linewidth=1.2, **look)
    axes.axhline(0, color=DARK, linewidth=0.8, linestyle=":", label="treat none")
    top = max(0.01, at_horizon["net_benefit"].max())
    axes.set(xlim=(0, min(0.9, 0.05 + 3 * top)), ylim=(-0.15 * top, 1.1 * top))


def decision_curves(curves: pd.DataFrame) -> Figure:
    horizons = list(curves.groupby("horizon"))
    figure, panels = _grid(len(horizons))
    for axes, (days, at_horizon) in zip(panels, horizons, strict=True):
        draw_net_benefit(axes, at_horizon)
        axes.set(title=f"At {days / YEAR:.1f} years")
        axes.set(xlabel="Risk from which to treat", ylabel="Net benefit")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def comparison(table: pd.DataFrame) -> Figure:
    has_gain = table["gain"].notna().any()
    figure, panels = canvas(9 if has_gain else 5.5, 0.32 * len(table) + 0.9, 1, 2 if has_gain else 1, sharey=True)
    labels = table["comparator"].map(short).tolist()
    draw_intervals(panels[0], labels, table[["difference", "ci_low", "ci_high"]], 0)
    panels[0].set_xlabel("The panel's C-index less the comparator's")
    if has_gain:
        draw_intervals(panels[1], labels, table[["gain", "gain_ci_low", "gain_ci_high"]], 0)
        panels[1].set_xlabel("The panel's gain over comparator and covariates")
    return figure


def subgroups(table: pd.DataFrame) -> Figure:
    figure, (left, right) = canvas(9, 0.24 * len(table) + 0.9, 1, 2, sharey=True)
    labels = [f"{short(row.variable)}: {short(row.level)} ({row.events} events)" for row in table.itertuples()]
    draw_intervals(left, labels, table[["hazard_ratio", "hr_ci_low", "hr_ci_high"]], 1)
    _log_axis(left, table)
    left.set_xlabel("Hazard ratio for one SD of risk")
    draw_intervals(right, labels, table[["c_index", "ci_low", "ci_high"]], 0.5)
    right.set_xlabel("C-index")
    for place in np.flatnonzero(~table["variable"].duplicated()):
        interaction = f"interaction {p_text(table['interaction_p'].iloc[place])}"
        right.text(1.02, place, interaction, transform=right.get_yaxis_transform(), va="center", fontsize=8)
        for axes in (left, right) if place else ():
            axes.axhline(place - 0.5, color=GREY, linewidth=0.4)
    return figure


def _log_axis(axes: Axes, ratios: pd.DataFrame) -> None:
    is_wide = ratios["hr_ci_high"].max() > 20 * ratios["hr_ci_low"].min()
    axes.set_xscale("log")
    locator = LogLocator(2, subs=(1,) if is_wide else (1, 1.5))
    axes.xaxis.set(major_locator=locator, minor_locator=NullLocator(), major_formatter="{x:.2g}")


def size_curve(sizes: pd.DataFrame) -> Figure:
    figure, (axes,) = canvas(5.2, 3.3)
    axes.axhline(0.5, color=GREY, linewidth=0.8, linestyle=":")
    axes.fill_between(
        sizes["features"], sizes["ci_low"], sizes["ci_high"], color=MODEL_COLOURS["panel"], alpha=0.2, linewidth=0
    )
    axes.plot(sizes["features"], sizes["c_index"], "o-", color=MODEL_COLOURS["panel"], markersize=4)
    axes.set(xlabel="Features in the panel", ylabel="Out-of-fold C-index")
    return figure


def markers(panel: pd.DataFrame) -> Figure:
    figure, (left, right) = canvas(9, 0.19 * len(panel) + 0.9, 1, 2, sharey=True, width_ratios=[3, 2])
    labels = [f"{label} · {layer}" for label, layer in zip(feature_labels(panel), panel["layer"], strict=True)]
    is_discrete = panel["carriers"].notna()
    labels = [
        f"{label}, {row.effect.split()[0]} in {row.carriers:.0f}" if pd.notna(row.carriers) else label
        for label, row in zip(labels, panel.itertuples(), strict=True)
    ]
    effects = ["per SD"] * bool((~is_discrete).any()) + ["carriers against unaltered"] * bool(is_discrete.any())
    colours = np.where(is_discrete & (len(effects) > 1), LEVEL_COLOURS["high"], DARK).tolist()
    draw_intervals(left, labels, panel[["hazard_ratio", "hr_ci_low", "hr_ci_high"]], 1, colours)
    left.set_xlabel(f"Hazard ratio, {'; in red, '.join(effects)} (in-sample)")
    _log_axis(left, panel)
    left.tick_params(axis="y", labelsize=8)
    right.barh(range(len(panel)), panel["stability"], 0.65, color=MODEL_COLOURS["panel"])
    right.set(xlim=(0, 1), xlabel="Share of outer folds that chose it")
    return figure


def _annotated(axes: Axes, values: pd.DataFrame, shade: pd.DataFrame, form: str, title: str) -> None:
    axes.imshow(shade, "Purples", vmin=0, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        colour = "white" if shade.iloc[row, column] > 0.6 else DARK
        axes.text(
            column,
            row,
            "none" if np.isnan(value) else form.format(value),
            ha="center",
            va="center",
            color=colour,
            fontsize=8,
        )
    broken = {"univariate": "uni-\nvariate", "multivariate": "multi-\nvariate", "importance": "impor-\ntance"}
    axes.set_xticks(
        range(values.shape[1]), [broken.get(name, name.replace("_", "\n")) for name in values], fontsize=7.5
    )
    axes.set_yticks(range(len(values)), values.index.str.replace("_", " "))
    axes.set_title(title, loc="left")
    axes.spines[:].set_visible(False)


def filter_heatmaps(grid: pd.DataFrame) -> Figure:
    layers = grid["layers"].unique()
    figure, panels = canvas(11, 1.9 * len(layers), len(layers), 2)
    for slot, layer in enumerate(layers):
        cells = grid[grid["layers"] == layer].replace(
            {"selection": {"cv": "cv_voting", "bootstrap": "bootstrap_voting"}}
        )
        sizes, scores = (
            cells.pivot(index="model", columns="selection", values=name).loc[
                cells["model"].unique(), cells["selection"].unique()
            ]
            for name in ("features", "c_index")
        )
        _annotated(
            panels[2 * slot],
            sizes,
            np.log1p(sizes) / np.log1p(sizes.max(axis=None)) * 0.9,
            "{:.0f}",
            f"{layer}: features",
        )
        _annotated(panels[2 * slot + 1], scores, (scores - 0.45) / 0.35, "{:.2f}", f"{layer}: C-index")
    return figure


def fusion_grid(grid: pd.DataFrame) -> Figure:
    figure, (axes,) = canvas(8, 0.2 * len(grid) + 0.8)
    labels = (grid["layers"] + ", " + grid["selection"].str.replace("_", " ")).tolist()
    colours = [DARK if selection == "one_stage" else MODEL_COLOURS["clinical+panel"] for selection in grid["selection"]]
    draw_intervals(axes, labels, grid[["c_index", "ci_low", "ci_high"]], 0.5, colours)
    axes.set_xlabel("Out-of-fold C-index")
    return figure
