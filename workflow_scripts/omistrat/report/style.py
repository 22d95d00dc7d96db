"""The look that all figures share."""

from contextlib import AbstractContextManager

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, then Paul Tol's: both stay distinct under the common kinds of colour blindness.
PALETTE = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#332288", "#999933", "#882255", "#000000"]
GREY, DARK = "#8a8f98", "#30343b"
LEVEL_COLOURS = {"low": "#4477AA", "middle": GREY, "high": "#BB5566"}
LEVEL_COLOURS |= dict.fromkeys(["wild type", "unaltered"], GREY)
LEVEL_COLOURS |= dict.fromkeys(["loss", "lower"], LEVEL_COLOURS["low"])
LEVEL_COLOURS |= dict.fromkeys(["mutated", "altered", "gain"], LEVEL_COLOURS["high"])
MODEL_COLOURS = {
    "clinical": GREY,
    "panel": "#DDAA33",
    "clinical+panel": "#BB5566",
    "omics": "#77AADD",
    "clinical+omics": "#004488",
}
YEAR = 365.25
# Figures are saved no wider than two journal columns. Drawn no wider than this, their smallest text keeps 6 points.
JOURNAL_INCHES, WIDEST = 7.2, 9

STYLE = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # users' names may hold dollar signs
    "svg.fonttype": "none",
    "svg.hashsalt": "omistrat",
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
}


def styled() -> AbstractContextManager[None]:
    return matplotlib.rc_context(STYLE)


def canvas(
    width: float, height: float, rows: int = 1, columns: int = 1, **options: object
) -> tuple[Figure, list[Axes]]:
    figure = Figure((min(width, WIDEST), height), layout="constrained")
    return figure, list(np.ravel(figure.subplots(rows, columns, **options)))


def subtype_colour(subtype: int | str) -> str:
    return PALETTE[(int(subtype) - 1) % len(PALETTE)]


def short(text: str, width: int = 28) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def feature_labels(table: pd.DataFrame, whole: bool = False) -> list[str]:
    """The gene beside the ID, where they differ. A gene is never cut, since its start may be another's name."""
    labels = []
    for feature, genes in zip(table["feature"], table["gene"], strict=True):
        first, *others = dict.fromkeys(genes.split(","))
        gene, name = first + f" +{len(others)}" * bool(others), feature if whole else short(feature)
        labels.append(name if genes in ("", feature) else f"{gene} ({name})")
    return labels


def p_text(p: float | None) -> str:
    return "p not estimable" if p is None or np.isnan(p) else "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def draw_intervals(
    axes: Axes, labels: list[str], table: pd.DataFrame, reference: float, colours: list[str] | None = None
) -> None:
    """`table` has the estimate and the two ends of its interval. The first row is drawn on top."""
    estimate, low, high = table.to_numpy(float).T
    axes.axvline(reference, color=GREY, linewidth=0.8, linestyle=":")
    axes.hlines(range(len(labels)), low, high, colors=colours or DARK, linewidth=1.5)
    axes.scatter(estimate, range(len(labels)), c=colours or DARK, s=24, zorder=3)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
